"""How a topic's keys and values are written. Preflight works it out once; the run, a resume and verify read it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from kclone.model.records import Part

Content = Literal["", "change events", "schema history", "heartbeats"]


class Framed(StrEnum):
    """How many of the payloads start with a schema id."""

    NONE = "none"
    SOME = "some"
    ALL = "all"


class Plain(StrEnum):
    """How to read the payloads that have no schema id."""

    JSON = "json"
    TEXT = "text"  # or JSON, for a payload that is a JSON document
    INT = "int"  # 4 bytes
    LONG = "long"  # 8 bytes


@dataclass(frozen=True)
class PlannedVersion:
    subject: str  # in the source's registry
    number: int  # the version in that subject; 0 for a schema that no subject lists
    id: int  # the source's schema id
    deleted: bool = False  # soft-deleted in the source's registry
    in_use: bool = False  # a sampled record has it


@dataclass(frozen=True, kw_only=True)
class PartLayout:
    framing: Framed = Framed.NONE  # how many payloads start with a schema id
    plain: Plain | None = Plain.TEXT  # how to read the others; if null, a rule rejects them
    versions: tuple[PlannedVersion, ...] = ()  # every version of its subjects
    type_names: tuple[str, ...] = ()  # the record types seen in the sample
    is_binary: bool = False  # the sample is in some other binary format, so a payload looks framed only by chance
    is_tagged: bool = False  # its subjects have a tag that a rule names
    has_longs: bool = False  # the sample has 8-byte integers, which may look framed too
    window_bytes: int = 0  # after each key of a windowed topic of Kafka Streams or ksqlDB
    content: Content = ""  # what Debezium writes in the values

    @property
    def schema_ids(self) -> frozenset[int]:
        return frozenset(version.id for version in self.versions)


Layout = Mapping[Part, PartLayout]  # for keys and for values
