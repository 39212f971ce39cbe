"""Whether preflight's time is linear in the number of topics, and what verify costs."""

import collections
import io
import statistics
import time
import uuid

import fastavro
from confluent_kafka.admin import NewTopic

from bench.harness import FOLDER, PARTITIONS, SOURCE, TARGET, empty_target, filled, kclone, measure
from bench.workload import WORKLOADS
from kclone.io.kafka.source import COPY_TUNING, SourceCluster
from tests.support.wire import frame
from tests.support.world import KCLONE, eventually

ORDERS, REPORT = WORKLOADS["avro"], FOLDER / "run.json"


def row(what, *costs, digits=1):
    seconds = [cost.seconds for cost in costs]
    spread = f" ({min(seconds):.{digits}f} to {max(seconds):.{digits}f})" if len(costs) > 1 else ""
    peak = max(cost.megabytes for cost in costs)
    cpu = statistics.median(cost.cpu_seconds for cost in costs)
    print(f"| {what} | {statistics.median(seconds):.{digits}f}{spread} | {cpu:.{digits}f} | {peak:.0f} |", flush=True)


def verify_cost(counts=(10_000, 50_000), rounds=3):
    """The CPU that the further records take, which leaves out start-up. No two records are alike."""
    costs = collections.defaultdict(list)
    for count in counts:
        with filled(ORDERS, count) as (topic, _), empty_target(topic):
            measure(kclone("run", ORDERS.rules, "--topic", topic, "--report", REPORT))
            for _ in range(rounds):
                verify = kclone("verify", ORDERS.rules, REPORT, "--workers", 1)
                costs["verify", count].append(measure(verify).cpu_seconds)
                costs["fastavro", count].append(decoding_cost(topic))
    verify, decoding = (
        (statistics.median(costs[who, counts[1]]) - statistics.median(costs[who, counts[0]])) / (counts[1] - counts[0])
        for who in ("verify", "fastavro")
    )
    print(f"Verify: {verify * 1e6:.0f} µs a record, {verify / decoding:.1f} times fastavro's {decoding * 1e6:.0f} µs")


def decoding_cost(topic):
    """Of reading both sides and decoding each value with fastavro."""
    started, schema = time.process_time(), fastavro.parse_schema(ORDERS.schema)
    for side in (SOURCE, TARGET):
        cluster = SourceCluster({"bootstrap.servers": side.address})
        with cluster.reader(COPY_TUNING) as reader:
            for batch in reader.read(topic, cluster.bounds(topic, range(PARTITIONS))):
                for value in batch.values:
                    fastavro.schemaless_reader(io.BytesIO(value[5:]), schema)
    return time.process_time() - started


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
    verify_cost()
    print("| | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    row("`kclone --help`", *(measure([KCLONE, "--help"]) for _ in range(9)), digits=2)
    breadth()
