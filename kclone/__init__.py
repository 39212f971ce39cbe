"""Copy Kafka topics to a test cluster and mask personal data on the way."""

from kclone.api import preflight, run
from kclone.errors import KcloneError, UsageError
from kclone.job import Job

__all__ = ["Job", "KcloneError", "UsageError", "preflight", "run"]
