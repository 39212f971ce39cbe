"""Where matching ends: a table with a row for each place in a value, which says what an editor does there.

A row is plain data, and names each action by its rule's line. It holds no secret and no function; `actions.py` makes
those. Rows are worked out as an editor reaches them, because a map or a regex makes the number of places endless.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from kclone.masking.rules.matcher import NO_MATCH, MatchState, fits
from kclone.masking.rules.reading import when_decider
from kclone.model.fields import TEXT, Field, Kind, Node

_CONTAINERS = (Kind.RECORD, Kind.MAP, Kind.ARRAY)


class Op(Enum):
    COPY = auto()
    DESCEND = auto()  # into the union's branch, or the fields, items or entries
    REPLACE = auto()
    REJECT = auto()


@dataclass(frozen=True)
class Row:
    op: Op
    node: Node
    nullable: bool
    state: MatchState = field(repr=False)  # from which the rows below are worked out
    actions: tuple[int, ...] = ()  # for REPLACE: the first whose if= holds, or that has none
    layer: str = ""  # for REPLACE: the value holds more, under this segment; `inside` has the row for that

    def branch(self, node: Node) -> Row:
        """For a value that turns out to have this type."""
        return row_at(self.state, node, self.node.nullable)

    def member(self, member: Field, entry: str | None = None) -> Row:
        return row_at(self.state.field(member, entry), member.node)

    def entry(self, name: str, node: Node) -> Row:
        return row_at(self.state.entry(name), node)

    def keys(self, node: Node = TEXT) -> Row:
        return row_at(self.state.map_keys, node)

    def inside(self, node: Node) -> Row:
        return row_at(self.state.inside[self.layer], node)

    def decider(self, is_open: bool = False) -> Callable[[dict[str, Any]], Row] | None:
        """For an object or map whose members have when= rules: from its decoded value to the row to go on with."""
        node, state = self.node, self.state
        is_open |= node.kind is Kind.MAP or bool(state.far_conditions)
        if not state.is_waiting or not (is_open or any(state.field(item).depends_on_when for item in node.fields)):
            return None
        decide = when_decider(node, state)
        return lambda members: replace(self, state=decide(members))

    @property
    def replaces(self) -> bool:
        """Or rejects."""
        return self.op in (Op.REPLACE, Op.REJECT)

    @property
    def is_unbounded(self) -> bool:
        """Under a regex every path is a new place, so only a bounded cache may hold what is built for it."""
        return bool(self.state.regexes)

    @property
    def into_actions(self) -> tuple[int, ...]:
        """The actions that put this field's result into a new field beside it."""
        is_text = any(branch.kind is Kind.STRING for branch in self.node.alternatives)
        return tuple(rule.line for rule in self.state.applicable_rules(TEXT, True) if rule.into and is_text)


def row_at(state: MatchState, node: Node, nullable: bool = False) -> Row:
    if state.is_undecided and state.depends_on_when and node.kind is not Kind.NULL:
        return Row(Op.REJECT, node, nullable, state)  # an editor decides first, so no value should get here
    if not state.live or node.kind is Kind.NULL:
        return Row(Op.COPY, node, nullable, NO_MATCH)
    if node.kind in (Kind.UNION, Kind.ANY):
        return Row(Op.DESCEND, node, nullable, state)
    applicable = state.applicable_rules(node, nullable)
    rules = [rule for rule in applicable if not rule.into]
    leaves_original = len(rules) < len(applicable) and not applicable[-1].is_final  # into= with no rule after it
    layer = state.layer_of(node)
    if layer and sum(inner.live for inner in state.inside.values()) > 1:  # no value is in two forms
        return Row(Op.REJECT, node, nullable, state)
    could_hold_text = node.kind in (Kind.RECORD, Kind.MAP) or (isinstance(node.empty, bytes) and not layer)
    if leaves_original or (could_hold_text and state.expects_only_text and not any(r.masks for r in applicable)):
        return Row(Op.REJECT, node, nullable, state)
    if not layer and not any(rule.masks for rule in rules):
        has_inside = node.kind in _CONTAINERS or (node.packs is not None and state.searches_below)
        return Row(Op.DESCEND if has_inside else Op.COPY, node, nullable, state)
    if not layer and rules[0].is_final and not fits(rules[0], node, nullable):
        return Row(Op.REJECT, node, nullable, state)
    return Row(Op.REPLACE, node, nullable, state, tuple(rule.line for rule in rules), layer)
