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
    groups = {gap: [gap] for gaps in by_topic.values() for gap in gaps}
    topic_of = {gap: topic for topic, gaps in by_topic.items() for gap in gaps}
    mirrors = (pair for gaps in by_topic.values() for pair in _mirrors(gaps))
    for one, other in (*mirrors, *_shared_values(groups), *_foreign_keys(by_topic), *_same_kind(groups)):
        small, large = sorted((groups[one], groups[other]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    found = list({id(group): group for group in groups.values()}.values())
    for group in found:
        group.sort(key=lambda gap: not gap.evidence or gap.evidence.kind == "text")
        first, evidence = group[0], group[0].evidence
        for gap in group:
            if evidence and (not gap.evidence or gap.evidence.kind == "text") and gap is not first:
                where = first.path if topic_of[gap] == topic_of[first] else f"{topic_of[first]}:{first.path}"
                gap.evidence = Evidence(
                    evidence.kind, f"it holds the values of {where}", evidence.entity, evidence.is_sure
                )
    return found


def _may_join(gap: UnlistedField) -> bool:
    return not gap.evidence or gap.evidence.kind not in _NOT_JOINED


def _mirrors(gaps: list[UnlistedField]) -> Iterator[Pair]:
    """A key, header or id that repeats another field of the same record, and a change event's key and its column."""
    seen = {gap: set(zip(gap.records, map(str, gap.values), strict=True)) for gap in gaps}
    personal = [gap for gap in gaps if gap.evidence and gap.evidence.kind != "text"]
    columns = {without_payload(gap.segments)[1]: gap for gap in gaps if BOTH_ROWS in gap.segments}
    for gap in gaps:
        is_key = gap.segments[:1] == ("@key",)
        if is_key and (column := columns.get((BOTH_ROWS, *without_payload(gap.segments)[1]))):
            yield gap, column
        elif is_key or gap.segments[:1] == ("@header",) or gap.name.lower().endswith("id"):
            for other in (other for other in personal if other is not gap):
                read = set(other.records)
                own, same = {item for item in seen[gap] if item[0] in read}, seen[gap] & seen[other]
                if len(same) >= 0.9 * len(own) and len({text for _, text in same}) >= 3:
                    yield gap, other


def _shared_values(gaps: Iterable[UnlistedField]) -> Iterator[Pair]:
    """Only by long values: small numbers are in many fields by chance."""
    shared: SharedValues[UnlistedField] = SharedValues()
    for gap in filter(_may_join, gaps):
        for value in gap.values:
            shared.add(gap, "", value)
    return shared.pairs()


def _foreign_keys(by_topic: dict[str, list[UnlistedField]]) -> Iterator[Pair]:
    """In change events, `order_id` and the `id` of the table `orders`."""
    columns = [(topic, gap) for topic, gaps in by_topic.items() for gap in gaps if gap.segments[-2:-1] == (BOTH_ROWS,)]
    ids = {(*topic.lower().rpartition(".")[::2], gap.name.lower()): gap for topic, gap in columns}
    for topic, gap in columns:
        *stem, last = words_of(gap.name) or [""]
        name, schema = "_".join(stem), topic.lower().rpartition(".")[0]
        for table in (
            (name, f"{name}s", f"{name}es", f"{name[:-1]}ies") if stem and last in ("id", "uid", "uuid") else ()
        ):
            if parent := ids.get((schema, table, last)) or ids.get((schema, table, gap.name.lower())):
                yield gap, parent


def _same_kind(gaps: Iterable[UnlistedField]) -> Iterator[Pair]:
    """A customer may have both a number and a UUID, and those need different actions."""
    by_kind = defaultdict(list)
    for gap in gaps:
        if gap.evidence and gap.evidence.kind in _ONE_ACTION:
            by_kind[gap.evidence.kind, gap.evidence.entity, holds_uuids(gap)].append(gap)
    return (pair for group in by_kind.values() for pair in itertools.pairwise(group))


def holds_uuids(gap: UnlistedField) -> bool:
    texts = [str(value) for value in gap.values if value != ""]
    return all(map(UUID_TEXT.fullmatch, texts)) if texts else any("uuid" in node.label for node in gap.nodes)
