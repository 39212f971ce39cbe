"""The evidence that a field is harmless. A field that has none is masked, whatever it may be."""

import datetime
import re
from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

from kclone.maskers.finders.words import word_set
from kclone.masking.pii import harmless_words as h
from kclone.masking.pii import vocabulary as v
from kclone.masking.pii.candidate import Candidate, is_a_thing, known_terms, names_an_event
from kclone.masking.pii.names import is_in_a_person
from kclone.masking.pii.words import words_of
from kclone.model.fields import Kind

_TYPE_NAME = re.compile(
    r"(?i)((tiny|small|medium|big)?int(eger|[248]|16|32|64)?|(var|n|nvar)?char(acter)?( varying)?|varchar2|(var)?binary"
    r"|(tiny|medium|long)?(text|blob)|decimal|numeric|number|float[48]?|double( precision)?|real|bool(ean)?|bit|year"
    r"|date(time)?|time(stamp)?(tz)?|jsonb?|uuid|bytea|string|long|enum|set)"
    r"(\(.{1,200}\))?( unsigned| with(out)? time zone)?"
)
_TIME = re.compile(
    r"[0-9]{4}[-/][01][0-9][-/][0-3][0-9](?P<clock>[T ][0-9:.,]+ ?(Z|UTC|[+-][0-9:]+)?(\[[\w/+-]+\])?)?Z?"
    r"|[0-3]?[0-9][./-][0-3]?[0-9][./-][0-9]{4}(,? [0-9:]+( ?[AP]M)?)?"
    r"|(?P<hour>[0-2]?[0-9]:[0-5][0-9])[0-9:.]*(Z| ?[APap][Mm])?"
    r"|[A-Z][a-z]{2},? [\w ,]{6,16} [0-9:]{8}[\w +-]{0,12}|[0-9]{4}-[01][0-9]|/Date\([0-9+-]+\)/"
)
_MIDNIGHT = re.compile(r"[T ]00:00[0:.]*(Z|[+-][0-9:]+)?")
# What only a machine writes: a media type, time zone, locale, version, colour, class, network, agent, trace or region.
_TECHNICAL = re.compile(
    r"(application|text|image|audio|video|multipart)/[\w.+-]+(;.*)?"
    r"|(Africa|America|Asia|Australia|Europe|Pacific|Etc|US)/[\w/+-]+|[a-z]{2}[-_][A-Z]{2}"
    r"|v?[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,4}([-+][\w.]+)?|#[0-9A-Fa-f]{6}|(com|org|io|java)(\.[a-z0-9_]+)+\.[A-Z][\w$]+"
    r"|[0-9.]{7,15}/[0-9]{1,2}|Mozilla/[0-9].*|00-[0-9a-f]{32}-[0-9a-f]{16}-0[01]"
    r"|(us|eu|ap|sa|ca|europe|asia)-[a-z]+-?[0-9](-?[a-z])?"
)
_NUMBERS_WITH_UNITS = re.compile(r"\D{0,12}(?:[0-9][0-9.,:]{0,11}\D{0,12}){1,3}")  # such as 12 kg, or 1h 30m
_EPOCH = re.compile(r"0|1[0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?")
_DELIMITED = re.compile(r"[^;|\t]*([;|\t])\S.*\1|(?:[^,\s]+,){2}\S")  # a row of CSV
_COUNTING = word_set("count total num number max min avg sum n unit anzahl nb")
_TITLES = word_set("title position role jobtitle designation function")
_MAY_BE_PEOPLE = word_set("source operator referrer issuer origin entity object")  # among the statuses
_NOTES = word_set("note comment memo remark instruction")  # a person wrote these, whatever they are about
_LEAST_ID, _RECENT_YEARS = 10_000, 4


class Harmless(NamedTuple):
    why: str
    needs_review: bool = False


def surely_harmless(field: Candidate) -> Harmless | None:
    """What outweighs a name that looks personal."""
    holder = known_terms("_".join(field.around.holders[:1]))[-1:]
    is_under_types = holder in (("type",), ("schema",), ("mapping",)) and len(set(field.values)) <= 3
    if field.texts and len(field.texts) <= 3 and all(map(_TYPE_NAME.fullmatch, field.texts)):
        return Harmless("its values are the names of types")
    if is_under_types and field.values and all(type(value) is int and abs(value) < 2020 for value in field.values):
        return Harmless("its values are the codes of types")
    jobs = [text for text in field.texts if not h.JOB_WORDS.isdisjoint(words_of(text))]
    if field.head in _TITLES and (2 * len(jobs) > len(field.texts) or field.terms[-2:] == ("job", "title")):
        return Harmless("job titles")
    return None


