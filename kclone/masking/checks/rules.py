"""Checks one topic's rules against its fields, and explains the rules that apply to nothing."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from kclone.errors import did_you_mean
from kclone.maskers.fakes.people import country_code
from kclone.masking.checks.conditions import check_when
from kclone.masking.checks.coverage import Coverage, MatchedSchema, RuleMatch
from kclone.masking.checks.debezium import ROWS, without_payload
from kclone.masking.checks.fit import check_fit
from kclone.masking.checks.versions import check_versions
from kclone.masking.records.fields import reading_spec
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import has_layer, unquote
from kclone.masking.rules.rule import Rule, sibling_named
from kclone.masking.rules.schema_match import FieldLocation, match_schema
from kclone.model.codes import Code, Severity
from kclone.model.fields import NULL, Field, Kind, Node
from kclone.model.findings import Findings
from kclone.model.records import Part
from kclone.model.wording import all_of, some_of

UNUSED_CHOICE = "matches no field"  # in the finding about one name of {a,b}


@dataclass(frozen=True)
class UnusedRule:
    """Why a rule applies to nothing in one topic. That is reported only if it is so in every topic."""

    code: Code
    message: str = ""
    hint: str = ""
    blocks: bool = True
    is_risk: bool = False  # if it does not block as an error


def check_rules(coverage: Coverage, is_compacted: bool, findings: Findings) -> dict[Rule, list[RuleMatch]]:
    takes = {rule: coverage.takes(rule) for rule in coverage.spec.rules}
    for rule, mine in takes.items():
        check_fit(rule, mine, findings)
        if mine and rule.masks and not (rule.strings_only and rule.path.is_pattern):
            check_versions(rule, coverage, findings)
        if mine and rule.masks and not (rule.strings_only or rule.when):
            _check_twins(rule, mine, coverage, findings)
        if mine and rule.when:
            check_when(rule, mine, findings)
        if mine and rule.masks:
            _check_choices(rule, coverage, findings)
        for path in rule.reads if mine else ():
            _check_other_field(rule, path, mine, coverage, findings)
        if is_compacted and not rule.keeps_distinct and any(take.tree.part is Part.KEY for take in mine):
            message = f"the topic is compacted, and {rule.action} can give different entities the same key"
            findings.add(Code.RULE_MERGES_KEYS, message, rule=rule.source)
    _check_into_names(takes, findings)
    return takes


def _check_choices(rule: Rule, coverage: Coverage, findings: Findings) -> None:
    """A misspelt name in {a,b} would go unnoticed, since the other name matches."""
    named = coverage.named(rule)
    seen = {unquote(segment) for _, place in named for segment in place.segments}
    for name in (name for segment in rule.path.segments for name in segment.choices if name not in seen):
        is_declared = any(tree.version for tree, _ in named)
        fields = {
            place.field.name for tree in coverage.trees if tree.version for place in tree.match.places if place.field
        }
        is_certain = is_declared and rule.masks and name not in fields and "*" not in rule.topic
        message = f"{name} {UNUSED_CHOICE}" + ("" if is_declared else " in the sample")
        may_be_misspelt = not is_declared and "*" not in rule.topic
        severity: Severity = "error" if is_certain else "risk" if may_be_misspelt else "warning"
        findings.add(Code.RULE_UNMATCHED, message, did_you_mean(name, fields), severity, rule.source)


def _check_other_field(rule: Rule, path: str, takes: list[RuleMatch], coverage: Coverage, findings: Findings) -> None:
    """The field is beside each one that the rule masks, or else at that path from the record's root."""
    nodes: list[Node] = []
    needs_root = False
    for take in takes:
        beside = [field.node for field in (take.place.parent or NULL).fields if field.name == sibling_named(path)]
        nodes, needs_root = nodes + beside, needs_root or not beside
    if needs_root:
        reading = Coverage(coverage.profile, reading_spec(coverage.spec, [path]))
        at_root = [match.place.node for match in reading.takes(reading.spec.rules[0])]
        nodes = nodes + at_root if at_root else []
    types = [option for node in nodes if node.kind is not Kind.ANY for option in node.alternatives]
    kinds = {option.kind for option in types if needs_root or not option.symbols}
    if not nodes or kinds - {Kind.STRING, Kind.INTEGER}:
        what = "is not text or an integer" if nodes else "is neither beside the field nor at the record's root"
        is_code = rule.reads[path] == "country" and not nodes and country_code(path)
        hint = f"for that country, write country={country_code(path)}" if is_code else ""
        findings.add(Code.RULE_PER, f"{rule.reads[path]}={path} {what}", hint, rule=rule.source)


def _check_twins(rule: Rule, takes: list[RuleMatch], coverage: Coverage, findings: Findings) -> None:
    """Finds other paths to a masked field: that of a named type used twice, or a change event's other row."""
    masked: dict[int, set[Field | None]] = defaultdict(set)
    for take in takes:
        masked[id(take.tree)].add(take.place.field)
    other_rows = {_in_other_row(take.place.segments) for take in takes}
    clear = [
        place.path
        for tree in {id(take.tree): take.tree for take in takes}.values()
        for place in tree.match.places
        if place.field and (place.field in masked[id(tree)] or place.segments in other_rows)
        if coverage.is_overlooked(place)
    ]
    if paths := list(dict.fromkeys(clear)):
        message = f"{all_of(paths)} is the same field of the same type, and is not masked"
        lines, keep = ([f"{coverage.spec.topic}:{path} {it}" for path in paths] for it in (rule.action, "keep"))
        findings.add(Code.RULE_TWIN_CLEAR, message, rule=rule.source, lines=lines, keep=keep)


