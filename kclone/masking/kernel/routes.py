"""Describes what the kernel does with a topic's keys, values and headers before it is inside one."""

import functools
from typing import Any

from kclone.masking.formats.framing import TYPE_HEADERS
from kclone.masking.formats.json.envelope import EnvelopeCodec
from kclone.masking.formats.json.untyped import UNTYPED
from kclone.masking.formats.plain import INTEGERS, masks_text_alone, names_fields, reads_json
from kclone.masking.kernel.avro import AvroSteps
from kclone.masking.kernel.edits import Edits, InPython, first_line
from kclone.masking.kernel.json import JsonSteps
from kclone.masking.kernel.readings import Purpose, joins_siblings
from kclone.masking.kernel.table import PLACES, Step, Table
from kclone.masking.records.fields import reading_spec
from kclone.masking.records.key_headers import KEY_HEADERS
from kclone.masking.records.masker import FRAMING_HEADERS, RecordMasker
from kclone.masking.records.payloads import Route
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.table import Op, Row, row_at
from kclone.model.fields import TEXT, Node
from kclone.model.layout import Framed, Plain
from kclone.model.records import Part

_FOR_PYTHON = {"head": [], "prefix": [], "body": "Python"}


class Routes:
    def __init__(self, records: RecordMasker) -> None:
        self._records, self.table = records, Table()
        self.edits = Edits(self.table, records.actions, lambda row: self._json.place(row))
        self._avro, self._json = AvroSteps(self.edits), JsonSteps(self.edits)

    @functools.cached_property
    def _protobuf(self) -> Any:
        from kclone.masking.kernel import protobuf  # its library is slow to load

        return protobuf.ProtobufSteps(self.edits) if protobuf.library_orders_maps_as_the_kernel() else None

    def topic(self) -> dict[str, Any]:
        records = self._records
        for_python = [*FRAMING_HEADERS] if records.reads_headers else []
        for_python += KEY_HEADERS if records.checks_key_headers else ()
        telling = records.header_state.telling_names
        names = None if telling is None else {*telling, *TYPE_HEADERS, *KEY_HEADERS}
        return {
            "places": PLACES,
            **{part.value: self._payloads(part) for part in (Part.KEY, Part.VALUE)},
            "headers": self.table.entries(self._header_place, names) if records.masks_headers else None,
            "headers_for_python": for_python,
            "needs_originals": any("masked" in rule.finds for rule in records.spec.rules),
        }

    def _header_place(self, name: str) -> int:
        return self.table.place(self._header, name) if self._records.header_editor(name) else self.table.fixed("Copy")

    def _header(self, place: int, name: str) -> Step:
        state, in_python = self._records.header_state.entry(name), functools.partial(self._records.mask_header, name)
        self.edits.in_python[place] = InPython(in_python, first_line(state))
        is_text = name not in KEY_HEADERS and masks_text_alone(state)
        edit = self.edits.describe(row_at(state, TEXT, True)) if is_text else {}
        return {"Edit": edit | {"needs_siblings": False}}

    def _payloads(self, part: Part) -> dict[str, Any]:
        payloads, place = self._records.parts[part], self.table.place(_only_numbered, part)
        in_python = self._records.mask_key if part is Part.KEY else payloads.mask
        self.edits.in_python[place] = InPython(in_python, first_line(self._records.spec.start(part)))
        if part is Part.KEY and self._records.window_bytes and payloads.verbatim_from:
            return {"verbatim_from": 256, "in_python": place}
        return {
            "verbatim_from": payloads.verbatim_from,
            "checked_size": payloads.checked_size if payloads.checked_size > 0 else None,
            "is_never_framed": not payloads.opener.looks_at_payloads,
            "unframed": self._unframed(part),
            "in_python": place,
        }

    def _unframed(self, part: Part) -> dict[str, Any]:
        payloads = self._records.parts[part]
        state, kind, is_open = payloads.plain_state, payloads.plain, not payloads.hides_tags
        found = {"is_copied": is_open and not payloads.must_be_read, "has_envelopes": payloads.opener.reads_envelopes}
        if not (is_open and payloads.must_be_read):
            return found
        described: dict[str, Any] = {}
        if reads_json(kind, state):
            body, roots = {"Json": self._json.place(row_at(state, UNTYPED))}, self._roots(part, UNTYPED)
            described["json"] = {"head": [], "prefix": [], "body": body, "roots": roots}
        if kind is Plain.TEXT and masks_text_alone(state):
            described["text"] = self.edits.describe(row_at(state, TEXT, True))
        is_number = kind in INTEGERS and self._records.spec.layout[part].framing is Framed.NONE
        if kind and is_number and part is Part.KEY and not (payloads.opener.looks_at_payloads or names_fields(state)):
            size, node = INTEGERS[kind]
            described["integer"] = size, self.edits.describe(row_at(state, node, True))
        return found | described

    def route(self, part: Part, payload: bytes) -> dict[str, Any]:
        route = self._records.parts[part].route(payload)
        if not route.head:
            return _FOR_PYTHON
        roots = self._roots(part, route.row.node if route.row else None, route.schema_id)
        return {"head": [*route.head], "prefix": [*route.prefix], "body": self._body(route), "roots": roots}

    def _body(self, route: Route) -> Step:
        if not route.is_plain or not (route.codec and route.row):
            return "Copy" if route.is_plain else "Python"
        row, walker = route.row, route.codec.kernel_walker
        if isinstance(route.codec, EnvelopeCodec):
            return self._enveloped(row.branch(row.node.alternatives[0]))
        if walker == "Protobuf" and self._protobuf and self._protobuf.is_walked(row):
            return {walker: self._protobuf.place(row.node.native, row)}
        if walker == "Json":
            return {walker: self._json.place(row)}
        return {walker: self._avro.place(row.node, row)} if walker == "Avro" else "Python"

    def _enveloped(self, envelope: Row) -> Step:
        """The kernel walks only the payload, so no rule may need the object round that."""
        payload = envelope.member(envelope.node.fields[1])
        is_needed = envelope.decider(is_open=True) or payload.state.siblings or joins_siblings(payload)
        if envelope.op is not Op.DESCEND or is_needed or envelope.keys().replaces:
            return "Python"
        return {"Enveloped": self.table.fixed("Copy") if payload.op is Op.COPY else self._json.place(payload)}

    def _roots(self, part: Part, root: Node | None, schema_id: int | None = None) -> int | None:
        return self.table.place(self._probes, part, root, schema_id) if self.edits.readings.paths else None

    def _probes(self, place: int, part: Part, root: Node | None, schema_id: int | None) -> Step:
        """For each path of per= and country=, from the root of such a payload."""
        specs = [reading_spec(self._records.spec, [path]) for path in self.edits.readings.paths]
        if schema_id is None:
            assert root
            states = [spec.start(part, tags=False) for spec in specs]
            return {"Json": [self._from_json_root(root, state) for state in states]}
        codec = self._records.parts[part].opener.codec(schema_id)
        if not root and codec.has_message_indexes:
            return "Decline"
        steps: Any = {"Avro": self._avro, "Json": self._json}.get(str(codec.kernel_walker)) or self._protobuf
        states = [spec.start_of_schema(part, codec, schema_id) for spec in specs]
        return {str(codec.kernel_walker): [steps.probe(root or codec.root, it, Purpose.FROM_ROOT) for it in states]}

    def _from_json_root(self, root: Node, state: MatchState) -> Step:
        """In an envelope, the kernel starts at the payload."""
        if root is not UNTYPED:
            payload = root.alternatives[0].fields[1]
            root, state = payload.node, state.field(payload)
        return self._json.probe(root, state, Purpose.FROM_ROOT)


def _only_numbered(place: int, part: Part) -> Step:
    """Such a place only numbers one of Python's editors."""
    return "Decline"
