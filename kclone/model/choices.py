"""Which entities a job copies: links, conditions and erasure lists. Reports store it, so rename and remove nothing."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

OldKeys = Literal["erased", "missing"]


@dataclass(frozen=True)
class End:
    """The id of an entity, in one field or several."""

    topic: str  # its name on the source
    paths: tuple[str, ...]  # one for each field of the id

    def __str__(self) -> str:
        return f"{self.topic}:{','.join(self.paths)}"


@dataclass(frozen=True)
class Link:
    child: End  # where a record names its parent
    parent: End  # where that parent has its id
    selects: bool = True  # false for a link within one topic, or one that closes a cycle
    dangling: int | None = None  # copied records whose parent the run left out; counted if the link does not select

    def __str__(self) -> str:
        return f"{self.child}={self.parent}"


@dataclass(frozen=True)
class Erasure:
    end: End  # the field that holds the ids
    file: str  # the list
    sha256: str  # of that file; empty for a list of under 20 ids, which could be guessed from it
    ids: int  # how many different ones it has
    matched: int | None = None  # how many of those the source has; null until the run has looked
    also_searched: Sequence[End] = ()  # other fields that may hold its ids


@dataclass(frozen=True)
class ChosenCount:
    records: int  # in range, without tombstones; of a compacted topic, only each key's last
    chosen: int  # how many of those will be copied


@dataclass(frozen=True)
class Choices:
    links: Sequence[Link] = ()  # from --link
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by topic; *** hides a masked field's values
    erasures: Sequence[Erasure] = ()  # from --exclude-entities
    order: Sequence[str] = ()  # the topics whose records are chosen before the copy, parents first
    compacted: Sequence[str] = ()  # the topics in which a key's last value decides
    tombstoned: Mapping[str, OldKeys] = field(default_factory=dict)  # by topic, which old keys get a tombstone
    counts: Mapping[str, ChosenCount] = field(default_factory=dict)  # by topic, once the first pass has read it
    id: str = ""  # names the file of chosen offsets in the state folder

    @property
    def linked(self) -> set[str]:
        return {end.topic for link in self.links for end in (link.child, link.parent)}

    def with_descendants(self, topics: Iterable[str]) -> set[str]:
        """Those topics, and all whose records are chosen by theirs."""
        found = list(topics)
        for parent in found:
            children = {link.child.topic for link in self.links if link.selects and link.parent.topic == parent}
            found += children.difference(found)
        return set(found)

    def erased_field(self, topic: str) -> str:
        """The path by which an erasure list reaches that topic: its own, or that of a link."""
        affected = self.with_descendants(erasure.end.topic for erasure in self.erasures)
        ends = [*(it.end for it in self.erasures), *(it.child for it in self.links if it.parent.topic in affected)]
        return next(",".join(end.paths) for end in ends if end.topic == topic)

    def parents_first(self, topics: list[str]) -> list[str]:
        parents = {
            t: [link.parent.topic for link in self.links if link.selects and link.child.topic == t] for t in topics
        }
        return [topic for topic in graphlib.TopologicalSorter(parents).static_order() if topic in parents]


@dataclass
class VerifiedLink:
    link: str  # as --link has it
    source_orphans: int  # records in range that name a parent which the source lacks
    target_orphans: int  # copies that name a parent which the copy lacks
    made: int  # of those, how many the source does not explain


@dataclass
class VerifiedErasure:
    end: str  # the field, as --exclude-entities has it
    in_copy: int  # records in the copy that have one of the list's ids, or a parent that has


class Verdict(IntEnum):
    """On one record."""

    LEFT_OUT = 0
    CHOSEN = 1
    LATEST = 2  # chosen, and the last value of its key in a compacted topic
    UNDECIDED = 3


IS_COPIED = [verdict in (Verdict.CHOSEN, Verdict.LATEST) for verdict in Verdict]
VERDICTS_PER_CHUNK = 1 << 14
SEPARATOR = "\x1f"  # between the parts of an id that has several fields
HIDDEN = "***"  # in place of a condition's values


@dataclass(frozen=True, repr=False)
class ErasureList:
    """As it was read. Its ids are never stored or printed."""

    end: End  # the topic may be a glob
    file: str
    sha256: str
    lines: bytes  # the file's lines in UTF-8, each cleaned to its id or to nothing; one text, since a list may be huge
