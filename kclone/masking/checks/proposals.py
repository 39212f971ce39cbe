"""Writes the rules that topics lack: for scan, and as the lines to add under --unlisted fail."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from kclone.maskers.declaration import CurrentRecord, Setting
from kclone.maskers.replacing import DROP
from kclone.masking.checks.coverage import Coverage, RuleMatch
from kclone.masking.checks.debezium import BOTH_ROWS, without_payload
from kclone.masking.checks.field_groups import holds_uuids, linked_groups
from kclone.masking.checks.fit import check_fit
from kclone.masking.checks.key_headers import key_fields, missing_header_rules
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.reversible import is_short_id
from kclone.masking.checks.unlisted import Fields, collect_values, is_opaque
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.formats.connect import JSON_LABEL
from kclone.masking.pii.evidence import evidence_for
from kclone.masking.pii.words import words_of
from kclone.masking.records.clear_keys import WHOLE_HEADER
from kclone.masking.records.key_headers import KEY_HEADERS
from kclone.masking.rules.decoded import embedded_json
from kclone.masking.rules.parse import make_rule
from kclone.masking.rules.paths import parse_path, unquote
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.fields import TEXT, Kind, Node
from kclone.model.findings import Findings
from kclone.model.records import Part

_ROUNDS = 12
_MAP_KEYS = "a map's keys"
_GUESSABLE = "; short ids can be guessed [accept rule-guessable]"
_BREAKS_FORMAT = "; no action keeps its format [accept rule-breaks-format]"
_FAKED = ("email", "phone", "first_name", "last_name", "name", "street", "city", "postcode", "ip", "iban", "card")
_PREFERRED = {
    **{kind: (f"fake kind={kind}",) for kind in _FAKED},
    "birth": ("truncate to=year", "blank", "drop"),
    "place": ("round step=0.1", "drop", "blank"),
    "text": ("scrub find=all",),
    **dict.fromkeys(("region", "encoded"), ("drop", "blank")),
    "sql": ("drop", "redact"),
    "secret": ("redact",),
    "trait": ("drop", "blank"),
    "link": ("drop", 'redact with="https://example.com/"'),
}
_OTHERWISE = (
    *("hash", "fake kind=uuid", "hash length=12", "permute", "shift days=180", "noise percent=10"),
    *("drop", "blank"),
)
# For a field that can be neither null nor empty, and has a pattern to meet.
_CONSTANTS = ("1970-01-01", "0", "XX", "XXXXX", "00000", "0000000000", "+12025550100", "+1-2025550100", "a@example.com")


@dataclass(eq=False)
class Proposal:
    profile: TopicProfile
    field: UnlistedField
    action: str = "keep"
    remark: str = ""
    needs_review: bool = False
    is_settled: bool = False  # its action does not depend on any evidence

    @property
    def rule(self) -> str:
        return f"{self.profile.spec.topic}:{self.field.path} {self.written_action}"

    @property
    def written_action(self) -> str:
        """Only a person may write `keep`, since that turns the detectors off."""
        return "harmless" if self.action == "keep" else self.action

    @property
    def confidence(self) -> str:
        return "" if self.action == "keep" else "high" if self.field.evidence and self.field.evidence.is_sure else "low"

    def settle(self, actions: Iterable[str], remark: str) -> None:
        self.action = next((action for action in actions if _suits(self, action)), "keep")
        self.remark, self.needs_review, self.is_settled = remark, True, True


def propose(profiles: list[TopicProfile]) -> list[Proposal]:
    """To be added after the topics' own rules, in this order."""
    by_topic = {profile: _cover(profile) for profile in profiles}
    open_items = {item.field: item for items in by_topic.values() for item in items if not item.is_settled}
    fields = {p.spec.topic: [item.field for item in items if not item.is_settled] for p, items in by_topic.items()}
    for group in linked_groups(fields):
        _choose_actions([open_items[field] for field in group])
    return [item for profile, items in by_topic.items() for item in _in_order(_with_key_headers(profile, items))]


