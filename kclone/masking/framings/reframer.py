"""Changes whole batches between a side's own framings and Confluent's, which is all that the rest of kclone knows."""

import functools
from collections.abc import Callable
from typing import NamedTuple, Protocol

from kclone.errors import Rejected
from kclone.masking.formats import framing
from kclone.masking.formats.avro.scalars import read_bytes, write_bytes
from kclone.masking.formats.codec import Codec
from kclone.masking.formats.codecs import codec_for
from kclone.model.interfaces import SchemaStore
from kclone.model.records import UNREADABLE_HEADERS, Batch, Headers, Part, Reframed
from kclone.model.schemas import VENDOR_IDS, SchemaError


class Content(NamedTuple):
    """A key or value without its framing."""

    schema_id: int
    message: str  # for Protobuf, the type's full name
    body: bytes


class Framing(Protocol):
    """For one topic's keys, or its values."""

    headers: tuple[str, ...]  # those that belong to it

    def unframe(self, payload: bytes, headers: Headers | None) -> Content | None:
        """None if it is not in this framing, is damaged, or names an unknown schema. It then stays as it is."""

    def frame(self, content: Content, headers: Headers) -> tuple[bytes, Headers]:
        """Also gives the headers to add to the record's."""


class Codecs:
    """Of one subject's schemas."""

    def __init__(self, store: SchemaStore, subject: str) -> None:
        self.store, self.subject = store, subject
        self.of = functools.cache(self._parse)

    def _parse(self, schema_id: int) -> Codec | None:
        """None for a schema that kclone cannot read. Unless that is Protobuf, its records can be copied unmasked."""
        try:
            return codec_for(self.store.schema(schema_id, self.subject))
        except SchemaError:
            return None

    def decodes(self, content: Content) -> bool:
        if not (codec := self.of(content.schema_id)):
            return False
        try:
            codec.decode(codec.locate(codec.indexes_of(content.message), 0)[0], content.body)
        except Exception:
            return False
        return True

    def is_protobuf(self, schema_id: int) -> bool:
        codec = self.of(schema_id)
        return codec.has_message_indexes if codec else self.store.schema(schema_id, self.subject).type == "PROTOBUF"


class Reframer:
    """`framing_for` gives None for the keys or values that are in Confluent's framing already."""

    def __init__(self, store: SchemaStore, framing_for: Callable[[Codecs, Part], Framing | None]) -> None:
        def build(topic: str) -> list[_Column]:
            codecs = {part: Codecs(store, f"{topic}-{part}") for part in (Part.KEY, Part.VALUE)}
            return [_Column(part, it, own) for part, it in codecs.items() if (own := framing_for(it, part))]

        self._columns = functools.cache(build)

    def from_wire(self, topic: str, batch: Batch) -> None:
        for column in self._columns(topic):
            column.from_wire(batch)

    def to_wire(self, topic: str, batch: Batch) -> dict[int, Rejected]:
        """Gives, by index, the records that cannot be framed."""
        return {index: why for column in self._columns(topic) for index, why in column.to_wire(batch).items()}


class _Column:
    def __init__(self, part: Part, codecs: Codecs, own: Framing) -> None:
        self._part, self._codecs, self._framing = part, codecs, own
        self._head = functools.cache(self._build_head)
        self._is_known = functools.lru_cache(10_000)(lambda named: codecs.store.id_of(named, codecs.subject))

    def _build_head(self, schema_id: int, message: str) -> tuple[bytes, bool]:
        codec = self._codecs.of(schema_id)
        return framing.write_id(schema_id) + (codec.indexes_of(message) if codec else b""), bool(
            codec and codec.is_bare_bytes
        )

    def from_wire(self, batch: Batch) -> None:
        is_key, own, unframe = self._part is Part.KEY, self._framing.headers, self._framing.unframe
        payloads = batch.keys if is_key else batch.values
        for index, (payload, headers) in enumerate(zip(payloads, batch.headers, strict=True)):
            if headers is UNREADABLE_HEADERS or (payload is None and not headers):
                continue
            if payload is not None:
                if not (content := unframe(payload, headers)):
                    continue
                head, lacks_length = self._head(content.schema_id, content.message)
                payloads[index] = framed = head + (_without_length(content.body) if lacks_length else content.body)
                if is_key:
                    payloads[index] = Reframed.of(framed, payload, [item for item in headers or () if item[0] in own])
            if headers and own:
                batch.headers[index] = [item for item in headers if item[0] not in own] or None

    def to_wire(self, batch: Batch) -> dict[int, Rejected]:
        payloads, name, rejections = (
            batch.keys if self._part is Part.KEY else batch.values,
            framing.id_header(self._part),
            {},
        )
        for index, (payload, headers) in enumerate(zip(payloads, batch.headers, strict=True)):
            in_header = framing.id_in_headers(headers, self._part) if headers else None
            framed = (in_header + (payload or b"")) if in_header else payload or b""
            schema_id = int.from_bytes(framed[1:5]) if framed[:1] == b"\0" else 0
            if schema_id < VENDOR_IDS.start or not self._is_known(schema_id):
                continue
            added: Headers = []
            try:
                if payload is not None:
                    payloads[index], added = self._framing.frame(self._content(schema_id, framed), headers or [])
            except Rejected as rejection:
                rejections[index] = rejection
            if added or in_header:
                batch.headers[index] = [item for item in headers or () if item[0] != name] + added or None
        return rejections

    def _content(self, schema_id: int, framed: bytes) -> Content:
        codec = self._codecs.of(schema_id)
        if codec and codec.has_message_indexes:
            root, start = codec.locate(framed, 5)
            return Content(schema_id, root.label, framed[start:])
        return Content(schema_id, "", write_bytes(framed[5:]) if codec and codec.is_bare_bytes else framed[5:])


def _without_length(body: bytes) -> bytes:
    try:
        return read_bytes(body, 0)[0]
    except (ValueError, IndexError):
        return body
