"""People's names in text: by lists of first names and surnames, by capitals, and by the words before them."""

import functools
import itertools
import re
from collections.abc import Iterator
from enum import Enum

from kclone.maskers.finders.words import name_lists, plain, word_set

_WORD = re.compile(r"(?<![^\W_])(?![dlDL]['’]\w{3})([^\W\d_]++(?:(?:-|['’](?!s\b))[^\W\d_]++)*+)(?!\d)")
_TITLES = word_set("""mr mrs ms miss mx dr prof sir madam herr herrn frau hr fr fam familie mme mlle monsieur madame
maitre docteur sr sra srta senor senora senorita dona dna dra sig signor signora dott dhr mevr mevrouw""")
_ROLES = word_set("""patient pt customer cust client caller guest tenant driver employee candidate applicant manager
agent nurse holder cardholder recipient beneficiary partner baby contact named called ask tell cliente claimant
insured resident""")
# After these a name is likely. Each is the last word of its phrase, as in "je m'appelle".
_CUES = _ROLES | word_set("""name i'm im dear hi hello hey thanks thx regards cheers sincerely attn signed son
daughter wife husband mother father mum mom dad brother sister neighbour neighbor colleague friend met told heisse
hallo liebe lieber gruss grusse lg vg mfg kunde kundin patientin mieter mieterin kollege kollegin sohn tochter nachbar
nachbarin ansprechpartner empfanger inhaber versicherte m'appelle nom prenom bonjour salut cher chere merci
cordialement cdlt appeler rappeler contacter prevenir destinataire patiente fils fille voisin voisine llamo soy nombre
apellido apellidos hola estimado estimada gracias saludos atentamente atte firmado fdo titular paciente destinatario
hijo hija vecino vecina sono mvh auntie aunt uncle grandma kin""")
# After these, a word that is on the lists is a name.
_WEAK_CUES = word_set("""is am was with by from for to via call cc ist bin war von bei mit fur suis avec par pour
de es fue con por para a""")
PARTICLES = word_set("van von der den de del della di da do dos das du la le el al bin ben ibn ter ten y zu mac")
BEFORE_PLACES = word_set("san santa santo saint sainte st ste sankt sao fort port lake mount new los las rue calle")
AFTER_THINGS = word_set("""gmbh ag kg inc ltd llc plc corp co sa sl sarl sas group bank street st road rd avenue ave
lane square station airport hospital university college school hotel park center centre hall house bridge store county
city stadium foundation day""")
_ARTICLES = word_set("""the an our your this der die das dem den des ein eine einen einem einer im am zum zur vom ins
keine le la les un une du au el los las una del al in nach en""")
_GERMAN = word_set("der die das und ist nicht bitte mit fur auf wurde bei ein eine wird im zum von nach ich sich")
NEVER = word_set("""january february march april may june july august september october november december monday
tuesday wednesday thursday friday saturday sunday jan feb mar apr jun jul aug sep sept oct nov dec mon tue wed thu fri
sat sun januar februar marz mai juni juli oktober dezember montag dienstag mittwoch donnerstag freitag samstag sonntag
avril abril mayo junio julio agosto domingo tel phone mobile email mail fax dob ssn iban dni nie nir visa amex team
support admin sales service info all there the and for has had was will would can not but you your she her his him
they are is of to in on at it we my no ok re und ist hat die der das ich sie er wir et est les des une il elle je que
por con los las una se su yo en de la le el del un""")
_AT = word_set("at a bei bij chez")
_DOINGS = word_set("""says said told asked asks called calls wants needs thinks agreed confirmed reported requested
phoned rang emailed left will can was has had sagt meint mochte hat kommt wird dit demande souhaite veut dice dijo
pide quiere llamo llama""")
_MOST_WORDS = 5
_EDGE = "\n."  # stands before the first word and after the last
_Chance = Enum("_Chance", "NONE POSSIBLE LIKELY")


class _Word:
    """What a word's spelling and the lists say of it."""

    def __init__(self, written: str) -> None:
        lists, self.text = name_lists(), plain(written)
        parts = re.split("[-']", self.text)
        is_never = self.text in NEVER or self.text in _TITLES or self.text in _CUES
        self.is_capital = written[0].isupper() and not is_never
        self.is_title = self.is_capital and not written.isupper()
        self.is_first = not is_never and all(part in lists.first for part in parts)
        self.is_last = not is_never and (parts[-1] in lists.last or "".join(parts) in lists.last)
        self.is_common = is_never or self.text in lists.common
        self.is_english = self.is_common or not lists.also_english.isdisjoint(parts[:1])
        self.is_word = self.is_common or self.text in lists.also_words
        self.is_listed = self.is_first or self.is_last
        self.may_start = (
            (self.is_capital and not self.is_common)
            or (self.is_listed and (self.is_capital or not self.is_english))
            or (self.is_capital and len(written) == 1)
        )
        self.names_place = parts[0] in BEFORE_PLACES


