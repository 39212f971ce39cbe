"""A value of any format as JSON, and back. `kclone try` reads and prints that."""

import json
from decimal import Decimal
from typing import Any

import msgspec

from kclone.masking.formats.avro import json_form as avro
from kclone.masking.formats.avro.json_form import Misfit
from kclone.masking.formats.avro.scalars import read_bytes, write_bytes
from kclone.masking.formats.codec import Codec
from kclone.model.fields import Node

encode_json = msgspec.json.Encoder(decimal_format="number").encode


def body_of(codec: Codec, root: Node, text: bytes) -> bytes:
    """Raises Misfit."""
    if codec.schema.type == "AVRO":
        body = avro.from_json(root, json.loads(text, parse_float=Decimal))
        return read_bytes(body, 0)[0] if codec.is_bare_bytes else body
    if codec.schema.type != "PROTOBUF":
        return text
    from google.protobuf import json_format

    try:
        return bytes(
            json_format.Parse(text, _new_message(root), descriptor_pool=root.native.file.pool).SerializeToString()
        )
    except Exception:  # the library's text quotes the value
        raise Misfit(f"the value is not {root.label} in Protobuf's JSON form") from None


def json_of(codec: Codec, root: Node, body: bytes) -> bytes:
    if codec.schema.type == "AVRO":
        return encode_json(avro.to_json(root, write_bytes(body) if codec.is_bare_bytes else body)[0])
    if codec.schema.type != "PROTOBUF":
        return body
    from google.protobuf import json_format

    message = _new_message(root).FromString(body)
    members = json_format.MessageToDict(
        message, True, preserving_proto_field_name=True, descriptor_pool=root.native.file.pool
    )
    return encode_json(_with_numbers(root, members))


def _new_message(root: Node) -> Any:
    from google.protobuf import message_factory

    return message_factory.GetMessageClass(root.native)()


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
