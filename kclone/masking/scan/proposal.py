"""The rule that scan proposes for one field."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.rules.paths import quote

HARMLESS = "harmless"
UNDECIDED = ""  # no rule is written, so `unlisted fail` stops the run until a person has decided


class Line(NamedTuple):
    path: str
    action: str
    proposal: "Proposal"


@dataclass(eq=False)
class Proposal:
    profile: TopicProfile
    field: UnlistedField
    action: str = HARMLESS
    remark: str = ""
    needs_review: bool = False
    is_settled: bool = False  # its action does not depend on any evidence
    part: str = ""  # a regex: the action is only for its matches
    otherwise: str = HARMLESS  # for a text with no match; most such regexes leave out only what is harmless
    refused: set[str] = dataclasses.field(default_factory=set)  # the actions that preflight has found fault with
    accepts: set[str] = dataclasses.field(default_factory=set)  # the warnings that no other action would avoid
    stands_for: "list[Proposal]" = dataclasses.field(default_factory=list)  # those of a pair's keys that share its line

    @property
    def topic(self) -> str:
        return self.profile.spec.topic

    @property
    def masks(self) -> bool:
        return self.action not in (HARMLESS, UNDECIDED)

    @property
    def confidence(self) -> str:
        return "" if not self.masks else "high" if self.field.evidence and self.field.evidence.is_sure else "low"

    def lines(self) -> Iterator[Line]:
        when = f" when={quote(self.field.condition)}" if self.field.condition else ""
        if self.part:
            yield Line(self.field.path, f"{self.action} part={quote(self.part)}{when}", self)
        yield Line(self.field.path, (self.otherwise if self.part else self.action) + when, self)

    @property
    def rules(self) -> list[str]:
        """Empty if it is undecided."""
        return [f"{self.topic}:{path} {action}" for path, action, _ in self.lines() if self.action]
