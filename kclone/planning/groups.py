"""Checks --groups."""

import fnmatch

from kclone.io.kafka.target import TargetCluster
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource
from kclone.model.plan import Destination, TopicPlan
from kclone.model.wording import some_of


def check_names(patterns: tuple[str, ...], topics: list[TopicPlan], findings: Findings) -> None:
    names = {name for topic in topics for name in topic.groups}
    for pattern in patterns:
        if not any(fnmatch.fnmatchcase(name, pattern) for name in names):
            findings.add(Code.GROUP_MISSING, f"no group that matches {pattern} has committed an offset in these topics")


def check_idle(topics: list[TopicPlan], target: TargetCluster, findings: Findings) -> None:
    names = {name for topic in topics for name in topic.groups}
    for name, has_members in sorted(target.groups().items()) if names else ():
        if has_members and name in names:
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
