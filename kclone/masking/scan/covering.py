"""Finds the paths that a topic needs rules for, and the order that those rules must have."""

from dataclasses import replace

from kclone.masking.checks.debezium import without_payload
from kclone.masking.checks.describing import Describer
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.unlisted import Fields, collect_values
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.pii.evidence import evidence_for
from kclone.masking.pii.harmless import Harmless
from kclone.masking.rules.decoded import embedded_json
from kclone.masking.rules.layers import split_url
from kclone.masking.rules.leaves import LOOKS_LIKE_NAME
from kclone.masking.rules.parse import make_rule
from kclone.masking.rules.rule import Rule
from kclone.masking.scan.pairs import by_entry, by_key
from kclone.masking.scan.proposal import UNDECIDED, Proposal
from kclone.model.fields import TEXT, Kind
from kclone.model.records import Part

_ROUNDS, _LARGEST_COUNT = 12, 100_000
_NO_NAME = '"\0"'


def cover(profile: TopicProfile) -> list[Proposal]:
    """A map or a packed value shows its inner fields only once a rule has named it, so this goes in rounds."""
    proposals: list[Proposal] = []
    openers: list[str] = []  # paths to a name that no field has, so that the object around it is looked into
    opened_urls: set[str] = set()
    for _ in range(_ROUNDS):
        # These actions only stand in for the real ones, which depend on the other topics. Blank covers leaves only.
        assumed = [(path, "keep") for path in openers]
        assumed += [
            (item.field.path, "blank" if item.field.is_plain and not item.field.is_debeziums else "keep")
            for item in proposals
            if item.field.path not in opened_urls
        ]
        fields = [it for it in Fields(profile, with_rules(profile, assumed)).unlisted() if it.path not in opened_urls]
        if not fields:
            break
        enclosing = {field.segments[:end] for field in fields for end in range(len(field.segments))}
        for field in fields:
            field.is_also_an_object = field.is_plain and field.segments in enclosing and bool(field.segments)
            if field.is_debeziums:
                proposals.append(Proposal(profile, field, remark="Debezium's own fields", is_settled=True))
            elif profile.content == "change events" and field.segments[-2:] == ("updateDescription", "updatedFields"):
                remark = "MongoDB's changed fields, under any name; `after` has them too"
                proposals.append(Proposal(profile, field, 'redact with="{}"', remark, is_settled=True))
            elif any(node.kind is Kind.MAP for node in field.nodes) and field.is_plain:
                proposals.append(Proposal(profile, _keys_of(profile, field)))
            elif field.segments[-2:] == ("@query", "*"):
                proposals.append(Proposal(profile, field, "permute", "any other parameter", is_settled=True))
            elif layers := _layers_in(profile, field):
                openers.append(".".join((*field.segments, *layers, _NO_NAME)))
                if layers == ["@query"]:  # the rest of the URL needs a rule too
                    opened_urls.add(field.path)
                    proposals.append(_for_url(profile, field))
            elif field.is_certain or field.segments not in enclosing:
                proposals.append(Proposal(profile, field))
            else:
                openers.append(f"{field.path}.{_NO_NAME}")
    proposals += _for_property_names(profile, proposals)
    proposals = by_entry(by_key(list({item.field.path: item for item in proposals}.values())))
    judged = [item.field for item in proposals if not item.is_settled and item.field.segments[-1:] != ("@key",)]
    Describer(profile).judge(judged + [item.field for item in proposals if item.field.segments == ("@key",)])
    values = profile.found[Part.VALUE]
    if values.plain_payloads and not (
        values.decoded or values.unframed or values.looks_framed or profile.spec.start(Part.VALUE).matched[:-1]
    ):
        proposals.append(_for_whole_values(profile, values.plain_payloads))
    return proposals


def _for_whole_values(profile: TopicProfile, payloads: list[bytes]) -> Proposal:
    if all(len(payload) in (4, 8) and int.from_bytes(payload) < _LARGEST_COUNT for payload in payloads):
        return Proposal(profile, UnlistedField(()), remark="a count, as Kafka Streams writes it", is_settled=True)
    remark = "CANNOT SEE INTO IT: the values are neither framed nor JSON"
    return Proposal(profile, UnlistedField(()), UNDECIDED, remark, needs_review=True, is_settled=True)


