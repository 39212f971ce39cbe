"""Whether an action suits a field: as preflight will judge it, and on the sample's values."""

import contextlib
from dataclasses import replace
from decimal import Decimal
from typing import Any

from kclone.maskers.declaration import CurrentRecord, Setting
from kclone.maskers.fakes.people import countries
from kclone.masking.checks.coverage import Coverage, MatchedSchema, RuleMatch
from kclone.masking.checks.fit import check_fit
from kclone.masking.rules.parse import make_rule
from kclone.masking.rules.parts import Parts
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import SchemaMatch
from kclone.masking.scan.proposal import Proposal
from kclone.model.codes import Code
from kclone.model.fields import READABLE, TEXT, Kind, Node
from kclone.model.findings import Findings
from kclone.model.records import Part

_ANY_TREE = MatchedSchema(Part.VALUE, SchemaMatch(), None, False)
_TYPES = {Kind.STRING: (str,), Kind.DECIMAL: (Decimal,), Kind.NUMBER: (float, Decimal)}
_MOST_VALUES = 200
_PROBES = ("Ann Example", "ann@example.com", "12345", "x")


def suits(item: Proposal, action: str) -> bool:
    field, rule = item.field, make_rule(item.field.path, action)
    if action in item.refused or (field.is_key and not rule.keeps_distinct):
        return False
    takes = _takes(item, rule)
    # A broken format is better than an unmasked value, but only where no action keeps it.
    if not takes or _problems(rule, takes) - ({Code.RULE_BREAKS_FORMAT.code} if action == "blank" else set()):
        return False
    if not rule.masker.takes <= READABLE:
        return True
    if not field.is_certain and not field.values:  # it may hold anything
        return False
    if rule.part:
        return _takes_parts(rule, rule.part, field.nodes, field.texts)
    return all(_takes_all(rule, node, field.values) for node in {node for take in takes for node in take.branches})


def problems(item: Proposal, action: str) -> set[str]:
    rule = make_rule(item.field.path, action)
    return _problems(rule, _takes(item, rule))


def _problems(rule: Rule, takes: list[RuleMatch]) -> set[str]:
    check_fit(rule, takes, found := Findings())
    return {finding.code for finding in found.all}


def _takes(item: Proposal, rule: Rule) -> list[RuleMatch]:
    """Matching a large schema anew is slow. It is needed only where the rule may take a whole list or object."""
    field = item.field
    is_leaf = field.is_plain and not any(
        place.outer and place.outer.segments == place.segments for place in field.places
    )
    if field.is_plain and (is_leaf or rule.masker.takes <= READABLE) and field.segments[1:][-1:] != ("@key",):
        branches = {place: [node for node in place.node.alternatives if node in field.nodes] for place in field.places}
        return [RuleMatch(_ANY_TREE, place, nodes) for place, nodes in branches.items() if nodes]
    return Coverage(item.profile, replace(item.profile.spec, rules=(rule,), unlisted="keep")).takes(rule)


def _takes_all(rule: Rule, stored: Node, sampled: list[Any]) -> bool:
    node, masker = rule.view(stored), rule.masker
    values = [*dict.fromkeys(it for it in sampled if type(it) in _TYPES.get(node.kind, (int,)))][:_MOST_VALUES]
    if node.kind is Kind.STRING and not values:  # only the schema can say what it holds
        if masker.approximates:
            return "date" in node.label and Kind.DATE in masker.takes
        is_free = not node.accepts or all(map(node.allows, (text[:1] for text in _PROBES)))
        if not masker.fixed_shape and not (is_free and not node.advises) and not node.examples:
            return False
        values = [text for text in node.examples or _PROBES if masker.fixed_shape or node.allows(text)]
    for country in countries() if masker.reads_country else [""]:
        mask = masker.build(Setting(rule.options, node, bytes(32), CurrentRecord(country=country)))
        with contextlib.suppress(ValueError, ArithmeticError):
            if all(_is_valid(node, value, mask(value)) for value in values[: 20 if country else None]):
                continue
        return False
    return True


def _is_valid(node: Node, original: Any, result: Any) -> bool:
    breaks_format = node.advises and node.advises(original) and not node.advises(result)
    return node.allows(result) and not breaks_format


def _takes_parts(rule: Rule, parts: Parts, nodes: list[Node], texts: list[str]) -> bool:
    mask = rule.masker.build(Setting(rule.options, TEXT, bytes(32), CurrentRecord()))
    for text in texts[:_MOST_VALUES]:
        pieces = parts.split(text)
        try:
            pieces[1::2] = map(mask, pieces[1::2])
        except ValueError:
            return False
        if not all(node.is_text and _is_valid(node, text, "".join(pieces)) for node in nodes):
            return False
    return True
