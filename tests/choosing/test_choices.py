"""--link, --where and --exclude-entities."""

import datetime
import json
import time
import uuid
from decimal import Decimal

import pytest

from tests.support.interrupting import kill_at
from tests.support.wire import array, frame, logical, message_class, record, to_avro, to_json
from tests.support.world import replacing

pytestmark = pytest.mark.in_memory

STATUS = {"type": "enum", "name": "Status", "symbols": ["NEW", "PAID"]}
CUSTOMER = record("Customer", id="int", uid=logical("string", "uuid"), email="string", country=["null", "string"])
DAY_MS = 86_400_000


def avro_topic(world, name, schema, values, **settings):
    topic = f"{world.topic}.{name}"
    world.source.create(topic, 2, **settings)
    schema_id = world.source.register(f"{topic}-value", schema)
    world.source.produce(topic, ({"key": str(n), "value": frame(schema_id, to_avro(schema, v))} for n, v in values))
    return topic


def json_topic(world, name, values):
    world.source.produce(topic := f"{world.topic}.{name}", map(to_json, values))
    return topic


def copied(world, topic, name="id"):
    return sorted(json.loads(value)[name] for value in world.target.values(topic))


def customer(n):
    return {
        "id": n,
        "uid": str(uuid.UUID(int=n * 0xABCDEF)),
        "email": f"c{n}@example.org",
        "country": ["DE", "FR", None][n % 3],
    }


@pytest.fixture
def shop(double_world):
    """Order n is customer n % 30's, and payment n is order n's. Customer 0 is not on the source."""
    world = double_world
    world.customers = avro_topic(world, "customers", CUSTOMER, ((n, customer(n)) for n in range(1, 30)))
    world.orders = json_topic(world, "orders", ({"id": n, "customer_id": str(n % 30)} for n in range(60)))
    world.payments = json_topic(world, "payments", ({"id": n, "order_id": n} for n in range(60)))
    world.links = "--link", f"{world.payments}:order_id={world.orders}:id"
    world.links += "--link", f"{world.orders}:customer_id={world.customers}:id"
    return world


def test_a_filter_goes_down_a_chain_and_verify_counts_the_orphans(shop):
    flags = (*shop.links, "--where", f"{shop.customers}:country=DE", "--report", shop.folder / "run.json")
    result = shop.run("email hash", *flags, "--verify")
    assert result.code == 0, result.why
    assert result.json["preflight"]["choices"]["order"] == [shop.customers, shop.orders, shop.payments]
    assert copied(shop, shop.payments) == list(range(0, 60, 3))
    orphans = [(link["source_orphans"], link["target_orphans"]) for link in result.json["verification"]["links"]]
    assert orphans == [(0, 0), (2, 2)]
    for state in (shop.folder / "state/kclone", shop.folder / "elsewhere"):
        assert (
            shop.command("verify", shop.folder / "run.json", *shop.flags("email hash", "--state-dir", state)).code == 0
        )


def test_verify_fails_if_a_parent_did_not_arrive(shop):
    json_topic(shop, "orders", [{"id": 60, "customer_id": "1", "at": "never"}])
    json_topic(shop, "payments", [{"id": 60, "order_id": 60}])
    result = shop.run("at shift days=1", *shop.links, "--verify")
    assert (result.code, [item["code"] for item in result.json["verification"]["problems"]]) == (3, ["orphans"])


def test_a_range_on_the_parent_selects_too(shop):
    (shop.folder / "job.toml").write_text(f'[topics."{shop.customers}"]\nlast = 4')
    assert shop.run("email hash", *shop.links, "--job", shop.folder / "job.toml").code == 0
    kept = {0} | {item["id"] for item in shop.target.avro(shop.customers)}
    assert (len(kept), copied(shop, shop.payments)) == (9, [n for n in range(60) if n % 30 in kept])


def test_ends_that_are_masked_differently_are_refused_with_no_subset_too(shop):
    assert "error link-masked" in shop.preflight(f"{shop.customers}:id permute", *shop.links).codes
    rules = f"{shop.customers}:id permute; {shop.orders}:customer_id permute"
    result = shop.run(rules + f"; {shop.customers}:@key permute", *shop.links, "--subset", "50%", "--verify")
    assert result.code == 0, result.why
    assert len(copied(shop, shop.payments)) == 2 * len(shop.target.read(shop.customers)) + 2


