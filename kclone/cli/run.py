"""`kclone run`."""

import sys

import typer

from kclone.cli.options import takes_job
from kclone.job import Job


@takes_job()
def run(job: Job) -> None:
    """Run preflight, then copy and mask the topics."""
    from kclone.cli.terminal import TerminalWatcher, show
    from kclone.clone.run import run_job
    from kclone.report.json import to_json
    from kclone.report.text import report_lines

    with TerminalWatcher(shows_plan=job.format == "text") as watcher:
        report = run_job(job, watcher)
    if job.format == "json":
        print(to_json(report), end="")
    else:
        show(report_lines(report))
    if report.error:
        print(f"kclone: {report.error.message}\n{report.error.hint}".strip(), file=sys.stderr)
    if report.resumable:
        print("Progress is saved. To carry on, run the same command with --resume.", file=sys.stderr)
    raise typer.Exit(report.exit_code)
