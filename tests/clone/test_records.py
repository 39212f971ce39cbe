"""What arrives, and what does not."""

import os
import struct
import time

import pytest

from kclone.limits import MAX_RECORD_BYTES
from tests.support.masking import pseudonym
from tests.support.raw_produce import produce_raw_header
from tests.support.wire import frame, record
from tests.support.world import Side, finished
from tests.testbed.servers import Broker, running

DAY_MS = 86_400_000


def whole(message):
    return message.partition(), message.key(), message.value(), message.headers(), message.timestamp()


def test_key_headers_timestamp_partition_and_order_are_kept(world):
    schema_id, now = world.users(0, partitions=3), int(time.time() * 1000)
    records = [
        {"key": str(n), "value": world.user(schema_id, n), "partition": n % 3, "timestamp": now - n * 7 % 100}
        | {"headers": [("n", str(n))]}
        for n in range(3000)
    ]
    world.source.produce(world.topic, records)
    result = world.run("email hash")
    assert (result.code, result.json["status"], result.json["version"]) == (0, "whole", 1)
    assert [result.topic[count] for count in ("read", "copied", "rejected")] == [3000, 3000, 0]
    before, after = (list(map(whole, side.read(world.topic))) for side in (world.source, world.target))
    assert [item[:2] + item[3:] for item in after] == [item[:2] + item[3:] for item in before]
    wanted = [user | {"email": pseudonym(user["email"])} for user in world.source.avro(world.topic)]
    assert world.target.avro(world.topic) == wanted


def test_bad_records_are_reported_by_place_and_never_by_content(world):
    schema_id = world.users(1)
    good = world.user(schema_id, 1)
    world.source.produce(world.topic, [b"ann@example.com", frame(999_999, b"\x06ann@example.com"), good[:-3]])
    result = world.run("email hash")
    assert (result.code, result.codes) == (4, ["warning sample-rejected"] * 3)
    assert result.rejections == {"not-framed": [1], "unknown-schema": [2], "undecodable": [3]}
    assert len(world.target.avro(world.topic)) == 1
    text = world.run("email hash", "--prefix", "x", "--format", "text")
    assert "partition 0 offset 1" in text.out
    assert "example" not in result.out + result.err + text.out + text.err


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ({"value": b"\3\0" + bytes(16) + b"ann"}, "glue-framing"),
        ({"value": b"\0" + (7).to_bytes(8) + b"\x06ann"}, "apicurio-framing"),
        ({"value": b"\0\x06ann", "headers": [("apicurio.value.globalId", (7).to_bytes(8))]}, "apicurio-framing"),
        ({"value": b"\0\x06ann", "headers": [("__value_schema_id", b"\1" + bytes(16))]}, "unknown-schema"),
    ],
)
def test_other_framings_are_refused_by_name(world, written, reason):
    world.users(1)
    world.source.produce(world.topic, [written])
    assert world.run("email hash").rejections == {reason: [1]}


def test_keys_that_only_look_framed_are_copied_as_they_are(double_world):
    world = double_world
    for number in range(7):
        world.source.register(f"other{number}-value", record(f"Three{number}", a="int", b="int", c="int"))
    records = [{"key": struct.pack(">q", key), "value": b"\0\0\7"} for key in (1, 117440512)]
    world.source.produce(world.topic, records)
    assert world.run(None, "--no-masking").code == 0
    assert [{"key": item.key(), "value": item.value()} for item in world.target.read(world.topic)] == records


@pytest.mark.parametrize("mode", [("email hash",), (None, "--no-masking"), (None, "--raw")])
def test_null_and_empty_stay_distinct(world, mode):
    value = world.user(world.users(0), 1)
    headers = [("h", b"1"), ("h", b"2"), ("n", None), ("e", b"")]
    pairs = [(b"k", None), (b"k", b""), (None, value), (b"", value)]
    world.source.produce(world.topic, [{"key": key, "value": value, "headers": headers} for key, value in pairs])
    assert world.run(*mode).code == 0
    arrived = world.target.read(world.topic)
    assert [(item.key(), item.value() and value, item.headers()) for item in arrived] == [(*p, headers) for p in pairs]
    assert (arrived[2].value() == value) == ("--raw" in mode)


def test_a_header_name_that_is_not_utf8_is_a_rejection(world):
    schema_id = world.users(500)  # enough for the interpreter to have specialised the call that reads headers
    produce_raw_header(world.source.address, world.topic, world.user(schema_id, 500), b"\xff\xfe")
    world.source.produce(world.topic, [world.user(schema_id, 501)])
    result = world.run("email hash")
    assert (result.code, result.rejections) == (4, {"bad-header": [500]})
    assert [user["id"] for user in world.target.avro(world.topic)] == [*range(500), 501]


def test_only_committed_records_are_copied(world):
    schema_id = world.users(0, partitions=3)
    producer = world.source.producer(world.topic, transactional_id=world.topic)
    producer.init_transactions()
    for partition, count, end in (
        (0, 3, producer.commit_transaction),
        (0, 2, producer.abort_transaction),
        (2, 1, None),
    ):
        producer.begin_transaction()
        for number in range(count):
            producer.produce(world.topic, world.user(schema_id, number), partition=partition)
        producer.flush()
        if end:
            end()
    result = world.run("email hash", "--accept", "open-transaction")
    producer.abort_transaction()
    assert (result.code, result.topic["copied"], len(world.target.read(world.topic))) == (0, 3, 3)
    assert "partition 2 stops at the stable offset 0" in result.finding("open-transaction")["message"]


