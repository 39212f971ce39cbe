"""The one retry loop."""

import contextlib
import random
import time
from collections.abc import Callable
from typing import TypeVar

from kclone.errors import KcloneError

T = TypeVar("T")


class RetriableError(KcloneError):
    """A failure that may pass. If it does not, it is reported like any other."""

    wait: float = 0  # how long the server asked kclone to wait
    timeout: float | None = None  # replaces the caller's, and counts from the first failure that has one

    @classmethod
    def of(cls, error: KcloneError) -> "RetriableError":
        return cls(error.message, error.hint)


def retry(
    step: Callable[[float], T],
    timeout: float,
    pause: float = 0.02,
    longest_pause: float = 0.1,
    only: type[RetriableError] = RetriableError,
) -> T:
    """Calls `step`, with the seconds spent so far, until it raises no RetriableError or the time is up.

    The pause between two calls doubles until it reaches `longest_pause`.
    """
    started, own_timeout_since = time.monotonic(), 0.0
    while True:
        try:
            return step(time.monotonic() - started)
        except only as error:
            wait, deadline = max(error.wait, pause * random.uniform(0.5, 1)), started + timeout
            if error.timeout is not None:
                own_timeout_since = own_timeout_since or time.monotonic()
                deadline = own_timeout_since + error.timeout
            if time.monotonic() + wait > deadline:
                raise
        time.sleep(wait)
        pause = max(pause, min(2 * pause, longest_pause))


def poll(look: Callable[[], T], is_done: Callable[[T], object], timeout: float, longest_pause: float = 0.1) -> T:
    """Looks until the result is what the caller waits for, or the time is up. Gives the last result."""
    results: list[T] = []

    def step(_: float) -> None:
        results[:] = [look()]
        if not is_done(results[0]):
            raise _NotYet("")

    with contextlib.suppress(_NotYet):
        retry(step, timeout, longest_pause=longest_pause, only=_NotYet)
    return results[0]


class _NotYet(RetriableError):
    pass
