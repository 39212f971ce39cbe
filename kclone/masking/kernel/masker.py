"""Masks batches in the kernel. Its own public methods are what `native/src/python.rs` calls back."""

import gc
from collections import Counter

import msgspec

from kclone.errors import Rejected
from kclone.masking.kernel import _native
from kclone.masking.kernel.answers import answer
from kclone.masking.kernel.routes import Routes
from kclone.masking.records.batches import BatchMasker
from kclone.masking.records.masker import RecordMasker
from kclone.model.records import Batch, Part


class KernelMasker(BatchMasker):
    def __init__(self, records: RecordMasker, secret: bytes) -> None:
        super().__init__(records)
        self._secret = secret
        self._start_table()

    def _start_table(self) -> None:
        self._routes = Routes(self.records)
        self.topic = msgspec.json.encode(self._routes.topic())
        self._kernel = _native.Kernel(self.topic, self._secret)

    def _mask_contents(self, batch: Batch) -> dict[int, Rejected]:
        self._batch, first_found = batch, len(self.found)
        self._entered: dict[int, int] = {}  # by its index, the line that first sent a record to Python
        hits, declined, found = self._kernel.mask(self, batch.keys, batch.values, batch.headers)
        self._hits.update(hits)
        rejections: dict[int, Rejected] = {}
        if blamed := dict(declined):
            self.found[first_found:] = (it for it in self.found[first_found:] if it[0] not in blamed)
            self._mask_in_python(batch, blamed, rejections)
        self.found += found
        entered = self._entered | {index: line or self._entered.get(index, 0) for index, line in blamed.items()}
        self.by_kernel += len(batch) - len(entered)
        self.in_python += Counter(entered.values())
        if self._routes.table.is_full:
            self._start_table()
            gc.collect()  # the old table holds cycles, and the copy loop has all but turned the collector off
        return rejections

    @answer
    def describe(self, place: int) -> bytes:
        return msgspec.json.encode(self._routes.table.describe(place))

    @answer
    def entry(self, owner: int, name: str) -> int:
        return self._routes.table.entry(owner, name)

    @answer
    def route(self, part: str, payload: bytes) -> bytes:
        return msgspec.json.encode(self._routes.route(Part(part), payload))

    @answer
    def edit(self, index: int, place: int, value: bytes, originals: list[str] | None) -> tuple[bytes | None, list[int]]:
        """Gives the result and its hits, which count only if the kernel finishes the record."""
        edit, line = self._routes.edits.in_python[place]
        actions, before = self.records.actions, len(self.records.actions.hits)
        if index not in self._entered:
            self._entered[index], self.in_hand = line, index
            self.records.begin(*self._batch.record(index))
        if originals is not None:
            actions.record.masked = lambda: originals
        try:
            return edit(value), actions.hits[before:]
        finally:
            del actions.hits[before:]
