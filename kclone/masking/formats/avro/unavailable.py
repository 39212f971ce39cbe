"""Debezium's placeholder as Avro encodes it. No encoded value starts with another, so a prefix is enough to know it."""

import itertools

from kclone.maskers.unavailable import AS_BYTES, AS_ITEMS, AS_NUMBERS, is_entry
from kclone.masking.formats.avro.scalars import write_bytes, write_text, writer_for
from kclone.masking.formats.varint import write_long
from kclone.model.fields import UNAVAILABLE, Kind, Node

_TEXT = write_text(UNAVAILABLE)


def unavailable_encodings(node: Node) -> tuple[bytes, ...]:
    """Not for a string, which the actions see for themselves."""
    if node.kind is Kind.MAP and node.items:
        return tuple(_one_block([_TEXT + value]) for value in _as_text(node.items))
    if node.kind is Kind.ARRAY and node.items:
        lists = ((index, items) for index, branch in _branches(node.items) for items in _lists_of(branch))
        return tuple(_one_block([index + item for item in items]) for index, items in lists)
    return (write_bytes(AS_BYTES),) if node.kind is not Kind.NULL and node.native.type == "bytes" else ()


def size_at(encodings: tuple[bytes, ...], data: bytes, position: int) -> int:
    return next(len(encoded) for encoded in encodings if data.startswith(encoded, position))


def _lists_of(item: Node) -> list[list[bytes]]:
    wire_type = item.native.type
    if wire_type == "string":
        return [[write_text(text)] for text in AS_ITEMS]
    if wire_type == "bytes":
        return [[write_bytes(AS_BYTES)]]
    if wire_type in ("int", "long", "float", "double"):
        return [list(map(writer_for(item), AS_NUMBERS))]
    if is_entry(item):
        return [[key + value] for key, value in itertools.product(*(_as_text(field.node) for field in item.fields))]
    return []


def _as_text(node: Node) -> list[bytes]:
    return [index + _TEXT for index, branch in _branches(node) if branch.is_text]


def _branches(node: Node) -> list[tuple[bytes, Node]]:
    """Each type but null, after what is written to choose it."""
    if node.kind is not Kind.UNION:
        return [(b"", branch) for branch in node.alternatives]
    return [(write_long(index), branch) for index, branch in enumerate(node.branches) if branch.kind is not Kind.NULL]


def _one_block(items: list[bytes]) -> bytes:
    return write_long(len(items)) + b"".join(items) + b"\0"
