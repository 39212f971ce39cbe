"""One cluster's client settings and admin client, and the explanation when it does not answer."""

import contextlib
import functools
import time
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, ConfigSource, OffsetSpec, ResourceType

from kclone.errors import UsageError
from kclone.kafka.diagnosis import Symptoms
from kclone.kafka.topic_settings import Setting, values_of

Client = TypeVar("Client", AdminClient, Consumer, Producer)
CONTACT_SECONDS = 10
REQUEST_SECONDS = 20


class Cluster:
    """What both sides can do: look."""

    def __init__(self, side: str, settings: Mapping[str, Any]) -> None:
        self.side = side
        self._settings = settings
        self.address = settings["bootstrap.servers"]
        self.symptoms = Symptoms(side, self.address)

    def client(self, kind: type[Client], defaults: Mapping[str, Any], fixed: Mapping[str, Any]) -> Client:
        # librdkafka's own log would go straight to stderr; its errors reach the user through Symptoms.
        quiet: dict[str, Any] = {"log_level": 6, "logger": self.symptoms, "error_cb": self.symptoms.note}
        try:
            return kind(
                {
                    "client.id": "kclone",
                    **defaults,
                    **self._settings,
                    **quiet,
                    "allow.auto.create.topics": False,
                    **fixed,
                }
            )
        except KafkaException as error:
            # Each value was checked when it was read, so this is about how they go together and quotes none.
            why = error.args[0].str().partition(": ")[2].partition(": error:")[0]
            raise UsageError(f"the {self.side}'s settings do not work: {why}", f"Check --{self.side}-config.") from None

    @functools.cached_property
    def admin(self) -> AdminClient:
        return self.client(AdminClient, {}, {})

    def metadata(self, topic: str | None = None) -> Any:
        deadline, seconds = time.monotonic() + CONTACT_SECONDS, 1
        while True:
            try:
                return self.admin.list_topics(topic, timeout=seconds)
            except KafkaException:
                self.admin.poll(0)
                seconds *= 2
                if self.symptoms.is_conclusive or time.monotonic() > deadline:
                    raise self.symptoms.explain("cannot be reached") from None

    @functools.cached_property
    def _metadata(self) -> Any:
        return self.metadata()

    @property
    def id(self) -> str:
        return str(self._metadata.cluster_id)

    @functools.cached_property
    def partition_counts(self) -> dict[str, int]:
        return {name: len(topic.partitions) for name, topic in self._metadata.topics.items()}

    def prepare(self, client: Any, topic: str) -> None:
        """Left to itself, a client waits up to a second before it looks up a new topic's leaders."""
        with contextlib.suppress(KafkaException):  # the client will try again, and report what stops it
            client.list_topics(topic, timeout=1)

    def offsets(
        self, partitions: Iterable[tuple[str, int]], which: Any, committed: bool = True
    ) -> dict[tuple[str, int], int]:
        """`which` is an OffsetSpec. For committed records, the latest offset is the last stable one."""
        request = {TopicPartition(topic, partition): which for topic, partition in partitions}
        if not request:
            return {}
        isolation = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        futures = self.admin.list_offsets(request, isolation_level=isolation, request_timeout=REQUEST_SECONDS)
        return {
            (place.topic, place.partition): self.result(future, f"list the offsets of {place.topic}").offset
            for place, future in futures.items()
        }

    def bounds(self, topic: str, partitions: Iterable[int], committed: bool = True) -> dict[int, tuple[int, int]]:
        places = [(topic, partition) for partition in partitions]
        starts = self.offsets(places, OffsetSpec.earliest())
        ends = self.offsets(places, OffsetSpec.latest(), committed)
        return {place[1]: (starts[place], max(starts[place], ends[place])) for place in places}

    def topic_settings(self, topic: str) -> dict[str, Setting] | None:
        """None if this user may not see them."""
        resource = ConfigResource(ResourceType.TOPIC, topic)
        future = self.admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)[resource]
        entries = self.result(future, f"describe {topic}", tolerated=KafkaError.TOPIC_AUTHORIZATION_FAILED)
        if entries is None:
            return None
        return {
            name: Setting(entry.value, ConfigSource(entry.source) is ConfigSource.DYNAMIC_TOPIC_CONFIG)
            for name, entry in entries.items()
            if entry.value is not None
        }

    def topic_values(self, topic: str) -> dict[str, str]:
        return values_of(self.topic_settings(topic))

    def result(self, future: Any, action: str, tolerated: int | None = None) -> Any:
        admin = self.admin  # held, since its requests die with it
        admin.poll(0)  # which is also what renews an OAuth token
        try:
            return future.result()
        except KafkaException as failure:
            if failure.args[0].code() == tolerated:
                return None
            admin.poll(0)
            raise self.symptoms.explain(f"did not let kclone {action}", failure.args[0]) from None
