"""What the rules make of single values at one path, with no record round them."""

import re
from decimal import Decimal
from typing import Any, NamedTuple

from kclone.errors import Rejected, UsageError, did_you_mean
from kclone.maskers.declaration import CurrentRecord, Setting, utf8
from kclone.masking.checks.coverage import Coverage
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.formats.json.untyped import SCALARS
from kclone.masking.formats.layers import edit_inside
from kclone.masking.records.fields import id_text, reading_spec
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.conditions import days_of
from kclone.masking.rules.matcher import MatchState, fits
from kclone.masking.rules.paths import Path, Step, parse_path
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.table import row_at
from kclone.model.fields import TEXT, Kind, Node

_USE_TRY = "Give kclone try a whole record."


class Given(NamedTuple):
    """What a user says of the record that the values are from."""

    key: str | None = None
    per: str | None = None
    country: str | None = None


NOTHING = Given()


class ValueMasker:
    """Raises UsageError if no rule covers the path, or a value alone does not decide the result."""

    def __init__(self, profile: TopicProfile, written: str, secret: bytes, given: Given = NOTHING) -> None:
        try:
            path = parse_path(written)
        except ValueError as error:
            raise UsageError(f"{written} is not a path", str(error)) from None
        state, declared = _place(profile, path)
        rules = [rule for rule in state.matched if not rule.into and not rule.is_unlisted]
        rules = rules[: next((n + 1 for n, rule in enumerate(rules) if rule.is_final and not rule.strings_only), None)]
        if not rules and not state.depends_on_when:
            hint = did_you_mean(written, (rule.path.text for rule in profile.spec.rules), "Check the path.")
            raise UsageError(f"no rule covers {profile.spec.topic}:{written}", hint)
        if state.depends_on_when or any(rule.siblings or rule.shifts_to_now for rule in rules):
            raise UsageError(f"what {written} becomes depends on more than its value", _USE_TRY)
        options = {path: option for rule in rules for path, option in rule.reads.items()}
        if missing := [f"--{option}" for option in options.values() if getattr(given, option) is None]:
            hint = f"Give {' and '.join(missing)}, or give kclone try a whole record."
            raise UsageError(f"what {written} becomes depends on more than its value", hint)
        if not declared and any(rule.path.by_tag and rule.line < rules[-1].line for rule in profile.spec.rules):
            raise UsageError(
                "an earlier rule is for a tag, and only the schema says which fields have it", "Give --schema."
            )
        self.rules, self._state, self._declared = rules, state, declared
        self._actions = Actions(profile.spec.all_rules, secret, edit_inside)
        self._actions.record.key = utf8(given.key or "")
        self._actions.record.read = lambda path: getattr(given, options[path])
        self.why_not = ""  # of the last value that an action did not take

    def __call__(self, text: str) -> str | None:
        """None for a value that the action does not take."""
        self._actions.hits.clear()
        for node in self._declared or [_type_of(text, self._state)]:
            try:
                edit = self._actions.edit(row_at(self._state, node, True))
                result = edit.apply(_typed(text, node)) if edit else text
                return "null" if result is None else str(result)
            except Rejected as rejection:
                self.why_not = rejection.message
            except (ValueError, ArithmeticError):
                self.why_not = f"the field is {node.label}"
        return None


def mask_values(
    profile: TopicProfile, written: str, values: list[str], secret: bytes, given: Given
) -> tuple[list[str], str]:
    """Also gives a doubt about the results, if there is one."""
    mask, results = ValueMasker(profile, written, secret, given), []
    rules = mask.rules
    for number, text in enumerate(values, 1):
        if (result := mask(text)) is None:
            raise UsageError(f"value {number} is not one that {rules[-1].action} takes for {written}", mask.why_not)
        results.append(result)
    by_key = given.key is None and any(r.masker.reads_record_key and not r.per and r.fixed_days is None for r in rules)
    return (
        results,
        f"{rules[-1].action} depends on the record's key. This is for a record with none; give --key." * by_key,
    )


def results_of(rule: Rule, stored: Node, texts: list[str]) -> list[str | None]:
    """Under a made-up secret, for comparing two rules. None for a value that the type or the action cannot take."""
    node, results = TEXT if rule.part else rule.view(stored), list[str | None]()
    mask = rule.masker.build(Setting(rule.options, node, bytes(32), CurrentRecord()))
    for text in texts:
        try:
            value = _typed(text, node)
            result = mask(value) if node.allows(value) else None
            results.append(None if result is None else id_text(result))
        except Exception:  # a plugin may raise anything
            results.append(None)
    return results


def _place(profile: TopicProfile, path: Path) -> tuple[MatchState, list[Node]]:
    """With the field's types, if there is a schema."""
    if path.is_pattern or path.by_tag:
        raise UsageError(f"{path.text} is a pattern", "Name one field.")
    reading, masking = (Coverage(profile, it) for it in (reading_spec(profile.spec, [path.text]), profile.spec))
    names = {place.segments for _, place in reading.named(reading.spec.rules[0])}
    for place in (place for tree in masking.trees for place in tree.match.places if place.segments in names):
        if place.is_leaf and place.node.kind is not Kind.ANY:
            return place.state, place.node.alternatives
    state = profile.spec.start(path.part, tags=False)
    for segment in path.segments:
        if segment.step is Step.LAYER:
            state = state.inside[segment.text]
        else:
            state = state.map_keys if segment.step is Step.MAP_KEYS else state.entry(segment.names[-1])
    return state, []


def _type_of(text: str, state: MatchState) -> Node:
    """Text, unless the action takes only numbers."""
    number = SCALARS["integer" if re.fullmatch(r"-?[0-9]+", text) else "number"]
    return TEXT if all(fits(rule, TEXT, True) for rule in state.applicable_rules(TEXT, True)) else number


def _typed(text: str, node: Node) -> Any:
    if node.kind in (Kind.STRING, Kind.OPAQUE):
        return text
    if node.kind in (Kind.NUMBER, Kind.DECIMAL):
        return float(text) if isinstance(node.empty, float) else Decimal(text) + node.empty
    is_time = (node.logical or node).kind in (Kind.DATE, Kind.TIMESTAMP)
    return int(days * (node.logical or node).per_day) if is_time and (days := days_of(text)) is not None else int(text)
