"""A Kafka record, as plain bytes."""

import itertools
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from kclone.errors import Reason, Rejected

DAY_MS = 86_400_000

Headers = list[tuple[str, Any]]  # each value is bytes or None
Record = tuple[bytes | None, bytes | None, Headers | None]  # key, value, headers


class Part(StrEnum):
    VALUE = "value"
    KEY = "key"
    HEADER = "header"
    TIMESTAMP = "timestamp"


class StoredRecord(NamedTuple):
    """A record with its place in a topic."""

    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers | None

    @property
    def record(self) -> Record:
        return self[3:]


TimedRecord = tuple[int, str, StoredRecord]  # the time at which it is due, its topic, and the record


@dataclass(repr=False)
class Batch:
    """Records as columns, so that most batches are read, masked and written with no Python code for each record.

    Once masked, a record keeps its original's partition, offset and timestamp.
    """

    partitions: list[int]
    offsets: list[int]
    timestamps: list[int]
    keys: list[bytes | None]
    values: list[bytes | None]
    headers: list[Headers | None]

    @classmethod
    def of(cls, records: Iterable[StoredRecord]) -> "Batch":
        columns: list[list[Any]] = [*map(list, zip(*records, strict=True))] or [[] for _ in StoredRecord._fields]
        return cls(*columns)

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[StoredRecord]:
        return map(tuple.__new__, itertools.repeat(StoredRecord), zip(*vars(self).values(), strict=True))

    def record(self, index: int) -> Record:
        return self.keys[index], self.values[index], self.headers[index]

    def between(self, start: int, end: int) -> "Batch":
        return Batch(*(column[start:end] for column in vars(self).values()))

    def without(self, indexes: Container[int]) -> "Batch":
        return self.only([index not in indexes for index in range(len(self))])

    def besides(self, some: "Batch") -> "Batch":
        """The records that are not among those."""
        places = set(zip(some.partitions, some.offsets, strict=True))
        return self.only([place not in places for place in zip(self.partitions, self.offsets, strict=True)])

    def only(self, stays: list[bool]) -> "Batch":
        return Batch(*(list(itertools.compress(column, stays)) for column in vars(self).values()))


class _UnreadableHeaders(Headers):
    def __iter__(self) -> Iterator[tuple[str, Any]]:
        raise Rejected(Reason.BAD_HEADER)

    def __reduce__(self) -> str:
        return "UNREADABLE_HEADERS"


# What a source gives for headers that it cannot read. It is not empty, and looking into it rejects the record.
UNREADABLE_HEADERS = _UnreadableHeaders([("", None)])


def size_of(record: Record) -> int:
    key, value, headers = record
    return len(key or b"") + len(value or b"") + sum(len(name) + len(content or b"") for name, content in headers or ())


def shifted(timestamp: int, milliseconds: int) -> int:
    """A record that has no timestamp gets none."""
    return timestamp + milliseconds if timestamp > 0 else timestamp


class Reframed(bytes):
    """A key that was read in another framing. Its partition and its tombstone go by what was on the wire."""

    wire: bytes
    headers: Headers  # those of that framing

    @classmethod
    def of(cls, framed: bytes, wire: bytes, headers: Headers) -> "Reframed":
        key = cls(framed)
        key.wire, key.headers = wire, headers
        return key
