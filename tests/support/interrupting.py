"""For tests that interrupt a run."""

from pathlib import Path

from tests.support.wire import frame, record, to_avro

COUNT = 3000
PAIR = record("Pair", n="long", email="string")


def fill(world, count=COUNT):
    world.source.create(world.topic, 4)
    schema_id = world.source.register(f"{world.topic}-value", PAIR)
    email = to_avro("string", "ann@example.org")
    values = (frame(schema_id, to_avro("long", number) + email) for number in range(count))
    world.source.produce(world.topic, ({"value": value, "partition": n % 4} for n, value in enumerate(values)))


def children(process):
    """The living ones. A launcher script that ends in exec can leave a zombie, which has no command line."""
    pids = (pid for file in Path(f"/proc/{process.pid}/task").glob("*/children") for pid in file.read_text().split())
    return [int(pid) for pid in pids if Path(f"/proc/{pid}/cmdline").read_bytes()]
