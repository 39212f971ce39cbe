"""Connect's logical types take the same actions, with the same results, in every format."""

import base64
import json
from decimal import Decimal

import pytest

from tests.support.connect import DATE, DECIMAL, JSON, MICROS, UUID, VARIABLE, envelope, struct, typed, unscaled
from tests.support.wire import frame, from_avro, message_class, record, to_avro, to_json

pytestmark = pytest.mark.in_memory
ENUM, ZONED, TIME = "io.debezium.data.Enum", "io.debezium.time.ZonedTimestamp", "io.debezium.time.MicroTime"
# Connect's type, name and parameters, and a value.
COLUMNS = {
    "born": ("int32", DATE, {}, 4000),
    "seen": ("int64", MICROS, {}, 1_700_000_000_000_000),
    "opens": ("int64", TIME, {}, 86_000_000_000),
    "at": ("string", ZONED, {}, "2026-02-01T02:00:00.5+01:00"),
    "uid": ("string", UUID, {}, "3f2a8c1e-5b7d-4e9f-a6c0-1d2e3f4a5b6c"),
    "extra": ("string", JSON, {}, '{"email":"ann@example.org"}'),
    "tier": ("string", ENUM, {"allowed": "basic,gold"}, "gold"),
    "path": ("string", "io.debezium.data.Ltree", {}, "a.b"),
    "total": ("bytes", DECIMAL, {"scale": "2"}, Decimal("1234.50")),
    "id": ("bytes", DECIMAL, {"scale": "0"}, Decimal(1234567)),
    "weight": ("struct", VARIABLE, {}, Decimal("765.125")),
}
DECIMAL_PROTO = 'syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; int32 scale = 3; }'
FORMATS = ("avro", "json", "json numbers", "protobuf", "envelope")


def stored(name, kind):
    connect_type, _, _, value = COLUMNS[name]
    if not isinstance(value, Decimal) or (connect_type == "bytes" and kind in ("avro", "json numbers")):
        return float(value) if kind == "json numbers" and isinstance(value, Decimal) else value
    scale = -value.as_tuple().exponent
    text = unscaled(int(value.scaleb(scale)))
    digits = base64.b64decode(text) if kind in ("avro", "protobuf") else text
    return {"scale": scale, "value": digits} if connect_type == "struct" or kind == "protobuf" else digits


def restored(name, value):
    connect_type, _, parameters, _ = COLUMNS[name]
    if connect_type not in ("bytes", "struct") or isinstance(value, Decimal | int | float):
        return Decimal(str(value)) if connect_type == "bytes" else value
    parts = value if isinstance(value, dict) else {"value": value, "scale": int(parameters["scale"])}
    digits = base64.b64decode(parts["value"]) if isinstance(parts["value"], str) else parts["value"]
    return Decimal(int.from_bytes(digits, signed=True)).scaleb(-parts["scale"])


def avro_type(kind, name, parameters):
    if kind == "struct":
        return record(name, scale="int", value="bytes")
    decimal = {"logicalType": "decimal", "precision": 64, "scale": int(parameters["scale"])} if name == DECIMAL else {}
    return {
        "type": {"int32": "int", "int64": "long"}.get(kind, kind),
        "connect.name": name,
        "connect.parameters": parameters,
        **decimal,
    }


def json_type(kind, name, parameters):
    if kind == "struct":
        parts = {"scale": {"type": "integer"}, "value": {"type": "string", "connect.type": "bytes"}}
        return {"type": "object", "title": name, "properties": parts}
    base = {"string": "string", "bytes": "number"}.get(kind, "integer")
    return {"type": base, "title": name, "connect.type": kind, "connect.parameters": parameters}


def proto_field(number, column):
    kind, name, parameters, _ = COLUMNS[column]
    if kind in ("bytes", "struct"):
        return f"{'confluent.type.Decimal' if kind == 'bytes' else 'VariableScaleDecimal'} {column} = {number};"
    pairs = ", ".join(
        f'{{key: "{key}", value: "{value}"}}' for key, value in {"connect.name": name, **parameters}.items()
    )
    return f"{kind} {column} = {number} [(confluent.field_meta) = {{params: [{pairs}]}}];"


