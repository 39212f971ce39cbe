"""Change events, Connect's envelope and windowed keys, from scan to verify."""

import json
import struct as binary
import time
import uuid

import pytest
from confluent_kafka import murmur2

from tests.app.test_scan import accepted, actions, rule_lines
from tests.support.connect import (
    DATE,
    DECIMAL,
    JSON,
    MICROS,
    UUID,
    envelope,
    event,
    event_schema,
    struct,
    typed,
    unscaled,
)
from tests.support.masking import pseudonym
from tests.support.wire import frame, record, to_avro, to_json

pytestmark = pytest.mark.in_memory
TOAST = "__debezium_unavailable_value"


def copied(world, topic=""):
    return [json.loads(value) for value in world.target.values(world.topic + topic)]


def test_rules_from_a_snapshot_cover_before_and_never_keep_what_was_only_null_or_empty(world):
    row = {"id": 1, "email": "ann@example.org", "memo2": None, "list": [], "x": ""}
    world.source.produce(world.topic, [{"key": '{"id":1}', "value": to_json(event(row, query=None))}])
    scanned = world.scan()
    found = actions(scanned)
    assert [found[f"{{before,after}}.{name}"] for name in ("email", "list", "x")] == [
        "fake kind=email max=20",
        "drop",
        "blank",
    ]
    assert (found["source.query"], list(found)[-1]) == ("drop", "{op,source,transaction,ts_ms,ts_us,ts_ns}")
    assert "SEEN ONLY AS NULL" in rule_lines(scanned)[0]
    old = row | {"email": "old@example.org", "memo2": "old@example.org", "list": ["Ann"], "x": "Ann"}
    world.source.produce(world.topic, [{"key": '{"id":1}', "value": to_json(event(row, old, query="SET x='Ann'"))}])
    accepted(world, scanned, "run", "--strict", "--verify")
    assert [text for text in ("example.org", "Ann") if text in str(copied(world))] == []


def test_the_envelope_is_the_schema(world):
    schema = struct("Customer", name="string", birth_date=typed("int32", DATE), nick=typed("string", optional=True))
    world.source.produce(world.topic, [envelope(schema, {"name": "Ann", "birth_date": 4000, "nick": "annie"})])
    assert world.preflight("payload.birth_date drop").codes == ["error rule-not-nullable"]
    assert actions(world.scan())["payload.birth_date"] == "truncate to=year"
    assert world.run("**.name redact", "--unlisted", "mask", "--verify").code == 0
    assert copied(world) == [{"schema": schema, "payload": {"name": "***", "birth_date": 0, "nick": None}}]


def test_an_envelope_whose_schema_changes_beyond_the_sample_is_checked_again(world):
    old, new = struct(id="int32"), struct(id="int32", ssn=typed("string", optional=True))
    values = [envelope(old, {"id": 1})] * 3
    world.source.produce(world.topic, [*values, envelope(new, {"id": 2, "ssn": None}), *values])
    flags = "--unlisted", "fail", "--sample", "2"
    assert world.run("payload.id keep", *flags).codes == ["error field-unlisted"]
    assert world.run("payload.id keep", *flags, "--guard", "off").rejections == {"unlisted": [3]}
    assert world.preflight("payload.id keep", "--unlisted", "fail", "--prefix", "x").codes == ["error field-unlisted"]


def test_what_only_looks_like_an_envelope_is_plain_json(world):
    world.source.produce(world.topic, [envelope({"type": "string", "email": "ann@example.org"}, "x")])
    assert world.run("**.email redact").code == 0
    assert copied(world)[0]["schema"]["email"] == "***"


def test_verify_validates_a_copy_against_its_envelope(world):
    schema = struct(born=typed("int32", DATE))
    world.source.produce(world.topic, [envelope(schema, {"born": 4000})])
    world.run("payload.born blank", "--report", world.folder / "run.json")
    (copy,) = world.target.read(world.topic)
    world.target.delete(world.topic)
    world.target.produce(world.topic, [{"value": envelope(schema, {"born": None}), "timestamp": copy.timestamp()[1]}])
    result = world.command("verify", world.folder / "run.json", *world.flags("payload.born blank"))
    assert "undecodable" in [item["code"] for item in result.json["verification"]["problems"]]


