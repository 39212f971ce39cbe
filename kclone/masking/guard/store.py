"""The fingerprints of a run's originals, without the kernel. They are keyed hashes of 80 bits, in a file."""

import hashlib
import itertools
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path

from kclone.masking.guard.letters import LONG_START, SHORTEST, Letters, start_size

_TABLES = """PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
CREATE TEMP TABLE seen (fingerprint, origin, start, length, is_detected);
CREATE TABLE originals (fingerprint, origin, start, length, is_detected, count, PRIMARY KEY (fingerprint, origin))
WITHOUT ROWID"""
_COUNT = """INSERT INTO originals
SELECT fingerprint, origin, start, length, MAX(is_detected), COUNT(*) FROM seen GROUP BY fingerprint, origin"""
_MOST_BYTES = 64 << 20
_BYTES_EACH = 32
_PAIRS = [1 << (number & 7) | 1 << (number >> 3) for number in range(64)]


class Store:
    """It takes originals until it is sealed, and can then be searched."""

    def __init__(self, key: bytes, path: Path, is_sealed: bool) -> None:
        self._new_hash, self._database = hashlib.blake2s(key=key, digest_size=10).copy, sqlite3.connect(path)
        self._lengths: list[int] = []
        if is_sealed:
            self._fill_filter()
        else:
            self._database.executescript(_TABLES)

    def _hash(self, letters: str) -> bytes:
        (state := self._new_hash()).update(letters.encode())
        return state.digest()

    def add(self, letters: str, origin: int, is_detected: bool) -> None:
        row = (
            self._hash(letters),
            origin,
            self._hash(letters[: start_size(len(letters))])[:5],
            len(letters),
            is_detected,
        )
        self._database.execute("INSERT INTO seen VALUES (?, ?, ?, ?, ?)", row)

    def spread(self) -> dict[int, tuple[int, int]]:
        self._database.executescript(f"{_COUNT}; DROP TABLE seen")
        rows = self._database.execute("SELECT origin, COUNT(*), SUM(count) FROM originals GROUP BY origin")
        return {origin: (different, total) for origin, different, total in rows}

    def seal(self, limits: Mapping[int, int]) -> int:
        self._database.create_function("limit_of", 1, limits.get)
        with self._database:
            self._database.execute("DELETE FROM originals WHERE NOT is_detected AND count > limit_of(origin)")
        return self._fill_filter()

    def _fill_filter(self) -> int:
        """A Bloom filter of the originals and of their starts, which spares nearly every look-up."""
        count: int = self._database.execute("SELECT COUNT(*) FROM originals").fetchone()[0]
        self._bits, lengths = bytearray(min(_MOST_BYTES, _BYTES_EACH * count + 1)), set()
        for fingerprint, start, length in self._database.execute("SELECT fingerprint, start, length FROM originals"):
            lengths.add(length)
            for number in map(int.from_bytes, (fingerprint[:5], start)):
                self._bits[(number >> 6) % len(self._bits)] |= _PAIRS[number & 63]
        self._lengths = sorted(lengths)
        self._by_start = {
            size: its for size in (SHORTEST, LONG_START) if (its := [n for n in self._lengths if start_size(n) == size])
        }
        return count

    def _may_hold(self, digest: bytes) -> bool:
        number = int.from_bytes(digest[:5])
        return self._bits[(number >> 6) % len(self._bits)] & (pair := _PAIRS[number & 63]) == pair

    def search(self, letters: Letters, anywhere: bool) -> Iterator[tuple[str, int, bool]]:
        """The letters of each original in the text, its origin, and whether a detector knows it."""
        text = letters.text
        candidates = {
            text[at : at + length]: None
            for size, lengths in self._by_start.items()
            for at in letters.starts(anywhere)
            if at + size <= len(text) and self._may_hold(self._hash(text[at : at + size]))
            for length in lengths
            if at + length <= len(text) and (anywhere or letters.may_end(at + length, length))
        }
        return itertools.chain.from_iterable(map(self.look_up, candidates))

    def look_up(self, letters: str) -> Iterator[tuple[str, int, bool]]:
        if self._may_hold(fingerprint := self._hash(letters)):
            query = "SELECT origin, is_detected FROM originals WHERE fingerprint = ?"
            yield from ((letters, origin, bool(it)) for origin, it in self._database.execute(query, (fingerprint,)))

    def close(self) -> None:
        self._database.close()
