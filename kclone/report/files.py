"""--report and --metrics."""

import contextlib
import dataclasses
import os
from pathlib import Path

from kclone.errors import KcloneError, UsageError
from kclone.model.report import Failure, Report
from kclone.report.json import to_json


def check_writable(reports: tuple[Path, ...], metrics: Path | None) -> None:
    """Before the run, and not after hours of it."""
    for path in filter(None, (*reports, metrics)):
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise UsageError(f"cannot write {path}", "Name a file in a folder that this user may write to.")


def write_outputs(reports: tuple[Path, ...], metrics: Path | None, report: Report) -> None:
    """A file that cannot be written fails the run, and the other files say so. Alerts depend on the metrics."""
    outputs = [(path, _write_report) for path in reports] + ([(metrics, _write_metrics)] if metrics else [])
    for _ in range(2):
        error_before = report.error
        for path, write in outputs:
            try:
                write(path, report)
            except OSError as error:
                note_failure(
                    report, KcloneError(f"cannot write {path}: {error.strerror}", "Check that folder's space.")
                )
        if report.error is error_before:
            return


def write_unfinished(reports: tuple[Path, ...], metrics: Path | None, report: Report) -> None:
    """As a run starts, and again before it changes the target. If it is killed, last night's verdict must not stand."""
    error = Failure("the run has not ended: it is still going, or it was killed", "If it was killed, give --resume.")
    topics = [dataclasses.replace(topic, target_state="unknown") for topic in report.topics]
    write_outputs(reports, None, dataclasses.replace(report, error=error, topics=topics))
    if metrics:
        from kclone.report.metrics import write_started

        with contextlib.suppress(OSError):  # the run's end reports it
            write_started(metrics)


def note_failure(report: Report, error: KcloneError) -> None:
    if not report.error:
        report.error = Failure(f"the run ended as {report.status}, but kclone {error.message}", error.hint)
        if report.status in ("whole", "incomplete"):
            report.status, report.exit_code = "failed", 1


def _write_report(path: Path, report: Report) -> None:
    if path.suffix.lower() == ".html":
        from kclone.report.html import to_html

        path.write_text(to_html(report), encoding="utf-8", errors="replace")
    else:
        path.write_text(to_json(report), encoding="utf-8")


def _write_metrics(path: Path, report: Report) -> None:
    from kclone.report.metrics import write_metrics

    write_metrics(path, report)
