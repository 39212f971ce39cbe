"""Results as JSON."""

import msgspec

from kclone.report.model import Preflight, Report


def to_json(result: Preflight | Report) -> str:
    return msgspec.json.format(msgspec.json.encode(result), indent=2).decode() + "\n"
