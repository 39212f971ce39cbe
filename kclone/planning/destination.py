"""Plans and checks the target topic."""

import contextlib
import dataclasses
import time

from kclone.errors import KcloneError
from kclone.io.kafka.target import LOCK_GROUP, TargetCluster
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import WriteOptions
from kclone.model.plan import Destination, Plan
from kclone.model.ranges import count_offsets
from kclone.model.topic_configs import (
    ALWAYS_COPIED,
    COPIED_IF_SET,
    FUTURE_LIMIT,
    NO_LIMIT,
    TopicConfig,
    compacts,
    overwrites_timestamps,
    values_of,
)
from kclone.planning.retention import check_retention, longer_retention, raised_retention
from kclone.planning.topic_configs import check_changes, check_creation

_GROUP_SECONDS = 5


def plan_destination(
    writing: WriteOptions,
    target: TargetCluster,
    name: str,
    partitions: int,
    source: dict[str, TopicConfig] | None,
    timestamps: list[int],
    is_ours: bool,
    findings: Findings,
) -> Destination:
    """`is_ours`: an earlier attempt of this run has prepared the topic, and perhaps written to it."""
    replaces = writing.if_exists == "replace" and not is_ours
    asked = writing.configs_for(findings.topic or "")
    if name in target.partition_counts:
        count, found = target.partition_counts[name], target.topic_configs(name)
        holds_records = bool(count_offsets(target.bounds(name, range(count), committed=False)))
        if holds_records and writing.if_exists == "fail" and not is_ours:
            findings.add(Code.TARGET_NOT_EMPTY, f"the target topic {name} already holds records")
        changes = {}
        if replaces and found is None:
            message = f"the target user may not read the configs of {name}"
            findings.add(Code.TARGET_NOT_CREATABLE, message, "grant the ACLs that replace needs")
        elif replaces and found:
            # A client may have auto-created it. It gets the source's shape, but keeps what was set by hand.
            count = count if writing.partitioning == "hash" else max(count, partitions)
            wanted = _new_configs(source, timestamps, findings)
            changes = {
                key: value
                for key, value in wanted.items()
                if key in found and (key == "cleanup.policy" or not found[key].is_override)
            }
            changes |= raised_retention(values_of(found), wanted, values_of(source))
        changes = {key: value for key, value in (changes | asked).items() if value}
        if not findings.errors:
            check_changes(target, name, values_of(found), changes, replaces and holds_records, findings)
        if replaces and holds_records and target.denies(name, "WRITE"):
            message = f"the target user may not write to {name}, so replace could empty it and not fill it"
            findings.add(Code.TARGET_NOT_WRITABLE, message)
        destination = Destination(
            count, values_of(found) | changes, True, holds_records, replaces and holds_records, changes
        )
        if writing.tombstone_missing and holds_records and destination.is_compacted:
            destination = dataclasses.replace(destination, keeps_old=True)
    else:
        configs = {key: value for key, value in (_new_configs(source, timestamps, findings) | asked).items() if value}
        configs = check_creation(target, name, partitions, configs, asked, replaces, findings)
        destination = Destination(partitions, configs, exists=False, changes=configs)
    _check_configs(destination, values_of(source), findings)
    expires_at = check_retention(destination, values_of(source), timestamps, findings)
    return dataclasses.replace(destination, expires_at=expires_at)


def check_what_stays(plan: Plan, is_salted: bool, findings: Findings) -> None:
    """What the target holds now, beside what this run would add or put in its place."""
    filled = [topic for topic in plan.topics if plan.destinations[topic.source].holds_records]
    for topic in (topic for topic in filled if plan.destinations[topic.source].is_compacted):
        if plan.writing.if_exists == "append" and is_salted and topic.keys.is_masked and topic.keys.is_changed:
            findings.about(topic.source).add(Code.APPEND_NEW_SALT)
    if not any(topic.offsets or plan.destinations[topic.source].position for topic in plan.topics):
        emptied = {topic.source for topic in filled if plan.destinations[topic.source].to_empty}
        for item in findings.all:
            if item.code == Code.RANGE_EMPTY.code and item.topic in emptied:
                item.severity, item.risk = "error", True


def check_own_topics(cluster: TargetCluster, plan: Plan, findings: Findings) -> None:
    """For when source and target are one cluster. A topic that replace has filled has an offset in the lock's group."""
    places = ((topic, plan.destinations[topic.source]) for topic in plan.topics)
    existing = [
        topic for topic, it in places if it.exists and not it.position and topic.target not in plan.destinations
    ]
    marks = {}
    with contextlib.suppress(KcloneError), contextlib.closing(cluster.group(LOCK_GROUP, _GROUP_SECONDS)) as group:
        marks = group.read([topic.target for topic in existing]) if existing else {}
    for topic in existing:
        if marks.get(topic.target, (-1, ""))[0] < 0:
            message = f"source and target are the same cluster, and the run writes to its existing topic {topic.target}"
            findings.about(topic.source).add(Code.TARGET_ON_SOURCE, message)


def _new_configs(source: dict[str, TopicConfig] | None, timestamps: list[int], findings: Findings) -> dict[str, str]:
    if source is None:
        findings.add(Code.SOURCE_SETTINGS_HIDDEN)
    configs = {
        key: config.value
        for key, config in (source or {}).items()
        if key in ALWAYS_COPIED or (key in COPIED_IF_SET and config.is_override)
    }
    configs |= longer_retention(configs, timestamps)
    configs["message.timestamp.type"] = "CreateTime"
    # Kafka 4 refuses timestamps over an hour ahead. Managed clusters may refuse this config, so it is set only
    # where there is a sign of such records.
    allows_future = source and FUTURE_LIMIT in source and source[FUTURE_LIMIT].is_override
    if allows_future or max(timestamps, default=0) > time.time() * 1000 + 60_000:
        configs[FUTURE_LIMIT] = str(NO_LIMIT)
    return configs


def _check_configs(destination: Destination, source: dict[str, str], findings: Findings) -> None:
    policy = destination.configs.get("cleanup.policy", "" if destination.exists else "delete")
    if policy and source and destination.is_compacted != compacts(source):
        message = f"the target topic's cleanup.policy is {policy}, and the source's is {source['cleanup.policy']}"
        findings.add(Code.TARGET_CLEANUP_POLICY, message)
    if overwrites_timestamps(destination.configs):
        findings.add(Code.TARGET_TIMESTAMPS)
