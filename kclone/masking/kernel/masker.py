"""Masks batches in the kernel. Its own public methods are what `native/src/python.rs` calls back."""

import functools
import gc
from importlib import resources
from typing import Any

import msgspec

from kclone.errors import Rejected, as_rejection
from kclone.masking.formats.json.untyped import UNTYPED
from kclone.masking.formats.plain import masks_text_alone, reads_json
from kclone.masking.kernel import _native
from kclone.masking.kernel.actions import describe_edit
from kclone.masking.kernel.avro import AvroSteps
from kclone.masking.kernel.json import JsonSteps
from kclone.masking.kernel.table import PLACES, Step, Table
from kclone.masking.records.batches import BatchMasker
from kclone.masking.records.key_headers import KEY_HEADERS
from kclone.masking.records.masker import FRAMING_HEADERS, RecordMasker
from kclone.masking.records.payloads import PayloadMasker, Route
from kclone.masking.rules.table import row_at
from kclone.model.fields import TEXT
from kclone.model.layout import Plain
from kclone.model.records import Batch, Headers, Part


class KernelMasker(BatchMasker):
    def __init__(self, records: RecordMasker, secret: bytes) -> None:
        super().__init__(records)
        self._secret = secret
        self._rejections: dict[int, Rejected] = {}
        self._start_table()

    def _start_table(self) -> None:
        records = self.records
        self._table = Table(records.actions)
        self._avro, self._json = AvroSteps(self._table), JsonSteps(self._table)
        vars(self).pop("_protobuf", None)
        for_python = [*FRAMING_HEADERS] if records.reads_headers else []
        for_python += KEY_HEADERS if records.checks_key_headers else ()
        topic = {
            "places": PLACES,
            **{part.value: self._payloads(part) for part in (Part.KEY, Part.VALUE)},
            "headers_for_python": for_python,
            "masks_headers": records.masks_headers,
        }
        words = resources.files("kclone.maskers.fakes").joinpath("words.json").read_bytes()
        self._kernel = _native.Kernel(msgspec.json.encode(topic), self._secret, words)

    @functools.cached_property
    def _protobuf(self) -> Any:
        from kclone.masking.kernel import protobuf  # its library is slow to load

        return protobuf.ProtobufSteps(self._table) if protobuf.library_orders_maps_as_the_kernel() else None

    def _payloads(self, part: Part) -> dict[str, Any]:
        payloads = self.records.parts[part]
        if part is Part.KEY and self.records.window_bytes and payloads.verbatim_from:
            return {"verbatim_from": 256}
        checked_size = payloads.checked_size if payloads.checked_size > 0 else None
        unframed = self._unframed(payloads)
        return {"verbatim_from": payloads.verbatim_from, "checked_size": checked_size, "unframed": unframed}

    def _unframed(self, payloads: PayloadMasker) -> dict[str, Any]:
        state, kind = payloads.plain_state, payloads.plain
        is_open = not payloads.hides_tags
        is_read = is_open and payloads.must_be_read
        as_text = is_read and kind is Plain.TEXT and masks_text_alone(state)
        return {
            "is_copied": is_open and not payloads.must_be_read,
            "json": self._json.place(row_at(state, UNTYPED)) if is_read and reads_json(kind, state) else None,
            "has_envelopes": payloads.opener.reads_envelopes,
            "text": describe_edit(self.records.actions, row_at(state, TEXT, True)) if as_text else None,
        }

    def _mask_contents(self, batch: Batch) -> dict[int, Rejected]:
        self._batch, self._rejections = batch, {}
        hits, count, found = self._kernel.mask(self, batch.keys, batch.values, batch.headers)
        self.found += found
        self._hits.update(hits)
        self.by_kernel += count
        if self._table.is_full:
            self._start_table()
            gc.collect()  # the old table holds cycles, and the copy loop has all but turned the collector off
        return self._rejections

    def route(self, part: str, payload: bytes) -> bytes:
        route = self.records.parts[Part(part)].route(payload)
        return msgspec.json.encode({"head": [*route.head], "prefix": [*route.prefix], "body": self._body(route)})

    def _body(self, route: Route) -> Step:
        if not route.is_plain or not (route.codec and route.row):
            return "Copy" if route.is_plain else "Python"
        row, walker = route.row, route.codec.kernel_walker
        if walker == "Protobuf" and self._protobuf and self._protobuf.is_walked(row):
            return {walker: self._protobuf.place(row.node.native, row)}
        if walker == "Json":
            return {walker: self._json.place(row)}
        return {walker: self._avro.place(row.node, row)} if walker == "Avro" else "Python"

    def describe(self, place: int) -> bytes:
        return msgspec.json.encode(self._table.describe(place))

    def entry(self, owner: int, name: str) -> int:
        return self._table.entry(owner, name)

    def begin(self, index: int) -> None:
        """Before the first action that Python runs for this record."""
        self.in_hand, self._hits_before, self._found_before = index, len(self.records.actions.hits), len(self.found)
        self.records.begin(*self._batch.record(index))

    def edit(self, place: int, value: bytes) -> bytes:
        return self._table.editors[place](value)

    def mask_headers(self, headers: Headers) -> Headers:
        return self.records.mask_headers(headers)

    def mask_payload(self, part: str, payload: bytes) -> bytes | None:
        return self.records.mask_key(payload) if part == "key" else self.records.parts[Part.VALUE].mask(payload)

    def take_over(self, index: int, has_begun: bool, error: BaseException | None) -> None:
        """The kernel has declined this record, perhaps because a call here raised `error`."""
        if isinstance(error, Exception):
            error = as_rejection(error)
        if error and not isinstance(error, Rejected):
            raise error from None
        if has_begun:
            del self.records.actions.hits[self._hits_before :], self.found[self._found_before :]
        self._mask_in_python(self._batch, [index], self._rejections)
