"""Finds the fields that hold the same values, and so are likely to be joined."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal
from typing import Any, Generic, TypeVar

from kclone.masking.pii.hashing import keyed_hash

F = TypeVar("F", bound=Hashable)
_ID_NAME = re.compile(r"(?i)(id|key|no|number|ref)\W*$")
_UNIQUE_LENGTH = 20  # no two fields have a value this long in common by chance
_MOST_FIELDS = 50  # a value that is in more fields says nothing about any two of them


class SharedValues(Generic[F]):
    """Keeps only hashes. A short value counts only in a field that is named like an id."""

    def __init__(self) -> None:
        self._fields: dict[tuple[int, bool], dict[F, None]] = defaultdict(dict)
        self._distinct: Counter[F] = Counter()

    def add(self, field: F, name: str, value: Any) -> None:
        text = str(value) if type(value) in (str, int, Decimal) else ""
        if text.strip("0-") and " " not in text and (len(text) >= 8 or _ID_NAME.search(name)):
            holders = self._fields[keyed_hash(text), len(text) >= _UNIQUE_LENGTH]
            self._distinct[field] += field not in holders
            holders[field] = None

    def pairs(self, is_wanted: Callable[[F, F], object] = lambda *_: True) -> Iterator[tuple[F, F]]:
        """Each field comes at most once as the first of a pair."""
        shared: Counter[tuple[F, F]] = Counter()
        for (_, is_unique), holders in self._fields.items():
            for pair in itertools.combinations(itertools.islice(holders, _MOST_FIELDS), 2):
                fewest = min(self._distinct[field] for field in pair)
                shared[pair] += fewest if is_unique and fewest >= 3 else 1
        reported = set()
        for (earlier, later), count in shared.items():
            is_linked = count >= max(3, min(self._distinct[earlier], self._distinct[later]) / 2)
            if is_linked and later not in reported and is_wanted(later, earlier):
                reported.add(later)
                yield later, earlier
