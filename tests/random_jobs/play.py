"""Runs one job on real servers, night by night, and judges each night."""

import contextlib
import json
import time
from dataclasses import dataclass, field

from tests.random_jobs import typed, verdict
from tests.random_jobs.model import Model
from tests.random_jobs.source import Source
from tests.random_jobs.target import Target
from tests.random_jobs.values import canaries
from tests.support.world import kclone

WHOLE, BLOCKED, INCOMPLETE = 0, 3, 4


@dataclass
class Outcome:
    exits: list = field(default_factory=list)  # one for each night that was run
    errors: list = field(default_factory=list)  # the codes of the last command's errors
    faults: list = field(default_factory=list)
    output: str = ""  # of the last night

    @property
    def ending(self):
        return " ".join([f"exit {self.exits[-1]}", *self.errors]) if self.exits else "not run"


def now():
    return int(time.time() * 1000)


def play(job, world):
    """It ends at the first night that is blocked or has a fault."""
    outcome, model, permutation, planted = Outcome(), Model(job), verdict.Permutation(), canaries(job)
    target = Target(world.target, job)
    found = target.read()
    with contextlib.closing(Source(world.source, job)) as source:
        for number, night in enumerate(job.nights):
            source.write(night.records)
            code = run_night(job, number, world, outcome)
            before, found = found, target.read()
            model.run(night, {copy.timestamp for _, copy in found["customers"].records})

            faults = [*verdict.leaks(planted, "the output", outcome.output), *verdict.target_leaks(planted, found)]
            if code not in allowed_exits(job, number):
                faults.append(f"it may not end with {outcome.ending}")
            elif code == BLOCKED:
                faults += [f"a blocked run changed {role}" for role in found if found[role] != before[role]]
            else:
                faults += verdict.differences(model, permutation, found, now(), without_rejects=code == INCOMPLETE)
            outcome.faults = [f"night {number + 1}: {fault}" for fault in faults]
            if faults or code == BLOCKED:
                break
    return outcome


def allowed_exits(job, night):
    if not job.slip or night < job.slip_night:
        return {WHOLE}
    if any(record.garbage for record in job.records()):
        return {BLOCKED, INCOMPLETE}
    return {WHOLE, BLOCKED}


def run_night(job, number, world, outcome):
    """The exit code is that of the last command. A snapshot that lacks some records is restored all the same."""
    outcome.output, report = "", world.folder / "report.json"
    for command in typed.commands(job, number, world.source, world.target, world.folder):
        report.unlink(missing_ok=True)
        result = kclone(*command)
        written = report.read_text() if report.exists() else "{}"
        outcome.output += result.out + result.err + written
        outcome.errors = error_codes(json.loads(written))
        if result.code not in (WHOLE, INCOMPLETE):
            break
    outcome.exits.append(result.code)
    return result.code


def error_codes(report):
    findings = (report.get("preflight") or report).get("findings", [])
    problems = (report.get("verification") or {}).get("problems", [])
    return sorted({item["code"] for item in (*findings, *problems) if item["severity"] == "error"})
