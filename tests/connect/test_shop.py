"""From scan to a working test environment, with real Postgres, Debezium, Kafka Connect and Kafka Streams.

The tests follow one shop through time, so they run in order.
"""

import os
import re
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.connect.shop import CHANGES, DDL, FOREIGN_KEYS, FORMATS, NEW_COLUMNS, PLANTED, TABLES
from tests.support.placement import java_partitions
from tests.support.world import KCLONE, Result, eventually
from tests.testbed.connect import run_shop_application

RECIPE = re.findall(r"^```sh\n(.*?)^```", (Path(__file__).parents[2] / "docs/debezium.md").read_text(), re.S | re.M)
STRICT_RUN = RECIPE[1].rstrip() + " --strict --verify"
WITH_SCHEMAS = FORMATS[:2]


@pytest.fixture(scope="module")
def shop(servers):
    servers.start_capturing()
    return servers


def shell(shop, folder, kind, script, **more):
    (folder / kind).mkdir(exist_ok=True)
    variables = {
        **{"SOURCE": shop.source.address, "SOURCE_REGISTRY": shop.source.registry, "SECRET": "a secret for the shop"},
        **{"TARGET": shop.target.address, "TARGET_REGISTRY": shop.target.registry, "STATE_DIR": str(folder), **more},
    }
    environment = os.environ | {f"KCLONE_{name}": value for name, value in variables.items()}
    environment["PATH"] = f"{KCLONE.parent}:{os.defpath}"
    command = ["bash", "-ec", script.replace("shop.public", f"{shop.prefix(kind)}.public")]
    ended = subprocess.run(command, env=environment, cwd=folder / kind, capture_output=True, text=True)
    return Result(ended.returncode, ended.stdout, ended.stderr)


def rows(shop, database):
    return [shop.postgres.sql(database, f"SELECT count(*) FROM {table}") for table in TABLES]


def await_loading(shop, database, is_done):
    eventually(lambda: shop.load.failures() or is_done(database), 180)
    assert shop.load.failures() == []


def test_scan_after_the_snapshot_then_changes_then_a_strict_verified_run(shop, folder):
    for kind in FORMATS:
        assert shell(shop, folder, kind, RECIPE[0]).code == 0
        lines = [line for line in (folder / kind / "rules.txt").read_text().splitlines() if line[:1] not in "#"]
        assert len(lines) <= 45
    shop.postgres.sql("production", CHANGES)
    shop.await_events("payments", 91)
    for kind in FORMATS:
        result = shell(shop, folder, kind, STRICT_RUN)
        assert (result.code, "Whole: 233 records" in result.out) == (0, True), result.out + result.err


@pytest.mark.parametrize("kind", FORMATS)
def test_nothing_planted_is_on_the_target(shop, kind):
    def everything(side):
        records = (item for table in TABLES for item in side.read(f"{shop.prefix(kind)}.public.{table}"))
        return repr([(item.key(), item.value(), item.headers()) for item in records])

    before, after = everything(shop.source), everything(shop.target)
    for text in (*PLANTED, '{"id":1008}'):
        assert (text in before, text in after) == (True, False), text
    assert before.count("__debezium_unavailable_value") == after.count("__debezium_unavailable_value") >= 5
    if kind != "avro":  # the sink's test has those
        born = [set(re.findall(r'"birth_date":(-?[0-9]+)', text)) for text in (before, after)]
        assert (len(born[0]), born[0] & born[1]) == (40, set())


def test_connects_converters_read_every_record_and_streams_joins_as_many_rows(shop, classpath, folder):
    prefixes = [shop.prefix(kind) for kind in FORMATS]
    for name, side in (("production", shop.source), ("test", shop.target)):
        assert run_shop_application(side, classpath, folder / name, prefixes) == dict.fromkeys(prefixes, (233, 76))


@pytest.mark.parametrize("kind", WITH_SCHEMAS)
def test_the_sink_loads_productions_tables_and_postgres_accepts_their_foreign_keys(shop, kind):
    # A changed primary key is a delete and an insert in two partitions, so for a moment two rows may have one uid.
    shop.start_loading(kind, kind, DDL.replace(" UNIQUE", ""))
    await_loading(shop, kind, lambda database: rows(shop, database) == rows(shop, "production"))
    shop.postgres.sql(kind, f"ALTER TABLE customers ADD UNIQUE (uid); {FOREIGN_KEYS}")
    query = "SELECT last_login, birth_date FROM customers ORDER BY 1"
    pairs = list(zip(shop.postgres.sql("production", query), shop.postgres.sql(kind, query), strict=True))
    assert [(real[0] == copy[0], real[1] == copy[1]) for real, copy in pairs] == [(True, False)] * 38


