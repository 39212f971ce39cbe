"""The less usual things that Glue's and Apicurio's serializers and servers do."""

import struct
import time

import pytest

from tests.framings.apicurio3 import NOT_FOUND, Apicurio3
from tests.framings.peers import Apicurio
from tests.framings.test_glue import in_front_of
from tests.framings.test_vendors import MASKED, RULES, USERS, peers
from tests.support.world import Side


def test_a_window_stays_outside_glues_compression(world, peer):
    writer, reader, flags = peers(world, peer, "glue-zlib", "glue-zlib")
    start = int(time.time() * 1000)
    windows = {
        "AVRO": struct.pack(">q", start),
        "JSON": struct.pack(">qi", start, 7),
        "PROTOBUF": struct.pack(">qq", start, start - 5),
    }
    for kind, window in windows.items():
        written = [writer.write(world.topic + kind, kind, user)[0] for user in USERS]
        world.source.produce(world.topic + kind, [{"key": key + window, "value": key} for key in written])
    result = world.run(RULES, *flags, "--verify")
    assert result.code == 0, result.why
    for kind, window in windows.items():
        keys = [item.key() for item in world.target.read(world.topic + kind)]
        assert {key[-len(window) :] for key in keys} == {window}
        assert [reader.read(world.topic + kind, kind, key[: -len(window)], [], "key") for key in keys] == MASKED


def test_glue_is_asked_again_after_a_concurrent_change(world, peer):
    peer("source", "glue").produce(world.source, world.topic, "AVRO", USERS)
    reader, asked = peer("target", "glue"), []

    def overlap(operation, forward):
        asked.append(operation)
        is_first_write = operation == "CreateSchema" and asked.count(operation) == 1
        return (400, {"__type": "ConcurrentModificationException"}) if is_first_write else forward()

    with in_front_of(world, overlap) as endpoint:
        result = world.run(RULES, "-X", f"target.{endpoint}")
    assert result.code == 0, result.why
    assert reader.consume(world.target, world.topic, "AVRO") == MASKED


BOTH = {"serde.send-indexes": "true"}
INDEXES = BOTH | {"serde.send-type-ref": "false"}
OPTIMISTIC = {"id-handler": "io.apicurio.registry.serde.OptimisticFallbackIdHandler"}


@pytest.mark.parametrize(
    ("source", "target"),
    [(INDEXES, OPTIMISTIC | BOTH), (BOTH, INDEXES)],
)
def test_apicurios_message_indexes(world, peer, source, target):
    writer = peer("source", "apicurio-3", **source)
    reader = peer("target", "apicurio-3", **target)
    writer.produce(world.source, world.topic + "PROTOBUF", "PROTOBUF", USERS)
    flags = [flag for name, value in target.items() for flag in ("-X", f"target.apicurio.registry.{name}={value}")]
    result = world.run(RULES, *flags, "-X", "source.apicurio.registry.use-id=contentId", "--verify")
    assert result.code == 0, result.why
    topic = world.topic + "PROTOBUF"
    assert world.target.values(topic) == [reader.write(topic, "PROTOBUF", user)[0] for user in MASKED]


class WithDrafts(Apicurio3):
    def content(self, versions, rest):
        return NOT_FOUND if any(item["state"] == "DRAFT" for item in versions) else super().content(versions, rest)


def test_a_draft_in_apicurio_is_left_out(world, peer, jvms):
    reader = peer("target", "apicurio-3")
    with WithDrafts(1) as registry:
        world.source = Side(world.source.address, registry.address)
        Apicurio(jvms, registry.address).produce(world.source, world.topic, "AVRO", USERS)
        registry.add("default", f"{world.topic}-value", "AVRO", {"content": '"long"'})["state"] = "DRAFT"
        result = world.run(RULES, "-X", "source.apicurio.registry.use-id=contentId", "--verify")
    assert result.code == 0, result.why
    assert reader.consume(world.target, world.topic, "AVRO") == MASKED
