"""Sums of checksums, by which a copy is compared with what was written. They show accidents, not forgery."""

import itertools
import marshal
import operator
import zlib
from collections.abc import Iterator, Sequence

from kclone.model.guard import Digest
from kclone.model.records import UNREADABLE_HEADERS, Batch

Placed = tuple[int, int, int]  # a record's checksum, its partition and its offset
_PARTITION_WEIGHT = 2**40 + 1
_PLAIN_FORMAT = 2  # of marshal: equal values give equal bytes


def checksums(batch: Batch, keeps_time: bool) -> Iterator[int]:
    headers = batch.headers
    if headers.count(None) < len(headers):
        headers = [[] if it is UNREADABLE_HEADERS else it or None for it in headers]
    times = batch.timestamps if keeps_time else itertools.repeat(0)
    records = zip(batch.keys, batch.values, headers, times, strict=False)
    return map(zlib.crc32, map(marshal.dumps, records, itertools.repeat(_PLAIN_FORMAT)))


def digest_of(records: list[Placed]) -> Digest:
    contents, partitions, offsets = zip(*records, strict=True) if records else ((), (), ())
    return _digest(contents, partitions, offsets)


def digest_of_stored(batch: Batch, keeps_time: bool) -> Digest:
    """For records that have their own partitions and offsets."""
    return _digest(list(checksums(batch, keeps_time)), batch.partitions, batch.offsets)


def _digest(contents: Sequence[int], partitions: Sequence[int], offsets: Sequence[int]) -> Digest:
    """Each checksum is weighted by its place. A sum of hashes of the three would often survive a swap."""
    places = sum(map(operator.mul, contents, offsets)) + _PARTITION_WEIGHT * sum(
        map(operator.mul, contents, partitions)
    )
    return Digest(len(contents), sum(contents) % 2**62, places % 2**62, min(offsets, default=0) >= 0)
