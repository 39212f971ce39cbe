"""Reads batches in the kernel, as a RecordDecoder would. `native/src/guard/python.rs` calls its methods back."""

import functools
from collections.abc import Callable
from typing import Any, Self

import msgspec

from kclone.masking.formats.framing import APICURIO_HEADERS, TYPE_HEADERS
from kclone.masking.formats.json.envelope import EnvelopeCodec, payload_of
from kclone.masking.guard.kernel.avro import AvroPlaces
from kclone.masking.guard.kernel.places import Described, Object, Places, Site
from kclone.masking.guard.spots import TopicSpots
from kclone.masking.kernel import _native
from kclone.masking.kernel.answers import answer
from kclone.masking.records.decoding import HEADER_NAME, RecordDecoder, schema_name
from kclone.masking.records.key_headers import KEY_HEADERS
from kclone.masking.records.opening import LONG_BYTES, Frame
from kclone.masking.rules.decoded import UNKNOWN
from kclone.model.layout import Framed, Plain
from kclone.model.records import Batch, Headers, Part

_PARTS = (Part.KEY, Part.VALUE)
_BODIES = {Plain.JSON: "Json", Plain.TEXT: "Text", Plain.INT: "Integer", Plain.LONG: "Integer", None: "Text"}
_ROUTE = {"start": 0, "schema": 0, "spot": 0, "keeps_window": False, "is_enveloped": False, "is_lasting": False}


def _answer(method: Callable[..., Described]) -> Callable[..., bytes | None]:
    """As JSON. None leaves the record to Python."""

    def as_json(*arguments: Any) -> bytes | None:
        return None if (described := method(*arguments)) is None else msgspec.json.encode(described)

    return answer(as_json)


class NativeReader:
    def __init__(self, decoder: RecordDecoder, spots: TopicSpots, secret: bytes | None) -> None:
        self._decoder, self._spots = decoder, spots
        self.open = _answer(self._open)
        places = self._places = Places(spots, secret)
        self.describe, self.member, self.choose = (
            _answer(places.describe),
            _answer(places.member),
            _answer(places.choose),
        )
        self.treat, self.stays, self._avro = _answer(places.treat), _answer(places.stays), AvroPlaces(places)
        self.split = answer(places.split)
        topic = {
            "parts": list(map(self._payloads, _PARTS)),
            "headers": places.json_object(Site(self._decoder.reader(Part.HEADER, UNKNOWN))),
            "header_names": places.treatment(HEADER_NAME),
            "type_headers": TYPE_HEADERS,
            "headers_for_python": [*KEY_HEADERS, *APICURIO_HEADERS["key"], *APICURIO_HEADERS["value"]],
        }
        self._inspector = _native.Inspector(msgspec.json.encode(topic))

    @functools.cached_property
    def _protobuf(self) -> Any:
        from kclone.masking.guard.kernel.protobuf import ProtobufPlaces  # its library is slow to load

        return ProtobufPlaces(self._places)

    def originals(self, scanner: Any, look: int, batch: Batch, results: tuple[Self, Batch] | None) -> Any:
        if not results:
            return self._inspector.originals(self, scanner, look, batch, None)
        reader, masked = results
        return self._inspector.originals(self, scanner, look, batch, (reader._inspector, reader, masked))

    def copies(self, scanner: Any, look: int, batch: Batch, expected: list[Any]) -> Any:
        return self._inspector.copies(self, scanner, look, batch, expected)

    def _payloads(self, part: Part) -> Described:
        layout = self._decoder.spec.layout[part]
        return {
            "unframed": None if layout.window_bytes else _ROUTE | {"body": self._plain(part)},
            "is_never_framed": not self._decoder.openers[part].looks_at_payloads,
            "has_envelopes": self._decoder.openers[part].reads_envelopes,
            "checked_size": None if layout.framing is Framed.ALL else LONG_BYTES,
            "keeps_nothing": self._decoder.keeps_empty(part),
        }

    def _plain(self, part: Part) -> Described:
        root = Site(self._decoder.reader(part, UNKNOWN))
        return {_BODIES[self._decoder.spec.layout[part].plain]: self._places.json(root)}

    def _open(self, number: int, payload: bytes, headers: Headers | None) -> Described:
        part = _PARTS[number]
        opener = self._decoder.openers[part]
        inner, window = opener.split(payload)
        route = _ROUTE | ({"end": len(inner), "keeps_window": self._decoder.keeps_windows} if window else {})
        if frame := opener.find(inner, headers):
            is_lasting = not (window or frame.in_header) and frame.id_end == 5
            framed = self._framed(part, frame, inner)
            return framed and route | framed | {"is_lasting": is_lasting and opener.is_trusted(frame.id, len(inner))}
        if codec := opener.envelope(inner):
            return None if window else self._enveloped(part, codec, inner)
        return route | {"body": self._plain(part)}

    def _framed(self, part: Part, frame: Frame, payload: bytes) -> Described:
        opener = self._decoder.openers[part]
        (root, body), codec = opener.locate(frame, payload), opener.codec(frame.id)
        site, schema_id = Site(self._decoder.reader(part, root, frame.id)), self._decoder.target_id(part, frame.id)
        match codec.kernel_walker:
            case "Avro":
                place = self._avro.number(site, root)
            case "Json":
                place = self._places.json(site)
            case "Protobuf":
                place = self._protobuf.message(site, root.native)
            case None:
                return None
        schema = {"schema": schema_id, "spot": self._spots.of_schema(schema_name(part, schema_id))}
        return schema | {"start": len(payload) - len(body), "body": {codec.kernel_walker: place}}

    def _enveloped(self, part: Part, codec: EnvelopeCodec, envelope: bytes) -> Described:
        """Only its payload is read. Its schema must be the same in the copy."""
        reader = self._decoder.reader(part, codec.root)
        if (owner := Object(Site(reader), reader.objects[0])).needs_choice():
            return None
        route: Described = {"body": {"Json": self._places.json(owner.member("payload")[0])}}
        if (head := codec.head_of(envelope)) and envelope.endswith(b"}"):
            route |= {"start": len(head), "is_enveloped": True, "is_lasting": True}
        else:
            start = envelope.rfind(payload := payload_of(envelope))
            route |= {"start": start, "end": start + len(payload)}
        schema = hash(codec.written) % 2**64
        return _ROUTE | route | {"schema": schema, "spot": self._spots.of_schema(schema_name(part, schema))}
