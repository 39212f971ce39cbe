"""A copy that would be short, wrong or soon gone stops the run."""

import threading
import time

import pytest

from tests.safety.jobs import assert_blocked, json_topic, open_risks, tombstones
from tests.support.masking import pseudonym
from tests.support.wire import to_json
from tests.support.world import eventually, finished, replacing

DAY_MS = 86_400_000


def copy(world, *flags):
    return world.run(None, "--no-masking", *flags)


def days_old(world, days, count=5, **settings):
    if world.topic not in world.source.topics:
        world.source.create(world.topic, **settings)
    then = int(time.time() * 1000 - days * DAY_MS)
    world.source.produce(world.topic, ({"key": "k", "value": b"{}", "timestamp": then} for _ in range(count)))


def retention_days(world):
    return int(world.target.topic_settings(world.topic)["retention.ms"]) / DAY_MS


def transactional(world):
    producer = world.source.producer(world.topic, transactional_id=world.topic, transaction_timeout_ms=300_000)
    producer.init_transactions()
    return producer


def test_an_open_transaction_and_the_snapshot_that_remembers_it(plain):
    plain.source.produce(plain.topic, [b"{}"] * 50)
    producer = transactional(plain)
    producer.begin_transaction()
    producer.produce(plain.topic, b"{}")
    producer.flush()
    plain.source.produce(plain.topic, [b"{}"] * 949)
    assert_blocked(plain, copy(plain, "--incremental"), "open-transaction")
    metrics = plain.folder / "metrics"
    follower = plain.start(None, "--no-masking", "--follow", "--prefix", "followed.", "--metrics", metrics)
    eventually(lambda: metrics.exists() and f'lag_offsets{{topic="{plain.topic}"}} 950' in metrics.read_text(), 60)
    follower.terminate()
    assert finished(follower).json["status"] == "stopped"
    assert plain.export(None, "--no-masking", "--accept", "open-transaction").topic["copied"] == 50
    producer.abort_transaction()
    restored = plain.restore("--format", "text")
    assert restored.code == 0
    assert "[open-transaction]" in restored.out
    assert "1 risk accepted" in restored.out.splitlines()[-1]


def test_a_busy_transactional_topic_is_a_clean_job(plain):
    plain.source.create(plain.topic)
    plain.checks_source, producer, started = False, transactional(plain), threading.Event()

    def one_long_transaction():
        producer.begin_transaction()
        for _ in range(28):
            producer.produce(plain.topic, b"{}")
            producer.flush()
            started.set()
            time.sleep(0.5)
        producer.commit_transaction()

    (writer := threading.Thread(target=one_long_transaction)).start()
    started.wait(30)
    result = copy(plain)
    writer.join()
    assert (result.code, result.topic["copied"]) == (0, 28)


@pytest.mark.in_memory
@pytest.mark.parametrize(("days", "kept"), [(0, 7), (10, 17)])
def test_a_new_topic_keeps_the_copy_as_long_as_new_records(plain, days, kept):
    days_old(plain, days)
    assert plain.export(None, "--no-masking").code == 0
    assert plain.restore().code == 0
    assert retention_days(plain) == pytest.approx(kept, abs=0.05)


@pytest.mark.in_memory
def test_replace_raises_it_as_the_records_grow_older(plain):
    days_old(plain, 0)
    assert copy(plain).code == 0
    days_old(plain, 6)
    assert copy(plain, *replacing(plain)).code == 0
    assert retention_days(plain) == pytest.approx(13, abs=0.05)


@pytest.mark.in_memory
@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"retention_ms": 7 * DAY_MS}, "target-expires-data"),
        ({"retention_ms": -1, "retention_bytes": 10}, "target-expires-data"),
        ({"cleanup_policy": "compact"}, "target-cleanup-policy"),
        ({"retention_ms": -1, "message_timestamp_type": "LogAppendTime"}, "target-timestamps"),
        ({"retention_ms": 30 * DAY_MS}, None),
    ],
)
def test_a_topic_that_is_there_already(plain, settings, code):
    days_old(plain, 10, count=50)
    plain.target.create(plain.topic, **settings)
    result = copy(plain)
    assert (result.code, open_risks(result)) == ((3, [code]) if code else (0, []))
    assert len(plain.target.read(plain.topic)) == (0 if code else 50)


