"""The source cluster. It is only read: no commits, no group membership, no topic creation."""

import collections
import contextlib
import fnmatch
import itertools
import operator
import re
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from kclone.io.kafka.accounting import truncated
from kclone.io.kafka.cluster import Cluster
from kclone.io.kafka.groups import ConsumerGroup
from kclone.limits import MAX_RECORD_BYTES
from kclone.model.interfaces import Batches
from kclone.model.plan import GroupOffsets
from kclone.model.ranges import ENDLESS, OffsetRange, Ranges
from kclone.model.records import UNREADABLE_HEADERS, Batch, Headers, StoredRecord

STALL_SECONDS = 120
_BATCH_BYTES = 4 << 20
_BATCH_RECORDS = 500  # few enough to stay in the processor's cache
# Kafka 3.6 and 3.7 cancel a read from tiered storage when the fetch's wait is over. A short wait is much faster
# otherwise, so the wait is raised only when no record has come for three times as long as the next one.
_FETCH_WAITS_MS = (500, 2000, 5000)
_EPOCH_WINDOW = 100  # offsets; the last one before a position may be a marker, or compacted away
_OWN_GROUP = re.compile(r"kclone-replace|kclone-[0-9a-f]{16}-.*")

COPY_TUNING = {
    "queued.max.messages.kbytes": 32 << 10,
    "queued.min.messages": 50_000,
    "fetch.max.bytes": 8 << 20,
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 20,
}
SAMPLE_TUNING = COPY_TUNING | {
    "max.partition.fetch.bytes": 64 << 10,
    "queued.min.messages": 1000,
    "fetch.wait.max.ms": 2,  # the next topic's requests queue behind a fetch that waits
}
FOLLOW_TUNING = COPY_TUNING | {
    "queued.min.messages": 10_000,  # a quiet topic's records wait behind these
    "fetch.wait.max.ms": 500,  # a broker answers as soon as it has a record
}
CONSUMER_PROMISES = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "isolation.level": "read_committed",
    "enable.partition.eof": True,
    "check.crcs": True,  # or damage on the source's disk would be copied under a fresh checksum
    "auto.offset.reset": "error",  # the default jumps to the end when retention overtakes the reader
}
FATAL_ERRORS = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.UNKNOWN_TOPIC_ID,
    # The client skips a batch that it cannot read, and carries on.
    KafkaError._BAD_MSG,
    KafkaError._BAD_COMPRESSION,
    KafkaError._NOT_IMPLEMENTED,
)


class SourceCluster(Cluster):
    def __init__(self, settings: Mapping[str, Any], side: str = "source") -> None:
        super().__init__(side, settings)

    def reader(
        self, tuning: Mapping[str, Any], timeout: float = STALL_SECONDS
    ) -> AbstractContextManager["KafkaSource"]:
        return contextlib.closing(KafkaSource(self, tuning, timeout))

    def rewritten(self, topic: str, positions: Mapping[int, int], epochs: Mapping[int, int]) -> list[int]:
        """After an unclean election, the new leader writes other records at the lost offsets, under a later epoch."""
        before = {n: (max(0, at - _EPOCH_WINDOW), at) for n, at in positions.items() if n in epochs}
        if not before:
            return []
        held = self.bounds(topic, before, committed=False)
        windows = {n: (max(first, before[n][0]), min(end, before[n][1])) for n, (first, end) in held.items()}
        with self.reader(SAMPLE_TUNING, self.timeout) as reader:
            collections.deque(batches := reader.read(topic, windows), 0)
        return [n for n, epoch in batches.epochs.items() if epoch > epochs[n]]

    def group_offsets(self, patterns: Collection[str], topics: Collection[str]) -> dict[str, GroupOffsets]:
        found: dict[str, dict[str, dict[int, int]]] = {topic: {} for topic in topics}
        places = [(topic, n) for topic in topics for n in range(self.partition_counts[topic])]
        for name in sorted({*self.groups(), *self.other_groups()}) if patterns else ():
            if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns) and not _OWN_GROUP.fullmatch(name):
                with contextlib.closing(ConsumerGroup(self, name, self.timeout, waits=False)) as group:
                    for (topic, partition), (offset, _) in group.committed(places).items():
                        if offset >= 0:
                            found[topic].setdefault(name, {})[partition] = offset
        return {**found}


