"""Writes masked records to the target: at least once, or in transactions."""

import collections
import contextlib
import itertools
import operator
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from kclone.errors import KcloneError, Reason, Rejected
from kclone.io.digests import Placed, checksums, digest_of
from kclone.io.kafka.cluster import RETRIABLE_ERRORS, java_partition
from kclone.io.kafka.groups import Commits, as_places
from kclone.io.kafka.marks import GroupMarks
from kclone.io.kafka.positions import as_commits, read_document
from kclone.io.kafka.target import TargetCluster
from kclone.io.kafka.timeouts import within
from kclone.io.retries import poll
from kclone.model.counts import CopiedTopic
from kclone.model.guard import Digest
from kclone.model.plan import Destination, TopicPlan
from kclone.model.position import Progress
from kclone.model.records import Batch
from kclone.model.state import Checkpoint
from kclone.model.topic_configs import accepted_timestamps, overwrites_timestamps

_STEP_SECONDS = 15
_BY_KEY = -1
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
TooLarge = set[tuple[str, int, int]]  # topic, partition and offset of the records that have aborted a transaction


class TransactionAborted(KcloneError):
    """The open transaction is lost. The work can be done again from the last checkpoint."""

    patience: float = 0  # for how many seconds that is worth trying


@dataclass(frozen=True)
class WriterSettings:
    name: str  # the transactional id, and the name of the task's consumer group
    largest_batch: int  # in bytes
    is_transactional: bool = False
    is_following: bool = False
    incremental_run: str = ""  # under --incremental, the id of the run whose progress is committed on the target
    keeps_digests: bool = False


