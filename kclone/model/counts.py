"""What became of one topic's records. State files and reports store it, so rename and remove nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kclone.errors import Rejected
from kclone.model.findings import RecordOffset
from kclone.model.ranges import OffsetRange, count_offsets_in
from kclone.model.records import Batch, Part

TargetState = Literal["unknown", "untouched", "empty", "partial", "copied", "removed"]
ReadBack = Literal["", "contents", "contents and order"]

_LISTED_REJECTIONS = 1000
_LISTED_MESSAGES = 10
_SUMMED = (
    "read",
    "copied",
    "rejected",
    "filtered",
    "guarded",
    "by_kernel",
    "unknown_fields_removed",
    "timestamps_changed",
    "unlisted_hits",
    "missed_before",
    "repeated",
    "tombstones",
    "entities",
)


@dataclass
class RuleHits:
    line: int  # in the rules file
    path: str  # as the rule has it
    action: str  # with its options
    hits: int = 0  # how many values it replaced
    in_python: int = 0  # how many records entered Python because the kernel could not apply this rule


@dataclass
class Rejections:
    reason: str  # a code from the troubleshooting page
    message: str  # what was wrong with the records
    count: int = 0  # how many were rejected
    positions: list[RecordOffset] = field(default_factory=list)  # the first 1,000, on the source
    hint: str = ""  # what to do


@dataclass
class CopiedTopic:
    source: str  # the topic's name on the source
    target: str  # its name on the target
    read: int = 0  # records read, in all the run's attempts
    copied: int = 0  # acknowledged by the target
    rejected: int = 0  # left out, because they could not be masked or written
    filtered: int = 0  # left out by a subset, a filter, a link or an erasure list, or by their timestamp
    rules: list[RuleHits] = field(default_factory=list)  # each rule that masks
    rejections: list[Rejections] = field(default_factory=list)  # by reason
    lost: list[OffsetRange] = field(default_factory=list)  # deleted from the source before they were read
    unknown_fields_removed: int = 0  # records that lost unknown Protobuf fields
    timestamps_changed: int = 0  # records whose timestamp could not be kept
    unlisted_hits: int = 0  # values that --unlisted mask nulled or blanked
    unlisted_fields: list[str] = field(default_factory=list)  # the fields that --unlisted applied to
    schema_ids: dict[int, int] = field(default_factory=dict)  # from the source's ids to the target's
    schema_ids_by_part: dict[Part, dict[int, int]] = field(default_factory=dict)  # keys and values may get two ids
    target_ranges: list[OffsetRange] = field(default_factory=list)  # where this run's records are
    target_state: TargetState = "unknown"  # what the target topic held when the run ended
    repeated: int = 0  # written twice, because of a resume without transactions
    expired: int = 0  # offsets that the target's retention deleted before the run ended
    unchecked: list[str] = field(default_factory=list)  # what could not be checked at the end, and why
    by_kernel: int = 0  # records that the native kernel masked or copied without entering Python
    missed_before: int = 0  # records that the snapshot's export, or an interrupted --incremental run, left out
    groups: dict[str, dict[int, int]] = field(default_factory=dict)  # by group and partition, its target offset
    tombstones: int = 0  # written for keys that left or were erased, after `target_ranges`
    entities: int = 0  # of a compacted topic under a link or filter, the chosen keys whose last value was read
    superseded: int = 0  # chosen keys whose last value was compacted away before it could be read
    guarded: int = 0  # copies that the guard compared and searched before they were written
    read_back: ReadBack = ""  # what the digest of the target's records showed to be as written; empty if not checked

    @property
    def missed(self) -> int:
        return self.rejected + count_offsets_in(self.lost) + self.missed_before + self.superseded

    @property
    def is_whole(self) -> bool:
        return not (self.missed or self.expired)

    def reject(self, rejection: Rejected, partition: int, offset: int) -> None:
        group = self._group(rejection.reason.code, rejection.message, rejection.reason.fix)
        self.rejected += 1
        group.count += 1
        if len(group.positions) < _LISTED_REJECTIONS:
            group.positions.append(RecordOffset(partition, offset))

    def reject_from(self, batch: Batch, rejections: Mapping[int, Rejected]) -> Batch:
        """Counts the records at those indexes, and gives the batch without them."""
        for index, rejection in rejections.items():
            self.reject(rejection, batch.partitions[index], batch.offsets[index])
        return batch.without(rejections) if rejections else batch

    def add(self, more: "CopiedTopic") -> None:
        for name in _SUMMED:
            setattr(self, name, getattr(self, name) + getattr(more, name))
        for rule, other in zip(self.rules, more.rules, strict=True):
            rule.hits += other.hits
            rule.in_python += other.in_python
        for rejections in more.rejections:
            group = self._group(rejections.reason, rejections.message, rejections.hint)
            group.count += rejections.count
            group.positions += rejections.positions[: _LISTED_REJECTIONS - len(group.positions)]
            group.positions.sort()
        self.lost += more.lost
        self.unlisted_fields = sorted({*self.unlisted_fields, *more.unlisted_fields})
        self.schema_ids |= more.schema_ids
        for part, ids in more.schema_ids_by_part.items():
            self.schema_ids_by_part[part] = self.schema_ids_by_part.get(part, {}) | ids
        for name, offsets in more.groups.items():  # a later attempt notes its own first record too
            self.groups[name] = offsets | self.groups.get(name, {})

    def _group(self, reason: str, message: str, hint: str) -> Rejections:
        if all(group.reason != reason for group in self.rejections):
            self.rejections.append(Rejections(reason, message, hint=hint))
        group = next(group for group in self.rejections if group.reason == reason)
        if message != group.message:  # it names another field
            messages = dict.fromkeys([*group.message.split("; "), *message.split("; ")])
            group.message = "; ".join(list(messages)[:_LISTED_MESSAGES])
        return group
