"""shift and noise: values moved by a keyed amount."""

import contextlib
import dataclasses
import datetime
import decimal
import functools
import math
import re
import sys
from collections.abc import Callable
from decimal import Decimal

from kclone.maskers.declaration import Mask, Masker, Option, Options, Setting, Unfit, choice, whole_number
from kclone.maskers.never import means_never
from kclone.model.fields import LONG_RANGE, Kind, Node

ISO_DATE = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})([Tt ][0-9][0-9:.,]{0,30})?([Zz]|[+-][0-9:]{2,5})?(\[[\w/+-]+\])?")
WHOLE_NUMBER = re.compile("-?[0-9]{1,19}")
_EXACT = decimal.Context(prec=200, rounding=decimal.ROUND_DOWN, traps=[decimal.InvalidOperation])

UNITS_PER_DAY = {"days": 1, **{unit: 86_400 * 1000**power for power, unit in enumerate(("s", "ms", "us", "ns"))}}
UNIT = Option(
    "unit", "a plain number is a time since 1970 in this unit: days, s, ms, us or ns", None, choice(UNITS_PER_DAY)
)
_LONG = Node(Kind.INTEGER, "long", 0, bounds=LONG_RANGE)
TO_NOW = "to-now"
DAYS_TO_NOW = "days to now"  # preflight works it out, and it is then added to the options


def _distance(text: str) -> str:
    if text.lower() == TO_NOW:
        return TO_NOW
    match = re.fullmatch(r"([+-]?[0-9]{1,5})\s*(d|w)(?:(?<=d)ays?|(?<=w)eeks?)?", text.lower())
    if not match or not 0 < abs(days := int(match[1]) * (7 if match[2] == "w" else 1)) <= 36500:
        raise ValueError(f"must be whole days or weeks, as in 90d or -2w, or {TO_NOW}")
    return f"{days}d"


def fixed_days(options: Options) -> int | None:
    by = options.get("by")
    return int(options.get(DAYS_TO_NOW, 0) if by == TO_NOW else by[:-1]) if by else None


def date_in(text: str) -> datetime.date:
    with contextlib.suppress(ValueError):
        if ISO_DATE.fullmatch(text):
            return datetime.date.fromisoformat(text[:10])
    raise Unfit("the text is not an ISO 8601 date; for a number give unit=, and for another form use permute")


def on_dates(build: Callable[[Setting, Node], Mask], setting: Setting) -> Mask:
    """Under unit=, a text of digits is such a number too, as Protobuf's JSON writes a long."""
    node, unit = setting.type, setting.options["unit"]
    if node.kind is not Kind.STRING or not unit:
        return build(setting, node)
    of_text, of_number = build(setting, node), build(setting, as_time(_LONG, unit))
    return lambda text: str(of_number(int(text))) if WHOLE_NUMBER.fullmatch(text) else of_text(text)


@functools.lru_cache(4096)
def as_time(number: Node, unit: str) -> Node:
    kind = Kind.DATE if unit == "days" else Kind.TIMESTAMP
    return dataclasses.replace(number, kind=kind, per_day=UNITS_PER_DAY[unit])


def _shift(setting: Setting, node: Node) -> Mask:
    most, record, digest = setting.options["days"], setting.record, setting.keyed("shift")
    fixed = fixed_days(setting.options)

    def days() -> int:
        if fixed is not None:
            return fixed
        drawn = int.from_bytes(digest(record.key)[:8]) % (2 * most) - most
        return int(drawn if drawn < 0 else drawn + 1)

    # A date near its type's end is moved the other way, to stay valid.
    def of_number(moment: int) -> int:
        if means_never(moment, node):
            return moment
        step = days() * node.per_day
        return moment + step if node.allows(moment + step) else moment - step

    def of_text(text: str) -> str:
        if not text or means_never(text, node):
            return text
        date, step = date_in(text), datetime.timedelta(days())
        try:
            return (date + step).isoformat() + text[10:]
        except OverflowError:
            return (date - step).isoformat() + text[10:]

    return of_text if node.kind is Kind.STRING else of_number


def _percent(text: str) -> Decimal:
    number = text.removesuffix("%")
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,6})?", number) or not 0 < Decimal(number) <= 100:
        raise ValueError("must be a number above 0 and up to 100, such as 10 or 2.5")
    return Decimal(number)


def _noise(setting: Setting) -> Mask:
    node, record, digest = setting.type, setting.record, setting.keyed("noise")
    share_unit = _EXACT.divide(setting.options["percent"], 100 * 2**31)

    def noise(value: int | float | Decimal) -> int | float | Decimal:
        if (isinstance(value, float) and not math.isfinite(value)) or means_never(value, node):
            return value
        exact = Decimal(repr(value)) if isinstance(value, float) else Decimal(value)
        drawn = int.from_bytes(digest(record.key + b"\0" + str(exact.normalize(_EXACT)).encode())[:4])
        change = _EXACT.multiply(exact, _EXACT.multiply(share_unit, drawn - 2**31))
        if not isinstance(value, float):
            change = change.quantize(exact, context=_EXACT)  # towards zero, so still within the share
        result = type(value)(_EXACT.add(exact, change))
        if node.allows(result) and not (isinstance(result, float) and abs(result) > sys.float_info.max):
            return result
        return type(value)(_EXACT.subtract(exact, change))

    return noise


PER = Option("per", "the field that decides the amount, in place of the record's key", "")
SHIFT = Masker(
    "shift",
    "Moved by whole days. With days=, never by none, and by the same amount for one record key. With by=, every "
    "value moves alike. Takes ISO 8601 strings too.",
    frozenset({Kind.DATE, Kind.TIMESTAMP, Kind.STRING}),
    functools.partial(on_dates, _shift),
    (
        Option("days", "the most that it moves, either way", None, whole_number(1, 36500)),
        PER,
        Option("by", f"in place of days=, the one amount for all: 90d, -2w or {TO_NOW}", None, _distance),
        UNIT,
    ),
    reads_record_key=True,
    lifelike=True,
    approximates=True,
    shifts_dates=True,
    example=("days=30", "1990-04-12"),
)
NOISE = Masker(
    "noise",
    "Changed by up to a share of itself, within the type's range and precision. Zero and small integers may "
    "stay as they are.",
    frozenset({Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL}),
    _noise,
    (
        Option("percent", "the most that it changes, either way", parse=_percent),
        dataclasses.replace(PER, help=f"{PER.help}; or value, for the value alone"),
    ),
    reads_record_key=True,
    lifelike=True,
    may_return_original=True,
    approximates=True,
    example=("percent=10", 52000),
)
