"""Runs examiners: one in this process, or each in a process of its own."""

import contextlib
import itertools
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from kclone.audit.examiner import CopiedAs, Examiner
from kclone.errors import KcloneError, UsageError, printable
from kclone.io.processes import WorkerProcess
from kclone.io.registry.glue import GlueRegistry
from kclone.io.servers import ReadableSides, connect_to
from kclone.masking.pii.originals import HashKey
from kclone.model.options import MaskingOptions
from kclone.model.records import Batch

R = TypeVar("R")


class Examiners:
    def __init__(
        self, count: int, topics: Mapping[str, CopiedAs], masking: MaskingOptions, servers: ReadableSides
    ) -> None:
        self.local = Examiner(topics, masking, servers)
        self._workers: list[_Worker] = []
        seed = str(secrets.randbelow(2**32 - 1) + 1)  # 0 would turn the randomness off
        try:
            self._workers.extend(
                _Worker(_work, variables={"PYTHONHASHSEED": seed}) for _ in range(count if count > 1 else 0)
            )
            for worker in self._workers:
                worker.send(HashKey.text, topics, masking, servers.endpoints)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def ask_all(self, step: Callable[..., R], *arguments: Any) -> R:
        """`step` is a method of Examiner. They all give the same answer."""
        for worker in self._workers:
            worker.send(step, *arguments)
        answers: list[R] = [worker.receive() for worker in self._workers]
        return answers[0] if answers else step(self.local, *arguments)

    def examine(
        self, step: Callable[[Examiner, str, Batch], R], topic: str, batches: Iterable[Batch]
    ) -> Iterator[tuple[Batch, R]]:
        """Gives each batch with its answer, in order."""
        if not self._workers:
            yield from ((batch, step(self.local, topic, batch)) for batch in batches)
            return
        busy: deque[tuple[_Worker, Batch]] = deque()
        for worker, batch in zip(itertools.cycle(self._workers), batches):
            # A worker gets its next batch only once it has answered, so neither side can block the other's writing.
            done = [(busy.popleft()[1], worker.receive())] if len(busy) == len(self._workers) else []
            worker.send(step, topic, batch)
            busy.append((worker, batch))
            yield from done
        yield from ((batch, worker.receive()) for worker, batch in busy)


class _Worker(WorkerProcess):
    def send(self, *message: Any) -> None:
        with self.noticing_death() as connection:
            connection.send((GlueRegistry.version_ids, *message))

    def receive(self) -> Any:
        with self.noticing_death() as connection:
            answer = connection.recv()
        if isinstance(answer, KcloneError):
            raise answer
        return answer


def _work(connection: Connection) -> None:
    try:
        _, HashKey.text, topics, masking, endpoints = connection.recv()
        with connect_to(*endpoints) as servers:
            examiner = Examiner(topics, masking, servers)
            while True:
                version_ids, step, *arguments = connection.recv()
                GlueRegistry.version_ids |= version_ids
                connection.send(step(examiner, *arguments))
    except Exception as error:
        failure = printable(error)
        plain = UsageError if isinstance(failure, UsageError) else KcloneError  # other kinds may not unpickle
        with contextlib.suppress(EOFError, OSError):
            connection.send(plain(failure.message, failure.hint))
            while True:  # verify may be writing the next batch, and reads the failure after that
                connection.recv_bytes()
