"""Copy tasks: how a plan is split into them, and the function that every executor runs for one."""

import contextlib
import functools
import heapq
import itertools
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kclone.clone.checkpoints import AskOriginals, Attempt, CheckpointStore
from kclone.clone.copy import CopyLoop, TopicCopy
from kclone.clone.guarding import guard_of_worker
from kclone.clone.rate_limit import RateLimiter
from kclone.clone.replay import Replay
from kclone.io.choosing.verdicts import filter_for
from kclone.io.kafka.sink import TooLarge, TransactionAborted, WriterSettings
from kclone.io.kafka.source import COPY_TUNING, FOLLOW_TUNING, SourceCluster
from kclone.io.registry.translation import IdTranslator, Translator
from kclone.io.servers import AnySides, Endpoint
from kclone.masking.guard.guard import Guard
from kclone.masking.records.spec import spec_for
from kclone.model.interfaces import RecordSink, Replayable, Source
from kclone.model.options import WriteOptions
from kclone.model.plan import Destination, Plan, TopicPlan, partition_costs
from kclone.model.ranges import ENDLESS, Ranges
from kclone.model.state import CopyTask

_ABORTS_IN_A_ROW = 4
Work = dict[str, Ranges]  # by topic


@dataclass(frozen=True, repr=False)
class WorkerConfig:
    """All that a worker needs. It holds the secret and the credentials."""

    plan: Plan
    destinations: Mapping[str, Destination]  # as they are once prepared
    secret: bytes
    endpoints: tuple[Endpoint, Endpoint]
    workers: int  # how many run at once

    def writer(self, task: int) -> WriterSettings:
        writing, largest = self.plan.writing, min(it.largest_batch for it in self.destinations.values())
        run = self.plan.run_id if writing.is_incremental else ""
        name, keeps_digests = self.plan.transactional_id(task), self.plan.checks.guard_mode != "off"
        return WriterSettings(name, largest, writing.is_transactional, writing.follow, run, keeps_digests)


def split(topics: Sequence[TopicPlan], work: Work, count: int) -> list[CopyTask]:
    """Into tasks of whole partitions, balanced by size. Each partition goes to the task that has least so far."""
    loads, owner = [(0, number) for number in range(count)], {}
    for cost, name, partition in partition_costs(topics, work):
        load, owner[name, partition] = loads[0]
        heapq.heapreplace(loads, (load + cost, owner[name, partition]))
    tasks = [CopyTask({}) for _ in set(owner.values())]
    for name, ranges in work.items():
        for partition, span in ranges.items():
            if (name, partition) in owner:
                tasks[owner[name, partition]].remaining.setdefault(name, {})[partition] = span
    return tasks


def split_endless(topics: Sequence[TopicPlan], work: Work, count: int) -> list[CopyTask]:
    """For --follow, in which a partition that is empty now needs a task too."""
    padded = {name: {n: (start, end + 1000) for n, (start, end) in spans.items()} for name, spans in work.items()}
    tasks = split(topics, padded, count)
    for spans in (spans for task in tasks for spans in task.remaining.values()):
        spans.update({n: (start, ENDLESS) for n, (start, _) in spans.items()})
    return tasks


def run_task(config: WorkerConfig, task: int, checkpoints: CheckpointStore, servers: AnySides) -> None:
    """After an aborted transaction it starts again from the last checkpoint, until that stops bringing progress.

    An outage aborts one every few seconds, and gets as long as it would without transactions.
    """
    plan, max_rate = config.plan, config.plan.writing.max_rate
    limiter = RateLimiter(max_rate and max_rate / config.workers)
    too_large: TooLarge = set()
    aborts: list[tuple[object, float]] = []  # where each left the task, and when
    servers.raise_timeouts()
    while True:
        remaining = None
        try:
            with (
                guard_of_worker(plan, config.secret, lambda at: checkpoints(AskOriginals(task, at)).chunk) as guard,
                contextlib.closing(servers.sink(config.writer(task), too_large)) as sink,
            ):
                attempt = Attempt(checkpoints, task, sink)
                if remaining := attempt.recover():
                    loop = CopyLoop(sink, attempt, limiter, plan.writing.max_rejects)
                    new_copy = functools.partial(_topic_copy, config, servers, sink, guard, attempt)
                    if plan.writing.speed:
                        _replay(servers.source, remaining, limiter, loop, new_copy, plan.writing)
                    else:
                        (_follow if plan.writing.follow else _copy)(servers.source, remaining, limiter, loop, new_copy)
            return
        except TransactionAborted as aborted:
            aborts.append((place := (remaining, len(too_large)), time.monotonic()))
            here = [at for other, at in aborts if other == place]
            if len(here) >= _ABORTS_IN_A_ROW and here[-1] - here[0] >= aborted.patience:
                raise


def _copy(
    source: Source, work: Work, limiter: RateLimiter, loop: CopyLoop, new_copy: Callable[[str], TopicCopy]
) -> None:
    with source.reader(COPY_TUNING) as reader:
        for name, ranges in work.items():
            batches = reader.read(name, ranges, limiter.largest_batch)
            if not loop.run({name: new_copy(name)}, {name: batches}, zip(itertools.repeat(name), batches)):
                return


def _follow(
    source: Source, work: Work, limiter: RateLimiter, loop: CopyLoop, new_copy: Callable[[str], TopicCopy]
) -> None:
    assert isinstance(source, SourceCluster), "only a cluster grows"
    with source.reader(FOLLOW_TUNING) as reader:
        loop.run({name: new_copy(name) for name in work}, *reader.follow(work, limiter.largest_batch))


def _replay(
    source: Source,
    work: Work,
    limiter: RateLimiter,
    loop: CopyLoop,
    new_copy: Callable[[str], TopicCopy],
    writing: WriteOptions,
) -> None:
    assert isinstance(source, Replayable), "only a restore has a speed"
    replay = Replay(source, work, writing, limiter.largest_batch)
    loop.run({name: new_copy(name) for name in work}, replay.topics, replay, replay.seconds_left)


def _topic_copy(
    config: WorkerConfig, servers: AnySides, sink: RecordSink, guard: Guard | None, attempt: Attempt, name: str
) -> TopicCopy:
    plan, registry = config.plan, servers.source_registry
    topic = next(topic for topic in plan.topics if topic.source == name)
    masking = replace(plan.masking, moved_by=0) if plan.masking.is_restamped else plan.masking
    spec = spec_for(name, topic.layout, registry, masking)
    translator: Translator | None = sink if isinstance(sink, Translator) else None
    if registry and not translator:
        translator = IdTranslator(spec, topic.target, registry, servers.copier)
    wanted = filter_for(topic, spec, plan.choices, attempt.verdicts)
    return TopicCopy(plan, topic, config.destinations[name], spec, config.secret, translator, sink, wanted, guard)
