"""Keeps two runs, on any machines, from filling one topic or one snapshot's folder at once.

On a cluster the lock is an offset of a consumer group: its number is the time, and its metadata names the owner.
The owner renews it while it runs, so the lock of a run that crashed expires.
"""

import contextlib
import threading
import time
from collections.abc import Callable
from typing import Protocol, Self

from kclone.errors import KcloneError
from kclone.io.retries import poll

EXPIRY_SECONDS = 60
_RENEWAL_SECONDS = 5
_SILENCE_SECONDS = 20
_SETTLING_SECONDS = 0.3
OPTIONAL_SECONDS = 10


class LeaseStore(Protocol):
    """By name, the time of the last renewal and the owner. An empty owner has released it."""

    timeout: float

    def read(self, topics: list[str]) -> dict[str, tuple[int, str]]: ...

    def write(self, topics: list[str], offset: int, metadata: str) -> None: ...

    def close(self) -> None: ...


class Lease:
    """Unless the lock is `required`, the run goes on without it if the user has no ACL for its group.

    A run that `waits` takes the lock over once its owner has missed a few renewals. That is for a pod which starts
    again at once, with no state file to show that the lock was its own.
    """

    def __init__(
        self,
        store: LeaseStore,
        topics: list[str],
        owner: str,
        required: bool,
        on_loss: Callable[[KcloneError], None],
        verb: str,
        waits: bool,
    ) -> None:
        self._verb, self._expiry = verb, _SILENCE_SECONDS if waits else EXPIRY_SECONDS
        self._wait_seconds = _SILENCE_SECONDS + 1 if waits else 0
        self._store = store
        self._topics, self._owner, self._required, self._on_loss = topics, owner, required, on_loss
        self._ended = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def __enter__(self) -> Self:
        try:
            first = self._held_by_others()
            if not (taken := first and poll(self._held_by_others, lambda now: now != first, self._wait_seconds, 1)):
                self._write(self._owner)
                time.sleep(_SETTLING_SECONDS)  # of two runs that both found it free, the one that wrote last keeps it
                taken = self._held_by_others()
        except KcloneError:
            if self._required:
                raise
            return self
        if taken:
            hint = f"Let it end. If it crashed, its lock expires within {EXPIRY_SECONDS} seconds."
            raise KcloneError(f"another run is {self._verb} {next(iter(taken))} on the target", hint)
        self._store.timeout = _RENEWAL_SECONDS
        self._renewer.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._ended.set()
        if self._renewer.is_alive():
            # After a failure the target may be down. The lock then expires, and the same job may take it at once.
            self._renewer.join(2 if failure else OPTIONAL_SECONDS)

    def _holders(self) -> dict[str, tuple[int, str]]:
        return self._store.read(self._topics)

    def _held_by_others(self) -> dict[str, int]:
        """With the time of each one's last renewal."""
        return {
            topic: at
            for topic, (at, holder) in self._holders().items()
            if holder not in ("", self._owner) and time.time() - at < self._expiry
        }

    def _write(self, holder: str) -> None:
        self._store.write(self._topics, int(time.time()), holder)

    def _renew(self) -> None:
        """Renews the lock until the run ends, and then releases it."""
        has_ended = False
        while not has_ended:
            has_ended = self._ended.wait(_RENEWAL_SECONDS)
            with contextlib.suppress(KcloneError):  # an outage is the copy's to report
                if lost := [topic for topic, (_, holder) in self._holders().items() if holder != self._owner]:
                    self._on_loss(
                        KcloneError(f"another run has replaced or deleted {lost[0]} during this one", "Run again.")
                    )
                    break
                self._write("" if has_ended else self._owner)
        self._store.close()
