"""Words as the finders compare them, and the lists of names."""

import functools
import json
import re
import unicodedata
from dataclasses import dataclass
from importlib import resources

_MARKS = re.compile("[\u0300-\u036f]")
_UNACCENTED = str.maketrans({"ı": "i", "ł": "l", "ø": "o", "đ": "d", "’": "'"})


def plain(word: str) -> str:
    """In lower case and without accents."""
    if word.isascii():
        return word.lower()
    return _MARKS.sub("", unicodedata.normalize("NFKD", word.casefold())).translate(_UNACCENTED)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def any_of(text: str) -> str:
    """A pattern for any of these words, which may themselves be patterns."""
    return f"(?:{'|'.join(sorted(text.split(), key=len, reverse=True))})"


@dataclass(frozen=True)
class NameLists:
    first: frozenset[str]
    last: frozenset[str]
    first_in_other_scripts: frozenset[str]  # Greek, Cyrillic, Hebrew, Arabic and Devanagari
    also_english: frozenset[str]  # the names that are ordinary words too
    also_words: frozenset[str]  # likewise, in English, German, French or Spanish
    also_places: frozenset[str]
    common: frozenset[str]  # frequent words of those languages


@functools.cache
def name_lists() -> NameLists:
    lists = json.loads(resources.files(__package__).joinpath("names.json").read_bytes())
    return NameLists(**{name: word_set(words) for name, words in lists.items() if name != "source"})


@functools.cache
def _english() -> frozenset[str]:
    return word_set(json.loads(resources.files(__package__).joinpath("english.json").read_bytes())["words"])


def is_english(word: str) -> bool:
    """For a word of three letters or more, in lower case."""
    return word in _english() or (word.endswith("s") and word[:-1] in _english())
