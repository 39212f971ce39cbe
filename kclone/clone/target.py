"""Where a run writes, through its life: steps 3, 5 and 6 of `app/run.py`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from kclone.errors import KcloneError
from kclone.io.servers import ReadableSides
from kclone.model.findings import Findings
from kclone.model.plan import Destination
from kclone.model.report import Failure, Report, SnapshotSummary

OnLockLost = Callable[[KcloneError], None]


class Target(Protocol):
    """A cluster, or a snapshot's folder."""

    def prepared(
        self, begin: Callable[[], None], on_lock_lost: OnLockLost, findings: Findings
    ) -> AbstractContextManager[Mapping[str, Destination]]:
        """Locks and readies the target for the body of the `with`, and gives each topic as it is then.

        It calls `begin` before its first change that a later run must know of. If the body fails, it notes what each
        topic holds.
        """

    def check_copy(self, findings: Findings) -> bool:
        """Raises TopicChanged unless it holds as many records as were written. False if it prefers what it held before.

        It then ends the copy: a cluster gets its tombstones, and loses the old records that were kept for them.
        """

    def for_reading(self, report: Report) -> ReadableSides:
        """Both sides, for reading back and for verify."""

    def publish(self, report: Report) -> SnapshotSummary | None:
        """Ends a run whose copy has passed. Gives the snapshot, if it has made one."""

    def withdraw(self, removes: bool) -> Failure | None:
        """Ends a run whose copy has failed step 5. A failure is not raised, so that the verdict stands."""
