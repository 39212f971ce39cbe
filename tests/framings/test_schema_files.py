"""Topics with no registry, whose schema is given with --schema."""

import json
import random

import pytest
from fastavro.schema import fingerprint, to_parsing_canonical_form
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from tests.support import wire

pytestmark = pytest.mark.in_memory

CONTACT = 'syntax = "proto3"; package common; message Contact { string email = 1; }'
USER = """syntax = "proto3"; package shop; import "common/contact.proto";
message Other { int32 n = 1; } message User { int64 id = 1; common.Contact contact = 2; }"""
AVRO = wire.record("User", id="long", contact=wire.record("Contact", email="string"))
NEWER = wire.record("User", vip="boolean", id="long", contact=wire.record("Contact", email="string"))
RULES = "contact.email redact with=x"
FILES = {
    "proto": "shop/user.proto#User",
    "descriptors": "user.desc#shop.User",
    "avro": "user.avsc",
    "single-object": "user.avsc",
    "json": "user.json",
}


def user_class():
    return wire.message_class(USER, "shop.User", {"common/contact.proto": CONTACT})


def single_object(schema, value):
    header = b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    return header + wire.to_avro(schema, value)


def encoded(form, number, email):
    value = {"id": number, "contact": {"email": email}}
    if form in ("proto", "descriptors"):
        return user_class()(**value).SerializeToString()
    if form == "json":
        return json.dumps(value, separators=(",", ":")).encode()
    return wire.to_avro(AVRO, value) if form == "avro" else single_object(AVRO, value)


@pytest.fixture
def bare(world):
    """Gives the flags for a file."""
    descriptors, file = FileDescriptorSet(), user_class().DESCRIPTOR.file
    for item in (*file.dependencies, file):
        item.CopyToProto(descriptors.file.add())
    texts = {"shop/user.proto": USER, "common/contact.proto": CONTACT, "user.avsc": json.dumps(AVRO)}
    texts |= {"newer.avsc": json.dumps(NEWER), "contact.json": json.dumps(wire.json_object(email="string"))}
    texts["user.json"] = json.dumps(wire.json_object(id="integer", contact={"$ref": "contact.json"}))
    for name, text in texts.items():
        (world.folder / name).parent.mkdir(exist_ok=True)
        (world.folder / name).write_text(text.replace("\n", "\r\n"), "utf-8-sig")
    (world.folder / "user.desc").write_bytes(descriptors.SerializeToString())
    return lambda file, part="": ("--schema", f"{world.topic}{part}={world.folder / file}")


NO_REGISTRY = "--source-registry", "", "--target-registry", ""


@pytest.mark.parametrize("form", FILES)
def test_keys_and_values_are_masked_and_stay_bare(world, bare, each_engine, form):
    originals = [encoded(form, number, f"user{number}@example.org") for number in range(5)]
    world.source.produce(world.topic, [{"key": item, "value": item} for item in originals])
    flags = *bare(FILES[form]), *bare(FILES[form], ":@key")
    assert f"{world.topic}:contact.email" in world.scan(None, *flags, *NO_REGISTRY[:2]).out
    result = world.run(f"{RULES}; @key.{RULES}", *flags, *NO_REGISTRY, "--verify")
    assert result.code == 0, result.why
    expected = [encoded(form, number, "x") for number in range(5)]
    assert [(item.key(), item.value()) for item in world.target.read(world.topic)] == [
        *zip(expected, expected, strict=True)
    ]


@pytest.mark.parametrize("form", FILES)
def test_a_snapshot_needs_no_file_and_no_registry_gets_the_schema(world, bare, form):
    world.source.produce(world.topic, [encoded(form, 1, "ann@example.org")])
    exported = world.export(RULES, *bare(FILES[form]), "--verify")
    assert exported.code == 0, exported.why
    restored = world.restore("--verify")
    assert restored.code == 0, restored.why
    assert world.target.values(world.topic) == [encoded(form, 1, "x")]
    assert not [subject for subject in world.target.get("subjects") if world.topic in subject]


def test_a_registrys_topic_beside_it(world, bare):
    world.users(topic=f"{world.topic}.users")
    world.source.produce(world.topic, [encoded("proto", 1, "ann@example.org")])
    result = world.run("**.email redact with=x", *bare(FILES["proto"]), "--verify")
    assert result.code == 0, result.why
    assert {user["email"] for user in world.target.avro(f"{world.topic}.users")} == {"x"}
    assert world.target.values(world.topic) == [encoded("proto", 1, "x")]


def test_single_object_avro_in_two_versions(world, bare):
    def values(email):
        value = {"vip": True, "id": 1, "contact": {"email": email}}
        return [single_object(schema, value) for schema in (AVRO, NEWER)]

    world.source.produce(world.topic, values("ann@example.org"))
    lacking_one = world.run(RULES, *bare("user.avsc"), *NO_REGISTRY, "--prefix", "one.")
    assert (lacking_one.code, world.target.values(f"one.{world.topic}")) == (4, values("x")[:1])
    result = world.run(RULES, *bare("user.avsc"), *bare("newer.avsc"), *NO_REGISTRY, "--verify")
    assert result.code == 0, result.why
    assert world.target.values(world.topic) == values("x")


@pytest.mark.parametrize(
    ("form", "file"), [("proto", "user.avsc"), ("avro", "newer.avsc"), ("proto", "shop/user.proto#Other")]
)
def test_the_wrong_schema_copies_nothing(world, bare, form, file):
    world.source.produce(world.topic, [encoded(form, 1, "ann@example.org")])
    assert world.run(RULES, *bare(file), *NO_REGISTRY).code == 3
    assert world.topic not in world.target.topics


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("shop/user.proto", "has several messages"),
        ("shop/user.proto#Usr", "no message named Usr"),
        ("user.avsc#User", "only a Protobuf file takes #Message"),
        ("missing.avsc", "missing.avsc"),
        ("rules.txt", "is not known"),
    ],
)
def test_a_file_that_cannot_be_used(world, bare, file, words):
    world.source.create(world.topic)
    result = world.preflight(RULES, *bare(file), "--format", "text")
    assert result.code == 2
    assert words in result.err


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"value": encoded("avro", 1, "a"), "headers": [("content-type", b"avro/binary+" + b"0" * 32)]}, "Azure"),
        ({"value": encoded("single-object", 1, "a")}, "single-object"),
        ({"value": b"\3\0" + bytes(range(16)) + encoded("avro", 1, "a")}, "Glue"),
    ],
)
def test_a_framing_that_is_not_read_is_named(world, record, words):
    world.source.produce(world.topic, [record])
    result = world.preflight(RULES)
    assert (result.code, words in result.finding("framing-unread")["message"]) == (3, True)
    scanned = world.scan()
    assert words in scanned.out + scanned.err


def test_a_random_key_may_start_as_a_framing_does(world):
    schema_id, chance = world.users(0), random.Random(1)
    keys = [chance.randbytes(32) for _ in range(50)] + [start + chance.randbytes(30) for start in (b"\3\0", b"\xc3\1")]
    world.source.produce(world.topic, [{"key": key, "value": world.user(schema_id, 1)} for key in keys])
    result = world.run("email hash", "--verify")
    assert result.code == 0, result.why
    assert [item.key() for item in world.target.read(world.topic)] == keys
