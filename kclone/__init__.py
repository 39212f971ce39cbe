"""Copy Kafka topics to a test cluster and mask personal data on the way.

The functions print nothing, never exit and handle no signal. They import their work when called, so that
`kclone --help` starts quickly.
"""

import os
from collections.abc import Iterator, Sequence

from kclone.config.job import Job
from kclone.errors import KcloneError, UsageError, printable
from kclone.model.decoded_record import DecodedRecord
from kclone.model.report import Preflight, Report

__all__ = ["Job", "KcloneError", "UsageError", "export", "preflight", "records", "restore", "run"]


def preflight(job: Job) -> Preflight:
    """Checks the job and changes nothing. Raises KcloneError for bad input or a server that cannot be reached."""
    from kclone.app.preflight import preflight_job

    try:
        return preflight_job(job)
    except Exception as error:
        failure = printable(error)
    raise failure  # out here, so that the library's exception is not even its context


def run(job: Job) -> Report:
    """Carries out the job. Raises UsageError for bad input; any other outcome is the report's `exit_code`."""
    from kclone.app.commands import run_job
    from kclone.clone.watcher import Watcher

    return run_job(job, Watcher())


def export(job: Job) -> Report:
    """As `run`, into a snapshot at the job's `to`."""
    from kclone.app.commands import export_job
    from kclone.clone.watcher import Watcher

    return export_job(job, Watcher())


def restore(job: Job) -> Report:
    """As `run`, from the job's `snapshot`."""
    from kclone.app.commands import restore_job
    from kclone.clone.watcher import Watcher

    return restore_job(job, Watcher())


def records(snapshot: str | os.PathLike[str], topic: str | Sequence[str] = "*") -> Iterator[DecodedRecord]:
    """A snapshot's records, decoded, one at a time and in order of time. Raises KcloneError for a damaged file."""
    from kclone.app.reading import as_record, snapshot_lines

    job = Job(snapshot=os.fspath(snapshot), topic=(topic,) if isinstance(topic, str) else tuple(topic))
    return map(as_record, snapshot_lines(job.snapshot, job.topic))
