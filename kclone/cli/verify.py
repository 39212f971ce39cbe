"""`kclone verify`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kclone.cli.options import takes_job
from kclone.config.job import Job

_SIDES = ("source", "source_registry", "source_config", "target", "target_registry", "target_config", "setting")


@takes_job(
    *_SIDES,
    "rules",
    "schema",
    "exclude_entities",
    "state_dir",
    "strict",
    "accept",
    "verify_records",
    "quiet",
    "verbose",
    "format",
    "report",
    # It takes the run's own flags. Only these two would promise something that it does not do.
    unused=("metrics", "on_leak"),
    topic="*",
    metrics="",
)
def verify(job: Job, file: Annotated[Path, typer.Argument(metavar="REPORT", help="The run's JSON report.")]) -> None:
    """Check that a run leaked nothing and changed nothing else.

    It reads both clusters again, for the topics in the report. Give it the run's flags or job file; it needs no secret.
    """
    from kclone.app.verify import verify_job
    from kclone.cli.terminal import show, write
    from kclone.report.json import to_json
    from kclone.report.run_text import verification_lines

    report = verify_job(job, file)
    assert report.verification
    if job.format == "json":
        write(to_json(report))
    else:
        show(verification_lines(report, job.detail))
    if report.error:  # a file could not be written
        print(f"kclone: {report.error.message}\n{report.error.hint}".strip(), file=sys.stderr)
    raise typer.Exit(report.exit_code)
