"""Reads the values at a path out of a decoded value, typed by the schema. Conditions are decided on those."""

import functools
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from kclone.errors import Reason, Rejected
from kclone.maskers.declaration import Masker
from kclone.masking.rules.cache import PlaceCache
from kclone.masking.rules.conditions import Moment
from kclone.masking.rules.decoded import UNKNOWN, likeness
from kclone.masking.rules.layers import unpack
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import Path
from kclone.masking.rules.rule import Rule
from kclone.model.fields import READABLE, UNAVAILABLE, Kind, Node, Packed
from kclone.model.records import Part

READ = Masker("kclone", "", READABLE, lambda _: lambda value: value)
_TIMES = (Kind.DATE, Kind.TIMESTAMP)
_KINDS_OF: dict[type, tuple[Kind, ...]] = {
    dict: (Kind.RECORD, Kind.MAP),
    list: (Kind.ARRAY,),
    str: (Kind.STRING,),
    int: (Kind.INTEGER, *_TIMES, Kind.NUMBER),
    float: (Kind.NUMBER,),
    Decimal: (Kind.NUMBER,),
}


def reading_rule(path: Path, line: int = 1, is_literal: bool = False) -> Rule:
    return Rule(line, "*", path, READ, {}, only_reads=True, is_literal=is_literal)


def relative_to(state: MatchState, path: Path) -> MatchState:
    """Matches that path from this place on."""
    return replace(MatchState.at_root([reading_rule(path)], Part.VALUE), history=state.history)


class ValueReader:
    def __init__(self, node: Node, state: MatchState) -> None:
        self._node, self._state = node, state
        self._is_named = any(not rule.path.ends_deep for rule in state.matched)
        self._below = PlaceCache[tuple[Node, MatchState], ValueReader](lambda place: ValueReader(*place))
        self._members = PlaceCache(self._build_member)

    def read(self, value: Any) -> list[Any]:
        """An absent value gives nothing, and a null in a list gives None."""
        if value is None:
            return []
        node, state = self._branch(value), self._state
        if isinstance(value, list):
            reader = self._below[node.items or UNKNOWN, state]
            return [found for item in value for found in reader.read(item) or [None]]
        if isinstance(value, Packed) and not self._is_named:
            if not value.type_name:
                raise Rejected(Reason.UNKNOWN_ANY)
            return self._below[(node.packs or {}).get(value.type_name, UNKNOWN), state].read(value.content)
        if isinstance(value, dict) and not self._is_named:
            members = {field.name: field.implicit for field in node.fields if field.implicit is not None} | value
            entry = str(value.get("key", "")) if node.is_map_entry else None
            readers = ((self._members[node, name, entry], inner) for name, inner in members.items())
            return [found for reader, inner in readers if reader for found in reader.read(inner)]
        if value == UNAVAILABLE and (state.matched or state.layer):
            raise Rejected(Reason.UNDECIDED)
        if isinstance(value, str | bytes) and not self._is_named and state.layer and value.strip():
            if (inner := unpack(state.layer, value)) is None:
                raise Rejected(Reason.UNDECIDED)
            return self._below[UNKNOWN, state.inside[state.layer]].read(inner)
        return [typed(node, value)] if state.matched else []

    def _branch(self, value: Any) -> Node:
        options = self._node.alternatives
        if len(options) == 1 and self._node.kind is not Kind.ANY:
            return options[0]
        fitting = [option for option in options if option.kind in _KINDS_OF.get(type(value), ()) and not option.reads]
        if len(fitting) > 1 and isinstance(value, dict):
            return max(fitting, key=lambda option: likeness(option, value))
        others = (option for option in options if option.reads and type(value) not in (bool, dict, list))
        return next(iter(fitting), None) or next(others, UNKNOWN)

    def _build_member(self, key: tuple[Node, str, str | None]) -> "ValueReader | None":
        node, name, entry = key
        field = next((field for field in node.fields if field.name == name), None)
        state = self._state.field(field, entry) if field else self._state.entry(name)
        return self._below[field.node if field else node.items or UNKNOWN, state] if state.live else None


def typed(node: Node, decoded: Any) -> Any:
    value, node = node.reads(decoded) if node.reads else decoded, node.logical or node
    value = node.converts[0](value) if node.converts else value
    return Moment(value, Fraction(value, node.per_day)) if node.kind in _TIMES and type(value) is int else value


def when_decider(node: Node, state: MatchState, for_absent: bool = False) -> Callable[[dict[str, Any]], MatchState]:
    """From a decoded object or map to the state in which its when= conditions are decided.

    They are decided for the members that it has, or also `for_absent` ones.
    """
    fields = {field.name: field for field in node.fields}

    def build_rules(name: str) -> list[Rule]:
        return [r for r in (state.field(fields[name]) if name in fields else state.entry(name)).matched if r.when]

    rules_of = PlaceCache(build_rules)
    reader = functools.cache(lambda path: ValueReader(node, relative_to(state, path)))

    def holds(rule: Rule, members: dict[str, Any]) -> bool:
        return bool(rule.when and rule.when.holds(reader(rule.when.path).read(members)))

    def decide(members: dict[str, Any]) -> MatchState:
        rules = {rule for name, value in members.items() if value is not None for rule in rules_of[name]}
        rules |= state.conditions if for_absent else set()
        holding = (rule for rule in rules if (state.held_above(rule) if rule.levels_up else holds(rule, members)))
        return state.given(frozenset(holding), frozenset(rule for rule in state.far_conditions if holds(rule, members)))

    return decide
