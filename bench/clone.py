"""kclone beside the alternatives, on the testbed: whole processes, interleaved, with their output checked."""

import argparse
import statistics
import sys
import uuid

from bench.contenders import UNMASKED, contenders
from bench.harness import SOURCE, TARGET, empty_target, filled, fingerprint
from bench.workload import WORKLOADS


def compare(name, scale, rounds, only):
    workload = WORKLOADS[name]
    count = int(workload.records * scale)
    taking_part = {who: run for who, run in contenders(name, count).items() if not only or who.startswith(tuple(only))}
    costs = {who: [] for who in taking_part}
    with filled(workload, count) as (topic, size):
        outputs = {True: fingerprint(SOURCE, topic, workload)}
        for _ in range(rounds):
            for who, run in taking_part.items():
                target = f"c{uuid.uuid4().hex[:6]}.{topic}"
                with empty_target(target):
                    costs[who].append(run(topic, target))
                    output = fingerprint(TARGET, target, workload)
                # Those that mask must agree with each other, and the rest with the source.
                is_right = outputs.setdefault(who in UNMASKED, output) == output and output[0] == count
                if not is_right or outputs.get(False) == outputs[True]:
                    sys.exit(f"{who} wrote other records")
    print(f"| **{workload.title}**: {count:,} records of {size:,.0f} bytes | | | | | |")
    ours = statistics.median(cost.seconds for cost in costs["kclone"])
    for who, runs in costs.items():
        seconds = [cost.seconds for cost in runs]
        median = statistics.median(seconds)
        cells = (
            f"{median:.1f} ({min(seconds):.1f} to {max(seconds):.1f})",
            f"{count / median:,.0f}",
            f"{statistics.median(cost.cpu_seconds for cost in runs) / count * 1e6:.1f}",
            f"{max(cost.megabytes for cost in runs):.0f}",
            f"{median / ours:.2f}",
        )
        print(f"| {who} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--contender", action="append", help="the start of a name; kclone must be one")
    parser.add_argument("--scale", type=float, default=1, help="times each workload's usual number of records")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(
        "| | Seconds: median (range) | Records/s | CPU µs per record | Peak MB | Time ÷ kclone's |"
        + "\n|---"
        + "|---" * 5
        + "|"
    )
    for name in options.workload or WORKLOADS:
        compare(name, options.scale, options.rounds, options.contender)
