"""The rows of the auditor's tables of fields."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kclone.model.codes import Code
from kclone.model.report import PlannedField, PlannedTopic, Report
from kclone.report.outline import treatment

_BEFORE = re.compile(r"^(payload[.])?before(?=[.]|$)")
_ABOUT_CLEAR_DATA = (Code.FIELD_LOOKS_PERSONAL, Code.PERSONAL_DATA, Code.VALUE_ELSEWHERE, Code.LEAK)


class FieldRow(NamedTuple):
    path: str
    status: str  # a PlannedField's, `harmless`, or `clear` for personal data that is not masked
    done: str
    lines: tuple[int, ...] = ()
    opaque: str = ""


def field_rows(topic: PlannedTopic) -> list[FieldRow]:
    """A change event's `before` and `after` are one row, if the same was done to both."""
    rows = {
        it.path: FieldRow(it.path, _status(it, topic), treatment(it, topic), tuple(it.lines), it.opaque)
        for it in topic.fields
    }
    for path, row in list(rows.items()):
        after = _BEFORE.sub(r"\1after", path)
        if after != path and after in rows and rows[after][1:3] == row[1:3]:
            lines = tuple(sorted({*row.lines, *rows.pop(after).lines}))
            rows[path] = row._replace(path=_BEFORE.sub(r"\1{before,after}", path), lines=lines)
    return list(rows.values())


def _status(field: PlannedField, topic: PlannedTopic) -> str:
    is_judged = any(rule.action.startswith("harmless") for rule in topic.rules if rule.line in field.lines)
    return "harmless" if field.status == "kept" and is_judged else field.status


def personal_rows(topic: PlannedTopic, report: Report) -> Iterator[FieldRow]:
    """Those that a rule masks, and those that a person has let through although they look personal."""
    codes = [code.code for code in _ABOUT_CLEAR_DATA]
    risks = (risk for risk in report.accepted_risks if risk.topic == topic.source and risk.code in codes)
    for path in dict.fromkeys(path for risk in risks for path in risk.paths):
        yield FieldRow(path, "clear", "copied with personal data in it, as an accepted risk")
    masks = {rule.line for rule in topic.rules if rule.masks}
    yield from (row for row in field_rows(topic) if masks.intersection(row.lines))
