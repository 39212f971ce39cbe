"""Whether a rule's action suits the fields that it applies to."""

import statistics
from collections import defaultdict
from collections.abc import Iterator

from kclone.maskers.declaration import CurrentRecord, Setting
from kclone.maskers.perturbing import UNIT
from kclone.maskers.replacing import DROP
from kclone.masking.checks.coverage import RuleMatch
from kclone.masking.checks.id_names import id_name
from kclone.masking.formats.connect import JSON_LABEL
from kclone.masking.rules.matcher import fits
from kclone.masking.rules.parse import make_rule
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.codes import Code
from kclone.model.fields import READABLE, Kind, Node
from kclone.model.findings import Findings
from kclone.model.schemas import version_labels
from kclone.model.wording import some_of

_PROBES = ("Ann Example", "ann@example.com", "12345", "x", "2001:db8::1")
_ALTERNATIVES = (
    *("hash", "permute", "hash length=12", "hash length=8", "fake kind=uuid", "fake kind=email", "fake kind=ip"),
    *("fake kind=phone", "fake kind=postcode", "redact", "noise percent=10", "shift days=30"),
    *("drop", "blank"),
)
_Problem = tuple[Code, str, str]  # with its message and its hint

_FARTHEST_DAYS, _NEAREST_DAYS, _FEWEST_TIMES = 700_000, 40, 20


def check_fit(rule: Rule, takes: list[RuleMatch], findings: Findings) -> None:
    """One finding for each kind of problem, with every field and version that has it."""
    affected: dict[_Problem, list[RuleMatch]] = defaultdict(list)
    for take in takes if rule.masks else ():
        for problem in (*_type_problems(rule, take), *_sibling_problems(rule, take.place)):
            affected[problem].append(take)
    for (code, message, hint), where in affected.items():
        paths = {take.place.path or "the value": None for take in where}
        message = message if list(paths) == [rule.path.text] else f"{some_of(paths)}: {message}"
        findings.add(code, message, hint, rule=rule.source, versions=version_labels(t.tree.version for t in where))


def _type_problems(rule: Rule, take: RuleMatch) -> Iterator[_Problem]:
    place, name = take.place, rule.masker.name
    nullable = place.node.nullable
    unfit = [branch for branch in take.branches if not fits(rule, branch, nullable)]
    if len(unfit) == len(take.branches):
        node = unfit[0]
        if rule.exceptions and rule.view(node).kind not in READABLE:
            yield Code.RULE_TYPE, f"except= cannot read {node.label}", "leave out except="
        elif node.is_unknown and rule.masker is not DROP:
            yield Code.RULE_TYPE, f"kclone does not know the type {node.label}", _instead(node, place)
        elif node.kind in (Kind.RECORD, Kind.MAP) and not node.logical:
            inside = f"{place.path}.**" if place.path else "**"
            cannot = "cannot be null" if rule.masker is DROP else f"is an object, which {name} cannot take"
            yield Code.RULE_ON_OBJECT, f"it {cannot}", f"use {inside} for the fields in it, or blank"
        elif rule.masker is DROP:
            yield Code.RULE_NOT_NULLABLE, f"{node.label} cannot be null", _instead(node, place)
        else:
            is_plain_time = (
                UNIT in rule.masker.options and node.kind in (Kind.INTEGER, Kind.NUMBER) and not node.logical
            )
            hint = "if it is a time since 1970, add unit=days, s, ms, us or ns; otherwise " if is_plain_time else ""
            yield Code.RULE_TYPE, f"{name} cannot take {(node.logical or node).label}", hint + _instead(node, place)
        return
    if unfit and place.node.kind is not Kind.ANY:
        message = f"it can also hold {' or '.join(node.label for node in unfit)}, which {name} cannot take"
        yield Code.RULE_TYPE_PARTIAL, message, ""
    fitting = [node for node in take.branches if node not in unfit]
    if rule.exceptions and all(len(rule.excepted(rule.view(node))) < len({*rule.exceptions}) for node in fitting):
        yield (
            Code.RULE_TYPE,
            f"a value of except= is no {rule.view(fitting[0]).label}",
            "correct it; write a date as 2026-01-31",
        )
    for node in take.branches if not rule.strings_only and not rule.into else ():
        if node not in unfit and not _can_be_valid(rule, node):
            message = f"what {name} gives is never valid for this {rule.view(node).label} under its schema"
            yield Code.RULE_RESULT_INVALID, message, _instead(node, place)
        elif node not in unfit and _ignores_logical_type(rule, node):
            message = f"{name} treats this {(node.logical or node).label} as the {node.kind} that stores it"
            yield Code.RULE_LOGICAL_TYPE, message, _instead(node, place)
        elif node not in unfit and not _follows_advice(rule, node):
            message = f"what {name} gives is not a {node.label}, which readers that validate formats refuse"
            yield Code.RULE_BREAKS_FORMAT, message, _instead(node, place)
    if place.is_map_key and not rule.strings_only and not rule.keeps_distinct:
        message = f"{name} can give two keys of a map the same name"
        yield Code.RULE_MERGES_ENTRIES, message, ""


