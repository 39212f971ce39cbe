"""What a run has found out so far. Its report is derived from that, at any moment and however it ends."""

import datetime
import functools
import getpass
import os
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from kclone.app.jobs import id_of_secret
from kclone.clone.progress_store import ProgressStore
from kclone.clone.watcher import Stopped
from kclone.config.job import Job
from kclone.errors import Halted, KcloneError, UsageError, printable
from kclone.io.snapshot.manifest import SnapshotDamaged
from kclone.masking.kernel.engine import Engine, engine
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.report import Failure, Outline, Preflight, Report, SnapshotSummary, Verification
from kclone.report.files import check_writable, write_outputs, write_unfinished
from kclone.report.increments import add_increments
from kclone.report.outline import previous_outline

Kind = Literal["run", "export", "restore"]


@dataclass(repr=False)
class Run:
    kind: Kind
    started: str = field(default_factory=lambda: datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"))
    engine: Engine = "python"
    authorised_by: str = ""
    secret_id: str = ""
    previous: Outline | None = None
    preflight: Preflight | None = None
    progress: ProgressStore | None = None  # once the run may have changed the target
    findings: Findings = field(default_factory=Findings)  # what only the run itself could find
    verification: Verification | None = None
    snapshot: SnapshotSummary | None = None
    is_blocked: bool = False
    is_copied: bool = False
    failure: Failure | None = None  # one that leaves the verdict as it is
    _release: str = field(default_factory=lambda: version("kclone"))
    _clock: float = field(default_factory=time.monotonic)
    _earlier: Report | None = None  # under --follow, of the increments before this one

    def note_plan(self, preflight: Preflight, secret: bytes | None) -> None:
        self.secret_id = id_of_secret(secret) if secret else ""
        self._earlier = self.report() if self.progress else self._earlier
        self.preflight, self.progress = preflight, None

    def report(self, ending: KcloneError | Stopped | None = None) -> Report:
        report = Report(kind=self.kind, kclone=self._release, started=self.started, engine=self.engine)
        report.run_by, report.authorised_by, report.secret_id = _user_and_host(), self.authorised_by, self.secret_id
        report.previous = self.previous
        report.seconds, report.findings = round(time.monotonic() - self._clock, 3), self.findings.all
        report.preflight, report.verification, report.copy_finished = self.preflight, self.verification, self.is_copied
        if (progress := self.progress) and self.preflight:
            writing, state = progress.plan.writing, progress.state
            report.preflight, report.topics = self.preflight.covering(state.ranges), state.copied
            report.attempts, report.resumable, report.snapshot = state.attempts, progress.is_resumable, self.snapshot
            report.exactly_once = writing.is_transactional or self.kind == "export"
            report.incremental = writing.is_incremental
        if self._earlier:
            add_increments(report, self._earlier)
        if isinstance(ending, Stopped):
            report.status, report.exit_code = "stopped", 128 + ending.signal
        elif ending:
            report.status = "blocked" if self.is_blocked else "halted" if isinstance(ending, Halted) else "failed"
            report.exit_code, report.error = ending.exit_code, Failure(ending.message, ending.hint)
        elif self.is_blocked:
            report.status, report.exit_code = "blocked", 3
        elif self.is_copied and not report.resumable:
            report.conclude()
            report.error = self.failure
        return report


@functools.cache
def _user_and_host() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = f"user {os.getuid()}"
    return f"{user}@{platform.node()}"


def report_mistake(kind: Kind, error: UsageError, reports: tuple[Path, ...], metrics: Path | None) -> None:
    """For a job that cannot even be read. Its files must not go on showing the last run's success."""
    write_outputs(reports, metrics, Run(kind, previous=previous_outline(reports)).report(error))


def reported(job: Job, kind: Kind, steps: Callable[[Run], None]) -> Report:
    """Every failure of the steps is in the report. A UsageError is also raised, once the report is written."""
    run = Run(kind, authorised_by=job.authorised_by, previous=previous_outline(job.report))
    outcome: KcloneError | Stopped | None = KcloneError("the run was interrupted")
    try:
        check_writable(job.report, job.metrics)
        write_unfinished(job.report, job.metrics, run.report())
        run.engine = engine()
        steps(run)
        outcome = None
    except Stopped as stopped:
        outcome = stopped
    except Exception as error:
        outcome = printable(error)
        run.is_blocked = isinstance(outcome, SnapshotDamaged)
        if run.is_blocked:
            run.findings.add(Code.SNAPSHOT_DAMAGED, outcome.message)
        if isinstance(outcome, UsageError):
            raise
    finally:
        write_outputs(job.report, job.metrics, report := run.report(outcome))
    return report
