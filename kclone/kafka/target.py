"""The target cluster."""

import time
from collections.abc import Mapping
from typing import Any

from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import NewTopic

from kclone.errors import KcloneError
from kclone.kafka.cluster import REQUEST_SECONDS, Cluster
from kclone.limits import MAX_RECORD_BYTES

DELIVERY_SECONDS = 120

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

    def create_topic(self, name: str, partitions: int, settings: Mapping[str, str], only_check: bool = False) -> None:
        """With the target's own default replication."""
        topic = NewTopic(name, partitions, -1, config=dict(settings))
        futures = self.admin.create_topics([topic], validate_only=only_check, request_timeout=REQUEST_SECONDS)
        self.result(futures[name], f"create {name}")
        if not only_check:
            self._await_leaders(name, partitions)

    def _await_leaders(self, name: str, partitions: int) -> None:
        deadline = time.monotonic() + REQUEST_SECONDS
        while time.monotonic() < deadline:
            try:
                found = self.admin.list_topics(name, timeout=REQUEST_SECONDS).topics[name].partitions
            except KafkaException:
                break
            if sum(partition.leader >= 0 for partition in found.values()) == partitions:
                return
            time.sleep(0.02)
        raise KcloneError(
            f"the target created {name}, but its partitions have no leaders", "Check the target's brokers."
        )

    def producer(self, largest_batch: int) -> Producer:
        # A broker refuses a whole batch that is too large, so a record near the limit must travel alone.
        batch_size = min(1_000_000, max(1, largest_batch * 9 // 10 - 100))
        return Producer(self.client_settings(PRODUCER_TUNING, PRODUCER_PROMISES | {"batch.size": batch_size}))
