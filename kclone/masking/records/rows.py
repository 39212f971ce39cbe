"""Bare rows, as `kclone mask` gets them, under rules that were written for a topic's records."""

from typing import Literal

from kclone.errors import UsageError
from kclone.maskers.perturbing import NOISE
from kclone.masking.rules.decoded import encode_json
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import parse_path
from kclone.masking.rules.rule import Rule
from kclone.model.records import Batch, Part


class RowPlace:
    """Where in a record's value the rows stand, such as `after`."""

    def __init__(self, path: str, rules: tuple[Rule, ...]) -> None:
        names = _names_on(path)
        self._start, self._end = b"".join(b"{%b:" % encode_json(name) for name in names), b"}" * len(names)
        self._state = MatchState.at_root(rules, Part.VALUE, tags=False)
        for name in names:
            self._state = self._state.entry(name)
        self.rules = {*self._state.matched, *self._state.regexes, *(rule for rule, _, _ in self._state.pending)}
        self.named = {name for _, _, segment in self._state.pending for name in segment.names}

    def put_in(self, batch: Batch) -> Batch:
        if self._start:
            batch.values = [value and self._start + value + self._end for value in batch.values]
        return batch

    def take_out(self, batch: Batch) -> Batch:
        if self._start:
            start, end = len(self._start), -len(self._end)
            batch.values = [value and value[start:end] for value in batch.values]
        return batch

    def type_of(self, column: str) -> Literal["text", "number", "boolean"]:
        """CSV has no types. Nearly every action and condition gives a text the result of the value that it spells."""
        if any(rule.masker is NOISE for rule in self._state.entry(column).matched[:1]):
            return "number"
        conditions = (rule.when for rule in self.rules if rule.when and rule.when.path.segments[-1:])
        words = {
            it.text.lower() for when in conditions if when.path.segments[-1].matches(column) for it in when.literals
        }
        return "boolean" if words and words <= {"true", "false"} else "text"


def needs_the_key(rule: Rule) -> bool:
    """Whether its result depends on a part of the record that a row lacks."""
    by_key = rule.masker.reads_record_key and not rule.per and rule.fixed_days is None
    return by_key or any(parse_path(path).part is not Part.VALUE for path in rule.reads)


def _names_on(written: str) -> list[str]:
    try:
        path = parse_path(written) if written else None
    except ValueError as error:
        raise UsageError(f"--at {written}: {error}") from None
    if path and (path.part is not Part.VALUE or path.regex or any(len(it.names) != 1 for it in path.segments)):
        raise UsageError(f"--at {written} is not one field of the value", "Write it as after, or payload.after.")
    return [segment.text for segment in path.segments] if path else []
