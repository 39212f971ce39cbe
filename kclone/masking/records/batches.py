"""Masks whole batches, and counts each rule's hits."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from kclone.errors import Reason, Rejected
from kclone.masking.records.masker import RecordMasker
from kclone.model.records import Batch, shifted


class BatchMasker:
    """In Python alone. `kernel/masker.py` has the one that uses the kernel."""

    def __init__(self, records: RecordMasker) -> None:
        self.records = records
        self.by_kernel = 0  # how many records have not entered Python
        self.in_python: Counter[int] = Counter()  # the others, by the line of the rule that sent them there, or 0
        # For a FieldReader: the record that Python is masking, and each value after its record and its rule's line.
        self.in_hand = 0
        self.found: list[tuple[int, int, Any]] = []
        self._hits: Counter[int] = Counter()

    def mask(self, batch: Batch) -> dict[int, Rejected]:
        """Changes the batch. Gives, by index, the records that must be left out of it; those are still unmasked."""
        rejections = self._mask_contents(batch)
        if shift := self.records.spec.timestamp_shift:
            before = batch.timestamps
            batch.timestamps = [shifted(timestamp, shift) for timestamp in before]
            too_early = (n for n, timestamp in enumerate(batch.timestamps) if timestamp <= 0 < before[n])
            rejections = dict.fromkeys(too_early, Rejected(Reason.BAD_TIMESTAMP)) | rejections
        if (rule := self.records.spec.timestamp_rule) and rule.masks:
            self._hits[rule.line] += len(batch) - len(rejections)
        return rejections

    def _mask_contents(self, batch: Batch) -> dict[int, Rejected]:
        rejections: dict[int, Rejected] = {}
        self._mask_in_python(batch, range(len(batch)), rejections)
        return rejections

    def _mask_in_python(self, batch: Batch, indexes: Iterable[int], rejections: dict[int, Rejected]) -> None:
        mask, keys, values, headers = self.records.mask, batch.keys, batch.values, batch.headers
        for index in indexes:
            self.in_hand = index
            try:
                keys[index], values[index], headers[index] = mask(keys[index], values[index], headers[index])
            except Rejected as rejection:
                rejections[index] = rejection

    def take_hits(self) -> Counter[int]:
        """By a rule's line, since the last call."""
        hits, self._hits = self._hits, Counter()
        hits.update(self.records.actions.hits)
        self.records.actions.hits.clear()
        return hits

    def take_engine_counts(self) -> tuple[int, Counter[int]]:
        """`by_kernel` and `in_python`, since the last call."""
        taken, self.by_kernel, self.in_python = (self.by_kernel, self.in_python), 0, Counter()
        return taken
