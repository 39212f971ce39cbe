"""Rewrites a topic's keys, or its values."""

import functools
from collections.abc import Callable

from kclone.errors import Reason, Rejected
from kclone.fields import Node
from kclone.formats import framing
from kclone.formats.framing import Headers, SchemaId
from kclone.formats.plain import plain_editor
from kclone.formats.schema import Editor, SchemaError
from kclone.records.frames import LONG_BYTES, Frame, Frames
from kclone.records.layout import Framing, Layout
from kclone.registry.client import RegistryReader
from kclone.rules.masking import Masking
from kclone.rules.paths import Part

# (part, the source's id, that id as the record names it) -> the id to write
Translate = Callable[[Part, int, SchemaId], SchemaId]


def same_id(part: Part, schema_id: int, named: SchemaId) -> SchemaId:
    return named


class PayloadRewriter:
    def __init__(
        self,
        layout: Layout,
        part: Part,
        registry: RegistryReader | None,
        masking: Masking,
        translate: Translate,
    ) -> None:
        self._layout, self._part, self._masking = layout, part, masking
        self._translate = functools.cache(functools.partial(translate, part))
        self._has_schemas = layout.parts[part].framing is not Framing.NONE
        self.frames = Frames(registry, layout.topic, part, layout.parts[part])
        self._cursor = layout.cursor(part)
        plain_cursor = layout.cursor(part, tags=False)
        # A tag rule reaches keys too, but should not make kclone refuse the keys that have no schema.
        self.must_be_read = (self._cursor if part is Part.VALUE else plain_cursor).live
        self.is_verbatim = not self.must_be_read and not self._has_schemas
        plain = layout.parts[part].plain
        self._edit_plain = plain_editor(plain, plain_cursor, masking) if plain else None
        self._editor = functools.cache(self._build_editor)
        # By a payload's first bytes, the fast way through for the ids that need no second look.
        self._routes: dict[bytes, tuple[Editor, int, bytes]] = {}
        self._checked_size = -1 if layout.parts[part].framing is Framing.ALL else LONG_BYTES

    def rewrite(self, payload: bytes) -> bytes | None:
        """For a record with no schema id in its headers."""
        route = self._routes.get(payload[:5])
        if route and len(payload) != self._checked_size:
            return route[0](payload, route[1], route[2])
        frame = self.frames.find(payload, None)
        if frame is None:
            return self._unframed(payload)
        route = self._route(frame), frame.id_end, self._new_id(frame)
        if isinstance(frame.named, int) and self.frames.is_trusted(frame.id, len(payload)):
            self._routes[payload[:5]] = route
        return route[0](payload, route[1], route[2])

    def rewrite_with_headers(self, payload: bytes | None, headers: Headers) -> tuple[bytes | None, Headers]:
        name = framing.id_header(self._part)
        last = max((index for index, (key, _) in enumerate(headers) if key == name), default=None)
        new_header = None
        if last is None or headers[last][1] is None:
            if framing.has_apicurio_header(headers, self._part):
                raise Rejected(Reason.APICURIO_FRAMING)
            payload = payload and self.rewrite(payload)
        elif (frame := self.frames.find(payload, headers)) is None:
            raise Rejected(Reason.UNKNOWN_SCHEMA)
        else:
            if payload is not None and self._cursor.live:
                payload = self._editor(frame.id, self.frames.locate(frame, payload)[0])(payload, 0, b"")
            new_header = self._new_id(frame) + frame.framed[frame.id_end :]
        # Readers ignore the earlier id headers, which still name the source's ids.
        return payload, [
            (key, new_header) if index == last else (key, value)
            for index, (key, value) in enumerate(headers)
            if key != name or index == last
        ]

    def body(self, payload: bytes, headers: Headers | None) -> bytes:
        """Without the schema id, which differs between versions and registries."""
        frame = self.frames.find(payload, headers)
        return payload if frame is None or frame.in_header else payload[frame.id_end :]

    def _new_id(self, frame: Frame) -> bytes:
        try:
            return framing.write_id(self._translate(frame.id, frame.named))
        except SchemaError:
            raise Rejected(Reason.BAD_SCHEMA) from None

    def _unframed(self, payload: bytes) -> bytes | None:
        is_value, looks_framed = self._part is Part.VALUE, framing.read_id(payload) is not None
        if not self.must_be_read:
            # Copied as it is, an id that the source does not know would name some other schema on the target.
            if is_value and self._has_schemas and looks_framed and len(payload) != LONG_BYTES:
                raise Rejected(framing.why_unreadable(payload))
            return payload
        reason = framing.why_unreadable(payload)
        if not self._edit_plain or (reason is not Reason.NOT_FRAMED and (is_value or self._has_schemas)):
            raise Rejected(reason)
        return self._edit_plain(payload)

    def _route(self, frame: Frame) -> Editor:
        if not self._cursor.live:
            return _copy_body
        codec, schema_id = self.frames.codec(frame.id), frame.id
        if not codec.has_message_indexes:
            return self._editor(schema_id, codec.root)

        first = functools.cache(lambda: self._editor(schema_id, codec.root))

        def edit_message(payload: bytes, start: int, prefix: bytes) -> bytes:
            if payload[start : start + 1] == b"\0":  # nearly every record holds its file's first message
                return first()(payload, start + 1, prefix + b"\0")
            root, end = codec.locate(payload, start)
            return self._editor(schema_id, root)(payload, end, prefix + payload[start:end])

        return edit_message

    def _build_editor(self, schema_id: int, root: Node) -> Editor:
        codec, unlisted = self.frames.codec(schema_id), self._layout.unlisted_paths(self._part, root)
        self._masking.unlisted.update(unlisted)
        if unlisted and self._layout.unlisted == "fail":
            return _refuse_unlisted
        try:
            return codec.editor(root, self._cursor, self._masking, self._layout.additions(self._part, codec))
        except SchemaError:
            raise Rejected(Reason.BAD_SCHEMA) from None


def _refuse_unlisted(payload: bytes, start: int, prefix: bytes) -> bytes:
    raise Rejected(Reason.UNLISTED)


def _copy_body(payload: bytes, start: int, prefix: bytes) -> bytes:
    return prefix + payload[start:]
