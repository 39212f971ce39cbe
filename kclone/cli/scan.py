"""`kclone scan`."""

import sys

import typer

from kclone.cli.options import takes_job
from kclone.config.job import Job


@takes_job(
    "source",
    "source_registry",
    "source_config",
    "setting",
    "topic",
    "exclude",
    "rules",
    "schema",
    "sample",
    "format",
    also=("since", "until", "last", "offsets", "partitions"),
)
def scan(job: Job) -> None:
    """Print a rules file for the source's topics.

    It has an action for each field, and needs no target. With --rules, it prints only what that file does not cover.
    """
    from kclone.app.scan import scan_job
    from kclone.cli.terminal import write
    from kclone.report.json import to_json
    from kclone.report.rules_file import rules_file_lines

    result = scan_job(job)
    errors = [finding for finding in result.findings if finding.level == "error"]
    if job.format == "json":
        write(to_json(result))
    elif not errors:
        write("".join(f"{line}\n" for line in rules_file_lines(result)))
    for finding in errors:
        print(
            f"kclone: {finding.topic + ': ' if finding.topic else ''}{finding.message}; {finding.hint}".rstrip("; "),
            file=sys.stderr,
        )
    raise typer.Exit(3 if errors else 0)
