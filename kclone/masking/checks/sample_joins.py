"""Finds the fields that join on the source and would not in the copy, by what their actions make of sampled ids."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from kclone.masking.checks.coverage import RuleMatch
from kclone.masking.checks.id_names import IdName, id_name
from kclone.masking.checks.single_value import results_of
from kclone.masking.guard.settling import rule_line
from kclone.masking.pii.joins import SharedValues
from kclone.masking.rules.leaves import Leaf, Outcome
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code, Severity
from kclone.model.fields import TEXT, Kind, Node
from kclone.model.findings import Findings
from kclone.model.guard import Where

_ID_TYPES, _NO_VALUES = (str, int, Decimal), (Outcome.NAME, Outcome.REST)
_LONGEST_ID = 200
_TELLING_LENGTH = 5  # shorter ids are shared by unrelated counters too
_FEWEST_SHARED = 3
_PROBES = _MOST_MASKED = 50
NARROW_TYPE = "the two types differ in width, so some ids get two results"
FIX_NARROW_TYPE = "give both columns one type at the source, or keep both"


@dataclass(eq=False, repr=False)
class _IdField:
    topic: str
    path: str
    rule: Rule | None  # None if it is not masked
    node: Node
    name: IdName | None
    results: Mapping[str, set[str]]  # if its rule reads other fields: by sampled original, what it became
    values: set[str] = field(default_factory=set)


class SampleJoins:
    def __init__(self) -> None:
        self._fields: dict[tuple[str, str, Rule | None], _IdField] = {}
        self._shared: SharedValues[_IdField] = SharedValues()

    def add(
        self,
        topic: str,
        path: str,
        leaves: list[Leaf],
        takes: dict[Rule, list[RuleMatch]],
        results: Mapping[Rule, Mapping[str, set[str]]],
    ) -> None:
        """The sample's leaves at one path. An unmasked one counts only if the field is named like an id."""
        name = id_name(topic, path)
        by_rule: dict[Rule | None, list[Any]] = defaultdict(list)
        for leaf in leaves:
            if (
                (name or leaf.rule)
                and type(leaf.value) in _ID_TYPES
                and leaf.outcome not in _NO_VALUES
                and not leaf.is_excepted
            ):
                by_rule[leaf.rule].append(leaf.value)
        for rule, values in by_rule.items():
            if rule and (rule.into or not rule.masker.one_to_one(rule.options)):
                continue
            node, its_results = (
                (_type_of(path, values[0], takes.get(rule, [])), results.get(rule, {})) if rule else (TEXT, {})
            )
            held = self._fields.setdefault((topic, path, rule), _IdField(topic, path, rule, node, name, its_results))
            held.values.update(text for text in map(str, values) if 0 < len(text) <= _LONGEST_ID)
            if rule:
                for value in values:
                    self._shared.add(held, path, value)

    def action_for(self, origins: Collection[Where], texts: set[str]) -> str:
        """The one-to-one action of the first of those masked fields that has one of these very texts."""
        fields = (item for item in self._fields.values() if (item.topic, item.path) in origins)
        return next((item.rule.action_on_parts for item in fields if item.rule and item.values & texts), "")

    def report(self, leaking: Collection[Where], findings: Findings) -> dict[Where, str]:
        """Gives the action that each unmasked field needs. Those that are `leaking` have a finding already."""
        actions: dict[Where, str] = {}
        reported: set[_IdField] = set()
        for one, other in (*self._named_alike(), *self._shared.pairs(_differ)):
            if one in reported or other in reported or (one.topic, one.path) in leaking:
                continue
            assert other.rule
            reported.add(one)
            message = (
                f"{one.path} shares values with {other.topic}:{other.path}, which gets {other.rule.action_on_parts}"
            )
            about, lines, hint = (
                findings.about(one.topic),
                rule_line(one.topic, one.path, other.rule.action_on_parts),
                "",
            )
            if not one.rule:
                actions[one.topic, one.path] = other.rule.action_on_parts
                about.add(Code.RULE_BREAKS_JOIN, f"{message}, and is not masked", paths=[one.path], lines=lines)
                continue
            if one.rule.reads and other.rule.reads:
                hint = "give both a per= field with the same values, and the same country=; or give neither"
            elif _is_cut_differently(one, other):
                hint = "give both rules the same part="
            elif one.rule.action_on_parts == other.rule.action_on_parts:
                message, hint, lines = f"{message} too, but {NARROW_TYPE}", FIX_NARROW_TYPE, ()
            is_telling = any(len(text) >= _TELLING_LENGTH for text in one.values & other.values)
            severity: Severity = "risk" if is_telling or _are_named_alike(one, other) else "warning"
            about.add(Code.RULE_BREAKS_JOIN, message, hint, severity, one.rule.source)
        return actions

    def _named_alike(self) -> Iterator[tuple[_IdField, _IdField]]:
        """Such as `customer_id` and the `id` of `customers`. The second of each pair is masked."""
        by_entity: dict[str, list[_IdField]] = defaultdict(list)
        for item in self._fields.values():
            if item.name and item.values:
                by_entity[item.name.entity].append(item)
        for named in by_entity.values():
            # A key may be another entity's id, so it stands for the topic's own only where no field does.
            with_own_id = {item.topic for item in named if item.path != "@key"}
            group = [item for item in named if item.path != "@key" or item.topic not in with_own_id]
            masked = [item for item in group if item.rule][:_MOST_MASKED]
            for item in group:
                others = (it for it in masked if _are_named_alike(item, it) and _overlap(item, it))
                if (first := next(others, None)) and _differ(item, first):
                    yield item, first


