"""A field that may be harmless: what its name, its place and its values say of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kclone.maskers.finders.words import is_english, name_lists, plain, word_set
from kclone.masking.pii import harmless_words as h
from kclone.masking.pii import vocabulary as v
from kclone.masking.pii.names import Surroundings, is_in_a_person
from kclone.masking.pii.words import terms_of, words_of
from kclone.model.fields import Kind, Node

_KNOWN = frozenset().union(
    *(h.STATUSES, h.LABELS, h.MEASURES, h.MEASURES_OF_THINGS, h.TIMES, h.EVENTS),
    *(h.THINGS, h.DESCRIPTIONS, h.TECHNICAL, v.IDS),
)
# A name that ends so means what the words before it mean.
_FILLERS = (
    (v.GENERIC | v.WRAPPERS | word_set("default iso local original internal external unique usd eur"))
    - h.TIMES
    - {"number", "hash"}
)
_RELATIVE = word_set("parent root child related current previous next last first default short long sub target main")
_NO_OWNERS = (v.ID_QUALIFIERS | v.IDS | v.WRAPPERS | _FILLERS | _RELATIVE) - {"account", "profile", "event", "item"}
_SHORT_WORDS = word_set("of to in is by as up for per url uri api utm http config metadata")
_MAY_BE_A_PERSON = re.compile("(er|or|ee|ist|ant|[^m]ent|ian|man|men|by)s?$")  # as a handler or a trainee is
_AMOUNT = re.compile(r"[-+]?([$€£¥]|[A-Z]{3} )?[-+]?[0-9][0-9,. ]{0,20}( ?(%|[$€£¥]|[A-Za-z]{1,5}))?|P[0-9TYMWDHS.]+")
_WORDY = re.compile(r"[^\W\d_]{2,}([ _./:-]{1,3}[^\W_]+)*")
_SHARED_BY, _FEW = 5, 50  # a small set has at most 50 values, each in five records on average
_LONGEST_LABEL, _MOST_TEXTS = 64, 200


@dataclass(frozen=True)
class Candidate:
    name: str
    around: Surroundings
    nodes: Sequence[Node]  # its types
    values: Sequence[Any]
    topic_has_people: bool  # or may have, since most of its names are unknown
    is_beside_a_patient: bool  # a patient's id is in its object
    may_be_intimate: bool  # the fields beside it tell of health, sex or birth, or most names are unknown

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """A name such as `value` says nothing, and so takes that of the field round it."""

        def is_filler(term: str) -> bool:
            return term in _FILLERS and not (self.is_number and term in h.MEASURES)

        terms = known_terms(self.name)
        for outer in (*self.around.holders[:1], *self.around.above):
            if all(map(is_filler, terms)):
                terms = (*known_terms(outer), *terms)
        while len(terms) > 1 and is_filler(terms[-1]):
            terms = terms[:-1]
        if terms[1:] and not _is_plain(terms[-1]) and terms[0] in h.MEASURES | h.TIMES and not is_english(terms[0]):
            return terms[::-1]  # as in fecha_entrega
        return terms

    @property
    def head(self) -> str:
        return self.terms[-1] if self.terms else ""

    @cached_property
    def has_a_plain_name(self) -> bool:
        """Such a name would have shown what is personal, where an abbreviation or another language may hide it."""
        return all(map(_is_plain, self.terms)) and any(len(term) > 2 for term in self.terms)

    @cached_property
    def owner(self) -> str:
        """The thing that it is of, if any: by its own name, or else by the field or type that it is in."""
        if own := [term for term in self.terms[:-1] if term not in _NO_OWNERS]:
            return own[-1] if is_a_thing(own[-1]) and (own[-1] in h.THINGS or all(map(_is_plain, own))) else ""
        if is_in_a_person(self.around):
            return ""
        for holder in (*self.around.holders, *self.around.above[:1]):
            if named := [term for term in known_terms(holder) if term not in _NO_OWNERS]:
                return named[-1] if is_a_thing(named[-1]) else ""
        return ""

    @cached_property
    def is_intimate(self) -> bool:
        """Whether it stands in a record about somebody's health or pay."""
        outer = (term for name in (*self.around.holders, *self.around.above) for term in known_terms(name))
        return self.topic_has_people and not h.INTIMATE.isdisjoint(outer)

    @cached_property
    def is_of_a_person(self) -> bool:
        return self.may_be_intimate or self.is_intimate or is_in_a_person(self.around)

    @cached_property
    def texts(self) -> list[str]:
        """Its different texts."""
        return [*dict.fromkeys(it for it in self.values if type(it) is str and it.strip())][:_MOST_TEXTS]

    @cached_property
    def is_number(self) -> bool:
        kinds = {(node.logical or node).kind for node in self.nodes}
        is_written = self.texts and all(map(_AMOUNT.fullmatch, self.texts))
        return bool(is_written) or kinds <= {Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL}

    @cached_property
    def is_small_set(self) -> bool:
        return 0 < len(set(self.values)) <= min(_FEW, len(self.values) / _SHARED_BY)

    @cached_property
    def most_spaces(self) -> int:
        return max((text.count(" ") for text in self.texts), default=0)

    @cached_property
    def has_labels(self) -> bool:
        """Short texts, and no sentences or links."""
        return self.most_spaces < 5 and all(len(text) <= _LONGEST_LABEL and "://" not in text for text in self.texts)

    @cached_property
    def is_wordy(self) -> bool:
        """Words of any language, and no codes such as E11.9 or AB-20417."""
        return not self.is_number and all(_WORDY.fullmatch(it) and not re.search("[0-9]{4}", it) for it in self.texts)

    @cached_property
    def is_plain_english(self) -> bool:
        words = [word for text in self.texts for word in words_of(text[:200]) if len(word) > 2]
        return bool(words) and sum(map(_is_plain, words)) >= 0.75 * len(words)

    @cached_property
    def may_name_people(self) -> bool:
        def has_a_name(text: str) -> bool:
            words = map(plain, re.findall(r"[^\W\d_]{3,}", text[:200]))
            return any(word in name_lists().first and not is_english(word) for word in words)

        return 4 * sum(map(has_a_name, self.texts)) > len(self.texts)


def known_terms(name: str) -> tuple[str, ...]:
    return tuple(part for term in terms_of(name) for part in _known_parts(term))


def _known_parts(term: str) -> Iterable[str]:
    """In the singular, and parted if it ends in a known word, as `bestellstatus` does."""
    forms = (term, term.removesuffix("s"), term.removesuffix("es"), re.sub("ies$", "y", term))
    if known := next((form for form in forms if form in _KNOWN), None):
        return [known]
    for at in range(3, len(term) - 1) if not is_english(term) else ():
        start, end = term[:at], term[at:] if term[at:] in _KNOWN else term[at:].removesuffix("s")
        if end in _KNOWN and (len(end) > 5 or start in _KNOWN or (len(start) > 3 and is_english(start))):
            return start, end
    return [term]


def _is_plain(term: str) -> bool:
    return term in _KNOWN or term in _NO_OWNERS or term in _SHORT_WORDS or is_english(term)


def is_a_thing(term: str) -> bool:
    is_noun = term in h.THINGS or (is_english(term) and not _MAY_BE_A_PERSON.search(term))
    return is_noun and term not in v.PEOPLE and term.removesuffix("s") not in h.NEAR_PEOPLE


def is_understood(name: str) -> bool:
    return all(map(_is_plain, known_terms(name)))


def names_an_event(name: str) -> bool:
    return not h.EVENTS.isdisjoint(known_terms(name))
