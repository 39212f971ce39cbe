"""Verifies one topic: pairs each source record with its copy, and judges the pair."""

import marshal
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kclone.io.kafka.cluster import java_partition
from kclone.io.servers import ReadableSides
from kclone.masking.choosing.filters import RecordFilter
from kclone.masking.guard.expectations import CHANGEABLE, altered_paths, expectation, identity, leaf_hash
from kclone.masking.guard.guard import Guard
from kclone.masking.guard.inspector import Expected, Inspector, decoded
from kclone.masking.guard.scanner import LEARN, OWN, PATTERNS, SEARCH
from kclone.masking.pii.hashing import keyed_hash
from kclone.masking.records.decoding import Decoded, RecordDecoder
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.leaves import Leaf
from kclone.model.codes import CODES, Code
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Findings, RecordOffset
from kclone.model.interfaces import RecordSource
from kclone.model.plan import TopicPlan
from kclone.model.ranges import Ranges, as_ranges
from kclone.model.records import UNREADABLE_HEADERS, Batch, Part, StoredRecord, shifted, size_of
from kclone.model.report import VerifiedTopic
from kclone.model.topic_configs import compacts, overwrites_timestamps
from kclone.scratch import scratch_database

_DIFFED = 20
_BATCH_RECORDS, _BATCH_BYTES = 500, 4 << 20
_PARTS = (Part.KEY, Part.VALUE)
_STILL_CLEAR = "still holds its original"
_MISPLACED = "is not in the partition where Java's partitioner puts it, so joins will miss it"
_TABLES = """
CREATE TABLE expected (identity, partition, offset, time, key, is_tombstone, hashes, is_found);
CREATE TABLE strays (partition, offset, time, decodes, PRIMARY KEY (partition, offset)) WITHOUT ROWID;
CREATE TABLE latest (key INTEGER PRIMARY KEY, offset)"""
# A DELETE would hold the id of every paired row in memory.
_KEEP_UNPAIRED = """CREATE TABLE unpaired AS SELECT * FROM expected
WHERE NOT is_found AND offset >= IFNULL((SELECT offset FROM latest WHERE key = expected.key), 0);
DROP TABLE expected; ALTER TABLE unpaired RENAME TO expected"""
_THE_REST = """
CREATE TABLE originals_left (partition, offset, row, time, PRIMARY KEY (partition, offset)) WITHOUT ROWID;
CREATE TABLE copies_left (partition, offset, row, time, PRIMARY KEY (partition, offset)) WITHOUT ROWID;
INSERT INTO originals_left
SELECT partition, offset, rowid, time FROM expected WHERE NOT is_found AND time IN (SELECT time FROM strays);
INSERT INTO copies_left SELECT partition, offset, 0, time FROM strays WHERE time IN (SELECT time FROM originals_left)"""
_MARK = "UPDATE expected SET is_found = ? WHERE rowid = ?"
_STRAY = "INSERT INTO strays VALUES (?, ?, ?, ?)"
_CANDIDATES = """SELECT rowid, partition, offset, hashes, is_found,
NOT EXISTS (SELECT 1 FROM expected WHERE time = ?1 AND identity = ?2 LIMIT 1, 1)
FROM expected WHERE time = ?1 AND identity = ?2 AND is_found <= ?3 ORDER BY is_found, offset"""


class Pair(NamedTuple):
    """The source record that a copy belongs to: a row of _CANDIDATES."""

    row: int
    partition: int
    offset: int
    hashes: bytes
    is_repeat: bool  # an earlier copy belongs to it too
    is_unique: bool  # no other source record has its time and identity


