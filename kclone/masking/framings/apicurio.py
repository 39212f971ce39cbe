"""Apicurio's own framing: a global id or a content id, in headers or after a zero byte.

A Protobuf body may start with its message's simple name, with Confluent's message indexes, or with both.
"""

import functools
import json
from dataclasses import dataclass
from typing import Literal, Protocol

from kclone.errors import NeedsSetting, Reason, Rejected
from kclone.masking.formats.avro.json_form import from_json
from kclone.masking.formats.framing import APICURIO_TYPES
from kclone.masking.formats.varint import write_long
from kclone.masking.framings.reframer import Codecs, Content
from kclone.model.records import Headers, Part

IdKind = Literal["globalId", "contentId"]
_KINDS: tuple[IdKind, ...] = ("globalId", "contentId")
_COORDINATES = ("groupId", "artifactId", "version", "contentHash")
_LONG_BYTES = 8
_LEAST_TAG = 8  # no field has the number 0, so a lower first byte is a count of message indexes


@dataclass(frozen=True)
class ApicurioSettings:
    """Those of its serializers. Where one is None, the target gets the default of its registry's version."""

    use_id: IdKind | None = None
    in_headers: bool | None = None
    id_bytes: int | None = None
    is_json_avro: bool = False
    has_type_ref: bool = True  # the message's name, before a Protobuf body
    has_indexes: bool = False


class ApicurioIds(Protocol):
    is_v3: bool
    side: str

    def id_named(self, kind: IdKind, number: int, subject: str) -> int | None: ...

    def id_at(self, subject: str, group: str, artifact: str, version: str, content_hash: str) -> int | None: ...

    def number_of(self, kind: IdKind, schema_id: int) -> int: ...


def read_id(payload: bytes) -> tuple[int, int] | None:
    """The id that it would name, and where that ends. No id is 0, so four zeros are the start of an 8-byte one."""
    end = 9 if payload.startswith(bytes(5)) else 5
    return (int.from_bytes(payload[1:end]), end) if len(payload) >= end and not payload[0] else None


def type_prefix(name: str) -> bytes:
    """A length-delimited message whose field 1 is the name."""

    def delimited(content: bytes) -> bytes:
        return write_long(len(content) >> 1 ^ -(len(content) & 1)) + content  # which undoes the zigzag

    return delimited(b"\n" + delimited(name.encode()))


