"""For tests that interrupt a run."""

import random
import signal
import time
from pathlib import Path

from tests.support.wire import frame, record, to_avro
from tests.support.world import eventually, finished

COUNT = 3000
PAIR = record("Pair", n="long", email="string")


def fill(world, count=COUNT, first=0):
    if not first:
        world.source.create(world.topic, 4)
    schema_id = world.source.register(f"{world.topic}-value", PAIR)
    email = to_avro("string", "ann@example.org")
    values = (frame(schema_id, to_avro("long", number) + email) for number in range(first, first + count))
    world.source.produce(world.topic, ({"value": value, "partition": n % 4} for n, value in enumerate(values)))


def children(process):
    """The living ones. A launcher script that ends in exec can leave a zombie, which has no command line."""
    pids = (pid for file in Path(f"/proc/{process.pid}/task").glob("*/children") for pid in file.read_text().split())
    return [int(pid) for pid in pids if Path(f"/proc/{pid}/cmdline").read_bytes()]


def assert_each_once(world, count=COUNT, may_repeat=False):
    """The target has fill's records, in order."""
    numbers = [item["n"] for item in world.target.avro(world.topic)]
    assert list(dict.fromkeys(numbers) if may_repeat else numbers) == [n for p in range(4) for n in range(p, count, 4)]


def kill_at(process, kill_point, has_started, seconds):
    """At a seeded moment within so many seconds of its start."""
    eventually(lambda: process.poll() is not None or has_started())
    time.sleep(random.Random(kill_point).uniform(0, seconds))
    process.kill()
    assert (ended := finished(process)).code == -signal.SIGKILL, ended.out + ended.err
