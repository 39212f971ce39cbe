"""The results of the commands. This is the JSON format too: add to it freely, but rename and remove nothing.

The comment beside each field is its entry in docs/report.md.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from kclone.model.choices import Choices, VerifiedErasure, VerifiedLink
from kclone.model.codes import CLEAR_DATA, WRONG_COPY, Code
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Finding
from kclone.model.guard import GuardMode
from kclone.model.plan import TopicPlan
from kclone.model.ranges import Ranges, as_entries

FORMAT_VERSION = 1
FieldStatus = Literal["masked", "kept", "unreviewed"]


@dataclass
class PlannedField:
    path: str  # as a rule would write it
    status: FieldStatus  # unreviewed: no rule covers it
    lines: list[int]  # of the rules that apply to it
    opaque: str = ""  # its type, if it is not masked and kclone cannot see into it


@dataclass
class PlannedRule:
    line: int  # in the rules file
    path: str  # as the rule has it
    action: str  # with its options
    fields: list[str]  # the fields that it applies to
    matched: int  # sampled records in which it replaced a value
    preview: list[str] = field(default_factory=list)  # masked values, with --preview

    @property
    def masks(self) -> bool:
        return self.action.split()[0] not in ("keep", "harmless")


@dataclass(frozen=True)
class PlannedTopic(TopicPlan):
    """A topic's plan, with what preflight saw of it."""

    creates_target: bool = False  # the target topic does not exist yet
    empties_target: bool = False  # replace will delete its records
    continues: bool = False  # --incremental carries on from the last run
    formats: list[str] = field(default_factory=list)  # with their subjects and versions
    sampled: int = 0  # records in the sample
    rules: list[PlannedRule] = field(default_factory=list)  # the rules for this topic
    fields: list[PlannedField] = field(default_factory=list)  # every field of its values, keys and headers

    @property
    def paths(self) -> list[str]:
        """Those that a schema, a rule or the sample has, and which are therefore no data."""
        return [item.path for items in (self.fields, self.rules) for item in items]


@dataclass(frozen=True)
class GuardSummary:
    mode: GuardMode = "off"  # the value of --guard; off for a release that had no guard
    first_pass: int = 0  # records that it checked before the target was touched
    originals: int = 0  # different masked values that were distinctive enough to search for
    vocabulary: int = 0  # of those, how many stand in the kept text of so many records that they are no leak
    limits: Sequence[str] = ()  # what it could not see in this run
    vocabulary_in: Sequence[str] = ()  # the fields that hold the vocabulary, as TOPIC:PATH


@dataclass(frozen=True, kw_only=True)
class Preflight:
    version: int = FORMAT_VERSION  # of this format
    kind: Literal["preflight"] = "preflight"
    ok: bool  # nothing blocks the run
    source: str  # bootstrap servers, or the snapshot's folder
    target: str  # likewise
    source_cluster_id: str  # Kafka's own; for a snapshot, its folder
    target_cluster_id: str  # likewise; --confirm-target takes it
    rules_file: str | None  # null if nothing is masked
    rules_hash: str  # SHA-256 of the rules as understood, so comments and spacing do not count
    rules_file_sha256: str = ""  # of the file's bytes, as sha256sum prints it
    stable_pseudonyms: bool  # a secret was given
    unlisted: str  # the value of --unlisted
    partitioning: str = "auto"  # the value of --partitioning
    days_to_now: int = 0  # how far `shift by=to-now` moves a value
    moved_by: int = 0  # how far `restore --from-now` moves each timestamp, in milliseconds
    is_restamped: bool = False  # with --speed too, each record has the time at which it was sent in place of that
    workers: int  # how many the run will use
    topics: Sequence[PlannedTopic]  # the plan
    findings: list[Finding]  # errors, risks, warnings and notes
    skipped: Sequence[str] = ()  # new topics that are left out until they have rules
    choices: Choices = field(default_factory=Choices)  # links, filters and erasure lists
    guard: GuardSummary = GuardSummary()  # what the guard learnt

    @property
    def exit_code(self) -> int:
        return 0 if self.ok else 3

    @property
    def has_gaps(self) -> bool:
        """Whether the copy will lack something, however well the run goes."""
        gaps = (item for item in self.findings if item.code == Code.INCREMENTAL_GAPS.code)
        return bool(self.skipped) or any(not item.accepted for item in gaps)

    def covering(self, ranges: Mapping[str, Ranges]) -> "Preflight":
        """With those ranges in place of the planned ones, for the topics that they name."""
        topics = [replace(it, ranges=as_entries(ranges.get(it.source, it.spans))) for it in self.topics]
        return replace(self, topics=topics)


@dataclass(frozen=True)
class Failure:
    message: str  # the cause
    hint: str = ""  # what to do


@dataclass
class VerifiedTopic:
    source: str  # the topic's name on the source
    target: str  # its name on the target
    sampled: bool = False  # only in the reports of 0.1.0, which compared a sample of a large topic
    source_records: int = 0  # in the run's range
    source_lost: int = 0  # read by the run, and since deleted from the source
    target_records: int = 0  # at the offsets that the run wrote
    compared: int = 0  # copies that were compared and searched
    decoded: int = 0  # of those, how many the formats' own libraries decoded


