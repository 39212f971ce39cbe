"""What the guard and verify cost, on orders with distinct people. These are also the guard's test for false alarms."""

import argparse
import collections
import functools
import io
import json
import statistics
import time
from types import SimpleNamespace

import fastavro

from bench.harness import FOLDER, PARTITIONS, SOURCE, TARGET, empty_target, filled, measure
from kclone.io.kafka.source import COPY_TUNING, SourceCluster
from tests.support import orders
from tests.support.world import KCLONE

FEW = 20_000  # a run of so many records costs little more than starting up
REPORT, RULES = FOLDER / "run.json", FOLDER / "orders.txt"


def decoding_cost(topic):
    """Of reading both sides and decoding each value with fastavro."""
    started, schema = time.process_time(), fastavro.parse_schema(orders.AVRO)
    for side in (SOURCE, TARGET):
        cluster = SourceCluster({"bootstrap.servers": side.address})
        with cluster.reader(COPY_TUNING) as reader:
            for batch in reader.read(topic, cluster.bounds(topic, range(PARTITIONS))):
                for value in batch.values:
                    fastavro.schemaless_reader(io.BytesIO(value[5:]), schema)
    return SimpleNamespace(cpu_seconds=time.process_time() - started, megabytes=0)


def measure_all(topic, count, kind, options):
    """The guarded runs accept no risk, so a false alarm ends the benchmark."""
    for mode in options.mode or ("off", "stream", "full"):
        with empty_target(topic):
            flags = "--topic", topic, "--rules", RULES, "--workers", "1", "--report", REPORT, "--guard", mode
            if mode == "off":  # the sample alone cannot tell a designer's name from a leak
                flags += "--accept", f"leak:{topic}:items.title"
            yield f"`--guard {mode}`", measure([KCLONE, "run", *flags], engine=options.engine)
            (copied,) = json.loads(REPORT.read_text())["topics"]
            assert (copied["copied"], copied["guarded"]) == (count, 0 if mode == "off" else count)
            if mode == "full" and not options.no_verify:
                yield "`kclone verify`", measure([KCLONE, "verify", REPORT, "--rules", RULES], engine=options.engine)
                if kind == "AVRO":
                    yield "fastavro, both sides", decoding_cost(topic)


def compare(kind, options):
    workload = SimpleNamespace(kind=kind, schema=orders.SCHEMAS[kind], bodies=functools.partial(orders.bodies, kind))
    costs, many, few = collections.defaultdict(list), options.records, min(FEW, options.records // 5)
    with filled(workload, many) as (topic, size), filled(workload, few) as (short_topic, _):
        for _ in range(options.rounds):
            for name, count in ((short_topic, few), (topic, many)):
                for who, cost in measure_all(name, count, kind, options):
                    costs[who, count].append(cost)

    def median(who, count):
        return statistics.median(cost.cpu_seconds for cost in costs[who, count])

    print(f"| **{kind.title()}**: {many:,} orders of {size:.0f} bytes | | | | |")
    for who in dict.fromkeys(who for who, _ in costs):
        each, peak = (median(who, many) - median(who, few)) / (many - few), max(it.megabytes for it in costs[who, many])
        base = "`--guard off`" if "guard" in who else "fastavro, both sides"
        ratio = f"{median(who, many) / median(base, many):.2f}" if (base, many) in costs else ""
        print(
            f"| {who} | {median(who, many):.1f} | {ratio} | {each * 1e6:.1f} | {f'{peak:.0f}' if peak else ''} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=orders.SCHEMAS, action="append")
    parser.add_argument("--mode", choices=("off", "stream", "full"), action="append")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--engine", choices=("native", "python"), default="native")
    parser.add_argument("--no-verify", action="store_true")
    options = parser.parse_args()
    RULES.write_text("".join(f"*:{path} {action}\n" for path, action in orders.RULES.items()))
    print("| | CPU seconds | ÷ `--guard off`, or ÷ fastavro | CPU µs per record, start-up aside | Peak MB |")
    print("|---|---|---|---|---|")
    for kind in options.format or orders.SCHEMAS:
        compare(kind, options)
