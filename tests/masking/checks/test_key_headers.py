"""Debezium's headers never carry a key that the rules mask."""

import json

import pytest

from tests.app.test_scan import accepted, actions
from tests.support.connect import DECIMAL, VARIABLE, envelope, event, event_schema, struct, typed, unscaled
from tests.support.masking import BothEngines, rules_of, spec_of
from tests.support.wire import frame, record, to_avro, to_json

pytestmark = pytest.mark.in_memory
OLD, NEW, ANY = "__debezium.oldkey", "__debezium.newkey", "@header.__debezium.*key"
IDS = range(70010001, 70010011)
TYPES = {
    "integer": (typed("int64"), int),
    "decimal": (typed("bytes", DECIMAL, scale="0"), unscaled),
    "variable": (struct(VARIABLE, scale="int32", value="bytes"), lambda n: {"scale": 0, "value": unscaled(n)}),
}


def produce(world, kind, converter, is_flat, has_headers=True):
    """Each record but the first says that its key was the one before it."""
    column, stored = TYPES[kind]
    key = struct("shop.public.t.Key", customer_id=column)

    def header(number):
        if converter == "json":
            return envelope(key, {"customer_id": stored(number)})
        return to_json({"customer_id": number if kind == "decimal" else stored(number)})

    for number in IDS:
        row = {"customer_id": stored(number)}
        value = envelope(event_schema(customer_id=column), event(row))
        if is_flat:
            value = envelope(struct("shop.public.t.Value", customer_id=column), row)
        headers = [(OLD, header(number - 1))] if has_headers and number > IDS[0] else []
        world.source.produce(world.topic, [{"key": envelope(key, row), "value": value, "headers": headers}])


def ids_in(documents, kind):
    found = [json.loads(document) for document in documents]
    found = [item.get("payload", item)["customer_id"] for item in found]
    return [unscaled(item) if kind == "decimal" and type(item) is int else item for item in found]


@pytest.mark.parametrize("is_sampled", [True, False], ids=["sampled", "unseen"])
@pytest.mark.parametrize(
    ("kind", "converter", "is_flat"),
    [
        ("integer", "simple", True),
        ("integer", "json", False),
        ("decimal", "simple", False),
        ("decimal", "json", True),
        ("variable", "simple", False),
        ("variable", "json", True),
    ],
)
def test_scans_rules_give_the_header_the_keys_pseudonym(world, kind, converter, is_flat, is_sampled):
    produce(world, kind, converter, is_flat, is_sampled)
    scanned = world.scan()
    assert {path: action for path, action in actions(scanned).items() if "@header" in path} == {
        f"{ANY}.@json.customer_id": "permute"
    }
    if not is_sampled:
        produce(world, kind, converter, is_flat)
    accepted(world, scanned, "run", "--strict", "--verify")
    copies = world.target.read(world.topic)[-len(IDS) :]
    keys = ids_in((item.key() for item in copies), kind)
    assert ids_in((item.headers()[0][1] for item in copies[1:]), kind) == keys[:-1]
    assert [number for number in IDS if TYPES[kind][1](number) in keys] == []


@pytest.mark.parametrize(("kind", "converter", "is_flat"), [("variable", "simple", False), ("integer", "json", True)])
@pytest.mark.parametrize("more", ["", "; @header.* keep"])
def test_preflight_gives_the_line_before_any_header_is_seen(world, kind, converter, is_flat, more):
    produce(world, kind, converter, is_flat, has_headers=False)
    rules = "@key.payload.customer_id permute; **.customer_id permute" + ("" if is_flat else "; ** keep")
    found = world.preflight(rules + more, "--unlisted", "fail" if more else "keep").finding("rule-key-header")
    assert found["lines_to_add"] == [f"{world.topic}:{ANY}.@json.customer_id permute"]
    produce(world, kind, converter, is_flat)
    result = world.run(f"{found['lines_to_add'][0]}; {rules}", "--verify", "--strict")
    assert result.code == 0, result.why


def test_rules_may_go_through_the_envelope(world):
    produce(world, "variable", "json", is_flat=True)
    result = world.run(f"@key.**.customer_id permute; ** permute; {ANY}.@json.payload.customer_id permute", "--verify")
    assert result.code == 0, result.why
    assert result.codes == []


def test_a_header_that_is_not_json_is_dropped(world):
    row = {"email": "ann@example.org"}
    headers = [(OLD, b"Struct{email=old@example.org}")]
    world.source.produce(world.topic, [{"key": to_json(row), "value": to_json(row), "headers": headers}])
    found = world.preflight("@key.email hash; email hash").finding("rule-key-header")
    assert found["lines_to_add"] == [f"{world.topic}:{ANY} drop"]
    accepted(world, world.scan(), "run", "--strict", "--verify")
    assert world.target.read(world.topic)[0].headers() == [(OLD, None)]


