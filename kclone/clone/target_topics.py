"""Readies the target topics for a run, and says afterwards what each of them holds."""

import contextlib
import dataclasses
from collections import defaultdict

from kclone.errors import Denied, KcloneError
from kclone.io.kafka import accounting
from kclone.io.kafka.groups import Commits
from kclone.io.kafka.target import TargetCluster
from kclone.model.counts import CopiedTopic, TargetState
from kclone.model.plan import Destination, Plan
from kclone.model.ranges import OffsetRange, count_offsets
from kclone.model.report import Failure
from kclone.model.state import State

_MOST_OLD_TASKS = 256
_LAST_LOOK_SECONDS = 2


def create_topics(plan: Plan, target: TargetCluster) -> None:
    for topic in plan.topics:
        if not (destination := plan.destinations[topic.source]).exists:
            target.create_topic(topic.target, destination.partitions, destination.configs)


def end_old_transactions(plan: Plan, target: TargetCluster, old_tasks: int) -> None:
    """A killed run of this job, from any machine, may have left some open. They would hide what this run writes."""
    is_shared = plan.writing.if_exists == "append"  # an open transaction is then normally another producer's
    if plan.writing.is_transactional:
        target.end_transaction(plan.transactional_id(0))  # shows that transactions work, before anything is emptied
    topics = [(topic.target, range(target.await_partitions(topic.target, 1))) for topic in plan.topics]
    most_tasks = min(_MOST_OLD_TASKS, sum(len(topic.ranges) for topic in plan.topics))  # each has a partition
    for task in range(old_tasks if is_shared else max(old_tasks, most_tasks)):
        topics = [topic for topic in topics if target.open_transactions(*topic)]
        if not topics:
            return
        try:
            target.end_transaction(plan.transactional_id(task))
        except Denied:
            break
    if not is_shared and topics and target.open_transactions(*topics[0], wait_seconds=5):
        what = f"another producer has a transaction open on the target topic {topics[0][0]}, which would hide the copy"
        raise KcloneError(what, "End that transaction, or wait for it to time out.")


def prepare_topics(plan: Plan, state: State, target: TargetCluster) -> None:
    """Empties them under replace, and notes where this run's records will start."""
    mode = plan.writing.if_exists
    for copied in state.copied:
        name, destination = copied.target, plan.destinations[copied.source]
        adds = _adds(plan, copied)
        if destination.exists and destination.changes and (destination.position or mode != "replace"):
            target.configure(name, dict(destination.changes.items() - target.topic_config_values(name).items()))
        if destination.position:
            target.add_partitions(name, destination.partitions)
        elif mode == "replace":
            copied.target_state = "untouched" if adds else "unknown"
            target.replace_topic(name, destination.partitions, destination.changes, {} if adds else None)
        count = target.await_partitions(name, destination.partitions if mode == "replace" else 1)
        if count != destination.partitions:
            raise accounting.TopicChanged(f"the target topic {name} has got {count} partitions since preflight")
        state.target_ids[name], _ = target.identity(name) or ("", 0)
        bounds = target.bounds(name, range(destination.partitions), committed=False)
        if mode == "fail" and not adds and count_offsets(bounds):
            raise accounting.TopicChanged(f"another run or producer wrote to the target topic {name} after preflight")
        # If the topic is this run's alone, whatever has arrived since it was emptied will fail the last check.
        starts = {n: end if adds else first for n, (first, end) in bounds.items()}
        copied.target_ranges = [OffsetRange(partition, start, start) for partition, start in starts.items()]
        copied.target_state = "untouched" if adds else "empty"
    state.is_prepared = True


def _adds(plan: Plan, copied: CopiedTopic) -> bool:
    """Whether the run's records go after others."""
    destination = plan.destinations[copied.source]
    return plan.writing.if_exists == "append" or destination.keeps_old or destination.position is not None


def set_groups(state: State, target: TargetCluster) -> None:
    """A group that had consumed all that was copied from a partition goes to the copy's end."""
    commits: dict[str, Commits] = defaultdict(dict)
    for topic, copied in zip(state.planned, state.copied, strict=True):
        ends = {span.partition: span.end for span in copied.target_ranges}
        for name, offsets in topic.groups.items():
            found = copied.groups.get(name, {})
            copied.groups[name] = {n: found.get(n, ends[n]) for n in sorted(offsets) if n in topic.spans}
            commits[name] |= {(topic.target, n): (offset, "") for n, offset in copied.groups[name].items()}
    for name, offsets_by_place in commits.items():
        with contextlib.closing(target.group(name, target.timeout)) as group:
            group.commit(offsets_by_place)


def with_broker_defaults(plan: Plan, target: TargetCluster) -> dict[str, Destination]:
    """A new topic also has its brokers' defaults, such as limits on timestamps, which preflight could not see."""
    destinations = dict(plan.destinations)
    for topic in plan.topics:
        if not (planned := destinations[topic.source]).exists:
            configs = target.topic_config_values(topic.target) | dict(planned.configs)
            destinations[topic.source] = dataclasses.replace(planned, configs=configs)
    return destinations


def describe_unfinished(plan: Plan, state: State, target: TargetCluster) -> None:
    """For a run that ends early. Only the target can show that a topic is empty: not all writes reach a checkpoint."""
    target.timeout, answers = _LAST_LOOK_SECONDS, True
    for copied in state.copied if state.is_prepared else ():
        is_done = not any(copied.source in task.remaining for task in state.units)
        copied.target_state = "copied" if is_done else "partial" if copied.copied else "unknown"
        if copied.target_state == "unknown" and answers:
            answers = False
            with contextlib.suppress(KcloneError):
                written = accounting.offsets_written(copied, accounting.target_bounds(state, copied, target))
                unwritten: TargetState = "untouched" if _adds(plan, copied) else "empty"
                copied.target_state, answers = "partial" if written else unwritten, True


def remove_copies(topics: list[CopiedTopic], target: TargetCluster) -> Failure | None:
    """For --on-leak remove."""
    for copied in topics:
        try:
            target.replace_topic(copied.target, len(copied.target_ranges), {})
        except KcloneError as error:
            what = f"clear data is still on the target, since {error.message}"
            return Failure(what, f"Empty {copied.target} and the run's other topics by hand. {error.hint}")
        copied.target_state = "removed"
    return None
