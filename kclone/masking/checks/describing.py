"""Gathers what the schemas and the sample say of each unlisted field, and has it weighed."""

import functools
from collections.abc import Iterator

from kclone.masking.checks.debezium import ROWS
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.unlisted_field import UnlistedField, names_on
from kclone.masking.pii.candidate import Candidate, is_understood, known_terms, names_an_event
from kclone.masking.pii.evidence import Described, Evidence, evidence_for
from kclone.masking.pii.harmless import Harmless, harmless, surely_harmless
from kclone.masking.pii.harmless_words import CATALOGUES, INTIMATE
from kclone.masking.pii.names import (
    IN_A_PERSONAL_FIELD,
    Meaning,
    Surroundings,
    person_named_in,
    sensitive_meaning,
    signs_in,
)
from kclone.masking.pii.values import are_birth_years, meaning_of_choices
from kclone.masking.pii.vocabulary import PEOPLE
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.fields import Kind, Node

_TIMES = (Kind.DATE, Kind.TIMESTAMP)
_MOST_PLACES = 50
_UNDERSTOOD = 0.5  # of a topic's names; with fewer, it may be about people although no name shows it
_NO_SIGN_OF_PEOPLE = ("text", "secret", "sql", "encoded", "link")
_OUTWEIGHED = ("text", "name", "street", "link")  # the guesses that a product's name or description also earns


class Describer:
    """For one topic."""

    def __init__(self, profile: TopicProfile) -> None:
        codecs = profile.spec.schemas.codecs.values()
        self._subjects = (profile.spec.topic, *(name for codec in codecs for name in codec.record_names()[:1]))
        self._signs = functools.cache(lambda parent: signs_in(field.name for field in parent.fields))

    def add_evidence(self, fields: list[UnlistedField]) -> None:
        for field in fields:
            field.evidence = None if field.is_debeziums else self._evidence(field)

    def judge(self, fields: list[UnlistedField]) -> None:
        """Once they have their evidence of personal data, finds that of being harmless. No field keeps both."""
        names = {field.name for field in fields if field.name and not field.is_debeziums}
        is_known = sum(map(is_understood, names)) >= _UNDERSTOOD * len(names)
        is_known |= not CATALOGUES.isdisjoint(known_terms(self._subjects[0]))
        has_people = not is_known or self._has_people(fields)
        with_traits = {it.segments[:-1] for it in fields if it.evidence and it.evidence.kind in ("trait", "birth")}
        with_patients = {it.segments[:-1] for it in fields if it.evidence and it.evidence.entity == "patient"}
        for field in (field for field in fields if field.places and field.nodes):
            described = self._described(field, field.places[0])
            is_intimate = not is_known or field.segments[:-1] in with_traits | with_patients
            context = has_people, field.segments[:-1] in with_patients, is_intimate
            candidate = Candidate(described.name, described.around, field.nodes, field.values, *context)
            evidence, is_tagged = field.evidence, field.evidence and "the tag" in field.evidence.why
            if field.is_pair_key:
                field.harmless = Harmless("the keys of pairs, which read like the names of fields")
            elif not is_tagged and (found := surely_harmless(candidate)):
                field.evidence, field.harmless = None, found
            elif not evidence:
                field.harmless = harmless(candidate)
            elif (
                evidence.kind in _OUTWEIGHED
                and not evidence.is_sure
                and IN_A_PERSONAL_FIELD not in evidence.why
                and not is_tagged
                and (candidate.owner or not has_people)
            ):
                field.harmless = harmless(candidate)
                field.evidence = None if field.harmless else evidence
            field.is_small_set = candidate.is_small_set and has_people

    def _has_people(self, fields: list[UnlistedField]) -> bool:
        found = (field.evidence for field in fields if field.evidence)
        if any(it.kind not in _NO_SIGN_OF_PEOPLE and (it.is_sure or it.kind not in _OUTWEIGHED) for it in found):
            return True
        topic = self._subjects[0]
        return bool(person_named_in(topic.rpartition(".")[2])) or not INTIMATE.isdisjoint(known_terms(topic))

    def _described(self, field: UnlistedField, place: FieldLocation) -> Described:
        *outer, name = names_on(place.segments) or [""]
        while (
            place.outer and place.field and place.field.name != name and names_on(place.outer.segments)[-1:] == [name]
        ):
            place = place.outer  # a wrapper takes its field's meaning
        is_row = not outer or outer[-1] in (*ROWS, "payload")
        types = [place.parent.label.rpartition(".")[2]] if place.parent and place.parent.label != "object" else []
        holders = (*outer[-1:], *types, *(self._subjects if is_row else ()))
        above = (*reversed(outer[:-1]), *(() if is_row else self._subjects[:1]))
        around = Surroundings(holders, above, self._signs(place.parent) if place.parent else frozenset())
        if field.pair_key:
            return Described(field.pair_key, Surroundings(field.pair_key.split(".")[-2:-1], beside=around.beside))
        tags = {tag for at in place.lineage if at.field for tag in at.field.tags}
        label = next((node.label for node in field.nodes), "")
        return Described(name, around, place.field.doc if place.field else "", tags, label)

    def _evidence(self, field: UnlistedField) -> Evidence | None:
        nodes = [node for node in field.nodes if node.kind is not Kind.MAP]
        if not nodes:
            return None
        places = [self._described(field, place) for place in field.places[:_MOST_PLACES]]
        only_tags = [Described("", Surroundings(), tags=place.tags) for place in places]
        is_time = all((node.logical or node).kind in _TIMES or "date" in node.label.split()[-1] for node in nodes)
        symbols = [str(it) for node in nodes if node.label.startswith("enum") for it in node.symbols or node.examples]
        sensitive = [sensitive_meaning(places[0].name, places[0].around), meaning_of_choices(symbols)]
        traits = [meaning for meaning in sensitive if meaning and not is_time]
        if all(node.empty is False for node in nodes):  # a flag tells little of anyone, unless its name says otherwise
            return evidence_for(only_tags, [], traits)
        found = evidence_for(places, field.values, _as_birth(field, nodes[0]))
        if not found or found.kind == "tagged":
            return found or evidence_for(only_tags, [], traits)
        is_number = all(node.kind in (Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL) for node in nodes)
        is_choice = all(node.label.startswith("enum") for node in nodes)
        is_unfit = (is_time and found.kind != "birth") or (
            is_number and found.kind in ("text", "link", "name", "email")
        )
        is_unfit |= found.kind == "login" and bool(field.texts) and PEOPLE.issuperset(field.texts)  # they are roles
        is_old_event = found.kind == "birth" and not found.is_sure and names_an_event(field.name)
        if is_unfit or is_old_event or (is_choice and found.kind not in ("trait", "region", "city", "name")):
            return evidence_for(only_tags, [], traits)
        return found


def _as_birth(field: UnlistedField, stored: Node) -> Iterator[Meaning]:
    is_date = (stored.logical or stored).kind is Kind.DATE
    days = [value for value in set(field.values) if type(value) is int] if is_date else []
    if are_birth_years([1970 + day // 365 for day in days]):
        yield Meaning("birth", is_sure=False, why="sampled values are dates as far apart and as long ago as births")