class TopicCheck:
    """The kernel pairs only the copies that are right. Python then reads the rest of both sides again, and judges."""

    def __init__(
        self,
        planned: TopicPlan,
        copied: CopiedTopic,
        spec: MaskingSpec,
        guard: Guard,
        servers: ReadableSides,
        most_decoded: int,
        may_repeat: bool,
        problems: Findings,
    ) -> None:
        self._planned, self._copied, self._may_repeat = planned, copied, may_repeat
        self._problems, self._guard, self._shift = problems.about(planned.source), guard, spec.timestamp_shift
        self._inspector = Inspector(guard, spec, copied.schema_ids_by_part, (planned.target, servers.target_registry))
        self._partitions = servers.source.partition_counts.get(planned.source, 1), len(copied.target_ranges)
        self._source_is_as_java, self._misplaced = True, Findings()
        configs = servers.target.topic_config_values(planned.target)
        self._is_compacted, self._keeps_time = (
            compacts(configs),
            not (overwrites_timestamps(configs) or spec.is_restamped),
        )
        self._stride = max(1, math.ceil(copied.copied / most_decoded)) if most_decoded else 1
        self._reached: dict[tuple[int, int], int] = {}  # by the source's partition and the target's
        self._database = scratch_database(_TABLES, 16)
        self.result = VerifiedTopic(planned.source, planned.target)

    def close(self) -> None:
        self._database.close()

    def _times(self, batch: Batch, shift: int = 0) -> list[int]:
        if not self._keeps_time:
            return [0] * len(batch)
        return (
            [shifted(time, shift) or 1 for time in batch.timestamps]
            if shift or 0 in batch.timestamps
            else batch.timestamps
        )

    def _identity(self, partition: int, content: int) -> int:
        return content ^ partition if self._planned.partitioning == "keep" else content

    def read_source(self, reader: RecordSource, wanted: RecordFilter) -> None:
        inspector, run = self._inspector, self._database.executemany
        rejected = {(place.partition, place.offset) for group in self._copied.rejections for place in group.positions}
        for read in _batched(self._counted(reader.remaining(self._planned.source, self._planned.spans))):
            batch = wanted.judge(read)[0]
            batch = batch.only([stored[:2] not in rejected for stored in batch]) if rejected else batch
            if len(batch) < len(read):
                inspector.scan(LEARN, read.besides(batch))
            keys = list(map(self._key, batch)) if self._is_compacted else [0] * len(batch)
            if self._is_compacted:
                run("REPLACE INTO latest VALUES (?, ?)", zip(keys, batch.offsets, strict=True))
            found = [
                it or self._expected(batch, n, LEARN | OWN)
                for n, it in enumerate(inspector.read_originals(LEARN | OWN, batch))
            ]
            columns = zip(
                found, batch.partitions, batch.offsets, self._times(batch, self._shift), keys, batch.values, strict=True
            )
            rows = (
                (self._identity(partition, it[0]), partition, offset, time, key, value is None, it[1])
                for it, partition, offset, time, key, value in columns
                if it
            )
            run("INSERT INTO expected VALUES (?, ?, ?, ?, ?, ?, ?, 0)", rows)
            self._guard.collect()
        # Time comes first, so that records that are read together are looked up in the same pages.
        self._database.execute("CREATE INDEX by_identity ON expected (time, identity, is_found, offset)")
        self.result.source_lost = max(0, self._copied.read - self.result.source_records)

    def _expected(self, batch: Batch, index: int, look: int = 0) -> Expected | None:
        """In Python."""
        if batch.headers[index] is UNREADABLE_HEADERS:
            return None
        original = decoded(self._inspector.of_originals, batch, index)
        if look:
            self._inspector.scan_original(look, batch, index, original, None)
        return identity(original.leaves), marshal.dumps(tuple(expectation(original.leaves)))

    def _key(self, stored: StoredRecord) -> int:
        return keyed_hash(f"{stored.partition}{stored.key!r}")

    def _counted(self, records: Iterable[StoredRecord]) -> Iterator[StoredRecord]:
        for stored in records:
            self.result.source_records += 1
            if self._source_is_as_java and stored.key:
                self._source_is_as_java = self._is_as_java(stored.key, stored.partition, self._partitions[0])
            yield stored

    def _is_as_java(self, key: bytes, partition: int, count: int) -> bool:
        return java_partition(key, count, self._planned.unhashed_bytes) == partition

    def read_target(self, reader: RecordSource) -> None:
        inspector, result = self._inspector, self.result
        for batch in _batched(self._copies(reader)):
            identities, times = inspector.read_copies(SEARCH | PATTERNS, batch, [])[0], self._times(batch)
            for index in range(-result.compared % self._stride, len(batch), self._stride):
                result.decoded += identities[index] is not None
                if identities[index] is not None and not inspector.of_copies.is_readable(batch.record(index), _PARTS):
                    identities[index] = 0  # which pairs with nothing
            result.compared += len(batch)
            paired = self._pair_in_kernel(batch, identities, times)
            for index in (index for index, content in enumerate(identities) if content is None):
                copy = decoded(inspector.of_copies, batch, index)
                result.decoded += 1
                inspector.scan_copy(SEARCH | PATTERNS, batch, index, copy)
                paired[index] = self._pair_in_python(batch.partitions[index], batch.offsets[index], times[index], copy)
            self._check_order(batch, paired)
            self._guard.collect()
        self._guard.tally.records[self._planned.source] = result.compared

    def _copies(self, reader: RecordSource) -> Iterator[StoredRecord]:
        for stored in reader.remaining(self._planned.target, as_ranges(self._copied.target_ranges)):
            self.result.target_records += 1
            if stored.key and not self._is_as_java(stored.key, stored.partition, self._partitions[1]):
                self._misplaced.count(Code.MISPLACED, "@key", _MISPLACED, RecordOffset(*stored[:2]))
            yield stored

    def _pair_in_kernel(self, batch: Batch, identities: list[int | None], times: list[int]) -> list[Pair | None]:
        run, rows = self._database.execute, list[Pair | None]()
        for content, partition, time in zip(identities, batch.partitions, times, strict=True):
            row = content and run(_CANDIDATES, (time, self._identity(partition, content), self._may_repeat)).fetchone()
            rows.append(Pair._make(row) if row else None)
            if row:
                run(_MARK, (1, row[0]))
        uncleared = self._inspector.read_copies(0, batch, [(0, row.hashes) if row else None for row in rows])[1]
        for index in uncleared:
            if identities[index] is not None:
                run(_STRAY, (batch.partitions[index], batch.offsets[index], times[index], identities[index] != 0))
            if row := rows[index]:
                run(_MARK, (row.is_repeat, row.row))
                rows[index] = None
        return rows

    def _pair_in_python(self, partition: int, offset: int, time: int, copy: Decoded) -> Pair | None:
        run, inspector = self._database.execute, self._inspector
        present = {leaf_hash(leaf): leaf for leaf in copy.leaves if leaf.outcome in CHANGEABLE}
        wanted = time, self._identity(partition, identity(copy.leaves)), self._may_repeat
        for pair in map(Pair._make, run(_CANDIDATES, wanted)):
            required, forbidden, unlikely = marshal.loads(pair.hashes)
            if all(item in present for item in required):
                for leaf in map(present.__getitem__, present.keys() & forbidden):
                    # If records look alike, this may be another one's copy, whose fake name is this one's real name.
                    if pair.is_unique or not _may_be_real(leaf):
                        self._problems.count(Code.UNMASKED, leaf.path, _STILL_CLEAR, RecordOffset(partition, offset))
                inspector.chances.update(
                    it.path for it in present.values() if it.rule and it.rule.masker.may_return_original
                )
                inspector.unchanged.update(present[item].path for item in present.keys() & unlikely)
                run(_MARK, (1, pair.row))
                return pair
        run(_STRAY, (partition, offset, time, copy.decodes))
        return None

    def _check_order(self, copies: Batch, pairs: list[Pair | None]) -> None:
        for partition, offset, pair in zip(copies.partitions, copies.offsets, pairs, strict=True):
            # Records that differ only in what is masked say nothing about order.
            if pair and pair.is_unique and not pair.is_repeat:
                if pair.offset < self._reached.get((pair.partition, partition), 0):
                    message = "comes after a record that followed it in the source"
                    self._problems.count(Code.OUT_OF_ORDER, "", message, RecordOffset(partition, offset))
                self._reached[pair.partition, partition] = pair.offset

    def pair_the_rest(self, source: RecordSource, target: RecordSource) -> None:
        """Those that the kernel has left, and that have a record of their own time on the other side."""
        run = self._database.execute
        if not (self._guard.is_native and run("SELECT 1 FROM strays").fetchone()):
            return
        self._database.executescript(_THE_REST)
        self._reached.clear()
        for batch, rows in self._read_again(source, self._planned.source, "originals_left"):
            for index, (row, _) in enumerate(rows):
                if found := self._expected(batch, index):
                    content = self._identity(batch.partitions[index], found[0])
                    run("UPDATE expected SET identity = ?, hashes = ? WHERE rowid = ?", (content, found[1], row))
        for batch, rows in self._read_again(target, self._planned.target, "copies_left"):
            pairs = []
            for index, (_, time) in enumerate(rows):
                place = batch.partitions[index], batch.offsets[index]
                run("DELETE FROM strays WHERE partition = ? AND offset = ?", place)
                pairs.append(self._pair_in_python(*place, time, decoded(self._inspector.of_copies, batch, index)))
            self._check_order(batch, pairs)

    def _read_again(
        self, reader: RecordSource, topic: str, table: str
    ) -> Iterator[tuple[Batch, list[tuple[int, int]]]]:
        run = self._database.execute
        spans = run(f"SELECT partition, MIN(offset), MAX(offset) + 1 FROM {table} GROUP BY partition")
        ranges: Ranges = {partition: (start, end) for partition, start, end in spans}
        query = f"SELECT row, time FROM {table} WHERE partition = ? AND offset = ?"
        for batch in _batched(reader.remaining(topic, ranges) if ranges else ()):
            rows = [run(query, place).fetchone() for place in zip(batch.partitions, batch.offsets, strict=True)]
            yield batch.only(list(map(bool, rows))), list(filter(None, rows))

    def check_placement(self, is_kept_on_purpose: bool, warnings: Findings) -> None:
        """Where Java's partitioner placed the source's keys, joins on the target rely on it too."""
        source_count, target_count = self._partitions
        if self._planned.partitioning == "hash":
            _adopt(self._problems, self._misplaced)
        elif self._source_is_as_java and source_count > 1:
            is_known = is_kept_on_purpose or source_count != target_count
            _adopt(warnings if is_known else self._problems, self._misplaced)

    def reconcile(self, source: RecordSource, target: RecordSource) -> None:
        result, copied, problems, run = self.result, self._copied, self._problems, self._database.execute
        for path, unchanged in self._inspector.unchanged.items():
            if unchanged >= 10 and unchanged > 0.7 * self._inspector.chances[path]:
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
        for number, (partition, offset, time, decodes) in enumerate(run("SELECT * FROM strays")):
            if not decodes:
                message = "does not decode under its schema on the target"
                problems.count(Code.UNDECODABLE, "", message, RecordOffset(partition, offset))
            query = "SELECT rowid, partition, offset FROM expected WHERE time = ? AND (partition = ? OR ?) LIMIT 1"
            twin = run(query, (time, partition, self._planned.partitioning != "keep")).fetchone()
            if twin:
                run("DELETE FROM expected WHERE rowid = ?", twin[:1])
                paths = self._differences(source, twin[1:], target, (partition, offset)) if number < _DIFFED else []
                for path in paths or [""]:
                    problems.count(Code.ALTERED, path, "differs from the source", RecordOffset(partition, offset))
            else:
                unexpected.count(Code.UNEXPECTED, "", "has no source record", RecordOffset(partition, offset))
        _adopt(problems, unexpected, unless_at_most=result.source_lost)
        missing = Findings()
        for place in run("SELECT partition, offset FROM expected"):
            missing.count(Code.MISSING, "", "has no copy on the target", RecordOffset(*place), side="source")
        _adopt(problems, missing, unless_at_most=sum(group.count - len(group.positions) for group in copied.rejections))

    def _differences(
        self, source: RecordSource, original: tuple[int, int], target: RecordSource, copy: tuple[int, int]
    ) -> list[str]:
        def leaves(reader: RecordSource, topic: str, place: tuple[int, int], decoder: RecordDecoder) -> list[Leaf]:
            batch = Batch.of(reader.remaining(topic, {place[0]: (place[1], place[1] + 1)}))
            return decoded(decoder, batch, 0).leaves if batch else []

        before = leaves(source, self._planned.source, original, self._inspector.of_originals)
        after = leaves(target, self._planned.target, copy, self._inspector.of_copies)
        return altered_paths(before, after) if before and after else []


def _may_be_real(leaf: Leaf) -> bool:
    return bool(leaf.rule and leaf.rule.masker.lifelike and not leaf.rule.keeps_distinct)


def _adopt(findings: Findings, candidates: Findings, unless_at_most: int = 0) -> None:
    for item in candidates.all:
        if item.count > unless_at_most:
            findings.count(CODES[item.code], item.path, item.message, *item.positions, count=item.count, side=item.side)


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
