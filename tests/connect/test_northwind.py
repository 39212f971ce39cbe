"""Northwind through real Debezium, kclone and the JDBC sink, into its own tables with all their constraints."""

import os
import random
import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from tests.connect.northwind import FILE, JOINS, TABLES, Northwind, empty_tables
from tests.support.world import KCLONE, eventually, kclone
from tests.testbed.connect import postgres_programs, windowed_join

_, REPLAY, PIPELINE = re.findall(
    r"^```sh\n(.*?)^```", (Path(__file__).parents[2] / "docs/developers.md").read_text(), re.S | re.M
)
BY_HAND = """
*:**.{customer_id,employee_id,reports_to}  permute
*:@key.{customer_id,employee_id}           permute
*:@header.__debezium.*key                  drop
*.customers:*.contact_name    fake kind=name     per=customer_id country=country max=30
*.customers:*.company_name    fake kind=company  per=customer_id country=country max=40
*.orders:*.ship_name          fake kind=company  per=customer_id country=ship_country max=40
*.orders:*.ship_address       fake kind=street   per=customer_id country=ship_country max=60
*.orders:*.ship_city          fake kind=city     per=customer_id country=ship_country max=15
*.orders:*.ship_postal_code   fake kind=postcode per=customer_id country=ship_country max=10
*.employees:*.first_name      fake kind=first_name per=employee_id country=country max=10
*.employees:*.last_name       fake kind=last_name  per=employee_id country=country max=20
*.employees:*.photo_path      fake kind=last_name  per=employee_id country=country part="(\\w+)[.]bmp"
*.employees:*.notes           fake kind=text
*.employees:*.birth_date      truncate to=year
*.employees:*.extension       permute
*.employees:*.photo           drop
*.employees:*.title_of_courtesy drop
*.suppliers:*.contact_name    fake kind=name country=country max=30
*.suppliers:*.company_name    fake kind=company  country=country max=40
*.territories:*.territory_description fake kind=city country=US
*.suppliers:*.homepage        drop
*.shippers:*.phone            fake kind=phone
*:*.address                   fake kind=street   country=country max=60
*:*.city                      fake kind=city     country=country max=15
*:*.postal_code               fake kind=postcode country=country max=10
*:*.{phone,fax,home_phone}    fake kind=phone    country=country max=24
*:**                          harmless
"""
SAME = (
    *(f"SELECT count(*) FROM {join}" for join in JOINS),
    """SELECT country, round(sum(unit_price::numeric * quantity * (1 - discount::numeric))) FROM order_details
       JOIN orders USING (order_id) JOIN customers USING (customer_id) GROUP BY 1 ORDER BY 1""",
    """WITH RECURSIVE chain AS (SELECT employee_id, title::text AS titles FROM employees WHERE reports_to IS NULL
       UNION ALL SELECT e.employee_id, titles || '>' || e.title
       FROM employees e JOIN chain ON reports_to = chain.employee_id)
       SELECT titles FROM chain ORDER BY 1""",
    "SELECT shipped_date - order_date, count(*) FROM orders GROUP BY 1 ORDER BY 1",
    "SELECT product_name, category_name FROM products JOIN categories USING (category_id) ORDER BY 1",
    "SELECT contact_title FROM customers UNION ALL SELECT title FROM employees ORDER BY 1",
)
PERSONAL = """
SELECT unnest(ARRAY[customer_id, company_name, contact_name, address, phone, fax]) FROM customers UNION
SELECT unnest(ARRAY[last_name, first_name || ' ' || last_name, address, home_phone]) FROM employees"""
FOREIGN_KEYS = """
SELECT conrelid::regclass || ':after.' || child.attname || '=' || confrelid::regclass || ':after.' || parent.attname
FROM pg_constraint JOIN pg_attribute child ON (child.attrelid, child.attnum) = (conrelid, conkey[1])
JOIN pg_attribute parent ON (parent.attrelid, parent.attnum) = (confrelid, confkey[1])
WHERE contype = 'f' AND conrelid::regclass::text <> 'customer_customer_demo'"""


@pytest.fixture(scope="module")
def northwind(request):
    if not FILE.exists():
        pytest.skip("KCLONE_CORPUS does not name the corpus")
    northwind = Northwind(request.getfixturevalue("servers"))
    northwind.create()
    return northwind


@pytest.fixture(scope="module")
def start(northwind):
    return northwind.capture("bare", "avro")


def command(northwind, folder, start, *arguments, stdin=None):
    source, target = northwind.shop.source, northwind.shop.target
    environment = {"SOURCE": source.address, "SOURCE_REGISTRY": source.registry, "STATE_DIR": str(folder)}
    environment |= {"TARGET": target.address, "TARGET_REGISTRY": target.registry, "TOPIC": f"{start}*"}
    environment |= {"SECRET": "a secret for Northwind"}
    result = kclone(*arguments, environment={f"KCLONE_{name}": it for name, it in environment.items()}, stdin=stdin)
    assert result.code == 0, result.out + result.err
    return result


