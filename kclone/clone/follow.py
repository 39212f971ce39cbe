"""--follow, for as long as one plan holds: copies until a signal comes, or the source gets something new."""

import dataclasses
import threading
import time
from collections.abc import Callable, Mapping

from kclone.clone.incremental import copy_starts
from kclone.clone.runner import TaskRunner
from kclone.errors import KcloneError, printable
from kclone.io.discovery.topics import select_topics
from kclone.io.kafka import accounting
from kclone.io.kafka.source import SourceCluster
from kclone.io.kafka.target import TargetCluster
from kclone.io.servers import AnySides
from kclone.model.findings import Findings
from kclone.model.options import TopicOptions
from kclone.model.plan import Destination, Plan
from kclone.model.ranges import Ranges
from kclone.model.state import State

_LOOK_SECONDS, _TARGET_SECONDS = 2, 10
_LONGEST_PLAN_SECONDS = 86_400  # a new plan also renews the positions, which would expire on a quiet topic
Lag = dict[str, int]  # by topic, the offsets that are not copied yet


@dataclasses.dataclass
class Following:
    """What lasts from one increment to the next."""

    topics: TopicOptions
    on_look: Callable[[Lag], None]
    held_back: dict[str, Ranges] = dataclasses.field(default_factory=dict)  # by the last increment
    is_caught_up: bool = False  # some increment has copied all that the source had at its start

    def copy(self, runner: TaskRunner, destinations: Mapping[str, Destination], servers: AnySides) -> None:
        if runner.store.plan.writing.follow:
            self.is_caught_up |= _follow(runner, destinations, servers, self)
        else:
            runner.copy_all(destinations)
            self.is_caught_up = True
        self.held_back = runner.tracker.held_back


def _follow(
    runner: TaskRunner, destinations: Mapping[str, Destination], servers: AnySides, following: Following
) -> bool:
    """Moves the ranges' ends to what was read. False if that is not yet all that the source had at the start."""
    ended, source, ranges = threading.Event(), servers.source, runner.store.state.ranges
    # By topic, where the partitions end whose records an open transaction hides.
    hidden = {name: source.bounds(name, source.open_transactions(name, spans), False) for name, spans in ranges.items()}

    def watch() -> None:
        try:
            _watch(runner, servers, following, ended)
        except Exception as error:
            runner.tracker.fail(printable(error))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        runner.run_tasks(destinations)
    finally:
        ended.set()
        watcher.join(_LOOK_SECONDS)
        is_caught_up = True
        for topic, spans in ranges.items():
            reached = runner.tracker.next_offsets(topic)
            is_caught_up &= all(reached[n] >= end for n, (_, end) in (spans | hidden[topic]).items())
            ranges[topic] = {n: (start, reached[n]) for n, (start, _) in spans.items()}
    return is_caught_up


def _watch(runner: TaskRunner, servers: AnySides, following: Following, ended: threading.Event) -> None:
    def selected(counts: dict[str, int]) -> dict[str, int]:
        return {name: counts[name] for name in select_topics(following.topics, counts, False, Findings())}

    source, known = SourceCluster(servers.endpoints[0].kafka), selected(servers.source.partition_counts)
    source.timeout, answered = servers.source.timeout, time.monotonic()
    target, looked = TargetCluster(servers.endpoints[1].kafka), time.monotonic()
    target.timeout, plan = _LOOK_SECONDS, runner.store.plan
    while not ended.wait(_LOOK_SECONDS):
        if time.monotonic() - looked > _TARGET_SECONDS:
            _check_target(plan, runner.store.state, target)
            looked = time.monotonic()
        try:
            now = selected({name: len(topic.partitions) for name, topic in source.metadata().topics.items()})
        except KcloneError:  # a consumer would wait for ever, so only this can tell that the source is gone
            if time.monotonic() - answered > source.timeout:
                raise
            continue
        answered = time.monotonic()
        has_grown = any(count > known.get(name, 0) for name, count in now.items())
        runner.is_outdated |= has_grown or time.time() - plan.made_at > _LONGEST_PLAN_SECONDS
        lag = {}
        for topic in plan.topics:
            reached = runner.tracker.next_offsets(topic.source)
            ends = source.bounds(topic.source, reached, committed=False)  # or a transaction that hangs would not show
            lag[topic.source] = sum(max(0, end - reached[n]) for n, (_, end) in ends.items())
        if not ended.is_set():
            following.on_look(lag)


def _check_target(plan: Plan, state: State, target: TargetCluster) -> None:
    """Raises TopicChanged if a topic has been emptied or created anew. An outage is the copy's to report."""
    for copied in state.copied:
        try:
            held = accounting.target_bounds(state, copied, target)
        except accounting.TopicChanged:
            raise
        except KcloneError:
            return
        destination = plan.destinations[copied.source]
        # Retention may delete the records of earlier runs long before those of this one.
        is_young = destination.position is None or time.time() < destination.position.expires_at
        starts = copy_starts(plan, copied) if is_young else {it.partition: it.start for it in copied.target_ranges}
        if time.time() < destination.expires_at and any(held[n][0] > start for n, start in starts.items()):
            raise accounting.emptied(copied)
