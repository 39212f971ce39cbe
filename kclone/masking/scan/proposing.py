"""Proposes the rules that topics lack: for scan, and as the lines to add under --unlisted fail.

1. Find each topic's fields, and the evidence that each is personal or harmless.
2. Find the links, and group the fields that share values.
3. Give each group one action, and mask alike the ids inside longer texts.
4. Give one person's fakes the same per= and country=.
"""

import re
from dataclasses import replace

from kclone.maskers.finders.people import is_a_name
from kclone.masking.checks.coverage import Coverage
from kclone.masking.checks.key_headers import key_fields, missing_header_rules
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.reversible import is_short_id
from kclone.masking.checks.unlisted import is_opaque
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.formats.connect import JSON_LABEL
from kclone.masking.pii.evidence import Evidence
from kclone.masking.pii.harmless import Harmless
from kclone.masking.pii.vocabulary import FIRM
from kclone.masking.records.clear_keys import WHOLE_HEADER
from kclone.masking.records.key_headers import KEY_HEADERS
from kclone.masking.rules.paths import quote, unquote
from kclone.masking.scan.candidates import candidates, last_resorts
from kclone.masking.scan.covering import cover, in_order, with_rules
from kclone.masking.scan.groups import linked_groups
from kclone.masking.scan.links import find_links
from kclone.masking.scan.parts import MaskedValues, for_shape
from kclone.masking.scan.people import add_people
from kclone.masking.scan.proposal import HARMLESS, UNDECIDED, Proposal
from kclone.masking.scan.suiting import problems, suits
from kclone.model.codes import Code
from kclone.model.records import Part

_UNKNOWN = Evidence("unknown", "nothing shows that it is harmless", is_sure=False)
_ERASING = ("drop", "blank", "redact")
_AS_HEX = "permute alphabet=hex"
_DAY_AND_MONTH_FIRST = re.compile(r"[0-9]{1,2}([./-])[0-9]{1,2}\1[0-9]{4}\b")


class Proposals:
    """For all the topics of a job."""

    def __init__(self, profiles: list[TopicProfile]) -> None:
        self._by_topic = {profile: cover(profile) for profile in profiles}
        self._open = [[item for item in items if not item.is_settled] for items in self._by_topic.values()]
        for item in (item for items in self._open for item in items):
            _doubt_what_is_unseen(item)
        self.links = find_links(self._open)
        self.groups = linked_groups(self._open, self.links)
        _tell_firms_from_people(self.groups)
        self.unused: set[Proposal] = set()  # such as those inside an object that is dropped
        self.choose()

    def choose(self) -> None:
        """Call it again after a change to the evidence, or to what is refused."""
        for group in self.groups:
            _choose_action(group)
        add_people(self._open, self.groups)
        masked = MaskedValues(item for items in self._open for item in items)
        group_of = {item: group for group in self.groups for item in group}
        for group in self.groups:
            _choose_parts(group, masked, group_of)

    def of(self, profile: TopicProfile) -> list[Proposal]:
        """To be added after the topic's own rules, in this order."""
        return in_order(
            _with_key_headers(
                profile, _with_keys_merged([it for it in self._by_topic[profile] if it not in self.unused])
            )
        )


def propose(profile: TopicProfile) -> list[Proposal]:
    return Proposals([profile]).of(profile)


def _blind_spot(field: UnlistedField) -> str:
    """What kclone cannot see into, if the field is such."""
    if not field.is_certain and not field.values:
        return "SEEN ONLY AS NULL OR EMPTY: it may hold anything"
    if any(node.label == JSON_LABEL for node in field.nodes):
        return "JSON THAT HAS NO FIELDS in the sample"
    if field.is_inferred and field.values and set(field.values) <= {"", "{}", "[]", "null"}:
        return "SEEN ONLY AS NULL OR EMPTY: it may hold anything"
    opaque = [node.label for node in field.nodes if is_opaque(node)]
    opaque += ["XML"] if field.texts and all(text.lstrip().startswith("<") for text in field.texts) else []
    return f"CANNOT SEE INTO IT: {opaque[0]}" if opaque else ""


def _doubt_what_is_unseen(item: Proposal) -> None:
    is_any_entry = item.field.segments[-1:] == ("*",) and any(node.is_text for node in item.field.nodes)
    if (
        _blind_spot(item.field)
        or (is_any_entry and not item.field.values)
        or not (item.field.is_plain or (item.field.values and not item.field.is_also_an_object))
    ):
        item.field.harmless = None
    if item.profile.content == "schema history" and item.field.name == "ddl":
        item.field.evidence, item.field.harmless = (
            None,
            Harmless("DDL: its defaults and comments may quote values", True),
        )


def _tell_firms_from_people(groups: list[list[Proposal]]) -> None:
    """An order's `ship_name` may hold the names of firms."""
    fields = [item.field for group in groups for item in group if item.field.evidence]
    firms = {text for field in fields if field.evidence and field.evidence.kind == "company" for text in field.texts}
    for field in fields:
        of_firms = sum(text in firms or bool(FIRM.search(text)) for text in field.texts)
        if field.evidence and field.evidence.kind == "name" and 2 * of_firms > len(field.texts):
            field.evidence = replace(field.evidence, kind="company")


