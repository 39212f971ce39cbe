"""People's names where no capital shows them: in chat, in bank memos and in key=value logs."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from kclone.maskers.finders.people import AFTER_THINGS, BEFORE_PLACES, NEVER, PARTICLES
from kclone.maskers.finders.words import any_of, is_english, name_lists, plain, word_set

Span = tuple[int, int]
_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]++(?:(?:-|['’](?!s\b))[^\W\d_]++)*+(?![\d_=])")
_KEYS = any_of(r"""(?:first|last|full|given|family|middle|sur|nick|real|customer|cust|contact|holder|patient|pt).?name
first last fname lname pax passenger indn cust customer patient guest driver recipient sender payee payer benef\w*
holder cardholder assignee signer agent employee [a-z]+ed[_.]?by nachname vorname nombre apellidos? prenom who person
picker packer student applicant candidate tenant member author reviewer approver caller courier technician""")
_KEYED = re.compile(
    rf"""(?ix)(?<![^\W_]){_KEYS}"?[=:][ ]?
    (?: "([^"\d@]{{2,60}})" | '([^'\d@]{{2,60}})' | ([^\W\d_][^\s\d@&;,|=_]{{1,60}})(?![\w@=]) )"""
)
_NOBODY = word_set("true false null none unknown system auto admin cron anonymous guest yes no api bot n/a")
_STRONG_CUES = word_set(
    "ask ping tell cc per chase thanks thx cust bnf remove wishes"
)  # after these, any unknown word is a name
_CUES = word_set("for to from with by and call email its it's is i'm im under on")
_STRONG_DOINGS = word_set("says said called asked phoned rang emailed")
_DOINGS = word_set("wants needs and")
_ARTICLES = word_set("the a an our your this")
FOREIGN = word_set("der die das und ist bitte mit le les des est pour avec el los las por con que il della het een")
# Words of payments and of chat that no dictionary here has.
_JARGON = word_set("""sepa ach neft imps upi pix bacs chaps swift iban pos atm ref inv acct emp sto dd bnf
trf tfr pmt pymt
txn venmo zelle paypal interac motif concepto saldo loyer miete gutschrift lastschrift dauerauftrag ueberweisung
transferencia bonifico virement przelew overboeking enviado recebido favore tmrw pls plz asap eta fyi btw lol thx dont
cant wont didnt doesnt isnt havent hasnt im ive thats okay email emails online app apps login config dev prod repo""")
_SHORTEST, _MOST_WORDS = 4, 6
_INSIDE = (" ", "+", ".", "/")  # between the words of a name


class _Word(NamedTuple):
    text: str
    is_first: bool
    is_last: bool
    is_ordinary: bool  # in a language that kclone has words of
    is_place: bool
    is_unknown: bool = False  # in English


_NOTHING = _Word("", False, False, True, False)


@functools.lru_cache(20_000)
def _word(written: str) -> _Word:
    lists, text = name_lists(), plain(written)
    parts = re.split("[-']", text)
    is_never = text in NEVER or text in _JARGON or text.replace("'", "") in _JARGON or text in AFTER_THINGS
    is_ordinary = (
        is_never
        or text in lists.common
        or all(is_english(it) or len(it) < 3 for it in parts)
        or text in lists.also_english
    )
    is_first = not is_never and parts[0] in lists.first
    is_last = not is_never and (parts[-1] in lists.last or "".join(parts) in lists.last)
    is_unknown = not (is_english(text) or text in _JARGON or len(text) < 3)
    return _Word(text, is_first, is_last, is_ordinary, text in lists.also_places or text in BEFORE_PLACES, is_unknown)


def are_ordinary(text: str) -> bool:
    """A name with no key before it has a word that is not."""
    return all(_word(written).is_ordinary for written in _WORD.findall(text))


def is_a_name_only_in_english(written: str) -> bool:
    """Such a word is on no list, and has no capital but its first."""
    return written.isalpha() and written[1:].islower() and not (_word(written).is_first or _word(written).is_last)


def loose_name_spans(text: str, known: list[Span]) -> Iterator[Span]:
    """It also lengthens the `known` names by the unknown words beside them."""
    for keyed in _KEYED.finditer(text) if "=" in text or ":" in text else ():
        value = keyed[keyed.lastindex or 0]
        words = map(_word, _WORD.findall(value))
        if value.lower() not in _NOBODY and any(word.is_first or not word.is_ordinary for word in words):
            yield keyed.span(keyed.lastindex or 0)
    if known or not are_ordinary(text):
        yield from _Line(text).names({start for start, _ in known})


