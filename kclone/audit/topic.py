"""Verifies one topic: pairs each source record with its copy, and judges the pair."""

import marshal
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from kclone.audit.examiner import Examiner
from kclone.audit.fingerprints import leaf_hash
from kclone.audit.problems import LeakOrigins, adopt
from kclone.audit.workers import Examiners
from kclone.errors import Rejected
from kclone.io.kafka.cluster import java_partition
from kclone.io.servers import ReadableSides
from kclone.masking.choosing.filters import RecordFilter
from kclone.masking.pii.leaks import LeakFinder
from kclone.masking.pii.originals import keyed_hash
from kclone.masking.pii.unmasked import UnmaskedData
from kclone.masking.records.decoding import RecordDecoder
from kclone.masking.rules.leaves import Outcome
from kclone.model.codes import Code
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Findings, RecordOffset
from kclone.model.interfaces import RecordSource
from kclone.model.plan import TopicPlan
from kclone.model.ranges import as_ranges
from kclone.model.records import UNREADABLE_HEADERS, Batch, StoredRecord, shifted, size_of
from kclone.model.report import VerifiedTopic
from kclone.model.topic_configs import compacts, overwrites_timestamps
from kclone.scratch import scratch_database

_DIFFED = 20
_MASKED_TEXTS = 20_000
_BATCH_RECORDS, _BATCH_BYTES = 500, 4 << 20
_MISPLACED = "is not in the partition where Java's partitioner puts it, so joins will miss it"
_TABLES = """
CREATE TABLE expected (identity, partition, offset, time, key, is_tombstone, hashes, is_found);
CREATE TABLE strays (partition, offset, time);
CREATE TABLE latest (key INTEGER PRIMARY KEY, offset)"""
# A DELETE would hold the id of every paired row in memory.
_KEEP_UNPAIRED = """CREATE TABLE unpaired AS SELECT * FROM expected
WHERE NOT is_found AND offset >= IFNULL((SELECT offset FROM latest WHERE key = expected.key), 0);
DROP TABLE expected; ALTER TABLE unpaired RENAME TO expected"""
_CANDIDATES = """SELECT rowid, partition, offset, hashes, is_found,
NOT EXISTS (SELECT 1 FROM expected WHERE time = ?1 AND identity = ?2 LIMIT 1, 1)
FROM expected WHERE time = ?1 AND identity = ?2 AND is_found <= ?3 ORDER BY is_found, offset"""