@pytest.mark.parametrize("kind", WITH_SCHEMAS)
def test_a_share_a_filter_and_an_erasure_list_leave_every_foreign_key_whole(shop, folder, kind):
    (folder / kind / "erased.txt").write_text("id\n" + "\n".join(map(str, range(10, 22, 2))))
    script = RECIPE[2].replace("after.", "payload.after.") if kind == "envelope" else RECIPE[2]
    result = shell(shop, folder, kind, script.replace("5%", "60%"), PREFIX="few.", FORMAT="json")
    assert result.code == 0, result.why
    assert [link["target_orphans"] for link in result.json["verification"]["links"]] == [0, 0, 0]

    shop.start_loading(kind, f"few_{kind}", DDL.replace(" UNIQUE", ""), "few.")
    live = [[[str(len(live_keys(shop.target, f"few.{shop.prefix(kind)}.public.{table}")))]] for table in TABLES]
    await_loading(shop, f"few_{kind}", lambda database: rows(shop, database) == live)
    shop.postgres.sql(f"few_{kind}", f"ALTER TABLE customers ADD UNIQUE (uid); {FOREIGN_KEYS}")
    customers, orders, payments = (int(count[0][0]) for count in live[:3])
    assert (2 <= customers < 13, orders, payments) == (True, customers, 2 * customers)
    # Customer n logged in at hour n.
    query = "SELECT DISTINCT tier, last_login BETWEEN '2026-01-01 10:00' AND '2026-01-01 20:00' FROM customers"
    assert shop.postgres.sql(f"few_{kind}", query) == [["gold", "f"]]


def live_keys(side, topic):
    return {key for key, value in {item.key(): item.value() for item in side.read(topic)}.items() if value}


def test_a_running_sink_drops_the_customers_who_have_left(shop, folder):
    # Only the customers are cut here.
    for table, column in (("orders", "customer_id"), ("payments", "order_id"), ("payments", "payer_uid")):
        shop.postgres.sql("avro", f"ALTER TABLE {table} DROP CONSTRAINT {table}_{column}_fkey")
    script = STRICT_RUN + " --if-exists replace --tombstone-missing --subset shop.public.customers=50%"
    topic = f"{shop.prefix('avro')}.public.customers"
    before = {item.key() for item in shop.target.read(topic)}
    result = shell(shop, folder, "avro", script, CONFIRM_TARGET=shop.target.cluster_id, FORMAT="json")
    assert result.code == 0, result.why
    left = len(live_keys(shop.target, topic))
    assert 0 < left < 38
    # Every other key ends on a tombstone. So do the two that were deleted before, whose tombstones are carried over.
    assert {item.key() for item in shop.target.read(topic)} == before
    assert 38 - left <= result.json["topics"][0]["tombstones"] <= 40 - left
    await_loading(shop, "avro", lambda database: rows(shop, database)[0] == [[str(left)]])


@pytest.mark.parametrize(("store", "size"), [("hourly", 12), ("sessions", 16)])
def test_the_changelogs_of_real_window_stores(shop, folder, store, size):
    topic = f"shop-{store}-changelog"
    (folder / "windows.txt").write_text("*:@key fake kind=uuid")
    result = shell(shop, folder, "plain", f"kclone run --topic {topic} --prefix copy. --rules ../windows.txt --verify")
    assert result.code == 0, result.out + result.err
    # The application has since run on the target, and made its own changelog from the masked payments.
    copies, own = shop.target.read(f"copy.{topic}"), shop.target.read(topic)
    assert {(item.key()[:-size], item.partition()) for item in copies} == {
        (item.key()[:-size], item.partition()) for item in own
    }
    assert sorted(item.key()[-size:] for item in copies) == sorted(
        item.key()[-size:] for item in shop.source.read(topic)
    )
    assert java_partitions([item.key()[:-size] for item in copies], 2) == [item.partition() for item in copies]


def test_new_not_null_columns_block_under_fail_and_still_load_under_mask(shop, folder):
    shop.postgres.sql("production", NEW_COLUMNS + "UPDATE customers SET notes = NULL;")
    shop.await_events("customers", 52 + 2 * 38)
    for kind in FORMATS:
        blocked = shell(shop, folder, kind, STRICT_RUN, PREFIX="next.", FORMAT="json")
        assert (blocked.code, set(blocked.codes)) == (3, {"error field-unlisted", "warning rule-guessable"})
    for kind in WITH_SCHEMAS:
        script = STRICT_RUN.replace("--strict", "--unlisted mask --last 12")
        result = shell(shop, folder, kind, script, PREFIX="next.")
        assert result.code == 0, result.out + result.err
        shop.start_loading(kind, f"next_{kind}", DDL + NEW_COLUMNS, "next.")
        await_loading(shop, f"next_{kind}", lambda database: rows(shop, database)[0] == [["24"]])
        values = "SELECT DISTINCT nickname, referrer, joined, settings, credit, score, level FROM customers"
        assert shop.postgres.sql(f"next_{kind}", values) == [
            ["", str(uuid.UUID(int=0)), "1970-01-01", "{}", "0.00", "0", "basic"]
        ]
