"""A text's letters and digits alone, with no case or accent, so that a value is found however it is spaced or spelt."""

import itertools
import re
import unicodedata
from collections.abc import Collection

from kclone.lazy_regex import lazy_regex
from kclone.maskers.detectors import UNSPACED

SHORTEST = 6
LONG_START = 12
LONGEST = 128  # of a longer original, only the start is searched for
_MOST_WORDS = 12
_UNSPACED = rf"\u1100-\u11ff{UNSPACED}"  # the first are the parts of Korean's syllables
_ONE_UNSPACED = lazy_regex(f"[{_UNSPACED}]")
_WORDS = lazy_regex(rf"[^\W_{_UNSPACED}]+|(?:(?=\w)[{_UNSPACED}])+")
_TWO_DIGIT_COUNTRY = re.compile(r"2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]")
_PIECES = re.compile(r"[0-9]+|[^0-9]+")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Letters:
    __slots__ = ("edges", "text", "words")

    def __init__(self, text: str) -> None:
        if not text.isascii():
            text = "".join(it for it in unicodedata.normalize("NFKD", text) if unicodedata.category(it)[0] != "M")
        self.words: list[str] = _WORDS.findall(text.casefold())
        self.text = "".join(self.words)
        pieces = (piece for word in self.words for piece in _pieces_of(word))
        # Where each word starts, and where the last one ends.
        self.edges = dict.fromkeys(itertools.accumulate(map(len, pieces), initial=0))

    @property
    def as_original(self) -> str:
        """As much of it as is searched for."""
        return "".join(self.words[:_MOST_WORDS])[:LONGEST]

    def other_forms(self, is_name: bool, is_international: bool) -> list[str]:
        """Of a name, that with the surname first. Of a phone number, those that are dialled inside its country."""
        if is_name and len(self.words) in (2, 3) and len(self.text) <= LONGEST:
            return ["".join([self.words[-1], *self.words[:-1]])]
        if not (is_international and self.text.isdigit() and len(self.text) in range(11, 16)):
            return []
        national = self.text[1 if self.text[0] in "17" else 2 if _TWO_DIGIT_COUNTRY.match(self.text) else 3 :]
        return [national, *[f"0{national}"] * (self.text[0] != "1")]

    def may_end(self, at: int, length: int) -> bool:
        """Whether an original of that length may end there. One that was cut may end inside a word."""
        return length == LONGEST or at in self.edges

    def starts(self, anywhere: bool) -> Collection[int]:
        return range(len(self.text)) if anywhere else self.edges


def _pieces_of(word: str) -> list[str]:
    """`no12` is two words; a hash is one. In a script with no spaces, a word may start anywhere."""
    if _ONE_UNSPACED.match(word):
        return list(word)
    if word.isalpha() or (word.isdigit() and word.isascii()):
        return [word]
    return pieces if len(pieces := _PIECES.findall(word)) <= 3 else [word]


def is_distinctive(text: str, letters: Letters, is_detected: bool) -> bool:
    """Only such a value is worth looking for in every record."""
    original = letters.as_original
    if len(original) < SHORTEST or _DATE.match(text):
        return False
    is_one_kind = original.isdigit() or (len(letters.words) == 1 and original.isalpha())
    return is_detected or len(original) >= (12 if is_one_kind else 8)


def start_size(length: int) -> int:
    """How many of an original's first letters a search looks for. With more, there are fewer false starts."""
    return LONG_START if length >= LONG_START else SHORTEST
