"""`kclone cat`."""

import itertools

from kclone.cli.options import takes_job
from kclone.config.job import Job
from kclone.errors import UsageError

_LINES_AT_ONCE = 200


@takes_job("snapshot", "topic", "exclude", argument="snapshot")
def cat(job: Job) -> None:
    """Print a snapshot's records as JSON lines, in order of time.

    It needs no server and no secret.
    """
    from kclone.app.reading import snapshot_lines
    from kclone.cli.piping import pipe_out

    if not job.snapshot:
        raise UsageError("no snapshot is given", "Name its folder or URL.")
    lines = snapshot_lines(job.snapshot, job.topic, job.exclude)
    pipe_out(iter(lambda: b"".join(itertools.islice(lines, _LINES_AT_ONCE)), b""))
