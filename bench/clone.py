"""kclone beside the alternatives, on the testbed: whole processes, interleaved, with their output checked."""

import argparse
import collections
import statistics
import sys
import uuid

from bench.contenders import UNMASKED, contenders
from bench.harness import SOURCE, TARGET, empty_target, filled, fingerprint
from bench.workload import WORKLOADS

FEW = 6000  # a run of so many records costs what starting up does
SCRIPTS_SHARE = 0.05


def measure_all(taking_part, workload, topic, count, costs):
    outputs, untimed = {True: fingerprint(SOURCE, topic, workload)}, set()
    for who, run in taking_part.items():
        target = f"c{uuid.uuid4().hex[:6]}.{topic}"
        with empty_target(target):
            costs[who, count].append(run(topic, target, count))
            output = fingerprint(TARGET, target, workload)
            if who in ("kclone", "Bento"):  # Bento keeps no timestamps
                untimed.add(fingerprint(TARGET, target, workload, with_timestamps=False))
        # Those that mask must agree with each other, and the rest with the source.
        is_alike = len(untimed) == 1 if who == "Bento" else outputs.setdefault(who in UNMASKED, output) == output
        if not is_alike or output[0] != count or outputs.get(False) == outputs[True]:
            sys.exit(f"{who} wrote other records")


def compare(name, options):
    workload, costs = WORKLOADS[name], collections.defaultdict(list)
    count = int(workload.records * options.scale * (SCRIPTS_SHARE if options.scripts else 1))
    few, starts = min(FEW, count // 50), tuple(options.contender or [""])
    taking_part = {who: run for who, run in contenders(name, options.scripts).items() if who.startswith(starts)}
    with filled(workload, count) as (topic, size), filled(workload, few) as (short_topic, _):
        for _ in range(options.rounds):
            measure_all(taking_part, workload, short_topic, few, costs)
            measure_all(taking_part, workload, topic, count, costs)

    def median(who, records, what):
        return statistics.median(getattr(cost, what) for cost in costs[who, records])

    print(f"| **{workload.title}**: {count:,} records of {size:,.0f} bytes | | | | | |")
    for who in taking_part:
        seconds, middle = [cost.seconds for cost in costs[who, count]], median(who, count, "seconds")
        cpu_seconds = median(who, count, "cpu_seconds") - median(who, few, "cpu_seconds")
        cells = (
            f"{middle:.1f} ({min(seconds):.1f} to {max(seconds):.1f})",
            f"{count / middle:,.0f}",
            f"{cpu_seconds / (count - few) * 1e6:.1f}",
            f"{max(cost.megabytes for cost in costs[who, count]):.0f}",
            f"{middle / median('kclone', count, 'seconds'):.2f}",
        )
        print(f"| {who} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--contender", action="append", help="the start of a name; kclone must be one")
    parser.add_argument("--scale", type=float, default=1, help="times each workload's usual number of records")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scripts", action="store_true", help="beside the Python scripts that decode each record")
    options = parser.parse_args()
    print(
        "| | Seconds: median (range) | Records/s | CPU µs per record, start-up aside | Peak MB | Time ÷ kclone's |"
        + "\n|---"
        + "|---" * 5
        + "|"
    )
    for name in options.workload or (("avro", "json", "protobuf") if options.scripts else WORKLOADS):
        compare(name, options)