def _ignores_logical_type(rule: Rule, node: Node) -> bool:
    return bool(node.logical) and rule.view(node) is node


def _results(rule: Rule, node: Node) -> list[object]:
    """What the action gives for values that the field may hold; empty where only real values can tell."""
    inputs = node.examples or (_PROBES if rule.masker.fixed_shape else ())
    mask = rule.masker.build(Setting(rule.options, node, bytes(32), CurrentRecord()))
    results = []
    for value in inputs if rule.masker is not DROP else ():
        try:
            results.append(mask(value))
        except Exception:
            results.append(None)
    return results


def _can_be_valid(rule: Rule, stored: Node) -> bool:
    results = _results(rule, node := rule.view(stored))
    return not results or any(result is not None and node.allows(result) for result in results)


def _follows_advice(rule: Rule, node: Node) -> bool:
    results = _results(rule, node)
    return not node.advises or not results or any(result is not None and node.advises(result) for result in results)


def _instead(node: Node, place: FieldLocation) -> str:
    is_id = node.kind in READABLE and (place.path.startswith("@key") or id_name("", place.path) is not None)

    def suits(rule: Rule) -> bool:
        if not fits(rule, node, place.node.nullable) or not _can_be_valid(rule, node):
            return False
        if _ignores_logical_type(rule, node) or (is_id and not rule.keeps_distinct):
            return False
        if rule.view(node).kind is not Kind.STRING or rule.masker is DROP:
            return True
        is_known = rule.masker.fixed_shape or rule.masker.keeps_digit_count or bool(node.examples)
        return is_known and _follows_advice(rule, node)

    if node.label == JSON_LABEL:
        return f"use blank, or name the fields in it: {place.path}.@json.NAME"
    first_of_each: dict[str, str] = {}
    for rule in filter(suits, (make_rule("field", action) for action in _ALTERNATIVES)):
        first_of_each.setdefault(rule.masker.name, rule.action)
    ordered = list(first_of_each.values())
    return f"use {' or '.join(ordered[:3])}" if ordered else "no action is sure to fit; try mask or keep"


def _sibling_problems(rule: Rule, place: FieldLocation) -> Iterator[_Problem]:
    if not rule.into and not rule.siblings:
        return
    if place.parent is None or place.parent.label == "headers":
        yield Code.RULE_SIBLINGS, "from= and into= need a single field of an object", "name such a field"
        return
    beside = {field.name: field.node for field in place.parent.fields}
    for name in rule.siblings:
        if (node := beside.get(name)) is None:
            hint = f"its siblings are {some_of(beside)}"
            yield Code.RULE_SIBLINGS, f"from= names {name}, which is not in the same object", hint
        elif node.kind is not Kind.ANY and {item.kind for item in node.alternatives} - {Kind.STRING, Kind.INTEGER}:
            yield Code.RULE_SIBLINGS, f"from= names {name}, which is {node.label}", "it takes strings and integers"
    if rule.into in beside:
        yield Code.RULE_INTO_EXISTS, f"into= names {rule.into}, which exists", ""
    if rule.into and not any(later.is_final for later, _ in place.applicable_rules()):
        yield Code.RULE_INTO_ORIGINAL, "", ""


def check_unit(rule: Rule, takes: list[RuleMatch], days: list[int], findings: Findings) -> None:
    """In too small a unit all times are in early 1970, and in too large a one they are ages away."""
    if any((node.logical or node).kind in (Kind.DATE, Kind.TIMESTAMP) for take in takes for node in take.branches):
        return  # the schema's own unit wins
    is_far = statistics.median(map(abs, days)) > _FARTHEST_DAYS
    if is_far or (len(days) >= _FEWEST_TIMES and max(map(abs, days)) < _NEAREST_DAYS):
        where = "thousands of years from 1970" if is_far else "in the weeks round January 1970"
        message = f"with unit={rule.unit}, the sampled values are times {where}"
        findings.add(Code.RULE_TYPE, message, f"give a {'smaller' if is_far else 'larger'} unit", rule=rule.source)
