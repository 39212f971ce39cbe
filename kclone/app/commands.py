"""`kclone run`, `kclone export` and `kclone restore`."""

import contextlib
from collections.abc import Callable

from kclone.app.follow import follow_job
from kclone.app.jobs import as_export, as_restore, connect, load_job
from kclone.app.reporting import Run, reported
from kclone.app.run import run_once
from kclone.app.snapshot_names import named_once
from kclone.clone.watcher import Watcher
from kclone.config.job import EXPORT_ONLY, FLAGS, Job, flag_name
from kclone.errors import UsageError
from kclone.io.servers import AnySides
from kclone.io.snapshot.source import Snapshot
from kclone.model.codes import Code
from kclone.model.report import Report

Connect = Callable[[Job], contextlib.AbstractContextManager[AnySides]]


def run_job(job: Job, watcher: Watcher, connect: Connect = connect) -> Report:
    def steps(run: Run) -> None:
        if job.to or job.snapshot:
            flag, command = ("--to", "export") if job.to else ("--snapshot", "restore")
            raise UsageError(f"{flag} is for kclone {command}", f"Leave it out, or use kclone {command}.")
        if job.follow:
            follow_job(job, run, watcher)
        else:
            _copy(job, run, watcher, connect)

    return reported(job, "run", steps)


def export_job(job: Job, watcher: Watcher) -> Report:
    return reported(job, "export", lambda run: _copy(as_export(job), run, watcher, connect))


def restore_job(job: Job, watcher: Watcher) -> Report:
    def steps(run: Run) -> None:
        if unused := [flag_name(name) for name in EXPORT_ONLY if getattr(job, name) != FLAGS[name].default]:
            run.findings.add(Code.SNAPSHOT_SETTINGS, f"restore does not use the export's settings: {', '.join(unused)}")
        _copy(named_once(as_restore(job)), run, watcher, connect)

    return reported(job, "restore", steps)


def _copy(job: Job, run: Run, watcher: Watcher, connect: Connect) -> None:
    loaded = load_job(job)
    with connect(job) as servers:
        run.snapshot = servers.source.summary if isinstance(servers.source, Snapshot) else None
        run_once(loaded, servers, run, watcher, None)
