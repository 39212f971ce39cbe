"""Reads one topic's records and their copies for the guard: in the kernel where it can, and else with the libraries."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from kclone.errors import Rejected
from kclone.masking.guard.guard import Guard
from kclone.masking.guard.scanner import KEEP, OWN, PATTERNS
from kclone.masking.guard.spots import EXPOSED, FLAG_BITS, FREE_TEXT, TopicSpots, as_bytes
from kclone.masking.records.decoding import Decoded, RecordDecoder
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.leaves import Leaf, Outcome
from kclone.model.interfaces import SchemaStore
from kclone.model.records import Batch, Part

Expected = tuple[int, bytes]  # the kernel's identity and expectation of a source record


class Inspector:
    """`ids` and `target` are a RecordDecoder's. With the `secret`, it knows exactly which values permute leaves.

    What it finds is noted under the path that `printable` gives.
    """

    def __init__(
        self,
        guard: Guard,
        spec: MaskingSpec,
        ids: Mapping[Part, Mapping[int, int]],
        target: tuple[str, SchemaStore | None] | None = None,
        secret: bytes | None = None,
        printable: Callable[[str], str] = str,
    ) -> None:
        self._guard, self._secret = guard, secret
        self._spots = TopicSpots(guard.spots, spec.topic, spec.schemas.is_unvouched(Part.KEY, Part.VALUE), printable)
        self.has_free_text = any(rule.masker.free_text for rule in spec.rules)
        self.of_originals, self.of_copies = RecordDecoder(spec, ids), RecordDecoder(spec, ids, target)
        self._native = functools.cache(self._build_native)
        # By path, how many values may stay as they are by chance, and how many did.
        self.chances: Counter[str] = Counter()
        self.unchanged: Counter[str] = Counter()

    def _build_native(self, decoder: RecordDecoder) -> Any:
        from kclone.masking.guard.kernel.reader import NativeReader  # it loads only where the kernel was built

        return NativeReader(decoder, self._spots, self._secret)

    def scan(self, look: int, originals: Batch, results: Batch | None = None) -> None:
        """Source records. What scrub leaves of them is in their masked `results`."""
        for index, expected in enumerate(self.read_originals(look, originals, results)):
            if not expected:
                result = results and self.has_free_text and decoded(self.of_copies, results, index)
                self.scan_original(look, originals, index, decoded(self.of_originals, originals, index), result or None)
        self._guard.collect()

    def search(self, look: int, copies: Batch) -> None:
        for index, identity in enumerate(self.read_copies(look, copies, [])[0]):
            if identity is None:
                self.scan_copy(look, copies, index, decoded(self.of_copies, copies, index))
        self._guard.collect()

    def read_originals(self, look: int, originals: Batch, results: Batch | None = None) -> list[Expected | None]:
        """Scans them in the kernel. None stands for a record that the caller must decode and scan."""
        if not self._guard.is_native:
            return [None] * len(originals)
        reads_results = results and self.has_free_text and look & (OWN | PATTERNS | KEEP)
        masked = (self._native(self.of_copies), results) if reads_results else None
        expected: list[Expected | None] = self._native(self.of_originals).originals(
            self._guard.scanner, look, originals, masked
        )
        return expected

    def read_copies(
        self, look: int, copies: Batch, expected: list[Expected | None]
    ) -> tuple[list[int | None], list[int]]:
        """Likewise. Gives their identities, and the indexes of those that it cannot show to be as `expected`."""
        if not self._guard.is_native:
            return [None] * len(copies), list(range(len(copies)))
        identities, uncleared, chances = self._native(self.of_copies).copies(
            self._guard.scanner, look, copies, expected
        )
        for flagged, (values, unchanged) in chances.items():
            _, path = self._guard.spots.places[flagged >> FLAG_BITS]
            self.chances[path] += values
            self.unchanged[path] += unchanged
        return identities, uncleared

    def scan_original(self, look: int, batch: Batch, index: int, original: Decoded, result: Decoded | None) -> None:
        at = batch.partitions[index], batch.offsets[index]
        numbered = [(*self._spots.of(leaf), leaf) for leaf in original.leaves]
        originals = [(origin, as_bytes(leaf.value)) for origin, _, leaf in numbered if origin]
        values = []
        if look & (OWN | PATTERNS | KEEP):
            values = [
                (spot & ~EXPOSED, b"", False) if leaf.outcome is Outcome.REPLACED else _value(spot, leaf)
                for _, spot, leaf in numbered
                if spot
            ]
            values += (item for item in self._values(result.leaves if result else []) if item[0] & FREE_TEXT)
            values += ((self._spots.of_schema(name), b"", False) for name in original.schemas)
        self._guard.scanner.scan(look, at, originals, values)

    def scan_copy(self, look: int, batch: Batch, index: int, copy: Decoded) -> None:
        at = batch.partitions[index], batch.offsets[index]
        self._guard.scanner.scan(look, at, [], list(self._values(copy.leaves)))

    def _values(self, leaves: list[Leaf]) -> Iterator[tuple[int, bytes, bool]]:
        return (_value(spot, leaf) for leaf in leaves if (spot := self._spots.of(leaf)[1]))


def decoded(decoder: RecordDecoder, batch: Batch, index: int) -> Decoded:
    try:
        return decoder.decode(batch.record(index))
    except (Rejected, RecursionError):
        return Decoded(decodes=False)


def _value(spot: int, leaf: Leaf) -> tuple[int, bytes, bool]:
    return spot, as_bytes(leaf.value), isinstance(leaf.value, bytes)
