"""Looks for personal data in whatever is copied unmasked. It uses no rules, so it finds what they miss."""

from collections import Counter

from kclone.maskers.detectors import detected_kinds
from kclone.masking.pii.sieve import texts_in
from kclone.masking.rules.leaves import Leaf
from kclone.model.codes import Code
from kclone.model.findings import Finding, Findings, RecordOffset, Side

_SHORTEST_IN_BINARY = 12  # shorter matches turn up in random bytes
_OTHER_NUMBER = "a long number that is no card's"


class UnmaskedData:
    def __init__(self) -> None:
        self._found = Findings()
        self._other_numbers: Counter[str] = Counter()  # by path

    def add(self, place: RecordOffset, path: str, notes: frozenset[str]) -> None:
        for note in sorted(notes):
            if note == _OTHER_NUMBER:
                self._other_numbers[path] += 1
            else:
                self._found.count(Code.PERSONAL_DATA, path, note, place)

    def report(self, findings: Findings, side: Side = "target") -> None:
        by_path: dict[str, list[Finding]] = {}
        for item in self._found.all:
            # One in ten long numbers passes for a card number by chance.
            if item.message != "card" or item.count > self._other_numbers[item.path]:
                by_path.setdefault(item.path, []).append(item)
        for path, items in by_path.items():
            most = max(items, key=lambda item: item.count)
            kinds = ", ".join(item.message for item in items)
            message = f"is not masked, and holds what looks like personal data ({kinds})"
            findings.count(Code.PERSONAL_DATA, path, message, *most.positions, count=most.count, side=side)


def is_watched(leaf: Leaf, is_unvouched: bool) -> bool:
    """Whether the detectors look at it. They leave alone a field that is masked whole, or kept by name."""
    is_reviewed = leaf.is_reviewed and not (is_unvouched and not leaf.path.startswith("@header"))
    is_masked = leaf.rule and not leaf.rule.masker.free_text
    return not (is_masked or is_reviewed or leaf.is_excepted) and type(leaf.value) in (str, bytes)


def notes_on(value: str | bytes) -> frozenset[str]:
    """The kinds of personal data in a value that no rule masks."""
    texts, is_binary = texts_in(value)
    kinds = [kind for text in texts for kind in detected_kinds(text, _SHORTEST_IN_BINARY * is_binary)]
    return frozenset(kinds or [_OTHER_NUMBER] * (len(value) > 12 and value.isdigit()))
