"""The run that the README describes: scan's unedited rules on lifelike records, beside a loop that only copies."""

import argparse
import collections
import json
import statistics
import subprocess
import sys

from bench.harness import ENVIRONMENT, FOLDER, empty_target, filled, measure
from bench.lifelike import WORKLOADS
from tests.support.world import KCLONE

FEW = 10_000  # a run of so many records costs little more than starting up
BARE, REPORT = "Bare loop", FOLDER / "run.json"


def rules_for(name, topic):
    """For any topic. The second file has the workload's own rules in place of scan's for those fields."""
    scan = subprocess.run(
        [KCLONE, "scan", "--topic", topic], env=ENVIRONMENT, capture_output=True, text=True, check=True
    )
    lines, more = scan.stdout.replace(f"{topic}:", "*:").splitlines(), WORKLOADS[name].more_rules
    files = []
    for own in (("schema keep",) if name == "plain" else (), more):
        paths = {f"*:{rule.split()[0]}" for rule in own}
        files.append(FOLDER / f"{name}-{len(files)}.txt")
        scanned = (line for line in lines if line.partition(" ")[0] not in paths)
        files[-1].write_text("\n".join((*(f"*:{rule}" for rule in own), *scanned)))
    return files


def measure_all(name, topic, count, rules, starts):
    """Gives each one's cost, and the share of its records that never entered Python."""
    runs = {"Default": (rules[0],), "`--guard off`": (rules[0], "--guard", "off")}
    if WORKLOADS[name].more_rules:
        runs["`--guard off`, with `scrub`, `when=` and `per=`"] = rules[1], "--guard", "off"
    with empty_target(topic):
        yield BARE, measure([sys.executable, "-m", "bench.script", "bare", "avro", topic, topic]), None
    for who in (who for who in runs if who.startswith(starts)):
        with empty_target(topic):
            cost = measure(
                [KCLONE, "run", "--topic", topic, "--workers", "1", "--report", REPORT, "--rules", *runs[who]]
            )
        (copied,) = json.loads(REPORT.read_text())["topics"]
        assert (copied["copied"], copied["guarded"]) == (count, count if who == "Default" else 0)
        yield who, cost, copied["by_kernel"] / count


def compare(name, options):
    workload, many, costs, shares = WORKLOADS[name], options.records, collections.defaultdict(list), {}
    with filled(workload, many) as (topic, size), filled(workload, FEW) as (short_topic, _):
        rules = rules_for(name, topic)
        for _ in range(options.rounds):
            for source, count in ((short_topic, FEW), (topic, many)):
                for who, cost, shares[who] in measure_all(name, source, count, rules, tuple(options.only or [""])):
                    costs[who, count].append(cost)

    def each(who):
        in_all = [statistics.median(cost.cpu_seconds for cost in costs[who, count]) for count in (many, FEW)]
        return (in_all[0] - in_all[1]) / (many - FEW)

    print(f"| **{workload.title}**: {many:,} of {size:,.0f} bytes | | | | | |")
    for who, share in shares.items():
        seconds, peak = (
            statistics.median(getattr(it, what) for it in costs[who, many]) for what in ("seconds", "megabytes")
        )
        cells = f"{each(who) * 1e6:.1f}", f"{each(who) / each(BARE):.1f}", f"{many / seconds:,.0f}", f"{peak:.0f}"
        print(f"| {who} | {' | '.join(cells)} | {'' if share is None else f'{share:.0%}'} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--only", action="append", help="the start of a row's name")
    parser.add_argument("--records", type=int, default=300_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| | CPU µs per record, start-up aside | ÷ the bare loop | Records/s | Peak MB | Never in Python |")
    print("|---" * 6 + "|")
    for name in options.workload or WORKLOADS:
        compare(name, options)
