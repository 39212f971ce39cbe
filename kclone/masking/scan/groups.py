"""Groups the fields that must get one action, because they hold the same values."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from kclone.masking.checks.debezium import BOTH_ROWS, without_payload
from kclone.masking.checks.id_names import id_name
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.pii.evidence import Evidence
from kclone.masking.pii.harmless import Harmless
from kclone.masking.pii.joins import SharedValues
from kclone.masking.scan.links import Link, mirrors
from kclone.masking.scan.proposal import Proposal
from kclone.model.fields import UUID_TEXT

_ONE_ACTION = ("id", "login", "email")  # in every topic
# Many people have one name or one town, and nobody joins on those.
_NOT_JOINED = (
    *("text", "sql", "trait", "birth", "place", "link", "secret", "region", "pair", "encoded"),
    *("name", "first_name", "last_name", "company", "street", "city", "postcode"),
)
Pair = tuple[Proposal, Proposal]


def linked_groups(by_topic: list[list[Proposal]], links: list[Link]) -> list[list[Proposal]]:
    """If any field of a group is not harmless, none is. Each group starts with the field that has the best evidence."""
    groups = {item: [item] for items in by_topic for item in items}
    copies = [*links, *(pair for items in by_topic for pair in _mirrors(items))]
    for copy, original in (*copies, *copies):  # twice, for a key that repeats a foreign key
        if original.field.harmless and not (copy.field.harmless or copy.field.evidence):
            copy.field.harmless = Harmless(_holding(copy, original))
    for one, other in (*copies, *_shared_values(groups), *_same_kind(groups), *_named_alike(groups)):
        small, large = sorted((groups[one], groups[other]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    found = list({id(group): group for group in groups.values()}.values())
    for group in found:
        share_evidence(group)
    return found


def share_evidence(group: list[Proposal]) -> None:
    group.sort(key=lambda it: (bool(it.field.harmless), not it.field.evidence or it.field.evidence.kind == "text"))
    first, evidence = group[0], group[0].field.evidence
    for item in group[1:] if not first.field.harmless else ():
        field = item.field
        if field.harmless or (evidence and (not field.evidence or field.evidence.kind == "text")):
            known = evidence or Evidence("unknown", "", is_sure=False)
            field.harmless, field.evidence = (
                None,
                Evidence(known.kind, _holding(item, first), known.entity, known.is_sure),
            )


def _holding(item: Proposal, other: Proposal) -> str:
    return f"it holds the values of {'' if item.topic == other.topic else other.topic + ':'}{other.field.path}"


def _may_join(item: Proposal) -> bool:
    return not item.field.evidence or item.field.evidence.kind not in _NOT_JOINED


def _mirrors(items: list[Proposal]) -> Iterator[Pair]:
    """A key, header or id that repeats another field of the same record, and a change event's key and its column."""
    columns = {without_payload(it.field.segments)[1]: it for it in items if BOTH_ROWS in it.field.segments}
    values = [it for it in items if it.field.values and not it.field.path.startswith(("@key", "@header"))]
    personal = [it for it in items if it.field.evidence and it.field.evidence.kind != "text"]
    for item in items:
        field, is_key = item.field, item.field.segments[:1] == ("@key",)
        if is_key and (column := columns.get((BOTH_ROWS, *without_payload(field.segments)[1]))):
            yield item, column
        elif is_key or field.segments[:1] == ("@header",) or field.name.lower().endswith("id"):
            others = personal if item in values else dict.fromkeys((*values, *personal))
            yield from ((item, other) for other in others if other is not item and mirrors(field, other.field))


def _shared_values(items: Iterable[Proposal]) -> Iterator[Pair]:
    """Only by long values: small numbers are in many fields by chance."""
    shared: SharedValues[Proposal] = SharedValues()
    for item in filter(_may_join, items):
        is_id = not item.field.harmless or id_name(item.topic, item.field.path)
        for value in item.field.values if is_id else ():
            shared.add(item, item.field.name if len(str(value)) >= 5 else "", value)
    return shared.pairs()


def _same_kind(items: Iterable[Proposal]) -> Iterator[Pair]:
    """A customer may have both a number and a UUID, and those need different actions."""
    by_kind = defaultdict(list)
    for item in items:
        if (evidence := item.field.evidence) and evidence.kind in _ONE_ACTION:
            by_kind[evidence.kind, evidence.entity, holds_uuids(item.field)].append(item)
    return (pair for group in by_kind.values() for pair in itertools.pairwise(group))


def _named_alike(items: Iterable[Proposal]) -> Iterator[Pair]:
    """Two fields called `order_id` join, even if the job lacks the topic of orders."""
    by_name = defaultdict(list)
    for item in filter(_may_join, items):
        if (name := id_name(item.topic, item.field.path)) and not name.is_own and not item.field.pair_key:
            by_name[name.entity, name.word, holds_uuids(item.field)].append(item)
    return (pair for group in by_name.values() for pair in itertools.pairwise(group))


def holds_uuids(field: UnlistedField) -> bool:
    texts = [str(value) for value in field.values if value != ""]
    return all(map(UUID_TEXT.fullmatch, texts)) if texts else any("uuid" in node.label for node in field.nodes)
