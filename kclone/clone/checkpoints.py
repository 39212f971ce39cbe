"""What a worker says to the run about its checkpoints. The same messages are used in one process and across many."""

from collections.abc import Callable

import msgspec

from kclone.model.interfaces import RecordSink
from kclone.model.ranges import Ranges
from kclone.model.state import Checkpoint, CopyTask


class Begin(msgspec.Struct, tag=True):
    """Starts a new attempt at a task. From then on, earlier attempts are refused."""

    task: int


class Recover(msgspec.Struct, tag=True):
    """Says whether the checkpoint in doubt was committed."""

    task: int
    attempt: int
    was_committed: bool


class Save(msgspec.Struct, tag=True):
    """A checkpoint that is committed, or else one that is about to be."""

    task: int
    attempt: int
    checkpoint: Checkpoint
    is_committed: bool


class AskVerdicts(msgspec.Struct, tag=True):
    """For a chunk of the chosen offsets. Workers may be on other machines, so they do not read that file."""

    task: int
    topic: str
    partition: int
    chunk: int


class AskOriginals(msgspec.Struct, tag=True):
    """For a chunk of the guard's file of fingerprints, from that byte on."""

    task: int
    start: int


class Reply(msgspec.Struct, tag=True):
    attempt: int
    task: CopyTask
    goes_on: bool
    chunk: bytes = b""


Request = Begin | Recover | Save | AskVerdicts | AskOriginals
CheckpointStore = Callable[[Request], Reply]


class Attempt:
    """A worker's side of one attempt at a task."""

    def __init__(self, store: CheckpointStore, task: int, sink: RecordSink) -> None:
        self._store, self._task, self._sink, self._number = store, task, sink, 0

    def recover(self) -> dict[str, Ranges]:
        """Gives what is left to copy."""
        # In this order: an earlier attempt can then no longer prepare a commit, and then no longer make one.
        begun = self._store(Begin(self._task))
        self._number = begun.attempt
        reply = self._store(Recover(self._task, self._number, self._sink.recover(begun.task.in_doubt)))
        return reply.task.remaining if reply.goes_on else {}

    def verdicts(self, topic: str, partition: int, chunk: int) -> bytes:
        return self._store(AskVerdicts(self._task, topic, partition, chunk)).chunk

    def commit(self, checkpoint: Checkpoint) -> bool:
        """Says whether to go on."""
        self._sink.commit(checkpoint, lambda prepared: self._store(Save(self._task, self._number, prepared, False)))
        return self._store(Save(self._task, self._number, checkpoint, True)).goes_on