class ApicurioFraming:
    def __init__(self, codecs: Codecs, part: Part, ids: ApicurioIds, settings: ApicurioSettings) -> None:
        self._codecs, self._part, self._ids, self._settings = codecs, part, ids, settings
        self._prefix = f"apicurio.{part}."
        self.headers = tuple(self._prefix + name for name in (*_KINDS, *_COORDINATES, "encoding"))
        self._written_kind: IdKind = settings.use_id or ("contentId" if ids.is_v3 else "globalId")
        self._kind = self._written_kind if ids.side == "target" else settings.use_id
        self._type_header = APICURIO_TYPES[part]
        self._id_named = functools.lru_cache(10_000)(lambda kind, number: ids.id_named(kind, number, codecs.subject))
        self._id_at = functools.lru_cache(10_000)(functools.partial(ids.id_at, codecs.subject))
        self._messages, self._frame_of = functools.cache(self._build_messages), functools.cache(self._build_frame)
        self._is_own = functools.cache(lambda n: codecs.subject in codecs.store.subjects_of(n, codecs.subject))

    def unframe(self, payload: bytes, headers: Headers | None) -> Content | None:
        given = {
            name.removeprefix(self._prefix): value
            for name, value in headers or ()
            if value and name.startswith("apicurio.")
        }
        if given.keys() & {*_KINDS, *_COORDINATES}:
            schema_id = self._id_in_headers(given)
            return self._content(schema_id, payload, given) if schema_id else None
        if not (found := read_id(payload)):
            return None
        for kind in [self._kind] if self._kind else _KINDS:
            schema_id = self._id_named(kind, found[0])
            content = self._content(schema_id, payload[found[1] :], given) if schema_id else None
            if content and self._is_surely_framed(content, len(payload)):
                if not self._kind:
                    what = (
                        f"the {self._part}s start with an Apicurio id, and do not say if it is a global or a content id"
                    )
                    hint = "give -X source.apicurio.registry.use-id=globalId or contentId, as their serializer has it"
                    raise NeedsSetting(what, f"{hint}; by default it is globalId in Apicurio 2, and contentId in 3")
                return content
        return None

    def _id_in_headers(self, given: dict[str, bytes]) -> int | None:
        if kind := next((kind for kind in _KINDS if kind in given), None):
            return self._id_named(kind, int.from_bytes(given[kind]))
        return self._id_at(*(given.get(name, b"").decode(errors="replace") for name in _COORDINATES))

    def _is_surely_framed(self, content: Content, size: int) -> bool:
        """Any binary key may start with a zero."""
        if self._is_own(content.schema_id) or size == _LONG_BYTES or self._part is Part.VALUE:
            return size != _LONG_BYTES or self._is_own(content.schema_id)
        return self._codecs.decodes(content)

    def _content(self, schema_id: int, body: bytes, given: dict[str, bytes]) -> Content | None:
        codec, encoding = self._codecs.of(schema_id), given.get("encoding")
        if self._codecs.is_protobuf(schema_id):
            return self._protobuf_content(schema_id, body, given)
        is_json = encoding.upper() == b"JSON" if encoding else self._settings.is_json_avro
        if is_json and self._codecs.store.schema(schema_id, self._codecs.subject).type == "AVRO":
            try:
                return (
                    Content(schema_id, "", from_json(codec.root, json.loads(body), is_strict=True)) if codec else None
                )
            except (ValueError, RecursionError):
                return None
        return Content(schema_id, "", body)

    def _protobuf_content(self, schema_id: int, body: bytes, given: dict[str, bytes]) -> Content | None:
        if not (codec := self._codecs.of(schema_id)):
            return None
        prefixes, names = self._messages(schema_id)
        prefix = next((prefix for prefix in prefixes if body.startswith(prefix)), b"")
        body = body[len(prefix) :]
        if body and body[0] < _LEAST_TAG:
            try:
                root, end = codec.locate(body, 0)
            except Rejected:
                return None
            return Content(schema_id, root.label, body[end:])
        hints = (given.get(name, b"").decode(errors="replace") for name in (self._type_header, "msgType"))
        simple = (hint.replace("$", ".").rpartition(".")[2] for hint in hints)
        name = prefixes.get(prefix) or next((names[hint] for hint in simple if hint in names), None)
        if not name and not (self._settings.has_type_ref or self._settings.has_indexes):
            name = codec.root.label  # Apicurio's deserializer then takes the file's first message
        return Content(schema_id, name, body) if name else None

    def _build_messages(self, schema_id: int) -> tuple[dict[bytes, str], dict[str, str]]:
        """Full names by their prefix, and by their simple name. A top-level message comes before a nested one."""
        codec = self._codecs.of(schema_id)
        names = {name.rpartition(".")[2]: name for name in reversed(codec.record_names() if codec else [])}
        return {type_prefix(simple): name for simple, name in names.items()}, names

    def frame(self, content: Content, headers: Headers) -> tuple[bytes, Headers]:
        names_type = any(name == self._type_header for name, _ in headers)
        head, added = self._frame_of(content.schema_id, content.message, names_type)
        return head + content.body, added

    def _message_prefix(self, schema_id: int, message: str) -> bytes:
        settings, codec, simple = self._settings, self._codecs.of(schema_id), message.rpartition(".")[2]
        if settings.has_type_ref:
            is_named = self._messages(schema_id)[1].get(simple) == message
        else:
            is_named = settings.has_indexes or bool(codec and codec.root.label == message)
        if not codec or not is_named:
            raise Rejected(Reason.BAD_MESSAGE_INDEX, "Apicurio's framing cannot name its Protobuf message")
        prefix = type_prefix(simple) if settings.has_type_ref else b""
        if settings.has_indexes:
            indexes = codec.indexes_of(message)
            prefix += b"\2\0" if indexes == b"\0" else indexes  # Apicurio 3.1 has no short form for the first message
        return prefix

    def _build_frame(self, schema_id: int, message: str, names_type: bool) -> tuple[bytes, Headers]:
        settings, is_v3, kind = self._settings, self._ids.is_v3, self._written_kind
        number, is_protobuf = self._ids.number_of(kind, schema_id), self._codecs.is_protobuf(schema_id)
        prefix = self._message_prefix(schema_id, message) if is_protobuf else b""
        if not (not is_v3 if settings.in_headers is None else settings.in_headers):
            return b"\0" + number.to_bytes(settings.id_bytes or (4 if is_v3 else 8)) + prefix, []
        if names_type and not is_v3:
            prefix = b""  # Apicurio 2.6 writes the header in its place, and then looks for no prefix
        is_avro = self._codecs.store.schema(schema_id, self._codecs.subject).type == "AVRO"
        return prefix, [(self._prefix + kind, number.to_bytes(8)), *[(self._prefix + "encoding", b"BINARY")] * is_avro]
