"""A topic's settings, and what they mean for a copy."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    value: str
    is_override: bool


def values_of(settings: Mapping[str, Setting] | None) -> dict[str, str]:
    return {key: setting.value for key, setting in (settings or {}).items()}


def compacts(values: Mapping[str, str]) -> bool:
    return "compact" in values.get("cleanup.policy", "")


def overwrites_timestamps(values: Mapping[str, str]) -> bool:
    return values.get("message.timestamp.type") == "LogAppendTime"
