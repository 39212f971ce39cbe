"""Finds the originals of masked fields in other places, whole or inside longer text.

Their hashes are in a temporary database, and a sieve answers nearly every look-up, so memory does not grow with
their number.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from kclone.masking.pii.originals import Mirror, Originals, Where
from kclone.masking.pii.sieve import Sieve
from kclone.masking.rules.leaves import Leaf
from kclone.scratch import scratch_database

_TABLES = """
CREATE TABLE seen (hash, start, length, is_detected, origin);
CREATE TABLE originals (hash, origin, start, length, is_detected, count, PRIMARY KEY (hash, origin)) WITHOUT ROWID;
CREATE TABLE spread (origin INTEGER PRIMARY KEY, different, total)"""
# A value that many records share, such as a city, identifies nobody, unless a detector knows it.
_KEEP_DISTINCTIVE = """
INSERT INTO originals SELECT hash, origin, start, length, MAX(is_detected), COUNT(*) FROM seen GROUP BY hash, origin;
DROP TABLE seen;
INSERT INTO spread SELECT origin, COUNT(*), SUM(count) FROM originals GROUP BY origin;
DELETE FROM originals WHERE NOT is_detected AND
    (SELECT count > MAX(5, total / 100.0) OR total > 20 * different FROM spread WHERE origin = originals.origin)"""


def is_exposed(leaf: Leaf) -> bool:
    """Whether a masked record's leaf is a place where an original could be."""
    return type(leaf.value) in (str, bytes, int) and not (leaf.is_excepted or (leaf.rule and leaf.rule.masker.lifelike))


class LeakFinder:
    """Learns every topic's originals first, and is then searched."""

    def __init__(self) -> None:
        self._database = scratch_database(_TABLES, 32)
        self._origins: dict[Where, int] = {}
        self._values: Counter[Where] = Counter()
        self._mirrors: dict[tuple[Where, str], Mirror] = defaultdict(Mirror)
        self.originals = 0

    def close(self) -> None:
        self._database.close()

    def learn(self, topic: str, originals: Originals) -> None:
        for path, rows in originals.distinctive.items():
            number = self._origins.setdefault((topic, path), len(self._origins))
            self._database.executemany(f"INSERT INTO seen VALUES (?, ?, ?, ?, {number:d})", rows)
            self.originals += len(rows)
        self._values.update({(topic, path): count for path, count in originals.counts.items()})
        for (origin, path), mirror in originals.mirrors.items():
            self._mirrors[(topic, origin), path].add(mirror.count, mirror.first_places.items())

    def mirrors(self) -> Iterator[tuple[Where, str, int, list[Any]]]:
        """The fields that repeat a masked field in nearly every record. This finds values too short to search for."""
        for (origin, path), mirror in self._mirrors.items():
            if mirror.count >= 0.9 * self._values[origin] and len(mirror.first_places) >= 5:
                yield origin, path, mirror.count, list(mirror.first_places.values())

    @functools.cached_property
    def sieve(self) -> Sieve:
        self._database.executescript(_KEEP_DISTINCTIVE)
        return Sieve(self._database.execute("SELECT hash, start, length FROM originals"), self.originals)

    def search(self, value: str | bytes | int) -> set[Where]:
        """The masked fields whose originals it holds."""
        return self.confirm(self.sieve.candidates(value))

    def confirm(self, candidates: Iterable[int]) -> set[Where]:
        """The masked fields that have an original with one of these hashes."""
        query = "SELECT origin FROM originals WHERE hash = ?"
        return {self._places[number] for digest in candidates for (number,) in self._database.execute(query, (digest,))}

    @functools.cached_property
    def _places(self) -> list[Where]:
        return list(self._origins)
