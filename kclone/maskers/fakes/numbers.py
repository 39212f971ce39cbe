"""Government ids and other numbers with rules of their own. A valid one becomes another valid one, one to one."""

import importlib
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from kclone.maskers.shapes import BY_CLASS, text_permuter, walk

_CHARACTER = re.compile("[0-9A-Za-z]")


class Scheme(NamedTuple):
    pattern: str  # without separators
    check_length: int = 0
    check: Callable[[str], str] = lambda _: ""  # from all that is before the check digits

    def is_valid(self, text: str) -> bool:
        compact = "".join(_CHARACTER.findall(text))
        body = compact[: len(compact) - self.check_length]
        return text.isascii() and bool(re.fullmatch(self.pattern, compact)) and body + self.check(body) == compact


def _library(module: str) -> Callable[[str], str]:
    """Only the arithmetic is the library's. Which numbers it calls valid may change between its versions."""
    return lambda body: str(importlib.import_module(f"stdnum.{module}").calc_check_digit(body))


def _weighted(body: str) -> int:
    """The last digit counts twice, the one before it three times, and so on."""
    return sum(int(digit) * weight for weight, digit in enumerate(reversed(body), 2))


def _cpf(body: str) -> str:
    first = str(_weighted(body) * 10 % 11 % 10)
    return first + str(_weighted(body + first) * 10 % 11 % 10)


def _dni(body: str) -> str:
    return "TRWAGMYFPDXBNJZSQVHLCKE"[int(body.translate(str.maketrans("XYZ", "012"))) % 23]


def _steuer_id(body: str) -> str:
    """Just one digit is repeated, two or three times."""
    repeats = [count for count in Counter(body).values() if count > 1]
    return _library("iso7064.mod_11_10")(body) if repeats in ([2], [3]) else ""


_ITALIAN_DAY = "(?:[ABCDEHLMPRST](?:[04][1-9]|[15][0-9]|[26][0-8])|[ACDEHLMPRST](?:[26]9|[37]0)|[ACELMRT][37]1)"
SCHEMES = {
    "ssn": Scheme("(?!000|666|9)[0-9]{3}(?!00)[0-9]{2}(?!0000)[0-9]{4}"),
    "nino": Scheme("(?!BG|GB|KN|NK|NT|TN|ZZ)[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z][0-9]{6}[A-D]"),
    "nhs": Scheme("[0-9]{10}", 1, lambda body: str(-_weighted(body) % 11)),
    "steuer_id": Scheme("[1-9][0-9]{10}", 1, _steuer_id),
    "nir": Scheme("[12][0-9]{2}(?:0[1-9]|1[0-2])[0-9]{10}", 2, lambda body: f"{97 - int(body) % 97:02}"),
    "dni": Scheme("[0-9XYZ][0-9]{7}[A-Z]", 1, _dni),
    "codice_fiscale": Scheme(
        f"[A-Z]{{6}}[0-9]{{2}}{_ITALIAN_DAY}[A-Z][0-9]{{3}}[A-Z]", 1, _library("it.codicefiscale")
    ),
    "bsn": Scheme("(?!0{8})[0-9]{9}", 1, lambda body: str(_weighted(body) % 11)),
    "cpf": Scheme("(?!0{9})[0-9]{11}", 2, _cpf),
    "luhn": Scheme("[0-9]{8,19}", 1, _library("luhn")),
}


def number_permuter(scheme: Scheme, key: bytes) -> Callable[[str], str]:
    """A text that is not valid becomes another of its shape that is not, so it meets no valid one's result."""
    permute = text_permuter(key)

    def step(text: str) -> str:
        return permute(text, BY_CLASS)

    def mask(text: str) -> str:
        if not scheme.is_valid(text):
            return walk(step, text, lambda other: not scheme.is_valid(other))
        compact = "".join(_CHARACTER.findall(text))
        end = len(compact) - scheme.check_length

        def can_be_valid(body: str) -> bool:
            has_pattern = re.fullmatch(scheme.pattern, body + compact[end:])
            return bool(has_pattern) and len(scheme.check(body)) == scheme.check_length

        body = walk(step, compact[:end], can_be_valid)
        characters = iter(body + scheme.check(body))
        return _CHARACTER.sub(lambda _: next(characters), text)

    return mask
