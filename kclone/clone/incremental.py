"""The run's side of --incremental: takes over from the last run, and leaves a position for the next."""

import contextlib
from collections.abc import Mapping

from kclone.clone.progress_store import ProgressStore
from kclone.clone.task import split, split_endless
from kclone.errors import KcloneError
from kclone.io.kafka.positions import Positions
from kclone.io.servers import Servers
from kclone.io.state_file import StateFile
from kclone.model.counts import CopiedTopic
from kclone.model.plan import Plan, TopicPlan, task_name
from kclone.model.position import Position
from kclone.model.ranges import as_ranges
from kclone.model.state import State
from kclone.model.unsound import Unsound

_KEPT_IDS = 20


class PositionStore(ProgressStore):
    """Each task commits its own progress with its checkpoints, so the next run needs no state file."""

    def __init__(self, plan: Plan, state: State, file: StateFile, earlier_tasks: int, servers: Servers) -> None:
        super().__init__(plan, state, file, earlier_tasks)
        self._servers = servers

    def take_over(self) -> None:
        """An interrupted run may have committed more since preflight looked."""
        plan, state, target = self.plan, self.state, self._servers.target
        planned = {topic.target: plan.destinations[topic.source].position for topic in plan.topics}
        for job_id, tasks in {(at.job_id, at.tasks) for at in planned.values() if at and at.is_transactional}:
            for task in range(tasks):
                target.end_transaction(task_name(job_id, task))
        with contextlib.closing(Positions(target, self._servers.source.id, waits=True)) as positions:
            # Before those topics are emptied, so that a crash cannot leave a position with no records behind it.
            positions.write({name: None for name, at in planned.items() if not at})
            for copied in state.copied:
                if before := planned[copied.target]:
                    now = positions.read(copied.target)
                    if not now or (now.run, now.tasks) != (before.run, before.tasks):
                        raise KcloneError(f"another run has copied to {copied.target} since preflight", "Run again.")
                    self._carry_on(now, copied)
        state.units = (split_endless if plan.writing.follow else split)(plan.topics, state.ranges, plan.workers)

    def _carry_on(self, position: Position, copied: CopiedTopic) -> None:
        spans = self.state.ranges[copied.source]
        starts = {n: max(start, position.offsets.get(n, 0)) for n, (start, _) in spans.items()}
        self.state.ranges[copied.source] = {n: (starts[n], max(starts[n], end)) for n, (_, end) in spans.items()}
        self.state.epochs[copied.source] = dict(position.epochs)
        # An interrupted run could not report what it left out, or what it wrote after its last checkpoint.
        copied.missed_before, copied.repeated = position.missed, position.repeated
        if position.tasks and not position.is_transactional:
            held = self._servers.target.bounds(copied.target, position.target, committed=False)
            surplus = sum(held[n][1] - end for n, (_, end) in position.target.items()) - position.copied
            if self.plan.writing.if_exists != "append":
                copied.repeated += surplus
            elif surplus:
                copied.unchecked.append(f"whether {surplus:,} records are other producers', or repeats after a crash")

    def note_prepared(self) -> None:
        super().note_prepared()
        self._write_positions(has_ended=False)

    def finish(self) -> None:
        self._write_positions(has_ended=True)
        super().finish()

    def _write_positions(self, has_ended: bool) -> None:
        pairs = zip(self.plan.topics, self.state.copied, strict=True)
        positions = {topic.target: self._position(topic, copied, has_ended) for topic, copied in pairs}
        with contextlib.closing(Positions(self._servers.target, self._servers.source.id)) as store:
            store.write(positions)

    def _position(self, topic: TopicPlan, copied: CopiedTopic, has_ended: bool) -> Position:
        plan, state, destination = self.plan, self.state, self.plan.destinations[topic.source]
        before, starts = destination.position, copy_starts(plan, copied)
        held = self._servers.target.bounds(topic.target, starts, committed=False)
        written = (schema_id for ids in copied.schema_ids_by_part.values() for schema_id in ids.values())
        return Position(
            run=plan.run_id,
            offsets={n: end if has_ended else start for n, (start, end) in state.ranges[topic.source].items()},
            epochs=state.epochs.get(topic.source, {}),
            missed=0 if has_ended else copied.missed_before,
            repeated=0 if has_ended else copied.repeated,
            job_id=plan.job_id,
            tasks=0 if has_ended else max(plan.workers, len(state.units)),
            is_transactional=plan.writing.is_transactional,
            fingerprints={**(before.fingerprints if before else {}), **destination.fingerprints},
            partitioning=topic.partitioning,
            unhashed_bytes=topic.unhashed_bytes,
            source_partitions=self._servers.source.partition_counts[topic.source],
            target_id=state.target_ids[topic.target],
            target={n: (start, held[n][1]) for n, start in starts.items()},
            read_at=before.read_at if before and not has_ended else plan.made_at,
            expires_at=min(destination.expires_at, before.expires_at if before else destination.expires_at),
            schema_ids=list(dict.fromkeys([*written, *(before.schema_ids if before else ())]))[:_KEPT_IDS],
            missed_earlier=(before.missed_earlier if before else 0) + (copied.missed if has_ended else 0),
            unsound=before.unsound if before else None,
            holds_old=destination.keeps_old and not has_ended,
        )


def copy_starts(plan: Plan, copied: CopiedTopic) -> dict[int, int]:
    """Where the first of the runs began to write."""
    position, own = plan.destinations[copied.source].position, as_ranges(copied.target_ranges)
    return {n: (position.target if position else own).get(n, span)[0] for n, span in own.items()}


def mark_positions(found: Mapping[str, Unsound], servers: Servers) -> None:
    """By target topic. The next run may be on another machine, which has only the position."""
    with contextlib.closing(Positions(servers.target, servers.source.id)) as store:
        store.mark(found)
