"""The target cluster."""

import functools
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    ResourceType,
)

from kclone.errors import Denied, KcloneError
from kclone.io.kafka.cluster import REQUEST_SECONDS
from kclone.io.kafka.groups import ConsumerGroup
from kclone.io.kafka.source import SourceCluster
from kclone.io.kafka.timeouts import within
from kclone.io.retries import RetriableError, retry
from kclone.limits import MAX_RECORD_BYTES
from kclone.model.topic_configs import DELETABLE, POLICY, is_same_value

T = TypeVar("T")
DELIVERY_SECONDS = 120
LOCK_GROUP = "kclone-replace"
_LONGEST_TRANSACTION_SECONDS = 900  # what brokers allow by default
_FIX_TRANSACTIONS = (
    "Check that it supports transactions, and that transaction.max.timeout.ms exceeds delivery.timeout.ms."
)

PRODUCER_TUNING = {
    "linger.ms": 20,
    "compression.type": "lz4",
    "queue.buffering.max.kbytes": MAX_RECORD_BYTES >> 10,
    "message.timeout.ms": DELIVERY_SECONDS * 1000,
}
PRODUCER_PROMISES = {
    "enable.idempotence": True,
    "acks": "all",
    "partitioner": "murmur2_random",  # Java's
    "delivery.report.only.error": True,
    "message.max.bytes": MAX_RECORD_BYTES,  # the broker decides, since it measures after compression
}


class TargetCluster(SourceCluster):
    """It can be read as a source can, to check the copy."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings, "target")
        given = settings.get("delivery.timeout.ms") or settings.get("message.timeout.ms")
        self.delivery_seconds = int(given or 0) / 1000 or DELIVERY_SECONDS
        self.compression = settings.get("compression.type", settings.get("compression.codec", "lz4")).lower()

    def group(self, name: str, timeout: float, waits: bool = True) -> ConsumerGroup:
        return ConsumerGroup(self, name, timeout, waits)

    def producer(self, largest_batch: int, transactional_id: str | None, reports_all: bool = False) -> Producer:
        # A broker refuses a whole batch that is too large, so a record near the limit must travel alone.
        fixed = PRODUCER_PROMISES | {"batch.size": min(1_000_000, max(1, largest_batch * 9 // 10 - 100))}
        fixed |= {"delivery.report.only.error": not reports_all}
        if transactional_id:
            seconds = max(self.delivery_seconds, min(self.delivery_seconds + 60, _LONGEST_TRANSACTION_SECONDS))
            fixed |= {"transactional.id": transactional_id, "transaction.timeout.ms": int(seconds * 1000)}
        return self.client(Producer, PRODUCER_TUNING, fixed)

    def await_metadata(self, producer: Producer, name: str, partitions: int) -> None:
        """Waits until the producer sees every partition. With fewer, it would hash keys to the wrong ones."""

        def look() -> None:
            try:
                topic = producer.list_topics(name, timeout=5).topics[name]
            except KafkaException as failure:
                raise self.error_log.explain(f"did not take records for {name}", failure.args[0]) from None
            if len(topic.partitions) < partitions:
                raise self.error_log.explain(f"did not take records for {name}", topic.error)

        self._eventually(look, self.delivery_seconds)

    def end_transaction(self, transactional_id: str) -> None:
        """Aborts what a producer with that id left open, and keeps it from writing more."""

        def fence() -> None:
            producer = self.producer(1, transactional_id)
            if error := within(REQUEST_SECONDS, functools.partial(producer.init_transactions, REQUEST_SECONDS - 5)):
                failure = self.error_log.explain("did not start a transaction", error)
                raise Denied(failure.message, failure.hint or _FIX_TRANSACTIONS) if error.fatal() else failure

        self._eventually(fence, self.timeout)

    def create_topic(
        self, name: str, partitions: int, configs: Mapping[str, str], only_check: bool = False, may_exist: bool = False
    ) -> None:
        """It gets the target's default replication factor."""
        topic = NewTopic(name, partitions, -1, config=dict(configs))
        # A request that timed out may have worked, so "exists" is no error once the check has passed.
        tolerated = KafkaError.TOPIC_ALREADY_EXISTS if may_exist or not only_check else None
        self.request(f"create {name}", AdminClient.create_topics, [topic], tolerated, validate_only=only_check)
        if not only_check:
            self.await_partitions(name, 1)

    def add_partitions(self, name: str, partitions: int) -> int:
        """Gives how many it has then."""
        if self.await_partitions(name, 1) < partitions:
            more = [NewPartitions(name, partitions)]
            self.request(
                f"add partitions to {name}", AdminClient.create_partitions, more, KafkaError.INVALID_PARTITIONS
            )
        return self.await_partitions(name, partitions)

    def replace_topic(
        self, name: str, partitions: int, configs: Mapping[str, str], before: Mapping[int, int] | None = None
    ) -> None:
        """Empties the topic, or deletes only what is `before` those offsets, and gives it this shape.

        The topic itself is never deleted, so its consumers carry on.
        """
        count = self.add_partitions(name, partitions)
        current = self.topic_config_values(name)
        changes = dict(configs.items() - current.items())
        policy = {POLICY: changes.pop(POLICY)} if POLICY in changes else {}
        self.configure(name, changes)  # first, so that a refusal leaves the records in place
        # Up to these offsets, not "to the end": a request that arrives late must not delete the new copy.
        bounds = self.bounds(name, range(count), committed=False)
        cuts = {n: end if before is None else before.get(n, 0) for n, (_, end) in bounds.items()}
        ends = [TopicPartition(name, n, cut) for n, cut in cuts.items() if bounds[n][0] < cut]
        try:
            if ends and "delete" not in current.get(POLICY, "delete"):
                policy.setdefault(POLICY, current[POLICY])
                self.configure(name, {POLICY: DELETABLE})
            if ends:
                self._eventually(lambda: self.request(f"empty {name}", AdminClient.delete_records, ends))
        finally:
            self.configure(name, policy)

    def configure(self, name: str, changes: Mapping[str, str], only_check: bool = False) -> None:
        if not changes:
            return
        entries = [
            ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET) for key, value in changes.items()
        ]
        resource = ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)
        action = f"change the configs of {name}"
        self.request(action, AdminClient.incremental_alter_configs, [resource], validate_only=only_check)

        def check_applied() -> None:
            now = self.topic_config_values(name)
            if keys := [key for key, value in changes.items() if not is_same_value(value, now.get(key, ""))]:
                hint = f"If it does not let that be changed, give --topic-config {keys[0]}= to leave it out."
                raise KcloneError(f"the target did not apply {', '.join(keys)} to {name}", hint)

        if not only_check:
            self._eventually(check_applied)

    def await_partitions(self, name: str, least: int) -> int:
        def count() -> int:
            found = self.metadata(name).topics[name].partitions
            if len(found) < least or any(partition.leader < 0 for partition in found.values()):
                raise KcloneError(f"the partitions of {name} on the target have no leaders", "Check its brokers.")
            self.bounds(name, found)
            return len(found)

        return self._eventually(count, self.timeout)

    def _eventually(self, step: Callable[[], T], seconds: float = REQUEST_SECONDS) -> T:
        """Retries any failure but a refusal, since a change takes a moment to reach every broker."""

        def attempt(_: float) -> T:
            started = time.monotonic()
            try:
                return step()
            except Denied:
                raise
            except KcloneError as error:
                if time.monotonic() - started > 1:
                    self.forget_brokers()
                raise RetriableError.of(error) from None

        return retry(attempt, seconds)
