"""The check at the end of every run: the target holds what the run wrote, and nothing else."""

import contextlib
import time
from collections.abc import Iterator, Mapping

from kclone.errors import Denied, KcloneError
from kclone.io.kafka import accounting
from kclone.io.kafka.source import COPY_TUNING
from kclone.io.servers import Servers
from kclone.model.counts import CopiedTopic
from kclone.model.plan import Destination, Plan, TopicPlan
from kclone.model.ranges import OffsetRange, as_ranges
from kclone.model.records import StoredRecord
from kclone.model.state import MOST_REPEATS, State
from kclone.model.topic_configs import overwrites_timestamps
from kclone.scratch import scratch_database

_SHARED_WAIT_SECONDS = 5
_MOST_COUNTED = 1_000_000  # under --follow, whose copy waits for this check


class Reconciliation:
    def __init__(self, plan: Plan, destinations: Mapping[str, Destination], state: State, servers: Servers) -> None:
        self._plan, self._destinations, self._state, self._servers = plan, destinations, state, servers
        self._is_shared, self._is_transactional = plan.writing.if_exists == "append", plan.writing.is_transactional
        crashes = 0 if self._is_transactional else state.attempts - 1 - state.clean_stops
        self._most_repeats = crashes * len(state.units) * MOST_REPEATS

    def run(self) -> None:
        """Raises TopicChanged if a topic is not as the run left it, and any other KcloneError if it could not look."""
        for topic, copied in zip(self._plan.topics, self._state.copied, strict=True):
            self._check(topic, copied)

    def _check(self, topic: TopicPlan, copied: CopiedTopic) -> None:
        target = self._servers.target
        accounting.check_source(topic, self._servers.source)
        if (listed := self._plan.listed.get(topic.source)) and copied.read != listed.held:
            what = f"the snapshot's files hold {copied.read:,} records of {topic.source}, and not {listed.held:,}"
            raise accounting.TopicChanged(what, "Export a new snapshot.")
        if not (topic.source_id and self._state.target_ids.get(copied.target)):
            copied.unchecked.append("whether a topic was created again during the run: its id is not known")
        bounds = accounting.target_bounds(self._state, copied, target)
        written = accounting.offsets_written(copied, bounds)
        copied.expired = accounting.offsets_deleted(copied, bounds)
        if copied.expired and time.time() < self._destinations[topic.source].expires_at:
            raise accounting.emptied(copied)
        expired = copied.expired
        if self._plan.writing.follow:  # a copy that goes on for days is meant to outlast the retention
            copied.expired = 0
        copied.target_ranges = [OffsetRange(s.partition, s.start, bounds[s.partition][1]) for s in copied.target_ranges]

        if target.open_transactions(copied.target, bounds, _SHARED_WAIT_SECONDS if self._is_shared else target.timeout):
            if not self._is_shared:
                what = f"another producer's open transaction hides the copy in {copied.target} from its readers"
                raise KcloneError(what, "End that transaction, then resume.")
            copied.unchecked.append("whether the copy can be read: another producer has a transaction open")
            self._state.digests.pop(topic.source, None)
            return
        is_too_many = self._plan.writing.follow and written > _MOST_COUNTED
        if is_too_many and (topic.source in self._state.digests or self._is_transactional):
            self._state.digests.pop(topic.source, None)
            copied.unchecked.append("the target's records: --follow does not read so many back")
        if self._is_transactional and not is_too_many:
            self._count_committed(topic, copied, expired)
        elif written > copied.copied and not self._is_transactional:
            self._explain_surplus(topic, copied, written - copied.copied)

    def _count_committed(self, topic: TopicPlan, copied: CopiedTopic, expired: int) -> None:
        """Markers and aborted records take offsets too, so the records must be read to be counted."""
        surplus = sum(1 for _ in self._records(copied)) - copied.copied
        if surplus > 0:
            self._explain_surplus(topic, copied, surplus)
        elif surplus < -expired:
            if not self._destinations[topic.source].is_compacted:
                raise accounting.TopicChanged(f"{copied.target} lacks {-surplus:,} records that the run had committed")
            copied.unchecked.append("the number of records: compaction has already removed some")

    def _explain_surplus(self, topic: TopicPlan, copied: CopiedTopic, surplus: int) -> None:
        if self._is_shared:
            what = "are other producers', or repeats after a crash" if self._most_repeats else "are other producers'"
            copied.unchecked.append(f"the number of records: {surplus:,} more arrived during the run, which {what}")
            return
        if surplus > self._most_repeats:
            raise accounting.foreign_records(copied, surplus)
        try:
            foreign = surplus - self._count_repeats(topic, copied)
        except Denied:
            foreign = 0
            copied.unchecked.append("whether the extra records are all repeats: the target user may not read the topic")
        if foreign > 0:
            raise accounting.foreign_records(copied, foreign)
        copied.repeated += surplus

    def _count_repeats(self, topic: TopicPlan, copied: CopiedTopic) -> int:
        """A repeat is a record that two attempts both wrote. Equal records within one attempt are the source's own."""
        keeps_time = not overwrites_timestamps(self._destinations[topic.source].configs)
        resumes = [ends.get(copied.target, {}) for ends in self._state.resumed_at]

        def row(stored: StoredRecord) -> tuple[int, int]:
            attempt = sum(stored.offset >= ends.get(stored.partition, 0) for ends in resumes)
            content = stored.key, stored.value, repr(stored.headers), keeps_time and stored.timestamp
            return hash(content), stored.offset if self._state.has_unnoted_resumes else attempt

        with contextlib.closing(scratch_database("CREATE TABLE seen (content, attempt)")) as database:
            database.executemany("INSERT INTO seen VALUES (?, ?)", map(row, self._records(copied)))
            by_attempt = "SELECT content, COUNT(*) AS n FROM seen GROUP BY content, attempt"
            query = f"SELECT TOTAL(extra) FROM (SELECT SUM(n) - MAX(n) AS extra FROM ({by_attempt}) GROUP BY content)"
            return int(database.execute(query).fetchone()[0])

    def _records(self, copied: CopiedTopic) -> Iterator[StoredRecord]:
        with self._servers.target.reader(COPY_TUNING, self._servers.target.timeout) as reader:
            yield from reader.remaining(copied.target, as_ranges(copied.target_ranges))
