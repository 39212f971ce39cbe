"""Whether memory stays flat with depth, and preflight linear with breadth."""

import statistics
import uuid

from confluent_kafka.admin import NewTopic

from bench.harness import FOLDER, SOURCE, empty_target, filled, kclone, measure
from bench.workload import WORKLOADS
from tests.support.wire import frame
from tests.support.world import KCLONE, eventually

ORDERS = WORKLOADS["avro"]


def row(what, cost):
    print(f"| {what} | {cost.seconds:.1f} | {cost.megabytes:.0f} |", flush=True)


def depth(count, verifies):
    with filled(ORDERS, count) as (topic, _), empty_target(topic):
        report = FOLDER / "run.json"
        row(
            f"Run, {count:,} records",
            measure(kclone("run", ORDERS.rules, "--topic", topic, "--workers", 1, "--report", report)),
        )
        if verifies:
            row(
                "Verify of that, comparing 200,000",
                measure(kclone("verify", ORDERS.rules, report, "--topic", topic, "--verify-records", 200_000)),
            )


def breadth():
    stem, bodies = f"broad-{uuid.uuid4().hex[:8]}", list(ORDERS.bodies(250))
    topics = [f"{stem}-{number:03}" for number in range(200)]
    for future in SOURCE.admin.create_topics([NewTopic(topic, 5) for topic in topics]).values():
        future.result()
    eventually(lambda: SOURCE.answers(topics[-1], 5), 120)
    producer = SOURCE.producer()
    for number, topic in enumerate(topics):
        schema_id = SOURCE.register(f"{topic}-value", ORDERS.schema | {"name": f"Order{number}"})
        for index, body in enumerate(bodies):
            producer.produce(topic, frame(schema_id, body), partition=index % 5)
    producer.flush()
    for count, pattern in ((100, "0*"), (200, "*")):
        cost = measure(kclone("preflight", ORDERS.rules, "--topic", f"{stem}-{pattern}"))
        row(f"Preflight, {count} topics and {count * 5:,} partitions", cost)
    for future in SOURCE.admin.delete_topics(topics).values():
        future.result()


if __name__ == "__main__":
    print("| | Seconds | Peak MB |\n|---|---|---|")
    starts = [measure([KCLONE, "--help"]) for _ in range(9)]
    print(f"| `kclone --help` | {statistics.median(cost.seconds for cost in starts):.2f} | {starts[0].megabytes:.0f} |")
    breadth()
    depth(1_000_000, verifies=False)
    depth(10_000_000, verifies=True)
