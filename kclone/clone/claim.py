"""Keeps two runs, on any machines, from replacing one topic at once.

A claim is an offset of a consumer group on the target: its number is the time, and its metadata names the owner.
The owner renews it while it runs, so the claim of a run that crashed expires.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from kclone.errors import KcloneError
from kclone.kafka.target import Target

GROUP = "kclone-replace"
EXPIRY_SECONDS = 60
_RENEWAL_SECONDS = 5
_SETTLING_SECONDS = 0.5


@contextlib.contextmanager
def claimed(target: Target, topics: list[str], owner: str, on_loss: Callable[[KcloneError], None]) -> Iterator[None]:
    def others() -> list[str]:
        claims = target.group_offsets(GROUP, topics)
        return [
            topic
            for topic, (at, holder) in claims.items()
            if holder not in ("", owner) and time.time() - at < EXPIRY_SECONDS
        ]

    def refuse(taken: list[str]) -> None:
        if taken:
            hint = f"Let it end. If it crashed, its claim expires within {EXPIRY_SECONDS} seconds."
            raise KcloneError(f"another run is replacing {taken[0]} on the target", hint)

    def write(holder: str) -> None:
        target.set_group_offsets(GROUP, topics, int(time.time()), holder)

    def is_still_ours() -> bool:
        if lost := [topic for topic, (_, holder) in target.group_offsets(GROUP, topics).items() if holder != owner]:
            on_loss(KcloneError(f"another run has replaced or deleted {lost[0]} during this one", "Run again."))
        return not lost

    def renew() -> None:
        while not ended.wait(_RENEWAL_SECONDS):
            with contextlib.suppress(KcloneError):  # an outage is the copy's to report
                if not is_still_ours():
                    return
                write(owner)

    refuse(others())
    write(owner)
    # Of two runs that both found no claim, the one that wrote last keeps it.
    time.sleep(_SETTLING_SECONDS)
    refuse(others())
    ended = threading.Event()
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        ended.set()
    # After a failure the target may be down, so the claim is left to expire. The same job may take it at once.
    renewer.join()
    if is_still_ours():
        write("")