class KafkaSource:
    """One consumer. It reads one topic at a time, or follows many."""

    def __init__(self, cluster: SourceCluster, tuning: Mapping[str, Any], timeout: float) -> None:
        self.cluster, self._tuning, self.timeout = cluster, tuning, timeout
        self.fetch_wait_ms = tuning["fetch.wait.max.ms"]
        self.consumer = self._new_consumer()

    def _new_consumer(self) -> Consumer:
        # The client needs a group id. Partitions are assigned by hand, so the group is never joined.
        defaults = {"group.id": f"kclone-{uuid.uuid4()}", "receive.message.max.bytes": 2 * MAX_RECORD_BYTES}
        tuning = {**self._tuning, "fetch.wait.max.ms": self.fetch_wait_ms}
        return self.cluster.client(Consumer, defaults | tuning, CONSUMER_PROMISES)

    def set_fetch_wait(self, milliseconds: int) -> None:
        self.consumer.close()
        self.fetch_wait_ms = milliseconds
        self.consumer = self._new_consumer()

    def read(self, topic: str, ranges: Ranges, largest_batch: int | None = None) -> Batches:
        if self.fetch_wait_ms > _FETCH_WAITS_MS[0]:  # the last topic may only have met an outage
            self.set_fetch_wait(_FETCH_WAITS_MS[0])
        return _Batches(self, topic, ranges, largest_batch)

    def remaining(self, topic: str, ranges: Ranges) -> Iterator[StoredRecord]:
        count = self.cluster.count_partitions(topic)
        bounds = self.cluster.bounds(topic, (n for n in ranges if n < count), committed=False)
        clipped = {n: (max(first, ranges[n][0]), min(end, ranges[n][1])) for n, (first, end) in bounds.items()}
        return itertools.chain.from_iterable(self.read(topic, clipped))

    def follow(
        self, ranges: Mapping[str, Ranges], largest_batch: int | None
    ) -> tuple[Mapping[str, Batches], Iterator[tuple[str, Batch]]]:
        """Each topic's positions, and the batches of all the topics as they arrive. It never ends."""
        topics = {name: _Batches(self, name, spans, largest_batch) for name, spans in ranges.items()}
        self.consumer.assign(
            [TopicPartition(name, n, at) for name in topics for n, at in topics[name].positions.items()]
        )

        def arrivals() -> Iterator[tuple[str, Batch]]:
            first, size = next(iter(topics)), 1
            while True:
                by_topic: dict[str, list[Any]] = {first: []}  # so that something is yielded while it waits
                for name, messages in itertools.groupby(self.consumer.consume(size, 0.02), Message.topic):
                    by_topic.setdefault(name or first, []).extend(messages)
                for name, arrived in by_topic.items():
                    yield name, topics[name].take(arrived)
                size = min((topics[name].batch_size for name, arrived in by_topic.items() if arrived), default=size)

        return topics, arrivals()

    def close(self) -> None:
        self.consumer.close()


