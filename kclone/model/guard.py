"""What the guard has learnt before the copy, and the digest of what the copy wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

GuardMode = Literal["full", "stream", "off"]
Where = tuple[str, str]  # a topic and a path


@dataclass(frozen=True)
class KnownOrigin:
    """A masked field."""

    topic: str
    path: str
    different: int  # how many different distinctive originals it has
    is_common: bool  # they recur so much that none identifies anybody


@dataclass(frozen=True, kw_only=True, repr=False)
class Learnt:
    """The workers get it with the plan. It is never stored, and its hashes are under a key that it does not hold."""

    path: str  # of the file of fingerprints
    is_native: bool  # the kernel wrote that file
    is_complete: bool  # the first pass saw every record of the planned ranges
    records: int  # that the first pass checked
    originals: int
    vocabulary: int
    vocabulary_in: Sequence[str]  # fields, as TOPIC:PATH
    partly_searched: Sequence[str]  # likewise, those with more text than the first pass could hold
    origins: Sequence[KnownOrigin]  # the file numbers them from 1
    harmless: Sequence[str]  # hashes of the originals that are vocabulary, or common
    hidden_names: Sequence[str]  # hashes of the names in paths that are masked values
    shapes: Sequence[
        tuple[str, str, str, int]
    ]  # topic, path, the shape of a number, and how many harmless ones have it
    settled: Sequence[tuple[str, str, str]]  # topic, path and code of what has been found and accepted
    field_names: Mapping[str, Sequence[str]]  # by topic, those that may be printed


@dataclass
class Digest:
    """Of some written records. Digests add up, in any order. State files store it, so rename and remove nothing."""

    records: int = 0
    contents: int = 0  # a sum over their keys, values, headers and timestamps
    places: int = 0  # likewise, with the partition and the offset of each
    has_places: bool = True  # the target told the offset of every one

    def add(self, more: "Digest") -> None:
        self.records += more.records
        self.contents = (self.contents + more.contents) % 2**62
        self.places = (self.places + more.places) % 2**62
        self.has_places &= more.has_places
