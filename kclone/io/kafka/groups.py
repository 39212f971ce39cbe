"""A consumer group's committed offsets. kclone's own groups keep its locks and positions in them.

It goes through a consumer. The admin client's group calls crash the process when the coordinator moves or is away.
"""

import functools
import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import Consumer, KafkaError, TopicPartition

from kclone.errors import Denied
from kclone.io.kafka.cluster import Cluster
from kclone.io.kafka.timeouts import within
from kclone.io.retries import RetriableError, retry

_FIRST_TRY_SECONDS = 0.25
_LONGEST_TRY_SECONDS = 5
Commits = dict[tuple[str, int], tuple[int, str]]  # by topic and partition, the offset and its metadata


def as_places(commits: Commits) -> list[TopicPartition]:
    """The client sends empty metadata as one NUL byte, which kills Kafka Streams before 3.2. So that is left out."""
    return [
        TopicPartition(*place, offset, metadata) if metadata else TopicPartition(*place, offset)
        for place, (offset, metadata) in commits.items()
    ]


class GroupHasMembers(Denied):
    """Only its members may commit its offsets."""


class ConsumerGroup:
    """For one thread at a time. It is never joined."""

    def __init__(self, cluster: Cluster, name: str, timeout: float, waits: bool = True) -> None:
        """If it `waits`, reading an offset waits for a transaction that sets it."""
        self._cluster, self.name, self.timeout = cluster, name, timeout
        self._isolation = "read_committed" if waits else "read_uncommitted"

    @functools.cached_property
    def _consumer(self) -> Consumer:
        fixed = {"group.id": self.name, "enable.auto.commit": False, "isolation.level": self._isolation}
        return self._cluster.client(Consumer, {}, fixed)

    def metadata(self) -> Any:
        """What a producer needs to write to this group in a transaction."""
        return self._consumer.consumer_group_metadata()

    def committed(self, places: list[tuple[str, int]]) -> Commits:
        """Where nothing is committed, the offset is negative."""
        asked = [TopicPartition(*place) for place in places]
        found = self._ask("read", lambda consumer, seconds: consumer.committed(asked, seconds)) if asked else ()
        return {(place.topic, place.partition): (place.offset, place.metadata or "") for place in found}

    def commit(self, commits: Commits) -> None:
        if commits:
            self._ask("write to", lambda consumer, _: consumer.commit(offsets=as_places(commits), asynchronous=False))

    def read(self, topics: list[str]) -> dict[str, tuple[int, str]]:
        """By topic, the offset and metadata of its first partition."""
        return {topic: found for (topic, _), found in self.committed([(name, 0) for name in topics]).items()}

    def write(self, topics: list[str], offset: int, metadata: str) -> None:
        self.commit({(topic, 0): (offset, metadata) for topic in topics})

    def _ask(self, verb: str, call: Callable[[Consumer, float], Any]) -> Any:
        def step(elapsed: float) -> Any:
            consumer, started = self._consumer, time.monotonic()
            seconds = min(_FIRST_TRY_SECONDS + elapsed, _LONGEST_TRY_SECONDS)
            reply = within(_LONGEST_TRY_SECONDS + 1, functools.partial(call, consumer, seconds))
            error = reply if isinstance(reply, KafkaError) else next((p.error for p in reply if p.error), None)
            event = consumer.poll(0)  # renews an OAuth token, and is the only way to hear that an ACL is missing
            if error is None:
                return reply
            if error.code() == KafkaError.UNKNOWN_MEMBER_ID:
                raise GroupHasMembers(
                    f"the group {self.name} has members on the {self._cluster.side}", "Stop them, then resume."
                )
            if time.monotonic() - started >= _LONGEST_TRY_SECONDS:
                self.close()  # it may be waiting for a coordinator that is gone
            what = f"did not let kclone {verb} the group {self.name}"
            failure = self._cluster.error_log.explain(what, (event and event.error()) or error)
            raise failure if isinstance(failure, Denied) else RetriableError.of(failure)

        return retry(step, self.timeout)

    def close(self) -> None:
        # Not Consumer.close(), which waits for a coordinator that may be gone. Dropping it disconnects too.
        self.__dict__.pop("_consumer", None)
