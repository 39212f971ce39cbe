"""Whether preflight's time is linear in the number of topics."""

import statistics
import uuid

from confluent_kafka.admin import NewTopic

from bench.harness import SOURCE, kclone, measure
from bench.workload import WORKLOADS
from tests.support.wire import frame
from tests.support.world import KCLONE, eventually

ORDERS = WORKLOADS["avro"]


def row(what, *costs, digits=1):
    seconds = [cost.seconds for cost in costs]
    spread = f" ({min(seconds):.{digits}f} to {max(seconds):.{digits}f})" if len(costs) > 1 else ""
    peak = max(cost.megabytes for cost in costs)
    cpu = statistics.median(cost.cpu_seconds for cost in costs)
    print(f"| {what} | {statistics.median(seconds):.{digits}f}{spread} | {cpu:.{digits}f} | {peak:.0f} |", flush=True)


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
    patterns = {50: "0[0-4]*", 100: "0*", 200: "*"}
    costs = {count: [] for count in patterns}
    for _ in range(5):
        for count, pattern in patterns.items():
            costs[count].append(measure(kclone("preflight", ORDERS.rules, "--topic", f"{stem}-{pattern}")))
    for count, runs in costs.items():
        row(f"Preflight, {count} topics and {count * 5:,} partitions", *runs)
    for future in SOURCE.admin.delete_topics(topics).values():
        future.result()


if __name__ == "__main__":
    print("| | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    row("`kclone --help`", *(measure([KCLONE, "--help"]) for _ in range(9)), digits=2)
    breadth()
