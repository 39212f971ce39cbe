"""One line of a rules file, parsed."""

import contextlib
import datetime
import fnmatch
import functools
import hashlib
from dataclasses import dataclass
from decimal import Decimal

from kclone.maskers.declaration import Masker, Options
from kclone.maskers.detectors import DETECTORS
from kclone.maskers.perturbing import SHIFT, TO_NOW, fixed_days
from kclone.maskers.replacing import HARMLESS, KEEP
from kclone.maskers.scrub import SCRUB, kinds_of
from kclone.masking.rules.conditions import Condition
from kclone.masking.rules.paths import Path, parse_path, quote
from kclone.model.fields import READABLE, Kind, Node
from kclone.model.findings import RuleLine
from kclone.model.records import Part


@dataclass(frozen=True, eq=False)
class Rule:
    line: int
    topic: str
    path: Path
    masker: Masker
    options: Options
    condition: str | None = None
    into: str | None = None
    accepted: frozenset[str] = frozenset()  # the warnings that its comment marks as reviewed
    exceptions: tuple[str, ...] = ()  # except=: the values that pass
    when: Condition | None = None  # on the field's own object; where it does not hold, the rule does not match
    only_reads: bool = False  # for the field reader
    is_unlisted: bool = False  # the rule that --unlisted puts after the file's last line
    is_literal: bool = False  # it follows no rename, and skips the types that its action cannot take

    def selects(self, topic: str) -> bool:
        return fnmatch.fnmatchcase(topic, self.topic)

    @property
    def masks(self) -> bool:
        return self.masker is not KEEP and self.masker is not HARMLESS

    @property
    def follows_renames(self) -> bool:
        """Not keep: a review of the old field says nothing about the new one."""
        return self.masks and not self.is_literal

    @property
    def siblings(self) -> tuple[str, ...]:
        return tuple(self.options.get("from", ()))

    @functools.cached_property
    def finds(self) -> frozenset[str]:
        """What an action on free text looks for."""
        return kinds_of(self.options["find"]) if self.masker is SCRUB else frozenset(DETECTORS)

    @property
    def fixed_days(self) -> int | None:
        """For `shift by=`."""
        return fixed_days(self.options) if self.masker is SHIFT else None

    @property
    def shifts_to_now(self) -> bool:
        return self.masker is SHIFT and self.options["by"] == TO_NOW

    @property
    def per(self) -> str:
        """The path that decides how far shift or noise moves a value; `value`; or nothing, for the record's key."""
        return str(self.options.get("per", "")) if self.masker.reads_record_key else ""

    @property
    def per_path(self) -> str:
        return "" if self.per == "value" else self.per

    @functools.cached_property
    def per_sibling(self) -> str | None:
        """The field beside this one that per= may name."""
        path = parse_path(self.per) if self.per_path else None
        is_name = path and path.part is Part.VALUE and len(path.segments) == 1 and len(path.segments[0].names) == 1
        return path.segments[0].text if path and is_name else None

    def view(self, node: Node) -> Node:
        """The type that the action sees: the logical one if it takes that, and otherwise the stored one."""
        logical = node.logical
        return logical if logical and logical.kind in self.masker.takes and not self.strings_only else node

    def excepted(self, node: Node) -> frozenset[object]:
        """The values of except= that are of this type, as an action would get them."""
        found = set()
        for text in self.exceptions:
            with contextlib.suppress(ValueError, ArithmeticError, TypeError):
                found.add(_typed(text, node))
        return frozenset(found)

    @property
    def strings_only(self) -> bool:
        return bool(self.condition) or self.masker.free_text

    @property
    def is_final(self) -> bool:
        """Whether a field that this rule applies to never reaches a later one."""
        return not self.condition and not self.into

    @property
    def keeps_distinct(self) -> bool:
        return bool(self.into) or self.masker.one_to_one(self.options)

    @property
    def text(self) -> str:
        return f"{self.topic}:{self.path.text} {self.action}"

    @property
    def source(self) -> RuleLine:
        return RuleLine(self.line, self.text, self.path.text, self.accepted)

    @property
    def action(self) -> str:
        """The action with the options that differ from their defaults."""
        given = {o.name: self.options[o.name] for o in self.masker.options if self.options[o.name] != o.default}
        given |= {
            name: value
            for name, value in (("if", self.condition), ("into", self.into), ("except", self.exceptions))
            if value
        }
        given |= {"when": self.when.text} if self.when else {}
        return " ".join([self.masker.name, *(f"{name}={_written(value)}" for name, value in given.items())])


def _typed(text: str, node: Node) -> object:
    if node.kind is Kind.STRING:
        return text
    if node.kind not in READABLE:
        raise TypeError
    if node.kind in (Kind.DATE, Kind.TIMESTAMP) and not text.lstrip("-").isdecimal():
        moment = datetime.datetime.fromisoformat(text)
        since = moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - datetime.datetime.fromtimestamp(0, datetime.UTC)
        return since // datetime.timedelta(microseconds=1) * node.per_day // 86_400_000_000
    number = Decimal(text)
    return float(number) if isinstance(node.empty, float) else number


def _written(value: object) -> str:
    text = ",".join(value) if isinstance(value, tuple) else str(value)
    return text if text and all(character.isalnum() or character in "_-.," for character in text) else quote(text)


def hash_of(rules: tuple[Rule, ...]) -> str:
    """Of the rules as parsed, so comments and spacing do not count."""
    return hashlib.sha256("".join(f"{rule.text}\n" for rule in rules).encode()).hexdigest()