def test_a_subset_takes_an_enveloped_or_windowed_key_for_its_bare_id(world):
    now = int(time.time() * 1000)
    keys = {
        "bare": str,
        "envelope": lambda n: envelope(struct("Key", id="int32"), {"id": n}),
        "decimal": lambda n: envelope(struct("Key", id=typed("bytes", DECIMAL, scale="0")), {"id": unscaled(n)}),
        "windowed": lambda n: binary.pack(">qq", n, now),
    }
    for name, make in keys.items():
        world.source.produce(world.topic + name, ({"key": make(n), "value": to_json(n)} for n in range(300, 500)))
    assert world.run(None, "--no-masking", "--subset", "20%").code == 0
    chosen = [copied(world, name) for name in keys]
    assert (20 < len(chosen[0]) < 60, chosen) == (True, [chosen[0]] * 4)


@pytest.mark.parametrize("has_schema", [True, False])
def test_debeziums_placeholder_passes_and_is_no_evidence(world, has_schema):
    schema = event_schema(email="string", notes="string", profile=typed("string", JSON))
    rows = [{"email": "a@example.org", "notes": "x", "profile": '{"phone":"+14155550100"}'}]
    rows += [dict.fromkeys(rows[0], TOAST)] * 5
    world.source.produce(
        world.topic, (envelope(schema, event(row)) if has_schema else to_json(event(row)) for row in rows)
    )
    found = [action.split()[:2] for action in actions(world.scan()).values()]
    assert sorted(found[:3]) == [["fake", "kind=email"], ["fake", "kind=phone"], ["fake", "kind=text"]]
    assert world.run("**.email hash; **.notes redact; **.profile.@json.phone hash", "--verify").code == 0
    assert [value.get("payload", value)["after"] == rows[1] for value in copied(world)] == [False, *[True] * 5]


def test_fields_that_share_values_get_one_action_that_fits_their_type(world):
    uids = [str(uuid.uuid5(uuid.NAMESPACE_DNS, str(n))) for n in range(10)]
    customers = event_schema(
        id=typed("bytes", DECIMAL, scale="0"),
        uid=typed("string", UUID),
        last_login=typed("int64", MICROS),
        profile=typed("string", JSON, True),
    )
    rows = ({"id": unscaled(n), "uid": uid, "last_login": 10**15, "profile": None} for n, uid in enumerate(uids, 10**6))
    world.source.produce(f"{world.topic}.customers", (envelope(customers, event(row)) for row in rows))
    payments = event_schema(from_whom=typed("string", UUID), shop_id="int32")
    world.source.produce(
        f"{world.topic}.payments", (envelope(payments, event({"from_whom": uid, "shop_id": 1})) for uid in uids)
    )
    scanned = world.scan()
    found = {path.rpartition(".")[2]: action for path, action in actions(scanned).items()}
    assert [found[name] for name in ("id", "uid", "from_whom", "last_login", "profile")] == [
        "permute",
        "fake kind=uuid",
        "fake kind=uuid",
        "harmless",
        "drop",
    ]
    accepted(world, scanned, "run", "--strict", "--verify")


def test_preflight_warns_of_shared_values_that_are_masked_differently(world):
    for name, field in (("a", "id"), ("b", "customer_id")):
        world.source.produce(world.topic + name, (to_json({field: str(n)}) for n in range(10**6, 10**6 + 9)))
    assert world.preflight("id hash; customer_id permute").codes == ["risk rule-breaks-join"]
    assert world.preflight("{id,customer_id} hash", "--allow-unused-rules").code == 0
    assert (
        world.preflight("id hash; customer_id hash").codes == world.preflight("id hash; customer_id redact").codes == []
    )