class _Line:
    def __init__(self, text: str) -> None:
        self._found = found = list(_WORD.finditer(text))
        self._words = [_word(match[0]) for match in found]
        self._gaps = ["\n", *(text[one.end() : other.start()] for one, other in itertools.pairwise(found)), "\n"]
        unknown = sum(word.is_unknown for word in self._words)
        is_foreign = not FOREIGN.isdisjoint(word.text for word in self._words)
        self._is_english = not is_foreign and unknown <= max(2, len(found) / 2)
        self._has_capitals = not (text.islower() or text.isupper())  # then `people.py` has judged the words with one

    def names(self, starts: set[int]) -> Iterator[Span]:
        for at, match in enumerate(self._found):
            if match.start() in starts or self._starts_a_name(at):
                first, last = self._first(at), self._last(at)
                if self._gaps[last + 1] != " " or self._words[last + 1].text not in AFTER_THINGS:
                    yield self._found[first].start(), self._found[last].end()

    def _starts_a_name(self, at: int) -> bool:
        if (word := self._words[at]).is_ordinary and not word.is_first:  # as most words are
            return False
        written, lists = self._found[at][0], name_lists()
        before = self._words[at - 1].text if self._gaps[at] in (" ", ": ", ":", "\n") and at else ""
        after = self._words[at + 1] if self._gaps[at + 1] in _INSIDE else _NOTHING
        if len(word.text) < 3 or before in BEFORE_PLACES or before in _ARTICLES or word.text > "\u0250":
            return False
        is_alone = len(self._words) <= 3 and all(it[0][0].isupper() for it in self._found)
        if word.is_first and len(after.text) > 2 and word.text not in lists.common:
            is_alike = self._found[at + 1][0].istitle() == written.istitle()
            is_surname = after.is_last or (
                self._is_english and (is_alone or not self._has_capitals) and not word.is_ordinary
            )
            if is_alike and is_surname and (not after.is_ordinary or (after.is_last and not word.is_ordinary)):
                return True
        is_unknown_pair = len(after.text) >= 3 and not (word.is_ordinary or after.is_ordinary or word.is_place)
        if is_unknown_pair and self._gaps[at + 1] == " " and (is_alone or (self._is_english and written.islower())):
            return True
        if word.is_ordinary or word.is_place or len(word.text) < _SHORTEST:
            return False
        is_listed = (word.is_first or word.is_last) and word.text not in lists.also_words
        is_doing = after.text in _STRONG_DOINGS or (written.istitle() and after.text in ("will", "wants", "needs"))
        if self._is_english and (before in _STRONG_CUES or is_doing or (before == "see" and written.istitle())):
            return True
        if is_listed and (is_alone or (self._is_english and (before in _CUES or after.text in _DOINGS))):
            return not (is_alone and after.text and after.is_ordinary)  # such as Caesar Salad
        is_pair = len(after.text) >= 3 and not after.is_ordinary and not self._has_capitals
        if written.isupper() and is_pair and (is_listed or after.is_last or after.is_first or self._is_english):
            return True
        has_initial = len(before) == 1 and before not in "ai" and self._found[at - 1][0].isupper()
        has_initial |= (
            self._gaps[at] == ". " and len(self._words[at - 1].text) == 1 and self._found[at - 1][0].isupper()
        )
        return (is_listed and not self._has_capitals and len(word.text) > _SHORTEST) or (
            has_initial and self._is_english and written[0].isupper()
        )

    def _belongs(self, other: int, at: int) -> bool:
        word, written = self._words[other], self._found[other][0]
        if written[0].isupper() != self._found[at][0][0].isupper() or len(word.text) < 2 or word.text in NEVER:
            return False
        if not word.is_ordinary:
            return word.is_first or word.is_last or self._is_english
        return word.is_last and other == at + 1 and word.text not in name_lists().common

    def _last(self, at: int) -> int:
        last = at
        for other in range(at + 1, min(at + _MOST_WORDS, len(self._words))):
            is_particle = self._words[other].text in PARTICLES
            if self._gaps[other] not in _INSIDE or not (is_particle or self._belongs(other, at)):
                break
            last = last if is_particle else other
        return last

    def _first(self, at: int) -> int:
        first = at
        for other in range(at - 1, max(at - _MOST_WORDS, -1), -1):
            text, gap = self._words[other].text, self._gaps[other + 1]
            is_initial_or_particle = (len(text) == 1 or text in PARTICLES) and self._found[other][0][0].isupper()
            if not (
                (is_initial_or_particle and gap in (" ", ". ")) or (gap in (" ", "+", "/") and self._belongs(other, at))
            ):
                break
            first = other
        return first
