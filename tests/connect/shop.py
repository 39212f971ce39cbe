"""A shop in Postgres, captured by Debezium in three formats. All its people are made up."""

import json
from dataclasses import dataclass

from tests.support.world import Side, eventually

FORMATS = ("avro", "envelope", "plain")
TABLES = ("customers", "orders", "payments", "outbox")
DDL = """
CREATE TYPE tier AS ENUM ('basic', 'gold');
CREATE TABLE customers (
    id int PRIMARY KEY, uid uuid NOT NULL UNIQUE, email text NOT NULL, full_name text NOT NULL, phone varchar(20),
    birth_date date NOT NULL, last_login timestamp, profile jsonb, notes text, tier tier NOT NULL);
CREATE TABLE orders (
    id uuid PRIMARY KEY, customer_id int NOT NULL, total numeric(10, 2) NOT NULL, weight numeric,
    placed_at timestamptz NOT NULL, delivery jsonb NOT NULL, remark text NOT NULL);
CREATE TABLE payments (
    order_id uuid, seq smallint, payer_uid uuid NOT NULL, amount numeric(10, 2) NOT NULL, paid_on date,
    PRIMARY KEY (order_id, seq));
CREATE TABLE outbox (
    id uuid PRIMARY KEY, aggregatetype text NOT NULL, aggregateid text NOT NULL, payload jsonb NOT NULL);
"""
FOREIGN_KEYS = """
ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE payments ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE;
ALTER TABLE payments ADD FOREIGN KEY (payer_uid) REFERENCES customers (uid) ON DELETE CASCADE;
"""
# Customers' deletes carry the whole old row, and the other tables' only the key. Remarks are stored out of line.
SETTINGS = "ALTER TABLE customers REPLICA IDENTITY FULL; ALTER TABLE orders ALTER remark SET STORAGE EXTERNAL;"
PLANTED = ("@planted.example", "Zebedee", "Quillfeather", "+4420794", "Lantern Walk")


def inserts(first, last):
    return f"""
    INSERT INTO customers SELECT n, md5('c' || n)::uuid, 'person' || n || '@planted.example',
        'Zebedee Quillfeather' || n,
        CASE WHEN n % 3 > 0 THEN '+442079460' || 100 + n END, date '1950-03-01' + n * 431,
        timestamp '2026-01-01' + n * interval '1 hour',
        jsonb_build_object('backup_email', 'spare' || n || '@planted.example', 'theme', 'dark'),
        'Write to person' || n || '@planted.example', CASE WHEN n % 2 = 0 THEN 'gold' ELSE 'basic' END::tier
        FROM generate_series({first}, {last}) n;
    INSERT INTO orders SELECT md5('o' || n)::uuid, n, 10.5 + n, 0.125 * n,
        timestamptz '2026-02-01' + n * interval '1 hour',
        jsonb_build_object('street', n || ' Lantern Walk', 'speed', 'fast'),
        'Ask person' || n || '@planted.example' || repeat(' soon', 600) FROM generate_series({first}, {last}) n;
    INSERT INTO payments SELECT md5('o' || n)::uuid, seq, md5('c' || n)::uuid, 10.5 + n, date '2026-02-03'
        FROM generate_series({first}, {last}) n, generate_series(1, 2) seq;
    INSERT INTO outbox SELECT md5('e' || n)::uuid, 'customer', n,
        jsonb_build_object('customer_id', n, 'email', 'person' || n || '@planted.example')
        FROM generate_series({first}, {last}) n;
    """


CHANGES = (
    inserts(31, 40)
    + """
    UPDATE customers SET email = 'new' || id || '@planted.example', phone = '+442079460' || 500 + id WHERE id <= 5;
    UPDATE orders SET total = total + 1 WHERE customer_id <= 5;  -- its TOASTed column is not sent
    DELETE FROM customers WHERE id IN (6, 7);
    UPDATE customers SET id = 1008 WHERE id = 8;
    UPDATE payments SET seq = 3 WHERE seq = 2 AND order_id = md5('o9')::uuid;
    """
)
NEW_COLUMNS = """
ALTER TABLE customers ADD nickname text, ADD referrer uuid, ADD joined date, ADD seen timestamptz, ADD settings jsonb,
    ADD credit numeric(8, 2), ADD score numeric, ADD level tier;
UPDATE customers SET nickname = 'Zebedee', referrer = uid, joined = birth_date, seen = now(), settings = profile,
    credit = 1.5, score = 2.25, level = tier;
ALTER TABLE customers ALTER nickname SET NOT NULL, ALTER referrer SET NOT NULL, ALTER joined SET NOT NULL,
    ALTER seen SET NOT NULL, ALTER settings SET NOT NULL, ALTER credit SET NOT NULL, ALTER score SET NOT NULL,
    ALTER level SET NOT NULL;
"""


def converters(kind, side):
    settings = {"": "FramedAvroConverter" if kind == "avro" else "org.apache.kafka.connect.json.JsonConverter"}
    settings |= {".schema.registry.url": side.registry, ".schemas.enable": json.dumps(kind == "envelope")}
    return {f"{part}.converter{name}": value for part in ("key", "value") for name, value in settings.items()}


@dataclass
class Shop:
    name: str
    source: Side
    target: Side
    postgres: object
    capture: object
    load: object

    def prefix(self, kind):
        return f"{self.name}{kind}"

    def start_capturing(self):
        self.postgres.sql("postgres", "CREATE DATABASE production")
        self.postgres.sql("production", DDL + FOREIGN_KEYS + SETTINGS + inserts(1, 30))
        self.postgres.sql("production", "CREATE PUBLICATION everything FOR ALL TABLES")
        for kind in FORMATS:
            settings = self.capturing(kind, "production") | {"topic.prefix": self.prefix(kind)}
            self.capture.add(kind, settings | converters(kind, self.source))
        self.await_events("payments", 60)

    def capturing(self, slot, database):
        return {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "publication.name": "everything",
            "slot.name": slot,
            "database.hostname": "127.0.0.1",
            "database.port": str(self.postgres.port),
            "database.user": "shop",
            "database.dbname": database,
            "topic.creation.default.replication.factor": "1",
            "topic.creation.default.partitions": "2",
            "topic.creation.default.cleanup.policy": "compact",
        }

    def await_events(self, table, count):
        def have_arrived():
            assert self.capture.failures() == []
            topics = [f"{self.prefix(kind)}.public.{table}" for kind in FORMATS]
            return set(topics) <= self.source.topics.keys() and all(
                sum(end for _, end in self.source.offsets(topic)) >= count for topic in topics
            )

        eventually(have_arrived, 180)

    def start_loading(self, kind, database, ddl, prefix=""):
        """The JDBC sink, from the target's topics into a new database. Its tables are production's own."""
        self.postgres.sql("postgres", f"CREATE DATABASE {database}")
        self.postgres.sql(database, ddl)
        topics = {"topics.regex": f"{prefix}{self.prefix(kind)}[.]public[.].*"}
        self.load.add(database, self.loading(kind, database) | topics)

    def loading(self, kind, database):
        return converters(kind, self.target) | {
            "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
            "connection.url": f"jdbc:postgresql://{self.postgres.address}/{database}?stringtype=unspecified",
            "connection.username": "shop",
            "connection.password": "unused",
            "transforms": "table",
            "transforms.table.type": "org.apache.kafka.connect.transforms.RegexRouter",
            "transforms.table.regex": ".*[.](.*)",
            "transforms.table.replacement": "$1",
            "insert.mode": "upsert",
            "primary.key.mode": "record_key",
            "delete.enabled": "true",
        }
