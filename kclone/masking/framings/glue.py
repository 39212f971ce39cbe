"""AWS Glue's framing: 3, a byte for the compression, the UUID of the schema's version, and the body.

A Protobuf body starts with its message's place among all of the file's, sorted by name. Kafka Streams puts a key's
window after all of that, so a window is never compressed.
"""

import functools
import zlib
from typing import Any, Protocol
from uuid import UUID

from kclone.errors import Reason, Rejected
from kclone.limits import MAX_RECORD_BYTES
from kclone.masking.formats.varint import read_long, write_long
from kclone.masking.formats.windows import WINDOW_SIZES, split_window
from kclone.masking.framings.reframer import Codecs, Content
from kclone.model.records import Headers, Part

_PLAIN, _ZLIB = b"\3\0", b"\3\5"
_HEAD = 18


class GlueIds(Protocol):
    def id_of_version(self, version: UUID) -> int | None: ...

    def version_of(self, schema_id: int) -> UUID: ...


def inflated(data: bytes, may_have_window: bool = False) -> bytes | None:
    """With its window still after it. None if it is damaged, or would be past the limit of a record."""
    stream = zlib.decompressobj()
    try:
        body = stream.decompress(data, MAX_RECORD_BYTES)
    except zlib.error:
        return None
    rest = stream.unused_data
    is_window = may_have_window and len(rest) in WINDOW_SIZES and split_window(data, len(rest))[1]
    return body + rest if stream.eof and (is_window or not rest) else None


def _read_unsigned(data: bytes) -> tuple[int, int]:
    number, end = read_long(data, 0)
    return number << 1 ^ number >> 63, end


class GlueFraming:
    headers: tuple[str, ...] = ()

    def __init__(self, codecs: Codecs, part: Part, ids: GlueIds, compresses: bool) -> None:
        self._codecs, self._is_key, self._compresses = codecs, part is Part.KEY, compresses
        self._id_of = functools.lru_cache(10_000)(lambda raw: ids.id_of_version(UUID(bytes=raw)))
        self._head_of = functools.cache(lambda n: (_ZLIB if compresses else _PLAIN) + ids.version_of(n).bytes)

    def unframe(self, payload: bytes, headers: Headers | None) -> Content | None:
        if (
            payload[:2] not in (_PLAIN, _ZLIB)
            or len(payload) < _HEAD
            or not (schema_id := self._id_of(payload[2:_HEAD]))
        ):
            return None
        body = inflated(payload[_HEAD:], self._is_key) if payload[1] else payload[_HEAD:]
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
        window = b""
        if self._compresses and self._is_key:
            body, window = self._split_window(content)
        if self._codecs.is_protobuf(schema_id):
            codec: Any = self._codecs.of(schema_id)
            if not codec:
                raise Rejected(Reason.BAD_SCHEMA)
            place = codec.names_with_entries.index(message)
            body = write_long(place >> 1 ^ -(place & 1)) + body  # which undoes the zigzag
        return self._head_of(schema_id) + (zlib.compress(body) if self._compresses else body) + window, []

    def _split_window(self, content: Content) -> tuple[bytes, bytes]:
        """Only the schema can say where the inner key ends."""
        splits = [split for size in WINDOW_SIZES if (split := split_window(content.body, size))[1]]
        if splits and not self._codecs.decodes(content):
            for inner, window in splits:
                if self._codecs.decodes(content._replace(body=inner)):
                    return inner, window
        return content.body, b""
