"""Where a text repeats a value that a rule masks in the same record."""

import bisect
import re
from collections.abc import Iterable, Iterator

from kclone.lazy_regex import lazy_regex
from kclone.maskers.detectors import UNSPACED
from kclone.maskers.finders.words import name_lists, plain

_WORD = lazy_regex(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}][\u0300-\u036f]*+)++")
_SEPARATORS = re.compile(r"[\s,-]+")
_AS_WORDS = bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(256)).lower()  # for ASCII
_MOST_WORDS, _MOST_NAME_WORDS = 40, 6
_SHORTEST, _SHORTEST_NUMBER = 3, 4


def repeat_spans(text: str, values: Iterable[str]) -> Iterator[tuple[int, int]]:
    """A value is found whatever its case, accents and separators. So is each word of one that could be a name."""
    letters = "".join(_words(text))
    likely = (value for value in values if any(map(letters.__contains__, _words(value))))
    if not (wanted := sorted({form for value in likely for form in _forms(value) if form in letters})):
        return
    found = list(_WORD.finditer(text))
    words, common = [plain(match[0]) for match in found], name_lists().common
    for first, word in enumerate(words):
        is_ordinary = (word in common or len(word) < _SHORTEST) and not found[first][0].istitle()
        run = ""
        for last in range(first, min(first + _MOST_WORDS, len(words))):
            run += words[last]
            at = bisect.bisect_left(wanted, run)
            if at == len(wanted) or not wanted[at].startswith(run):
                break
            if wanted[at] == run and (last > first or not is_ordinary):
                yield found[first].start(), found[last].end()


def _words(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_AS_WORDS).decode().split()
    return list(map(plain, _WORD.findall(text)))


def _forms(value: str) -> Iterator[str]:
    whole = "".join(_words(value)[:_MOST_WORDS])
    if len(whole) >= (_SHORTEST_NUMBER if whole.isdigit() else _SHORTEST if whole.isascii() else 2):
        yield whole
    if whole.isalpha() and len(parts := _SEPARATORS.split(value)) <= _MOST_NAME_WORDS:
        joined = ("".join(_words(part)[:_MOST_WORDS]) for part in parts)
        yield from (word for word in joined if len(word) >= (_SHORTEST if value.isupper() else 2))
