"""Puts one topic's records through the masker and the guard, and writes nothing."""

from collections import Counter
from collections.abc import Callable, Iterable

from kclone.errors import Reason, Rejected
from kclone.masking.choosing.filters import RecordFilter
from kclone.masking.guard.guard import Guard
from kclone.masking.guard.inspector import Inspector
from kclone.masking.guard.scanner import KEEP, LEARN, OWN, PATTERNS, SEARCH, RecordAt
from kclone.masking.guard.written import WrittenSchemas
from kclone.masking.kernel.batches import in_batches
from kclone.masking.records.fields import masker_for
from kclone.masking.records.spec import MaskingSpec
from kclone.model.records import Batch

_EXAMPLES = 20


class TopicReading:
    def __init__(self, guard: Guard, spec: MaskingSpec, secret: bytes, wanted: RecordFilter) -> None:
        self._guard, self._spec, self._wanted, self._written = guard, spec, wanted, WrittenSchemas(spec)
        self._masker = in_batches(masker_for(spec, secret, self._written), secret)
        self._inspector, self._schemas = Inspector(guard, spec, {}), 0
        self.arriving = self.refused = 0  # of the masked records, those that the target would take and would not
        self.rejected: Counter[tuple[Reason, str]] = Counter()
        self.used_lines: set[int] = set()  # of the rules that apply to something
        self.unlisted: list[RecordAt] = []  # a few of those that --unlisted fail rejects

    def check(self, batches: Iterable[Batch], count_refused: Callable[[Batch], int]) -> None:
        """A record that is not copied cannot leak, but another record may hold its originals."""
        for batch in batches:
            originals, results, rejections = self._mask(batch)
            for at, rejection in rejections:
                self.rejected[rejection.reason, rejection.message] += 1
                if rejection.reason is Reason.UNLISTED and len(self.unlisted) < _EXAMPLES:
                    self.unlisted.append(at)
            if len(originals) < len(batch):
                self._inspector.scan(LEARN, batch.besides(originals))
            self._inspector.scan(LEARN | OWN | PATTERNS | KEEP, originals, results)
            self._guard.tally.records[self._spec.topic] += len(originals)
            self.refused += (refused := count_refused(results))
            self.arriving += len(results) - refused

    def learn_from(self, earlier: Batch) -> None:
        """Records that an earlier run has copied show what is common in the topic."""
        self._inspector.scan(LEARN | OWN | PATTERNS | KEEP, earlier)

    def search(self, batches: Iterable[Batch]) -> None:
        """Once all originals are known."""
        for batch in batches:
            results = self._mask(batch)[1]
            self._inspector.search(SEARCH, results)

    def _mask(self, batch: Batch) -> tuple[Batch, Batch, list[tuple[RecordAt, Rejected]]]:
        """The records that would be copied, their masked forms, and where each one is that would be rejected."""
        originals, undecided = self._wanted.judge(batch)
        results = originals.between(0, len(originals))
        rejections = self._masker.mask(results)
        self.used_lines.update(self._masker.take_hits())
        if len(self._written) != self._schemas:
            self._inspector, self._schemas = self._written.inspector(self._guard), len(self._written)
        sides = (batch, undecided), (originals, rejections)
        rejected = [((it.partitions[n], it.offsets[n]), why) for it, its in sides for n, why in its.items()]
        if rejections:
            originals, results = originals.without(rejections), results.without(rejections)
        return originals, results, rejected
