"""Decodes a part of a record with its format's own library, and reads the values at a path out of that."""

import functools
from typing import Any, NamedTuple

from kclone.errors import Reason, Rejected, as_rejection
from kclone.masking.formats.codec import Codec
from kclone.masking.formats.json.envelope import envelope_codec
from kclone.masking.formats.plain import decode_plain
from kclone.masking.formats.windows import split_window
from kclone.masking.records.fields import reading_spec
from kclone.masking.records.frames import FrameReader
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.decoded import UNKNOWN
from kclone.masking.rules.reading import ValueReader
from kclone.model.fields import Node
from kclone.model.layout import Plain
from kclone.model.records import Part, Record


class DecodedPart(NamedTuple):
    part: Part
    value: Any
    root: Node = UNKNOWN
    codec: Codec | None = None
    schema_id: int = 0


class DecodedFields:
    """Both methods raise Rejected for a record that cannot be read."""

    def __init__(self, spec: MaskingSpec) -> None:
        self._spec, self._reader = spec, functools.lru_cache(1024)(self._build_reader)
        self._frames = {part: FrameReader(spec.schemas.store, spec.topic, part, it) for part, it in spec.layout.items()}

    def decode(self, part: Part, record: Record) -> DecodedPart:
        try:
            return self._decode(part, record)
        except Exception as error:
            raise as_rejection(error) from None

    def read(self, path: str, decoded: DecodedPart) -> list[Any]:
        try:
            return self._reader(path, decoded.part, *decoded[2:]).read(decoded.value)
        except Exception as error:
            raise as_rejection(error) from None

    def _build_reader(self, path: str, part: Part, root: Node, codec: Codec | None, schema_id: int) -> ValueReader:
        spec = reading_spec(self._spec, [path])
        return ValueReader(root, spec.start_of_schema(part, codec, schema_id) if codec else spec.start(part, False))

    def _decode(self, part: Part, record: Record) -> DecodedPart:
        key, value, headers = record
        if part is Part.HEADER:
            texts = {name: (text and text.decode(errors="surrogateescape")) or None for name, text in headers or ()}
            return DecodedPart(part, texts)
        known, frames = self._spec.layout[part], self._frames[part]
        payload = value if part is Part.VALUE else key and split_window(key, known.window_bytes)[0]
        if not payload:
            return DecodedPart(part, None)
        if frame := frames.find(payload, headers):
            root, decoded = frames.read(frame, payload)
            return DecodedPart(part, decoded, root, frames.codec(frame.id), frame.id)
        if codec := envelope_codec(payload):
            return DecodedPart(part, codec.decode(codec.root, payload), codec.root)
        decoded = decode_plain(known.plain, payload) if known.plain else None
        if decoded is None or (known.plain is Plain.JSON and not isinstance(decoded, dict | list)):
            raise Rejected(Reason.NOT_FRAMED)
        return DecodedPart(part, decoded)
