"""Starts worker processes, for the copy and for verify. Run as a module, this is such a process."""

import contextlib
import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Connection

from kclone.errors import KcloneError


class WorkerProcess:
    """It calls `main` with its end of the connection, and then with the `arguments`.

    This is not multiprocessing's Process, which would import the caller's script again, or fork librdkafka's threads.
    """

    def __init__(
        self, main: Callable[..., object], *arguments: int, variables: Mapping[str, str] | None = None
    ) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        numbers = map(str, (theirs.fileno(), *arguments))
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, f"{main.__module__}:{main.__name__}", *numbers],
                stdin=subprocess.PIPE,
                env={**os.environ, **(variables or {})},
                pass_fds=[theirs.fileno()],
                process_group=0,
            )

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with self._process, self.connection:
            self.kill()

    @contextlib.contextmanager
    def noticing_death(self) -> Iterator[Connection]:
        try:
            yield self.connection
        except (EOFError, OSError):
            self.close()
            what = f"a worker process died (status {self._process.returncode})"
            raise KcloneError(what, "If memory ran out, use fewer --workers.") from None


def _end_with_the_parent() -> None:
    """Standard input closes when that dies. A worker that lived on could write beside a resumed run."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    for stop in (signal.SIGINT, signal.SIGTERM):  # the parent gets these too, and says when to stop
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    descriptor, *more = map(int, sys.argv[2:])
    with Connection(descriptor) as to_parent:
        pkgutil.resolve_name(sys.argv[1])(to_parent, *more)
