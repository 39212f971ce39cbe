"""The file that says which offsets were chosen. It is private, in the state folder, and holds no id."""

import contextlib
import functools
import itertools
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from kclone.masking.choosing.filters import RecordFilter
from kclone.masking.records.spec import MaskingSpec
from kclone.model.choices import VERDICTS_PER_CHUNK, Choices, Verdict
from kclone.model.plan import TopicPlan
from kclone.model.records import Batch

Fetch = Callable[[int, int], bytes]  # from a partition and the number of a chunk to that chunk, compressed
_TABLE = (
    "CREATE TABLE IF NOT EXISTS chunks (topic, partition, number, verdicts, PRIMARY KEY (topic, partition, number))"
)


def old_records_of(topic: str) -> str:
    """The name under which the file marks the target's records whose keys an erasure list erases."""
    return f"{topic} on the target"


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

    def write_digests(self, digests: list[str]) -> None:
        """Of the erasure lists. A report may be shared, so it lacks that of a short list."""
        self.path.touch(0o600)
        with contextlib.closing(sqlite3.connect(self.path)) as database, database:
            database.execute("CREATE TABLE lists (sha256)")
            database.executemany("INSERT INTO lists VALUES (?)", zip(digests))

    def digests(self) -> list[str]:
        """Empty if the file is gone, or is from a release whose reports had them all."""
        with contextlib.suppress(sqlite3.OperationalError), contextlib.closing(self._reading()) as database:
            return [digest for (digest,) in database.execute("SELECT sha256 FROM lists ORDER BY rowid")]
        return []

    def _reading(self) -> sqlite3.Connection:
        return sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)

    def chunk(self, topic: str, partition: int, number: int) -> bytes:
        """Empty if nothing in it is chosen."""
        query = "SELECT verdicts FROM chunks WHERE topic = ? AND partition = ? AND number = ?"
        with contextlib.closing(self._reading()) as database:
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


def filter_for(topic: TopicPlan, spec: MaskingSpec, choices: Choices, chunk: Callable[..., bytes]) -> RecordFilter:
    """`chunk` is a VerdictFile's, or asks the run for that."""
    is_chosen = topic.source in choices.order
    return RecordFilter(topic, spec, Verdicts(functools.partial(chunk, topic.source)).on_batch if is_chosen else None)
