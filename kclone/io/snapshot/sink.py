"""Writes one task's masked records as data files."""

import hashlib
import itertools
import secrets
import time
from collections.abc import Callable
from uuid import UUID

from kclone.io.digests import digest_of_stored
from kclone.io.registry.translation import Translator
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.model.counts import CopiedTopic
from kclone.model.guard import Digest
from kclone.model.plan import Destination, TopicPlan
from kclone.model.ranges import OffsetRange
from kclone.model.records import Batch, Part, size_of
from kclone.model.schemas import SchemaId
from kclone.model.state import Checkpoint, DataFile, Exported, UsedSchema

_FILE_BYTES = 8 << 20
_LONGEST_CHECKPOINT_SECONDS = 10


class SnapshotWriter(Translator):
    """A RecordSink. A file counts only once a checkpoint lists it, so a crash repeats nothing.

    Records keep the source's schema ids. As a Translator, it notes which of them the manifest must explain.
    """

    def __init__(self, folder: SnapshotFolder, keeps_digests: bool) -> None:
        from kclone.io.snapshot.parquet import ParquetBuffer

        super().__init__()
        self._folder, self._new_buffer, self._exported = folder, ParquetBuffer, Exported()
        self._buffer: ParquetBuffer | None = None
        self.checkpoint_seconds, self._keeps_digests, self._digest = 1.0, keeps_digests, Digest()

    def __call__(self, part: Part, schema_id: int, named: SchemaId) -> tuple[SchemaId, None]:
        self.ids[part, schema_id] = schema_id
        self._exported.schemas.add(UsedSchema(part, schema_id, named if isinstance(named, UUID) else None))
        return named, None

    def recover(self, in_doubt: Checkpoint | None) -> bool:
        return False  # it never prepares a commit

    def open(self, topic: TopicPlan, destination: Destination) -> None:
        self._topic, self.ids = topic.target, {}

    def write(self, batch: Batch, counts: CopiedTopic) -> None:
        if not batch:
            return
        # A consumer sizes a batch by the records before it, so it may be far too large for one row group.
        if len(batch) > 1 and _size(batch) > _FILE_BYTES:
            self.write(batch.between(0, len(batch) // 2), counts)
            self.write(batch.between(len(batch) // 2, len(batch)), counts)
            return
        if self._buffer is None:
            self._buffer, self._records, self._newest = self._new_buffer(), 0, -1
            self._firsts: dict[int, int] = {}
            self._lasts: dict[int, int] = {}
        self._buffer.add(batch)
        if self._keeps_digests:
            self._digest.add(digest_of_stored(batch, keeps_time=True))
        self._records, self._newest = self._records + len(batch), max(self._newest, *batch.timestamps)
        self._firsts = dict(zip(reversed(batch.partitions), reversed(batch.offsets), strict=True)) | self._firsts
        self._lasts.update(zip(batch.partitions, batch.offsets, strict=True))
        if self._buffer.size > _FILE_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._buffer is None:
            return
        content, self._buffer = self._buffer.finish(), None
        path = f"data/{self._topic}/{time.time_ns():020}-{secrets.token_hex(4)}.parquet"
        self._folder.write(path, content)
        ranges = [OffsetRange(n, first, self._lasts[n] + 1) for n, first in sorted(self._firsts.items())]
        digest = hashlib.sha256(content).hexdigest()
        self._exported.files.append(DataFile(path, len(content), digest, self._records, ranges, self._newest))

    def take_digest(self, topic: str) -> Digest | None:
        digest, self._digest = self._digest, Digest()
        return digest if digest.records else None

    def commit(self, checkpoint: Checkpoint, prepare: Callable[[Checkpoint], object]) -> None:
        checkpoint.exported, self._exported = self._exported, Exported()
        # Each checkpoint ends a file, and a long export should not leave one for every second.
        self.checkpoint_seconds = min(self.checkpoint_seconds * 1.1, _LONGEST_CHECKPOINT_SECONDS)

    def close(self) -> None:
        self._buffer = None


def _size(batch: Batch) -> int:
    in_headers = sum(size_of((None, None, headers)) for headers in filter(None, batch.headers))
    return sum(map(len, filter(None, itertools.chain(batch.keys, batch.values)))) + in_headers
