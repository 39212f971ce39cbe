"""AWS Glue's framing: 3, a byte for the compression, the UUID of the schema's version, and the body.

A Protobuf body starts with its message's place among all of the file's, sorted by name.
"""

import functools
import zlib
from typing import Any, Protocol
from uuid import UUID

from kclone.errors import Reason, Rejected
from kclone.limits import MAX_RECORD_BYTES
from kclone.masking.formats.varint import read_long, write_long
from kclone.masking.framings.reframer import Codecs, Content
from kclone.model.records import Headers

_PLAIN, _ZLIB = b"\3\0", b"\3\5"
_HEAD = 18


class GlueIds(Protocol):
    def id_of_version(self, version: UUID) -> int | None: ...

    def version_of(self, schema_id: int) -> UUID: ...


def inflated(data: bytes) -> bytes | None:
    """None if it is damaged, or would be past the limit of a record."""
    stream = zlib.decompressobj()
    try:
        body = stream.decompress(data, MAX_RECORD_BYTES)
    except zlib.error:
        return None
    return body if stream.eof and not stream.unused_data else None


def _read_unsigned(data: bytes) -> tuple[int, int]:
    number, end = read_long(data, 0)
    return number << 1 ^ number >> 63, end


class GlueFraming:
    headers: tuple[str, ...] = ()

    def __init__(self, codecs: Codecs, ids: GlueIds, compresses: bool) -> None:
        self._codecs, self._compresses = codecs, compresses
        self._id_of = functools.lru_cache(10_000)(lambda raw: ids.id_of_version(UUID(bytes=raw)))
        self._head_of = functools.cache(lambda n: (_ZLIB if compresses else _PLAIN) + ids.version_of(n).bytes)

    def unframe(self, payload: bytes, headers: Headers | None) -> Content | None:
        if (
            payload[:2] not in (_PLAIN, _ZLIB)
            or len(payload) < _HEAD
            or not (schema_id := self._id_of(payload[2:_HEAD]))
        ):
            return None
        body = inflated(payload[_HEAD:]) if payload[1] else payload[_HEAD:]
        if body is None or not self._codecs.is_protobuf(schema_id):
            return None if body is None else Content(schema_id, "", body)
        codec: Any = self._codecs.of(schema_id)
        try:
            place, start = _read_unsigned(body)
            name = codec.names_with_entries[place] if codec else ""
        except (ValueError, IndexError):
            return None
        return Content(schema_id, name, body[start:]) if codec and codec.has_message(name) else None

    def frame(self, content: Content, headers: Headers) -> tuple[bytes, Headers]:
        schema_id, message, body = content
        if self._codecs.is_protobuf(schema_id):
            codec: Any = self._codecs.of(schema_id)
            if not codec:
                raise Rejected(Reason.BAD_SCHEMA)
            place = codec.names_with_entries.index(message)
            body = write_long(place >> 1 ^ -(place & 1)) + body  # which undoes the zigzag
        return self._head_of(schema_id) + (zlib.compress(body) if self._compresses else body), []
