"""Opens a key or a value: takes off its window, and finds its schema, in its framing or in Connect's envelope.

Any bytes that start with zero look framed: the long 117440512 reads as schema 7. So an id counts only if it is
known to belong to this topic, or if the rest decodes under its schema.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from kclone.errors import Reason, Rejected, as_rejection
from kclone.masking.formats import framing
from kclone.masking.formats.codec import Codec
from kclone.masking.formats.codecs import codec_for
from kclone.masking.formats.json.envelope import EnvelopeCodec, envelope_codec
from kclone.masking.formats.plain import decode_plain
from kclone.masking.formats.windows import split_window
from kclone.masking.records.schemas import no_fault_of_the_record
from kclone.masking.records.subjects import conventional_subject
from kclone.masking.rules.decoded import UNKNOWN
from kclone.model.fields import Node
from kclone.model.interfaces import SchemaStore
from kclone.model.layout import Framed, PartLayout, Plain
from kclone.model.records import Headers, Part
from kclone.model.schemas import SchemaError, SchemaId

LONG_BYTES = 8


class Frame(NamedTuple):
    named: SchemaId  # as the record has it
    id: int
    framed: bytes  # the payload, or the header that holds the id
    id_end: int
    in_header: bool


class Content(NamedTuple):
    """A payload, decoded with its format's own library."""

    value: Any
    root: Node = UNKNOWN
    codec: Codec | None = None
    schema_id: int = 0  # 0 for an envelope, and for a payload with no schema


class PayloadOpener:
    def __init__(
        self,
        registry: SchemaStore | None,
        topic: str,
        part: Part,
        layout: PartLayout,
        reads_envelopes: bool = False,
        is_indexed_as_java: Callable[[int], bool] = lambda _: False,
    ) -> None:
        self._is_indexed_as_java, self._subject = is_indexed_as_java, f"{topic}-{part}"
        # Even where the sample had no framed payload, a later one may be.
        self.looks_at_payloads = bool(registry) and (layout.framing is not Framed.NONE or not layout.is_binary)
        self._registry, self._topic, self._part, self._layout = registry, topic, part, layout
        self._known_ids, self.reads_envelopes = layout.schema_ids, reads_envelopes
        self._codecs: dict[int, Codec | None] = {}
        self._trusted: dict[bytes, int] = {}  # by their first bytes, the ids that need no second look

    def split(self, payload: bytes) -> tuple[bytes, bytes]:
        """The inner key and its window, if it has one. The other methods take what is inside."""
        return split_window(payload, self._layout.window_bytes)

    def find(self, payload: bytes | None, headers: Headers | None) -> Frame | None:
        """None for a payload that is not framed."""
        if self._registry is None:
            return None
        if (
            payload
            and not headers
            and (trusted := self._trusted.get(payload[:5]))
            and self.is_trusted(trusted, len(payload))
        ):
            return Frame(trusted, trusted, payload, 5, False)
        if framing.has_apicurio_header(headers, self._part):
            raise Rejected(Reason.APICURIO_FRAMING)
        header = framing.id_in_headers(headers, self._part)
        framed = header if header is not None else payload if self.looks_at_payloads else None
        found = framing.read_id(framed) if framed else None
        schema_id = self._id_of(found[0]) if found else None
        if not framed or not found or schema_id is None:
            if header is not None:
                raise Rejected(Reason.UNKNOWN_SCHEMA)
            return None
        frame = Frame(found[0], schema_id, framed, found[1], header is not None)
        if frame.in_header:
            return frame
        if self.is_trusted(schema_id, len(framed)):
            if frame.named == schema_id:
                self._trusted[framed[:5]] = schema_id
            return frame
        is_known = schema_id in self._known_ids
        if len(framed) == LONG_BYTES and not is_known:
            is_known = bool(conventional_subject(self._registry, self._topic, self._part, schema_id))
        if len(framed) == LONG_BYTES and not is_known:
            return None
        try:
            self.read(framed, frame)
        except Rejected:
            if self._part is Part.VALUE and len(framed) != LONG_BYTES and self._layout.framing is not Framed.NONE:
                raise
            return None
        return frame

    def trusted_id(self, payload: bytes) -> int | None:
        """The id that it starts with, if that needs no second look."""
        found = framing.read_id(payload) if self.looks_at_payloads else None
        schema_id = self._id_of(found[0]) if found else None
        return schema_id if found and schema_id == found[0] and self.is_trusted(found[0], len(payload)) else None

    def names_a_schema(self, payload: bytes) -> bool:
        found = framing.read_id(payload)
        return bool(found and self._id_of(found[0]))

    @no_fault_of_the_record()
    def _id_of(self, named: SchemaId) -> int | None:
        return self._registry.id_of(named, self._subject) if self._registry else None

    def is_trusted(self, schema_id: SchemaId, size: int) -> bool:
        return schema_id in self._known_ids and (size != LONG_BYTES or self._layout.framing is Framed.ALL)

    def codec(self, schema_id: int) -> Codec:
        if schema_id not in self._codecs:
            assert self._registry
            try:
                with no_fault_of_the_record():
                    self._codecs[schema_id] = codec_for(self._registry.schema(schema_id, self._subject))
            except SchemaError:
                self._codecs[schema_id] = None
        if codec := self._codecs[schema_id]:
            return codec
        raise Rejected(Reason.BAD_SCHEMA)

    def locate(self, frame: Frame, payload: bytes, codec: Codec | None = None) -> tuple[Node, bytes]:
        """The record's type, and its body."""
        codec = codec or self.codec(frame.id)
        as_java = codec.has_message_indexes and self._is_indexed_as_java(frame.id)
        root, end = codec.locate(frame.framed, frame.id_end, as_java)
        return root, payload if frame.in_header else payload[end:]

    def body(self, payload: bytes, headers: Headers | None) -> bytes:
        """Without the schema id, which differs between versions and registries."""
        frame = self.find(payload, headers)
        return payload if frame is None or frame.in_header else payload[frame.id_end :]

    def envelope(self, payload: bytes) -> EnvelopeCodec | None:
        """For a payload that is not framed."""
        return envelope_codec(payload) if self.reads_envelopes else None

    def read(self, payload: bytes, frame: Frame | None, codec: Codec | None = None) -> Content:
        """`frame` is what `find` gave. A `codec` takes the place of the frame's own. Raises Rejected."""
        try:
            if frame:
                root, body = self.locate(frame, payload, codec := codec or self.codec(frame.id))
                return Content(codec.decode(root, body), root, codec, frame.id)
            if codec := self.envelope(payload):
                return Content(codec.decode(codec.root, payload), codec.root, codec)
            return Content(decode_plain(self._layout.plain or Plain.TEXT, payload))
        except Exception as error:
            raise as_rejection(error) from None
