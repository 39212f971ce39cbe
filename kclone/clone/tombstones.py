"""--tombstone-missing. The old records stay until the copy is whole, so a crash forgets no key."""

import contextlib
import dataclasses
import hashlib
import itertools
import secrets
import sqlite3
import time
from collections.abc import Iterator

from kclone.errors import KcloneError
from kclone.io.kafka.source import COPY_TUNING
from kclone.io.servers import Servers
from kclone.masking.formats.framing import id_header
from kclone.masking.records.keys import key_identity
from kclone.model.counts import CopiedTopic
from kclone.model.interfaces import RecordSource
from kclone.model.plan import Plan, TopicPlan
from kclone.model.ranges import Ranges
from kclone.model.records import UNREADABLE_HEADERS, Batch, Reframed, StoredRecord

_TABLE = "CREATE TABLE held (key, partition, offset, PRIMARY KEY (key, partition)) WITHOUT ROWID"
_BATCH_RECORDS = 500


def remove_old(plan: Plan, topic: TopicPlan, starts: dict[int, int], servers: Servers) -> int:
    """Writes the tombstones, and gives their number. Then it deletes all that is before the copy's `starts`."""
    target, counts = servers.target, CopiedTopic(topic.source, topic.target)
    held = target.bounds(topic.target, starts, committed=False)
    old = {n: (first, max(first, starts[n])) for n, (first, _) in held.items()}
    new = {n: (starts[n], end) for n, (_, end) in held.items()}
    plain = dataclasses.replace(plan, writing=dataclasses.replace(plan.writing, is_transactional=False))
    with target.reader(COPY_TUNING) as reader, contextlib.closing(servers.sink(plain, 0, set())) as sink:
        sink.open(dataclasses.replace(topic, partitioning="keep", groups={}), plan.destinations[topic.source])
        tombstones = map(_tombstone, _missing(topic, reader, old, new))
        while batch := Batch.of(itertools.islice(tombstones, _BATCH_RECORDS)):
            sink.write(batch, counts)
            counts.tombstones += len(batch)
        sink.flush()
    if counts.rejected:
        raise KcloneError(f"the target topic {topic.target} refused tombstones", counts.rejections[0].hint)
    target.replace_topic(topic.target, len(starts), {}, before=starts)
    return counts.tombstones


def _missing(topic: TopicPlan, reader: RecordSource, old: Ranges, new: Ranges) -> Iterator[StoredRecord]:
    """The last record of each key that is alive among the old records, and is not among the new."""
    identity, salt = key_identity(topic.layout), secrets.token_bytes(16)

    def keyed(ranges: Ranges) -> Iterator[tuple[bytes, StoredRecord]]:
        for stored in reader.remaining(topic.target, ranges):
            if stored.key is not None:
                yield hashlib.blake2b(identity(stored.key), key=salt, digest_size=12).digest(), stored

    with contextlib.closing(sqlite3.connect("")) as database:
        database.execute(_TABLE)
        rows = ((key, item.partition, None if item.value is None else item.offset) for key, item in keyed(old))
        database.executemany("REPLACE INTO held VALUES (?, ?, ?)", rows)
        database.executemany("DELETE FROM held WHERE key = ?", ((key,) for key, _ in keyed(new)))
        if database.execute("SELECT 1 FROM held WHERE offset NOT NULL").fetchone():
            query = "SELECT 1 FROM held WHERE key = ? AND partition = ? AND offset = ?"
            yield from (item for key, item in keyed(old) if database.execute(query, (key, *item[:2])).fetchone())


def _tombstone(last: StoredRecord) -> StoredRecord:
    headers = () if last.headers is UNREADABLE_HEADERS else last.headers or ()
    for_key = [(name, content) for name, content in headers if name == id_header("key")]
    if isinstance(last.key, Reframed):
        for_key, last = last.key.headers, last._replace(key=last.key.wire)
    return last._replace(timestamp=int(time.time() * 1000), value=None, headers=for_key or None)
