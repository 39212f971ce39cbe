"""`kclone preflight`."""

import typer

from kclone.cli.options import takes_job
from kclone.config.job import Job


@takes_job(
    also=("verify", "verify_records", "on_leak", "verbose", "max_rate", "max_rejects"), unused=("report", "metrics")
)
def preflight(job: Job) -> None:
    """Check a job and print its plan. Changes nothing."""
    from kclone.app.preflight import preflight_job
    from kclone.cli.terminal import show, write
    from kclone.report.json import to_json
    from kclone.report.plan_text import preflight_lines, preflight_verdict

    result = preflight_job(job)
    if job.format == "json":
        write(to_json(result))
    else:
        show([*preflight_lines(result, "quiet" if job.detail == "quiet" else "verbose"), preflight_verdict(result)])
    raise typer.Exit(result.exit_code)