@pytest.mark.in_memory
@pytest.mark.parametrize(
    ("config", "code"),
    [("cleanup.policy=compact", "target-cleanup-policy"), ("retention.ms=1000", "target-expires-data")],
)
def test_the_same_for_a_config_that_the_job_sets(plain, config, code):
    days_old(plain, 1)
    assert_blocked(plain, copy(plain, "--topic-config", config), code)


def test_an_append_that_has_lost_its_position(plain):
    days_old(plain, 0, count=50)
    assert copy(plain).code == 0
    result = copy(plain, "--incremental", "--if-exists", "append")
    assert (result.code, open_risks(result)) == (3, ["incremental-appends"])
    assert len(plain.target.read(plain.topic)) == 50


@pytest.mark.in_memory
def test_a_key_that_moved_when_partitions_were_added(plain):
    plain.source.create(plain.topic, 6, cleanup_policy="compact")
    records = [{"key": f"k{n}", "value": to_json({"n": 1}), "partition": n % 4} for n in range(400)]
    plain.source.produce(plain.topic, records)
    assert open_risks(plain.preflight("@key hash")) == []
    plain.source.produce(plain.topic, [{"key": "k200", "value": None, "partition": 5}])
    assert_blocked(plain, plain.run("@key hash"), "key-split")
    assert plain.run("@key hash", "--partitioning", "keep").code == 0


def compacted(world, numbers, **more):
    values = ({"id": f"k{n}", "day": "2026-01-01", **more} for n in numbers)
    return json_topic(world, "rows", values, key="id", cleanup_policy="compact")


@pytest.mark.in_memory
@pytest.mark.parametrize("old_key", ["k150", "left-the-source"])
def test_no_tombstone_repeats_a_clear_key_that_the_sample_lacks(plain, old_key):
    topic, flags = compacted(plain, range(300)), ("@key hash; id hash", *replacing(plain), "--tombstone-missing")
    assert plain.run(*flags).code == 0
    plain.target.produce(topic, [{"key": old_key, "value": b"{}"}])
    result = plain.run(*flags)
    assert (result.code, result.finding("tombstones-unmasked")["severity"]) == (3, "error")
    assert tombstones(plain, topic) == []


@pytest.mark.in_memory
def test_a_rejected_key_gets_no_tombstone_and_the_others_last(plain):
    rules, flags = "@key hash; id hash; day shift days=3", (*replacing(plain), "--tombstone-missing")
    topic = compacted(plain, range(10))
    assert plain.run(rules, *flags).code == 0
    plain.source.delete(topic)
    compacted(plain, range(8))
    compacted(plain, [8], day="no date")
    for _ in range(2):
        assert plain.run(rules, *flags).code == 4
        assert tombstones(plain, topic) == [pseudonym("k9")]
    time.sleep(0.01)
    assert plain.run(rules, *flags, "--topic-config", "delete.retention.ms=1").code == 4
    assert tombstones(plain, topic) == []


@pytest.mark.in_memory
def test_an_append_with_another_salt(plain):
    compacted(plain, range(9))
    flags = "@key hash; id hash", "--if-exists", "append"
    assert plain.run(*flags).code == 0
    assert plain.run(*flags).code == 0
    del plain.environment["KCLONE_SECRET"]
    assert open_risks(plain.run(*flags)) == ["append-new-salt"]


@pytest.mark.in_memory
def test_a_replace_whose_range_has_nothing_at_all(plain):
    days_old(plain, 2)
    assert copy(plain).code == 0
    flags = *replacing(plain), "--since", "1d"
    assert open_risks(copy(plain, *flags)) == ["range-empty"]
    json_topic(plain, "busy", [{"n": 1}])
    assert copy(plain, *flags).code == 0