def test_the_headers_of_a_changed_primary_key(world):
    value = to_json(event({"email": "ann@example.org"}))
    world.source.produce(world.topic, [{"key": to_json({"email": "ann@example.org"}), "value": value}])
    rules, scanned = "@key.email hash; {before,after}.email hash", world.scan()
    (line,) = world.preflight(rules).finding("rule-key-header")["lines_to_add"]
    assert (line, world.preflight(f"{rules}; {line}").codes) == (
        f"{world.topic}:@header.__debezium.*key.@json.email hash",
        [],
    )
    header = ("__debezium.oldkey", to_json({"email": "old@example.org"}))
    world.source.produce(
        world.topic, [{"key": to_json({"email": "ann@example.org"}), "value": value, "headers": [header]}]
    )
    assert actions(world.scan()) == actions(scanned)
    accepted(world, scanned, "run", "--strict", "--verify")
    assert b"@x.test" in world.target.read(world.topic)[1].headers()[0][1]


def test_mongodb_and_an_outbox(world):
    def document(n):
        return {"_id": {"$oid": f"{n:024x}"}, "email": f"p{n}@example.org", "birth_date": {"$date": 10**11 + n}}

    for n in range(1, 6):
        update = {
            "updateDescription": {"updatedFields": json.dumps({"a.email": f"p{n}@example.org"}), "removedFields": None}
        }
        key = to_json({"id": json.dumps(document(n)["_id"])})
        world.source.produce(
            f"{world.topic}.customers", [{"key": key, "value": to_json(event(json.dumps(document(n))) | update)}]
        )
        routed = json.dumps({"email": f"p{n}@example.org"})
        world.source.produce(f"{world.topic}.outbox1", [to_json(routed)])
        world.source.produce(f"{world.topic}.outbox2", [envelope(typed("string", JSON), routed)])
    scanned = world.scan()
    found = actions(scanned)
    assert found["@key.id.@json.$oid"] == found["{before,after}.@json._id.$oid"] == "permute alphabet=hex"
    assert (
        found["{before,after}.@json.email"] == found["@json.email"] == found["payload.@json.email"] == "fake kind=email"
    )
    accepted(world, scanned, "run", "--strict", "--verify")
    assert "example.org" not in str([copied(world, name) for name in (".customers", ".outbox1", ".outbox2")])


def test_schema_history_and_heartbeats(world):
    history = {
        "source": {"server": "s"},
        "position": {"pos": 4},
        "databaseName": "d",
        "ddl": "CREATE TABLE t (email text)",
    }
    world.source.produce(f"{world.topic}history", [to_json(history)])
    world.source.produce(f"{world.topic}beat", [{"key": to_json({"serverName": "s"}), "value": to_json({"ts_ms": 1})}])
    scanned = world.scan()
    assert [line.split()[0].removeprefix(world.topic) for line in rule_lines(scanned)] == [
        "beat:@key.serverName",
        "beat:**",
        "history:ddl",
        "history:**",
    ]
    assert all(words in scanned.out for words in ("Debezium heartbeats", "Debezium schema history", "DDL: "))
    accepted(world, scanned, "run", "--strict")


@pytest.mark.parametrize("window", [">q", ">qi", ">qq"])
@pytest.mark.parametrize("inner", ["text", "long", "framed"])
def test_a_windowed_key(world, inner, window):
    start, schema = int(time.time() * 1000), record("Key", id="long")
    suffix = binary.pack(window, start, *{">q": (), ">qi": (7,), ">qq": (start - 5,)}[window])
    schema_id = inner == "framed" and world.source.register(f"{world.topic}-key", schema)
    make = {
        "text": lambda n: b"%d" % n,
        "long": lambda n: binary.pack(">q", n),
        "framed": lambda n: frame(schema_id, to_avro(schema, {"id": n})),
    }
    keys = [make[inner](n) for n in range(10**6, 10**6 + 20)]
    world.source.create(world.topic, 3)
    world.source.produce(
        world.topic, ({"key": key + suffix, "value": bytes(8), "partition": murmur2(key, 3)} for key in keys)
    )
    accepted(world, world.scan(), "preflight")
    result = world.run("@key.** permute", "--verify", "--strict")
    assert (result.code, result.topic["rules"][0]["hits"]) == (0, 20), result.json
    copies = [
        (item.key()[: -len(suffix)], item.key()[-len(suffix) :], item.partition())
        for item in world.target.read(world.topic)
    ]
    assert [(key in keys, end, partition == murmur2(key, 3)) for key, end, partition in copies] == [
        (False, suffix, True)
    ] * 20


