"""What `kclone.records` gives."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class DecodedRecord:
    """One line of `kclone cat`. A number that a float would change is a Decimal."""

    topic: str
    partition: int
    offset: int
    timestamp: int  # in milliseconds since 1970; -1 if it has none
    key: Any
    value: Any  # None for a tombstone
    headers: list[dict[str, Any]]  # each has a `name` and a `value`
