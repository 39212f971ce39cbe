"""`python -m tests.random_jobs [--jobs N] [--first SEED] [--slip WORDS]`. It goes on after a job that fails."""

import argparse
import contextlib
import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tests.random_jobs.play import Outcome, now, play
from tests.random_jobs.slips import draw_job
from tests.support.wire import record
from tests.support.world import Side, World
from tests.testbed import jars
from tests.testbed.servers import running, testbed_servers


def start_sides(stack, use_testbed):
    if use_testbed:
        addresses = [line.partition("=")[2] for line in (jars.HOME / "env").read_text().split()]
    else:
        os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
        servers = testbed_servers(Path(stack.enter_context(tempfile.TemporaryDirectory()))).values()
        addresses = [server.address for server in stack.enter_context(running(*servers))]
    source, target = Side(*addresses[:2]), Side(*addresses[2:])
    # The two registries must give different ids, or a record whose id was not rewritten could still be read.
    for number in range(0 if "padding" in target.get("subjects") else 200):
        target.register("padding", record(f"Padding{number}", n="int"))
    return source, target


def play_seed(seed, sides, slip):
    with tempfile.TemporaryDirectory() as folder:
        world = World(*sides, Path(folder))
        job = draw_job(seed, world.topic, now(), slip)
        try:
            return job, play(job, world)
        except Exception:
            return job, Outcome(faults=[traceback.format_exc()])
        finally:
            world.clean_up()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the first job's seed")
    parser.add_argument("--slip", default="", help="give each job a slip with these words in its name")
    parser.add_argument("--testbed", action="store_true", help="use the servers of `make testbed` and start none")
    parser.add_argument("--output", action="store_true", help="print what kclone said on a night that fails")
    arguments = parser.parse_args()

    failed, whole, endings = [], 0, Counter()
    with contextlib.ExitStack() as stack:
        sides = start_sides(stack, arguments.testbed)
        for seed in range(arguments.first, arguments.first + arguments.jobs):
            started = time.monotonic()
            job, outcome = play_seed(seed, sides, arguments.slip)
            result, slip = "FAILED" if outcome.faults else "passed", job.slip or "no slip"
            print(f"{seed}: {result}, {slip}, {job}: {outcome.exits} in {time.monotonic() - started:.1f} s", flush=True)
            if outcome.faults:
                failed.append(seed)
                print(*(f"    {fault}" for fault in outcome.faults), sep="\n", flush=True)
                if arguments.output:
                    print(outcome.output, flush=True)
            whole += set(outcome.exits) == {0}
            endings[slip, f"{result}, {outcome.ending}"] += 1

    print(
        f"\n{arguments.jobs - len(failed)} of {arguments.jobs} jobs passed, and {whole} exited with 0 on every night."
    )
    if failed:
        print("Failed seeds:", *failed)
    print("By slip, how the jobs ended:")
    for (slip, ending), count in sorted(endings.items()):
        print(f"{count:5}  {slip}: {ending}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