class AtLeastOnceWriter:
    """A RecordSink. A crash repeats what was written since the last checkpoint."""

    def __init__(self, target: TargetCluster, settings: WriterSettings, too_large: TooLarge) -> None:
        self._target, self._settings, self._too_large = target, settings, too_large
        self._group = target.group(settings.name, target.delivery_seconds)
        transactional_id = settings.name if settings.is_transactional else None
        self._producer = target.producer(settings.largest_batch, transactional_id, settings.keeps_digests)
        self._delivered: dict[str, list[Placed]] = collections.defaultdict(list)  # by topic, until they are summed
        self._digests: dict[str, Digest] = collections.defaultdict(Digest)
        self._error: KafkaError | None = None
        self._refusing = ""  # the topic that the error is about
        self._marks: dict[str, GroupMarks] = {}  # for each topic that has been open
        self._progress: dict[str, Progress] = {}
        # Readers see a transaction's records only once it commits.
        self.checkpoint_seconds = 0.4 if settings.is_following and settings.is_transactional else 1

    def recover(self, in_doubt: Checkpoint | None) -> bool:
        return False  # it never prepares a commit

    def open(self, topic: TopicPlan, destination: Destination) -> None:
        self._topic, self._destination = topic, destination
        if topic.target not in self._marks:
            self._target.await_metadata(self._producer, topic.target, destination.partitions)
            self._marks[topic.target] = GroupMarks(topic.groups)

    def write(self, batch: Batch, counts: CopiedTopic) -> None:
        """Column by column. Python code runs for each record only in a batch that has an unusual one."""
        self._counts, name = counts, self._topic.target
        if self._target.reframer:
            batch = counts.reject_from(batch, self._target.reframer.to_wire(name, batch))
        for piece, partition, groups in self._marks[name].split(counts.reject_from(batch, self._unacceptable(batch))):
            if piece:
                self._produce(piece)
            if groups:  # all that they have consumed is before this offset, and nothing else is
                self.flush()
                _, end = self._target.bounds(name, [partition], committed=False)[partition]
                for group in groups:
                    counts.groups.setdefault(group, {})[partition] = end
        self._wait(self._producer.poll, 0)
        self._sum_delivered(name)

    def _sum_delivered(self, topic: str) -> None:
        if delivered := self._delivered[topic]:
            self._digests[topic].add(digest_of(delivered))
            delivered.clear()

    def take_digest(self, topic: str) -> Digest | None:
        self._sum_delivered(topic)
        return self._digests.pop(topic, None)

    def _unacceptable(self, batch: Batch) -> dict[int, Rejected]:
        """A broker refuses a whole batch for one bad key or timestamp. Also mends the timestamps that it can."""
        configs, too_large, timestamps = self._destination.configs, self._too_large, batch.timestamps
        (earliest, latest), overwrites = accepted_timestamps(configs), overwrites_timestamps(configs)
        lacks_keys = self._destination.is_compacted and None in batch.keys
        is_in_time = not batch or (not overwrites and earliest <= min(timestamps) and max(timestamps) <= latest)
        rejections = {}
        for index, stored in enumerate(batch) if too_large or lacks_keys or not is_in_time else ():
            timestamp = stored.timestamp
            if (self._topic.source, stored.partition, stored.offset) in too_large:
                rejections[index] = Rejected(Reason.TOO_LARGE)
            elif lacks_keys and stored.key is None:
                rejections[index] = Rejected(Reason.NULL_KEY)
            elif not overwrites and timestamp > 0 and not earliest <= timestamp <= latest:
                rejections[index] = Rejected(Reason.BAD_TIMESTAMP)
            elif overwrites or timestamp == 0:
                self._counts.timestamps_changed += 1
                timestamps[index] = timestamp or 1  # to the client, 0 means "now"
        return rejections

    def _produce(self, batch: Batch) -> None:
        produce, topic, values = self._producer.produce, itertools.repeat(self._topic.target), iter(batch.values)
        callbacks = self._callbacks(batch)
        if self._settings.keeps_digests:
            sums = checksums(batch, not overwrites_timestamps(self._destination.configs))
            on_delivery = itertools.repeat(_noting(self._delivered[self._topic.target].append))
            callbacks = list(map(partial, on_delivery, sums, callbacks))
        rest = batch.keys, self._placed(batch), callbacks, [None] * len(batch)
        columns = (*rest, batch.timestamps, batch.headers)  # by position: keywords would double the call's cost
        pending = map(produce, topic, values, *columns)
        while operator.length_hint(values):
            try:
                collections.deque(pending, 0)
            except (BufferError, KafkaException):
                at = len(batch) - operator.length_hint(values) - 1
                if not self._produce_again(batch.values[at], *(column[at] for column in columns)):
                    self._counts.reject(Rejected(Reason.TOO_LARGE), batch.partitions[at], batch.offsets[at])

    def _produce_again(self, *arguments: Any) -> bool:
        """False if the record is too large."""
        while True:
            try:
                self._producer.produce(self._topic.target, *arguments)
                return True
            except BufferError:
                self._wait(self._producer.poll, 0.01)
            except KafkaException as error:
                if error.args[0].code() in _TOO_LARGE:
                    return False
                self._wait(self._producer.poll, 0)  # a callback may have the error that caused this one
                raise self._failure(error.args[0]) from None

    def _placed(self, batch: Batch) -> list[int]:
        count, unhashed = self._destination.partitions, self._topic.unhashed_bytes
        if self._topic.partitioning != "hash":
            return batch.partitions
        if not unhashed and None not in batch.keys:
            return [_BY_KEY] * len(batch)
        return [
            partition % count if key is None else java_partition(key, count, unhashed) if unhashed and key else _BY_KEY
            for partition, key in zip(batch.partitions, batch.keys, strict=True)
        ]

    def _callbacks(self, batch: Batch) -> list[Callable[..., None]]:
        """Only a large record can be refused by itself, so only that needs a callback which knows its place."""
        refused = partial(self._refused, self._counts)
        small, unplaced = self._destination.largest_batch // 4, partial(refused, None)
        largest = max(map(len, filter(None, itertools.chain(batch.keys, batch.values))), default=0)
        if largest <= small and not any(batch.headers):
            return [unplaced] * len(batch)
        return [
            partial(refused, (partition, offset))
            if headers or max(len(key or ""), len(value or "")) > small
            else unplaced
            for partition, offset, _, key, value, headers in batch
        ]

    def _refused(self, counts: CopiedTopic, place: tuple[int, int] | None, error: KafkaError, _: object) -> None:
        """The delivery callback of a record that was not written."""
        if place and error.code() in _TOO_LARGE:
            if not self._settings.is_transactional:
                counts.reject(Rejected(Reason.TOO_LARGE), *place)
                return
            self._too_large.add((counts.source, *place))
        self._refusing = self._refusing or counts.target
        self._error = self._error or error

    def flush(self) -> None:
        while self._wait(self._producer.flush, 0.2):
            pass

    def _wait(self, call: Callable[[float], int], seconds: float) -> int:
        """Runs the delivery callbacks through poll or flush, and raises the first error that they saw."""
        try:
            count = call(seconds)
        except KafkaException as error:  # the client raises a fatal error from whichever call comes next
            raise self._failure(error.args[0]) from None
        if self._error:
            raise self._failure(self._error)
        return count

    def _failure(self, error: KafkaError, what: str = "") -> KcloneError:
        return self._target.error_log.explain(
            what or f"did not take records for {self._refusing or self._topic.target}", error
        )

    def commit(self, checkpoint: Checkpoint, prepare: Callable[[Checkpoint], object]) -> None:
        self._group.commit(self._progress_commits(checkpoint))

    def _progress_commits(self, checkpoint: Checkpoint) -> Commits:
        """For --incremental, whose next run may have no state file."""
        commits: Commits = {}
        run = self._settings.incremental_run
        for item in (checkpoint, *checkpoint.others) if run else ():
            name = item.counts.target
            if name not in self._progress:  # an earlier attempt may have finished other partitions
                earlier = read_document(self._group, name, Progress)
                self._progress[name] = earlier if earlier and earlier.run == run else Progress(run=run)
            if item.positions.items() - self._progress[name].offsets.items():
                counts = item.counts
                more = Progress(
                    run=run, offsets=item.positions, epochs=item.epochs, copied=counts.copied, missed=counts.missed
                )
                self._progress[name] = self._progress[name].plus(more)
                commits |= as_commits(name, self._progress[name])
        return commits

    def close(self) -> None:
        self._group.close()
        with contextlib.suppress(KafkaException):
            self._producer.purge()
            self._producer.flush(0)