def with_rules(profile: TopicProfile, more: list[tuple[str, str]]) -> tuple[Rule, ...]:
    last = max((rule.line for rule in profile.spec.rules), default=0)
    return *profile.spec.rules, *(make_rule(path, action, line) for line, (path, action) in enumerate(more, last + 1))


def _layers_in(profile: TopicProfile, field: UnlistedField) -> list[str]:
    """The segments that lead to the named fields in all its values. Empty if there are none."""
    if "**" in field.segments:
        return []
    parsed = [embedded_json(value) if isinstance(value, str) else None for value in field.values if value != ""]
    if (all(isinstance(inner, dict | list) for inner in parsed) and any(parsed)) or _is_mongodb_text_id(profile, field):
        return ["@json"]
    layers, inner = list[str](), profile.sampled_layers.get(field.places[0].segments) if field.places else None
    while inner and inner.embedded and layers.count("@gzip") + (inner.layer == "@gzip") < 2:
        layers.append(inner.layer)
        if inner.layer in ("@json", "@query"):
            has_members = any(node.has_members for node in inner.embedded.alternatives)
            return layers if has_members and layers != ["@json"] else []
        inner = next(iter(inner.embedded.alternatives), None)
    return []


def _for_url(profile: TopicProfile, field: UnlistedField) -> Proposal:
    rest = replace(field, values=["".join(split_url(str(value))[::2]).replace("?", "") for value in field.values])
    Describer(profile).add_evidence([rest])
    rest.has_query = True
    return Proposal(profile, rest)


def _is_mongodb_text_id(profile: TopicProfile, field: UnlistedField) -> bool:
    """The key's `id` is JSON text, so a string has quotes inside it, which the masked key must have too."""
    if not profile.repeats_keys or field.segments[:1] != ("@key",) or without_payload(field.segments)[1] != ("id",):
        return False
    return bool(field.values) and all(isinstance(value, str) and embedded_json(value) for value in field.values)


def _for_property_names(profile: TopicProfile, proposals: list[Proposal]) -> list[Proposal]:
    """In JSON with no schema, an object may be keyed by people."""
    places = (at for item in proposals for place in item.field.places for at in place.lineage)
    objects = {at.outer.segments: at.outer for at in places if at.outer and at.segments[-1:] == ("*",)}
    have_rules = {item.field.segments[:-1] for item in proposals if item.field.segments[-1:] == ("@key",)}
    skipped = {*have_rules, (), ("@header",)}  # no rule can reach the names of headers
    keys = (_keys_of(profile, UnlistedField(path, [at])) for path, at in objects.items() if path not in skipped)
    return [Proposal(profile, field) for field in keys if not field.harmless]


def _keys_of(profile: TopicProfile, field: UnlistedField) -> UnlistedField:
    places = [replace(field.places[0], node=TEXT, is_map_key=True)]
    keys = UnlistedField((*field.segments, "@key"), places)
    collect_values(profile, [keys])
    keys.evidence = evidence_for((), keys.values)
    names = [value for value in keys.values if isinstance(value, str) and LOOKS_LIKE_NAME.fullmatch(value)]
    is_shared = len(set(names)) <= max(20, len(names) / 2)
    if not keys.evidence and len(names) == len(keys.values) and is_shared:
        keys.harmless = Harmless("a map's keys, which read like the names of fields", needs_review=not names)
    return keys


def in_order(items: list[Proposal]) -> list[Proposal]:
    """The first matching rule wins. So exact names come first, then patterns, then a rule for a whole object.

    A line that needs a review goes to the top, if it hides no other there.
    """
    enclosing = {item.field.segments[:end] for item in items for end in range(len(item.field.segments))}
    with_keys = {item.field.segments for item in items if item.field.pair_key}

    def rank(item: Proposal) -> tuple[int, int]:
        field, segments = item.field, item.field.segments
        is_pattern = bool({"*", "**"} & set(segments)) or not segments
        if field.pair_key:
            return (0 if item.needs_review else 1), 0
        if item.needs_review and not is_pattern and segments not in enclosing and segments not in with_keys:
            return 0, 0
        if field.is_plain and not (is_pattern or field.is_debeziums or field.has_query):
            return 1, 1
        depth = 0 if field.is_debeziums else 2 * len(segments) - 3 * segments.count("**")  # a.b before a.**.b
        if item.masks and segments[-2:] == ("**", "*"):
            depth += 2  # else a harmless a.* would hide it
        return 2 if item.masks and (field.is_plain or not field.places) and not field.has_query else 3, -depth

    return sorted(items, key=rank)
