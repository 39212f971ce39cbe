"""Northwind through real Debezium, kclone and the JDBC sink, into its own tables with all their constraints."""

import shlex

import pytest

from tests.connect.northwind import FILE, JOINS, TABLES, Northwind
from tests.support.world import kclone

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
