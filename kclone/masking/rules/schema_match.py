"""Matches rules against a field tree, with no record. Preflight and scan work from the result."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kclone.masking.rules.matcher import MatchState, fits
from kclone.masking.rules.paths import Step, quote_name
from kclone.masking.rules.rule import Rule
from kclone.model.fields import Field, Kind, Node

# A type that is used in many places is described under this many of its paths. The copy itself has no such limit.
_PATHS_PER_TYPE = 32
_UNNAMED_ENTRY = "\0"

Additions = dict[Node, list[str]]  # record -> the fields that into= adds to it


@dataclass(frozen=True, eq=False)
class FieldLocation:
    segments: tuple[str, ...]
    node: Node
    state: MatchState
    outer: "FieldLocation | None" = None
    field: Field | None = None
    parent: Node | None = None
    is_map_key: bool = False
    in_named_entry: bool = False
    above: tuple[tuple[Node, object], ...] = ()

    @property
    def path(self) -> str:
        return ".".join(self.segments)

    @property
    def lineage(self) -> list["FieldLocation"]:
        """This place, then each that encloses it."""
        return [self, *self.outer.lineage] if self.outer else [self]

    @property
    def recurring(self) -> set[Node]:
        """The types here that also enclose it."""
        return {node for node, _ in self.above} & {*self.node.alternatives}

    @property
    def is_leaf(self) -> bool:
        return any(branch.kind not in (Kind.RECORD, Kind.MAP, Kind.ARRAY) for branch in self.node.alternatives)

    def applicable_rules(self) -> Iterator[tuple[Rule, Node]]:
        for branch in self.node.alternatives:
            for rule in self.state.applicable_rules(branch, self.node.nullable):
                yield rule, branch


@dataclass
class SchemaMatch:
    places: list[FieldLocation] = field(default_factory=list)
    taken: dict[Rule, dict[FieldLocation, list[Node]]] = field(default_factory=lambda: defaultdict(dict))
    matched: dict[Rule, list[FieldLocation]] = field(default_factory=lambda: defaultdict(list))
    # Rules that go on into something the tree does not describe, so only a sample can confirm them.
    open_ended: set[Rule] = field(default_factory=set)

    @property
    def additions(self) -> Additions:
        added: Additions = {}
        for rule in sorted(self.taken, key=lambda rule: rule.line):
            for place in self.taken[rule]:
                if rule.into and place.parent and rule.into not in added.setdefault(place.parent, []):
                    added[place.parent].append(rule.into)
        return added


def match_schema(root: Node, state: MatchState, prefix: str = "") -> SchemaMatch:
    result = SchemaMatch()
    visits: Counter[tuple[Node, object]] = Counter()
    pending = deque([FieldLocation((prefix,) if prefix else (), root, state)])
    while pending:
        place = pending.popleft()
        result.places.append(place)
        for rule in place.state.matched:
            result.matched[rule].append(place)
        for rule, branch in place.applicable_rules():
            result.taken[rule].setdefault(place, []).append(branch)
        for branch in place.node.alternatives:
            applicable_rules = place.state.applicable_rules(branch, place.node.nullable)
            if (
                applicable_rules
                and branch.kind is not Kind.STRING
                and not place.state.layer_of(branch)
                and fits(applicable_rules[-1], branch, place.node.nullable)
            ):
                continue
            result.open_ended.update(_open_ended(place, branch))
            visit = (branch, (place.state.partial_matches, place.state.inherited))
            visits[visit] += 1
            # A regex tells one round of a recursive type from the next, though the state looks the same.
            if visits[visit] <= _PATHS_PER_TYPE and place.above.count(visit) <= bool(place.state.regexes):
                pending.extend(_in_each_case(place, branch, (*place.above, visit)))
    return result


def _in_each_case(place: FieldLocation, node: Node, above: tuple[tuple[Node, object], ...]) -> Iterator[FieldLocation]:
    """A member that has when= rules is described once for each that may hold, and once for none."""
    state = place.state
    if not state.is_waiting or node.kind is Kind.ARRAY:
        yield from _inside(place, state, node, above)
        return
    for rule in sorted(state.conditions, key=lambda rule: rule.line):
        members = _inside(place, state.given(frozenset([rule])), node, above)
        yield from (member for member in members if rule in member.state.met and rule in member.state.matched)
    yield from _inside(place, state.given(frozenset()), node, above)


def _open_ended(place: FieldLocation, node: Node) -> Iterator[Rule]:
    undescribed = (
        place.node.kind is Kind.ANY or node.packs is not None or (node.kind is Kind.RECORD and not node.fields)
    )
    for rule, _, segment in place.state.pending:
        if undescribed or (segment.step is Step.LAYER and (node.kind is Kind.STRING or node.is_bytes)):
            yield rule


def _inside(
    place: FieldLocation, state: MatchState, node: Node, above: tuple[tuple[Node, object], ...]
) -> Iterator[FieldLocation]:
    def below(segment: str | None, inner: Node, at: MatchState, **facts: Any) -> FieldLocation:
        segments = place.segments if segment is None else (*place.segments, segment)
        facts.setdefault("in_named_entry", place.in_named_entry)
        return FieldLocation(segments, inner, at, place, above=above, **facts)

    if place.node.kind is Kind.ANY:
        return
    if node.kind is Kind.ARRAY and node.items:
        yield below(None, node.items, state, field=place.field)
        return
    if node.embedded:
        yield below(node.layer, node.embedded, state.inside[node.layer], in_named_entry=False)
    entry = _UNNAMED_ENTRY if node.is_map_entry else None
    for member in (member for member in node.fields if not member.is_metadata):
        inner = state.field(member, entry)
        yield below(quote_name(member.name), member.node, inner, field=member, parent=node)
    for shown, name in _entries_named(state).items() if entry else ():
        if all(name != member.name for member in node.fields):
            value = node.fields[1]
            yield below(shown, value.node, state.field(value, name), in_named_entry=True)
    if node.keys and state.map_keys.partial_matches:
        yield below("@key", node.keys, state.map_keys, is_map_key=True, in_named_entry=False)
    if node.items:
        yield below("*", node.items, state.entry(_UNNAMED_ENTRY))
        for shown, name in _entries_named(state).items():
            if all(name != member.name for member in node.fields):
                yield below(shown, node.items, state.entry(name), in_named_entry=True)


def _entries_named(state: MatchState) -> dict[str, str]:
    """The entries that rules name in this very map. `**.email` could match in any map, which proves nothing."""
    names: dict[str, str] = {}
    for rule, done, segment in state.pending:
        if done == 0 or rule.path.segments[done - 1].step not in (Step.DEEP, Step.GLOB):
            names |= {quote_name(name): name for name in segment.names}
            if segment.step is Step.GLOB and segment.text != "*":
                names[segment.text] = segment.text
    return dict(sorted(names.items()))
