"""The keys of windowed topics in Kafka Streams and ksqlDB: an inner key, and then its window.

A time window is 8 bytes of start time, and in a changelog 4 more. A session is its end and then its start.
"""

from collections.abc import Sequence

_SESSION, _CHANGELOG, _WINDOW = 16, 12, 8
WINDOW_SIZES = (_SESSION, _WINDOW, _CHANGELOG)  # in this order: a numeric key's end can look like a time's start
_DAY_MS = 86_400_000
_LATEST_TIME = 130 * 366 * _DAY_MS


def window_bytes(keys: Sequence[tuple[bytes, int]]) -> int:
    """How many bytes of window every one of these keys ends in, or 0. Each comes with its record's timestamp."""

    def has_window(key: bytes, timestamp: int, size: int) -> bool:
        times = _times(key, size)
        # These bytes are copied unmasked, so they must be a time that the record's own timestamp all but gives away.
        are_likely = all(-_DAY_MS < timestamp - time < 366 * _DAY_MS for time in times)
        return len(key) > size and are_likely and times[0] >= times[-1]

    sizes = WINDOW_SIZES if keys else ()
    return next((size for size in sizes if all(has_window(*item, size) for item in keys)), 0)


def split_window(key: bytes, size: int) -> tuple[bytes, bytes]:
    """The inner key and its window. A key that does not end in times is all inner key, so that all of it is masked."""
    if size and len(key) > size and all(time < _LATEST_TIME for time in _times(key, size)):
        return key[:-size], key[-size:]
    return key, b""


def _times(key: bytes, size: int) -> list[int]:
    window = key[-size:]
    return [int.from_bytes(window[start : start + 8]) for start in range(0, size - 7, 8)]
