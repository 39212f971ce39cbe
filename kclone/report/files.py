"""--report and --metrics."""

import os

from kclone.errors import KcloneError, UsageError
from kclone.job import Job
from kclone.report.json import to_json
from kclone.report.model import Report


def check_writable(job: Job) -> None:
    """Before the run, and not after hours of it."""
    for path in filter(None, (*job.report, job.metrics)):
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise UsageError(f"cannot write {path}", "Name a file in a folder that this user may write to.")


def write_outputs(job: Job, report: Report) -> None:
    try:
        for path in job.report:
            if path.suffix.lower() == ".html":
                from kclone.report.html import to_html

                path.write_text(to_html(report), encoding="utf-8", errors="replace")
            else:
                path.write_text(to_json(report), encoding="utf-8")
        if job.metrics:
            from kclone.report.metrics import write_metrics

            write_metrics(job.metrics, report)
    except OSError as error:
        what = f"the run ended as {report.status}, but {error.filename or 'its report'} cannot be written"
        raise KcloneError(f"{what}: {error.strerror}") from None
