"""Keeps the target's retention from deleting the copy. Brokers go by the records' timestamps, which the copy keeps."""

import math
import time
from collections.abc import Mapping

from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.plan import NEVER, Destination, TopicPlan
from kclone.model.records import DAY_MS
from kclone.model.topic_configs import NO_LIMIT, POLICY, overwrites_timestamps

RETENTION = "retention.ms"
_DEFAULT_MS = 7 * DAY_MS  # Kafka's
_HOUR_MS = 3_600_000


def _kept_ms(configs: Mapping[str, str]) -> float:
    retention = int(configs.get(RETENTION, _DEFAULT_MS))
    return retention if retention >= 0 and "delete" in configs.get(POLICY, "delete") else math.inf


def _age_ms(timestamps: list[int]) -> float:
    now = time.time() * 1000
    return now - min((timestamp for timestamp in timestamps if timestamp > 0), default=now)


def longer_retention(configs: Mapping[str, str], timestamps: list[int]) -> dict[str, str]:
    """So that a new topic keeps the oldest record for as long as it would keep a new one."""
    kept, age = _kept_ms(configs), _age_ms(timestamps)
    if age <= kept / 20:
        return {}
    return {RETENTION: str(min(NO_LIMIT, int(kept) + math.ceil(age / _HOUR_MS) * _HOUR_MS))}


def raised_retention(found: Mapping[str, str], wanted: Mapping[str, str], source: Mapping[str, str]) -> dict[str, str]:
    """For replace, since tonight's records may be older than those for which kclone made the topic.

    A retention that is shorter than the source's is somebody's decision, and stays.
    """
    is_too_short = _kept_ms(source) <= _kept_ms(found) < _kept_ms(wanted)
    return {RETENTION: wanted[RETENTION]} if is_too_short and RETENTION in wanted else {}


def check_retention(
    destination: Destination, source: Mapping[str, str], timestamps: list[int], findings: Findings
) -> float:
    """Gives the time, in seconds since 1970, from which the target may delete some of the copy."""
    configs = destination.configs
    if (destination.exists and not configs) or "delete" not in configs.get(POLICY, "delete"):
        return NEVER
    kept, age = _kept_ms(configs), 0 if overwrites_timestamps(configs) else _age_ms(timestamps)
    if kept - age < min(kept, _kept_ms(source)) / 2:
        when = f"in {(kept - age) / DAY_MS:.2g} days" if kept > age else "minutes after the copy"
        message = (
            f"the target topic keeps records for {kept / DAY_MS:.3g} days and some are {age / DAY_MS:.3g} days old, "
            f"so they may be deleted {when}"
        )
        findings.add(Code.TARGET_EXPIRES_DATA, message)
    if int(configs.get("retention.bytes", -1)) >= 0:
        return 0
    return min(NEVER, time.time() + (kept - age) / 1000)


def check_size(plan: TopicPlan, destination: Destination, source: Mapping[str, str], findings: Findings) -> None:
    """A limit that the source has too deletes nothing that the source would have kept."""
    limit, own = (int(configs.get("retention.bytes", -1)) for configs in (destination.configs, source))
    size = plan.offsets * plan.record_bytes // destination.partitions
    is_tighter = own < 0 or limit * destination.partitions < own * len(plan.ranges)
    if 0 <= limit < size and is_tighter and "delete" in destination.configs.get(POLICY, "delete"):
        message = f"the target topic keeps {limit:,} bytes in a partition, and the copy has about {size:,}"
        findings.add(Code.TARGET_EXPIRES_DATA, message, "give --topic-config retention.bytes=-1")
