"""Reads a snapshot's topics together, in order of time, in bounded memory."""

import functools
import heapq
from collections.abc import Callable, Iterator, Mapping

from kclone.io.snapshot.manifest import read_data
from kclone.io.snapshot.source import Snapshot, naming_damage
from kclone.model.ranges import Ranges
from kclone.model.records import StoredRecord

Timed = tuple[int, str, StoredRecord]  # the time at which it is due, its topic, and the record
_BYTES_IN_HAND, _LEAST_BYTES_EACH, _FILES_IN_HAND = 32 << 20, 16 << 10, 4


def in_order_of_time(snapshot: Snapshot, work: Mapping[str, Ranges]) -> Iterator[Timed]:
    """A partition's order always holds. So a record whose timestamp goes back is due with the one before it."""
    spans = [(topic, partition, span) for topic, ranges in work.items() for partition, span in ranges.items()]
    share = max(_LEAST_BYTES_EACH, _BYTES_IN_HAND // max(1, len(spans)))

    @functools.lru_cache(_FILES_IN_HAND)
    def content(topic: str, number: int) -> bytes:
        return read_data(snapshot.folder, snapshot.topics[topic].files[number])

    return heapq.merge(*(_partition(snapshot, *span, content, share) for span in spans))


def _partition(
    snapshot: Snapshot,
    topic: str,
    partition: int,
    span: tuple[int, int],
    content: Callable[[str, int], bytes],
    most_bytes: int,
) -> Iterator[Timed]:
    from kclone.io.snapshot.parquet import read_some

    (start, end), due = span, -1
    for number, file in enumerate(snapshot.topics[topic].files):
        its_end = min(end, max((it.end for it in file.ranges if it.partition == partition), default=0))
        while start < its_end:
            with naming_damage(snapshot.folder, file):
                batch = read_some(content(topic, number), partition, start, most_bytes)
            start = batch.offsets[-1] + 1 if batch else its_end
            for stored in batch:
                if stored.offset < end:
                    due = max(due, stored.timestamp)
                    yield due, topic, stored
