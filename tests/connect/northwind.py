"""The Northwind sample database from the corpus, captured by Debezium and loaded by the JDBC sink."""

import re
from dataclasses import dataclass

from tests.connect.shop import Shop, converters
from tests.support import corpus
from tests.support.world import eventually

FILE = corpus.ROOT / "sql/northwind/northwind.sql"
# A parent comes before its children, so that the sink can load each level with every constraint in force.
LEVELS = (
    ("categories", "customers", "employees", "region", "shippers", "suppliers", "us_states"),
    ("orders", "products", "territories"),
    ("employee_territories", "order_details"),
)
TABLES = [table for level in LEVELS for table in level]
JOINS = (
    "orders JOIN customers USING (customer_id)",
    "orders JOIN employees USING (employee_id)",
    "orders JOIN shippers ON ship_via = shipper_id",
    "order_details JOIN orders USING (order_id) JOIN products USING (product_id)",
    "products JOIN categories USING (category_id) JOIN suppliers USING (supplier_id)",
    "employee_territories JOIN employees USING (employee_id) JOIN territories USING (territory_id)",
    "territories JOIN region USING (region_id)",
    "employees a JOIN employees b ON a.reports_to = b.employee_id",
)


def empty_tables():
    """Its own DDL. Only the employees' link to each other waits for the commit, since a boss may be loaded later."""
    ddl = re.sub(r"(?m)^INSERT INTO .*\n", "", FILE.read_text())
    return ddl + "ALTER TABLE employees ALTER CONSTRAINT fk_employees_employees DEFERRABLE INITIALLY DEFERRED;"


@dataclass
class Northwind:
    shop: Shop

    def sql(self, database, query):
        return self.shop.postgres.sql(database, query)

    def create(self):
        self.sql("postgres", "CREATE DATABASE northwind")
        self.sql("northwind", FILE.read_text() + "; CREATE PUBLICATION everything FOR ALL TABLES")

    def capture(self, name, kind, **more):
        """Gives the start of its topics' names."""
        shop, prefix = self.shop, f"{self.shop.name}{name}"
        settings = shop.capturing(name, "northwind") | {"topic.prefix": prefix} | more
        settings["topic.creation.default.partitions"] = "1"
        shop.capture.add(name, settings | converters(kind, shop.source))
        wanted = self.counts("northwind")

        def have_arrived():
            assert shop.capture.failures() == []
            topics = [f"{prefix}.public.{table}" for table in TABLES]
            is_there = set(topics) <= shop.source.topics.keys()
            return is_there and [sum(end for _, end in shop.source.offsets(topic)) for topic in topics] == wanted

        eventually(have_arrived, 180)
        return f"{prefix}.public."

    def counts(self, database, tables=TABLES):
        return [int(row[0]) for row in self.sql(database, "".join(f"SELECT count(*) FROM {it};" for it in tables))]

    def load(self, start, kind, database):
        shop = self.shop
        self.sql("postgres", f"CREATE DATABASE {database}")
        self.sql(database, empty_tables())
        for number, level in enumerate(LEVELS):
            topics = [start + table for table in level]
            shop.load.add(f"{database}{number}", shop.loading(kind, database) | {"topics": ",".join(topics)})
            wanted = [len(shop.target.read(topic)) for topic in topics]
            eventually(lambda: shop.load.failures() or self.counts(database, level) == wanted, 120)  # noqa: B023
            assert shop.load.failures() == []
