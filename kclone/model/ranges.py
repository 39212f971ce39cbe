"""Which of a topic's records a job covers: as the user asked for them, and as offsets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

Ranges = dict[int, tuple[int, int]]  # by partition: the first offset, and the offset after the last
ENDLESS = 2**62  # where a range ends under --follow


@dataclass(frozen=True)
class OffsetRange:
    """One entry of Ranges, as reports and state files store it."""

    partition: int
    start: int
    end: int  # the first offset that is not included


def as_ranges(entries: Iterable[OffsetRange]) -> Ranges:
    return {entry.partition: (entry.start, entry.end) for entry in entries}


def as_entries(ranges: Ranges) -> list[OffsetRange]:
    return [OffsetRange(partition, *offsets) for partition, offsets in ranges.items()]


def count_offsets(ranges: Mapping[int, tuple[int, int]]) -> int:
    return sum(end - start for start, end in ranges.values())


def count_offsets_in(entries: Iterable[OffsetRange]) -> int:
    return sum(entry.end - entry.start for entry in entries)


@dataclass(frozen=True)
class Scope:
    """The range flags and --subset, parsed."""

    since: int | None = None  # milliseconds since 1970
    until: int | None = None
    last: int | None = None
    first_offset: int = 0
    end_offset: int = 2**63
    partitions: tuple[range, ...] | None = None
    percent: float = 100
    written: str = field(default="", compare=False)  # as given, so that 7d is the same range every night
    since_moves: bool = field(default=False, compare=False)  # with the clock, as 7d does

    def has_partition(self, partition: int) -> bool:
        return not self.partitions or any(partition in span for span in self.partitions)

    @property
    def runs_to_the_end(self) -> bool:
        return self.until is None and not self.last and self.end_offset == 2**63

    @property
    def is_ranged(self) -> bool:
        return self != Scope(percent=self.percent)
