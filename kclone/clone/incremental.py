"""The run's side of --incremental: takes over from the last run, and leaves a position for the next."""

import contextlib
import dataclasses
from collections.abc import Mapping

from kclone.clone.task import split
from kclone.errors import KcloneError
from kclone.io.kafka.positions import Positions
from kclone.io.servers import Servers
from kclone.model.counts import CopiedTopic
from kclone.model.plan import Plan, TopicPlan, task_name
from kclone.model.position import Position
from kclone.model.ranges import as_entries
from kclone.model.state import State
from kclone.model.unsound import Unsound

_KEPT_IDS = 20


def take_over(plan: Plan, state: State, servers: Servers) -> None:
    """Call it under the lock. An interrupted run may have committed more since preflight looked."""
    target = servers.target
    planned = {topic.target: plan.destinations[topic.source].position for topic in plan.topics}
    interrupted = {(at.job_id, at.tasks) for at in planned.values() if at and at.is_transactional}
    for job_id, tasks in interrupted:
        for task in range(tasks):
            target.end_transaction(task_name(job_id, task))
    with contextlib.closing(Positions(target, servers.source.id, waits=True)) as positions:
        # Before those topics are emptied, so that a crash cannot leave a position with no records behind it.
        positions.write({name: None for name, at in planned.items() if not at})
        for index, (topic, copied) in enumerate(zip(plan.topics, state.copied, strict=True)):
            if before := planned[topic.target]:
                now = positions.read(topic.target)
                if not now or (now.run, now.tasks) != (before.run, before.tasks):
                    raise KcloneError(f"another run has copied to {topic.target} since preflight", "Run again.")
                state.planned[index], state.epochs[topic.source] = _from(now, topic), now.epochs
                _note_interruption(now, copied, plan, servers)
    state.units = split(state.planned, plan.workers)


def _from(position: Position, topic: TopicPlan) -> TopicPlan:
    starts = {n: max(start, position.offsets.get(n, 0)) for n, (start, _) in topic.spans.items()}
    ranges = {n: (starts[n], max(starts[n], end)) for n, (_, end) in topic.spans.items()}
    return dataclasses.replace(topic, ranges=as_entries(ranges))


def _note_interruption(position: Position, copied: CopiedTopic, plan: Plan, servers: Servers) -> None:
    """That run could not report what it left out, or what it wrote after its last checkpoint."""
    copied.missed_before, copied.repeated = position.missed, position.repeated
    if position.tasks and not position.is_transactional:
        held = servers.target.bounds(copied.target, position.target, committed=False)
        surplus = sum(held[n][1] - end for n, (_, end) in position.target.items()) - position.copied
        if plan.writing.if_exists != "append":
            copied.repeated += surplus
        elif surplus:
            copied.unchecked.append(f"whether {surplus:,} records are other producers', or repeats after a crash")


def copy_starts(plan: Plan, copied: CopiedTopic) -> dict[int, int]:
    """Where the first of the runs began to write."""
    position = plan.destinations[copied.source].position
    return {
        s.partition: (position.target if position else {}).get(s.partition, (s.start,))[0] for s in copied.target_ranges
    }


def write_positions(plan: Plan, state: State, servers: Servers, has_ended: bool) -> None:
    positions: dict[str, Position | None] = {}
    for topic, copied in zip(state.planned, state.copied, strict=True):
        destination, starts = plan.destinations[topic.source], copy_starts(plan, copied)
        before, held = destination.position, servers.target.bounds(topic.target, starts, committed=False)
        written = (schema_id for ids in copied.target_ids().values() for schema_id in ids.values())
        schema_ids = dict.fromkeys([*written, *(before.schema_ids if before else ())])
        positions[topic.target] = Position(
            run=plan.run_id,
            offsets={n: end if has_ended else start for n, (start, end) in topic.spans.items()},
            epochs=state.epochs.get(topic.source, {}),
            missed=0 if has_ended else copied.missed_before,
            repeated=0 if has_ended else copied.repeated,
            job_id=plan.job_id,
            tasks=0 if has_ended else max(plan.workers, len(state.units)),
            is_transactional=plan.writing.is_transactional,
            fingerprints=(before.fingerprints if before else {}) | destination.fingerprints,
            partitioning=topic.partitioning,
            unhashed_bytes=topic.unhashed_bytes,
            source_partitions=servers.source.partition_counts[topic.source],
            target_id=state.target_ids[topic.target],
            target={n: (start, held[n][1]) for n, start in starts.items()},
            read_at=before.read_at if before and not has_ended else plan.made_at,
            expires_at=min(destination.expires_at, before.expires_at if before else destination.expires_at),
            schema_ids=list(schema_ids)[:_KEPT_IDS],
            missed_earlier=(before.missed_earlier if before else 0) + copied.missed * has_ended,
            unsound=before.unsound if before else None,
            holds_old=destination.keeps_old and not has_ended,
        )
    with contextlib.closing(Positions(servers.target, servers.source.id)) as store:
        store.write(positions)


def mark_positions(found: Mapping[str, Unsound], servers: Servers) -> None:
    """By target topic. The next run may be on another machine, which has only the position."""
    with contextlib.closing(Positions(servers.target, servers.source.id)) as store:
        positions = {name: store.read(name) for name in found}
        store.write({name: dataclasses.replace(at, unsound=found[name]) for name, at in positions.items() if at})
