"""truncate and round: values made coarser, in the same way for everybody."""

import datetime
import decimal
import functools
import math
import re
from decimal import Decimal

from kclone.maskers.declaration import Mask, Masker, Option, Setting, Unfit, choice
from kclone.maskers.never import means_never
from kclone.maskers.perturbing import UNIT, date_in, on_dates
from kclone.model.fields import Kind, Node

_EPOCH = datetime.date(1970, 1, 1)
_FOUR_CENTURIES = 146_097  # in days; the calendar then repeats
_EXACT = decimal.Context(prec=2000, rounding=decimal.ROUND_HALF_UP)
_NUMBER = re.compile(r"[+-]?[0-9]{1,100}(?:\.[0-9]{1,100})?")
# One number, a list such as "52.52, 13.40", or a shape such as POINT(13.40 52.52).
_NUMBERS = re.compile(rf"(?:[A-Z ]{{5,20}}(?=\())?(?:[ ,;()\[\]]*+{_NUMBER.pattern}(?![^ ,;()\[\]]))*+[ )\]]*")


def _truncate(setting: Setting, node: Node) -> Mask:
    to, per_day = setting.options["to"], node.per_day

    def first_day(date: datetime.date) -> datetime.date:
        return date if to == "day" else date.replace(month=1 if to == "year" else date.month, day=1)

    def of_number(moment: int) -> int:
        if means_never(moment, node):
            return moment
        days = math.floor(moment) // per_day
        date = _EPOCH + datetime.timedelta(days % _FOUR_CENTURIES)
        return type(moment)((days - (date - first_day(date)).days) * per_day)

    def of_text(text: str) -> str:
        if not text or means_never(text, node):
            return text
        start, clock = first_day(date_in(text)), re.match("(?:[Tt ][0-9:.,]+)?", text[10:])
        midnight = re.sub("[0-9]", "0", clock[0]) if clock else ""
        return start.isoformat() + midnight + text[10 + len(midnight) :]

    return of_text if node.kind is Kind.STRING else of_number


def _step(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,18})?", text) or not Decimal(text):
        raise ValueError("must be a number above 0, such as 0.1 or 1000")
    return Decimal(text)


def _round(setting: Setting) -> Mask:
    step, node = setting.options["step"], setting.type

    def nearest(exact: Decimal, rounding: str = decimal.ROUND_HALF_UP) -> Decimal:
        steps = _EXACT.divide(exact, step).to_integral_value(rounding)
        return _EXACT.add(_EXACT.multiply(steps, step), 0)  # the sum is never minus zero

    def of_number(value: int | float | Decimal) -> int | float | Decimal:
        if isinstance(value, float) and not math.isfinite(value):
            return value
        exact = Decimal(repr(value)) if isinstance(value, float) else Decimal(value)
        for rounding in (decimal.ROUND_HALF_UP, decimal.ROUND_DOWN):  # down, at the end of the type's range
            near = nearest(exact, rounding)
            is_free = node.kind is Kind.NUMBER and not isinstance(value, float)  # JSON's numbers have no fixed scale
            fitted = near if isinstance(value, float) else near.quantize(exact, context=_EXACT)
            result = near if is_free and fitted != near else type(value)(fitted)
            if node.allows(result):
                break
        return result

    def of_text(text: str) -> str:
        is_ambiguous = re.search("[0-9],[0-9]", text) and not all("." in number for number in _NUMBER.findall(text))
        if is_ambiguous or not _NUMBERS.fullmatch(text):
            raise Unfit("the text is not a plain number or a list of them; permute takes any text")
        return _NUMBER.sub(lambda number: f"{of_written(Decimal(number[0])):f}", text)

    def of_written(number: Decimal) -> Decimal:
        near = nearest(number)
        return as_long if (as_long := near.quantize(number, context=_EXACT)) == near else near

    return of_text if node.kind is Kind.STRING else of_number


TRUNCATE = Masker(
    "truncate",
    "The start of the date's year, month or day. Timestamps are cut in UTC, and ISO 8601 strings in their own zone. "
    "Other text rejects the record.",
    frozenset({Kind.DATE, Kind.TIMESTAMP, Kind.STRING}),
    functools.partial(on_dates, _truncate),
    (Option("to", "year, month or day", parse=choice(["year", "month", "day"])), UNIT),
    lifelike=True,
    may_return_original=True,
    approximates=True,
    coarsens=True,
    example=("to=year", "1990-04-12"),
)
ROUND = Masker(
    "round",
    "The nearest multiple of a step that the type can hold. Takes numbers written as text too, alone or in a list or "
    "shape of coordinates. Other text, such as 52,400, rejects the record.",
    frozenset({Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL, Kind.STRING}),
    _round,
    (Option("step", "such as 1000; or 0.1, which in degrees is up to 11 km", parse=_step),),
    lifelike=True,
    may_return_original=True,
    approximates=True,
    coarsens=True,
    example=("step=0.1", "52.52437, 13.41053"),
)
