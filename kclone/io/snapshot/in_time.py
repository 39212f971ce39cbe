"""Reads a snapshot's topics together, in order of time, in bounded memory."""

import functools
import heapq
from collections.abc import Iterator, Mapping

from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.manifest import naming_damage, read_data
from kclone.model.ranges import Ranges
from kclone.model.records import TimedRecord
from kclone.model.state import DataFile

_BYTES_IN_HAND, _LEAST_BYTES_EACH, _FILES_IN_HAND = 32 << 20, 16 << 10, 4


def in_order_of_time(
    folder: SnapshotFolder, files: Mapping[str, list[DataFile]], work: Mapping[str, Ranges]
) -> Iterator[TimedRecord]:
    """A partition's order always holds. So a record whose timestamp goes back is due with the one before it."""
    from kclone.io.snapshot.parquet import read_some

    spans = [(topic, partition, *span) for topic, ranges in work.items() for partition, span in ranges.items()]
    share = max(_LEAST_BYTES_EACH, _BYTES_IN_HAND // max(1, len(spans)))

    @functools.lru_cache(_FILES_IN_HAND)
    def content(topic: str, number: int) -> bytes:
        return read_data(folder, files[topic][number])

    def of_partition(topic: str, partition: int, start: int, end: int) -> Iterator[TimedRecord]:
        due = -1
        for number, file in enumerate(files[topic]):
            its_end = min(end, max((it.end for it in file.ranges if it.partition == partition), default=0))
            while start < its_end:
                with naming_damage(folder, file):
                    batch = read_some(content(topic, number), partition, start, share)
                start = batch.offsets[-1] + 1 if batch else its_end
                for stored in batch:
                    if stored.offset < end:
                        due = max(due, stored.timestamp)
                        yield due, topic, stored

    return heapq.merge(*(of_partition(*span) for span in spans))
