"""Sources that lose records, and targets that go away, on brokers of the tests' own."""

import shutil
import signal
import time

import pytest
from confluent_kafka import TopicPartition

from tests.support.interrupting import assert_each_once, fill
from tests.support.wire import to_json
from tests.support.world import Side, eventually, finished, replacing
from tests.testbed.servers import Broker, running


def numbered(numbers):
    return [to_json({"n": n}) for n in numbers]


def test_a_source_that_loses_its_end_and_grows_again(world, java):
    """As after an unclean election: offsets 10 to 19 get other records, under a later leader epoch."""
    with running(Broker(world.folder / "broker")) as (broker,):
        world.source, world.checks_source = Side(broker.address, world.source.registry), False
        log, saved = broker.folder / "data" / f"{world.topic}-0", world.folder / "saved.log"
        world.source.produce(world.topic, numbered(range(10)))
        shutil.copy(next(log.glob("*.log")), saved)
        world.source.produce(world.topic, numbered(range(10, 20)))
        assert world.run(None, "--no-masking", "--incremental").code == 0
        follower = world.start(None, "--no-masking", "--follow", "--prefix", "followed.")
        eventually(lambda: f"followed.{world.topic}" in world.target.topics)
        eventually(lambda: len(world.target.read(f"followed.{world.topic}")) == 20)

        follower.send_signal(signal.SIGSTOP)
        broker.stop()
        shutil.copy(saved, next(log.glob("*.log")))
        broker.start().wait()
        world.source = Side(broker.address, world.source.registry)
        eventually(lambda: world.source.answers(world.topic, 1))
        world.source.produce(world.topic, numbered(range(100, 115)))
        follower.send_signal(signal.SIGCONT)

        followed = finished(follower)
        assert followed.code == 1
        assert "truncated" in followed.err
        refused = world.run(None, "--no-masking", "--incremental")
        assert refused.code == 3
        assert "has grown again" in refused.finding("incremental-changed")["message"]
        assert world.run(None, "--no-masking", "--incremental", *replacing(world)).code == 0
        assert world.target.values(world.topic) == numbered([*range(10), *range(100, 115)])

        broker.restart()  # a new leader epoch alone is no truncation
        world.source = Side(broker.address, world.source.registry)
        eventually(lambda: world.source.answers(world.topic, 1))
        world.source.produce(world.topic, numbered([200]))
        night = world.run(None, "--no-masking", "--incremental")
        assert (night.code, night.topic["copied"]) == (0, 1)


def test_exactly_once_rides_out_an_outage_of_a_minute_and_a_half(world, java):
    with running(Broker(world.folder / "broker")) as (broker,):
        world.target = Side(broker.address, world.target.registry)
        fill(world)
        process = world.start("email hash", "--exactly-once", "--max-rate", "500")
        world.await_progress(process, seconds=60)
        broker.stop()
        time.sleep(80)
        broker.start().wait()
        result = finished(process, 200)
        assert result.code == 0, result.err
        assert_each_once(world)


@pytest.mark.parametrize("nights", [0, 1])
def test_follow_notices_that_its_target_was_emptied(world, nights):
    world.users(5)
    for _ in range(nights):
        assert world.run("email hash", "--incremental").code == 0
    metrics = world.folder / "metrics"
    follower = world.start("email hash", "--follow", "--metrics", metrics)
    eventually(lambda: metrics.exists() and f'lag_offsets{{topic="{world.topic}"}} 0' in metrics.read_text(), 60)
    for future in world.target.admin.delete_records([TopicPartition(world.topic, 0, -1)]).values():
        future.result()
    result = finished(follower, 60)
    assert result.code == 1
    assert "have been deleted" in result.err