def harmless(field: Candidate) -> Harmless | None:
    tests = [_flag_or_enum, _time, _technical, _measure, _id_of_a_thing, _status, _link, _description, _small_set]
    if field.is_beside_a_patient and h.OF_ANY_RECORD.isdisjoint(field.terms):
        tests = [test for test in tests if test not in (_measure, _status, _small_set)]
    return next(filter(None, (test(field) for test in tests)), None)


def _flag_or_enum(field: Candidate) -> Harmless | None:
    if all(node.empty is False for node in field.nodes):
        return Harmless("a flag", field.is_of_a_person and not field.has_a_plain_name)
    if not all(node.symbols or node.label.startswith("enum") or node.empty is False for node in field.nodes):
        return None
    symbols = [str(symbol) for node in field.nodes for symbol in node.symbols or node.examples]
    return Harmless("an enum", field.topic_has_people and not (field.head in h.STATUSES or _are_statuses(symbols)))


def _are_statuses(texts: Collection[str]) -> bool:
    """One word of each is enough, as in PAYMENT_FAILED."""
    return bool(texts) and sum(not h.PLAIN_VALUES.isdisjoint(words_of(text)) for text in texts) >= 0.75 * len(texts)


def _time(field: Candidate) -> Harmless | None:
    types = [node.logical or node for node in field.nodes]
    is_typed = all(
        it.kind in (Kind.DATE, Kind.TIMESTAMP) or re.search(r"(?i)\b(date|time|duration)", it.label) for it in types
    )
    written = [_TIME.fullmatch(text) for text in field.texts]
    if is_typed or (written and all(written)):
        # A birth date has no time of day, and is seldom recent.
        has_clock = any(it["hour"] or (it["clock"] and not _MIDNIGHT.fullmatch(it["clock"])) for it in written if it)
        has_clock |= any(type(value) is int and value % it.per_day for it in types for value in field.values)
        years = [int(year) for text in field.texts for year in re.findall("(?:19|20)[0-9]{2}", text)[:1]]
        is_recent = bool(years) and min(years) >= datetime.date.today().year - _RECENT_YEARS
        is_event = has_clock or is_recent or field.has_a_plain_name or names_an_event(field.name)
        return Harmless("an event's time") if is_event or not field.topic_has_people else None
    says_time = field.head in h.TIMES - {"data", "from", "to", "on"}
    is_epoch = field.values and all(_EPOCH.fullmatch(str(value)) for value in field.values)
    is_named = field.head in h.TIMES or names_an_event(field.name)
    if (says_time and (field.is_number or not field.values)) or (is_named and is_epoch and field.head not in v.IDS):
        return Harmless("an event's time")
    return None


def _technical(field: Candidate) -> Harmless | None:
    if field.texts and all(map(_TECHNICAL.fullmatch, field.texts)):
        return Harmless("a protocol's own values")
    is_named = (
        field.terms == ("schema",)
        or "".join(field.terms[-2:]) in h.TECHNICAL
        or (field.head in h.TECHNICAL and field.most_spaces < 5)
    )
    return Harmless("a protocol's own field") if is_named else None


def _measure(field: Candidate) -> Harmless | None:
    measures, found = h.MEASURES, Harmless("a measure or a count")
    if not field.is_of_a_person:
        measures |= h.MEASURES_OF_THINGS
    if field.head in v.IDS and field.terms[:2] != ("number", "of"):
        return None
    if field.is_intimate and not h.INTIMATE_MEASURES.isdisjoint(field.terms) and field.head not in ("count", "unit"):
        return None
    is_named = field.head in measures or "per" in field.terms or not _COUNTING.isdisjoint(field.terms[:1])
    has_units = field.has_labels and (field.head in h.MEASURES or "per" in field.terms)
    has_units &= field.is_small_set or all(map(_NUMBERS_WITH_UNITS.fullmatch, field.texts))
    if is_named and (field.is_number or not field.values or has_units):
        return found
    if not field.is_number:
        return None
    has_measure = not measures.isdisjoint(field.terms)
    is_whole = all((node.logical or node).kind in (Kind.INTEGER, Kind.STRING) for node in field.nodes)
    numbers = [value for value in field.values if type(value) in (int, float, Decimal)]
    numbers += [int(text[:20]) for text in field.texts if text.isdecimal()]
    if is_whole and max(map(abs, numbers), default=0) >= _LEAST_ID:  # it may be an id, unless its name says otherwise
        return found if field.has_a_plain_name and has_measure and not field.is_of_a_person else None
    if not field.topic_has_people:
        return Harmless("a number in a topic that has no person in it")
    if field.is_of_a_person:
        return found if field.has_a_plain_name and has_measure else None
    return found if is_whole or field.has_a_plain_name or has_measure else None


