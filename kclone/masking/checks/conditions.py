"""Whether a condition suits the fields that it names."""

from collections.abc import Iterable
from dataclasses import replace

from kclone.errors import did_you_mean
from kclone.masking.checks.coverage import RuleMatch
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.records.fields import FieldReader
from kclone.masking.rules.conditions import Condition, Literal
from kclone.masking.rules.paths import LAYERS
from kclone.masking.rules.reading import relative_to
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import FieldLocation, match_schema
from kclone.model.choices import HIDDEN
from kclone.model.codes import Code
from kclone.model.fields import Kind, Node
from kclone.model.findings import Findings
from kclone.model.records import Batch
from kclone.model.wording import some_of


def check_when(rule: Rule, takes: list[RuleMatch], findings: Findings) -> None:
    assert rule.when
    holders = {id(holder.node): holder for take in takes if (holder := _object_above(take.place, rule.levels_up))}
    matches = [match_schema(at.node, relative_to(at.state, rule.when.path)) for at in holders.values()]
    if places := [place for match in matches for found in match.matched.values() for place in found]:
        problem, hint = mismatch(rule.when, places)
    elif any(match.open_ended for match in matches):
        return
    else:
        fields = [place.path for match in matches for place in match.places if place.field]
        where = f"the object at {'../' * rule.levels_up}" if rule.levels_up else "the field's own object"
        problem = f"{rule.when.path.text} is not in {where}"
        hint = did_you_mean(rule.when.path.text, fields, f"its fields are {some_of(fields)}" if fields else "")
    if problem:
        findings.add(Code.RULE_WHEN, f"when=: {problem}", hint, rule=rule.source)


def check_letter_case(rule: Rule, profile: TopicProfile, findings: Findings) -> None:
    """For a rule that has masked nothing in the sample."""
    assert rule.when
    texts = [literal.text for literal in rule.when.literals]
    others = {form for text in texts for form in (text.lower(), text.upper(), text.title()) if form not in texts}
    for form in sorted(others) if rule.when.operator == "=" else ():
        when = replace(rule.when, literals=(Literal(form, None, None),), names_null=False)
        reader = FieldReader(
            profile.spec, [rule.path.text] * 2, is_literal=True, conditions=[rule.when.text, when.text]
        )
        if {number for _, number, _ in reader.read(Batch.of(profile.sample.stored))[0]} == {2}:
            message = "when= holds for no sampled record, but it would in another letter case"
            findings.add(Code.RULE_WHEN, message, f"write {when.text}", rule=rule.source)
            return


def _object_above(place: FieldLocation, levels_up: int) -> FieldLocation | None:
    """With 0 levels, the field's own. A list and a layer are no objects, and nor are a record's headers."""
    members = (at for at in place.lineage if at.outer and len(at.outer.segments) < len(at.segments))
    objects = [at.outer for at in members if at.outer and at.segments[-1] not in LAYERS]
    return next((at for at in objects[levels_up : levels_up + 1] if at.node.label != "headers"), None)


def single_types(places: Iterable[FieldLocation]) -> list[Node]:
    """A list's elements have a place of their own."""
    return [node.logical or node for place in places for node in place.node.alternatives if node.kind is not Kind.ARRAY]


def mismatch(condition: Condition, places: list[FieldLocation], hides_values: bool = False) -> tuple[str, str]:
    """A message and a hint, if one of its values can never be compared with those fields."""
    nodes, name = single_types(places), condition.path.text
    for literal in condition.literals if nodes else ():
        if not any(_compares(literal, node, condition.is_order) for node in nodes):
            node = nodes[0]
            hint = did_you_mean(literal.text, node.symbols, f"its symbols are {some_of(node.symbols)}")
            if not node.symbols or condition.is_order:
                hint = _HINTS.get(node.kind, "use =true or =false" if node.empty is False else "name a single value")
            shown = HIDDEN if hides_values else literal.text
            return f"{name} is {node.label}, which cannot be {condition.operator} {shown}", hint
    return "", ""


_HINTS = {
    **dict.fromkeys((Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL), "give a number"),
    **dict.fromkeys((Kind.DATE, Kind.TIMESTAMP), "write a time as 2026-01-31 or 2026-01-31T22:00:00Z"),
}


def _compares(literal: Literal, node: Node, is_order: bool) -> bool:
    if node.kind in (Kind.DATE, Kind.TIMESTAMP):
        return literal.days is not None or literal.number is not None
    if node.kind in _HINTS:
        return literal.number is not None
    if node.empty is False:
        return not is_order and literal.text.lower() in ("true", "false")
    return node.kind is Kind.STRING or (not is_order and literal.text in node.symbols)
