"""Reads a topic's oldest and newest records, from every partition."""

import math
from dataclasses import dataclass, field
from typing import Any

from kclone.errors import Rejected
from kclone.kafka.source import Ranges, Reader
from kclone.records.rewriter import Record, record_of

_CLOSELY_READ_BYTES = 300_000


@dataclass
class Sample:
    records: list[Record] = field(default_factory=list, repr=False)
    unreadable: int = 0  # records whose headers the client cannot hand over
    timestamps: list[int] = field(default_factory=list)

    @property
    def average_bytes(self) -> int:
        return sum(len(key or b"") + len(value or b"") for key, value, _ in self.records) // max(1, len(self.records))

    @property
    def stride(self) -> int:
        """For thinning out a sample of large records, where each of their values is looked at."""
        return max(1, min(len(self.records) // 10, self.average_bytes * len(self.records) // _CLOSELY_READ_BYTES))


def take_sample(reader: Reader, topic: str, ranges: Ranges, size: int) -> Sample:
    filled = {partition: (start, end) for partition, (start, end) in ranges.items() if start < end}
    per_end = math.ceil(size / 2 / max(1, len(filled)))
    sample, taken = Sample(), dict.fromkeys(filled, 0)
    last = dict.fromkeys(filled, -1)

    def keep(message: Any) -> None:
        taken[message.partition()] += 1
        last[message.partition()] = message.offset()
        sample.timestamps.append(message.timestamp()[1])
        try:
            sample.records.append(record_of(message))
        except Rejected:
            sample.unreadable += 1

    # Compaction and aborted transactions leave gaps, so the oldest records are counted, not their offsets.
    heads = reader.read(topic, filled)
    for batch in heads:
        for message in batch:
            if taken[message.partition()] < per_end:
                keep(message)
            if taken[message.partition()] == per_end:
                heads.finish(message.partition())
    # The last offset may be a transaction's marker, so at least two are read.
    tails = {
        partition: (max(last[partition] + 1, end - max(per_end, 2)), end)
        for partition, (_, end) in filled.items()
        if taken[partition] == per_end
    }
    for batch in reader.read(topic, tails):
        for message in batch:
            keep(message)
    return sample
