"""Sums of checksums, by which a copy is compared with what was written. They show accidents, not forgery."""

import itertools
import marshal
import operator
import zlib
from collections.abc import Iterator

from kclone.model.guard import Digest
from kclone.model.records import UNREADABLE_HEADERS, Batch

Placed = tuple[int, int, int]  # a record's checksum, its partition and its offset
_PLAIN_FORMAT = 2  # of marshal: equal values give equal bytes


def checksums(batch: Batch, keeps_time: bool) -> Iterator[int]:
    headers = batch.headers
    if headers.count(None) < len(headers):
        headers = [[] if it is UNREADABLE_HEADERS else it or None for it in headers]
    times = batch.timestamps if keeps_time else itertools.repeat(0)
    records = zip(batch.keys, batch.values, headers, times, strict=False)
    return map(zlib.crc32, map(marshal.dumps, records, itertools.repeat(_PLAIN_FORMAT)))


def digest_of(records: list[Placed]) -> Digest:
    contents, offsets = (map(operator.itemgetter(column), records) for column in (0, 2))
    return Digest(len(records), sum(contents) % 2**62, sum(map(hash, records)) % 2**62, min(offsets, default=0) >= 0)


def digest_of_stored(batch: Batch, keeps_time: bool) -> Digest:
    """For records that have their own partitions and offsets."""
    return digest_of(list(zip(checksums(batch, keeps_time), batch.partitions, batch.offsets, strict=True)))