def _choose_actions(group: list[Proposal]) -> None:
    """A group gets one action if any suits all its fields, so that joins survive."""
    if not (first := group[0].field.evidence):
        for item in group:
            _flag(item, is_linked=len(group) > 1)
        return
    candidates = _candidates(first.kind, group)
    shared = next((action for action in candidates[:-2] if all(_suits(item, action) for item in group)), None)
    has_short_ids = any(is_short_id(value) for item in group for value in item.field.values)
    for item in group:
        evidence = item.field.evidence or first
        last_resorts = (f'redact with="{text}"' for text in _CONSTANTS)
        item.action = shared or next((it for it in (*candidates, *last_resorts) if _suits(item, it)), "keep")
        masker = (rule := make_rule(item.field.path, item.action)).masker
        item.remark = f"{'' if evidence.is_sure else 'UNSURE, '}{evidence.kind.replace('_', ' ')}: {evidence.why}"
        item.remark += f"; {masker.name} can miss things" if masker.free_text else ""
        item.remark += _GUESSABLE if masker.keeps_digit_count and has_short_ids else ""
        item.remark += _BREAKS_FORMAT if item.action == "blank" and _problems(rule, _takes(item, rule)) else ""
        item.remark += "; NO ACTION FITS, review it" if item.action == "keep" else ""
        item.needs_review = masker.free_text or item.action == "keep" or not evidence.is_sure


def _flag(item: Proposal, is_linked: bool) -> None:
    """A field with no sign of personal data is kept, unless that says nothing because no value of it was seen."""
    field, profile = item.field, item.profile
    has_schema = any(root.codec for root in profile.roots if root.part is parse_path(field.path).part)
    is_json = any(node.label == JSON_LABEL for node in field.nodes)
    is_empty = bool(field.values) and all(value == "" for value in field.values) and not has_schema
    if is_json or (profile.sample.stored and (is_empty or not field.is_certain)):
        is_list = any(node.kind is Kind.ARRAY for place in field.places for node in place.node.alternatives)
        is_unseen = not any(field.values) or set(field.values) <= {"", "{}", "[]", "null"}
        if is_unseen or is_json:
            why = (
                "SEEN ONLY AS NULL OR EMPTY: it may hold anything"
                if is_unseen
                else "JSON THAT HAS NO FIELDS: review it"
            )
            item.settle(("blank",) if is_list or is_empty else ("drop", "blank"), why)
    elif field.segments == ("*",) and not has_schema:
        item.remark = "THESE PROPERTIES' NAMES LOOK LIKE DATA, and no rule can mask them: review them"
    elif profile.content == "schema history" and field.name == "ddl":
        item.remark = "DDL: its defaults and comments may quote values"
    elif BOTH_ROWS in field.segments and words_of(field.name)[1:][-1:] in (["id"], ["ref"]) and not is_linked:
        item.remark = "it may refer to another table: if that id is masked, give this the same action"
    item.needs_review |= bool(item.remark) and item.remark != _MAP_KEYS


def _with_key_headers(profile: TopicProfile, items: list[Proposal]) -> list[Proposal]:
    """A sample rarely has these headers, so their rules are made from the key's."""
    if not profile.repeats_keys:
        return items
    in_headers = [
        item for item in items if len(item.field.segments) > 1 and unquote(item.field.segments[1]) in KEY_HEADERS
    ]
    of_keys = [item for item in items if item.field.segments[:1] == ("@key",)]
    rules = _with_rules(profile, [(item.field.path, item.action) for item in of_keys])
    coverage = Coverage(profile, replace(profile.spec, rules=rules, unlisted="keep"))
    missing = missing_header_rules(coverage, coverage.spec)
    masks_key = any(rule for _, rule in key_fields(coverage).values())
    header = coverage.spec.start(Part.HEADER).entry(KEY_HEADERS[0])
    if not masks_key and header.matched:
        return items
    if missing and not masks_key and not header.embedded.partial_matches:
        missing = {WHOLE_HEADER: None}
    new = []
    for path, rule in missing.items():
        remark = "the key again, when it changes" + (_GUESSABLE if rule and rule.masker.keeps_digit_count else "")
        new.append(Proposal(profile, UnlistedField((path,)), rule.action if rule else "keep", remark, is_settled=True))
    return [item for item in items if item not in in_headers or not (new or masks_key)] + new


def _with_rules(profile: TopicProfile, more: list[tuple[str, str]]) -> tuple[Rule, ...]:
    last = max((rule.line for rule in profile.spec.rules), default=0)
    return *profile.spec.rules, *(make_rule(path, action, line) for line, (path, action) in enumerate(more, last + 1))


