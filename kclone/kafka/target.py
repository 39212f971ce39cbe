"""The target cluster."""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import OFFSET_END, ConsumerGroupTopicPartitions, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    ResourceType,
)

from kclone.errors import KcloneError
from kclone.kafka.cluster import REQUEST_SECONDS, Cluster
from kclone.limits import MAX_RECORD_BYTES

T = TypeVar("T")
DELIVERY_SECONDS = 120
_GROUP_SECONDS = 5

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


class Target(Cluster):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__("target", settings)
        given = settings.get("delivery.timeout.ms") or settings.get("message.timeout.ms")
        self.delivery_seconds = int(given or 0) / 1000 or DELIVERY_SECONDS

    def producer(self, largest_batch: int, transactional_id: str | None) -> Producer:
        # A broker refuses a whole batch that is too large, so a record near the limit must travel alone.
        fixed = PRODUCER_PROMISES | {"batch.size": min(1_000_000, max(1, largest_batch * 9 // 10 - 100))}
        if transactional_id:
            timeout = int(self.delivery_seconds + 60) * 1000
            fixed |= {"transactional.id": transactional_id, "transaction.timeout.ms": timeout}
        return self.client(Producer, PRODUCER_TUNING, fixed)

    def create_topic(
        self, name: str, partitions: int, settings: Mapping[str, str], only_check: bool = False, may_exist: bool = False
    ) -> None:
        """With the target's own default replication."""
        topic = NewTopic(name, partitions, -1, config=dict(settings))
        tolerated = KafkaError.TOPIC_ALREADY_EXISTS if may_exist else None
        self.request(f"create {name}", AdminClient.create_topics, [topic], tolerated, validate_only=only_check)
        if not only_check:
            self._await_partitions(name, 1 if may_exist else partitions)

    def replace_topic(self, name: str, partitions: int, settings: Mapping[str, str]) -> None:
        """Empties the topic and gives it this shape. It is never deleted, so its consumers carry on."""
        if self._await_partitions(name, 1) < partitions:
            self.request(f"add partitions to {name}", AdminClient.create_partitions, [NewPartitions(name, partitions)])
        count = self._await_partitions(name, partitions)
        current = self.topic_values(name)
        wanted = current | dict(settings)
        try:
            if any(start < end for start, end in self.bounds(name, range(count), committed=False).values()):
                if "delete" not in current.get("cleanup.policy", "delete"):  # a broker deletes no record otherwise
                    self._configure(name, {"cleanup.policy": "compact,delete"})
                self._eventually(lambda: self._delete_records(name, count))
        finally:
            self._configure(name, wanted)

    def _delete_records(self, name: str, partitions: int) -> None:
        everything = [TopicPartition(name, partition, OFFSET_END) for partition in range(partitions)]
        self.request(f"empty {name}", AdminClient.delete_records, everything)

    def _configure(self, name: str, settings: Mapping[str, str]) -> None:
        changes = dict(settings.items() - self.topic_values(name).items())
        if not changes:
            return
        entries = [
            ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET) for key, value in changes.items()
        ]
        resource = ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)
        self.request(f"change the settings of {name}", AdminClient.incremental_alter_configs, [resource])

        def check_applied() -> None:
            if changes.items() - self.topic_values(name).items():
                raise KcloneError(f"the target did not apply the new settings of {name}", "Check its brokers.")

        self._eventually(check_applied)

    def _await_partitions(self, name: str, least: int) -> int:
        def count() -> int:
            found = self.metadata(name).topics[name].partitions
            if len(found) < least or any(partition.leader < 0 for partition in found.values()):
                raise KcloneError(f"the partitions of {name} on the target have no leaders", "Check its brokers.")
            self.bounds(name, found)
            return len(found)

        return self._eventually(count)

    def _eventually(self, step: Callable[[], T], seconds: float = REQUEST_SECONDS) -> T:
        """A change takes a moment to reach every broker."""
        deadline = time.monotonic() + seconds
        while True:
            started = time.monotonic()
            try:
                return step()
            except KcloneError as error:
                if time.monotonic() > deadline or "ACL" in error.hint:
                    raise
            if time.monotonic() - started > 1:
                self.forget_brokers()
            time.sleep(0.02)

    def group_offsets(self, group: str, topics: list[str]) -> dict[str, tuple[int, str]]:
        """By topic, the group's offset and metadata for its first partition."""
        request = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0) for topic in topics])

        def ask() -> Any:
            futures = self.admin.list_consumer_group_offsets(
                [request], require_stable=True, request_timeout=_GROUP_SECONDS
            )
            return self._places(futures[group], f"read the group {group}")

        return {
            place.topic: (place.offset, place.metadata or "") for place in self._eventually(ask, self.delivery_seconds)
        }

    def set_group_offsets(self, group: str, topics: list[str], offset: int, metadata: str) -> None:
        request = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, offset, metadata) for topic in topics])

        def tell() -> None:
            futures = self.admin.alter_consumer_group_offsets([request], request_timeout=_GROUP_SECONDS)
            self._places(futures[group], f"write to the group {group}")

        self._eventually(tell, self.delivery_seconds)

    def _places(self, future: Any, action: str) -> Any:
        places = self.result(future, action).topic_partitions
        if error := next((place.error for place in places if place.error), None):
            raise self._failure(action, error)
        return places

    def delete_groups(self, groups: list[str]) -> None:
        for future in (
            self.admin.delete_consumer_groups(groups, request_timeout=REQUEST_SECONDS).values() if groups else ()
        ):
            with contextlib.suppress(KcloneError):  # left alone, an empty group expires
                self.result(future, "delete a group")