_word = functools.lru_cache(20_000)(_Word)


def name_spans(text: str, is_about_someone: bool) -> list[tuple[int, int]]:
    """A word that may as well be a product or a place counts only in a text that has other personal data."""
    found = list(_Sentence(text).names())
    is_about_someone = is_about_someone or any(is_likely for _, is_likely in found)
    return [span for span, _ in found] if is_about_someone else []


def names_nobody(text: str) -> bool:
    """Whether none of its words can start a name, unless it has a capital and starts no sentence."""
    words = [*map(_word, _WORD.findall(text))]
    is_safe = (not it.may_start or (it.is_title and (it.is_common or not it.is_listed)) for it in words)
    return all(is_safe) and not any(word.text in _TITLES for word in words)


def is_a_name(text: str) -> bool:
    """Whether a whole value is most likely a person's name."""
    written = text.replace(",", " ").replace(".", " ").split()
    if not 0 < len(written) <= _MOST_WORDS or not all(map(_WORD.fullmatch, written)):
        return False
    words = [word for word in map(_word, written) if word.text not in PARTICLES and word.text not in _TITLES]
    if not words or words[-1].text in AFTER_THINGS or words[0].text in BEFORE_PLACES:
        return False
    if len(words) == 1:
        (only,) = words
        return only.is_listed and only.is_title and not only.is_english and only.text not in name_lists().also_places
    has_first = (words[-1] if "," in text else words[0]).is_first or len(words[0].text) == 1
    has_last = any(word.is_last for word in words)
    return (has_first and (has_last or not words[-1].is_common)) and not all(
        w.is_english and not w.is_title for w in words
    )