def shell(script, folder, **variables):
    environment = variables | {"PATH": f"{KCLONE.parent}:{postgres_programs()}:{os.defpath}"}
    ended = subprocess.run(["bash", "-ec", script], env=environment, cwd=folder, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr


def assert_mask_gives_equal_rows(northwind, start, folder, copied):
    """The tables go through the manual's pipeline, and `copied` has what the run made of their change events."""
    northwind.sql("postgres", "CREATE DATABASE piped")
    northwind.sql("piped", empty_tables())
    (folder / "kclone.secret").write_text("a secret for Northwind")
    server = f"postgresql://shop@{northwind.shop.postgres.address}"
    for table in TABLES:
        script = PIPELINE.replace("shop.public.", start).replace("customers", table)
        shell(script, folder, PRODUCTION=f"{server}/northwind", TEST=f"{server}/piped")
        rows = f"SELECT it::text FROM {table} it ORDER BY 1"
        assert northwind.sql("piped", rows) == northwind.sql(copied, rows) != [], table


def assert_usable_and_masked(northwind, database):
    for query in SAME:
        assert northwind.sql(database, query) == northwind.sql("northwind", query), query
    values = ", ".join(f"($${row[0]}$$)" for row in northwind.sql("northwind", PERSONAL) if row[0])
    rows = " UNION ALL ".join(f"SELECT it::text AS whole FROM {table} it" for table in TABLES)
    found = f"SELECT DISTINCT text FROM (VALUES {values}) AS them(text) JOIN ({rows}) AS al ON strpos(whole, text) > 0"
    assert len(northwind.sql("northwind", found)) > 500
    assert northwind.sql(database, found) == []


def test_scans_rules_need_no_edit(northwind, start, tmp_path):
    (tmp_path / "rules.txt").write_text(scanned := command(northwind, tmp_path, start, "scan").out)
    command(northwind, tmp_path, start, "run", "--rules", tmp_path / "rules.txt")
    northwind.load(start, "avro", "scanned")
    assert_usable_and_masked(northwind, "scanned")
    assert_mask_gives_equal_rows(northwind, start, tmp_path, "scanned")

    flags = [word for line in scanned.splitlines() if line.startswith("#   --link") for word in shlex.split(line[1:])]
    assert {link.replace(start, "") for link in flags[1::2]} == {
        row[0] for row in northwind.sql("northwind", FOREIGN_KEYS)
    }
    few = "--subset", f"{start}customers=5%", "--prefix", "few."
    command(northwind, tmp_path, start, "run", "--rules", tmp_path / "rules.txt", *few, *flags)
    northwind.load(f"few.{start}", "avro", "few")
    assert 0 < northwind.counts("few", ["order_details"])[0] < 400


def test_scans_rules_with_the_columns_lengths(northwind, tmp_path):
    start = northwind.capture("typed", "envelope", **{"column.propagate.source.type": ".*"})
    (tmp_path / "rules.txt").write_text(command(northwind, tmp_path, start, "scan").out)
    command(northwind, tmp_path, start, "run", "--rules", tmp_path / "rules.txt", "--strict", "--verify")
    northwind.load(start, "envelope", "typed")
    assert_usable_and_masked(northwind, "typed")


def test_hand_written_rules(northwind, start, tmp_path):
    (tmp_path / "rules.txt").write_text(BY_HAND)
    command(northwind, tmp_path, start, "run", "--rules", tmp_path / "rules.txt", "--prefix", "hand.")
    northwind.load(f"hand.{start}", "avro", "by_hand")
    assert_usable_and_masked(northwind, "by_hand")


def test_a_windowed_join_over_a_replay_gives_the_sources_result(servers, classpath, tmp_path):
    """It is here for these brokers, on which Streams may leave its groups."""
    source, target, draw, start = servers.source, servers.target, random.Random(1), int(time.time() * 1000) - 10**8
    events = [
        (start + 25 * n + draw.randrange(20), draw.choice(["orders", "payments"]), f"k{draw.randrange(6)}", f'"{n}"')
        for n in range(240)
    ]
    expected = sorted(
        f"{order[3]} {payment[3]}".encode()
        for order in events
        for payment in events
        if (order[1], payment[1], order[2]) == ("orders", "payments", payment[2]) and abs(order[0] - payment[0]) <= 400
    )
    for name in ("orders", "payments", "joined"):
        source.create(f"live.{name}", 2)
        for prefix in ("live.", "own."):
            target.create(prefix + name, 2)
    for name in ("orders", "payments"):
        records = [
            {"key": key, "value": it, "timestamp": at, "partition": int(key[1]) % 2}
            for at, its, key, it in events
            if its == name
        ]
        source.produce(f"live.{name}", records)
        target.produce(f"own.{name}", records)  # the source's records as they are, for the application to catch up on
    variables = {"KCLONE_STATE_DIR": str(tmp_path), "KCLONE_TOPIC": "live.orders,live.payments"}
    shell("kclone export --no-masking --to snapshot", tmp_path, KCLONE_SOURCE=source.address, **variables)
    with windowed_join(target, classpath, tmp_path / "state", ["live.", "own."]):
        shell(REPLAY, tmp_path, KCLONE_TARGET=target.address, **variables)
        eventually(lambda: all(len(target.values(f"{it}.joined")) >= len(expected) for it in ("live", "own")))
    assert sorted(target.values("live.joined")) == sorted(target.values("own.joined")) == expected
    assert len(expected) > 100
