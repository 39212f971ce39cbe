"""What starting up costs, and whether preflight's time is linear in the number of topics."""

import argparse
import collections
import statistics
import uuid

from confluent_kafka.admin import NewTopic

from bench.harness import SOURCE, empty_target, filled, kclone, measure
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


def in_turns(options, command, *flags):
    """With the default guard. Gives each program's cost, after what its row's name ends with."""
    arguments = [*kclone(command, ORDERS.rules)[1:-2], *flags]
    yield "", lambda: measure([KCLONE, *arguments])
    if options.beside:
        yield ", the other", lambda: measure([options.beside, *arguments])


def short_run(options):
    costs = collections.defaultdict(list)
    with filled(ORDERS, 400) as (topic, _):
        for _ in range(3 * options.rounds):
            for who, run in in_turns(options, "run", "--topic", topic):
                with empty_target(topic):
                    costs[who].append(run())
    for who, runs in costs.items():
        row(f"A run of 400 records{who}", *runs)


def breadth(options):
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
    costs = collections.defaultdict(list)
    for _ in range(options.rounds):
        for count in options.topics or patterns:
            for who, run in in_turns(options, "preflight", "--topic", f"{stem}-{patterns[count]}"):
                costs[count, who].append(run())
    for (count, who), runs in costs.items():
        row(f"Preflight, {count} topics and {count * 5:,} partitions{who}", *runs)
    for future in SOURCE.admin.delete_topics(topics).values():
        future.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="PROGRAM", help="another release's kclone, which then takes turns")
    parser.add_argument("--topics", type=int, choices=(50, 100, 200), action="append")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    row("`kclone --help`", *(measure([KCLONE, "--help"]) for _ in range(9)), digits=2)
    short_run(options)
    breadth(options)
