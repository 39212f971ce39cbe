"""What --resume needs. This is the state file's format, so rename and remove nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from kclone.model.choices import Choices
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Finding
from kclone.model.guard import Digest
from kclone.model.plan import TopicPlan
from kclone.model.ranges import OffsetRange, Ranges
from kclone.model.records import Part

STATE_VERSION = 1
CHECKPOINT_RECORDS = 250_000
MOST_REPEATS = CHECKPOINT_RECORDS + 1000  # of one task in one crash


@dataclass(frozen=True)
class DataFile:
    path: str  # within the snapshot's folder
    size: int  # in bytes
    sha256: str  # of its bytes
    records: int  # how many it holds
    ranges: list[OffsetRange]  # the source's offsets of those records
    newest: int  # their latest timestamp


@dataclass(frozen=True)
class UsedSchema:
    part: Part
    id: int
    guid: UUID | None  # if records name it so


@dataclass
class Exported:
    """What an export has written of one topic."""

    files: list[DataFile] = field(default_factory=list)
    schemas: set[UsedSchema] = field(default_factory=set)


@dataclass
class Checkpoint:
    """Records that the target has acknowledged, or is about to commit."""

    positions: dict[int, int]  # by partition, the next offset to read
    counts: CopiedTopic  # since the checkpoint before
    token: int = 0  # committed in the same transaction, so the target can tell later whether the commit happened
    epochs: dict[int, int] = field(default_factory=dict)  # by partition, the leader epoch of the last record read
    exported: Exported | None = None
    others: list["Checkpoint"] = field(default_factory=list)  # under --follow, other topics' in the same commit
    held_back: Ranges = field(default_factory=dict)  # under --follow, records that must pass preflight first
    digest: Digest | None = None
    findings: list[Finding] = field(default_factory=list)  # the guard's; with one that is not accepted, the run halts
    seconds_left: float | None = None  # of a replay


@dataclass
class CopyTask:
    """Whole partitions, which one worker copies."""

    remaining: dict[str, Ranges]  # by topic
    in_doubt: Checkpoint | None = None  # prepared, and perhaps committed


@dataclass(kw_only=True, repr=False)
class State:
    version: int = STATE_VERSION
    owner: str  # names this run in the topic lock
    started: str
    salt: bytes | None  # None if the user gave a secret
    fingerprints: dict[str, str]  # of all that must not change between attempts
    planned: Sequence[TopicPlan]
    copied: list[CopiedTopic]
    # By topic, all that the run covers. It starts as planned, and moves with a compacted topic or with --follow.
    ranges: dict[str, Ranges] = field(default_factory=dict)
    skipped: Sequence[str] = ()  # the new topics that preflight left out
    units: list[CopyTask] = field(default_factory=list)
    is_prepared: bool = False  # the target topics are ready, and must not be emptied again
    target_ids: dict[str, str] = field(default_factory=dict)  # by name, Kafka's id of each prepared topic
    attempts: int = 0
    days_to_now: int = 0
    moved_by: int = 0  # for --from-now, in milliseconds
    choices: Choices = field(default_factory=Choices)
    entities: Mapping[str, int] = field(default_factory=dict)  # by compacted topic, the live keys that were chosen
    resumed_at: list[dict[str, dict[int, int]]] = field(default_factory=list)  # the target's ends at each resume
    has_unnoted_resumes: bool = False  # `resumed_at` lacks some
    clean_stops: int = 0  # the attempts that ended at a checkpoint, and so left nothing to repeat
    is_reconciled: bool = False  # the copy has passed its last check; tombstones, verify and step 6 are left
    epochs: dict[str, dict[int, int]] = field(default_factory=dict)  # by topic, as in its latest checkpoints
    accepted: list[Finding] = field(default_factory=list)  # the risks of the first attempt, for the report
    digests: dict[str, Digest] = field(default_factory=dict)  # by source topic, of what checkpoints have counted
    exported: dict[str, Exported] = field(default_factory=dict)  # by source topic