def test_a_key_with_no_window_among_windowed_keys_is_masked_whole(world):
    windowed = {"key": b"ann" + binary.pack(">q", int(time.time() * 1000)), "value": b"1"}
    world.source.produce(world.topic, [*[windowed] * 3, {"key": "ann@example.org", "value": b"1"}, *[windowed] * 3])
    assert world.run("@key hash", "--sample", "2").code == 0
    assert world.target.read(world.topic)[3].key() == pseudonym("ann@example.org").encode()


def test_a_new_column_and_its_rule_give_no_warning(double_world):
    world = double_world
    world.source.create(world.topic)
    for schema in (record("R", id="int"), record("R", id="int", email=("string", {"default": ""}))):
        world.source.register(f"{world.topic}-value", schema)
    assert world.preflight("id keep; email hash", "--strict").code == 0


def test_a_new_table_under_a_glob_is_skipped_and_the_others_are_copied(world):
    for name in ("old", "new"):
        world.source.create(world.topic + name, cleanup_policy="compact")
        world.source.produce(world.topic + name, [{"key": '{"id":1}', "value": to_json(event({"id": 1}))}])
    rules = f"{world.topic}old:@key.id keep; {world.topic}old:** keep"
    result = world.run(rules, "--unlisted", "mask", "--strict", "--verify", "--report", world.folder / "run.html")
    assert (result.code, result.codes, result.topic["copied"]) == (4, ["warning topic-skipped"], 1)
    assert f"{world.topic}new" not in world.target.topics
    assert "Skipped, for lack of rules" in (world.folder / "run.html").read_text()
    named = world.preflight(
        rules, "--unlisted", "mask", "--topic", f"{world.topic}old,{world.topic}new", "--prefix", "x"
    )
    assert named.codes == ["error field-unlisted"]


def test_a_key_that_ends_in_a_number_which_is_no_window_is_masked_whole(world):
    world.source.produce(world.topic, [{"key": binary.pack(">qq", 7, 2_850_575_123_456), "value": b"1"}])
    assert world.run("@key blank").code == 0
    assert not world.target.read(world.topic)[0].key()


def test_topics_that_only_look_like_debeziums_are_still_searched(world):
    world.source.produce(f"{world.topic}seen", [{"key": to_json({"email": "p@x.org"}), "value": to_json({"ts_ms": 1})}])
    world.source.produce(f"{world.topic}audit", [to_json(event({"status": "x"}, user_email="p@x.org"))])
    scanned = world.scan()
    found = actions(scanned)
    assert (found["@key.email"], found["source.user_email"]) == ("fake kind=email max=20",) * 2
    world.source.produce(f"{world.topic}audit", [to_json(event({"status": "x"}, query="SET name='Ann Lee'"))])
    accepted(world, scanned, "run", "--strict", "--verify")
    assert copied(world, "audit")[1]["source"]["query"] is None


def test_the_placeholder_passes_in_a_flattened_row(world):
    world.source.produce(world.topic, [to_json(dict.fromkeys("abc", TOAST))])
    assert world.run("a redact; b blank; c drop", "--verify").code == 0
    assert copied(world) == [dict.fromkeys("abc", TOAST)]


def test_results_fit_a_smallint_and_base64(world):
    schema = struct(id="int16", photo="bytes")
    world.source.produce(world.topic, (envelope(schema, {"id": n, "photo": "AAEC"}) for n in range(10000, 10040)))
    assert world.preflight("payload.photo hash length=17").code == 3
    assert world.run("payload.id permute", "--verify").code == 0
    assert len({value["payload"]["id"] for value in copied(world)} & {*range(10000, 32768)}) == 40
