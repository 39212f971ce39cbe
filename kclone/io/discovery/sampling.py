"""Reads a topic's oldest and newest records, from every partition."""

import itertools
import math

from kclone.masking.checks.profile import Sample
from kclone.model.interfaces import RecordSource
from kclone.model.ranges import Ranges
from kclone.model.records import UNREADABLE_HEADERS, size_of

_BYTES_PER_RECORD = 60_000  # on average; of larger records fewer are taken
_LEAST_BYTES = 200 * _BYTES_PER_RECORD


def take_sample(source: RecordSource, topic: str, ranges: Ranges, size: int, also: Ranges | None = None) -> Sample:
    """It `also` takes every record of those ranges."""
    filled = {partition: (start, end) for partition, (start, end) in ranges.items() if start < end}
    per_end, most_bytes = math.ceil(size / 2 / max(1, len(filled))), max(_LEAST_BYTES, size * _BYTES_PER_RECORD)
    sample, last, total_bytes = Sample(), dict.fromkeys(filled, -1), 0

    def take(ranges: Ranges, count: int, up_to_bytes: int) -> dict[int, int]:
        nonlocal total_bytes
        taken, batches = dict.fromkeys(ranges, 0), source.read(topic, ranges)
        for stored in itertools.chain.from_iterable(batches):
            if taken[stored.partition] < count:
                taken[stored.partition] += 1
                last[stored.partition] = stored.offset
                if stored.headers is UNREADABLE_HEADERS:
                    sample.unreadable += 1
                else:
                    sample.stored.append(stored)
                    total_bytes += size_of(stored.record)
            if total_bytes > up_to_bytes:
                break
            if taken[stored.partition] == count:
                batches.finish(stored.partition)
        return taken

    # Compaction and aborted transactions leave gaps, so the oldest records are counted, not their offsets.
    taken = take(filled, per_end, most_bytes // 2)
    is_cut = total_bytes > most_bytes // 2
    # The last offset may be a transaction's marker, so at least two are read.
    width = max(2, len(sample.stored) // len(filled) if is_cut else per_end)
    tails = {n: (max(last[n] + 1, end - width), end) for n, (_, end) in filled.items() if is_cut or taken[n] == per_end}
    take(tails, width, max(most_bytes, total_bytes))
    taken_places = {stored[:2] for stored in sample.stored}
    for stored in source.remaining(topic, also) if also else ():
        if stored.headers is not UNREADABLE_HEADERS and stored[:2] not in taken_places:
            sample.stored.append(stored)
    return sample
