"""The first and last steps of every command that copies."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from kclone.app.jobs import state_file_of
from kclone.app.preflight import plan_job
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
from kclone.report.files import check_writable, write_outputs, write_unfinished

Kind = Literal["run", "export", "restore"]


def _new_report(kind: Kind) -> Report:
    started = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return Report(kind=kind, kclone=version("kclone"), started=started)


def report_mistake(kind: Kind, error: UsageError, reports: tuple[Path, ...], metrics: Path | None) -> None:
    """For a job that cannot even be read. Its files must not go on showing the last run's success."""
    report = _new_report(kind)
    report.exit_code, report.error = error.exit_code, Failure(error.message, error.hint)
    write_outputs(reports, metrics, report)


def reported(job: Job, kind: Kind, steps: Callable[[Report], None]) -> Report:
    """Every failure of the steps is in the report. A UsageError is also raised, once the report is written."""
    report, started = _new_report(kind), time.monotonic()
    try:
        check_writable(job.report, job.metrics)
        write_unfinished(job.report, job.metrics, report)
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
        is_first = not report.preflight

        def on_progress(done: int, total: int) -> None:
            watcher.progressed("first pass", done, total, done)

        watcher.restart_clock()
        planned = plan_job(job, options, secret, servers, file, held_back or {}, on_progress)
        plan, saved, salt = planned.plan, file.load(), None if secret else planned.secret
        report.preflight, is_resumed = planned.result, bool(saved and job.resumes)
        watcher.planned(planned.result)
        # A wrong id fails preflight. A snapshot's folder needs no confirming: it keeps the old one until the end.
        needs_confirming = job.if_exists == "replace" and is_first and not (job.confirm_target or job.to)
        if not planned.result.ok or (needs_confirming and not watcher.confirms(planned.result)):
            report.status, report.exit_code = "blocked", 3
            if not is_resumed:
                file.verdicts(plan.choices.id).path.unlink(missing_ok=True)
            yield None
            return
        if plan.choices.order and not file.verdicts(plan.choices.id).path.exists():
            raise KcloneError("the interrupted run's chosen offsets are gone", "Start again without --resume.")
        file.forget_verdicts(but=plan.choices.id)
        state = starting_state(plan, saved, job.resumes, report.started, salt, planned.fingerprints)
        state.skipped, state.choices, state.entities = planned.result.skipped, plan.choices, planned.entities
        state.accepted = [item for item in planned.result.findings if item.risk and item.accepted]
        yield PlannedRun(plan, planned.secret, state, file, len(saved.units) if saved else 0)