def test_a_replicated_topic_fits_a_target_with_one_broker(world, java):
    first = Broker(world.folder / "1")
    with running(first, *(Broker(world.folder / str(n), node=n, cluster=first.cluster) for n in (2, 3))):
        world.source = Side(first.address, world.source.registry)
        world.users(partitions=2, replicas=3, min_insync_replicas=2, retention_bytes=1 << 30)
        assert world.run("email hash").topic["copied"] == 3
    settings = world.target.topic_settings(world.topic)
    assert (settings["min.insync.replicas"], settings["retention.bytes"]) == ("1", str(1 << 30))
    assert len(world.target.topics[world.topic].partitions) == 2


def test_a_dead_leader_is_waited_out_or_reported_and_never_taken_for_empty(world, java):
    first = Broker(world.folder / "1")
    with running(first, Broker(world.folder / "2", node=2, cluster=first.cluster)) as (_, second):
        world.source = Side(first.address, world.source.registry)
        topics = {replicas: f"{world.topic}-{replicas}" for replicas in (1, 2)}
        for replicas, topic in topics.items():
            world.users(20, topic, partitions=4, replicas=replicas)
        second.stop()
        runs = [world.start(None, "--no-masking", "--topic", topic) for topic in topics.values()]
        lone, replicated = map(finished, runs)
        assert lone.code == 1
        assert f"list the offsets of {topics[1]}" in lone.err
        assert (replicated.code, replicated.topic["copied"]) == (0, 20)
        world.source = world.target  # there is nothing left to clean up there


def test_old_compacted_records_keep_their_time_and_policy(world):
    old = int(time.time() * 1000) - 90 * DAY_MS
    value = world.user(world.users(0, cleanup_policy="compact"), 1)
    world.source.produce(world.topic, [{"key": "k", "value": value, "timestamp": old}])
    result = world.run("email hash")
    assert (result.code, result.codes) == (0, [])
    assert world.target.read(world.topic)[0].timestamp()[1] == old
    assert world.target.topic_settings(world.topic)["cleanup.policy"] == "compact"
    world.target.create(f"x{world.topic}")
    existing = world.preflight("email hash", "--prefix", "x")
    assert existing.codes == ["risk target-cleanup-policy", "risk target-expires-data"]


def test_a_record_past_the_limit_is_rejected(world):
    world.source.create(world.topic, max_message_bytes=2 * MAX_RECORD_BYTES)
    values = [bytes(MAX_RECORD_BYTES - 1000), bytes(MAX_RECORD_BYTES + 1), b"last"]
    world.source.produce(world.topic, values, message_max_bytes=2 * MAX_RECORD_BYTES, batch_num_messages=1)
    result = world.run(None, "--raw")
    assert (result.code, result.topic["copied"], result.rejections) == (4, 2, {"too-large": [1]})


def test_a_large_record_is_copied_or_rejected_by_offset(world):
    world.source.create(world.topic, max_message_bytes=5_000_000)
    values = [b"first", os.urandom(2_000_000), b"last"]
    world.source.produce(world.topic, values)
    assert world.run(None, "--raw").code == 0
    assert world.target.values(world.topic) == values
    world.target.create(f"x{world.topic}")
    result = world.run(None, "--raw", "--prefix", "x")
    assert (result.code, result.topic["copied"], result.rejections) == (4, 2, {"too-large": [1]})
    assert world.target.values(f"x{world.topic}") == [b"first", b"last"]


def test_a_record_without_a_key_is_rejected_by_a_compacted_target(world):
    world.source.produce(world.topic, [b"no key", {"key": "k", "value": b"v"}])
    world.target.create(world.topic, cleanup_policy="compact")
    assert world.run(None, "--raw", "--accept", "target-cleanup-policy").rejections == {"null-key": [0]}


def test_unusual_timestamps(world):
    world.source.create(world.topic, message_timestamp_after_max_ms=DAY_MS)
    ahead = int(time.time() * 1000) + 7_200_000
    produce_raw_header(world.source.address, world.topic, b"zero", b"h", timestamp=0)
    world.source.produce(world.topic, [{"value": b"v", "timestamp": timestamp} for timestamp in (-1, ahead)])
    result = world.run(None, "--raw")
    assert (result.code, result.topic["timestamps_changed"]) == (0, 1)
    assert [item.timestamp()[1] for item in world.target.read(world.topic)] == [1, -1, ahead]
    world.target.create(f"x{world.topic}", retention_ms=-1)
    assert world.run(None, "--raw", "--prefix", "x").rejections == {"bad-timestamp": [2]}


def test_the_times_of_a_log_append_time_source_are_kept(world):
    world.users(message_timestamp_type="LogAppendTime")
    assert world.run("email hash").code == 0
    before, after = ([item.timestamp()[1] for item in side.read(world.topic)] for side in (world.source, world.target))
    assert after == before