def test_a_header_that_nothing_foretells_rejects_its_record(double_world):
    world, schema = double_world, record("Id", email=("string", {"confluent:tags": ["PII"]}))
    key_id, value_id = (world.source.register(f"{world.topic}-{part}", schema) for part in ("key", "value"))
    body = to_avro(schema, {"email": "ann@example.org"})
    plain = {"key": frame(key_id, body), "value": frame(value_id, body)}
    changed = plain | {"headers": [(NEW, to_json({"email": "new@example.org"}))]}
    world.source.produce(world.topic, [*[plain] * 3, changed, *[plain] * 3])
    result = world.run("@tag.PII hash", "--sample", "2")
    assert result.code
    assert "key-header" in result.out
    assert "new@example.org" not in result.out + result.err
    assert world.topic not in world.target.topics or not any(m.headers() for m in world.target.read(world.topic))
    fixed = world.run(f"@tag.PII hash; {ANY}.@json.email hash", "--sample", "2", "--prefix", "x", "--verify")
    assert fixed.code == 0, fixed.why


KEY = to_json({"id": "70010002", "shop": "s1"})
BARE = to_json({"id": "70010001", "shop": "s1"})
WRAPPED = envelope(struct("Key", id="string", shop="string"), json.loads(BARE))


def outcome(rules, header, key=KEY):
    spec = spec_of(None, rules_of(rules))
    (result,) = BothEngines(spec)([(key, None, [("trace", b"1"), (OLD, header)])])
    return result


@pytest.mark.parametrize("header", [BARE, WRAPPED])
@pytest.mark.parametrize(
    "more",
    [
        "",
        "@header.* keep",
        f"@header.{OLD} keep",
        f"{ANY}.@json.* keep",
        f"{ANY}.@json.shop hash",
        f"{ANY}.@json.id hash if=email",
        f"@header.{NEW}.@json.id hash",
    ],
)
def test_the_rejection_names_the_rule(more, header):
    assert f"add the rule t:{ANY}.@json.id hash" in outcome(f"@key.id hash; {more}", header)


@pytest.mark.parametrize(
    ("rules", "header", "key"),
    [
        ("@key.id hash; @header.* scrub", b"Struct{id=70010001}", KEY),
        ("@key.id hash", to_json({"other": "70010001"}), KEY),
        ("@key.id hash", BARE, None),
        ("@key hash", BARE, b"70010002"),
    ],
)
def test_a_header_that_is_unlike_the_key_needs_to_be_dropped(rules, header, key):
    assert f"add the rule t:{ANY} drop" in outcome(rules, header, key)


@pytest.mark.parametrize("header", [BARE, WRAPPED])
@pytest.mark.parametrize("more", [f"{ANY}.@json.id hash", f"{ANY} hash", "@header.* drop", f"{ANY}.@json blank"])
def test_a_rule_for_the_field_or_for_what_encloses_it_is_enough(more, header):
    _, _, headers = outcome(f"@key.id hash; {more}", header)
    assert b"70010001" not in (headers[1][1] or b"")


@pytest.mark.parametrize("rules", [f"@key.id hash; {ANY}.@json.id keep", "id hash", "@key.id keep", "@tag.PII hash"])
def test_it_passes_if_kept_by_name_or_if_the_key_is_not_masked(rules):
    assert outcome(rules, BARE)[2][1] == (OLD, BARE)


def test_mongodbs_text_id_stays_json(world):
    for number in range(6):
        document = {"_id": f"ann{number}@example.org"}
        key = to_json({"id": json.dumps(document["_id"])})
        world.source.produce(world.topic, [{"key": key, "value": to_json(event(json.dumps(document)))}])
    accepted(world, world.scan(), "run", "--strict", "--verify")
    for item in world.target.read(world.topic):
        masked = json.loads(json.loads(item.key())["id"])
        assert masked == json.loads(json.loads(item.value())["after"])["_id"]
        assert "example.org" not in masked


@pytest.mark.parametrize("form", ["avro", "no schema"])
def test_scans_rules_for_a_flattened_row_whose_key_has_a_clear_part(double_world, form):
    world = double_world
    decimal = record(VARIABLE, scale="int", value="bytes")
    schemas = [record(f"shop.public.t.{name}", customer_id=decimal, line="int") for name in ("Key", "Value")]
    subjects = (f"{world.topic}-key", f"{world.topic}-value")
    ids = list(map(world.source.register, subjects, schemas)) if form == "avro" else []

    def as_json(number):
        return {"customer_id": {"scale": 0, "value": unscaled(number)} if form == "avro" else number, "line": 1}

    def written(number):
        if form == "no schema":
            return {"key": to_json(as_json(number)), "value": to_json(as_json(number) | {"__deleted": "false"})}
        body = to_avro(schemas[0], {"customer_id": {"scale": 0, "value": number.to_bytes(4)}, "line": 1})
        return {"key": frame(ids[0], body), "value": frame(ids[1], body)}

    world.source.produce(world.topic, map(written, IDS))
    scanned = world.scan()
    assert {path: action for path, action in actions(scanned).items() if "@header" in path} == {
        f"{ANY}.@json.customer_id": "permute",
        f"{ANY}.@json.line": "harmless",
    }
    world.source.produce(world.topic, [written(IDS[1]) | {"headers": [(OLD, to_json(as_json(IDS[0])))]}])
    accepted(world, scanned, "run", "--strict", "--verify")
    header = json.loads(world.target.read(world.topic)[-1].headers()[0][1])
    assert header["line"] == 1
    assert header["customer_id"] != as_json(IDS[0])["customer_id"]
