"""Where records come from, where they go, and where their schemas are. `io/` has the Kafka and registry versions."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol, runtime_checkable

from kclone.model.counts import CopiedTopic
from kclone.model.guard import Digest
from kclone.model.layout import PlannedVersion
from kclone.model.plan import Destination, GroupOffsets, TopicPlan
from kclone.model.ranges import OffsetRange, Ranges
from kclone.model.records import Batch, StoredRecord, TimedRecord
from kclone.model.schemas import Schema, SchemaId, SchemaLocation, Version
from kclone.model.state import Checkpoint
from kclone.model.topic_configs import TopicConfig


class ReadingPosition(Protocol):
    """How far some ranges have been read."""

    positions: dict[int, int]  # by partition, the offset after all that has been yielded
    epochs: dict[int, int]  # by partition, the leader epoch of the last record that has been yielded
    lost: list[OffsetRange]  # what retention deleted before it could be read

    @property
    def is_finished(self) -> bool: ...


class Batches(ReadingPosition, Protocol):
    """The committed records of some ranges. While it waits, it yields an empty batch now and then."""

    def __iter__(self) -> Iterator[Batch]: ...

    def finish(self, partition: int) -> None:
        """Reads no more of that partition."""


class RecordSource(Protocol):
    def read(self, topic: str, ranges: Ranges, largest_batch: int | None = None) -> Batches: ...

    def remaining(self, topic: str, ranges: Ranges) -> Iterator[StoredRecord]:
        """The records that those ranges still hold. It waits for a transaction that is open in them."""


class RecordSink(Protocol):
    """Takes one task's masked records."""

    @property
    def checkpoint_seconds(self) -> float: ...

    def recover(self, in_doubt: Checkpoint | None) -> bool:
        """Stops any earlier attempt from writing more. Says whether that attempt committed this checkpoint."""

    def open(self, topic: TopicPlan, destination: Destination) -> None:
        """The records that follow are for this topic. It may have been open before."""

    def write(self, batch: Batch, counts: CopiedTopic) -> None:
        """Adds the records that the target refuses to `counts`, at the latest in the next flush."""

    def flush(self) -> None:
        """Waits until every record is acknowledged or refused."""

    def take_digest(self, topic: str) -> Digest | None:
        """Of that target topic's flushed records, since the last call. None unless it was asked to keep digests."""

    def commit(self, checkpoint: Checkpoint, prepare: Callable[[Checkpoint], object]) -> None:
        """Makes the flushed records visible. If a crash could leave that in doubt, it calls `prepare` first."""

    def close(self) -> None: ...


class SchemaStore(Protocol):
    """An id may be unique only within a context, so each look-up also has the topic's subject."""

    @property
    def subjects(self) -> Collection[str]:
        """Any subject can be tested for. A store that cannot list them all gives only some when it is iterated."""

    def id_of(self, named: SchemaId, subject: str) -> int | None:
        """The number of the schema that a record names, if there is such a schema."""

    def schema(self, schema_id: int, subject: str) -> Schema: ...

    def subjects_of(self, schema_id: int, subject: str) -> list[str]: ...

    def history(self, subject: str) -> list[Version]:
        """All of the subject's versions, oldest first."""

    def version(self, planned: PlannedVersion, subject: str) -> Version: ...


class SourceRegistry(SchemaStore, Protocol):
    """What preflight also asks of the source's schemas, to foresee whether the target will take them."""

    @property
    def address(self) -> str: ...

    def compatibility(self, subject: str) -> str | None: ...

    def compatibility_group(self, subject: str) -> str | None: ...

    def is_compatible(self, subject: str, body: dict[str, Any], version: int | None = None) -> bool: ...


class TargetRegistry(SourceRegistry, Protocol):
    """A schema is sent as the `body` of a request to Confluent's API, whatever the registry."""

    @property
    def schema_types(self) -> list[str] | None: ...

    def mode(self, subject: str) -> str | None: ...

    def refusal_of(self, schema: Schema) -> str:
        """Why it can never hold that schema, if that is known without asking."""

    def look_up(self, subject: str, body: dict[str, Any], deleted: bool = False) -> SchemaLocation | None: ...

    def register(self, subject: str, body: dict[str, Any]) -> SchemaLocation: ...

    def read_back(self, stored: SchemaLocation, subject: str) -> Schema:
        """What the target's readers will get for that id."""


class Source(Protocol):
    """A cluster, or a snapshot."""

    side: str
    address: str
    timeout: float

    @property
    def id(self) -> str: ...

    @property
    def partition_counts(self) -> dict[str, int]: ...

    def identity(self, topic: str) -> tuple[str, int] | None:
        """The topic's id and its number of partitions; None if it does not exist."""

    def topic_configs(self, topic: str) -> dict[str, TopicConfig] | None: ...

    def bounds(self, topic: str, partitions: Iterable[int], committed: bool = True) -> Ranges: ...

    def offsets_at(self, topic: str, partitions: Iterable[int], timestamp: int) -> dict[int, int]:
        """No earlier offset has that time or a later one. A partition that has no such record is left out."""

    def open_transactions(self, topic: str, partitions: Iterable[int], wait_seconds: float = 0) -> dict[int, int]: ...

    def rewritten(self, topic: str, positions: Mapping[int, int], epochs: Mapping[int, int]) -> list[int]:
        """The partitions that have lost the records before those positions, and have others at their offsets."""

    def group_offsets(self, patterns: Collection[str], topics: Collection[str]) -> dict[str, GroupOffsets]:
        """By topic, the committed offsets of the groups that those globs match."""

    def reader(self, tuning: Mapping[str, Any], timeout: float = ...) -> AbstractContextManager[RecordSource]: ...


@runtime_checkable
class Replayable(Protocol):
    """A source whose topics can be read together."""

    def newest(self, topics: Iterable[str]) -> int:
        """The latest timestamp in those topics, or 0."""

    def in_order_of_time(self, work: Mapping[str, Ranges]) -> Iterator[TimedRecord]: ...