def publish(world, kind):
    """Gives the function that reads the copy back."""
    topic, row = world.topic + kind.replace(" ", ""), {name: stored(name, kind) for name in COLUMNS}
    if kind == "avro":
        schema = record("Row", **{column: avro_type(*facts[:3]) for column, facts in COLUMNS.items()})
        body, decode = to_avro(schema, row), lambda value: from_avro(schema, value[5:])
    elif kind == "protobuf":
        schema = (
            'syntax = "proto3"; import "confluent/meta.proto"; import "confluent/type/decimal.proto"; message Row {'
        )
        schema += " ".join(proto_field(*item) for item in enumerate(COLUMNS, 1))
        schema += "} message VariableScaleDecimal { int32 scale = 1; bytes value = 2; }"
        message = message_class(schema, imports={"confluent/type/decimal.proto": DECIMAL_PROTO})
        body = b"\0" + message(**row).SerializeToString()

        def decode(value):
            found = {name: getattr(message.FromString(value[6:]), name) for name in COLUMNS}
            return {n: {"scale": v.scale, "value": v.value} if hasattr(v, "scale") else v for n, v in found.items()}
    elif kind == "envelope":
        variable = struct(VARIABLE, scale="int32", value="bytes")
        fields = {column: variable if k == "struct" else typed(k, n, **p) for column, (k, n, p, _) in COLUMNS.items()}
        body, decode = envelope(struct(**fields), row), lambda value: json.loads(value)["payload"]
    else:
        schema = {"type": "object", "properties": {column: json_type(*facts[:3]) for column, facts in COLUMNS.items()}}
        body, decode = to_json(row), lambda value: json.loads(value[5:])
    if kind != "envelope":
        body = frame(world.source.register(f"{topic}-value", schema, kind.split()[0].upper()), body)
    world.source.produce(topic, [{"key": "k", "value": body}])
    return lambda: {name: restored(name, value) for name, value in decode(world.target.values(topic)[0]).items()}


def copies(world, rules):
    readers = [publish(world, kind) for kind in FORMATS]
    result = world.run(rules, "--verify", "--accept", "rule-reversible")
    assert (result.code, set(result.codes) - {"risk rule-reversible"}) == (0, set()), result.json
    first, *others = (read() for read in readers)
    assert others == [first] * len(others)
    return first


def test_actions_give_the_same_results(double_world):
    rules = (
        "**.{born,seen,at} shift days=9; **.{total,weight,opens} noise percent=10; **.id permute; **.uid fake kind=uuid"
    )
    copy = copies(double_world, f"{rules}; **.extra.@json.email redact; **.tier redact with=basic")
    days = copy["born"] - 4000
    assert (0 < abs(days) <= 9, copy["seen"] - COLUMNS["seen"][3]) == (True, days * 86_400_000_000)
    assert (copy["at"][10:], copy["extra"], len(str(copy["id"]))) == ("T02:00:00.5+01:00", '{"email":"***"}', 7)
    assert [name for name in COLUMNS if copy[name] == COLUMNS[name][3]] == ["path"]
    assert copy["opens"] < 86_400_000_000


def test_blank_gives_a_valid_value_of_each_type(double_world):
    assert copies(double_world, f"**.{{{','.join(COLUMNS)}}} blank") == dict.fromkeys(COLUMNS, 0) | {
        "at": "1970-01-01T00:00:00Z",
        "uid": "00000000-0000-0000-0000-000000000000",
        "extra": "{}",
        "tier": "basic",
        "path": "",
    }


@pytest.mark.parametrize("kind", FORMATS)
def test_an_action_that_the_type_does_not_allow_is_refused_with_one_that_fits(double_world, kind):
    publish(double_world, kind)
    fitting = {
        "uid hash": "fake kind=uuid",
        "extra hash": "extra.@json.NAME",
        "at mask": "shift",
        "tier hash": "blank",
        "path hash": "blank",
    }
    fitting |= {"weight hash": "noise"} | ({"total permute": "noise"} if kind != "protobuf" else {})
    result = double_world.preflight("; ".join(f"**.{rule}" for rule in fitting))
    errors = [item for item in result.findings if item["severity"] == "error" and item["line"]]
    assert [hint in item["hint"] for item, hint in zip(errors, fitting.values(), strict=True)] == [True] * len(fitting)
    assert "kclone does not know the type io.debezium.data.Ltree" in errors[4]["message"]


def test_in_json_an_action_on_the_stored_number_still_works_with_a_warning(double_world):
    read = publish(double_world, "envelope")
    rules = "schema.fields.field keep; schema keep; payload.born noise percent=50; payload.weight.value blank"
    result = double_world.run(rules + "; payload.weight.scale keep")
    assert (result.code, result.codes) == (0, ["warning rule-logical-type"])
    assert (read()["born"] != 4000, read()["weight"]) == (True, 0)
