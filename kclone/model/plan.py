"""What a run will do, as data. Steps 1 and 2 make it, and nothing changes it after that.

Every class here is frozen and every collection is read-only, so the type checker refuses an assignment at any depth.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from kclone.model.choices import Choices
from kclone.model.guard import Learnt
from kclone.model.layout import Layout
from kclone.model.options import CheckOptions, MaskingOptions, WriteOptions
from kclone.model.position import Position
from kclone.model.ranges import OffsetRange, Ranges, as_ranges, count_offsets
from kclone.model.topic_configs import compacts

NEVER = 2.0**62
GroupOffsets = Mapping[str, Mapping[int, int]]  # by consumer group and partition


@dataclass(frozen=True)
class KeyFacts:
    """What decides whether records keep their partition."""

    is_masked: bool = False  # a rule applies to the keys
    is_changed: bool = False  # masking changed the bytes of a sampled key
    is_present: bool = False  # a sampled record has a key
    is_as_java: bool = True  # the source has every sampled key where Java's partitioner puts it


@dataclass(frozen=True)
class TopicPlan:
    """What to read from one topic, and how. State files and reports store it, so rename and remove nothing."""

    source: str  # the topic's name on the source
    target: str  # its name on the target
    ranges: Sequence[OffsetRange]  # the offsets to read
    partitioning: Literal["keep", "hash"] = "keep"  # whether records keep their partition, or are placed by key
    record_bytes: int = 0  # the sample's average
    is_ranged: bool = False  # whether a range flag applies
    since: int | None = None  # in milliseconds since 1970
    until: int | None = None  # likewise, and not included
    subset: float = 100  # the share of entities to copy, in percent
    subset_by: str = ""  # the path that names the entity; empty for the key
    source_id: str = ""  # Kafka's id of the source topic; empty if unknown
    follows_compaction: bool = False  # whether the ranges' ends move on, so that no updated key is missed
    unhashed_bytes: int = 0  # the end of each key that does not count for its partition: a Streams window
    layout: Layout | None = None  # how `key` and `value` are written; null if the first release made the plan
    keys: KeyFacts = KeyFacts()  # what preflight saw of the keys
    groups: GroupOffsets = field(default_factory=dict)  # with --groups, their committed offsets on the source

    @property
    def spans(self) -> Ranges:
        return as_ranges(self.ranges)

    @property
    def offsets(self) -> int:
        return count_offsets(self.spans)


@dataclass(frozen=True)
class Destination:
    """A target topic, as it is or will be."""

    partitions: int
    configs: Mapping[str, str]
    exists: bool
    holds_records: bool = False
    to_empty: bool = False
    changes: Mapping[str, str] = field(default_factory=dict)  # the configs that replace and --topic-config set
    expires_at: float = NEVER  # from this time, its retention may delete some of the copy
    keeps_old: bool = False  # for tombstones: its records are deleted after the copy, and not before
    position: Position | None = None  # --incremental carries on from here
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # for the position that --incremental will write

    @property
    def is_compacted(self) -> bool:
        return compacts(self.configs)

    @property
    def is_expiring(self) -> bool:
        return time.time() >= self.expires_at

    @property
    def has_copies(self) -> bool:
        """Whether earlier increments wrote records, whose keys must stay where they are."""
        return bool(self.position and (self.position.copied or count_offsets(self.position.target)))

    @property
    def largest_batch(self) -> int:
        return int(self.configs.get("max.message.bytes", 1_048_588))


@dataclass(frozen=True)
class ListedRecords:
    """What a snapshot's manifest says of one topic."""

    held: int
    missed: int  # by its export


@dataclass(frozen=True, kw_only=True)
class Plan:
    """It holds no secret, no credential and no record."""

    job_id: str
    masking: MaskingOptions
    writing: WriteOptions
    checks: CheckOptions
    workers: int
    topics: Sequence[TopicPlan]
    destinations: Mapping[str, Destination]  # by the source topic's name
    run_id: str  # new with every plan
    made_at: float  # before any offset was taken, in seconds since 1970
    choices: Choices
    skipped: Sequence[str]  # new topics that are left out until they have rules
    unsampled: Sequence[str]  # topics that had no record to check the rules on
    listed: Mapping[str, ListedRecords]  # by topic, if the source says what it holds
    entities: Mapping[str, int] = field(default_factory=dict)  # by compacted topic, the live keys that were chosen
    learnt: Learnt | None = None  # None if the guard is off, or nothing is masked

    @property
    def ranges(self) -> dict[str, Ranges]:
        return ranges_of(self.topics)

    def transactional_id(self, task: int) -> str:
        return task_name(self.job_id, task)


def task_name(job_id: str, task: int) -> str:
    """Its transactional id, and the name of its consumer group on the target."""
    return f"kclone-{job_id}-{task}"


def ranges_of(topics: Sequence[TopicPlan]) -> dict[str, Ranges]:
    return {topic.source: topic.spans for topic in topics}


def partition_costs(topics: Sequence[TopicPlan], ranges: Mapping[str, Ranges]) -> list[tuple[int, str, int]]:
    """Cost, topic and partition, the largest cost first. A record costs as much as 1,000 bytes, plus its size."""
    costs = (
        ((end - start) * (topic.record_bytes + 1000), topic.source, partition)
        for topic in topics
        for partition, (start, end) in ranges.get(topic.source, {}).items()
        if start < end
    )
    return sorted(costs, reverse=True)
