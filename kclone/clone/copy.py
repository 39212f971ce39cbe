"""The copy loop: read, rewrite, write, and count what the target has acknowledged."""

import gc
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from kclone.clone.tally import count_hits, count_rejection
from kclone.errors import Reason, Rejected
from kclone.kafka.diagnosis import Symptoms
from kclone.kafka.source import Reading
from kclone.plan import TopicPlan
from kclone.records.rewriter import RecordRewriter, record_of
from kclone.report.model import CopiedTopic, PlannedRange

_BY_KEY = -1
_CHECKPOINT_SECONDS = 2
_GC_THRESHOLD = 500_000
_NO_LIMIT = 2**63 - 1
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


class TopicCopy:
    def __init__(
        self,
        plan: TopicPlan,
        rewriter: RecordRewriter,
        producer: Producer,
        symptoms: Symptoms,
        tally: CopiedTopic,
    ) -> None:
        self._plan, self._rewriter, self._producer, self._symptoms, self._tally = (
            plan,
            rewriter,
            producer,
            symptoms,
            tally,
        )
        self._unconfirmed = 0
        self._failure: KafkaError | None = None

    def run(self, reading: Reading, on_batch: Callable[[], None]) -> None:
        due = time.monotonic() + _CHECKPOINT_SECONDS
        thresholds = gc.get_threshold()
        try:
            # Records in flight hold no cycles, and the collector would spend much of the run looking for some.
            gc.set_threshold(_GC_THRESHOLD)
            for batch in reading:
                self._write(batch)
                self._producer.poll(0)
                if self._failure or time.monotonic() > due:
                    self._confirm()
                    due = time.monotonic() + _CHECKPOINT_SECONDS
                on_batch()
        finally:
            gc.set_threshold(*thresholds)
            self._tally.lost += (PlannedRange(*gap) for gap in reading.gaps)
            self._confirm()

    def _write(self, batch: list[Any]) -> None:
        plan, tally, destination = self._plan, self._tally, self._plan.destination
        rewrite, produce, refused = self._rewriter.rewrite, self._producer.produce, self._refused
        topic, partitions = plan.shown.target, destination.partitions
        by_key, needs_key = plan.shown.partitioning == "hash", destination.is_compacted
        # A broker refuses a whole batch for one bad key or timestamp, so those are checked here.
        now = int(time.time() * 1000)
        earliest = max(1, now - destination.number("message.timestamp.before.max.ms", _NO_LIMIT))
        latest = now + destination.number("message.timestamp.after.max.ms", 3_600_000)
        overwrites = destination.settings.get("message.timestamp.type") == "LogAppendTime"
        small, refused_small = destination.largest_batch // 4, partial(refused, None)
        tally.read += len(batch)
        for message in batch:
            partition = message.partition()
            try:
                key, value, headers = rewrite(*record_of(message))
                if needs_key and key is None:
                    raise Rejected(Reason.NULL_KEY)
                timestamp = message.timestamp()[1]
                if overwrites or not earliest <= timestamp <= latest:
                    timestamp = self._unusual_timestamp(timestamp, overwrites)
                placed = partition if not by_key else partition % partitions if key is None else _BY_KEY
                # Only a large record can be refused by itself, so only that needs a callback which knows its place.
                is_large = headers or (value and len(value) > small) or (key and len(key) > small)
                on_refusal = partial(refused, (partition, message.offset())) if is_large else refused_small
                while True:
                    try:
                        # By position: keywords would cost a tenth of the whole run.
                        produce(topic, value, key, placed, on_refusal, None, timestamp, headers)
                        break
                    except BufferError:
                        self._producer.poll(0.01)
                        self._raise_failure()
                    except KafkaException as error:
                        self._failure = None if error.args[0].code() in _TOO_LARGE else error.args[0]
                        self._raise_failure()
                        raise Rejected(Reason.TOO_LARGE) from None
                self._unconfirmed += 1
            except Rejected as rejection:
                count_rejection(tally, rejection.reason, partition, message.offset())

    def _unusual_timestamp(self, timestamp: int, overwrites: bool) -> int:
        if timestamp > 0 and not overwrites:
            raise Rejected(Reason.BAD_TIMESTAMP)
        self._tally.timestamps_changed += overwrites or timestamp == 0
        return timestamp or 1  # to the client, 0 means "now"

    def _refused(self, place: tuple[int, int] | None, error: KafkaError, _: object) -> None:
        """Called only for a record that was not written."""
        self._unconfirmed -= 1
        if place and error.code() in _TOO_LARGE:
            count_rejection(self._tally, Reason.TOO_LARGE, *place)
        elif self._failure is None:
            self._failure = error

    def _confirm(self) -> None:
        """Only here is a record counted as copied: every one sent has been acknowledged or refused."""
        while self._producer.flush(0.2):
            if self._failure:
                self._producer.purge()
        self._tally.copied += self._unconfirmed
        self._unconfirmed = 0
        count_hits(self._tally, self._rewriter.masking.hits)
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._symptoms.explain(f"did not take records for {self._plan.shown.target}", self._failure)
