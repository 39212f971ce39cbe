"""The file that says which offsets were chosen. It is in the state folder, and holds no id and no hash of one."""

import contextlib
import itertools
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from kclone.model.choices import VERDICTS_PER_CHUNK, Verdict
from kclone.model.records import Batch

Fetch = Callable[[int, int], bytes]  # from a partition and the number of a chunk to that chunk, compressed
_TABLE = (
    "CREATE TABLE IF NOT EXISTS chunks (topic, partition, number, verdicts, PRIMARY KEY (topic, partition, number))"
)


class VerdictFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, topic: str, verdicts: Iterable[tuple[int, int, int]]) -> int:
        """They come by partition and offset. Gives how many are the latest of their key."""
        latest = 0
        self.path.touch(0o600)
        with contextlib.closing(sqlite3.connect(self.path)) as database, database:
            database.execute(_TABLE)
            for place, rows in itertools.groupby(verdicts, lambda row: (row[0], row[1] // VERDICTS_PER_CHUNK)):
                chunk = bytearray(VERDICTS_PER_CHUNK)
                for _, offset, verdict in rows:
                    chunk[offset % VERDICTS_PER_CHUNK] = verdict
                latest += chunk.count(Verdict.LATEST)
                database.execute("INSERT INTO chunks VALUES (?, ?, ?, ?)", (topic, *place, zlib.compress(chunk, 1)))
        return latest

    def chunk(self, topic: str, partition: int, number: int) -> bytes:
        """Empty if nothing in it is chosen."""
        query = "SELECT verdicts FROM chunks WHERE topic = ? AND partition = ? AND number = ?"
        with contextlib.closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            return b"".join(row[0] for row in database.execute(query, (topic, partition, number)))


class Verdicts:
    """On one topic's records. It keeps the chunk that each partition has reached."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._chunks: dict[int, tuple[int, bytes]] = {}

    def on(self, partition: int, offset: int) -> int:
        number, at = divmod(offset, VERDICTS_PER_CHUNK)
        held = self._chunks.get(partition)
        if held is None or held[0] != number:
            packed = self._fetch(partition, number)
            held = self._chunks[partition] = number, zlib.decompress(packed) if packed else bytes(VERDICTS_PER_CHUNK)
        return held[1][at]

    def on_batch(self, batch: Batch) -> list[int]:
        return list(map(self.on, batch.partitions, batch.offsets))
