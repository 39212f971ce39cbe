"""How a run reports its progress, and is told to stop."""

from collections.abc import Callable

from kclone.errors import UsageError
from kclone.model.report import Preflight


class Stopped(BaseException):
    """Not an Exception, which the copy loop would take for a fault of the record in hand."""

    def __init__(self, signal: int) -> None:
        self.signal = signal


class Watcher:
    """This one is silent. The command line has one that prints."""

    signal = 0
    defers_signals = False

    def planned(self, result: Preflight) -> None:
        pass

    def confirms(self, result: Preflight) -> bool:
        hint = f"If the cluster {result.target_cluster_id} is the one to empty, give that id as --confirm-target."
        raise UsageError("--if-exists replace needs --confirm-target when there is no terminal to ask on", hint)

    def progressed(
        self, topic: str, offsets_done: int, offsets: int, records_read: int, seconds_left: float | None = None
    ) -> None:
        """Only a replay knows how long it has left."""

    def first_pass(self) -> Callable[[int, int], None]:
        """It starts now. Gives what to call with the records read so far, and about how many there are."""
        return lambda done, total: self.progressed("first pass", done, total, done)

    def followed(self, records_copied: int, lag: int) -> None:
        pass
