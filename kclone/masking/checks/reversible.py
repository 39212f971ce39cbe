"""Finds the actions whose results give their originals away on this topic."""

import datetime
from typing import Any

from kclone.maskers.permute import possible_results
from kclone.maskers.perturbing import UNITS_PER_DAY, WHOLE_NUMBER
from kclone.masking.checks.coverage import RuleMatch
from kclone.masking.pii.words import words_of
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.fields import Kind
from kclone.model.findings import Findings
from kclone.model.wording import all_of

_FEWEST_IDS = 1_000_000  # NIST SP 800-38G asks for this many values or more
_EVENT_WORDS = frozenset({"created", "updated", "modified", "occurred", "at", "time", "timestamp", "ts"})


def is_short_id(value: Any) -> bool:
    return 1 < possible_results(value) <= _FEWEST_IDS


def is_near(value: Any, timestamp: int) -> bool:
    """Whether a date or time, in any unit, is within a day of a record's timestamp."""
    day = timestamp // 86_400_000
    if isinstance(value, str) and WHOLE_NUMBER.fullmatch(value):
        value = int(value)
    if isinstance(value, str):
        return day < 2_000_000 and value[:10] == str(datetime.date(1970, 1, 1) + datetime.timedelta(max(0, day)))
    return any(abs(value // unit - day) <= 1 for unit in UNITS_PER_DAY.values()) and day > 1


def check_reversible(takes: dict[Rule, list[RuleMatch]], revealing: set[Rule], findings: Findings) -> None:
    """`revealing` has the rules that met a short id in the sample, or a time near its record's."""
    for rule in (rule for rule in takes if rule.masker.keeps_digit_count and rule in revealing):
        findings.add(Code.RULE_GUESSABLE, rule=rule.source)
    shifted = [(rule, take) for rule, mine in takes.items() if rule.masker.shifts_dates for take in mine]
    for rule in dict.fromkeys(rule for rule, take in shifted if rule.fixed_days is not None and _is_birth(take)):
        message, hint = "shift by= hides nothing: the report says how far it moves", "use truncate, or shift days="
        findings.add(Code.RULE_REVERSIBLE, message, hint, rule=rule.source)
    shifted = [(rule, take) for rule, take in shifted if rule.fixed_days is None]
    event = next(((rule, take) for rule, take in shifted if rule in revealing), None) or next(
        ((rule, take) for rule, take in shifted if _is_event_time(take)), None
    )
    if event is None:
        return
    known = event[1].place
    for rule in dict.fromkeys(rule for rule, _ in shifted):
        others = [
            take.place.path
            for its, take in shifted
            if its is rule and rule.per == event[0].per and take.place.segments[-1:] != known.segments[-1:]
        ]
        if others:
            message = (
                f"{all_of(others)} moves by as much as {known.path}, and the record's own "
                "timestamp shows how much that is, so the original can be worked out"
            )
            hint = f"keep {known.path}, or drop or blank the others"
            findings.add(Code.RULE_REVERSIBLE, message, hint, rule=rule.source)


def _is_birth(take: RuleMatch) -> bool:
    return bool({"born", "birth", "dob"}.intersection(words_of(take.place.path.rpartition(".")[2])))


def _is_event_time(take: RuleMatch) -> bool:
    words = words_of(take.place.path.rpartition(".")[2])
    return not _is_birth(take) and (
        bool(_EVENT_WORDS & set(words)) or any(node.kind is Kind.TIMESTAMP for node in take.branches)
    )
