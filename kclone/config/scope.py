"""Parses the range flags and --subset."""

import datetime
import re
from collections.abc import Mapping
from typing import Any

from kclone.errors import UsageError
from kclone.model.ranges import Scope

SCOPE_KEYS = ("since", "until", "last", "offsets", "partitions", "subset")
_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def parse_scope(given: Mapping[str, Any], now: float) -> Scope:
    since, until = (parse_time(flag, given[flag], now) if given.get(flag) else None for flag in ("since", "until"))
    if since is not None and until is not None and since >= until:
        raise UsageError("--since is not before --until", "Swap them.")
    first, end = _offsets(given["offsets"]) if given.get("offsets") else (0, 2**63)
    partitions = _partitions(given["partitions"]) if given.get("partitions") else None
    percent = parse_shares(given.get("subset") or "").get("", 100.0)
    written = repr(
        [*(str(given.get(key) or "") for key in ("since", "until", "last")), first, end, partitions, percent]
    )
    moves = since is not None and since != parse_time("since", given["since"], now + 1)
    return Scope(since, until, given.get("last"), first, end, partitions, percent, written, moves)


def parse_time(flag: str, written: object, now: float) -> int:
    text = str(written).strip()
    if ago := re.fullmatch(r"-?([0-9]{1,9}(?:\.[0-9]+)?)\s*([A-Za-z]+)(?:\s+ago)?", text):
        if ago[2] == "M":
            raise UsageError(f"--{flag} {text} could be minutes or months", "Write minutes as 5m, and months in days.")
        spelt = {"secs": "s", "mins": "m", "hr": "h", "hrs": "h"}.get(ago[2].lower(), ago[2].lower())
        if seconds := next((size for unit, size in _UNITS.items() if unit.startswith(spelt)), None):
            return max(0, int((now - float(ago[1]) * seconds) * 1000))
    if re.match(r"[0-9]{1,2}[./-][0-9]{1,2}[./-][0-9]{2}", text):
        raise UsageError(f"--{flag} {text} could have the day or the month first", "Write it as 2026-01-31.")
    if dated := re.fullmatch(r"([0-9]{4})[./-]([0-9]{1,2})[./-]([0-9]{1,2})(.*?)(?:\s*(?:UTC|GMT))?", text.upper()):
        iso = f"{dated[1]}-{dated[2]:0>2}-{dated[3]:0>2}" + re.sub(r"\s+(?=[+Z-])", "", dated[4])
        try:
            moment = datetime.datetime.fromisoformat(iso)
        except ValueError:
            pass
        else:
            return max(0, int(moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() * 1000))
    raise UsageError(f"--{flag} {text} is not a time", "Write 24h, 7d, 2026-01-31 or 2026-01-31T22:00:00+01:00.")


def _offsets(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{0,18})\s*:\s*([0-9]{0,18})\s*", text)
    first, end = (int(match[1] or 0), int(match[2] or 2**63)) if match else (0, 0)
    if first >= end:
        raise UsageError(f"--offsets {text} is not a range", "Write 100:200 for offsets 100 to 199, or 100: or :200.")
    return first, end


def _partitions(text: object) -> tuple[range, ...]:
    matches = [re.fullmatch(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?", piece) for piece in str(text).split(",")]
    spans = tuple(range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0) for match in matches)
    if not all(spans):
        raise UsageError(f"--partitions {text} is not a list of partitions", "Write it as 0,2,4-7.")
    return spans


def parse_shares(text: object) -> dict[str, float]:
    """By topic name or glob. A share for all topics is under the empty name."""
    items = (item.rpartition("=") for item in re.split(r"(?<=%)\s*,", str(text)) if item.strip())
    return {topic.strip(): _percent(share) for topic, _, share in items}


def _percent(text: object) -> float:
    match = re.fullmatch(r"\s*([0-9]{0,3}\.?[0-9]+)\s*%\s*", str(text))
    if not match or not 0 < float(match[1]) <= 100:
        raise UsageError(
            f"--subset {text} is not a share", "Write it with its percent sign, as in 5%, 0.5% or customers=5%."
        )
    return float(match[1])
