"""One cluster's client settings and admin client, and the explanation when it does not answer."""

import functools
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar, cast

from confluent_kafka import (
    OFFSET_INVALID,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
    murmur2,
)
from confluent_kafka.admin import AdminClient, ConfigResource, ConfigSource, OffsetSpec, ResourceType

from kclone.errors import KcloneError, UsageError
from kclone.io.kafka.diagnosis import ErrorLog
from kclone.io.retries import RetriableError, poll, retry
from kclone.masking.formats.windows import split_window
from kclone.masking.framings.reframer import Reframer
from kclone.model.ranges import Ranges
from kclone.model.records import Reframed
from kclone.model.topic_configs import TopicConfig, values_of

T = TypeVar("T")
Client = TypeVar("Client", AdminClient, Consumer, Producer)
CONTACT_SECONDS = 10
REQUEST_SECONDS = 20
_FIRST_TRY_SECONDS = 4
_NEW_TOPIC_SECONDS = 3  # for every broker to hear of a topic
# A new client waits half of the first backoff before it connects to a second broker, and a run makes many clients.
_CLIENT_DEFAULTS = {"client.id": "kclone", "reconnect.backoff.ms": 20}
_NO_TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAA"
# What an admin request meets while a broker restarts or a leader moves. The client does not retry these itself.
RETRIABLE_ERRORS = (
    *(KafkaError._TIMED_OUT, KafkaError._TRANSPORT, KafkaError._ALL_BROKERS_DOWN, KafkaError._DESTROY_BROKER),
    *(KafkaError.REQUEST_TIMED_OUT, KafkaError.NOT_CONTROLLER, KafkaError.NOT_LEADER_FOR_PARTITION),
    *(KafkaError.LEADER_NOT_AVAILABLE, KafkaError.FENCED_LEADER_EPOCH, KafkaError.UNKNOWN_LEADER_EPOCH),
    *(KafkaError.OFFSET_NOT_AVAILABLE, KafkaError.BROKER_NOT_AVAILABLE, KafkaError.REPLICA_NOT_AVAILABLE),
)
_UNKNOWN_TOPIC = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC, KafkaError._UNKNOWN_PARTITION)
_CONFIGS_HIDDEN = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError._UNSUPPORTED_FEATURE)


class UnknownTopic(RetriableError):
    """The topic or partition is not there, or one broker has not heard of it yet."""

    timeout = _NEW_TOPIC_SECONDS


def java_partition(key: bytes, partitions: int, window_bytes: int = 0) -> int:
    """Where Java's default partitioner puts a key. Kafka Streams places a windowed key by its inner key."""
    key = key.wire if isinstance(key, Reframed) else key
    return murmur2(split_window(key, window_bytes)[0] if window_bytes else key, partitions)


def _has_members(group: Any) -> bool:
    """The client has no name for the states in which a group of the consumer protocol is rebalancing."""
    if group.state.name == "UNKNOWN":
        return bool(group.type.name == "CONSUMER")
    return group.state.name not in ("EMPTY", "DEAD")


