"""Tombstones for the keys that a replace takes away. The old records stay until then, so a crash forgets no key."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import secrets
import time
from collections.abc import Callable, Iterator

from kclone.clone.progress_store import ProgressStore
from kclone.errors import KcloneError
from kclone.io.choosing.keys import key_id_headers, masked_keys
from kclone.io.choosing.verdicts import Verdicts, filter_for, old_records_of
from kclone.io.kafka.sink import WriterSettings
from kclone.io.kafka.source import COPY_TUNING
from kclone.io.servers import Servers
from kclone.masking.records.keys import key_identity
from kclone.masking.records.spec import spec_for
from kclone.model.counts import CopiedTopic
from kclone.model.interfaces import RecordSource
from kclone.model.plan import TopicPlan
from kclone.model.ranges import Ranges
from kclone.model.records import DAY_MS, Batch, Reframed, StoredRecord
from kclone.scratch import scratch_database

_TABLE = "CREATE TABLE held (key, partition, offset, PRIMARY KEY (key, partition)) WITHOUT ROWID"
_BATCH_RECORDS = 500


class Tombstones:
    """For one topic, once its copy is whole."""

    def __init__(
        self, store: ProgressStore, topic: TopicPlan, copied: CopiedTopic, secret: bytes, servers: Servers
    ) -> None:
        self._plan, self._topic, self._copied, self._ranges = (
            store.plan,
            topic,
            copied,
            store.state.ranges[topic.source],
        )
        self._secret, self._chosen, self._servers = secret, store.verdicts, servers
        self._identity, self._salt = key_identity(topic.layout), secrets.token_bytes(16)

    def write(self, starts: dict[int, int]) -> None:
        """Then it deletes all that is before the copy's `starts`."""
        plan, topic, target = self._plan, self._topic, self._servers.target
        held, counts = target.bounds(topic.target, starts, committed=False), CopiedTopic(topic.source, topic.target)
        old = {n: (first, max(first, starts[n])) for n, (first, _) in held.items()}
        new = {n: (starts[n], end) for n, (_, end) in held.items()}
        plain = WriterSettings(plan.transactional_id(0), plan.destinations[topic.source].largest_batch)
        with target.reader(COPY_TUNING) as reader, contextlib.closing(self._servers.sink(plain, set())) as sink:
            sink.open(dataclasses.replace(topic, partitioning="keep", groups={}), plan.destinations[topic.source])
            tombstones = map(_tombstone, self._missing(reader, old, new))
            while batch := Batch.of(itertools.islice(tombstones, _BATCH_RECORDS)):
                sink.write(batch, counts)
                self._copied.tombstones += len(batch)
            sink.flush()
        if counts.rejected:
            raise KcloneError(f"the target topic {topic.target} refused tombstones", counts.rejections[0].hint)
        target.replace_topic(topic.target, len(starts), {}, before=starts)

    def _digest(self, key: bytes) -> bytes:
        return hashlib.blake2b(self._identity(key), key=self._salt, digest_size=12).digest()

    def _missing(self, reader: RecordSource, old: Ranges, new: Ranges) -> Iterator[StoredRecord]:
        """The last of the old records of each key that needs a tombstone."""

        def keyed(ranges: Ranges) -> Iterator[tuple[bytes, StoredRecord]]:
            records = reader.remaining(self._topic.target, ranges)
            return ((self._digest(stored.key), stored) for stored in records if stored.key is not None)

        is_due = self._due()
        with contextlib.closing(scratch_database(_TABLE)) as database:
            rows = ((key, item.partition, item.offset if is_due(item) else None) for key, item in keyed(old))
            database.executemany("REPLACE INTO held VALUES (?, ?, ?)", rows)
            database.executemany("DELETE FROM held WHERE key = ?", ((key,) for key, _ in keyed(new)))
            if self._copied.rejected:
                database.executemany("DELETE FROM held WHERE key = ?", zip(map(self._digest, self._wanted_keys())))
            if database.execute("SELECT 1 FROM held WHERE offset NOT NULL").fetchone():
                query = "SELECT 1 FROM held WHERE key = ? AND partition = ? AND offset = ?"
                yield from (item for key, item in keyed(old) if database.execute(query, (key, *item[:2])).fetchone())

    def _due(self) -> Callable[[StoredRecord], bool]:
        """Whether a key that ends on this old record needs a tombstone, if the copy lacks it."""
        plan, topic, copied = self._plan, self._topic, self._copied
        configs = plan.destinations[topic.source].configs
        oldest = time.time() * 1000 - int(configs.get("delete.retention.ms", DAY_MS))
        only_erased = plan.choices.tombstoned.get(topic.source) == "erased"
        erased = Verdicts(functools.partial(self._chosen.chunk, old_records_of(topic.source))) if only_erased else None
        all_missing = plan.writing.tombstone_missing or not only_erased
        if all_missing and copied.missed > copied.rejected:
            copied.unchecked.append("which keys have left the source: the copy lacks records whose keys are unknown")
            all_missing = False

        def is_due(last: StoredRecord) -> bool:
            if last.value is None:  # a sink that was down may not have seen it yet
                return last.timestamp > oldest
            return all_missing or bool(erased and erased.on(last.partition, last.offset))

        return is_due

    def _wanted_keys(self) -> Iterator[bytes]:
        """Those of all the records that the run should have copied. A key that was only rejected has not left."""
        topic, servers = self._topic, self._servers
        spec = spec_for(topic.source, topic.layout, servers.source_registry, self._plan.masking)
        wanted = filter_for(topic, spec, self._plan.choices, self._chosen.chunk)
        return (key for _, key in masked_keys(servers.source, self._ranges, spec, self._secret, wanted))


def _tombstone(last: StoredRecord) -> StoredRecord:
    """One that is carried over keeps its time, so that it does expire."""
    headers = key_id_headers(last.headers)
    if isinstance(last.key, Reframed):
        headers, last = last.key.headers or None, last._replace(key=last.key.wire)
    timestamp = last.timestamp if last.value is None else int(time.time() * 1000)
    return last._replace(timestamp=timestamp, value=None, headers=headers)
