"""Decodes Avro with fastavro."""

import io
from collections.abc import Callable
from typing import Any

import fastavro

from kclone.model.fields import Kind, Node


def decoder_for(node: Node) -> Callable[[bytes], Any]:
    """Walk a value first: fastavro has no limits, and a deep value crashes the process."""
    schema = fastavro.parse_schema(without_logical_types(node, {}))

    def decode(body: bytes) -> Any:
        stream = io.BytesIO(body)
        value = fastavro.schemaless_reader(stream, schema, None, handle_unicode_errors="surrogateescape")
        if stream.read(1):
            raise ValueError
        return value

    return decode


def without_logical_types(node: Node, names: dict[Node, str]) -> Any:
    """The encoding alone: fastavro fails on valid values that Python's dates cannot hold."""
    if node.kind is Kind.NULL:
        return "null"
    if node in names:
        return names[node]
    wire = node.native
    if node.kind is Kind.UNION:
        return [without_logical_types(branch, names) for branch in node.branches]
    if node.items:
        return {
            "type": wire.type,
            "values" if node.keys else "items": without_logical_types(node.items, names),
        }
    if wire.type not in ("record", "enum", "fixed"):
        return wire.type
    named = {"type": wire.type, "name": names.setdefault(node, f"t{len(names)}")}
    if wire.type == "enum":
        return named | {"symbols": [f"s{index}" for index in range(wire.size)]}
    if wire.type == "fixed":
        return named | {"size": wire.size}
    fields = [{"name": field.name, "type": without_logical_types(field.node, names)} for field in node.fields]
    return named | {"fields": fields}
