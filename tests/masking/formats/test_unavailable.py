"""Debezium's placeholder for an unchanged column passes in every type, and what only resembles it is masked."""

import base64
import json

import pytest

from tests.support.connect import envelope, struct, typed
from tests.support.masking import Masked, schema_of
from tests.support.wire import array, avro_map, frame, from_avro, message_class, record, to_avro, to_json

pytestmark = pytest.mark.in_memory
TEXT = "__debezium_unavailable_value"
NUMBERS = [ord(letter) for letter in TEXT]
UNCHANGED = {
    "blob": TEXT.encode(),
    "texts": [TEXT],
    "blobs": [TEXT.encode()],
    "uuids": ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
    "ints": NUMBERS,
    "longs": NUMBERS,
    "reals": [float(number) for number in NUMBERS],
    "map": {TEXT: TEXT},
    "entries": [{"key": TEXT, "value": TEXT}],
    "hstore": json.dumps({TEXT: TEXT}, separators=(",", ":")),
}
SIMILAR = {
    "blob": TEXT.encode() + b"Ann",
    "texts": [TEXT, "Ann"],
    "blobs": [TEXT.encode(), b"Ann"],
    "uuids": ["b68a35a7-17ad-35b3-af2a-ae46edb4545b"],
    "ints": [*NUMBERS, 700100],
    "longs": [*NUMBERS[:-1], 700100],
    "reals": [95.0, 700100.0],
    "map": {TEXT: "Ann"},
    "entries": [{"key": TEXT, "value": "Ann"}],
    "hstore": json.dumps({TEXT: "Ann"}, separators=(",", ":")),
}
RULES = [
    "* blank",
    "{blob,blobs,entries,hstore} blank; {texts,uuids} hash; {ints,longs} permute; reals round step=1000; map.* hash",
    "{texts,uuids,ints,longs,reals,map,entries,blobs} blank; {blob,hstore} drop",
]
MAYBE_TEXT = ["null", "string"]
AVRO = record(
    "R",
    blob=["null", "bytes"],
    texts=["null", array(MAYBE_TEXT)],
    blobs=array("bytes"),
    uuids=array("string"),
    ints=["null", array(["null", "int"])],
    longs=array("long"),
    reals=array("double"),
    map=["null", avro_map(MAYBE_TEXT)],
    entries=array(record("MapEntry", key="string", value=MAYBE_TEXT)),
    hstore=MAYBE_TEXT,
)
PROTO = """syntax = "proto3";
message R {
  optional bytes blob = 1; repeated string texts = 2; repeated bytes blobs = 3; repeated string uuids = 4;
  repeated int32 ints = 5; repeated int64 longs = 6 [packed = false]; repeated double reals = 7;
  map<string, string> map = 8; repeated Pair entries = 9; optional string hstore = 10;
}
message Pair { string key = 1; string value = 2; }"""


def as_json(row):
    return json.dumps(row, default=lambda raw: base64.b64encode(raw).decode()).encode()


def encoded(kind, row):
    if kind == "PROTOBUF":
        return message_class(PROTO, "R")(**row).SerializeToString()
    return to_avro(AVRO, row) if kind == "AVRO" else as_json(row)


def decoded(kind, body):
    if kind == "PROTOBUF":
        message = message_class(PROTO, "R").FromString(body)
        return {name: getattr(message, name) for name in UNCHANGED}
    return from_avro(AVRO, body) if kind == "AVRO" else json.loads(body)


SCHEMAS = {"AVRO": AVRO, "PROTOBUF": PROTO, "JSON": {"type": "object"}}


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("kind", SCHEMAS)
def test_it_passes_in_both_engines(kind, rules):
    mask = Masked(schema_of(kind, SCHEMAS[kind]), rules)
    similar, unchanged = (decoded(kind, encoded(kind, row)) for row in (SIMILAR, UNCHANGED))
    for _ in range(2):  # the kernel remembers the result of blank and drop
        masked = decoded(kind, mask(encoded(kind, SIMILAR)))
        assert [name for name in SIMILAR if masked[name] == similar[name]] == []
        assert decoded(kind, mask(encoded(kind, UNCHANGED))) == unchanged


def test_a_repeated_name_does_not_hide_behind_it():
    mask = Masked(schema_of("JSON", {"type": "object"}), "map.* hash")
    assert b"Ann" not in mask(f'{{"map": {{"{TEXT}": "Ann", "{TEXT}": "{TEXT}"}}}}'.encode())


@pytest.mark.parametrize("kind", SCHEMAS)
def test_verify_accepts_it(double_world, kind):
    world = double_world
    schema_id = world.source.register(f"{world.topic}-value", SCHEMAS[kind], kind)
    indexes, rows = b"\0" if kind == "PROTOBUF" else b"", [*[UNCHANGED] * 30, UNCHANGED | {"map": {"tel": "x"}}]
    world.source.produce(world.topic, (frame(schema_id, indexes + encoded(kind, row)) for row in rows))
    result = world.run(RULES[1], "--verify")
    assert result.code == 0, result.why


def test_it_passes_in_the_envelope_and_goes_with_a_dropped_row(world):
    row = struct("Value", True, blob="bytes", ints=typed("array") | {"items": typed("int32")})
    columns = json.loads(as_json({"blob": UNCHANGED["blob"], "ints": NUMBERS}))
    world.source.produce(world.topic, [envelope(struct(before=row, after=row), {"before": columns, "after": columns})])
    result = world.run("payload.before drop", "--unlisted", "mask", "--verify")
    assert result.code == 0, result.why
    assert json.loads(world.target.values(world.topic)[0])["payload"] == {"before": None, "after": columns}


def test_verify_notices_a_copy_that_lost_it(world):
    world.source.produce(world.topic, [to_json({"ints": NUMBERS})])
    assert world.run("ints blank", "--report", world.folder / "run.json").code == 0
    (copy,) = world.target.read(world.topic)
    world.target.delete(world.topic)
    world.target.produce(world.topic, [{"value": to_json({"ints": []}), "timestamp": copy.timestamp()[1]}])
    result = world.command("verify", world.folder / "run.json", *world.flags("ints blank"))
    assert result.json["verification"]["problems"]


def test_it_is_no_field_that_needs_a_rule(world):
    rows = [{"map": {"tel": "x"}, "hstore": '{"tel":"x"}'}, {name: UNCHANGED[name] for name in ("map", "hstore")}]
    world.source.produce(world.topic, map(to_json, rows))
    assert TEXT not in world.scan().out
    result = world.run("map.tel hash; hstore.@json.tel hash", "--unlisted", "fail", "--verify")
    assert result.code == 0, result.why
    assert json.loads(world.target.values(world.topic)[1]) == rows[1]
