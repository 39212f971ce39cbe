"""A condition, as --where and when= take it.

condition = path ("=" | "!=") value ("," value)* | path ("<" | "<=" | ">" | ">=") (number | time)
"""

import datetime
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from kclone.errors import Reason, Rejected
from kclone.masking.rules.paths import QUOTED, Path, parse_path, quote, unquote
from kclone.model.fields import UUID_TEXT

_PATH = re.compile(rf"\s*+((?:{QUOTED}|[^\s=!<>~])*+)\s*+([=!<>~]*+)\s*+")
_VALUE = re.compile(rf"""\s*+(?:({QUOTED})|'([^']*+)'|([^,"'“”‘’=<>][^,=<>]*+))\s*+(,|$)""")
_JOINED = re.compile(r"(?i)\s(and|or)\s+\S+\s*[!=<>]|&&|\|\|")
_NUMBER = re.compile(r"[+-]?([0-9]{1,400}\.?[0-9]{0,400}|\.[0-9]{1,400})([eE][+-]?[0-9]{1,3})?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EPOCH = datetime.datetime.fromtimestamp(0, datetime.UTC)


class Moment(NamedTuple):
    """The value of a date or timestamp field."""

    stored: int
    days: Fraction  # since 1970


class BadCondition(ValueError):
    def __init__(self, message: str, at: int) -> None:
        super().__init__(message)
        self.at = at


@dataclass(frozen=True)
class Literal:
    text: str
    number: Decimal | None
    days: Fraction | None

    def equals(self, value: Any) -> bool:
        if isinstance(value, bool):
            return self.text.lower() == str(value).lower()
        if isinstance(value, str):
            return value == self.text or (value.lower() == self.text.lower() and bool(UUID_TEXT.fullmatch(value)))
        if isinstance(value, Moment):
            return value.days == self.days or value.stored == self.number
        if isinstance(value, float):  # it may have had 32 bits
            return self.number is not None and math.isclose(value, self.number, rel_tol=0 if value % 1 == 0 else 1e-7)
        if isinstance(value, int | Decimal):
            return value == self.number
        raise Rejected(Reason.UNDECIDED)

    def pair_with(self, value: Any) -> tuple[Any, Any]:
        """The value and this one, in a form in which they can be put in order."""
        if isinstance(value, str):
            value = _number(value) if self.days is None else days_of(value)
        elif isinstance(value, Moment):
            value = value.stored if self.days is None else value.days
        elif self.days is not None or isinstance(value, bool) or not isinstance(value, int | float | Decimal):
            value = None
        if value is None or value != value:
            raise Rejected(Reason.UNDECIDED)
        if isinstance(value, float):
            return (0, 0) if self.equals(value) else (Decimal(value), self.number)
        return value, self.number if self.days is None else self.days


@dataclass(frozen=True)
class Condition:
    path: Path
    operator: str
    literals: tuple[Literal, ...]
    names_null: bool
    levels_up: int = 0  # for when=: how many ../ stand before its path

    @property
    def is_order(self) -> bool:
        return self.operator in _ORDERS

    @property
    def text(self) -> str:
        plain = re.compile(r"(?i)(?!null$)[\w.:+@-]+").fullmatch
        values = [item.text if plain(item.text) else quote(item.text) for item in self.literals]
        return "../" * self.levels_up + self.path.text + self.operator + ",".join(values + ["null"] * self.names_null)

    def holds(self, values: list[Any]) -> bool:
        """For the values at its path. Raises Rejected if none meets it, and one cannot be compared."""
        undecided = None
        for value in values or [None]:
            try:
                if self._is_met_by(value):
                    return True
            except Rejected as rejection:
                undecided = rejection
        if undecided:
            raise undecided
        return False

    def _is_met_by(self, value: Any) -> bool:
        if self.is_order:
            return value is not None and bool(_ORDERS[self.operator](*self.literals[0].pair_with(value)))
        is_listed = self.names_null if value is None else any(item.equals(value) for item in self.literals)
        return is_listed == (self.operator == "=")


def _number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def days_of(text: str) -> Fraction | None:
    try:
        moment = datetime.datetime.fromisoformat(re.sub(r"^(.{10})Z$", r"\1", text.partition("[")[0].upper()))
    except ValueError:
        return None
    since = moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH
    return Fraction(since // datetime.timedelta(microseconds=1), 86_400_000_000) if text[4] == "-" else None


def parse_condition(text: str, as_iso: Callable[[str], str] = str) -> Condition:
    """Raises BadCondition. `as_iso` may turn other ways to write a time into ISO 8601."""
    head = _PATH.match(text)
    assert head
    try:
        path = parse_path(head[1])
    except ValueError as error:
        raise BadCondition(str(error) if head[1] else "expected a field's path", head.start(1)) from None
    if head[2] not in ("=", "!=", *_ORDERS):
        raise BadCondition("expected =, !=, <, <=, > or >=, as in country=DE,AT", head.start(2))
    if joined := _JOINED.search(re.sub(QUOTED, lambda quoted: "_" * len(quoted[0]), text)):
        raise BadCondition("a condition has one field; list its values with commas", joined.start() + bool(joined[1]))
    literals, names_null, at, separator = [], False, head.end(), ","
    while separator:
        if not (value := _VALUE.match(text, at)):
            raise BadCondition('expected a value; put one that is empty or has , = < > in straight "quotes"', at)
        written = unquote(value[1]) if value[1] else value[2] if value[3] is None else value[3].strip()
        if value[3] and written.lower() == "null":
            names_null = True
        else:
            written = as_iso(written) if head[2] in _ORDERS and _number(written) is None else written
            literals.append(Literal(written, _number(written), days_of(written)))
        at, separator = value.end(), value[4]
    if head[2] in _ORDERS and (
        names_null or len(literals) > 1 or (literals[0].number, literals[0].days) == (None, None)
    ):
        raise BadCondition(f"{head[2]} takes one number or time, such as 2.5 or 2026-01-31", head.end())
    return Condition(path, head[2], tuple(literals), names_null)
