"""Decides --where for a record, from its original values."""

import functools
from typing import Any

from kclone.errors import Reason, Rejected, as_rejection
from kclone.masking.choosing.ids import before_of
from kclone.masking.formats.codec import Codec
from kclone.masking.formats.json.envelope import envelope_codec
from kclone.masking.formats.plain import decode_plain
from kclone.masking.formats.windows import split_window
from kclone.masking.records.fields import reading_spec
from kclone.masking.records.frames import FrameReader
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.conditions import parse_condition
from kclone.masking.rules.decoded import UNKNOWN
from kclone.masking.rules.reading import ValueReader
from kclone.model.fields import Node
from kclone.model.layout import Plain
from kclone.model.records import Part, Record

_Decoded = tuple[Node, Codec | None, int, Any]  # its type, its schema and that schema's id, and its value


class Where:
    def __init__(self, spec: MaskingSpec, conditions: list[str]) -> None:
        self._spec, self._conditions = spec, list(map(parse_condition, conditions))
        self._frames = {part: FrameReader(spec.schemas.store, spec.topic, part, it) for part, it in spec.layout.items()}
        self._reader = functools.lru_cache(1024)(self._build_reader)

    def holds(self, record: Record) -> tuple[bool, bool]:
        """Also says whether it is a change event that deletes a row. Raises Rejected if it cannot be decided."""
        decoded: dict[Part, _Decoded] = {}
        undecided, is_met, is_delete = None, True, False
        for condition in self._conditions:
            path, part = condition.path.text, condition.path.part
            try:
                *schema, value = decoded.get(part) or decoded.setdefault(part, self._decode(part, record))
                if before := before_of(path):
                    event = value.get("payload") if isinstance(value, dict) and path.startswith("payload.") else value
                    if isinstance(event, dict) and event.get("after") is None:
                        path, is_delete = before, True
                is_met &= condition.holds(self._reader(path, part, *schema).read(value))
            except Exception as error:
                undecided = as_rejection(error)
                if not isinstance(undecided, Rejected):
                    raise undecided from None
        if undecided and is_met:
            raise undecided
        return is_met, is_delete

    def _build_reader(self, path: str, part: Part, root: Node, codec: Codec | None, schema_id: int) -> ValueReader:
        spec = reading_spec(self._spec, ["@key.**" if path == "@key" else path])
        return ValueReader(root, spec.start_of_schema(part, codec, schema_id) if codec else spec.start(part, False))

    def _decode(self, part: Part, record: Record) -> _Decoded:
        key, value, headers = record
        if part is Part.HEADER:
            return (
                UNKNOWN,
                None,
                0,
                {name: (text and text.decode(errors="surrogateescape")) or None for name, text in headers or ()},
            )
        known, frames = self._spec.layout[part], self._frames[part]
        payload = value if part is Part.VALUE else key and split_window(key, known.window_bytes)[0]
        if not payload:
            return UNKNOWN, None, 0, None
        if frame := frames.find(payload, headers):
            root, decoded = frames.read(frame, payload)
            return root, frames.codec(frame.id), frame.id, decoded
        if codec := envelope_codec(payload):
            return codec.root, None, 0, codec.decode(codec.root, payload)
        decoded = decode_plain(known.plain, payload) if known.plain else None
        if decoded is None or (known.plain is Plain.JSON and not isinstance(decoded, dict | list)):
            raise Rejected(Reason.NOT_FRAMED)
        return UNKNOWN, None, 0, decoded
