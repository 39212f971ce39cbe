"""A snapshot's manifest. This is its format: add to it, but rename and remove nothing.

The comment beside each field is its entry in docs/snapshots.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import UUID

from kclone.model.findings import Finding
from kclone.model.guard import GuardMode
from kclone.model.layout import Layout
from kclone.model.plan import GroupOffsets, KeyFacts
from kclone.model.ranges import OffsetRange
from kclone.model.records import Part
from kclone.model.report import Verification
from kclone.model.schemas import Bare
from kclone.model.state import DataFile
from kclone.model.topic_configs import TopicConfig

SNAPSHOT_VERSION = 1


@dataclass(frozen=True)
class StoredReference:
    name: str  # what the schema calls it
    subject: str  # in the source's registry
    version: int  # in that subject
    schema: int  # an index into `schemas`, always an earlier one


@dataclass(frozen=True)
class StoredSchema:
    type: str  # AVRO, JSON or PROTOBUF
    text: str  # with any into= fields
    references: list[StoredReference]  # the schemas that it imports
    metadata: dict[str, Any] | None  # less the sensitive properties
    rule_set: dict[str, Any] | None  # as the source's registry has it
    bare: Bare | None = None  # if it is from --schema: the Protobuf `message`, or in base64 the single-object `header`


@dataclass(frozen=True, kw_only=True)
class SnapshotTopic:
    name: str  # after the export's --prefix or --rename
    source: str  # its name on the source
    partitions: int  # how many the source's topic had
    configs: dict[str, TopicConfig] | None  # those that a copy gets; null if the export could not read them
    ranges: list[OffsetRange]  # the source's offsets that the export read
    records: int  # in all its files
    missed: int  # records that the export rejected, and offsets that the source deleted first
    record_bytes: int  # the sample's average
    layout: Layout  # how `key` and `value` are written, with the versions of their subjects
    schemas: dict[Part, list[int]]  # for each of those versions, an index into `schemas`
    guids: dict[UUID, int]  # the id of each schema that a record names by GUID
    keys: KeyFacts  # what restore needs to place the keys
    unhashed_bytes: int  # the end of each key that does not count for its partition
    groups: GroupOffsets  # by group and partition, the source's committed offsets
    files: list[DataFile]  # a partition's records are in this order


@dataclass(frozen=True, kw_only=True)
class Manifest:
    version: int = SNAPSHOT_VERSION  # of this format
    kind: Literal["snapshot"] = "snapshot"
    id: str  # new with every export
    kclone: str  # the release that wrote it
    started: str  # when the export began, in ISO 8601
    source_cluster_id: str  # so that restore can refuse to overwrite the source's topics
    source_registry: str  # its address, for the same reason
    source_subjects: list[str]  # likewise
    rules_hash: str | None  # as in the export's report; null if nothing is masked
    stable_pseudonyms: bool  # a secret was given
    partitioning: str  # the export's --partitioning, which is restore's default
    skipped: Sequence[str]  # new topics that were left out for lack of rules
    verification: Verification | None  # the export's --verify, or a later verify that found a leak
    guard: GuardMode = "off"  # the export's --guard, if that checked every record
    accepted: list[Finding] = field(default_factory=list)  # the risks that the export accepted; restore reports them
    compatibility: dict[str, str] = field(default_factory=dict)  # by subject, its level on the source
    schemas: list[StoredSchema]  # each comes after those that it refers to
    topics: list[SnapshotTopic]  # what it holds
    checksum: str = ""  # SHA-256 of all the other keys, as UTF-8 JSON with sorted keys and no white space
