"""Confluent field tags that are kept in a schema's metadata, as a map from path pattern to tags."""

import re
from collections import Counter, deque
from typing import Any

import re2

from kclone.formats.schema import Codec

_WILDCARDS = {"**": ".*", "*": "[^.]*", "?": "[^.]"}
_PATHS_PER_TYPE = 32


def apply_metadata_tags(codec: Codec) -> None:
    """A pattern names `full.Record.field` in Avro and Protobuf, and `$.path.field` in JSON Schema."""
    patterns = [
        (_compile(pattern), frozenset(tags))
        for schema in codec.schema.closure()
        for pattern, tags in ((schema.metadata or {}).get("tags") or {}).items()
    ]
    pending = deque((root, "$") for root in codec.roots(()) if patterns)
    visits: Counter[object] = Counter()
    while pending:
        node, path = pending.popleft()
        visits[node] += 1
        if visits[node] > _PATHS_PER_TYPE:
            continue
        pending.extend((inner, path) for inner in (*node.branches, node.items) if inner)
        for field in node.fields:
            pending.append((field.node, f"{path}.{field.name}"))
            for pattern, tags in patterns:
                if pattern.fullmatch(field.full_name or f"{path}.{field.name}"):
                    field.tags |= tags


def _compile(pattern: str) -> Any:
    pieces = re.split(r"(\*\*|\*|\?)", re.sub(r"\[[^\]]*\]", "", pattern).lstrip("."))
    # A record may be named without its namespace.
    return re2.compile(r"(?:.*\.)?" + "".join(_WILDCARDS.get(piece) or re2.escape(piece) for piece in pieces))
