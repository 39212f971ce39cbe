"""Masks a topic's keys, or its values, and gives them the target's schema ids."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from kclone.errors import Reason, Rejected
from kclone.masking.formats import framing
from kclone.masking.formats.codec import Codec, Editor
from kclone.masking.formats.codecs import codec_class, codec_for
from kclone.masking.formats.plain import may_have_fields, plain_editor
from kclone.masking.records.opening import LONG_BYTES, Frame
from kclone.masking.records.schemas import no_fault_of_the_record
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.schema_match import Additions
from kclone.masking.rules.table import Row, row_at
from kclone.model.fields import Node
from kclone.model.layout import Framed
from kclone.model.records import Headers, Part
from kclone.model.schemas import Schema, SchemaError, SchemaId

# (part, the source's id, that id as the record names it) -> the id to write, and the target's schema if its text
# is not the source's
Translate = Callable[[Part, int, SchemaId], tuple[SchemaId, Schema | None]]
UNREADABLE_KEY = "its key cannot be read"


def same_id(part: Part, schema_id: int, named: SchemaId) -> tuple[SchemaId, None]:
    return named, None


class Route(NamedTuple):
    """For the kernel: what becomes of every payload that starts with `head`."""

    head: bytes
    prefix: bytes = b""  # what is written in its place
    is_plain: bool = False  # the table alone says what to do with the rest
    codec: Codec | None = None
    row: Row | None = None  # without one, the rest is copied
    schema_id: int | None = None


class PayloadMasker:
    def __init__(self, spec: MaskingSpec, part: Part, actions: Actions, translate: Translate) -> None:
        self._spec, self._part, self._actions = spec, part, actions
        self.unlisted: set[str] = set()  # the paths that --unlisted applies to, in the schemas met so far
        self._translate = functools.partial(translate, part)
        self._target = functools.cache(self._find_target)
        self._known = known = spec.layout[part]
        self._has_schemas = known.framing is not Framed.NONE
        self.opener = spec.opener(part)
        self._state = spec.start(part)
        self.plain = known.plain
        self.plain_state = plain_state = spec.start(part, tags=False)
        # A tag rule reaches keys too, but should not make kclone refuse the keys that have no schema.
        self.must_be_read = (self._state if part is Part.VALUE else plain_state).live
        # A key in another format could hold the tagged fields, unless a rule applies to the whole key.
        self.hides_tags = known.is_tagged and part is Part.KEY and all(r.is_unlisted for r in plain_state.matched)
        # A payload whose first byte is this or more is copied as it is. Framed ones start with 0 or 1.
        self.verbatim_from = 256 if self.must_be_read or self._has_schemas else 2 * self.opener.looks_at_payloads
        self._edit_plain = plain_editor(known.plain, plain_state, actions) if known.plain else None
        self._editor = functools.cache(self._build_editor)
        self._envelope_editor = functools.lru_cache(256)(
            lambda codec: self._compile(codec, codec.root, plain_state, {})
        )
        # By a payload's first bytes, the fast way through for the ids that need no second look.
        self._routes: dict[bytes, tuple[Editor, int, bytes]] = {}
        self.checked_size = -1 if known.framing is Framed.ALL else LONG_BYTES

    def mask(self, payload: bytes) -> bytes | None:
        """For a record with no schema id in its headers."""
        route = self._routes.get(payload[:5])
        if route and len(payload) != self.checked_size:
            return route[0](payload, route[1], route[2])
        frame = self.opener.find(payload, None)
        if frame is None:
            return self._unframed(payload)
        route = self._editor_of(frame), frame.id_end, self._target(frame.id, frame.named)[0]
        if isinstance(frame.named, int) and self.opener.is_trusted(frame.id, len(payload)):
            self._routes[payload[:5]] = route
        return route[0](payload, route[1], route[2])

    def route(self, payload: bytes) -> Route:
        if payload[0]:
            return self._envelope_route(payload)
        if (schema_id := self.opener.trusted_id(payload)) is None:
            return Route(payload[:5])
        prefix, moved = self._target(schema_id, schema_id)
        if not self._state.live and not moved:
            return Route(payload[:5], prefix, True, schema_id=schema_id)
        spec, part, codec = self._spec, self._part, self.opener.codec(schema_id)
        root, end = codec.locate(payload, 5)
        prefix += moved[root.label] if moved else payload[5:end]
        if not self._state.live:
            return Route(payload[:end], prefix, True, schema_id=schema_id)
        is_plain = self._editor(schema_id, root) is not _refuse_unlisted and not spec.additions(part, codec, schema_id)
        row = row_at(spec.start_of_schema(part, codec, schema_id), root)
        return Route(payload[:end], prefix, is_plain, codec, row, schema_id)

    def _envelope_route(self, payload: bytes) -> Route:
        codec = self.opener.envelope(payload)
        if not codec or not (head := codec.head_of(payload)):
            return Route(b"")
        is_plain, row = self._envelope_editor(codec) is not _refuse_unlisted, row_at(self.plain_state, codec.root)
        return Route(head, b'{"schema":%b,"payload":' % codec.written, is_plain, codec, row)

    def mask_with_headers(self, payload: bytes | None, headers: Headers) -> tuple[bytes | None, Headers]:
        name = framing.id_header(self._part)
        last = max((index for index, (key, _) in enumerate(headers) if key == name), default=None)
        new_header = None
        if last is None or headers[last][1] is None:
            if framing.has_apicurio_header(headers, self._part):
                raise Rejected(Reason.APICURIO_FRAMING)
            payload = payload and self.mask(payload)
        elif (frame := self.opener.find(payload, headers)) is None:
            raise Rejected(Reason.UNKNOWN_SCHEMA)
        else:
            new_id, moved = self._target(frame.id, frame.named)
            if payload is not None and self._state.live:
                payload = self._editor(frame.id, self.opener.locate(frame, payload)[0])(payload, 0, b"")
            new_header = new_id + (
                moved[self.opener.locate(frame, b"")[0].label] if moved else frame.framed[frame.id_end :]
            )
        # Readers ignore the earlier id headers, which still name the source's ids.
        return payload, [
            (key, new_header) if index == last else (key, value)
            for index, (key, value) in enumerate(headers)
            if key != name or index == last
        ]

    @no_fault_of_the_record()
    def _find_target(self, schema_id: int, named: SchemaId) -> tuple[bytes, Mapping[str, bytes] | None]:
        """The id to write, and each Protobuf type's indexes if the target's schema has them elsewhere."""
        try:
            new_id, held = self._translate(schema_id, named)
        except SchemaError:
            raise Rejected(Reason.BAD_SCHEMA) from None
        moved = None
        with contextlib.suppress(Rejected, SchemaError):  # a schema that kclone cannot parse can be copied unmasked
            if held and codec_class(held.type).has_message_indexes:
                moved = self.opener.codec(schema_id).indexes_in(codec_for(held))
        return framing.write_id(new_id), moved

    def _unframed(self, payload: bytes) -> bytes | None:
        reason = framing.why_unreadable(payload)
        if (self.hides_tags and may_have_fields(payload)) or (
            not self.must_be_read and self._has_schemas and self._may_be_unreadable_frame(payload)
        ):
            reason = Reason.UNDECODABLE if self.opener.names_a_schema(payload) else reason
            raise Rejected(reason, f"{UNREADABLE_KEY} ({reason.meaning})" * (self._part is Part.KEY))
        if not self.must_be_read:
            return payload
        if not self._edit_plain or (
            reason is not Reason.NOT_FRAMED and (self._part is Part.VALUE or self._has_schemas)
        ):
            raise Rejected(reason)
        if codec := self.opener.envelope(payload):
            return self._envelope_editor(codec)(payload, 0, b"")
        return self._edit_plain(payload)

    def _may_be_unreadable_frame(self, payload: bytes) -> bool:
        """If such a payload were copied, its id would name another schema on the target, and no tag would apply."""
        known, size = self._known, len(payload)
        if framing.why_unreadable(payload) in (Reason.GLUE_FRAMING, Reason.SINGLE_OBJECT):
            return not known.is_binary or self._part is Part.VALUE  # of random keys, 3 in 65,536 start so
        if self._part is Part.VALUE and size != LONG_BYTES and framing.read_id(payload):
            return True
        return not known.is_binary and not (known.has_longs and size == LONG_BYTES) and framing.may_be_framed(payload)

    def _editor_of(self, frame: Frame) -> Editor:
        schema_id, is_masked, moved = frame.id, self._state.live, self._target(frame.id, frame.named)[1]
        if not is_masked and not moved:
            return _copy_body
        codec = self.opener.codec(schema_id)
        if not codec.has_message_indexes:
            return self._editor(schema_id, codec.root)

        first = functools.cache(lambda: self._editor(schema_id, codec.root))

        def edit_message(payload: bytes, start: int, prefix: bytes) -> bytes:
            if not moved and payload[start : start + 1] == b"\0":  # nearly every record holds its file's first message
                return first()(payload, start + 1, prefix + b"\0")
            root, end = codec.locate(payload, start)
            edit = self._editor(schema_id, root) if is_masked else _copy_body
            return edit(payload, end, prefix + (moved[root.label] if moved else payload[start:end]))

        return edit_message

    @no_fault_of_the_record()
    def _build_editor(self, schema_id: int, root: Node) -> Editor:
        spec, part, codec = self._spec, self._part, self.opener.codec(schema_id)
        try:
            state, additions = spec.start_of_schema(part, codec, schema_id), spec.additions(part, codec, schema_id)
            return self._compile(codec, root, state, additions)
        except SchemaError:
            raise Rejected(Reason.BAD_SCHEMA) from None

    def _compile(self, codec: Codec, root: Node, state: MatchState, additions: Additions) -> Editor:
        unlisted = self._spec.unlisted_paths(self._part, root, state)
        self.unlisted.update(unlisted)
        if unlisted and self._spec.unlisted == "fail":
            return _refuse_unlisted
        return codec.editor(row_at(state, root), self._actions, additions)


def _refuse_unlisted(payload: bytes, start: int, prefix: bytes) -> bytes:
    raise Rejected(Reason.UNLISTED)


def _copy_body(payload: bytes, start: int, prefix: bytes) -> bytes:
    return prefix + payload[start:]
