"""The dates that stand for "never" or "unknown".

Everybody knows them, so a shifted one would show how far the record's other dates were moved. They are listed one by
one: a range such as "after the year 9999" would let out real times that were stored in the wrong unit.
"""

import datetime
import functools
import re

from kclone.model.fields import INT_RANGE, LONG_RANGE, Kind, Node

_EPOCH = datetime.date(1970, 1, 1)
_SECONDS = 86_400
# 1970-01-01 is not among them, because people were born on that day.
_NAMED_DAYS = (
    *("1000-01-01", "1601-01-01", "1753-01-01"),  # the first days of MySQL, Windows and SQL Server
    *("1899-12-30", "1900-01-01"),  # day zero in OLE and in SQL Server
    *("2099-12-31", "2999-12-31", "4712-12-31", "9999-01-01", "9999-09-09"),
)
_FIRST, _LAST = ((day - _EPOCH).days for day in (datetime.date.min, datetime.date.max))
# A time zone moves these two by a day. Java's Julian calendar moves the first by two more.
_ENDS = (*range(_FIRST - 3, _FIRST + 2), *range(_LAST - 1, _LAST + 2))
_DAYS = frozenset((*_ENDS, *((datetime.date.fromisoformat(day) - _EPOCH).days for day in _NAMED_DAYS)))

# What Debezium writes for Postgres's infinities: in a date, and in a timestamp of microseconds or milliseconds.
_INFINITE_DAYS = (-2147472692, -2147472691)
_INFINITE_TIMES = (9223372036825200000, -9223372036832400000, 9223372036825200, -9223372036832400)
# With no type, only the numbers that an amount is most unlikely to be.
_UNTYPED = frozenset(
    (
        *(_LAST, 99991231, *_INFINITE_DAYS, *_INFINITE_TIMES),
        *(
            moment
            for unit in (1, 10**3, 10**6)
            for end in [(_LAST + 1) * _SECONDS * unit]
            for moment in (_FIRST * _SECONDS * unit, _LAST * _SECONDS * unit, end - unit, end - 1)
        ),
    )
)

# Between the years 1901 and 2098, no other number means never.
ODD_NUMBERS = sorted(_UNTYPED)

_TEXT_DAYS = (
    *_NAMED_DAYS,
    *("0000-00-00", "0000-12-29", "0000-12-30", "0000-12-31", "0001-01-01", "0001-01-02"),
    *("9999-12-30", "9999-12-31", "+10000-01-01"),
    *("-5877611-06-21", "-5877611-06-22", "+294247-01-10", "-290308-12-21"),  # those infinities as ISO text
    *("+292278994-08-16", "-292275055-05-16"),
    *("+999999999-12-31", "-999999999-01-01"),  # Java's LocalDate.MAX and MIN
)
_TEXT = re.compile(
    rf"[+-]?(?i:infinity)|(?:{'|'.join(map(re.escape, _TEXT_DAYS))})"
    r"(?:[Tt ][0-9][0-9:.,]{0,30})?(?:[Zz]|[+-][0-9:]{2,5})?(?:\[[\w/+-]+\])?"
)


def means_never(value: object, node: Node) -> bool:
    """Or unknown. `node` is the type of the field that holds the value."""
    if type(value) is str:
        return bool(_TEXT.fullmatch(value))
    if type(value) is not int:
        return False
    node = node.logical or node
    if node.kind is Kind.DATE:
        return value in _DAYS or value in _INFINITE_DAYS or _is_end(value, INT_RANGE)
    if node.kind is Kind.TIMESTAMP:
        return value // node.per_day in _days_in(node.per_day) or value in _INFINITE_TIMES or _is_end(value, LONG_RANGE)
    return value in _UNTYPED


def _is_end(value: int, ends: tuple[int, int]) -> bool:
    return value in (*ends, -ends[1])


@functools.cache
def _days_in(per_day: int) -> frozenset[int]:
    """The first and the last day do not fit a long of nanoseconds. Java's arithmetic wraps them, to 1754 and 1816."""
    moments = (moment for day in (_FIRST, _LAST) for moment in (day * per_day, (day + 1) * per_day - 1))
    return _DAYS | {((moment + 2**63) % 2**64 - 2**63) // per_day for moment in moments}
