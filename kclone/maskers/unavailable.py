"""Debezium's placeholder for a large column that an update did not change, in each type that a column can have.

No action changes it. A sink would otherwise overwrite the column with the result.
"""

import base64
import hashlib
import uuid
from typing import Any

from kclone.model.fields import UNAVAILABLE, Kind, Node

AS_BYTES = UNAVAILABLE.encode()
AS_NUMBERS = list(AS_BYTES)  # a list of numbers has one for each byte
AS_MAP = {UNAVAILABLE: UNAVAILABLE}
AS_ENTRY = {"key": UNAVAILABLE, "value": UNAVAILABLE}  # where a map is written as a list
AS_ITEMS = (
    UNAVAILABLE,
    base64.b64encode(AS_BYTES).decode(),  # bytes, in JSON
    str(uuid.UUID(bytes=hashlib.md5(AS_BYTES, usedforsecurity=False).digest(), version=3)),  # in a list of UUIDs
)
AS_TEXTS = frozenset((*AS_ITEMS, f'{{"{UNAVAILABLE}":"{UNAVAILABLE}"}}'))  # the last is an hstore, as JSON
_ONLY_ITEMS = (*AS_ITEMS, AS_BYTES, AS_ENTRY, [UNAVAILABLE, UNAVAILABLE])


def is_unavailable(value: Any) -> bool:
    """For a decoded value."""
    kind = type(value)
    if kind is str:
        return value in AS_TEXTS
    if kind is list:
        return value[0] in _ONLY_ITEMS if len(value) == 1 else value == AS_NUMBERS
    return bool(value == (AS_MAP if kind is dict else AS_BYTES))


def may_be_unavailable(node: Node) -> bool:
    """Whether a value of this type can be the placeholder in another form than text."""
    if node.kind in (Kind.ARRAY, Kind.MAP) and node.items:
        return any(item.kind is not Kind.RECORD or is_entry(item) for item in node.items.alternatives)
    return node.is_bytes


def is_entry(record: Node) -> bool:
    return [field.name for field in record.fields] == [*AS_ENTRY]
