"""Describes what the kernel reads of an object before it walks it: the fields of when=, per= and country=.

A probe is the way to one such field. Each format's steps make their own.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from kclone.maskers.unavailable import AS_TEXTS
from kclone.masking.kernel.table import Step, Table
from kclone.masking.rules.conditions import Condition
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import Path, parse_path
from kclone.masking.rules.paths import Step as PathStep
from kclone.masking.rules.reading import reading_rule, relative_to
from kclone.masking.rules.rule import Rule, sibling_named
from kclone.masking.rules.table import Row
from kclone.model.fields import LONG_RANGE, Field, Kind, Node
from kclone.model.records import Part


class Purpose(Enum):
    """Python reads each in a way of its own."""

    CONDITION = auto()
    SIBLING = auto()
    FROM_ROOT = auto()


Prober = Callable[[Node, MatchState, Purpose], Any]


def reads_siblings(rule: Rule) -> bool:
    return bool(rule.siblings or rule.into) or any(map(sibling_named, rule.reads))


def joins_siblings(member: Row) -> bool:
    """Only Python does from= and into=."""
    return bool(member.into_actions) or any(rule.siblings for rule in member.state.matched)


def can_read(node: Node, purpose: Purpose) -> bool:
    """Whether Python takes a value of this type as it is stored."""
    if node.symbols or node.empty is False:
        return purpose is Purpose.CONDITION or (purpose is Purpose.SIBLING and bool(node.symbols))
    is_as_stored = purpose is Purpose.SIBLING or not (node.logical or node.reads or node.converts)
    return is_as_stored and (node.is_text or node.kind in (Kind.INTEGER, Kind.NUMBER))


def fields_ahead(node: Node, state: MatchState) -> list[tuple[Field, MatchState]] | None:
    """The declared fields that the path may go on to. None if it does not go on by a name."""
    is_plain = node.kind is Kind.RECORD and not (node.logical or node.is_map_entry)
    if not is_plain or not goes_on_by_name(state):
        return None
    return [(field, inner) for field in node.fields if (inner := state.field(field)).live]


def goes_on_by_name(state: MatchState) -> bool:
    return not state.regexes and all(segment.step is PathStep.NAME for _, _, segment in state.pending)


class Readings:
    def __init__(self, table: Table, rules: Iterable[Rule]) -> None:
        self._table = table
        self.paths = sorted({path for rule in rules for path in rule.reads})  # of per= and country=

    def path(self, written: str) -> dict[str, Any]:
        part = parse_path(written).part
        return {
            "number": self.paths.index(written),
            "is_one_name": bool(sibling_named(written)),
            "part": part.value if part in (Part.KEY, Part.VALUE) else None,
            "passes": [*AS_TEXTS],
        }

    def of_conditions(self, row: Row, probe: Prober, place_of: Callable[[Row], int]) -> Step:
        """For a row that has a decider. `place_of` gets it with its conditions decided."""
        state = row.state
        near = [rule for rule in state.conditions if not rule.levels_up]
        asked = sorted((*near, *state.far_conditions), key=lambda rule: rule.line)
        held_above = [rule for rule in state.conditions if rule.levels_up and state.held_above(rule)]

        def decided(outcome: str) -> int:
            holding = {rule for rule, digit in zip(asked, outcome, strict=True) if digit == "1"}
            given = state.given(frozenset((*holding.intersection(near), *held_above)), state.far_conditions & holding)
            return place_of(replace(row, state=given))

        conditions = [
            (probe(row.node, relative_to(state, when.path), Purpose.CONDITION), _condition(when))
            for when in (rule.when for rule in asked if rule.when)
        ]
        line, then = asked[0].line if asked else 0, self._table.entries(decided, None)
        return {"Reading": {"Conditions": {"line": line, "conditions": conditions, "then": then}}}

    def of_siblings(self, node: Node, rules: Iterable[Rule], probe: Prober, place: Callable[[], int]) -> Step | None:
        """`rules` are those of the object's members. None if they read no sibling."""
        lines = {path: rule.line for rule in rules for path in rule.reads if sibling_named(path)}
        if not lines:
            return None
        probes = [
            (self.paths.index(it), probe(node, _by_name(parse_path(it)), Purpose.SIBLING)) for it in sorted(lines)
        ]
        return {"Reading": {"Siblings": {"line": min(lines.values()), "probes": probes, "then": place()}}}


def _by_name(path: Path) -> MatchState:
    return MatchState.at_root([reading_rule(path, is_literal=True)], Part.VALUE)


def _condition(when: Condition) -> dict[str, Any]:
    literals = []
    for literal in when.literals:
        number = None if when.is_order and literal.days is not None else literal.number
        described: dict[str, Any] = {"text": literal.text, "number": None if number is None else float(number)}
        if number is not None and LONG_RANGE[0] <= number <= LONG_RANGE[1] and number == int(number):
            described["integer"] = int(number)
        literals.append(described)
    return {"operator": when.operator, "literals": literals, "names_null": when.names_null}
