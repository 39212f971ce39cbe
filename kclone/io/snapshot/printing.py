"""A record as one line of JSON that loses nothing."""

import base64
import functools

from kclone.errors import Rejected, as_rejection
from kclone.masking.formats.plain import as_text, decode_plain
from kclone.masking.kernel.printing import json_printer, one_line
from kclone.masking.records.opening import PayloadOpener
from kclone.masking.rules.decoded import encode_json
from kclone.model.interfaces import SchemaStore
from kclone.model.layout import Layout, Plain
from kclone.model.records import Headers, Part, StoredRecord

_LINE = b'{"topic":%b,"partition":%d,"offset":%d,"timestamp":%d,"key":%b,"value":%b,"headers":%b}\n'


class RecordPrinter:
    """For one topic."""

    def __init__(self, topic: str, layout: Layout, store: SchemaStore) -> None:
        self._topic = encode_json(topic)
        self._key, self._value = (_PayloadPrinter(topic, part, layout, store).print for part in (Part.KEY, Part.VALUE))

    def line(self, stored: StoredRecord) -> bytes:
        partition, offset, timestamp, key, value, headers = stored
        key_text = b"null" if key is None else self._key(key, headers)
        value_text = b"null" if value is None else self._value(value, headers)
        return _LINE % (self._topic, partition, offset, timestamp, key_text, value_text, _headers(headers))


class _PayloadPrinter:
    def __init__(self, topic: str, part: Part, layout: Layout, store: SchemaStore) -> None:
        self._part, self._layout = part, layout[part]
        self._opener = PayloadOpener(store, topic, part, self._layout)
        self._printer = functools.cache(json_printer)

    def print(self, payload: bytes, headers: Headers | None) -> bytes:
        if not self._layout.window_bytes:
            return self._inner(payload, headers)
        inner, window = self._opener.split(payload)
        return b'{"@key":%b,"@window":"%b"}' % (self._inner(inner, headers), base64.b64encode(window))

    def _inner(self, payload: bytes, headers: Headers | None) -> bytes:
        try:
            if (headers or payload[:1] < b"\2") and (frame := self._opener.find(payload, headers)):
                codec = self._opener.codec(frame.id)
                root, body = self._opener.locate(frame, payload, codec)
                return self._printer(codec, root)(body)
        except Exception as error:
            if not isinstance(failure := as_rejection(error), Rejected):
                raise failure from None
            return _in_base64(payload)
        if (
            self._layout.plain in (Plain.INT, Plain.LONG)
            and type(it := decode_plain(self._layout.plain, payload)) is int
        ):
            return b"%d" % it
        if self._part is Part.VALUE or payload.lstrip()[:1] in (b"{", b"["):
            try:
                return one_line(payload)
            except (ValueError, RecursionError):
                pass
        return _as_text(payload)


def _headers(headers: Headers | None) -> bytes:
    if not headers:
        return b"[]"
    pairs = ((encode_json(name), b"null" if content is None else _as_text(content)) for name, content in headers)
    return b"[%b]" % b",".join(b'{"name":%b,"value":%b}' % pair for pair in pairs)


def _as_text(payload: bytes) -> bytes:
    return _in_base64(payload) if (text := as_text(payload)) is None else encode_json(text)


def _in_base64(payload: bytes) -> bytes:
    return b'{"@base64":"%b"}' % base64.b64encode(payload)