class Cluster:
    """The questions that kclone asks of either side. Nothing here changes a cluster."""

    def __init__(self, side: str, settings: Mapping[str, Any]) -> None:
        self.side = side
        self._settings = settings
        self.address = settings["bootstrap.servers"]
        self.error_log = ErrorLog(side, self.address)
        self.timeout: float = REQUEST_SECONDS  # for a broker that is down; longer once the copy has begun
        self.reframer: Reframer | None = None  # if some of its records are in another framing than Confluent's

    def client(self, kind: type[Client], defaults: Mapping[str, Any], fixed: Mapping[str, Any]) -> Client:
        # librdkafka's own log would go straight to stderr; its errors reach the user through the ErrorLog.
        quiet: dict[str, Any] = {"log_level": 6, "logger": self.error_log, "error_cb": self.error_log.note}
        try:
            chosen = {**_CLIENT_DEFAULTS, **defaults, **self._settings}
            return kind({**chosen, **quiet, "allow.auto.create.topics": False, **fixed})
        except KafkaException as error:
            # Each value was checked when it was read, so this error is about their combination and quotes none.
            why = error.args[0].str().partition(": ")[2].partition(": error:")[0]
            raise UsageError(f"the {self.side}'s settings do not work: {why}", f"Check --{self.side}-config.") from None

    @functools.cached_property
    def admin(self) -> AdminClient:
        return self.client(AdminClient, {}, {})

    def metadata(self, topic: str | None = None) -> Any:
        def ask(elapsed: float) -> Any:
            try:
                return self.admin.list_topics(topic, timeout=min(1 + elapsed, CONTACT_SECONDS))
            except KafkaException:
                self.admin.poll(0)
                failure = self.error_log.explain("cannot be reached")
                raise (failure if self.error_log.is_fatal else RetriableError.of(failure)) from None

        return retry(ask, self.timeout if topic else CONTACT_SECONDS)

    @functools.cached_property
    def _metadata(self) -> Any:
        return self.metadata()

    @property
    def id(self) -> str:
        return str(self._metadata.cluster_id)

    @functools.cached_property
    def partition_counts(self) -> dict[str, int]:
        return {name: len(topic.partitions) for name, topic in self._metadata.topics.items()}

    def count_partitions(self, topic: str) -> int:
        """Asks again, unlike `partition_counts`. 0 if there is no such topic."""
        return poll(lambda: len(self.metadata(topic).topics[topic].partitions), bool, _NEW_TOPIC_SECONDS)

    def identity(self, topic: str) -> tuple[str, int] | None:
        """The topic's id and its number of partitions; None if it does not exist. Before Kafka 2.8 ids are empty."""
        try:
            (found,) = self.request(f"describe {topic}", AdminClient.describe_topics, TopicCollection([topic]))
        except UnknownTopic:
            return None
        return str(found.topic_id).replace(_NO_TOPIC_ID, ""), len(found.partitions)

    def denies(self, topic: str, operation: str) -> bool:
        """Whether this user lacks that ACL on the topic. False if the cluster does not say."""
        (found,) = self.request(
            f"describe {topic}",
            AdminClient.describe_topics,
            TopicCollection([topic]),
            include_authorized_operations=True,
        )
        allowed = {item.name for item in found.authorized_operations or ()}
        return bool(allowed) and not allowed & {operation, "ALL"}

    def offsets_at(self, topic: str, partitions: Iterable[int], timestamp: int) -> dict[int, int]:
        """The first offset at or after that time. A partition that has none is left out."""
        found = self._offsets(topic, partitions, OffsetSpec.for_timestamp(timestamp))
        return {partition: offset for partition, offset in found.items() if offset >= 0}

    def open_transactions(self, topic: str, partitions: Iterable[int], wait_seconds: float = 0) -> dict[int, int]:
        """By partition, how many offsets an open transaction hides. It waits that long for those to become readable."""
        # Asked first, so that records which arrive between the two requests are not taken for a transaction.
        written = self._offsets(topic, partitions, OffsetSpec.latest(), committed=False)

        def hidden() -> dict[int, int]:
            stable = self._offsets(topic, written, OffsetSpec.latest())
            return {n: end - stable[n] for n, end in written.items() if stable[n] < end}

        return poll(hidden, lambda found: not found, wait_seconds)

    def bounds(self, topic: str, partitions: Iterable[int], committed: bool = True) -> Ranges:
        """For committed records, a partition ends at its last stable offset."""
        starts = self._offsets(topic, partitions, OffsetSpec.earliest())
        ends = self._offsets(topic, starts, OffsetSpec.latest(), committed)
        return {partition: (start, max(start, ends[partition])) for partition, start in starts.items()}

    def _offsets(self, topic: str, partitions: Iterable[int], which: Any, committed: bool = True) -> dict[int, int]:
        request = {TopicPartition(topic, partition): which for partition in partitions}
        isolation = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        action = f"list the offsets of {topic}"

        def ask(seconds: float) -> dict[int, int]:
            if error := self._find_leaders(topic, [place.partition for place in request], seconds):
                self.admin.poll(0)
                raise self._failure(action, error)
            futures = self.admin.list_offsets(request, isolation_level=isolation, request_timeout=seconds)
            found = {place.partition: self._result(future, action).offset for place, future in futures.items()}
            if OFFSET_INVALID in found.values():  # with no error, for a leader that never answered
                raise self._failure(action, KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
            return dict(sorted(found.items()))

        return self._retry(ask) if request else {}

    def _find_leaders(self, topic: str, partitions: list[int], seconds: float) -> KafkaError | None:
        """Has the client learn the leaders, or gives the reason that it cannot.

        If `list_offsets` must look for them itself, other metadata that arrives meanwhile can crash the process.
        """
        try:
            found = self.admin.list_topics(topic, timeout=seconds).topics[topic]
        except KafkaException as failure:
            return cast(KafkaError, failure.args[0])
        if found.error or not found.partitions.keys() >= set(partitions):
            return found.error or KafkaError(KafkaError._UNKNOWN_PARTITION)
        has_leaders = all(found.partitions[partition].leader >= 0 for partition in partitions)
        return None if has_leaders else KafkaError(KafkaError.LEADER_NOT_AVAILABLE)

    def topic_configs(self, topic: str) -> dict[str, TopicConfig] | None:
        """None if this user may not see them, or the cluster does not show them."""
        resource = ConfigResource(ResourceType.TOPIC, topic)
        (entries,) = self.request(f"describe {topic}", AdminClient.describe_configs, [resource], *_CONFIGS_HIDDEN)
        if entries is None:
            return None
        return {
            name: TopicConfig(entry.value, ConfigSource(entry.source) is ConfigSource.DYNAMIC_TOPIC_CONFIG)
            for name, entry in entries.items()
            if entry.value is not None
        }

    def topic_config_values(self, topic: str) -> dict[str, str]:
        return values_of(self.topic_configs(topic))

    def groups(self) -> dict[str, bool]:
        """The consumer groups that this user may see, and whether each has members."""

        def ask(seconds: float) -> dict[str, bool]:
            listed = self._result(self.admin.list_consumer_groups(request_timeout=seconds), "list its groups")
            for error in listed.errors:  # one broker did not answer, so the list is not whole
                raise self._failure("list its groups", error)
            return {group.group_id: _has_members(group) for group in listed.valid}

        return self._retry(ask)

    def other_groups(self) -> set[str]:
        """Share groups, and those of Kafka Streams' own protocol. Only the client's old listing has them, as dead."""

        def ask(seconds: float) -> set[str]:
            try:
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    return {str(group.id) for group in self.admin.list_groups(timeout=seconds) if group.state == "Dead"}
            except KafkaException as failure:
                raise self._failure("list its groups", failure.args[0]) from None

        return self._retry(ask)

    def request(
        self, action: str, method: Callable[..., Any], items: Any, *tolerated: int | None, **options: Any
    ) -> list[Any]:
        """The results of an AdminClient method, with None for a tolerated error."""

        def ask(seconds: float) -> list[Any]:
            futures = method(self.admin, items, request_timeout=seconds, **options)
            return [self._result(future, action, tolerated) for future in futures.values()]

        return self._retry(ask)

    def _retry(self, ask: Callable[[float], T]) -> T:
        """`ask` gets the time limit for one request."""

        def step(elapsed: float) -> T:
            if elapsed > 1:
                self.forget_brokers()
            return ask(_FIRST_TRY_SECONDS + min(elapsed, REQUEST_SECONDS / 2))

        return retry(step, self.timeout)

    def forget_brokers(self) -> None:
        """A client may go on waiting for a leader or coordinator that is gone. A new one looks again."""
        self.__dict__.pop("admin", None)

    def _result(self, future: Any, action: str, tolerated: Collection[int | None] = ()) -> Any:
        admin = self.admin  # keep a reference: its requests fail if it is collected
        admin.poll(0)  # this also renews an OAuth token
        try:
            return future.result()
        except KafkaException as failure:
            if failure.args[0].code() in tolerated:
                return None
            admin.poll(0)
            raise self._failure(action, failure.args[0]) from None

    def _failure(self, action: str, error: KafkaError) -> KcloneError:
        failure = self.error_log.explain(f"did not let kclone {action}", error)
        if error.code() in _UNKNOWN_TOPIC:
            what = f"the {self.side} cluster did not let kclone {action}: there is no such topic or partition"
            return UnknownTopic(what, "Check whether it was deleted, then run again.")
        if error.code() not in RETRIABLE_ERRORS or self.error_log.is_fatal:
            return failure
        return RetriableError(failure.message, failure.hint or "Check that its brokers are up, then run again.")