def test_composite_ends_and_a_link_within_one_topic(double_world):
    world = double_world
    shops = json_topic(
        world, "shops", ({"id": n // 2, "no": n % 2, "open": n != 1, "by": 0 if n else None} for n in range(4))
    )
    orders = json_topic(world, "orders", ({"id": n, "shop": str(n // 2), "items": [{"no": n % 2}]} for n in range(4)))
    staff = json_topic(world, "staff", ({"id": n, "boss": n - 1 or None} for n in range(1, 5)))
    flags = ("--link", f"{orders}:shop,items.no={shops}:id,no", "--where", f"{shops}:open=true")
    flags += ("--link", f"{staff}:boss={staff}:id", "--where", f"{staff}:id!=2")
    result = world.run(None, "--no-masking", *flags, "--verify")
    assert (result.code, result.codes) == (0, ["warning link-cycle"]), result.why
    assert (copied(world, orders), copied(world, staff)) == ([0, 2, 3], [1, 3, 4])
    assert result.json["preflight"]["choices"]["links"][1]["dangling"] == 1


ROW = record(
    "Row", id="int", status=STATUS, paid="boolean", at=logical("long", "timestamp-millis"), tags=array("string"),
    total=logical("bytes", "decimal", precision=6, scale=2), note=["null", "string"],
)  # fmt: skip
PROTO = """syntax = "proto3"; import "google/protobuf/timestamp.proto"; enum Status { NEW = 0; PAID = 1; }
message Row { int32 id = 1; Status status = 2; bool paid = 3; google.protobuf.Timestamp at = 4;
  repeated string tags = 5; float total = 6; optional string note = 7; }"""
ROWS = [
    {"id": 0, "status": "NEW", "paid": False, "at": "2026-01-01", "tags": [], "total": "0.00", "note": None},
    {"id": 1, "status": "PAID", "paid": True, "at": "2026-02-01", "tags": ["a", "b"], "total": "0.10", "note": "x, y"},
    {"id": 2, "status": "NEW", "paid": True, "at": "2026-03-01", "tags": ["b"], "total": "9.90", "note": "null"},
]
CONDITIONS = {
    "status=NEW": [0, 2],
    "paid=FALSE": [0],
    "id<1": [0],
    " id != 0 , 2 ": [1],
    "at>=2026-02-01": [1, 2],
    "at<2026-02-01T01:00:00+02:00": [0],
    "total=0.1": [1],
    "total>0.1": [2],
    "tags=a": [1],
    "tags!=b": [0, 1],
    "note=null": [0],
    "note!=null": [1, 2],
    'note!="x, y"': [0, 2],
    'note="null"': [2],
    "@key=1,2": [1, 2],
}


@pytest.mark.slow
def test_a_condition_sees_the_same_typed_value_in_every_format(double_world):
    world, typed = double_world, []
    for row in ROWS:
        typed.append(
            row | {"at": datetime.datetime.fromisoformat(row["at"] + "T00:00Z"), "total": Decimal(row["total"])}
        )
    topics = [avro_topic(world, "avro", ROW, enumerate(typed)), f"{world.topic}.proto", f"{world.topic}.json"]
    schema_id = world.source.register(f"{topics[1]}-value", PROTO, "PROTOBUF")
    for n, row in enumerate(typed):
        message = message_class(PROTO)(**row | {"total": float(row["total"])})
        world.source.produce(
            topics[1], [{"key": str(n), "value": frame(schema_id, b"\0" + message.SerializeToString())}]
        )
        world.source.produce(topics[2], [{"key": str(n), "value": to_json(ROWS[n] | {"total": float(row["total"])})}])
    for condition, expected in CONDITIONS.items():
        result = world.run(None, "--no-masking", "--where", f"*:{condition}", *replacing(world))
        assert result.code == 0, (condition, result.why)
        assert [sorted(int(item.key()) for item in world.target.read(t)) for t in topics] == [expected] * 3, condition


@pytest.mark.parametrize(
    ("condition", "code", "said"),
    [
        ("country==DE", 2, "country==DE\n           ^"),
        ("country", 2, "expected =, !="),
        ("id>abc", 2, "one number or time"),
        ("id=1 and country=DE", 2, "one field"),
        ("country=", 2, "expected a value"),
        ("contry=DE", 3, "did you mean country?"),
        ("id=DE", 3, "id is int, which cannot be = DE"),
    ],
)
def test_a_bad_condition(shop, condition, code, said):
    result = shop.preflight("email hash", "--topic", shop.customers, "--where", f"*:{condition}")
    assert (result.code, said in result.out + result.err) == (code, True), result.err


def test_a_record_that_cannot_be_decided_is_rejected(double_world):
    topic = json_topic(double_world, "ages", [{"id": 0, "age": 30}, {"id": 1, "age": "old"}, {"id": 2, "age": 3}])
    result = double_world.run(None, "--no-masking", "--where", "*:age>18")
    assert (result.code, result.rejections, copied(double_world, topic)) == (4, {"undecided": [1]}, [0])


LISTS = {
    "id": [b"11\n12\n0\n", b"\xef\xbb\xbfCustomer ID\r\n\r\n 11 \r\n\"12\";\r\n'0'", b"id\r011\r12.0\r\t0\t\r11"],
    "email": [
        b"c11@example.org\nc12@example.org\nc0@example.org",
        b'E-Mail\nC11@Example.org,\n"c12@example.org"\nc0@example.org',
    ],
    "uid": ["\n".join(["uid", *(customer(n)["uid"].upper() for n in (11, 12, 0))]).encode()],
}


@pytest.mark.parametrize("path", LISTS)
@pytest.mark.slow
def test_an_erasure_list_however_it_was_saved(shop, path):
    file, page = shop.folder / "erased.txt", shop.folder / "run.html"
    flags = (*shop.links, "--exclude-entities", f"{shop.customers}:{path}={file}", "--verify", "--report", page)
    for content in LISTS[path]:
        file.write_bytes(content)
        result = shop.run("email hash", *flags, *replacing(shop))
        assert result.code == 0, result.why
        (erasure,) = result.json["preflight"]["choices"]["erasures"]
        assert (erasure["ids"], erasure["matched"], erasure["sha256"]) == (3, 2, "")
        assert result.json["verification"]["erasures"][0]["in_copy"] == 0
        # Only its id can tell that an order is of a customer who has already left the source.
        gone = {11, 12, 0} if path == "id" else {11, 12}
        assert copied(shop, shop.payments) == [n for n in range(60) if n % 30 not in gone]
        assert "c11@" not in (result.out + result.err + page.read_text()).lower()
        assert "none in the copy" in page.read_text()


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        (b"11\nsecret-id\n", 3, "erased.txt:2"),
        (b"11\n\n99999999999\n", 3, "erased.txt:3"),
        (b"11\n1.2E+11\n", 3, "erased.txt:2"),
        (b"11,secret-id\n", 2, "erased.txt:1: expected one id"),
        ("11\n".encode("utf-16"), 2, "not UTF-8"),
    ],
)
def test_no_id_is_skipped_silently(shop, content, code, said):
    (file := shop.folder / "erased.txt").write_bytes(content)
    result = shop.preflight("email hash", "--exclude-entities", f"{shop.customers}:id={file}")
    assert (result.code, said in result.out + result.err, "secret-id" in result.out + result.err) == (code, True, False)


def test_scan_suggests_the_links(shop):
    lines = shop.scan().out.splitlines()
    assert sorted(line.split()[-1] for line in lines if "#   --link" in line) == sorted(shop.links[1::2])


@pytest.mark.brokers
def test_workers_export_and_increments(shop):
    where = "--where", f"{shop.customers}:country=DE"
    assert shop.export("email hash", *shop.links, *where, "--workers", "2", "--verify").code == 0
    assert shop.restore("--prefix", "a.").code == 0
    assert copied(shop, f"a.{shop.payments}") == list(range(0, 60, 3))

    assert "error choice-incremental" in shop.run("email hash", *shop.links, *where, "--incremental").codes
    flags = ("--topic", shop.orders, "--no-masking", "--incremental", "--where", "*:id>57")
    assert shop.run(None, *flags).topic["copied"] == 2
    json_topic(shop, "orders", [{"id": 5}, {"id": 99}])
    assert shop.run(None, *flags, "--verify").code == 0
    assert copied(shop, shop.orders) == [58, 59, 99]


@pytest.mark.brokers
def test_a_resume_keeps_the_choice_of_the_run_that_was_killed(shop):
    flags = (*shop.links, "--where", f"{shop.customers}:country=DE", "--exactly-once", "--resume")
    kill_at(shop.start("email hash", *flags, "--max-rate", "20"), 0, lambda: shop.state_files, 3)
    assert "error resume-changed" in shop.run("email hash", *flags, "--where", f"{shop.orders}:id>1").codes
    assert shop.run("email hash", *flags, "--verify").json["attempts"] == 2
    assert copied(shop, shop.payments) == list(range(0, 60, 3))


def test_to_now_moves_timestamps_and_fields_alike(double_world):
    world, newest = double_world, int(time.time() * 1000) - 3 * DAY_MS - 60_000
    times = [newest - DAY_MS, newest, newest - 2 * DAY_MS]
    schema = record("Event", at=logical("long", "timestamp-millis"))
    schema_id = world.source.register(f"{world.topic}-value", schema)
    world.source.produce(world.topic, ({"value": frame(schema_id, to_avro("long", t)), "timestamp": t} for t in times))

    result = world.run("@timestamp shift by=to-now; at shift by=to-now", "--verify", "--strict")

    assert (result.code, result.json["preflight"]["days_to_now"]) == (0, 3), result.why
    moved = [(item.timestamp()[1], item.value()[5:]) for item in world.target.read(world.topic)]
    assert moved == [(t + 3 * DAY_MS, to_avro("long", t + 3 * DAY_MS)) for t in times]


def test_when_through_preflight_and_verify(shop):
    assert "did you mean country?" in shop.preflight('email hash when="contry=DE"').finding("rule-when")["hint"]
    rules = 'email hash when="country=DE"; id keep; uid keep; country keep; @key keep'
    assert (
        "email"
        in shop.preflight(rules, "--topic", shop.customers, "--unlisted", "fail").finding("field-unlisted")["message"]
    )
    result = shop.run(rules, "--topic", shop.customers, "--verify")
    assert result.code == 0, result.why
    assert all(("@" in item["email"]) == (item["country"] != "DE") for item in shop.target.avro(shop.customers))
