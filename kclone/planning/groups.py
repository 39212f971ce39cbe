"""Checks --groups."""

import contextlib
import fnmatch
from collections.abc import Sequence

from kclone.io.kafka.groups import GroupHasMembers
from kclone.io.kafka.target import TargetCluster
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource
from kclone.model.plan import Destination, TopicPlan
from kclone.model.wording import some_of


def check_names(patterns: tuple[str, ...], topics: Sequence[TopicPlan], findings: Findings) -> None:
    names = {name for topic in topics for name in topic.groups}
    for pattern in patterns:
        if not any(fnmatch.fnmatchcase(name, pattern) for name in names):
            findings.add(Code.GROUP_MISSING, f"no group that matches {pattern} has committed an offset in these topics")


def check_idle(topics: Sequence[TopicPlan], target: TargetCluster, findings: Findings) -> None:
    names = {name for topic in topics for name in topic.groups}
    if not names:
        return
    active = {name for name, has_members in target.groups().items() if has_members} & names
    places = [(topic.target, n) for topic in topics for n in range(target.partition_counts.get(topic.target, 0))]
    for name in sorted(target.other_groups() & names):
        # The client cannot describe such a group. Committing an offset that it already has shows whether it is idle.
        with contextlib.closing(target.group(name, target.timeout, waits=False)) as group:
            held = [(place, found) for place, found in group.committed(places).items() if found[0] >= 0]
            try:
                group.commit(dict(held[:1]))
            except GroupHasMembers:
                active.add(name)
        if not held:
            message = f"{name} on the target is a share group, or a Streams group that has not read these topics"
            findings.add(Code.GROUP_KIND, message)
    for name in sorted(active):
        findings.add(Code.GROUP_ACTIVE, f"the group {name} has members on the target")


def check_topic(
    plan: TopicPlan, source_partitions: int, destination: Destination, reader: RecordSource, findings: Findings
) -> None:
    if plan.groups and plan.partitioning == "hash" and max(source_partitions, destination.partitions) > 1:
        message = f"the records of {plan.source} change partition, so {some_of(plan.groups)} cannot get a position"
        findings.add(Code.GROUP_MOVED, message)
    elif position := destination.position:
        written = {n for n, (start, end) in position.target.items() if start < end or position.copied}
        for name, offsets in plan.groups.items():
            left = {n: (at, position.offsets.get(n, 0)) for n, at in offsets.items() if n in written}
            if any(True for _ in reader.remaining(plan.source, left)):  # those offsets may hold only markers
                findings.add(Code.GROUP_BEHIND, f"the group {name} has not consumed all that earlier runs copied")
