"""`kclone run` and `kclone restore`: preflight, the copy, verify, and the reports."""

import contextlib
import functools
from collections.abc import Callable

from kclone.app.follow import follow_job
from kclone.app.jobs import as_restore, connect
from kclone.app.preflight import load_job
from kclone.app.remembering import forget_problems, remember_problems
from kclone.app.snapshot_names import named_once
from kclone.app.steps import planned_run, reported
from kclone.app.verify import verify_report
from kclone.clone.run import Clone
from kclone.clone.target_topics import remove_copies
from kclone.clone.watcher import Watcher
from kclone.config.job import EXPORT_ONLY, FLAGS, Job, flag_name
from kclone.errors import KcloneError, UsageError
from kclone.io.servers import Servers
from kclone.io.snapshot.source import Snapshot
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.report import Report
from kclone.report.files import write_unfinished

Connect = Callable[[Job], contextlib.AbstractContextManager[Servers]]


def run_job(job: Job, watcher: Watcher, connect: Connect = connect) -> Report:
    def steps(report: Report) -> None:
        if job.to or job.snapshot:
            flag, command = ("--to", "export") if job.to else ("--snapshot", "restore")
            raise UsageError(f"{flag} is for kclone {command}", f"Leave it out, or use kclone {command}.")
        if job.follow:
            follow_job(job, report, watcher)
        else:
            _copy(job, report, watcher, connect)

    return reported(job, "run", steps)


def restore_job(job: Job, watcher: Watcher) -> Report:
    def steps(report: Report) -> None:
        if unused := [flag_name(name) for name in EXPORT_ONLY if getattr(job, name) != FLAGS[name].default]:
            message = f"restore does not use the export's settings: {', '.join(unused)}"
            Findings(all=report.findings).add(Code.SNAPSHOT_SETTINGS, message)
        _copy(named_once(as_restore(job)), report, watcher, connect)

    return reported(job, "restore", steps)


def _copy(job: Job, report: Report, watcher: Watcher, connect: Connect) -> None:
    options, secret = load_job(job)
    with connect(job) as servers, planned_run(job, options, secret, servers, report, watcher) as run:
        if not run:
            return
        if snapshot := servers.source if isinstance(servers.source, Snapshot) else None:
            report.snapshot = snapshot.summary
            for copied in run.state.copied:
                copied.missed_before = snapshot.topics[copied.source].missed
        clone = Clone(run.plan, run.secret, run.state, run.file, servers, watcher)
        with clone.carried_out(report, run.old_tasks, functools.partial(write_unfinished, job.report, job.metrics)):
            for copied in report.topics:
                if snapshot and copied.read != (records := snapshot.topics[copied.source].records):
                    what = f"the snapshot's files hold {copied.read:,} records of {copied.source}, and not {records:,}"
                    raise KcloneError(what, "Export a new snapshot.")
            if job.verify:  # under the lock, so that no other run's records are judged or removed
                verify_report(report, options, secret, servers, run.file)
            forget_problems(report, options, servers, run.file)
            if report.verification and not report.verification.ok:
                if job.removes_leaks and report.verification.clear_data:
                    report.error = remove_copies(report.topics, servers.target)
                remember_problems(report, report.verification.problems, options, servers, run.file)
