"""One cluster's client settings and admin client, and the explanation when it does not answer."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from confluent_kafka import (
    OFFSET_INVALID,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, ConfigSource, OffsetSpec, ResourceType

from kclone.errors import KcloneError, UsageError
from kclone.kafka.diagnosis import Symptoms
from kclone.kafka.topic_settings import Setting, values_of

T = TypeVar("T")
Client = TypeVar("Client", AdminClient, Consumer, Producer)
CONTACT_SECONDS = 10
REQUEST_SECONDS = 20
_FIRST_TRY_SECONDS = 4
# What an admin request meets while a broker restarts or a leader moves. The client does not retry these itself.
_PASSING = (
    KafkaError._TIMED_OUT,
    KafkaError._TRANSPORT,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.NOT_CONTROLLER,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.FENCED_LEADER_EPOCH,
    KafkaError.UNKNOWN_LEADER_EPOCH,
)


class _Passing(KcloneError):
    """A failure that asking again may mend."""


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

        def ask(seconds: float) -> dict[tuple[str, int], int]:
            found = {}
            futures = self.admin.list_offsets(request, isolation_level=isolation, request_timeout=seconds)
            for place, future in futures.items():
                action = f"list the offsets of {place.topic}"
                offset = found[place.topic, place.partition] = self.result(future, action).offset
                if offset == OFFSET_INVALID:  # with no error, for a leader that never answered
                    raise self._failure(action, KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
            return found

        return self._patiently(ask)

    def bounds(self, topic: str, partitions: Iterable[int], committed: bool = True) -> dict[int, tuple[int, int]]:
        places = [(topic, partition) for partition in partitions]
        starts = self.offsets(places, OffsetSpec.earliest())
        ends = self.offsets(places, OffsetSpec.latest(), committed)
        return {place[1]: (starts[place], max(starts[place], ends[place])) for place in places}

    def topic_settings(self, topic: str) -> dict[str, Setting] | None:
        """None if this user may not see them."""
        resource = ConfigResource(ResourceType.TOPIC, topic)
        (entries,) = self.request(
            f"describe {topic}", AdminClient.describe_configs, [resource], KafkaError.TOPIC_AUTHORIZATION_FAILED
        )
        if entries is None:
            return None
        return {
            name: Setting(entry.value, ConfigSource(entry.source) is ConfigSource.DYNAMIC_TOPIC_CONFIG)
            for name, entry in entries.items()
            if entry.value is not None
        }

    def topic_values(self, topic: str) -> dict[str, str]:
        return values_of(self.topic_settings(topic))

    def request(
        self, action: str, method: Callable[..., Any], items: list[Any], tolerated: int | None = None, **options: Any
    ) -> list[Any]:
        """The results of an AdminClient method, with None for the tolerated error."""

        def ask(seconds: float) -> list[Any]:
            futures = method(self.admin, items, request_timeout=seconds, **options)
            return [self.result(future, action, tolerated) for future in futures.values()]

        return self._patiently(ask)

    def _patiently(self, ask: Callable[[float], T]) -> T:
        started = time.monotonic()
        while True:
            try:
                return ask(_FIRST_TRY_SECONDS + min(time.monotonic() - started, REQUEST_SECONDS / 2))
            except _Passing:
                if self.symptoms.is_conclusive or time.monotonic() - started > REQUEST_SECONDS:
                    raise
            time.sleep(0.1)
            if time.monotonic() - started > 1:
                self.forget_brokers()

    def forget_brokers(self) -> None:
        """A client may go on waiting for a leader or coordinator that is gone. A new one looks again."""
        self.__dict__.pop("admin", None)

    def result(self, future: Any, action: str, tolerated: int | None = None) -> Any:
        admin = self.admin  # held, since its requests die with it
        admin.poll(0)  # which is also what renews an OAuth token
        try:
            return future.result()
        except KafkaException as failure:
            if failure.args[0].code() == tolerated:
                return None
            admin.poll(0)
            raise self._failure(action, failure.args[0]) from None

    def _failure(self, action: str, error: KafkaError) -> KcloneError:
        failure = self.symptoms.explain(f"did not let kclone {action}", error)
        if error.code() not in _PASSING:
            return failure
        return _Passing(failure.message, failure.hint or "Check that its brokers are up, then run again.")
