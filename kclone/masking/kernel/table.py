"""The table as the kernel reads it: numbered places, each with a step that is plain data.

`native/src/` defines the steps. A place is described only when a record first reaches it.
"""

import functools
from collections.abc import Callable, Collection, Hashable
from typing import Any

from kclone.errors import Reason, Rejected

Step = str | dict[str, Any]
PLACES = 1 << 15  # with the names that were asked about


class Table:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._describers: list[Callable[[], Step]] = []
        self._entries: dict[int, Callable[[str], int]] = {}
        self._size = 0

    @property
    def is_full(self) -> bool:
        """Under a regex every new name is a new place, so a table can grow for ever."""
        return self._size >= PLACES

    def _grow(self) -> None:
        if self.is_full:
            raise Rejected(Reason.OVER_LIMIT)  # the kernel then leaves the record to Python
        self._size += 1

    def place(self, describe: Callable[..., Step], *arguments: Hashable) -> int:
        """`describe` will be called with the place and the arguments."""
        if (key := (describe, arguments)) not in self._numbers:
            self._grow()
            self._numbers[key] = number = len(self._describers)
            self._describers.append(functools.partial(describe, number, *arguments))
        return self._numbers[key]

    def fixed(self, step: str) -> int:
        return self.place(_itself, step)

    def describe(self, place: int) -> Step:
        return self._describers[place]()

    def entries(self, place_of: Callable[[str], int], names: Collection[str] | None) -> dict[str, Any]:
        """Every name that is not among `names` has one number. If that is None, any name may have its own."""
        self._entries[owner := len(self._entries)] = place_of
        others = None if names is None else place_of(max(names, key=len, default="") + "\0")
        return {"owner": owner, "named": {name: place_of(name) for name in names or ()}, "others": others}

    def entry(self, owner: int, name: str) -> int:
        self._grow()
        return self._entries[owner](name)


def _itself(place: int, step: str) -> Step:
    return step