def _choose_action(group: list[Proposal]) -> None:
    """A group gets one action if any suits all its fields, so that joins survive."""
    for item in group:
        item.part, item.otherwise = "", HARMLESS
        if harmless := item.field.harmless:
            item.action, item.remark, item.needs_review = HARMLESS, *harmless
    if group[0].field.harmless:
        return
    first = group[0].field.evidence or _UNKNOWN
    if first.kind == "name" and not first.is_sure and group[0].field.is_small_set:
        first = first if any(map(is_a_name, group[0].field.texts)) else replace(first, kind="trait")
    fitting = (
        [] if all(_blind_spot(item.field) for item in group) and first is _UNKNOWN else [*candidates(first.kind, group)]
    )
    is_joined = len(group) > 1 and first.kind in ("id", "login", "number", "unknown")
    shared = next((action for action in fitting if all(suits(item, action) for item in group)), None)
    for item in group:
        field, evidence = item.field, item.field.evidence or first
        own = (*fitting, *([] if is_joined and field.values else last_resorts(field)))
        item.action = shared or next((action for action in own if suits(item, action)), UNDECIDED)
        item.remark = _blind_spot(field) if evidence is _UNKNOWN and _blind_spot(field) else _why(evidence)
        item.needs_review = item.action.startswith(_ERASING) and not evidence.is_sure
        if field.is_small_set and not evidence.is_sure and evidence.kind in ("unknown", "trait") and len(group) == 1:
            item.remark, item.needs_review = "A FEW VALUES in a topic about people: keep it if they are harmless", True
        if item.action == UNDECIDED:
            item.remark, item.needs_review = f"NO ACTION FITS; {item.remark}", True
        if item.action.startswith("permute") and any(map(is_short_id, field.values)):
            item.accepts.add(Code.RULE_GUESSABLE.code)
        if item.action == "blank" and problems(item, item.action):
            item.accepts.add(Code.RULE_BREAKS_FORMAT.code)


def _why(evidence: Evidence) -> str:
    if evidence.kind in ("unknown", "pair"):
        return evidence.why
    return f"{'' if evidence.is_sure else 'unsure, '}{evidence.kind.replace('_', ' ')}: {evidence.why}"


def _choose_parts(group: list[Proposal], masked: MaskedValues, group_of: dict[Proposal, list[Proposal]]) -> None:
    """Only for a group that is one text, or copies of it."""
    first = group[0]
    kind = first.field.evidence.kind if first.field.evidence else "unknown"
    if kind == "birth" and first.action == "permute" and all(map(_DAY_AND_MONTH_FIRST.match, first.field.texts)):
        _cut_to_year(group)
    if (
        kind not in ("unknown", "link", "id", "login", "text")
        or not all(item.field.texts for item in group)
        or "part" in first.refused
    ):
        return
    if found := masked.inside(first):
        sources, regex = found
        source = _one_for_all(sources, group_of)
        is_beside = source.field.segments[:-1] == first.field.segments[:-1] and source.topic == first.topic
        action = source.action if is_beside else re.sub(r" (per|country)=\S+", "", source.action)
        remark = (
            f"it has the values of {'' if source.topic == first.topic else source.topic + ':'}{source.field.path} in it"
        )
    elif first.field.harmless or (
        kind != "link"
        and all(item.action.startswith("permute") for item in group)
        and not first.field.has_query
        and "://" not in first.field.texts[0]
    ):
        return
    else:
        regex, action, remark = for_shape(group), "permute", first.remark
    if regex and all(suits(item, f"{action} part={quote(regex)}") for item in group):
        for item in group:
            item.action, item.part, item.remark, item.needs_review = action, regex, remark, False


def _cut_to_year(group: list[Proposal]) -> None:
    """For dates such as 17/11/1981, which `truncate` does not read."""
    action, regex = "redact with=01", r"\b[0-9]{1,2}\b"
    if all("part" not in item.refused and suits(item, f"{action} part={quote(regex)}") for item in group):
        for item in group:
            item.action, item.part, item.otherwise = action, regex, item.action


def _one_for_all(sources: list[Proposal], group_of: dict[Proposal, list[Proposal]]) -> Proposal:
    """One action masks all the words of a text. That for hex ids serves UUIDs and numbers too, and keeps any shape."""
    for group in (group_of[it] for it in sources if it.action == "fake kind=uuid"):
        if all(suits(item, _AS_HEX) for item in group):
            for item in group:
                item.action = _AS_HEX
    return next((it for it in sources if it.action == _AS_HEX), sources[0])


def _with_keys_merged(items: list[Proposal]) -> list[Proposal]:
    """The keys of a pair that get one action share a line."""
    merged: dict[object, Proposal] = {}
    for item in items:
        field = item.field
        alike = (field.path, item.action, item.part) if field.pair_key else item
        if (earlier := merged.setdefault(alike, item)) is not item:
            keys = f"{earlier.field.pair_key},{field.pair_key}"
            remark = earlier.remark if earlier.remark == item.remark else "by each key's name and values"
            merged[alike] = replace(
                earlier,
                field=replace(earlier.field, pair_key=keys),
                remark=remark,
                accepts=earlier.accepts | item.accepts,
                stands_for=[*(earlier.stands_for or [earlier]), item],
            )
    return list(merged.values())


def _with_key_headers(profile: TopicProfile, items: list[Proposal]) -> list[Proposal]:
    """A sample rarely has these headers, so their rules are made from the key's."""
    if not profile.repeats_keys:
        return items
    in_headers = [it for it in items if len(it.field.segments) > 1 and unquote(it.field.segments[1]) in KEY_HEADERS]
    of_keys = [item for item in items if item.field.segments[:1] == ("@key",) and item.action]
    rules = with_rules(profile, [line[:2] for item in of_keys for line in item.lines()])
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
        new.append(Proposal(profile, UnlistedField((path,)), remark="the key again, when it changes", is_settled=True))
        if rule:
            new[-1].action, new[-1].part = rule.action_on_parts, rule.part.pattern if rule.part else ""
            new[-1].accepts = {Code.RULE_GUESSABLE.code} if rule.masker.keeps_digit_count else set()
    return [item for item in items if item not in in_headers or not (new or masks_key)] + new