def _in_other_row(segments: tuple[str, ...]) -> tuple[str, ...]:
    start, rest = without_payload(segments)
    return (*start, ROWS[rest[0] == ROWS[0]], *rest[1:]) if rest[1:] and rest[0] in ROWS else ()


def _check_into_names(takes: dict[Rule, list[RuleMatch]], findings: Findings) -> None:
    seen: Counter[tuple[int, str, str]] = Counter()
    for rule, mine in takes.items():
        if rule.into:
            places = [(id(take.tree), take.place.path.rpartition(".")[0], rule.into) for take in mine]
            seen.update(places)
            if any(seen[place] > 1 for place in places):
                message = f"two fields of one object would both go into {rule.into}"
                findings.add(Code.RULE_INTO_EXISTS, message, "give each its own name", rule=rule.source)


def why_unused(rule: Rule, coverage: Coverage) -> UnusedRule:
    alone = [
        (tree, place)
        for tree in coverage.trees
        if tree.part is rule.path.part or (rule.path.by_tag and tree.version)
        for place in _matched_alone(rule, tree, coverage)
    ]
    if any(any(place.applicable_rules()) for _, place in alone):
        return _hidden(rule, coverage, {place.path for _, place in alone})
    if alone:
        place = alone[0][1]
        if not rule.masks:
            return UnusedRule(Code.RULE_UNMATCHED, "there is nothing in it to keep", "remove the rule", blocks=False)
        inside = any(branch.has_members for branch in place.node.alternatives)
        hint = f"use {place.path}.** for the strings in it" if inside else "use blank, or an action for that type"
        looks_at = "with except=, it looks at single values" if rule.exceptions else "it looks at strings"
        return UnusedRule(Code.RULE_TYPE, f"{looks_at} only, and finds {place.node.label}", hint)

    trees = [tree for tree in coverage.trees if tree.part is rule.path.part]
    is_open = not any(tree.version for tree in trees) or any(rule in tree.match.open_ended for tree in trees)
    if is_open and not coverage.has_sample:
        return UnusedRule(Code.RULE_UNCHECKED, blocks=False)
    if rule.path.by_tag:
        tags = {tag for tree in trees for place in tree.match.places if place.field for tag in place.field.tags}
        return UnusedRule(Code.RULE_UNMATCHED, "no field has that tag", did_you_mean(rule.path.segments[1].text, tags))
    message = "no such field in the sample" if is_open else "no such field"
    return UnusedRule(Code.RULE_UNMATCHED, message, _suggestion(rule, trees, is_open))


def _matched_alone(rule: Rule, tree: MatchedSchema, coverage: Coverage) -> list[FieldLocation]:
    root = tree.match.places[0]
    state = replace(MatchState.at_root([rule], tree.part, tags=tree.version is not None), history=root.state.history)
    return match_schema(root.node, state, root.path).matched.get(rule, [])


def _hidden(rule: Rule, coverage: Coverage, paths: set[str]) -> UnusedRule:
    def encloses(outer: str) -> bool:
        return any(path == outer or path.startswith(f"{outer}.") for path in paths)

    others = [
        other
        for other in coverage.spec.rules
        if other is not rule and other.is_final and any(encloses(take.place.path) for take in coverage.takes(other))
    ]
    # A field that is named and not masked is an error. A pattern may be hidden by a decision on each of its fields.
    leaks = (
        rule.masks and not rule.path.is_pattern and any(not other.masks or other.masker.free_text for other in others)
    )
    lines = ", ".join(str(other.line) for other in others)
    message = f"wholly hidden by line {lines}" if others else "wholly hidden by other rules"
    by_catch_all = any(not other.masks and not other.path.names_its_field for other in others)
    return UnusedRule(Code.RULE_HIDDEN, message, blocks=leaks, is_risk=rule.masks and by_catch_all)


def _suggestion(rule: Rule, trees: list[MatchedSchema], is_open: bool) -> str:
    # Names from a sample of framed records may be a map's keys, which are data.
    places = [place for tree in trees for place in tree.match.places if not tree.is_supplement or has_layer(place.path)]
    paths = list(dict.fromkeys(place.path for place in places if place.field))
    written = rule.path.text.replace("[]", "").replace("[*]", "")
    last = written.rpartition(".")[2].lower()
    elsewhere = [path for path in paths if path.rpartition(".")[2].lower() == last]
    close = did_you_mean(written, paths)
    if elsewhere and (len(elsewhere) > 1 or not close):
        return f"did you mean {' or '.join(elsewhere[:5])}?"
    otherwise = f"the fields are {some_of(paths)}" if paths else ""
    if is_open:
        otherwise = "if it is rare, raise --sample or give --allow-unused-rules"
    return close or otherwise