class _Batches:
    def __init__(self, reader: KafkaSource, topic: str, ranges: Ranges, largest_batch: int | None) -> None:
        self._reader, self._cluster, self._timeout = reader, reader.cluster, reader.timeout
        self._topic = topic
        self._ends = {partition: end for partition, (start, end) in ranges.items() if start < end}
        self._last_error: KafkaError | None = None
        self.positions = {partition: start for partition, (start, _) in ranges.items()}
        self.lost: list[OffsetRange] = []
        self.epochs: dict[int, int] = {}
        self._unsure: set[int] = set()  # assigned anew, so the client cannot notice that they were truncated
        self._largest_batch = min(_BATCH_RECORDS, largest_batch or _BATCH_RECORDS)
        self.batch_size = min(4, self._largest_batch)  # it grows as far as the records' size allows
        self._consumer = reader.consumer

    @property
    def is_finished(self) -> bool:
        return not self._ends

    def _assign(self) -> None:
        self._consumer = self._reader.consumer
        if self._ends:
            # Left to itself, the client waits up to a second before it looks up a new topic's leaders.
            with contextlib.suppress(KafkaException):  # it will try again, and report what stops it
                self._consumer.list_topics(self._topic, timeout=1)
        self._consumer.assign([TopicPartition(self._topic, n, self.positions[n]) for n in self._ends])

    def __iter__(self) -> Iterator[Batch]:
        ends, positions = self._ends, self.positions
        self._assign()
        waited = 0.0
        while ends:
            started = time.monotonic()
            left = sum(end - positions[partition] for partition, end in ends.items())
            batch = self.take(self._consumer.consume(min(self.batch_size, left), 0.02))  # which waits to fill the batch
            waited = 0.0 if batch else waited + time.monotonic() - started
            if ends and waited:
                self._check_stall(waited)
            yield batch

    def take(self, messages: list[Any]) -> Batch:
        """Nearly every batch is all records and all in range, which can be seen with no Python loop."""
        ends = self._ends
        records: list[Any] = list(itertools.filterfalse(Message.error, messages))
        latest: dict[Any, Any] = dict(zip(map(Message.partition, records), records, strict=True))
        if any(last.offset() >= ends.get(n, 0) for n, last in latest.items()):
            records = [item for item in records if item.offset() < ends.get(item.partition(), 0)]
            latest = dict(zip(map(Message.partition, records), records, strict=True))
        if unsure := {n: self.positions[n] for n in self._unsure & latest.keys()}:
            self._unsure -= unsure.keys()
            for partition in self._cluster.rewritten(self._topic, unsure, self.epochs):
                raise truncated(self._topic, partition)
        batch = _as_batch(records)
        for partition, message in latest.items():
            last = message.offset()
            self.positions[partition] = last + 1
            if (epoch := message.leader_epoch()) is not None:
                self.epochs[partition] = epoch
            if last + 1 == ends[partition]:
                self.finish(partition)
        if batch:
            if self._cluster.reframer:
                self._cluster.reframer.from_wire(self._topic, batch)
            average = sum(map(len, filter(None, batch.values))) // len(batch) + 1
            self.batch_size = max(1, min(self._largest_batch, self.batch_size * 4, _BATCH_BYTES // average))
        for item in messages if len(batch) < len(messages) else ():
            self._look_for_end(item)
        return batch

    def _check_stall(self, waited: float) -> None:
        if waited > self._timeout:
            what = f"has sent nothing of {self._topic} for {self._timeout:.0f} seconds"
            raise self._cluster.error_log.explain(what, self._last_error)
        longer = next((wait for wait in _FETCH_WAITS_MS if wait > self._reader.fetch_wait_ms), None)
        if longer and waited * 1000 > 3 * longer:
            self._reader.set_fetch_wait(longer)
            self._unsure.update(self._ends)
            self._assign()

    def finish(self, partition: int) -> None:
        if partition in self._ends:
            self.positions[partition] = self._ends.pop(partition)
            self._consumer.incremental_unassign([TopicPartition(self._topic, partition)])

    def _look_for_end(self, item: Message) -> None:
        """Markers, aborted records and compaction leave gaps, so the last offset of a range may never arrive."""
        error, partition, offset = item.error(), item.partition(), item.offset()
        if error is not None and (error.code() in FATAL_ERRORS or error.fatal()):
            raise self._cluster.error_log.explain(f"did not let kclone read {self._topic}", error)
        if partition is None or partition not in self._ends:
            return
        if error is not None and error.code() == KafkaError._AUTO_OFFSET_RESET:
            offset = self._skip_deleted(partition, error)
        elif error is not None and error.code() != KafkaError._PARTITION_EOF:
            self._last_error = error
            return
        if offset is not None and offset >= self._ends[partition]:
            self.finish(partition)
        elif (
            error is not None and offset is not None and self._ends[partition] == ENDLESS
        ):  # past any markers at the end
            self.positions[partition] = max(self.positions[partition], offset)

    def _skip_deleted(self, partition: int, error: KafkaError) -> int:
        position = self.positions[partition]
        first, last = self._cluster.bounds(self._topic, [partition])[partition]
        if last < position or "truncation detected" in error.str():  # which has the code that retention gives too
            raise truncated(self._topic, partition)
        self._unsure.add(partition)
        if first > position:
            self.lost.append(OffsetRange(partition, position, min(first, self._ends[partition])))
            position = first
            self.positions[partition] = min(first, self._ends[partition])
        self._consumer.incremental_unassign([TopicPartition(self._topic, partition)])
        self._consumer.incremental_assign([TopicPartition(self._topic, partition, position)])
        return position


def _as_batch(messages: list[Any]) -> Batch:
    headers: list[Headers | None] = []
    # For a header name that is not UTF-8, the client returns a corrupt list and leaves an exception pending. Only a
    # call through methodcaller reliably turns that into a SystemError. Asking that message again crashes the process.
    pending = map(operator.methodcaller("headers"), messages)
    while len(headers) < len(messages):
        try:
            headers.extend(pending)
        except SystemError:
            headers.append(UNREADABLE_HEADERS)
    partitions, offsets, keys, values = (
        list(map(column, messages)) for column in (Message.partition, Message.offset, Message.key, Message.value)
    )
    timestamps = list(map(operator.itemgetter(1), map(Message.timestamp, messages)))
    return Batch(partitions, offsets, timestamps, keys, values, headers)  # type: ignore[arg-type]
