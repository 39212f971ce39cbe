"""The check before each write: a second reader compares each copy with its original, and searches it."""

from kclone.errors import Reason, Rejected
from kclone.masking.guard.expectations import Stays, altered_paths, may_stay, unchanged
from kclone.masking.guard.findings import guard_findings
from kclone.masking.guard.guard import Guard
from kclone.masking.guard.inspector import decoded
from kclone.masking.guard.scanner import OWN, PATTERNS, SEARCH
from kclone.masking.guard.written import WrittenSchemas
from kclone.masking.records.decoding import Decoded
from kclone.masking.records.spec import MaskingSpec
from kclone.model.codes import Code
from kclone.model.findings import Finding, Findings, RecordOffset
from kclone.model.guard import Learnt, Where
from kclone.model.records import Batch, Part, shifted

_FAULT = "the record was not written; this is a fault of kclone or of an action's plugin, so please report it"
_UNREADABLE = "the guard cannot read it, so it cannot show that its copy is right"
_LEAST_UNCHANGED, _MOST_UNCHANGED = 50, 0.95


class WriteCheck:
    """For one topic, whose masker gets its schema ids through `written`."""

    def __init__(self, guard: Guard, learnt: Learnt, spec: MaskingSpec, written: WrittenSchemas, secret: bytes) -> None:
        self._guard, self._spec, self._written, self._secret = guard, spec, written, secret
        self._printable, self._settled = guard.printable(learnt.field_names), set(learnt.settled)
        self._inspector, self._schemas = written.inspector(guard, secret), len(written)

    def check(self, originals: Batch, copies: Batch, is_new: bool) -> tuple[list[Finding], dict[int, Rejected]]:
        """Gives what it has found for the first time, and by index the records that it cannot check.

        Records are new if the first pass has not seen them.
        """
        if len(self._written) != self._schemas:
            self._inspector, self._schemas = self._written.inspector(self._guard, self._secret), len(self._written)
        inspector, look, faults, unreadable = self._inspector, OWN | PATTERNS if is_new else 0, Findings(), {}
        expected = inspector.read_originals(look, originals, copies)
        identities, uncleared = inspector.read_copies(SEARCH, copies, expected)
        for index in uncleared:
            original, copy = (
                decoded(inspector.of_originals, originals, index),
                decoded(inspector.of_copies, copies, index),
            )
            found = self._faults(original, copy, originals, copies, index)
            if found and not original.decodes:
                unreadable[index] = Rejected(Reason.UNDECODABLE, _UNREADABLE)
                continue
            if look and not expected[index]:
                inspector.scan_original(look, originals, index, original, copy)
            if identities[index] is None:
                inspector.scan_copy(SEARCH, copies, index, copy)
            for code, path, message in found:
                self._add(
                    faults, code, path, message, RecordOffset(originals.partitions[index], originals.offsets[index])
                )
        self._check_whole_batch(originals, copies, faults)
        self._guard.collect()
        return faults.all or self._sightings(), unreadable

    def _faults(
        self, original: Decoded, copy: Decoded, originals: Batch, copies: Batch, index: int
    ) -> list[tuple[Code, str, str]]:
        if original.decodes and not copy.decodes:
            return [(Code.UNDECODABLE, "", "does not decode once it is masked")]
        before, after = original.leaves, copy.leaves
        for part, was, now in ((Part.KEY, originals.keys, copies.keys), (Part.VALUE, originals.values, copies.values)):
            # Bytes that are copied as they are may look framed on one side alone.
            is_framed = [any(name.startswith(f"the {part}") for name in side.schemas) for side in (original, copy)]
            if was[index] == now[index] and is_framed == [False, True] and not self._spec.start(part).live:
                before, after = ([it for it in side if not it.position.startswith(part)] for side in (before, after))
        faults = [
            (Code.ALTERED, path, "differs from the source, and no rule says so")
            for path in altered_paths(before, after)
        ]
        for leaf in unchanged(before, after):
            stays = may_stay(leaf, self._secret)
            self._inspector.unchanged[leaf.path] += stays is Stays.BY_CHANCE
            if stays is Stays.NEVER:
                faults.append((Code.UNMASKED, leaf.path, "still holds its original"))
        self._inspector.chances.update(it.path for it in after if it.rule and it.rule.masker.may_return_original)
        return list(dict.fromkeys(faults))

    def _check_whole_batch(self, originals: Batch, copies: Batch, faults: Findings) -> None:
        shift, first = self._spec.timestamp_shift, RecordOffset(originals.partitions[0], originals.offsets[0])
        if copies.timestamps != (
            [shifted(it, shift) for it in originals.timestamps] if shift else originals.timestamps
        ):
            self._add(faults, Code.ALTERED, "@timestamp", "differs from the source, and no rule says so", first)
        for path, count in self._inspector.unchanged.items():
            if count >= _LEAST_UNCHANGED and count > _MOST_UNCHANGED * self._inspector.chances[path]:
                finding = self._add(faults, Code.UNMASKED, path, "nearly always stays as it is under its rule", first)
                finding.hint = "give it an action that changes these values"

    def _add(self, faults: Findings, code: Code, path: str, message: str, position: RecordOffset) -> Finding:
        topic, path = self._printable((self._spec.topic, path))
        finding = faults.about(topic).count(code, path, message, position, side="source")
        finding.hint = _FAULT
        return finding

    def _sightings(self) -> list[Finding]:
        tally = self._guard.tally
        if not (tally.found or tally.echoes or tally.patterns):
            return []
        printable = self._printable

        def is_new(code: Code, where: Where, _: object) -> bool:
            known = {(*printable(where), code.code), (*printable(where), Code.LEAK.code)}
            return where[0] == self._spec.topic and self._settled.isdisjoint(known)

        found = guard_findings(self._guard, printable, "source", is_new)
        self._settled.update((self._spec.topic, item.path, item.code) for item in found)
        tally.ignore(lambda where: (*printable(where), Code.LEAK.code) in self._settled)
        return found
