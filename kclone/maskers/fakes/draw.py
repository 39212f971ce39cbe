"""Turns a keyed hash into choices from the word lists."""

import functools
import json
from collections.abc import Sequence
from importlib import resources
from typing import Any, TypeVar

T = TypeVar("T")
_IN_PATTERNS = {"#": "0123456789", "?": "BEFHJLNPRTUWXZ"}  # every such pair of letters is valid in a postcode


@functools.cache
def word_lists(file_name: str) -> Any:
    return json.loads(resources.files(__package__).joinpath(file_name).read_bytes())


class Draw:
    """Spends a 256-bit hash on independent choices."""

    def __init__(self, digest: bytes, original: str) -> None:
        self._left = int.from_bytes(digest)
        self.original = original

    def below(self, limit: int) -> int:
        self._left, drawn = divmod(self._left, limit)
        return drawn

    def of(self, choices: Sequence[T]) -> T:
        return choices[self.below(len(choices))]

    def fill(self, pattern: str) -> str:
        """With a digit for each #, and a letter for each ?."""
        return "".join(self.of(_IN_PATTERNS[sign]) if sign in _IN_PATTERNS else sign for sign in pattern)
