"""`kclone run`, `kclone export` and `kclone restore`."""

import sys
from collections.abc import Callable

import typer

from kclone.cli.options import takes_job
from kclone.clone.watcher import Watcher
from kclone.config.job import EXPORT_ONLY, RESTORE_ONLY, Job
from kclone.errors import KcloneError
from kclone.model.report import Report

_SOURCE = ("source", "source_registry", "source_config")
_TARGET = (
    "target",
    "target_registry",
    "target_config",
    "confirm_target",
    "tombstone_missing",
    "topic_config",
)


@takes_job(unused=("to", "snapshot", *RESTORE_ONLY))
def run(job: Job) -> None:
    """Run preflight, then copy and mask the topics."""
    from kclone.app.commands import run_job

    _carry_out(run_job, job)


@takes_job(also=("exactly_once",), unused=(*_TARGET, "snapshot", "incremental", "follow", "on_leak", *RESTORE_ONLY))
def export(job: Job) -> None:
    """Mask the topics into a snapshot, in a folder or an object store.

    With --verify, the snapshot is checked against the source before it is published.
    """
    from kclone.app.commands import export_job

    _carry_out(export_job, job)


@takes_job(unused=(*_SOURCE, "to", "incremental", "follow", *EXPORT_ONLY), argument="snapshot")
def restore(job: Job) -> None:
    """Write a snapshot to a cluster.

    It needs no source, rules or secret. Every file is checked before the target is changed. With --speed, it
    replays the records in order of time.
    """
    from kclone.app.commands import restore_job

    _carry_out(restore_job, job)


def _carry_out(command: Callable[[Job, Watcher], Report], job: Job) -> None:
    from kclone.cli.terminal import TerminalWatcher, show, write
    from kclone.report.files import note_failure, write_outputs
    from kclone.report.json import to_json
    from kclone.report.run_text import after_leak, report_lines

    with TerminalWatcher("verbose" if job.preview else job.detail, shows_plan=job.format == "text") as watcher:
        report = command(job, watcher)
    try:
        if job.format == "json":
            write(to_json(report))
        else:
            show(report_lines(report, job.detail))
    except KcloneError as error:
        note_failure(report, error)
        write_outputs(job.report, job.metrics, report)  # again, so that they have the exit code
    if job.format == "json" and (leak := after_leak(report)):
        print(leak, file=sys.stderr)
    if report.error:
        print(f"kclone: {report.error.message}\n{report.error.hint}".strip(), file=sys.stderr)
    if report.resumable and report.status != "halted":
        flag = "" if job.is_incremental else " with --resume"
        print(f"Progress is saved. To carry on, run the same command{flag}.", file=sys.stderr)
    raise typer.Exit(report.exit_code)
