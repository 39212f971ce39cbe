"""Decides --where for a record, from its original values."""

from typing import Any

from kclone.errors import Rejected
from kclone.masking.choosing.ids import before_of, loosely, reading_path
from kclone.masking.records.decoded_fields import DecodedFields
from kclone.masking.records.opening import Content
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.conditions import Condition, parse_condition
from kclone.model.records import Part, Record


class Where:
    def __init__(self, spec: MaskingSpec, conditions: list[str]) -> None:
        self._fields, self._conditions = DecodedFields(spec), list(map(parse_condition, conditions))
        # By condition, the values that no record has had yet, under their loose form.
        self._unseen = [{loosely(it.text): it for it in c.literals if not c.is_order} for c in self._conditions]
        self._nearly_seen: set[tuple[int, str]] = set()
        self.is_ever_met = False

    @property
    def near_misses(self) -> list[Condition]:
        """Those with a value that records have only in another letter case, or with other zeros or spaces."""
        numbers = {number for number, loose in self._nearly_seen if loose in self._unseen[number]}
        return [self._conditions[number] for number in sorted(numbers)]

    def holds(self, record: Record) -> tuple[bool, bool]:
        """Also says whether it is a change event that deletes a row. Raises Rejected if it cannot be decided."""
        parts: dict[Part, Content] = {}
        undecided, is_met, is_delete = None, True, False
        for number, condition in enumerate(self._conditions):
            path, part = condition.path.text, condition.path.part
            try:
                decoded = parts.get(part) or parts.setdefault(part, self._fields.decode(part, record))
                if before := before_of(path):
                    value = decoded.value
                    event = value.get("payload") if isinstance(value, dict) and path.startswith("payload.") else value
                    if isinstance(event, dict) and event.get("after") is None:
                        path, is_delete = before, True
                values = self._fields.read(reading_path(path), part, decoded)
                if self._unseen[number]:
                    self._note(number, values)
                is_met &= condition.holds(values)
            except Rejected as rejection:
                undecided = rejection
        if undecided and is_met:
            raise undecided
        self.is_ever_met |= is_met
        return is_met, is_delete

    def _note(self, number: int, values: list[Any]) -> None:
        unseen = self._unseen[number]
        for value in values:
            if isinstance(value, str) and (literal := unseen.get(loose := loosely(value))):
                if literal.equals(value):
                    del unseen[loose]
                else:
                    self._nearly_seen.add((number, loose))
