"""The checks' field reader. It decodes with the formats' own libraries, so it shares no parsing with the run's."""

import functools
from typing import Any

from kclone.errors import Reason, Rejected, as_rejection
from kclone.masking.formats.codec import Codec
from kclone.masking.records.fields import reading_spec
from kclone.masking.records.opening import Content, PayloadOpener
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.reading import ValueReader
from kclone.model.fields import Node
from kclone.model.layout import Plain
from kclone.model.records import Part, Record


class DecodedFields:
    """Both methods raise Rejected for a record that cannot be read."""

    def __init__(self, spec: MaskingSpec) -> None:
        self._spec, self._reader = spec, functools.lru_cache(1024)(self._build_reader)
        store, topic = spec.schemas.store, spec.topic
        self._openers = {part: PayloadOpener(store, topic, part, known, True) for part, known in spec.layout.items()}

    def decode(self, part: Part, record: Record) -> Content:
        key, value, headers = record
        if part is Part.HEADER:
            return Content(
                {name: (text and text.decode(errors="surrogateescape")) or None for name, text in headers or ()}
            )
        plain, opener = self._spec.layout[part].plain, self._openers[part]
        if not (payload := value if part is Part.VALUE else key):
            return Content(None)
        payload, _ = opener.split(payload)
        content = opener.read(payload, opener.find(payload, headers))
        is_readable = plain and content.value is not None
        if not content.codec and (
            not is_readable or (plain is Plain.JSON and not isinstance(content.value, dict | list))
        ):
            raise Rejected(Reason.NOT_FRAMED)
        return content

    def read(self, path: str, part: Part, content: Content) -> list[Any]:
        try:
            return self._reader(path, part, *content[1:]).read(content.value)
        except Exception as error:
            raise as_rejection(error) from None

    def _build_reader(self, path: str, part: Part, root: Node, codec: Codec | None, schema_id: int) -> ValueReader:
        spec = reading_spec(self._spec, [path])
        state = spec.start_of_schema(part, codec, schema_id) if codec and schema_id else spec.start(part, tags=False)
        return ValueReader(root, state)
