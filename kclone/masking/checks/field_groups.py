"""For scan: groups the fields that must get one action, because they hold the same values."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from kclone.masking.checks.debezium import BOTH_ROWS, without_payload
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.pii.evidence import Evidence
from kclone.masking.pii.joins import SharedValues
from kclone.masking.pii.words import words_of
from kclone.model.fields import UUID_TEXT

_ONE_ACTION = ("id", "login", "email")  # in every topic
_NOT_JOINED = ("text", "sql", "trait", "birth", "place", "link", "secret", "region", "pair", "encoded")
Pair = tuple[UnlistedField, UnlistedField]


def linked_groups(by_topic: dict[str, list[UnlistedField]]) -> list[list[UnlistedField]]:
    """A field that shows no sign of personal data gets the evidence of its group."""
    groups = {field: [field] for fields in by_topic.values() for field in fields}
    topic_of = {field: topic for topic, fields in by_topic.items() for field in fields}
    mirrors = (pair for fields in by_topic.values() for pair in _mirrors(fields))
    for one, other in (*mirrors, *_shared_values(groups), *_foreign_keys(by_topic), *_same_kind(groups)):
        small, large = sorted((groups[one], groups[other]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    found = list({id(group): group for group in groups.values()}.values())
    for group in found:
        group.sort(key=lambda field: not field.evidence or field.evidence.kind == "text")
        first, evidence = group[0], group[0].evidence
        for field in group:
            if evidence and (not field.evidence or field.evidence.kind == "text") and field is not first:
                where = first.path if topic_of[field] == topic_of[first] else f"{topic_of[first]}:{first.path}"
                field.evidence = Evidence(
                    evidence.kind, f"it holds the values of {where}", evidence.entity, evidence.is_sure
                )
    return found


def _may_join(field: UnlistedField) -> bool:
    return not field.evidence or field.evidence.kind not in _NOT_JOINED


def _mirrors(fields: list[UnlistedField]) -> Iterator[Pair]:
    """A key, header or id that repeats another field of the same record, and a change event's key and its column."""
    seen = {field: set(zip(field.records, map(str, field.values), strict=True)) for field in fields}
    personal = [field for field in fields if field.evidence and field.evidence.kind != "text"]
    columns = {without_payload(field.segments)[1]: field for field in fields if BOTH_ROWS in field.segments}
    for field in fields:
        is_key = field.segments[:1] == ("@key",)
        if is_key and (column := columns.get((BOTH_ROWS, *without_payload(field.segments)[1]))):
            yield field, column
        elif is_key or field.segments[:1] == ("@header",) or field.name.lower().endswith("id"):
            for other in (other for other in personal if other is not field):
                read = set(other.records)
                own, same = {item for item in seen[field] if item[0] in read}, seen[field] & seen[other]
                if len(same) >= 0.9 * len(own) and len({text for _, text in same}) >= 3:
                    yield field, other


def _shared_values(fields: Iterable[UnlistedField]) -> Iterator[Pair]:
    """Only by long values: small numbers are in many fields by chance."""
    shared: SharedValues[UnlistedField] = SharedValues()
    for field in filter(_may_join, fields):
        for value in field.values:
            shared.add(field, "", value)
    return shared.pairs()


def _foreign_keys(by_topic: dict[str, list[UnlistedField]]) -> Iterator[Pair]:
    """In change events, `order_id` and the `id` of the table `orders`."""
    columns = [
        (topic, field)
        for topic, fields in by_topic.items()
        for field in fields
        if field.segments[-2:-1] == (BOTH_ROWS,)
    ]
    ids = {(*topic.lower().rpartition(".")[::2], field.name.lower()): field for topic, field in columns}
    for topic, field in columns:
        *stem, last = words_of(field.name) or [""]
        name, schema = "_".join(stem), topic.lower().rpartition(".")[0]
        for table in (
            (name, f"{name}s", f"{name}es", f"{name[:-1]}ies") if stem and last in ("id", "uid", "uuid") else ()
        ):
            if parent := ids.get((schema, table, last)) or ids.get((schema, table, field.name.lower())):
                yield field, parent


def _same_kind(fields: Iterable[UnlistedField]) -> Iterator[Pair]:
    """A customer may have both a number and a UUID, and those need different actions."""
    by_kind = defaultdict(list)
    for field in fields:
        if field.evidence and field.evidence.kind in _ONE_ACTION:
            by_kind[field.evidence.kind, field.evidence.entity, holds_uuids(field)].append(field)
    return (pair for group in by_kind.values() for pair in itertools.pairwise(group))


def holds_uuids(field: UnlistedField) -> bool:
    texts = [str(value) for value in field.values if value != ""]
    return all(map(UUID_TEXT.fullmatch, texts)) if texts else any("uuid" in node.label for node in field.nodes)