def _type_of(path: str, value: Any, takes: list[RuleMatch]) -> Node:
    here = [take for take in takes if take.place.path == path] or takes
    nodes = [node for take in reversed(here) for node in take.branches]
    fitting = (node for node in nodes if ((node.logical or node).kind is Kind.STRING) == isinstance(value, str))
    return next(fitting, TEXT)


def _are_named_alike(one: _IdField, other: _IdField) -> bool:
    if not one.name or not other.name or (one.topic, one.path) == (other.topic, other.path):
        return False
    return one.name.refers_like(other.name) or (one.topic, one.name) == (other.topic, other.name)


def _overlap(one: _IdField, other: _IdField) -> bool:
    """The samples of two large topics may share no id, so numbers count if they are in one range."""
    if _is_cut_differently(one, other):
        return True
    if not all(text.isascii() and text.isdecimal() for text in one.values | other.values):
        return not one.values.isdisjoint(other.values)
    ours, theirs = ([*map(int, item.values)] for item in (one, other))
    return max(min(ours), min(theirs)) <= min(max(ours), max(theirs))


def _is_cut_differently(one: _IdField, other: _IdField) -> bool:
    """One rule masks PT-104000 as a whole, and the other only its number."""
    for whole, cut in ((one, other), (other, one)):
        if whole.rule and not whole.rule.part and cut.rule and cut.rule.part:
            pieces = map(cut.rule.part.split, itertools.islice(whole.values - cut.values, _PROBES))
            if sum(len(it) > 1 and cut.values.issuperset(it[1::2]) for it in pieces) >= _FEWEST_SHARED:
                return True
    return False


def _differ(one: _IdField, other: _IdField) -> bool:
    if not one.rule or not other.rule or _is_cut_differently(one, other):
        return True
    if one.rule.action == other.rule.action and not one.rule.reads and _type_key(one.node) == _type_key(other.node):
        return False
    if shared := one.results.keys() & other.results.keys():
        return any(one.results[text].isdisjoint(other.results[text]) for text in shared)
    if bool(one.rule.per_path) != bool(other.rule.per_path):
        return True
    by_size = (sorted(item.values, key=lambda text: (len(text), text), reverse=True) for item in (one, other))
    probes = [text for texts in by_size for text in itertools.islice(texts, _PROBES)]
    results = zip(results_of(one.rule, one.node, probes), results_of(other.rule, other.node, probes), strict=True)
    compared = [ours != theirs for ours, theirs in results if ours is not None and theirs is not None]
    if not compared or one.rule.siblings or other.rule.siblings:
        return one.rule.action_on_parts != other.rule.action_on_parts
    return any(compared)


def _type_key(node: Node) -> tuple[object, ...]:
    return node.kind, node.label, node.bounds, node.logical and _type_key(node.logical)
