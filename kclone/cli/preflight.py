"""`kclone preflight`."""

import typer

from kclone.cli.options import Format, FormatOption, takes_job
from kclone.job import Job


@takes_job
def preflight(job: Job, output: FormatOption = Format.TEXT) -> None:
    """Check a job and print its plan. Changes nothing.

    Every flag can also be set as a variable: --source-registry is KCLONE_SOURCE_REGISTRY.
    """
    from kclone.cli.terminal import show
    from kclone.clients import connect
    from kclone.planning.preflight import make_plan
    from kclone.report.json import to_json
    from kclone.report.text import preflight_lines

    with connect(job) as clients:
        result = make_plan(job, clients).result
    if output is Format.JSON:
        print(to_json(result), end="")
    else:
        show(preflight_lines(result))
    raise typer.Exit(result.exit_code)