def _in_order(items: list[Proposal]) -> list[Proposal]:
    """The first matching rule wins. So exact names come first, then patterns, then a keep on a whole object.

    A line that needs a review goes to the top, if it hides no other there.
    """
    enclosing = {item.field.segments[:end] for item in items for end in range(len(item.field.segments))}

    def rank(item: Proposal) -> tuple[int, int]:
        segments = item.field.segments
        is_pattern = bool({"*", "**"} & set(segments)) or not segments
        if item.needs_review and not is_pattern and segments not in enclosing:
            return 0, 0
        if _is_plain(item.field) and not is_pattern and not item.field.is_debeziums:
            return 1, 0
        depth = 0 if item.field.is_debeziums else 2 * len(segments) - 3 * segments.count("**")  # a.b before a.**.b
        if item.action != "keep" and segments[-2:] == ("**", "*"):
            depth += 2  # else a keep on a.* would hide it
        return 2 if item.action != "keep" and _is_plain(item.field) else 3, -depth

    return sorted(items, key=rank)


def _cover(profile: TopicProfile) -> list[Proposal]:
    """A map or a string of JSON shows its inner fields only once a rule has named it, so this goes in rounds."""
    proposals: list[Proposal] = []
    openers: list[str] = []  # paths to a name that no field has, so that the object around it is looked into
    for _ in range(_ROUNDS):
        # These actions only stand in for the real ones, which depend on the other topics. Blank covers leaves only.
        assumed = [(path, "keep") for path in openers]
        assumed += [
            (item.field.path, "blank" if _is_plain(item.field) and not item.field.is_debeziums else "keep")
            for item in proposals
        ]
        fields = Fields(profile, _with_rules(profile, assumed)).unlisted()
        if not fields:
            break
        paths = [field.segments for field in fields]
        for field in fields:
            if field.is_debeziums:
                proposals.append(Proposal(profile, field, remark="Debezium's own fields", is_settled=True))
            elif profile.content == "change events" and field.segments[-2:] == ("updateDescription", "updatedFields"):
                proposals.append(Proposal(profile, field))
                proposals[-1].settle(
                    ['redact with="{}"'], "MongoDB's changed fields, under any name; `after` has them too"
                )
            elif any(node.kind is Kind.MAP for node in field.nodes) and _is_plain(field):
                proposals.append(Proposal(profile, _keys_of(profile, field), remark=_MAP_KEYS))
            elif _holds_json(field) or _is_mongodb_text_id(profile, field):
                openers.append(f'{field.path}.@json."\0"')
            elif field.is_certain or not any(path[: len(field.segments)] == field.segments != path for path in paths):
                proposals.append(Proposal(profile, field, remark=_blind_spot(field)))
            else:
                openers.append(f'{field.path}."\0"')
    proposals += _for_property_names(profile, proposals)
    values = profile.found[Part.VALUE]
    if values.plain_payloads and not (
        values.decoded or values.unframed or values.looks_framed or profile.spec.start(Part.VALUE).matched[:-1]
    ):
        remark = "CANNOT SEE INTO IT: the values are neither framed nor JSON"
        proposals.append(Proposal(profile, UnlistedField(()), remark=remark, needs_review=True, is_settled=True))
    return list({item.field.path: item for item in proposals}.values())


def _for_property_names(profile: TopicProfile, proposals: list[Proposal]) -> list[Proposal]:
    """In JSON with no schema, an object may be keyed by people."""
    places = (at for item in proposals for place in item.field.places for at in place.lineage)
    objects = {at.outer.segments: at.outer for at in places if at.outer and at.segments[-1:] == ("*",)}
    have_rules = {item.field.segments[:-1] for item in proposals if item.field.segments[-1:] == ("@key",)}
    skipped = {*have_rules, (), ("@header",)}  # no rule can reach the names of headers
    keys = (_keys_of(profile, UnlistedField(path, [at])) for path, at in objects.items() if path not in skipped)
    return [Proposal(profile, field, remark=_MAP_KEYS) for field in keys if field.evidence]


def _is_plain(field: UnlistedField) -> bool:
    """Whether it is always a leaf, or always a map."""
    nodes = [node for place in field.places for node in place.node.alternatives]
    return field.is_certain and (
        all(node.kind is Kind.MAP for node in nodes) or not any(node.has_members for node in nodes)
    )


def _holds_json(field: UnlistedField) -> bool:
    parsed = [embedded_json(value) if isinstance(value, str) else None for value in field.values if value != ""]
    return "**" not in field.segments and all(isinstance(inner, dict | list) for inner in parsed) and any(parsed)