class _Sentence:
    def __init__(self, text: str) -> None:
        pieces = _WORD.split(text)
        self._words, self._gaps = list(map(_word, pieces[1::2])), [_EDGE, *pieces[2:-1:2], _EDGE]
        self._ends = list(itertools.accumulate(map(len, pieces)))  # of each gap and word in turn

    @functools.cached_property
    def _is_german(self) -> bool:
        """There every noun has a capital."""
        return not _GERMAN.isdisjoint(word.text for word in self._words)

    def names(self) -> Iterator[tuple[tuple[int, int], bool]]:
        """Each with whether it is likely, and not only possible."""
        done, before = 0, ""
        for at, word in enumerate(self._words):
            if at >= done and (word.may_start or before in _TITLES):
                end = self._end(at)
                is_thing = before not in _TITLES and self._is_thing(at, end)
                chance = _Chance.NONE if is_thing else self._chance(at, end)
                if chance is not _Chance.NONE:
                    yield (self._ends[2 * at], self._ends[2 * end - 1]), chance is _Chance.LIKELY
                if is_thing or chance is not _Chance.NONE:
                    done = end
            before = word.text

    def _end(self, start: int) -> int:
        """Past the last word that could belong to a name which starts here."""
        first, end = self._words[start], start + 1
        for at in range(start + 1, min(start + _MOST_WORDS + 2, len(self._words))):
            word, gap = self._words[at], self._gaps[at]
            is_listed = word.is_listed
            is_inverted = (
                gap == ", "
                and at == start + 1
                and word.is_first
                and not first.is_first
                and (first.is_capital or first.is_last)
            )
            if gap != " " and not is_inverted and not (gap in (". ", ".") and len(self._words[at - 1].text) == 1):
                break
            if word.text in PARTICLES or (len(word.text) == 1 and first.is_capital):
                continue
            if first.is_title or (first.is_capital and word.is_title):
                belongs = word.is_capital and (is_listed or not word.is_common)
            elif at == start + 1 and (first.is_first or len(first.text) == 1):  # capitals say nothing here
                belongs = not word.is_common and (word.is_capital or word.is_last or (is_listed and not word.is_word))
            else:
                belongs = is_listed and not word.is_english
            if not belongs or (at > end and not is_listed and not word.is_title):
                break
            end = at + 1
        return end

    def _is_thing(self, start: int, end: int) -> bool:
        before = self._words[start - 1].text if self._gaps[start] in (" ", ". ") else ""
        after = self._words[end].text if self._gaps[end] == " " else ""
        own = {word.text for word in self._words[start + 1 : end]}
        is_place = before in BEFORE_PLACES or self._words[start].names_place
        return is_place or not AFTER_THINGS.isdisjoint({after, *own})

    def _chance(self, start: int, end: int) -> _Chance:
        words, gap = self._words[start:end], self._gaps[start]
        first, before = words[0], self._words[start - 1].text if len(gap) <= 4 and gap != _EDGE else ""
        is_cued = before in _CUES and "." not in gap
        is_adjective = first.text.endswith(("ed", "ing")) and not first.is_listed  # Dear Valued Customer
        if (before in _TITLES and gap in (" ", ". ", ".")) or (before == "m" and gap == ". "):
            if first.is_title or first.is_listed or not first.is_common or first.text in PARTICLES:
                return _Chance.LIKELY
        elif is_cued and first.is_listed and (first.is_title or not first.is_english):
            return _Chance.LIKELY
        elif (
            is_cued
            and (first.is_title or (first.is_capital and ":" in gap))
            and not (first.is_common or is_adjective or "!" in gap)
        ):
            is_alone = len(words) == 1 and before in _ROLES
            return _Chance.LIKELY if ":" in gap or not (self._is_german or is_alone) else _Chance.POSSIBLE
        if before in _ARTICLES and gap == " ":
            return _Chance.POSSIBLE if len(words) > 1 and first.is_first and words[-1].is_last else _Chance.NONE
        is_initial = len(first.text) == 1 and first.is_capital and len(words) == 2 and self._gaps[start + 1] == ". "
        if is_initial and before in _WEAK_CUES and words[1].is_title and not words[1].is_word:  # checked by F. Obiang
            return _Chance.LIKELY
        if len(words) > 1 and (chance := self._of_full_name(words, self._gaps[start + 1])) is not _Chance.NONE:
            return _Chance.POSSIBLE if before in _AT and not words[-1].is_last else chance
        return self._of_first_name(start, end, before)

    def _of_first_name(self, start: int, end: int, before: str) -> _Chance:
        word, gap = self._words[start], self._gaps[start]
        after = self._words[end].text if self._gaps[end] == " " else ""
        is_cued = (
            before in _WEAK_CUES
            or after in _DOINGS
            or (start > 0 and (gap in (" (", ", ") or (end == len(self._words) and gap != " " and len(gap) < 3)))
        )
        if len(word.text) < 3 or word.is_common or not word.is_listed:
            return _Chance.NONE
        if not word.is_first or word.text in name_lists().also_places:
            is_unusual = word.is_capital and not word.is_word
            return _Chance.POSSIBLE if is_unusual and (is_cued or word.is_first) else _Chance.NONE
        if word.is_title:
            may_be_word = word.is_english and (gap not in (" ", " (", ", ") or self._is_german)
        else:
            may_be_word = word.is_english or (not is_cued and (word.is_word or len(word.text) < 5))
        if may_be_word:
            return _Chance.NONE
        return (
            _Chance.LIKELY
            if is_cued and (word.is_title or not word.is_word) and not word.is_english
            else _Chance.POSSIBLE
        )

    def _of_full_name(self, words: list[_Word], gap: str) -> _Chance:
        first, second, last = words[0], words[1], words[-1]
        has_surname = any(word.is_last for word in words[1:])
        if len(first.text) == 1:  # an initial
            is_likely, is_possible = has_surname and not last.is_english, gap != " " or not last.is_title
            is_likely, is_possible = (first.is_capital and it for it in (is_likely, is_possible))
        elif gap == ", ":
            is_likely, is_possible = first.is_last and not (first.is_english or second.is_english), False
        elif not first.is_first:
            is_possible = first.is_capital and not first.is_word and last.is_listed and not last.is_english
            is_likely = is_possible and first.is_title and last.is_title and len(words) == 2 and not self._is_german
        elif first.is_title:
            is_possible = not (first.is_common and last.is_common) and (has_surname or not first.is_english)
            is_likely = is_possible and (has_surname or not (first.is_word or last.is_word))
        else:
            is_possible = not first.is_english and not (first.is_word and last.is_word)
            is_likely = is_possible and has_surname
        is_unusual = first.is_title and last.is_title and not (first.is_english or last.is_english or self._is_german)
        is_possible = is_possible or (is_unusual and gap == " ")
        return _Chance.LIKELY if is_likely else _Chance.POSSIBLE if is_possible else _Chance.NONE
