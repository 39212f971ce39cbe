"""A snapshot, read as a cluster is. Its records have the partitions and offsets that they had on the source."""

import contextlib
import fnmatch
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Self

from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.in_time import in_order_of_time
from kclone.io.snapshot.manifest import naming_damage, read_data
from kclone.model.interfaces import Batches
from kclone.model.plan import GroupOffsets
from kclone.model.ranges import OffsetRange, Ranges, as_ranges
from kclone.model.records import Batch, StoredRecord, TimedRecord
from kclone.model.report import SnapshotSummary
from kclone.model.snapshot import Manifest
from kclone.model.state import DataFile
from kclone.model.topic_configs import TopicConfig

_BATCH_RECORDS = 500


class Snapshot:
    """A Source that is Replayable, and its own RecordSource."""

    side, timeout = "snapshot's", 0.0

    def __init__(self, folder: SnapshotFolder, manifest: Manifest) -> None:
        self.folder, self.manifest, self.address, self.id = folder, manifest, folder.address, folder.id
        self.topics = {topic.name: topic for topic in manifest.topics}
        self.partition_counts = {topic.name: topic.partitions for topic in manifest.topics}

    @property
    def summary(self) -> SnapshotSummary:
        manifest = self.manifest
        is_verified = bool(manifest.verification and manifest.verification.ok)
        return SnapshotSummary(
            self.address, manifest.id, manifest.started, manifest.rules_hash, is_verified, manifest.guard
        )

    def identity(self, topic: str) -> tuple[str, int] | None:
        return (self.manifest.id, self.partition_counts[topic]) if topic in self.topics else None

    def topic_configs(self, topic: str) -> dict[str, TopicConfig] | None:
        return self.topics[topic].configs

    def topic_config_values(self, topic: str) -> dict[str, str]:
        """Those that act on its records. A snapshot neither compacts them nor changes their timestamps."""
        return {}

    def bounds(self, topic: str, partitions: Iterable[int], committed: bool = True) -> Ranges:
        ranges = as_ranges(self.topics[topic].ranges)
        return {partition: ranges.get(partition, (0, 0)) for partition in partitions}

    def offsets_at(self, topic: str, partitions: Iterable[int], timestamp: int) -> dict[int, int]:
        later = (file for file in reversed(self.topics[topic].files) if file.newest >= timestamp)
        found = {span.partition: span.start for file in later for span in file.ranges}
        return {partition: found[partition] for partition in partitions if partition in found}

    def open_transactions(self, topic: str, partitions: Iterable[int], wait_seconds: float = 0) -> dict[int, int]:
        return {}

    def rewritten(self, topic: str, positions: Mapping[int, int], epochs: Mapping[int, int]) -> list[int]:
        return []

    def group_offsets(self, patterns: Collection[str], topics: Collection[str]) -> dict[str, GroupOffsets]:
        """With no glob, all that the export was asked for."""
        return {
            topic: {
                name: offsets
                for name, offsets in self.topics[topic].groups.items()
                if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns or ["*"])
            }
            for topic in topics
        }

    def reader(self, tuning: Mapping[str, Any], timeout: float = 0) -> contextlib.AbstractContextManager[Self]:
        return contextlib.nullcontext(self)

    def read(self, topic: str, ranges: Ranges, largest_batch: int | None = None) -> Batches:
        files = self.topics[topic].files if topic in self.topics else []
        return _Batches(self.folder, files, ranges, min(_BATCH_RECORDS, largest_batch or _BATCH_RECORDS))

    def newest(self, topics: Iterable[str]) -> int:
        return max((file.newest for topic in topics for file in self.topics[topic].files), default=0)

    def in_order_of_time(self, work: Mapping[str, Ranges]) -> Iterator[TimedRecord]:
        return in_order_of_time(self.folder, {topic: self.topics[topic].files for topic in work}, work)

    def remaining(self, topic: str, ranges: Ranges) -> Iterator[StoredRecord]:
        return itertools.chain.from_iterable(self.read(topic, ranges))


class _Batches:
    def __init__(self, folder: SnapshotFolder, files: list[DataFile], ranges: Ranges, largest_batch: int) -> None:
        self._folder, self._files, self._largest_batch = folder, files, largest_batch
        self._left = {partition: span for partition, span in ranges.items() if span[0] < span[1]}
        self.positions = {partition: start for partition, (start, _) in ranges.items()}
        self.lost: list[OffsetRange] = []
        self.epochs: dict[int, int] = {}

    @property
    def is_finished(self) -> bool:
        return not self._left

    def finish(self, partition: int) -> None:
        if partition in self._left:
            self.positions[partition] = self._left.pop(partition)[1]

    def _shared(self, span: OffsetRange) -> int:
        """How many of its offsets are wanted."""
        start, end = self._left.get(span.partition, (0, 0))
        return max(0, min(end, span.end) - max(start, span.start))

    def __iter__(self) -> Iterator[Batch]:
        for file in self._files:
            for batch in self._batches_of(file) if any(map(self._shared, file.ranges)) else ():
                if any(self._shared(span) < span.end - span.start for span in file.ranges):
                    batch = self._wanted(batch)
                self.positions.update(
                    (n, last + 1) for n, last in dict(zip(batch.partitions, batch.offsets, strict=True)).items()
                )
                yield batch
                if not any(map(self._shared, file.ranges)):
                    break
        for partition in list(self._left):
            self.finish(partition)

    def _wanted(self, batch: Batch) -> Batch:
        spans = (self._left.get(partition, (0, 0)) for partition in batch.partitions)
        places = enumerate(zip(batch.offsets, spans, strict=True))
        return batch.without({index for index, (offset, (start, end)) in places if not start <= offset < end})

    def _batches_of(self, file: DataFile) -> Iterator[Batch]:
        from kclone.io.snapshot.parquet import read_batches

        with naming_damage(self._folder, file):
            yield from read_batches(read_data(self._folder, file), self._largest_batch)
