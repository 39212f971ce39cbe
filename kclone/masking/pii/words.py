"""A field's name or doc as a list of plain words."""

import functools
import re

from kclone.maskers.finders.words import plain
from kclone.masking.pii import vocabulary as v

_KNOWN = frozenset().union(
    *(v.PEOPLE, v.PHRASES, v.LIKELY, v.OF_PEOPLE, v.OF_ADDRESSES, v.IDS, v.ABOUT, v.GENERIC),
    *(v.THINGS, v.MACHINES, v.WHEREABOUTS, v.OTHER_WORDS),
)
_SHORTEST_PIECES = frozenset({"id", "no", "nr", "nm", "dt", "of", "by", "ip"})
_LONGEST_GLUED, _LONGEST_DOC = 40, 200
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+")
_DOC_NOISE = re.compile(r"(?i)^(?:\W*(?:required|optional|output only|input only|immutable|deprecated|read.?only)\W+)*")
_CLAUSE = re.compile(r"[.,;:(\n]\s|\(| (?:that|which|who|when|where|if|in|as|used|to|with|from|at|on|is|e\.g)\b")
_FILLER = frozenset({"the", "a", "an", "s", "this", "their", "unique", "contains", "specifies", "array", "list"})


def _skeleton(word: str) -> str:
    return word[0] + re.sub(r"[aeiou]|(.)(?=\1)", "", word[1:])


# Legacy systems drop the vowels: PstlAdr, BRTH_DT.
_BY_SKELETON = {_skeleton(word): word for word in sorted(_KNOWN, key=lambda word: (-len(word), word)) if len(word) > 3}


def words_of(name: str) -> list[str]:
    if not name.isascii():
        name = "".join(c if c.isascii() else plain(c).upper() if c.isupper() else plain(c) for c in name)
    return [word.lower() for word in _WORD.findall(name)]


@functools.lru_cache(10_000)
def terms_of(name: str) -> tuple[str, ...]:
    """Its words in the singular, written out, and parted where they were glued together."""
    words = words_of(name.replace("last_4", "last4"))
    whole = (word if word in _KNOWN else word.rstrip("0123456789") for word in words)
    return tuple(term for word in whole if word for term in _parted(word) or (_unabridged(word),))


def _known_form(word: str) -> str | None:
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return next((v.ABBREVIATIONS.get(form, form) for form in forms if form in _KNOWN or form in v.ABBREVIATIONS), None)


def _unabridged(word: str) -> str:
    has_no_vowels = (
        len(word) >= 3 and not re.search("[aeiou]", word[1:-1]) and (len(word) > 3 or word[-1] not in "aeiou")
    )
    is_telling = has_no_vowels and word[0] not in "aeiou" and len(_skeleton(word)) >= 3
    return _BY_SKELETON.get(_skeleton(word), word) if is_telling else word


@functools.lru_cache(10_000)
def _parted(word: str) -> tuple[str, ...] | None:
    if known := _known_form(word):
        return (known,)
    for end in range(len(word) - 2, 2, -1) if len(word) <= _LONGEST_GLUED else ():
        first, rest = _known_form(word[:end]), word[end:]
        is_telling = max(end, len(rest)) >= 4 and (len(rest) > 2 or rest in _SHORTEST_PIECES)
        if first and is_telling and (others := _parted(rest)):
            return first, *others
    return None


def name_from_doc(doc: str) -> str:
    """What the doc's first words call the field. "The id of the user who paid" gives "user id"."""
    start = _CLAUSE.split(_DOC_NOISE.sub("", " ".join(doc[:_LONGEST_DOC].split())).lower(), maxsplit=1)[0]
    parts = re.split(r"(?<!number) (?:of|for) (?!birth|death|kin)", start)[:2]
    words = [word for part in reversed(parts) for word in re.findall(r"[^\W_]+", part) if word not in _FILLER]
    return "_".join(words) if len(words) <= 7 and not {"whether", "true", "time"} & {*words} else ""
