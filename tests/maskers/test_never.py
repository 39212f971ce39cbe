"""Dates that mean never or unknown stay as they are, and all others still move."""

import datetime
import json

import pytest

from tests.support.connect import DATE, MICROS, envelope, struct, typed
from tests.support.masking import Masked, schema_of
from tests.support.wire import frame, from_avro, logical, message_class, record, to_avro, to_json

pytestmark = pytest.mark.in_memory
DAY_MS = 86_400_000
INFINITY, MINUS_INFINITY = 9223372036825200000, -9223372036832400000
ZONED, NANOS = "io.debezium.time.ZonedTimestamp", "io.debezium.time.NanoTimestamp"


def days(text):
    return (datetime.date.fromisoformat(text) - datetime.date(1970, 1, 1)).days


def in_avro(kind, action, value):
    """The schema that reads the result has no logical type, so that it gives the stored number."""
    stored = record("R", at=kind if isinstance(kind, str) else kind["type"])
    mask = Masked(schema_of("AVRO", record("R", at=kind)), f"at {action}", key=b"7")
    return from_avro(stored, mask(to_avro(stored, {"at": value})))["at"]


AS_DATE, AS_MILLIS = logical("int", "date"), logical("long", "timestamp-millis")
AS_MICROS, AS_NANOS = ({"type": "long", "connect.name": name} for name in (MICROS, NANOS))
NEVER = [
    *(("string", text) for text in ("9999-12-31", "9999-12-31T23:59:59.999+01:00", "0001-01-01T00:00:00Z")),
    *(("string", text) for text in ("infinity", "-infinity", "0000-00-00 00:00:00", "1900-01-01")),
    *((AS_DATE, number) for number in (days("9999-12-31"), days("0001-01-01"), -2147472692, 2**31 - 1)),
    *((AS_MILLIS, number) for number in (253402300799999, 253402300799999 + 5 * 3_600_000, 2**63 - 1, -(2**63))),
    *((AS_MICROS, number) for number in (253402300799999999, INFINITY, MINUS_INFINITY)),
    (AS_NANOS, 253402300799999999900 - 14 * 2**64),  # 9999-12-31 in SQL Server, once Java's long has wrapped
]
REAL = [
    *(("string", text) for text in ("1990-04-12", "1970-01-01", "0001-04-12", "9999-04-12", "1900-01-02")),
    *((AS_DATE, number) for number in (0, days("1990-04-12"), days("9999-12-29"))),
    (AS_MILLIS, 0),
    (AS_MILLIS, days("1990-04-12") * DAY_MS * 1000),  # microseconds by mistake, so after the year 9999
]


@pytest.mark.parametrize("action", ["shift days=180", "shift by=-9d", "truncate to=month"])
def test_never_stays(action):
    assert [(kind, in_avro(kind, action, value)) for kind, value in NEVER] == NEVER


def test_every_other_date_moves():
    assert [value for kind, value in REAL if in_avro(kind, "shift days=180", value) == value] == []
    assert in_avro("string", "shift by=2d", "1990-04-12") == "1990-04-14"
    assert in_avro("string", "shift by=9d", "9999-12-29") == "9999-12-20"


def test_noise_knows_never_in_a_plain_number():
    never = [INFINITY, MINUS_INFINITY, 253402300799000, days("9999-12-31")]
    assert [in_avro("long", "noise percent=50", number) for number in never] == never
    assert in_avro("long", "noise percent=50", 253402300799001) != 253402300799001


def test_other_actions_still_mask_it():
    assert in_avro("string", "redact", "9999-12-31") == "***"
    assert in_avro(AS_DATE, "blank", days("9999-12-31")) == 0


def test_text_beside_a_never_is_still_rejected(world):
    world.source.produce(
        world.topic, (to_json({"at": text}) for text in ("infinity", "9999-12-31 Ann", "infinity Ann"))
    )
    assert world.run("at shift days=9", "--sample", "1").rejections == {"wrong-type": [1, 2]}


@pytest.mark.parametrize("action", ["shift days=180", "truncate to=year"])
def test_verify_accepts_it_in_connects_types(world, action):
    schema = struct(day=typed("int32", DATE), time=typed("int64", MICROS), zoned=typed("string", ZONED), text="string")
    never = {"day": days("9999-12-31"), "time": INFINITY, "zoned": "infinity", "text": "9999-12-31"}
    real = {"day": 7000, "time": 10**15, "zoned": "1990-04-12T01:00:00Z", "text": "1990-04-12"}
    world.source.produce(world.topic, (envelope(schema, row) for row in [*[never] * 30, real]))
    result = world.run(f"payload.* {action} # [accept rule-reversible]", "--verify")
    assert result.code == 0, result.why
    *kept, moved = (json.loads(value)["payload"] for value in world.target.values(world.topic))
    assert kept == [never] * 30
    assert [name for name in real if moved[name] == real[name]] == []


def test_verify_accepts_it_in_protobufs_types(double_world):
    world = double_world
    text = """syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/type/date.proto";
    message R { google.protobuf.Timestamp a = 1; google.type.Date b = 2; int64 c = 3; }"""
    never = message_class(text)(a={"seconds": 253402300799}, b={"year": 9999, "month": 12, "day": 31}, c=INFINITY)
    schema_id = world.source.register(f"{world.topic}-value", text, "PROTOBUF")
    world.source.produce(world.topic, [frame(schema_id, b"\0" + never.SerializeToString())] * 30)
    result = world.run("{a,b} shift days=9 # [accept rule-reversible]; c noise percent=9", "--verify")
    assert result.code == 0, result.why
    assert {value[6:] for value in world.target.values(world.topic)} == {never.SerializeToString()}
