"""Memory and work grow no faster than the job needs."""

import cProfile
import json
import os
import pstats
import sys

import pytest

from kclone.maskers.detectors import DETECTORS
from tests.support.usage import peak_megabytes
from tests.support.wire import avro_map, frame, json_object, message_class, record, to_avro, to_json
from tests.support.world import KCLONE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads memory use in Linux's units")


def peak(world, command, *flags):
    return peak_megabytes([KCLONE, command, *world.flags(*flags)], os.environ | world.environment)


def test_the_sample_is_bounded_by_bytes(world):
    world.source.create(world.topic, 4, max_message_bytes=9_000_000)
    schema_id = world.source.register(f"{world.topic}-value", record("Big", email="string", photo="bytes"))
    value = frame(schema_id, to_avro("string", "ann@example.org") + to_avro("bytes", bytes(8_000_000)))
    for _ in range(4):
        world.source.produce(
            world.topic, ({"value": value, "partition": n % 4} for n in range(50)), compression_type="lz4"
        )
    assert peak(world, "preflight", "email hash") < 500


CARTS = """syntax = "proto3"; message R { map<string, Shop> carts = 1; string email = 2; }
message Shop { map<string, Cart> in = 1; } message Cart { string email = 1; }"""
SCHEMAS = {
    "AVRO": record("R", carts=avro_map(avro_map(avro_map("string"))), email="string"),
    "JSON": json_object(carts="object", email="string"),
    "PROTOBUF": CARTS,
}


@pytest.mark.parametrize("kind", SCHEMAS)
def test_ever_new_names_under_a_regex(double_world, kind):
    world = double_world
    schema_id = world.source.register(f"{world.topic}-value", SCHEMAS[kind], kind)

    def body(number):
        shop, carts = f"s{number // 100}", {f"c{number}": {}}
        if kind == "PROTOBUF":
            return b"\0" + message_class(CARTS)(carts={shop: {"in": carts}}).SerializeToString()
        value = {"carts": {shop: carts}, "email": ""}
        return to_json(value) if kind == "JSON" else to_avro(SCHEMAS[kind], value)

    world.source.produce(world.topic, (frame(schema_id, body(number)) for number in range(30_000)))
    guard = "full" if kind == "JSON" else "off"  # its places are the same for every format, and slow here
    assert peak(world, "run", r"/(^|\.)email$/ hash", "--guard", guard) < 350


def test_work_is_linear_in_a_subjects_versions(double_world):
    world, calls = double_world, []
    world.checks_source = False
    for count in (100, 400):
        topic = f"{world.topic}{count}"
        for number in range(count):
            schema = record(f"U{count}", email=("string", {"confluent:tags": ["PII"]}), **{f"f{number}": "null"})
            schema_id = world.source.double.register(f"{topic}-value", {"schema": json.dumps(schema)})
        world.source.produce(topic, [frame(schema_id, b"\2a")])
        with cProfile.Profile() as profile:
            assert world.run("@tag.PII hash", "--topic", topic).code == 0
        calls.append(pstats.Stats(profile).total_calls)
    assert calls[1] < 4.1 * calls[0]


@pytest.mark.parametrize("piece", [":", "::1", "1::"])
def test_colons_are_no_candidates_for_an_address(piece):
    assert DETECTORS["ip"].candidates.search(piece * 1000) is None