def _id_of_a_thing(field: Candidate) -> Harmless | None:
    is_in_an_address = (
        field.owner in ("unit", "room", "building", "floor", "house") and "address" in field.around.beside
    )
    if field.head in v.IDS and field.most_spaces < 5 and not is_in_an_address:
        if field.owner in h.THINGS or (field.owner and not (field.head == "number" and is_in_a_person(field.around))):
            return Harmless(f"the id of a thing: {field.owner}")
        if field.has_a_plain_name and not field.topic_has_people:
            return Harmless("an id in a topic that has no person in it")
    is_code = field.is_number or (field.texts and all(re.fullmatch(r"\S*[0-9]\S*", text) for text in field.texts))
    if is_code and field.head in h.THINGS - h.WRITTEN_BY_PEOPLE - h.LABELS and is_a_thing(field.head):
        return Harmless(f"the id of a thing: {field.head}")
    return None


def _status(field: Candidate) -> Harmless | None:
    head = field.terms[-2] if field.head in ("code", "name", "id", "label") and field.terms[1:] else field.head
    if "country" in field.terms[-3:] and not re.search("sub|div", "".join(field.terms)):
        head = "country"
    is_a_region = head in ("state", "zone") and (
        "address" in (*field.terms, *field.around.beside) or field.head == "id"
    )
    has_many = len(field.values) >= 100 and len(set(field.values)) > len(field.values) / 2
    has_ids = head not in ("version", "revision") and any(re.fullmatch("[0-9]{6,}", str(it)) for it in field.values)
    if is_a_region or has_many or has_ids or not field.has_labels or (head in _MAY_BE_PEOPLE and field.may_name_people):
        return None
    if head in h.STATUSES or (head == "provider" and field.is_plain_english):
        return Harmless("a status or a category")
    is_label = field.is_wordy and not field.may_name_people and not (field.is_of_a_person and field.most_spaces >= 2)
    if field.head in h.LABELS and (is_label or not field.topic_has_people):
        return Harmless("a status or a category", field.is_of_a_person)
    return None


def _is_link(field: Candidate) -> bool:
    if field.texts:
        return all(re.match(r"\w+://|/", text) for text in field.texts)
    return field.head in ("url", "uri", "href", "link")


def _may_tell_of_someone(field: Candidate) -> bool:
    is_written = not h.WRITTEN_BY_PEOPLE.isdisjoint((field.owner, *field.terms[-2:]))
    is_a_place = field.head in ("region", "area") and not field.owner
    is_clinical = field.is_intimate and field.owner not in h.THINGS
    return field.topic_has_people and (is_written or is_a_place or is_clinical or field.may_name_people)


def _link(field: Candidate) -> Harmless | None:
    paths = (re.sub(r"^\w+://[^/]*", "", text[:200]) for text in field.texts[:20])
    if not _is_link(field) or _may_tell_of_someone(field) or any(v.PEOPLE & {*known_terms(path)} for path in paths):
        return None
    is_of_a_thing = field.owner or (field.has_a_plain_name and not field.is_of_a_person) or not field.topic_has_people
    return Harmless("the address of a page or a thing") if is_of_a_thing else None


def _description(field: Candidate) -> Harmless | None:
    if field.is_number or _is_link(field) or field.head in v.IDS | _NOTES or any(map(_DELIMITED.match, field.texts)):
        return None
    of_what = (*field.terms, *known_terms("_".join(field.around.holders[:1])))
    if field.head == "message" and not h.SYSTEMS.isdisjoint(of_what) and not field.may_name_people:
        return Harmless("a system's message")
    if _may_tell_of_someone(field):
        return None
    if field.head in h.DESCRIPTIONS and field.owner:
        return Harmless(f"it describes a thing: {field.owner}")
    if not field.topic_has_people:
        is_named = field.has_a_plain_name or field.head in h.DESCRIPTIONS
        is_known = field.is_plain_english or ((is_named or field.is_small_set) and not field.may_name_people)
        return Harmless("descriptive text in a topic that has no person in it") if is_known else None
    if field.is_of_a_person or not field.has_labels:
        return None
    if field.is_plain_english:
        needs_review = field.is_small_set and not field.has_a_plain_name
        return Harmless("plain words, in a part of the record that is no person's", needs_review)
    if field.has_a_plain_name and field.is_wordy and field.head not in h.DESCRIPTIONS and is_a_thing(field.head):
        return Harmless(f"it names a thing: {field.head}")
    return None


def _small_set(field: Candidate) -> Harmless | None:
    if _are_statuses(field.texts) and field.most_spaces < 2 and field.is_plain_english:
        return Harmless("its values are those of a status")
    if field.is_small_set and field.head not in v.IDS and not any(map(_DELIMITED.match, field.texts)):
        is_label = field.texts and field.is_wordy and field.has_labels and not field.may_name_people
        if not field.topic_has_people or (is_label and not field.is_of_a_person):
            return Harmless("a few values that many records share", field.topic_has_people)
    if field.values and set(field.values) <= {0, 1}:
        return Harmless("a flag", field.is_of_a_person and not field.has_a_plain_name)
    return None
