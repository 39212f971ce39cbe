"""Gathers what the schemas and the sample say of each unlisted field, and has it weighed."""

import functools
from collections.abc import Iterator

from kclone.masking.checks.debezium import ROWS
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.unlisted_field import UnlistedField, names_on
from kclone.masking.pii.evidence import Described, Evidence, evidence_for
from kclone.masking.pii.names import Meaning, Surroundings, meaning_of, signs_in
from kclone.masking.pii.values import are_birth_years
from kclone.masking.pii.words import terms_of
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.fields import Kind, Node

_PAIR_NAMES = frozenset({"name", "key", "type", "label", "field", "attribute", "kind", "system", "question", "title"})
_PAIR_VALUES = frozenset({"value", "val", "answer", "content", "data", "text", "response"})
_TIMES = (Kind.DATE, Kind.TIMESTAMP)
_MOST_PLACES = 50


def add_evidence(profile: TopicProfile, fields: list[UnlistedField]) -> None:
    codecs = profile.spec.schemas.codecs.values()
    subjects = (profile.spec.topic, *(name for codec in codecs for name in codec.record_names()[:1]))
    signs = functools.cache(lambda parent: signs_in(field.name for field in parent.fields))
    pair_names: dict[tuple[str, ...], list[str]] = {}
    for field in fields:
        if _PAIR_NAMES & {*terms_of(field.name)[-1:]}:
            pair_names.setdefault(_stem(field), []).extend(v for v in field.values if isinstance(v, str))

    def described(place: FieldLocation, label: str) -> Described:
        *outer, name = names_on(place.segments) or [""]
        is_row = not outer or outer[-1] in (*ROWS, "payload")
        types = [place.parent.label.rpartition(".")[2]] if place.parent else []
        holders = (*outer[-1:], *types, *(subjects if is_row else ()))
        above = (*reversed(outer[:-1]), *(() if is_row else subjects[:1]))
        around = Surroundings(holders, above, signs(place.parent) if place.parent else frozenset())
        tags = {tag for at in place.lineage if at.field for tag in at.field.tags}
        return Described(name, around, place.field.doc if place.field else "", tags, label)

    def evidence(field: UnlistedField) -> Evidence | None:
        nodes = [node for node in field.nodes if node.kind is not Kind.MAP and node.empty is not False]
        if not nodes:  # a boolean tells little of anyone
            return None
        places = [described(place, nodes[0].label) for place in field.places[:_MOST_PLACES]]
        more = [*_as_pair(field, pair_names.get(_stem(field), [])), *_as_birth(field, nodes[0])]
        found = evidence_for(places, field.values, more)
        is_time = all((node.logical or node).kind in _TIMES or "date" in node.label.split()[-1] for node in nodes)
        is_number = all(node.kind in (Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL) for node in nodes)
        is_choice = all(node.label.startswith("enum") for node in nodes)
        if not found or found.kind == "tagged":
            return found
        is_unfit = (is_time and found.kind != "birth") or (
            is_number and found.kind in ("text", "link", "name", "email")
        )
        if is_unfit or (is_choice and not found.is_sure):  # its tags still count
            return evidence_for([Described("", Surroundings(), tags=place.tags) for place in places], [])
        return found

    for field in fields:
        field.evidence = None if field.is_debeziums else evidence(field)


def _stem(field: UnlistedField) -> tuple[str, ...]:
    """The same for `attr_name` and `attr_value`."""
    return *field.segments[:-1], *terms_of(field.name)[:-1]


def _as_pair(field: UnlistedField, names: list[str]) -> Iterator[Meaning]:
    """Such as {name: "passport", value: …}."""
    terms = terms_of(field.name)
    if _PAIR_VALUES & {*terms[-1:]} and any(meaning_of(name[:60], Surroundings()) for name in set(names[:1000])):
        yield Meaning("pair", is_sure=False, why="a field beside it names personal data in some records")


def _as_birth(field: UnlistedField, stored: Node) -> Iterator[Meaning]:
    days = (
        [value for value in set(field.values) if type(value) is int]
        if (stored.logical or stored).kind is Kind.DATE
        else []
    )
    if are_birth_years([1970 + day // 365 for day in days]):
        yield Meaning("birth", is_sure=False, why="sampled values are dates as far apart and as long ago as births")
