"""One line of a rules file, parsed."""

import contextlib
import datetime
import fnmatch
import functools
import hashlib
from dataclasses import dataclass, replace
from decimal import Decimal

from kclone.maskers.declaration import Masker, Options
from kclone.maskers.detectors import DETECTORS
from kclone.maskers.perturbing import SHIFT, TO_NOW, UNIT, as_time, fixed_days
from kclone.maskers.replacing import HARMLESS, KEEP
from kclone.maskers.scrub import SCRUB, kinds_of
from kclone.masking.rules.conditions import Condition
from kclone.masking.rules.parts import Parts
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
    part: Parts | None = None  # part=: only those are masked, and a text with none does not match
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
        """The path that says whose value it is; `value`; or nothing, for the record's key."""
        return str(self.options.get("per", "")) if self.masker.reads_record_key else ""

    @property
    def per_path(self) -> str:
        return "" if self.per == "value" else self.per

    @property
    def country_path(self) -> str:
        return str(self.options.get("country", "")) if self.masker.reads_country else ""

    @property
    def reads(self) -> dict[str, str]:
        """The paths of the other fields that decide its result, each with the option that names it."""
        return {path: option for option, path in (("per", self.per_path), ("country", self.country_path)) if path}

    @property
    def levels_up(self) -> int:
        return self.when.levels_up if self.when else 0

    def view(self, node: Node) -> Node:
        """The type that the action sees: the logical one if it takes that, and otherwise the stored one."""
        logical = node.logical
        if not logical and node.kind in (Kind.INTEGER, Kind.NUMBER) and Kind.DATE in self.masker.takes and self.unit:
            return as_time(node, self.unit)
        return logical if logical and logical.kind in self.masker.takes and not self.strings_only else node

    @property
    def unit(self) -> str:
        """Of the plain numbers that it takes for times."""
        return (self.options["unit"] or "") if UNIT in self.masker.options else ""

    def holds_for(self, text: str) -> bool:
        """Its if= and its part=."""
        is_of_its_kind = not self.condition or DETECTORS[self.condition].is_whole(text)
        return is_of_its_kind and (not self.part or self.part.are_in(text))

    def excepted(self, node: Node) -> frozenset[object]:
        """The values of except= that are of this type, as an action would get them."""
        found = set()
        for text in self.exceptions:
            with contextlib.suppress(ValueError, ArithmeticError, TypeError):
                found.add(_typed(text, node))
        return frozenset(found)

    @property
    def strings_only(self) -> bool:
        return bool(self.condition or self.part) or self.masker.free_text

    @property
    def is_final(self) -> bool:
        """Whether a field that this rule applies to never reaches a later one."""
        return not (self.condition or self.part or self.into)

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
    def action_on_parts(self) -> str:
        """For a field that holds, as a whole, what this rule masks."""
        return replace(self, part=None).action

    @property
    def action(self) -> str:
        """The action with the options that differ from their defaults."""
        given = {o.name: self.options[o.name] for o in self.masker.options if self.options[o.name] != o.default}
        given |= {
            name: value
            for name, value in (("if", self.condition), ("into", self.into), ("except", self.exceptions))
            if value
        }
        given |= {"part": self.part.pattern} if self.part else {}
        given |= {"when": self.when.text} if self.when else {}
        return " ".join([self.masker.name, *(f"{name}={_written(value)}" for name, value in given.items())])


@functools.lru_cache(1024)
def sibling_named(written: str) -> str | None:
    """The field beside a rule's own that the path of its per= or country= may name."""
    path = parse_path(written)
    is_name = path.part is Part.VALUE and len(path.segments) == 1 and len(path.segments[0].names) == 1
    return path.segments[0].text if is_name else None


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
