"""Records as lines of JSON. A line is a value, or an object of "@value", "@key", "@headers" and "@timestamp"."""

import json
from collections.abc import Iterable, Iterator

import msgspec

from kclone.errors import UsageError
from kclone.limits import MAX_RECORD_BYTES
from kclone.masking.formats.codec import Misfit
from kclone.masking.formats.codecs import codec_for
from kclone.masking.formats.framing import write_id
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.decoded import encode_json
from kclone.model.interfaces import SchemaStore
from kclone.model.records import Batch, Part, StoredRecord

_NULL = msgspec.Raw(b"null")
_skip_json = msgspec.json.Decoder(msgspec.Raw).decode


class _Line(
    msgspec.Struct, rename=lambda name: f"@{name}", forbid_unknown_fields=True, omit_defaults=True, kw_only=True
):
    key: msgspec.Raw = _NULL
    value: msgspec.Raw
    headers: dict[str, str | None] | None = None
    timestamp: int = -1


class JsonLines:
    def __init__(self, topic: str, store: SchemaStore | None) -> None:
        histories = {part: store.history(f"{topic}-{part}") if store else [] for part in (Part.KEY, Part.VALUE)}
        self._versions = {part: history[0] for part, history in histories.items() if history}
        self._wrapped: dict[int, _Line] = {}  # until they are written
        self._number = 0

    def read(self, lines: Iterable[bytes]) -> list[StoredRecord]:
        """It goes on counting from the last call, and a record's offset is the number of its line."""
        records = []
        for line in lines:
            self._number += 1
            if text := line.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    records.append(self._record(self._number, text))
                except Misfit as misfit:
                    raise UsageError(f"line {self._number} of the input does not fit the schema: {misfit}") from None
                except (ValueError, RecursionError):
                    what = f"line {self._number} of the input is not JSON"
                    raise UsageError(what, "Give one value on each line.") from None
        return records

    def batches(self, chunks: Iterable[bytes]) -> Iterator[Batch]:
        """Each chunk ends with a line."""
        return (Batch.of(self.read(chunk.removesuffix(b"\n").split(b"\n"))) for chunk in chunks)

    def written(self, batch: Batch, spec: MaskingSpec) -> bytes:
        is_bare = not (self._versions or self._wrapped) and None not in batch.values
        lines = filter(None, batch.values) if is_bare else [self.write(stored, spec) for stored in batch]
        return b"".join(b"%b\n" % line for line in lines)

    def _record(self, number: int, text: bytes) -> StoredRecord:
        if len(text) > MAX_RECORD_BYTES:
            raise Misfit(f"it is larger than {MAX_RECORD_BYTES >> 20} MiB")
        if b'"@value"' not in text and _is_json(text):
            return StoredRecord(0, number, -1, None, self._payload(Part.VALUE, text), None)
        document, line = json.loads(text), _Line(value=msgspec.Raw(text))
        if isinstance(document, dict) and "@value" in document:
            try:
                line = self._wrapped[number] = msgspec.json.decode(text, type=_Line)
            except msgspec.ValidationError:
                raise Misfit('beside "@value" it takes "@key", "@headers" of texts, and "@timestamp" in ms') from None
        headers = [(name, content and content.encode()) for name, content in (line.headers or {}).items()]
        key, value = self._payload(Part.KEY, bytes(line.key)), self._payload(Part.VALUE, bytes(line.value))
        return StoredRecord(0, number, line.timestamp, key, value, headers or None)

    def _payload(self, part: Part, text: bytes) -> bytes | None:
        if text == b"null":
            return None
        if not (version := self._versions.get(part)):
            return json.loads(text).encode() if part is Part.KEY and text.startswith(b'"') else text
        (root,) = (codec := codec_for(version.schema)).roots(())
        return write_id(version.id) + codec.indexes_of(root.label) + codec.from_json(root, text)

    def write(self, stored: StoredRecord, spec: MaskingSpec) -> bytes:
        value = self._text(Part.VALUE, stored.value, spec)
        if not (given := self._wrapped.pop(stored.offset, None)):
            return value
        is_text = Part.KEY not in self._versions and bytes(given.key).startswith(b'"') and stored.key is not None
        key = encode_json((stored.key or b"").decode()) if is_text else self._text(Part.KEY, stored.key, spec)
        headers = stored.headers and {name: content and content.decode() for name, content in stored.headers}
        written = _NULL if stored.key is None else msgspec.Raw(key)
        return encode_json(
            _Line(key=written, value=msgspec.Raw(value), headers=headers or None, timestamp=stored.timestamp)
        )

    def _text(self, part: Part, payload: bytes | None, spec: MaskingSpec) -> bytes:
        if not payload or not (version := self._versions.get(part)):
            return payload or b"null"
        root, start = (codec := codec_for(spec.target_schema(part, version))).locate(payload, 5)
        return codec.to_json(root, payload[start:])


def _is_json(text: bytes) -> bool:
    """A quick test. It refuses a few texts that `json` takes."""
    try:
        text.decode()
        _skip_json(text)
    except ValueError:
        return False
    return True
