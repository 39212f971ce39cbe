"""Plans and checks the target topic."""

import time

from kclone.errors import KcloneError
from kclone.job import Job
from kclone.kafka.target import Target
from kclone.kafka.topic_settings import Setting, compacts, overwrites_timestamps, values_of
from kclone.plan import Destination
from kclone.planning.findings import Findings

# Copied even where the source only inherits them, since the target's brokers may have other defaults.
_ALWAYS_COPIED = ("cleanup.policy", "retention.ms", "max.message.bytes")
# Replication, storage and vendor settings belong to a cluster, not to its data.
_COPIED_IF_SET = (
    *("retention.bytes", "delete.retention.ms", "min.compaction.lag.ms", "max.compaction.lag.ms"),
    "min.cleanable.dirty.ratio",
)
_NO_LIMIT = str(2**63 - 1)
_DAY_MS = 86_400_000


def plan_destination(
    job: Job,
    target: Target,
    name: str,
    partitions: int,
    source: dict[str, Setting] | None,
    timestamps: list[int],
    is_ours: bool,
    findings: Findings,
) -> Destination:
    """`is_ours`: an earlier attempt of this run has prepared the topic, and perhaps written to it."""
    replaces = job.if_exists == "replace" and not is_ours
    if name in target.partition_counts:
        count, found = target.partition_counts[name], target.topic_settings(name)
        holds_records = any(start < end for start, end in target.bounds(name, range(count), committed=False).values())
        if holds_records and job.if_exists == "fail" and not is_ours:
            hint = "give --if-exists replace or append, --prefix for a new topic, or --resume after an interruption"
            findings.add("error", "target-not-empty", f"the target topic {name} already holds records", hint)
        changes = {}
        if replaces and found is None:
            message = f"the target user may not read the settings of {name}"
            findings.add("error", "target-not-creatable", message, "grant the ACLs that replace needs")
        elif replaces and found:
            # A client may have auto-created it. It gets the source's shape, but keeps what was set by hand.
            count = count if job.partitioning == "hash" else max(count, partitions)
            changes = {
                key: value
                for key, value in _new_settings(source, timestamps, findings).items()
                if key in found and (key == "cleanup.policy" or not found[key].is_override)
            }
        settings = values_of(found) | changes
        destination = Destination(count, settings, True, replaces and holds_records, changes)
        _check_existing(destination, values_of(source), findings)
    else:
        settings = _new_settings(source, timestamps, findings)
        destination = Destination(partitions, settings, exists=False, changes=settings)
        try:
            target.create_topic(name, partitions, destination.settings, only_check=True, may_exist=replaces)
        except KcloneError as error:
            findings.add(
                "error",
                "target-not-creatable",
                error.message,
                error.hint or "create the topic by hand, empty",
            )
    _check_retention(destination, timestamps, findings)
    return destination


def _new_settings(source: dict[str, Setting] | None, timestamps: list[int], findings: Findings) -> dict[str, str]:
    if source is None:
        message = "the source user may not read the topic's settings, so the target gets its brokers' defaults"
        findings.add("warning", "source-settings-hidden", message, "grant DescribeConfigs on the topic")
    settings = {
        key: setting.value
        for key, setting in (source or {}).items()
        if key in _ALWAYS_COPIED or (key in _COPIED_IF_SET and setting.is_override)
    }
    settings["message.timestamp.type"] = "CreateTime"
    # Kafka 4 refuses timestamps over an hour ahead. Brokers before 3.6 do not know this setting, so it is set only
    # where there is a sign of such records.
    allows_future = (
        source and "message.timestamp.after.max.ms" in source and source["message.timestamp.after.max.ms"].is_override
    )
    if allows_future or max(timestamps, default=0) > time.time() * 1000 + 60_000:
        settings["message.timestamp.after.max.ms"] = _NO_LIMIT
    return settings


def _check_existing(destination: Destination, source: dict[str, str], findings: Findings) -> None:
    policy = destination.settings.get("cleanup.policy")
    if policy and source and destination.is_compacted != compacts(source):
        message = f"the target topic's cleanup.policy is {policy}, and the source's is {source['cleanup.policy']}"
        findings.add(
            "warning",
            "target-cleanup-policy",
            message,
            "change it, or delete the topic and let kclone create it",
        )
    if overwrites_timestamps(destination.settings):
        message = "the target topic will overwrite every timestamp"
        findings.add("warning", "target-timestamps", message, "set its message.timestamp.type to CreateTime")


def _check_retention(destination: Destination, timestamps: list[int], findings: Findings) -> None:
    retention = destination.number("retention.ms", -1)
    age = time.time() * 1000 - min((timestamp for timestamp in timestamps if timestamp > 0), default=float("inf"))
    if "delete" in destination.settings.get("cleanup.policy", "") and 0 <= retention < age:
        message = (
            f"the target topic keeps records for {retention / _DAY_MS:.3g} days and some are {age / _DAY_MS:.3g} "
            "days old, so they may be deleted minutes after the copy"
        )
        findings.add("warning", "target-expires-data", message, "give the target topic retention.ms=-1")
