"""Written by Confluent's serializers, cloned, and read by Confluent's deserializers with the target's registry."""

import json

import pytest
from confluent_kafka import schema_registry
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import SerializationContext

from tests.support import person
from tests.support.masking import pseudonym
from tests.support.person import PERSON, SOURCES, changed
from tests.support.wire import frame, message_class, record, to_avro, to_json

RULES = "email hash; items.gift_note redact; nick drop"
MASKED = changed(
    {"email": pseudonym("ann@example.org"), "items.0.gift_note": "***", "items.1.gift_note": "***", "nick": None}
)
# Apicurio has no confluent/meta.proto.
PROTO = person.PROTOBUF.replace('import "confluent/meta.proto";', "").replace(
    ' [(confluent.field_meta).tags = "PII"]', ""
)


def write(side, topic, kind, value=PERSON, part="value", **conf):
    """The arguments of produce()."""
    context = SerializationContext(topic, part, [])
    if kind == "PROTOBUF":
        payload = ProtobufSerializer(message_class(PROTO), side.client, conf)(message_class(PROTO)(**value), context)
    elif kind == "AVRO":
        payload = AvroSerializer(side.client, json.dumps(person.AVRO), conf=conf)(value, context)
    else:
        payload = JSONSerializer(json.dumps(person.JSON), side.client, conf=conf)(value, context)
    return {part: payload, "headers": context.headers}


def read(side, topic, kind, message, part="value"):
    context, payload = SerializationContext(topic, part, message.headers()), getattr(message, part)()
    if kind == "PROTOBUF":
        return person.from_message(ProtobufDeserializer(message_class(PROTO), {}, side.client)(payload, context))
    decode = AvroDeserializer(side.client) if kind == "AVRO" else JSONDeserializer(None, None, side.client)
    return person.without_nulls(decode(payload, context))


@pytest.mark.parametrize("kind", SOURCES)
def test_values_and_framed_keys(any_world, kind):
    world, topic = any_world, any_world.topic
    written = write(world.source, topic, kind) | write(world.source, topic, kind, part="key")
    world.source.produce(topic, [written])
    result = world.run(RULES + "; @key.name redact")
    assert (result.code, result.topic["copied"]) == (0, 1)
    assert [rule["hits"] for rule in result.topic["rules"]] == [1, 2, 1, 1]
    (message,) = world.target.read(topic)
    assert message.value()[:5] != written["value"][:5]
    assert read(world.target, topic, kind, message) == MASKED
    assert read(world.target, topic, kind, message, "key") == changed({"name": "***"})


@pytest.mark.parametrize(
    ("kind", "strategy"),
    [("AVRO", "record"), *((kind, name) for kind in SOURCES for name in ("topic", "topic_record"))],
)
def test_subjects_follow_a_renamed_topic_under_each_strategy(any_world, kind, strategy):
    world, topic = any_world, any_world.topic
    name = getattr(schema_registry, f"{strategy}_subject_name_strategy")
    world.source.produce(topic, [write(world.source, topic, kind, **{"subject.name.strategy": name})])
    assert world.run(RULES, "--prefix", "test.").code == 0
    assert name(SerializationContext(f"test.{topic}", "value"), "Person") in world.target.get("subjects")
    assert read(world.target, topic, kind, world.target.read(f"test.{topic}")[0]) == MASKED


@pytest.mark.parametrize("kind", SOURCES)
def test_schema_ids_in_headers(double_world, kind):
    world, topic = double_world, double_world.topic
    in_header = {"schema.id.serializer": schema_registry.header_schema_id_serializer}
    written = write(world.source, topic, kind, PERSON | {"id": 0}, **in_header)
    assert kind != "AVRO" or written["value"][0] == 0
    stale = ("__value_schema_id", b"\1" + bytes(16))
    world.source.produce(topic, [written | {"headers": [stale, ("trace", b"1"), *written["headers"]]}])
    assert world.run(RULES).code == 0
    (message,) = world.target.read(topic)
    assert [name for name, _ in message.headers()] == ["trace", "__value_schema_id"]
    assert read(world.target, topic, kind, message) == MASKED | {"id": 0}


@pytest.mark.parametrize("kind", SOURCES)
def test_into_registers_the_extended_schema(any_world, kind):
    world, topic = any_world, any_world.topic
    source = {**SOURCES, "PROTOBUF": PROTO}[kind]
    schema_id = world.source.register(f"{topic}-value", source, kind)
    world.source.produce(topic, [frame(schema_id, b"\0" * (kind == "PROTOBUF") + person.encode(kind, PERSON))])
    assert world.run("email hash into=email_id; email redact").code == 0
    (value,) = world.target.values(topic)
    text = world.target.get(f"schemas/ids/{int.from_bytes(value[1:5])}")["schema"]
    result = person.decode(kind, text, value[5 + (kind == "PROTOBUF") :])
    assert result == changed({"email": "***", "email_id": pseudonym("ann@example.org")})


def test_several_types_and_formats_in_one_topic(any_world):
    world, topic = any_world, any_world.topic
    by_name = {"subject.name.strategy": schema_registry.topic_record_subject_name_strategy}
    login = record("Login", email="string")
    login_id = world.source.register(f"{topic}-Login", login)
    records = [write(world.source, topic, "JSON", **by_name), frame(login_id, to_avro(login, {"email": "x"}))]
    world.source.produce(topic, records)
    assert world.run(RULES).code == 0
    first, second = world.target.read(topic)
    assert read(world.target, topic, "JSON", first) == MASKED
    assert read(world.target, topic, "AVRO", second) == {"email": pseudonym("x")}


def test_one_secret_gives_one_pseudonym_in_every_format_and_run(world):
    for kind in SOURCES:
        world.source.produce(f"{world.topic}{kind}", [write(world.source, f"{world.topic}{kind}", kind)])
    world.source.produce(f"{world.topic}PLAIN", [to_json(PERSON)])
    (world.folder / "secret").write_text("the secret called A\n")

    def pseudonyms(prefix, secret, *flags):
        world.environment.pop("KCLONE_SECRET", None)
        world.environment |= {"KCLONE_SECRET": secret} if secret else {}
        assert world.run("email hash", "--prefix", prefix, *flags).code == 0
        names = {kind: f"{prefix}{world.topic}{kind}" for kind in SOURCES}
        found = {read(world.target, name, kind, world.target.read(name)[0])["email"] for kind, name in names.items()}
        (only,) = found | {json.loads(world.target.values(f"{prefix}{world.topic}PLAIN")[0])["email"]}
        return only

    first = pseudonyms("a", "the secret called A")
    assert first == pseudonym("ann@example.org", b"the secret called A")
    assert pseudonyms("b", None, "--secret-file", world.folder / "secret") == first
    assert len({first, pseudonyms("c", "the secret called B"), pseudonyms("d", None), pseudonyms("e", None)}) == 4


@pytest.mark.in_memory
def test_one_schema_for_keys_and_values_may_get_two_ids(double_world):
    world, schema = double_world, record("User", email="string")
    world.source.register(f"{world.topic}-key", schema)
    framed = frame(world.source.register(f"{world.topic}-value", schema), to_avro(schema, {"email": "ann@example.org"}))
    world.source.produce(world.topic, [{"key": framed, "value": framed}])
    result = world.run("email hash into=email_id; email redact; @key.email hash", "--verify")
    assert result.code == 0, result.why
    assert world.target.avro(world.topic, "key") == [{"email": pseudonym("ann@example.org")}]
    assert world.target.avro(world.topic) == [{"email": "***", "email_id": pseudonym("ann@example.org")}]
