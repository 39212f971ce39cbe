"""The drift gate."""

import json

import pytest

from tests.support.wire import avro_map, frame, json_object, message_class, record, to_avro, to_json

pytestmark = pytest.mark.in_memory

PROTO = 'syntax = "proto3"; message U {{ string email = 1; {} }}'
NEW = {"ssn": "canary-ssn", "more": {"canary-key": "canary-value"}}
VERSIONS = {
    "AVRO": (record("U", email="string"), record("U", email="string", ssn="string", more=avro_map("string"))),
    "JSON": (
        json_object(email="string"),
        json_object(email="string", ssn="string", more={"additionalProperties": {"type": "string"}}),
    ),
    "PROTOBUF": (PROTO.format(""), PROTO.format("string ssn = 2; map<string, string> more = 3;")),
}


def encoded(kind, version, schema_id):
    schema, value = VERSIONS[kind][version], {"email": "ann@example.org"} | (NEW if version else {})
    if kind == "PROTOBUF":
        return frame(schema_id, b"\0" + message_class(schema)(**value).SerializeToString())
    return frame(schema_id, to_avro(schema, value) if kind == "AVRO" else to_json(value))


def arrived(world):
    messages = world.target.read(world.topic) if world.topic in world.target.topics else []
    assert not any("canary" in repr((item.key(), item.value(), item.headers())) for item in messages)
    return messages


@pytest.mark.parametrize("kind", VERSIONS)
@pytest.mark.parametrize("mode", ["fail", "mask"])
@pytest.mark.parametrize("when", ["before", "mid-run"])
def test_a_new_field_does_not_reach_the_target(double_world, kind, mode, when):
    world, subject = double_world, f"{double_world.topic}-value"
    old_id = world.source.register(subject, VERSIONS[kind][0], kind)

    def register_new(*_):
        world.source.double.fault = lambda *_: None
        text = VERSIONS[kind][1] if kind == "PROTOBUF" else json.dumps(VERSIONS[kind][1])
        world.source.double.register(subject, {"schema": text, "schemaType": kind})

    if when == "before":
        register_new()
    else:  # it appears at the moment when its first record is read
        world.checks_source = False
        world.source.double.fault = lambda _, path: path == f"schemas/ids/{old_id + 1}" and register_new()
    world.source.produce(world.topic, [encoded(kind, number == 5, old_id + (number == 5)) for number in range(11)])
    # The first pass would meet it before the copy does.
    result = world.run("**.email hash", "--unlisted", mode, "--sample", "2", "--verify", "--guard", "off")

    if mode == "mask":
        assert (result.code, len(arrived(world)), result.topic["unlisted_fields"]) == (0, 11, ["more", "ssn"])
    elif when == "before":
        assert (result.code, arrived(world)) == (3, [])
        lines = [f"{world.topic}:{rule}" for rule in ("ssn fake kind=ssn", "more.@key harmless", "more.* permute")]
        assert sorted(result.finding("field-unlisted")["lines_to_add"]) == sorted(lines)
    else:
        assert (result.code, len(arrived(world)), result.rejections) == (4, 10, {"unlisted": [5]})
        assert result.topic["unlisted_fields"] == ["more", "ssn"]


@pytest.mark.parametrize("mode", ["fail", "mask"])
@pytest.mark.parametrize(
    "late",
    [
        {"value": {"ssn": "canary"}},
        {"value": {"canary-name": {"deep": ["canary"], "canary-null": None}}},
        {"value": {"payload": '{"a": 1, "new": "canary"}'}},
        {"headers": [("x-new", "canary")]},
        {"headers": [("__value_schema_id_by", "canary")]},
        {"key": "canary"},
    ],
)
def test_undeclared_properties_and_new_headers_record_by_record(world, mode, late):
    schema_id = world.source.register(f"{world.topic}-value", json_object(email="string", payload="string"), "JSON")
    usual = {"email": "ann", "payload": '{"a": 1}'}
    odd = late | {"value": frame(schema_id, to_json(usual | late.get("value", {})))}
    world.source.produce(
        world.topic, [odd if number == 5 else frame(schema_id, to_json(usual)) for number in range(11)]
    )
    flags = "--unlisted", mode, "--sample", "2"
    if mode == "fail":
        assert world.run("email hash; payload.@json.a keep", *flags).codes == ["error field-unlisted"]
    result = world.run("email hash; payload.@json.a keep", *flags, *["--guard", "off"] * (mode == "fail"))
    assert result.rejections == ({"unlisted": [5]} if mode == "fail" else {})
    assert (len(arrived(world)), result.topic["unlisted_hits"]) == ((10, 0) if mode == "fail" else (11, 1))
    assert world.preflight("email hash; payload.@json.a keep", "--unlisted", "fail", "--prefix", "x").codes == [
        "error field-unlisted"
    ]


def test_a_conditional_rule_covers_nothing(world):
    world.users()
    result = world.preflight("** hash if=email; id keep; phone drop; @key keep", "--unlisted", "fail")
    assert result.finding("field-unlisted")["message"] == "no rule covers 1 field: email"


def test_a_compacted_topics_key_is_not_blanked(world):
    world.users(cleanup_policy="compact")
    assert world.preflight("email hash", "--unlisted", "mask").codes == ["error field-unlisted"]
    assert world.run("email hash; @key keep", "--unlisted", "mask").code == 0
    assert [user["id"] for user in world.target.avro(world.topic)] == [0, 0, 0]


def test_by_default_fields_that_look_personal_are_warned_of(world):
    world.users()
    assert "phone (its name)" in world.preflight("email hash").finding("field-looks-personal")["message"]
    assert world.preflight("email hash; id keep; phone keep", "--strict").code == 0