@dataclass
class Verification:
    ok: bool  # there is no problem
    topics: list[VerifiedTopic]  # what was covered
    originals: int  # masked values that were distinctive enough to search for
    problems: list[Finding]  # errors and risks, and under --strict warnings, that were not accepted
    warnings: list[Finding] = field(default_factory=list)  # the other warnings, and the accepted risks
    links: list[VerifiedLink] = field(default_factory=list)  # the orphans of each --link
    erasures: list[VerifiedErasure] = field(default_factory=list)  # for each --exclude-entities

    @property
    def clear_data(self) -> list[Finding]:
        """The problems which mean that personal data is on the target."""
        return [problem for problem in self.problems if problem.code in CLEAR_DATA]


@dataclass(frozen=True)
class SnapshotSummary:
    location: str  # its folder or URL
    id: str  # new with every export
    started: str  # when the export began
    rules_hash: str | None  # of the rules that masked it; null if it is not masked
    is_verified: bool  # the export had --verify, which passed
    guard: GuardMode = "off"  # the export's --guard


@dataclass(frozen=True)
class Outline:
    """What the next report is compared with."""

    started: str  # when that run began
    status: str  # its verdict
    guard: str  # the value of --guard
    secret_id: str  # as in its report
    rules_hash: str  # as in its report
    fields: dict[str, dict[str, str]]  # by topic and path, what was done to each field
    accepted: list[str]  # each accepted risk, as --accept names it


@dataclass(kw_only=True)
class Report:
    version: int = FORMAT_VERSION  # of this format
    kind: Literal["run", "export", "restore"] = "run"  # the command
    kclone: str = ""  # the release that made the run
    status: Literal["whole", "incomplete", "blocked", "failed", "stopped", "unsound", "halted"] = (
        "failed"  # the verdict
    )
    exit_code: int = 1  # the process's
    started: str = ""  # in ISO 8601
    seconds: float = 0.0  # how long it took
    run_by: str = ""  # the user and the host
    authorised_by: str = ""  # the value of --authorised-by
    secret_id: str = ""  # the same for the same secret; slow to compute, so that it is no help in guessing one
    error: Failure | None = None  # why it failed
    resumable: bool = False  # --resume can carry it on
    copy_finished: bool = False  # even if the verification after it did not; `kclone verify` needs this
    attempts: int = 0  # 1, and one more for each resume
    exactly_once: bool = False  # it wrote in transactions
    incremental: bool = False  # it had --incremental or --follow
    topics: list[CopiedTopic] = field(default_factory=list)  # what was copied
    preflight: Preflight | None = None  # null if preflight could not finish
    verification: Verification | None = None  # null without verify
    findings: list[Finding] = field(default_factory=list)  # what only the run itself could find
    engine: Literal["native", "python"] = "python"  # native if it had the kernel; each topic has `by_kernel`
    snapshot: SnapshotSummary | None = None  # the one that was written or restored
    previous: Outline | None = None  # of the report that this one replaced

    @property
    def accepted_risks(self) -> list[Finding]:
        planned = self.preflight.findings if self.preflight else []
        verified = self.verification.warnings if self.verification else []
        return [item for item in (*planned, *self.findings, *verified) if item.risk and item.accepted]

    @property
    def problems(self) -> list[Finding]:
        """What reading the copy back, and verify, have found wrong with it."""
        read_back = (item for item in self.findings if item.code in WRONG_COPY and item.side == "target")
        return [*read_back, *(self.verification.problems if self.verification else ())]

    def conclude(self) -> None:
        """Sets the verdict of a run that reached its end."""
        self.copy_finished, self.error = True, None
        if self.problems:
            self.status, self.exit_code = "unsound", 3
        elif not all(topic.is_whole for topic in self.topics) or (self.preflight and self.preflight.has_gaps):
            self.status, self.exit_code = "incomplete", 4
        else:
            self.status, self.exit_code = "whole", 0


@dataclass
class ScannedField:
    path: str  # as a rule would write it
    action: str  # the action that scan proposes; empty if none fits, and a person must decide
    remark: str  # why
    needs_review: bool = False  # it needs a person's decision; such lines come first
    confidence: str = ""  # that a masked field is personal: high or low


@dataclass
class ScannedTopic:
    source: str  # the topic's name
    formats: list[str]  # with their subjects and versions
    sampled: int  # records in the sample
    fields: list[ScannedField] = field(default_factory=list)  # in the order that their rules must have
    unsettled: list[str] = field(default_factory=list)  # what preflight will find, and no other rule would mend


@dataclass(kw_only=True)
class Scan:
    version: int = FORMAT_VERSION  # of this format
    kind: Literal["scan"] = "scan"
    adds_to: str | None  # the rules file that covers the other fields
    topics: list[ScannedTopic]  # the proposed rules
    findings: list[Finding]  # about topics and schemas
    links: list[str] = field(default_factory=list)  # suggestions for --link
