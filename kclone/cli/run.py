"""`kclone run`."""

import typer

from kclone.cli.options import Format, FormatOption, takes_job
from kclone.errors import KcloneError
from kclone.job import Job


@takes_job
def run(job: Job, output: FormatOption = Format.TEXT) -> None:
    """Run preflight, then copy and mask the topics.

    Every flag can also be set as a variable: --source-registry is KCLONE_SOURCE_REGISTRY.
    """
    from kclone.cli.terminal import TerminalWatcher, show
    from kclone.clients import connect
    from kclone.clone.run import run_job
    from kclone.report.json import to_json
    from kclone.report.text import report_lines

    with connect(job) as clients, TerminalWatcher(shows_plan=output is Format.TEXT) as watcher:
        report = run_job(job, clients, watcher)
    if output is Format.JSON:
        print(to_json(report), end="")
    else:
        show(report_lines(report))
    if report.error:
        raise KcloneError(report.error.message, report.error.hint)
    raise typer.Exit(report.exit_code)
