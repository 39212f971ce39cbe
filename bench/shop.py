"""Snapshots and a linked subset, each against a full masked copy of the same three topics."""

import argparse
import contextlib
import json
import random
import shutil
import uuid

from bench.harness import FOLDER, PARTITIONS, SOURCE, TARGET, empty_target, kclone, measure
from bench.workload import AVRO_ORDER, WORKLOADS
from kclone.masking.formats.varint import write_long
from tests.support.wire import frame
from tests.support.world import KCLONE

ORDERS, REPORT, SNAPSHOT = WORKLOADS["avro"], FOLDER / "shop.json", FOLDER / "snapshot"
TENTHS = {"customers": 1, "orders": 4, "payments": 5}
IDS = [{"name": name, "type": "long"} for name in ("id", "parent_id")]


@contextlib.contextmanager
def filled_shop(count):
    """Each record is an order with its own id and a random one of the topic before. Gives the topics."""
    stem, draw, parents = f"shop-{uuid.uuid4().hex[:8]}", random.Random(1), 1
    topics = [f"{stem}.{name}" for name in TENTHS]
    for topic, tenths in zip(topics, TENTHS.values(), strict=True):
        SOURCE.create(topic, PARTITIONS)
        head = frame(SOURCE.register(f"{topic}-value", AVRO_ORDER | {"fields": IDS + AVRO_ORDER["fields"]}), b"")
        producer = SOURCE.producer(topic, compression_type="lz4", linger_ms=100)
        for number, body in enumerate(ORDERS.bodies(count * tenths // 10), 1):
            producer.produce(
                topic, head + write_long(number) + write_long(draw.randint(1, parents)) + body, b"%d" % number
            )
            if number % 50_000 == 0:
                producer.flush()
        producer.flush()
        parents = number
    try:
        yield topics
    finally:
        for topic in topics:
            SOURCE.delete(topic)


def row(what, topics, command, full=None):
    with contextlib.ExitStack() as stack:
        for topic in topics:
            stack.enter_context(empty_target(topic))
        cost = measure([*command, "--workers", "1", "--report", REPORT])
        arrived = sum(end for topic in topics for _, end in TARGET.offsets(topic))
    copied = sum(topic["copied"] for topic in json.loads(REPORT.read_text())["topics"])
    assert arrived == (0 if "export" in command else copied)
    ratio = cost.seconds / (full or cost).seconds
    print(f"| {what} | {copied:,} | {cost.seconds:.1f} | {ratio:.2f} | {cost.megabytes:.0f} |", flush=True)
    return cost


def compare(count, only):
    with filled_shop(count) as topics:
        customers, orders, payments = topics
        selected = "--topic", ",".join(topics)
        full = row(f"Full copy of {count:,}", topics, kclone("run", ORDERS.rules, *selected))
        if only != "subset":
            row("Export", topics, kclone("export", ORDERS.rules, *selected, "--to", SNAPSHOT), full)
            row("Restore", topics, [KCLONE, "restore", SNAPSHOT], full)
            shutil.rmtree(SNAPSHOT)
        if only != "snapshots":
            links = "--link", f"{orders}:parent_id={customers}:id", "--link", f"{payments}:parent_id={orders}:id"
            subset = kclone("run", ORDERS.rules, *selected, *links, "--subset", f"{customers}=5%")
            row("5% of the customers, linked", topics, subset, full)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--only", choices=["snapshots", "subset"])
    arguments = parser.parse_args()
    print("| | Records copied | Seconds | Time ÷ the full copy's | Peak MB |\n|---|---|---|---|---|")
    for count in arguments.counts:
        compare(count, arguments.only)
