"""A message in Protobuf's JSON form, and back."""

from typing import Any

from google.protobuf import json_format, message_factory

from kclone.masking.formats.codec import Misfit
from kclone.masking.rules.decoded import encode_json
from kclone.model.fields import Node


def from_json(root: Node, text: bytes) -> bytes:
    message = message_factory.GetMessageClass(root.native)()
    try:
        return bytes(json_format.Parse(text, message, descriptor_pool=root.native.file.pool).SerializeToString())
    except Exception:  # the library's text quotes the value
        raise Misfit(f"the value is not {root.label} in Protobuf's JSON form") from None


def to_json(root: Node, body: bytes) -> bytes:
    message, pool = message_factory.GetMessageClass(root.native).FromString(body), root.native.file.pool
    members = json_format.MessageToDict(message, True, preserving_proto_field_name=True, descriptor_pool=pool)
    return encode_json(_with_numbers(root, members))


def _with_numbers(node: Node, value: Any) -> Any:
    """Protobuf's JSON writes a 64-bit integer as text, and no other format here does."""
    inner = next(iter(node.alternatives), node)
    if isinstance(value, list) and inner.items:
        return [_with_numbers(inner.items, item) for item in value]
    if isinstance(value, dict):
        nodes = {field.name: field.node for field in inner.fields}
        return {
            name: _with_numbers(at, item) if (at := nodes.get(name, inner.items)) else item
            for name, item in value.items()
        }
    return int(value) if inner.label in ("int64", "uint64") and isinstance(value, str) else value
