"""A keyed one-to-one map of texts, in which each letter or digit stays in its own alphabet.

The alphabets beyond ASCII are a frozen table, so that no new version of Unicode can change a pseudonym.
"""

import bisect
import functools
import json
import math
import string
from collections.abc import Callable
from importlib import resources

from kclone.limits import MAX_PERMUTED_LENGTH
from kclone.maskers.declaration import Unfit
from kclone.maskers.ff1 import permutation

Alphabets = Callable[[str], str]  # from a character to all that it may become, in order; for punctuation, itself


def _alphabets(*ascii_alphabets: str) -> Alphabets:
    known = {character: alphabet for alphabet in ascii_alphabets for character in alphabet}
    return lambda character: known.get(character, character) if character.isascii() else _beyond_ascii(character)


@functools.cache
def _ranges() -> list[tuple[int, int, str]]:
    """The first and last code point of each, and the line of its alphabet."""
    lines = json.loads(resources.files(__package__).joinpath("alphabets.json").read_bytes())["alphabets"]
    return sorted((first, last, line) for line in lines for first, last in _ranges_in(line))


def _ranges_in(line: str) -> list[tuple[int, int]]:
    return [(int(ends[0], 16), int(ends[-1], 16)) for ends in (text.split("-") for text in line.split())]


@functools.cache
def _spelt_out(line: str) -> str:
    return "".join(chr(code) for first, last in _ranges_in(line) for code in range(first, last + 1))


def _beyond_ascii(character: str) -> str:
    if "\ud800" <= character <= "\udfff":
        raise Unfit("the text is not UTF-8; hash takes any bytes")
    first, last, line = _ranges()[bisect.bisect(_ranges(), ord(character), key=lambda item: item[0]) - 1]
    return _spelt_out(line) if first <= ord(character) <= last else character


_LOWER, _UPPER = string.ascii_lowercase, string.ascii_uppercase
BY_CLASS = _alphabets(string.digits, _LOWER, _UPPER)
LOWER_HEX = _alphabets(string.digits + _LOWER[:6], _LOWER[6:], _UPPER[6:])
UPPER_HEX = _alphabets(string.digits + _UPPER[:6], _LOWER[6:], _UPPER[6:])
MIXED_HEX = _alphabets(string.digits, _LOWER[:6], _UPPER[:6], _LOWER[6:], _UPPER[6:])


def texts_of_shape(text: str, alphabets: Alphabets = BY_CLASS) -> int:
    """How many texts have this one's shape."""
    return math.prod(len(alphabets(character)) for character in text)


def text_permuter(key: bytes) -> Callable[[str, Alphabets], str]:
    """The letters and digits are read as one number, so neither case nor punctuation changes which ones come out."""

    @functools.lru_cache(1024)
    def of_size(size: int) -> Callable[[int], int]:
        return permutation(key, b"text" + (size % (2**61 - 1)).to_bytes(8), size)

    def permute(text: str, alphabets: Alphabets) -> str:
        if len(text) > MAX_PERMUTED_LENGTH:
            raise Unfit(
                f"the text has over {MAX_PERMUTED_LENGTH:,} characters; hash and fake kind=text take any length"
            )
        shape, number, size = list(map(alphabets, text)), 0, 1
        for character, alphabet in zip(text, shape, strict=True):
            number, size = number * len(alphabet) + bisect.bisect_left(alphabet, character), size * len(alphabet)
        number, result = of_size(size)(number) if size > 1 else 0, []
        for alphabet in reversed(shape):
            number, index = divmod(number, len(alphabet))
            result.append(alphabet[index])
        return "".join(reversed(result))

    return permute


def walk(step: Callable[[str], str], text: str, is_wanted: Callable[[str], object]) -> str:
    """Narrows a one-to-one map to the wanted texts. It ends, because the text that it starts from is one of them."""
    text = step(text)
    while not is_wanted(text):
        text = step(text)
    return text
