"""`restore --speed` and `--from-now`. How punctual a replay is, `bench/replay.py` measures."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.world import KCLONE, eventually

WEEK_AGO = int(time.time() * 1000) - 6 * 86_400_000


def export(world, gap, count=40):
    """Record n is in one of four partitions of two topics, and `gap` milliseconds after the one before."""
    for side, name in enumerate("ab"):
        world.source.create(topic := f"{world.topic}.{name}", 2)
        numbers = range(side, count, 2)
        records = ({"value": str(n), "partition": n // 2 % 2, "timestamp": WEEK_AGO + gap * n} for n in numbers)
        world.source.produce(topic, records)
    assert world.export(None, "--no-masking").code == 0


def times(world):
    """On the target, by the record's number."""
    records = [item for name in "ab" for item in world.target.read(f"{world.topic}.{name}")]
    return [item.timestamp()[1] for item in sorted(records, key=lambda item: int(item.value()))]


def test_a_replay_waits_and_keeps_the_timestamps(world):
    export(world, gap=1000)
    appended = "--topic-config", "message.timestamp.type=LogAppendTime", "--accept", "target-timestamps"
    result = world.restore("--speed", "20x", "--verify", *appended)
    assert result.code == 0, result.why
    arrived = times(world)
    assert arrived[-1] - arrived[0] > 1000  # it was due after 1,950 ms
    assert arrived[5] < arrived[24] < arrived[39]

    assert world.restore("--speed", "max", "--verify", "--exactly-once", "--prefix", "m.").code == 0
    assert sorted(item.timestamp()[1] for item in world.target.read(f"m.{world.topic}.a"))[0] == WEEK_AGO


def test_from_now_moves_every_timestamp_alike(world):
    export(world, gap=1000)
    before = time.time() * 1000
    result = world.restore("--from-now", "--verify")
    assert result.code == 0, result.why
    moved = times(world)
    assert before - 1 <= moved[-1] <= time.time() * 1000
    assert moved == [WEEK_AGO + 1000 * n + result.json["preflight"]["moved_by"] for n in range(40)]


@pytest.mark.parametrize("speed", ["100", "MAX"])
def test_with_a_speed_each_record_has_the_time_at_which_it_is_sent(world, speed):
    export(world, gap=1000)
    before = time.time() * 1000
    result = world.restore("--from-now", "--speed", speed, "--verify")
    assert result.code == 0, result.why
    stamps = times(world)
    assert stamps == sorted(stamps)
    assert before <= stamps[0] <= stamps[-1] <= time.time() * 1000 + 1
    assert stamps[-1] - stamps[0] >= (389 if speed == "100" else 0)


def test_a_signal_stops_a_replay_that_is_waiting_and_a_resume_goes_on_at_once(world):
    export(world, gap=3_600_000, count=4)
    flags = world.restore_flags("--speed", "1x")
    for copied in range(1, 4):
        command = [KCLONE, "restore", *flags, *["--resume"] * (copied > 1)]
        process = subprocess.Popen(command, env=os.environ | world.environment, stdout=subprocess.PIPE)
        eventually(lambda: f"{world.topic}.b" in world.target.topics and len(times(world)) == copied, 60)  # noqa: B023
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.communicate(timeout=60)[0])["resumable"]
    assert world.restore("--speed", "1x", "--resume", "--verify").code == 0
    assert times(world) == [WEEK_AGO + 3_600_000 * n for n in range(4)]


@pytest.mark.parametrize("speed", ["0x", "fast", "-1", "1e3"])
def test_what_is_no_speed(world, speed):
    result = world.restore("--speed", speed, "--format", "text")
    assert result.code == 2
    assert "1x, 10x" in result.err
