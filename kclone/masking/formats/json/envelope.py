"""Kafka Connect's JSON with `schemas.enable=true`: each key and value is `{"schema": …, "payload": …}`.

The Connect schema is turned into a JSON Schema, so the payload is matched, masked and checked like any other.
"""

import functools
import json
import re
from decimal import Decimal
from typing import Any, Literal

import msgspec

from kclone.errors import Reason, Rejected
from kclone.masking.formats.connect import BASE64, DECIMAL
from kclone.masking.formats.json.codec import JsonCodec
from kclone.model.fields import Node
from kclone.model.schemas import Schema, SchemaError

_BEFORE_SCHEMA, _BEFORE_PAYLOAD = re.compile(rb'\{\s*"schema"\s*:\s*'), re.compile(rb'\s*,\s*"payload"\s*:')
_JSON_TYPES = {
    **dict.fromkeys(("int8", "int16", "int32", "int64"), "integer"),
    **dict.fromkeys(("float", "double"), "number"),
    **{
        "boolean": "boolean",
        "string": "string",
        "bytes": "string",
        "array": "array",
        "map": "object",
        "struct": "object",
    },
}


class ConnectSchema(msgspec.Struct, forbid_unknown_fields=True):
    """No rule reaches into it, so anything that Connect itself would not write makes the record plain JSON."""

    type: Literal[
        "int8", "int16", "int32", "int64", "float", "double", "boolean", "string", "bytes", "array", "map", "struct"
    ]
    optional: bool = False
    name: str | None = None
    version: int | None = None
    doc: str | None = None
    parameters: dict[str, str] | None = None
    default: Any = None
    field: str = ""
    fields: list["ConnectSchema"] = []
    items: "ConnectSchema | None" = None
    keys: "ConnectSchema | None" = None
    values: "ConnectSchema | None" = None

    def as_json_schema(self) -> dict[str, Any]:
        json_type = _JSON_TYPES[self.type]
        found: dict[str, Any] = {"title": self.name, "default": self.default, "description": self.doc}
        found |= {"connect.type": self.type, "connect.parameters": self.parameters}
        if self.type == "struct":
            found["properties"] = {member.field: member.as_json_schema() for member in self.fields}
        elif self.items:
            found["items"] = self.items.as_json_schema()
        elif self.keys and self.values and self.keys.type == "string":
            found["additionalProperties"] = self.values.as_json_schema()
        elif self.keys and self.values:  # a list of pairs
            pair = {"type": "array", "items": [self.keys.as_json_schema(), self.values.as_json_schema()]}
            json_type, found["items"] = "array", pair
        found["type"] = [json_type, "null"] if self.optional else json_type
        return {keyword: value for keyword, value in found.items() if value is not None}

    def takes(self, value: Any) -> bool:
        """Whether Connect's JsonConverter would read it. Verify uses this, and not the JSON Schema."""
        if value is None:
            return self.optional or self.default is not None
        if self.type == "struct":
            return isinstance(value, dict) and all(member.takes(value.get(member.field)) for member in self.fields)
        if self.items:
            return isinstance(value, list) and all(map(self.items.takes, value))
        if (keys := self.keys) and (values := self.values):
            pairs = value.items() if isinstance(value, dict) else value if isinstance(value, list) else [()]
            return all(
                isinstance(pair, tuple | list) and len(pair) == 2 and keys.takes(pair[0]) and values.takes(pair[1])
                for pair in pairs
            )
        if self.type == "bytes" and isinstance(value, str):
            return bool(BASE64.fullmatch(value)) and bool(value or self.name != DECIMAL)
        if self.type.startswith("int"):
            return type(value) is int and abs(value + (value < 0)) < 2 ** (int(self.type[3:]) - 1)
        is_number = self.type in ("float", "double") or self.name == DECIMAL
        return type(value) in ((int, Decimal, str) if is_number else (bool,) if self.type == "boolean" else (str,))


class _Envelope(msgspec.Struct, forbid_unknown_fields=True):
    schema: msgspec.Raw
    payload: msgspec.Raw


class EnvelopeCodec(JsonCodec):
    format_name = "Connect JSON"

    def __init__(self, written: bytes) -> None:
        self.written, self.connect_schema = written, msgspec.json.decode(written, type=ConnectSchema)
        document = {"type": "object", "properties": {"schema": {}, "payload": self.connect_schema.as_json_schema()}}
        super().__init__(Schema("JSON", json.dumps(document)))
        self.root.alternatives[0].fields[0].is_metadata = True

    def head_of(self, envelope: bytes) -> bytes:
        """All that comes before its payload. Empty unless the schema comes first."""
        start = _BEFORE_SCHEMA.match(envelope)
        if not start or not envelope.startswith(self.written, start.end()):
            return b""
        end = _BEFORE_PAYLOAD.match(envelope, start.end() + len(self.written))
        return envelope[: end.end()] if end else b""

    def record_names(self) -> list[str]:
        return [self.connect_schema.name or ""]

    def decode(self, root: Node, body: bytes) -> Any:
        return {"payload": super().decode(root, body)["payload"]}


def envelope_codec(payload: bytes) -> EnvelopeCodec | None:
    """None for anything but an envelope."""
    if b'"payload"' not in payload:
        return None
    try:
        return _codec(bytes(_decode_envelope(payload).schema))
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None


def payload_of(envelope: bytes) -> bytes:
    return bytes(_decode_envelope(envelope).payload)


@functools.lru_cache(256)
def _codec(written: bytes) -> EnvelopeCodec:
    try:
        return EnvelopeCodec(written)
    except SchemaError:
        raise Rejected(Reason.BAD_SCHEMA) from None


_decode_envelope = msgspec.json.Decoder(_Envelope).decode