def _is_mongodb_text_id(profile: TopicProfile, field: UnlistedField) -> bool:
    """The key's `id` is JSON text, so a string has quotes inside it, which the masked key must have too."""
    if not profile.repeats_keys or field.segments[:1] != ("@key",) or without_payload(field.segments)[1] != ("id",):
        return False
    return bool(field.values) and all(isinstance(value, str) and embedded_json(value) for value in field.values)


def _keys_of(profile: TopicProfile, field: UnlistedField) -> UnlistedField:
    keys = UnlistedField((*field.segments, "@key"), [replace(field.places[0], node=TEXT)])
    collect_values(profile, [keys])
    keys.evidence = evidence_for((), keys.values)
    return keys


def _blind_spot(field: UnlistedField) -> str:
    if not field.is_certain or not _is_plain(field):
        return "CANNOT SEE INTO IT: it may hold anything"
    opaque = [node.label for node in field.nodes if is_opaque(node)]
    return f"CANNOT SEE INTO IT: {opaque[0]}" if opaque else ""


def _candidates(kind: str, group: list[Proposal]) -> tuple[str, ...]:
    is_whole = all(node.kind is Kind.INTEGER for item in group for node in item.field.nodes)
    if kind == "place" and is_whole and max(map(abs, group[0].field.values), default=181) > 180:
        scale = re.search(r"(?i)e_?([5-7])$", group[0].field.name)  # degrees times a power of ten
        return f"round step={10 ** (int(scale[1]) - 1)}" if scale else "drop", "blank", *_OTHERWISE
    if kind != "id":
        return (*_PREFERRED.get(kind, ()), *_OTHERWISE)
    values = [str(value) for item in group for value in item.field.values]
    if all(holds_uuids(item.field) for item in group):
        return ("fake kind=uuid", *_OTHERWISE)
    if any("$oid" in item.field.segments for item in group):  # MongoDB's ids are 24 hex digits
        return ("hash length=24", *_OTHERWISE)
    kinds = {(node.logical or node).kind for item in group for node in item.field.nodes}
    has_numbers = bool(values or kinds & {Kind.INTEGER, Kind.DECIMAL})
    return ("permute", *_OTHERWISE) if has_numbers else _OTHERWISE


def _takes(item: Proposal, rule: Rule) -> list[RuleMatch]:
    return Coverage(item.profile, replace(item.profile.spec, rules=(rule,), unlisted="keep")).takes(rule)


def _problems(rule: Rule, takes: list[RuleMatch]) -> set[str]:
    problems = Findings()
    check_fit(rule, takes, problems)
    return {finding.code for finding in problems.all}


def _suits(item: Proposal, action: str) -> bool:
    """As preflight will judge it, and on the sample's values."""
    rule = make_rule(item.field.path, action)
    is_key = "@key" in item.field.segments
    takes = _takes(item, rule)
    # A broken format is better than an unmasked value, but only where no action keeps it.
    troubles = _problems(rule, takes) - ({Code.RULE_BREAKS_FORMAT.code} if action == "blank" else set())
    if not takes or troubles or (is_key and not rule.keeps_distinct and not rule.masker.free_text):
        return False
    nodes = [rule.view(node) for take in takes for node in take.branches]
    if rule.masker.free_text:
        return not is_key and {node.kind for node in item.field.nodes} == {Kind.STRING}
    text = next((node for node in nodes if node.kind is Kind.STRING), None)
    texts = [value for value in item.field.values if isinstance(value, str)]
    if text and not texts and rule.masker.approximates:  # with no sample, only the schema says that it holds dates
        return "date" in text.label and Kind.DATE in rule.masker.takes
    if text and not texts and rule.masker.keeps_digit_count:
        return bool(item.field.evidence and item.field.evidence.entity)
    if decimal := next((node for node in nodes if node.kind is Kind.DECIMAL and rule.masker.reads_value), None):
        return _takes_all(rule, decimal, [value for value in item.field.values if isinstance(value, Decimal)])
    return not text or rule.masker is DROP or _takes_all(rule, text, texts)


def _takes_all(rule: Rule, node: Node, values: list[Any]) -> bool:
    mask = rule.masker.build(Setting(rule.options, node, bytes(32), CurrentRecord()))
    with contextlib.suppress(Exception):
        return all(node.allows(mask(value)) for value in values)
    return False