class TopicCheck:
    def __init__(
        self,
        planned: TopicPlan,
        copied: CopiedTopic,
        examiners: Examiners,
        servers: ReadableSides,
        most_records: int,
        may_repeat: bool,
        problems: Findings,
        origins: LeakOrigins,
    ) -> None:
        self._planned, self._copied, self._may_repeat = planned, copied, may_repeat
        self._problems, self._origins = problems.about(planned.source), origins
        self._examiners = examiners
        self._shift = examiners.local.spec(planned.source).timestamp_shift
        self._partitions = servers.source.partition_counts.get(planned.source, 1), len(copied.target_ranges)
        self._source_is_as_java, self._misplaced = True, Findings()
        self.unmasked = UnmaskedData()
        self.masked_texts: set[int] = set()  # hashes of the first short masked values, which no path may show
        configs = servers.target.topic_config_values(planned.target)
        self._is_compacted, self._keeps_time = compacts(configs), not overwrites_timestamps(configs)
        self._stride = math.ceil(copied.copied / most_records) if most_records and self._keeps_time else 1
        self._first_time: int | None = None
        self._unlikely: Counter[str] = Counter()
        self._unchanged: Counter[str] = Counter()
        self._reached: dict[tuple[int, int], int] = {}  # by the source's partition and the target's
        self._database = scratch_database(_TABLES, 16)
        self.result = VerifiedTopic(planned.source, planned.target, sampled=self._stride > 1)

    def close(self) -> None:
        self._database.close()

    def _time(self, stored: StoredRecord) -> int:
        return (stored.timestamp or 1) if self._keeps_time else 0

    def _is_sampled(self, time: int) -> bool:
        """By timestamp, which a record and its copy share and which needs no decoding."""
        self._first_time = time if self._first_time is None else self._first_time
        return self._stride <= 1 or ((time - self._first_time) * 0x9E3779B97F4A7C15 >> 40) % self._stride == 0

    def _identity(self, stored: StoredRecord, content: int) -> int:
        return content ^ stored.partition if self._planned.partitioning == "keep" else content

    def read_source(self, reader: RecordSource, leaks: LeakFinder, wanted: RecordFilter) -> None:
        topic = self._planned.source
        for batch, examined in self._examiners.examine(
            Examiner.originals, topic, _batched(self._originals(reader, wanted))
        ):
            leaks.learn(topic, examined.originals)
            if len(self.masked_texts) < _MASKED_TEXTS:
                self.masked_texts |= examined.masked_texts
            rows = (
                (self._identity(it, found[0]), *it[:2], self._time(it), self._key(it), it.value is None, found[1])
                for it, found in zip(batch, examined.fingerprints, strict=True)
                if found
            )
            self._database.executemany("INSERT INTO expected VALUES (?, ?, ?, ?, ?, ?, ?, 0)", rows)
        # Time comes first, so that records that are read together are looked up in the same pages.
        self._database.execute("CREATE INDEX by_identity ON expected (time, identity, is_found, offset)")
        self.result.source_lost = max(0, self._copied.read - self.result.source_records)

    def _key(self, stored: StoredRecord) -> int:
        return keyed_hash(f"{stored.partition}{stored.key!r}") if self._is_compacted else 0

    def _originals(self, reader: RecordSource, wanted: RecordFilter) -> Iterator[StoredRecord]:
        """The source's records that should have a copy, and are to be compared with it."""
        rejected = {(place.partition, place.offset) for group in self._copied.rejections for place in group.positions}
        batches = _batched(self._counted(reader.remaining(self._planned.source, self._planned.spans)))
        for stored in (stored for batch in batches for stored in wanted.judge(batch)[0] if stored[:2] not in rejected):
            if self._is_compacted:
                self._database.execute("REPLACE INTO latest VALUES (?, ?)", (self._key(stored), stored.offset))
            if self._shift:
                stored = stored._replace(timestamp=shifted(stored.timestamp, self._shift))
            if self._is_sampled(self._time(stored)):
                yield stored

    def _counted(self, records: Iterable[StoredRecord]) -> Iterator[StoredRecord]:
        for stored in records:
            self.result.source_records += 1
            if self._source_is_as_java and stored.key:
                self._source_is_as_java = self._is_as_java(stored.key, stored.partition, self._partitions[0])
            yield stored

    def _is_as_java(self, key: bytes, partition: int, count: int) -> bool:
        return java_partition(key, count, self._planned.unhashed_bytes) == partition

    def read_target(self, reader: RecordSource, leaks: LeakFinder) -> None:
        topic = self._planned.source
        for batch, examined in self._examiners.examine(Examiner.copies, topic, _batched(self._copies(reader))):
            self.result.compared += len(batch)
            for place, path, candidates, is_masked_whole in examined.suspects:
                # Its own original is the pairing's to find.
                if origins := leaks.confirm(candidates) - ({(topic, path)} if is_masked_whole else set()):
                    self._origins.add(self._problems, path, origins, place)
            for note in examined.notes:
                self.unmasked.add(*note)
            for stored, (content, decodes, present) in zip(batch, examined.fingerprints, strict=True):
                if not self._pair(stored, content, present):
                    if not decodes:
                        self._count(Code.UNDECODABLE, "", "does not decode under its schema on the target", stored)
                    self._database.execute("INSERT INTO strays VALUES (?, ?, ?)", (*stored[:2], self._time(stored)))

    def _copies(self, reader: RecordSource) -> Iterator[StoredRecord]:
        """The target's records that are to be compared."""
        for stored in reader.remaining(self._planned.target, as_ranges(self._copied.target_ranges)):
            self.result.target_records += 1
            if stored.key and not self._is_as_java(stored.key, stored.partition, self._partitions[1]):
                self._misplaced.count(Code.MISPLACED, "@key", _MISPLACED, RecordOffset(*stored[:2]))
            if self._is_sampled(self._time(stored)):
                yield stored

    def _count(self, code: Code, path: str, message: str, stored: StoredRecord) -> None:
        self._problems.count(code, path, message, RecordOffset(stored.partition, stored.offset))

    def check_placement(self, is_kept_on_purpose: bool, warnings: Findings) -> None:
        """Where Java's partitioner placed the source's keys, joins on the target rely on it too."""
        source_count, target_count = self._partitions
        if self._planned.partitioning == "hash":
            adopt(self._problems, self._misplaced)
        elif self._source_is_as_java and source_count > 1:
            is_known = is_kept_on_purpose or source_count != target_count
            adopt(warnings if is_known else self._problems, self._misplaced)

    def _pair(self, stored: StoredRecord, content: int, present: dict[int, tuple[str, bool]]) -> bool:
        wanted = self._time(stored), self._identity(stored, content), self._may_repeat
        for row, partition, offset, hashes, is_repeat, is_unique in self._database.execute(_CANDIDATES, wanted):
            required, forbidden, unlikely = marshal.loads(hashes)
            if required and not all(item in present for item in required):
                continue
            for item in present.keys() & forbidden:
                path, may_be_real = present[item]
                # If records look alike, this may be another one's copy, whose fake name is this one's real name.
                if is_unique or not may_be_real:
                    self._count(Code.UNMASKED, path, "still holds its original", stored)
            for item, (path, _) in present.items() if unlikely else ():
                self._unlikely[path] += 1
                self._unchanged[path] += item in unlikely
            if is_repeat:
                return True
            if is_unique:  # records that differ only in what is masked say nothing about order
                if offset < self._reached.get((partition, stored.partition), 0):
                    self._count(Code.OUT_OF_ORDER, "", "comes after a record that followed it in the source", stored)
                self._reached[partition, stored.partition] = offset
            self._database.execute("UPDATE expected SET is_found = 1 WHERE rowid = ?", (row,))
            return True
        return False

    def reconcile(self, source: RecordSource, target: RecordSource) -> None:
        result, copied, problems, run = self.result, self._copied, self._problems, self._database.execute
        for path, unchanged in self._unchanged.items():
            if unchanged >= 10 and unchanged > 0.7 * self._unlikely[path]:
                problems.count(Code.UNMASKED, path, "mostly still holds its original", count=unchanged)
        too_few = result.target_records < copied.copied and not self._is_compacted
        if too_few or (result.target_records > copied.copied and not self._may_repeat):
            message = f"the run copied {copied.copied:,} records, and {result.target_records:,} are at its offsets"
            is_removed = copied.target_state == "removed"
            cause = "--on-leak removed" if is_removed else "a later run, or retention, may have deleted"
            problems.count(Code.COUNT, "", message + f"; {cause} them" * too_few)
        if result.source_records > copied.read:
            problems.count(
                Code.COUNT, "", f"the run read {copied.read:,} records, and the source has {result.source_records:,}"
            )

        run("DROP INDEX by_identity")
        if self._is_compacted:  # a tombstone expires, but only after what it deleted has gone
            run("DELETE FROM expected WHERE is_tombstone AND key NOT IN (SELECT key FROM expected WHERE is_found)")
        self._database.executescript(_KEEP_UNPAIRED)
        run("CREATE INDEX by_time ON expected (time)")
        unexpected = Findings()
        for number, (partition, offset, time) in enumerate(run("SELECT * FROM strays")):
            query = "SELECT rowid, partition, offset FROM expected WHERE time = ? AND (partition = ? OR ?) LIMIT 1"
            twin = run(query, (time, partition, self._planned.partitioning != "keep")).fetchone()
            if twin:
                run("DELETE FROM expected WHERE rowid = ?", twin[:1])
                paths = self._differences(source, twin[1:], target, (partition, offset)) if number < _DIFFED else []
                for path in paths or [""]:
                    problems.count(Code.ALTERED, path, "differs from the source", RecordOffset(partition, offset))
            else:
                unexpected.count(Code.UNEXPECTED, "", "has no source record", RecordOffset(partition, offset))
        adopt(problems, unexpected, unless_at_most=result.source_lost)
        missing = Findings()
        for place in run("SELECT partition, offset FROM expected"):
            missing.count(Code.MISSING, "", "has no copy on the target", RecordOffset(*place), side="source")
        adopt(problems, missing, unless_at_most=sum(group.count - len(group.positions) for group in copied.rejections))

    def _differences(
        self, source: RecordSource, original: tuple[int, int], target: RecordSource, copy: tuple[int, int]
    ) -> list[str]:
        def leaves(reader: RecordSource, topic: str, place: tuple[int, int], records: RecordDecoder) -> dict[int, Any]:
            messages = reader.remaining(topic, {place[0]: (place[1], place[1] + 1)})
            return {leaf_hash(leaf): leaf for item in messages for leaf in records.decode(item.record).leaves}

        decoder, topic = self._examiners.local.decoder, self._planned.source
        try:
            before = leaves(source, topic, original, decoder(topic, False))
            after = leaves(target, self._planned.target, copy, decoder(topic, True))
        except Rejected:
            return []
        lost = [
            leaf
            for item, leaf in before.items()
            if item not in after and leaf.outcome in (Outcome.NO_RULE, Outcome.CONDITION_FALSE)
        ]
        gained = [leaf for item, leaf in after.items() if item not in before and leaf.outcome is Outcome.NO_RULE]
        paths = list(dict.fromkeys(leaf.path for leaf in (*lost, *gained)))
        return [path for path in paths if path.endswith("schema id")] or paths


def _batched(records: Iterable[StoredRecord]) -> Iterator[Batch]:
    batch: list[StoredRecord] = []
    size = 0
    for stored in records:
        batch.append(stored)
        size += 0 if stored.headers is UNREADABLE_HEADERS else size_of(stored.record)
        if len(batch) == _BATCH_RECORDS or size > _BATCH_BYTES:
            yield Batch.of(batch)
            batch, size = [], 0
    if batch:
        yield Batch.of(batch)
