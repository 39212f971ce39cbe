"""A job, split into the small groups of options that the steps need. The flags' help explains each."""

import fnmatch
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kclone.model.choices import ErasureList, Link
from kclone.model.codes import Code
from kclone.model.findings import WHOLE_VALUE, Finding
from kclone.model.guard import GuardMode
from kclone.model.ranges import Scope

T = TypeVar("T")
TOPIC_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")
TOPIC_CONFIG = re.compile(r"(?:([^\s:=]+)\s*:\s*)?([A-Za-z][\w.-]*)\s*=\s*(.*)")
THE_RANGE = "the range"  # what a fingerprint calls the range flags together
# One decision about a field settles what preflight, the guard and verify say of it.
_ALSO_ACCEPTED_BY = {
    Code.VALUE_ELSEWHERE.code: Code.LEAK.code,
    Code.PERSONAL_DATA.code: Code.FIELD_LOOKS_PERSONAL.code,
}


def parse_accept(text: str) -> tuple[str, str, str]:
    """The code, the topic and the path. One that is left out is empty."""
    code, topic, path = (part.strip() for part in [*text.split(":", 2), "", ""][:3])
    return code.lower(), topic, path


def for_topic(by_pattern: Mapping[str, T], topic: str) -> T | None:
    """The entry for that very name, or else for the first glob that matches it."""
    by_glob = (entry for pattern, entry in by_pattern.items() if fnmatch.fnmatchcase(topic, pattern))
    return by_pattern.get(topic, next(by_glob, None))


@dataclass(frozen=True)
class TopicOptions:
    topic: tuple[str, ...]
    exclude: tuple[str, ...]
    prefix: str
    renamed: dict[str, str]
    scopes: dict[str, Scope]  # by topic name or glob; the job's own is under *
    subset_by: list[tuple[str, str]]  # a topic name or glob, and a path
    shares: dict[str, float] = field(default_factory=dict)  # by topic name or glob

    def target_name(self, topic: str) -> str:
        return self.renamed.get(topic, self.prefix + topic)

    def scope(self, topic: str) -> Scope:
        scope, share = for_topic(self.scopes, topic) or Scope(), for_topic(self.shares, topic)
        return (
            scope
            if share in (None, scope.percent)
            else replace(scope, percent=share or 0, written=f"{scope.written}{share}")
        )

    def subset_path(self, topic: str) -> str:
        return next((path for pattern, path in self.subset_by if fnmatch.fnmatchcase(topic, pattern)), "")


@dataclass(frozen=True, repr=False)
class ChoiceOptions:
    links: list[Link] = field(default_factory=list)
    where: list[tuple[str, str]] = field(default_factory=list)  # a topic name or glob, and a condition
    erasures: list[ErasureList] = field(default_factory=list)
    written: str = ""  # a hash of all that, the same every night unless one of them is changed


@dataclass(frozen=True)
class MaskingOptions:
    rules_file: str | None = None
    rules_text: str = ""
    unlisted: str = "keep"
    keep_unknown_fields: bool = False
    raw: bool = False
    days_to_now: int = 0  # for shift by=to-now; preflight works it out
    rules_file_sha256: str = ""
    moved_by: int = 0  # for --from-now, in milliseconds; likewise
    is_restamped: bool = False  # a replay gives each record the time at which it is sent


@dataclass(frozen=True)
class WriteOptions:
    if_exists: str
    partitioning: str
    confirm_target: str
    is_transactional: bool
    workers: int | None
    spark: str
    max_rate: int | None
    max_rejects: int | None
    is_incremental: bool = False
    follow: bool = False
    groups: tuple[str, ...] = ()
    tombstone_missing: bool = False
    topic_config: tuple[str, ...] = ()
    speed: str = ""  # of a replay: max, or a multiple such as 10x
    from_now: bool = False

    def configs_for(self, topic: str) -> dict[str, str]:
        """By the source's name for it. An empty value leaves that config out. A topic's own win over those for all."""
        given = sorted(filter(None, map(TOPIC_CONFIG.fullmatch, self.topic_config)), key=lambda item: bool(item[1]))
        return {item[2].lower(): item[3] for item in given if fnmatch.fnmatchcase(topic, item[1] or "*")}


@dataclass(frozen=True)
class CheckOptions:
    sample: int
    preview: int
    strict: bool
    accept: tuple[str, ...]
    allow_unused_rules: bool
    verify: bool
    verify_records: int
    guard: str  # as it was given, so perhaps empty
    guard_mode: GuardMode

    def blocks(self, findings: list[Finding]) -> bool:
        """It first marks the findings that --accept covers.

        A skipped topic and the gaps of earlier runs do not hold up the copy. The exit code reports them.
        """
        self.mark_accepted(findings)
        if self.strict:
            waived = Code.TOPIC_SKIPPED.code
            return any(item.severity != "note" and not item.accepted and item.code != waived for item in findings)
        return any(item.severity == "error" and item.code != Code.INCREMENTAL_GAPS.code for item in findings)

    def mark_accepted(self, findings: list[Finding]) -> None:
        for item in findings:
            if self.accepts(item.code, item.topic, item.paths):
                item.accept()

    def accepts(self, code: str, topic: str | None, paths: Sequence[str] = ()) -> bool:
        """Whether --accept covers a finding: as a whole, or for every field that it names."""
        accepted_paths = {
            its_path
            for its_code, its_topic, its_path in map(parse_accept, self.accept)
            if its_code in (code, _ALSO_ACCEPTED_BY.get(code)) and fnmatch.fnmatchcase(topic or "", its_topic or "*")
        }
        return "" in accepted_paths or all(is_among(path or WHOLE_VALUE, accepted_paths) for path in paths or [""])


def is_among(path: str, written: Collection[str]) -> bool:
    """A finding spells out the fields of a recursive type, for which a rule has `a.**.b`."""
    ends = (text.partition(".**.")[::2] for text in written if ".**." in text)
    return path in written or any(path.startswith(f"{start}.") and path.endswith(f".{end}") for start, end in ends)


@dataclass(frozen=True, repr=False)
class BindingFlags:
    """The values that a run must share with the one that it carries on, by what a message calls each."""

    for_resume: Mapping[str, str]
    for_increments: Mapping[str, str]


@dataclass(frozen=True)
class Options:
    topics: TopicOptions
    masking: MaskingOptions
    writing: WriteOptions
    checks: CheckOptions
    choices: ChoiceOptions
    binding: BindingFlags
