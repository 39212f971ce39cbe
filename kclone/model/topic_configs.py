"""A topic's configs, and what they mean for a copy."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

POLICY = "cleanup.policy"
DELETABLE = "compact,delete"  # a broker deletes no record of a topic that is only compacted
NO_LIMIT = 2**63 - 1
PAST_LIMIT, FUTURE_LIMIT = "message.timestamp.before.max.ms", "message.timestamp.after.max.ms"
LIMIT_BOTH_WAYS = "message.timestamp.difference.max.ms"  # the only one before Kafka 3.6, and gone in 4.0
# Copied even where the source only inherits them, since the target's brokers may have other defaults.
ALWAYS_COPIED = ("cleanup.policy", "retention.ms", "max.message.bytes")
# Replication, storage and vendor configs belong to a cluster, not to its data, so they are never copied.
COPIED_IF_SET = (
    *("retention.bytes", "delete.retention.ms", "min.compaction.lag.ms", "max.compaction.lag.ms"),
    "min.cleanable.dirty.ratio",
)


@dataclass(frozen=True)
class TopicConfig:
    value: str
    is_override: bool  # set on the topic, and not inherited from the broker


def values_of(configs: Mapping[str, TopicConfig] | None) -> dict[str, str]:
    return {key: config.value for key, config in (configs or {}).items()}


def compacts(values: Mapping[str, str]) -> bool:
    return "compact" in values.get("cleanup.policy", "")


def overwrites_timestamps(values: Mapping[str, str]) -> bool:
    return values.get("message.timestamp.type") == "LogAppendTime"


def accepted_timestamps(values: Mapping[str, str]) -> tuple[int, int]:
    """The earliest and the latest timestamp that the topic takes right now."""
    limits = (int(values.get(name, NO_LIMIT)) for name in (PAST_LIMIT, FUTURE_LIMIT))
    past, future = (limit if limit != NO_LIMIT else int(values.get(LIMIT_BOTH_WAYS, NO_LIMIT)) for limit in limits)
    now = int(time.time() * 1000)
    return max(1, now - past), now + future


def is_same_value(one: str, other: str) -> bool:
    """A broker may give a value back in another form."""
    try:
        return Decimal(one) == Decimal(other)
    except InvalidOperation:
        return one.lower().replace(" ", "") == other.lower().replace(" ", "")