def _noting(note: Callable[[Placed], object]) -> Callable[..., None]:
    def on_delivery(checksum: int, refused: Callable[..., None], error: KafkaError | None, message: Any) -> None:
        if error is None:
            note((checksum, message.partition(), -1 if (offset := message.offset()) is None else offset))
        else:
            refused(error, message)

    return on_delivery


class TransactionalWriter(AtLeastOnceWriter):
    """A crash repeats nothing.

    A checkpoint is saved as prepared before its transaction commits. The transaction also sets the offset of a consumer
    group on the target to the checkpoint's token. After a crash, that offset shows whether the commit happened.
    """

    _is_open = False

    def recover(self, in_doubt: Checkpoint | None) -> bool:
        try:
            self._call(self._producer.init_transactions, self._target.delivery_seconds)
        except TransactionAborted as aborted:  # there is no transaction yet, so trying again will not help
            raise KcloneError(aborted.message, aborted.hint) from None
        self._member = self._group.metadata()
        return in_doubt is not None and self._was_committed(in_doubt)

    def _was_committed(self, checkpoint: Checkpoint) -> bool:
        topic = checkpoint.counts.target
        return self._group.read([topic])[topic][0] == checkpoint.token

    def write(self, batch: Batch, counts: CopiedTopic) -> None:
        if batch:
            self._begin()
        super().write(batch, counts)

    def _begin(self) -> None:
        if not self._is_open:
            self._call(lambda _: self._producer.begin_transaction())
            self._is_open = True

    def commit(self, checkpoint: Checkpoint, prepare: Callable[[Checkpoint], object]) -> None:
        if (commits := self._progress_commits(checkpoint)) or self._is_open:
            self._begin()
            checkpoint.token, first = secrets.randbits(62), (checkpoint.counts.target, 0)
            prepare(checkpoint)
            if self._settings.incremental_run:
                commits |= as_commits(first[0], self._progress[first[0]])
            marker = as_places(commits | {first: (checkpoint.token, commits.get(first, (0, ""))[1])})
            self._call(lambda seconds: self._producer.send_offsets_to_transaction(marker, self._member, seconds))
            self._call(self._producer.commit_transaction)
            self._is_open = False
            # A broker that dies just after confirming a commit has been seen to forget the commit's markers.
            if not self._was_committed(checkpoint):
                raise TransactionAborted("the target lost a transaction that it had committed", "Check its brokers.")

    def _failure(self, error: KafkaError, what: str = "") -> KcloneError:
        if error.code() == KafkaError._FENCED:
            return KcloneError("another run of this job has taken over its transactions", "Let that one end.")
        cause = super()._failure(error, what)
        is_fatal = error.code() == KafkaError._MSG_TIMED_OUT or "AUTHOR" in error.name()
        aborted = TransactionAborted(cause.message, cause.hint)
        if error.retriable() or error.code() in RETRIABLE_ERRORS:
            aborted.patience = self._target.delivery_seconds
        return cause if is_fatal else aborted

    def close(self) -> None:
        super().close()
        if self._is_open:
            within(3, lambda: self._producer.abort_transaction(2))  # or else the next attempt aborts it, or the broker

    def _call(self, step: Callable[[float], Any], seconds: float = _STEP_SECONDS) -> None:
        def attempt() -> KafkaError | None:
            if not isinstance(result := within(seconds, lambda: step(2.0)), KafkaError):
                return None
            with contextlib.suppress(KafkaException):  # a fatal error comes a second time here
                self._producer.poll(0)
            return result

        if error := poll(attempt, lambda error: error is None or not error.retriable(), seconds):
            raise self._failure(error, "did not complete a transaction")
