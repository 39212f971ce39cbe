"""The first and last steps of every command that copies."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

from kclone.app.jobs import state_file_of
from kclone.app.preflight import plan_job
from kclone.clone.choose import choose
from kclone.clone.records import starting_state
from kclone.clone.watcher import Stopped, Watcher
from kclone.config.job import Job
from kclone.errors import KcloneError, UsageError, printable
from kclone.io.servers import AnySides
from kclone.io.snapshot.manifest import SnapshotDamaged
from kclone.io.state_file import StateFile
from kclone.masking.kernel.engine import engine
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import Options
from kclone.model.plan import Plan
from kclone.model.ranges import Ranges
from kclone.model.report import Failure, Report
from kclone.model.state import State
from kclone.report.files import check_writable, write_outputs


def reported(job: Job, kind: Literal["run", "export", "restore"], steps: Callable[[Report], None]) -> Report:
    """Every failure of the steps is in the report. A UsageError is also raised, once the report is written."""
    report = Report(kind=kind, started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"))
    report.kclone, started = version("kclone"), time.monotonic()
    try:
        check_writable(job.report, job.metrics)
        report.engine = engine()
        steps(report)
    except Stopped as stopped:
        report.status, report.exit_code = "stopped", 128 + stopped.signal
    except Exception as error:
        failure = printable(error)
        report.status, report.exit_code = "failed", failure.exit_code
        report.error = Failure(failure.message, failure.hint)
        if isinstance(failure, SnapshotDamaged):
            report.status = "blocked"
            Findings(all=report.findings).add(Code.SNAPSHOT_DAMAGED, failure.message)
        if isinstance(failure, UsageError):
            raise
    finally:
        report.seconds = round(time.monotonic() - started, 3)
        write_outputs(job.report, job.metrics, report)
    return report


@dataclass(frozen=True, repr=False)
class PlannedRun:
    plan: Plan
    secret: bytes
    state: State
    file: StateFile
    old_tasks: int  # of the run that it resumes or abandons


@contextlib.contextmanager
def planned_run(
    job: Job,
    options: Options,
    secret: bytes | None,
    servers: AnySides,
    report: Report,
    watcher: Watcher,
    held_back: dict[str, Ranges] | None = None,
) -> Iterator[PlannedRun | None]:
    """Runs preflight, and holds the job's state file. It gives None if the run is blocked."""
    with (file := state_file_of(job, servers)).locked():
        planned, is_first = plan_job(job, options, secret, servers, file, held_back or {}), not report.preflight
        report.preflight = planned.result
        watcher.planned(planned.result)
        # A wrong id fails preflight. A snapshot's folder needs no confirming: it keeps the old one until the end.
        needs_confirming = job.if_exists == "replace" and is_first and not (job.confirm_target or job.to)
        if not planned.result.ok or (needs_confirming and not watcher.confirms(planned.result)):
            report.status, report.exit_code = "blocked", 3
            yield None
            return
        plan, saved, salt = planned.plan, file.load(), None if secret else planned.secret
        if saved and job.resumes:
            entities = saved.entities
            if plan.choices.order and not file.verdicts(plan.choices.id).path.exists():
                raise KcloneError("the interrupted run's chosen offsets are gone", "Start again without --resume.")
        else:
            plan, entities = choose(plan, planned.erased, servers, file, watcher)
        state = starting_state(plan, saved, job.resumes, report.started, salt, planned.fingerprints)
        state.skipped, state.choices, state.entities = planned.result.skipped, plan.choices, entities
        yield PlannedRun(plan, planned.secret, state, file, len(saved.units) if saved else 0)
