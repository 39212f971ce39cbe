"""What preflight and run report. This is the JSON format too: add to it freely, but rename and remove nothing."""

from dataclasses import dataclass, field
from typing import Literal

FORMAT_VERSION = 1
LISTED_REJECTIONS = 1000

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    severity: Severity
    code: str
    message: str
    hint: str = ""
    topic: str | None = None
    line: int | None = None
    rule: str | None = None
    schema_versions: tuple[str, ...] = ()


@dataclass
class PlannedRule:
    line: int
    path: str
    action: str
    fields: list[str]
    matched: int  # sampled records in which it replaced a value
    preview: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PlannedRange:
    partition: int
    start: int
    end: int  # the first offset that is not copied


@dataclass
class PlannedTopic:
    source: str
    target: str
    ranges: list[PlannedRange]
    creates_target: bool = False
    partitioning: Literal["keep", "hash"] = "keep"
    formats: list[str] = field(default_factory=list)
    sampled: int = 0
    rules: list[PlannedRule] = field(default_factory=list)
    empties_target: bool = False
    record_bytes: int = 0  # the sample's average
    is_ranged: bool = False
    since: int | None = None  # milliseconds since 1970
    until: int | None = None
    subset: float = 100
    subset_by: str = ""

    @property
    def spans(self) -> dict[int, tuple[int, int]]:
        return {span.partition: (span.start, span.end) for span in self.ranges}

    @property
    def offsets(self) -> int:
        return sum(span.end - span.start for span in self.ranges)


@dataclass(kw_only=True)
class Preflight:
    version: int = FORMAT_VERSION
    kind: Literal["preflight"] = "preflight"
    ok: bool
    source: str
    target: str
    source_cluster_id: str
    target_cluster_id: str
    rules_file: str | None
    rules_hash: str
    stable_pseudonyms: bool
    workers: int
    topics: list[PlannedTopic]
    findings: list[Finding]

    @property
    def exit_code(self) -> int:
        return 0 if self.ok else 3


@dataclass
class RuleHits:
    line: int
    path: str
    action: str
    hits: int = 0


@dataclass(frozen=True)
class Position:
    partition: int
    offset: int


@dataclass
class Rejections:
    reason: str
    message: str
    count: int = 0
    positions: list[Position] = field(default_factory=list)  # the first LISTED_REJECTIONS


@dataclass
class CopiedTopic:
    source: str
    target: str
    read: int = 0
    copied: int = 0
    rejected: int = 0
    filtered: int = 0  # left out by --subset, or by their timestamp
    rules: list[RuleHits] = field(default_factory=list)
    rejections: list[Rejections] = field(default_factory=list)
    lost: list[PlannedRange] = field(default_factory=list)  # deleted from the source before they were read
    unknown_fields_removed: int = 0
    timestamps_changed: int = 0
    schema_ids: dict[int, int] = field(default_factory=dict)
    target_ranges: list[PlannedRange] = field(default_factory=list)  # where this run's records are


@dataclass(frozen=True)
class Failure:
    message: str
    hint: str = ""


@dataclass(kw_only=True)
class Report:
    version: int = FORMAT_VERSION
    kind: Literal["run"] = "run"
    status: Literal["whole", "incomplete", "blocked", "failed", "stopped"] = "failed"
    exit_code: int = 1
    started: str = ""
    seconds: float = 0.0
    error: Failure | None = None
    resumable: bool = False
    attempts: int = 0
    exactly_once: bool = False
    topics: list[CopiedTopic] = field(default_factory=list)
    preflight: Preflight | None = None
