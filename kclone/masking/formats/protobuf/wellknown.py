"""Messages that stand for one value, which an action reads and writes as such."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from kclone.masking.formats.decimals import from_unscaled, to_unscaled
from kclone.model.fields import Kind, Node

_EPOCH = datetime.date(1970, 1, 1)
_DAY = 86_400
_DAYS = ((datetime.date.min - _EPOCH).days, (datetime.date.max - _EPOCH).days)
_LEAP_YEAR = 2000
ANY, TIMESTAMP = "google.protobuf.Any", "google.protobuf.Timestamp"
WRAPPERS = frozenset(
    f"google.protobuf.{name}Value"
    for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
)


@dataclass(frozen=True)
class Boxed:
    read: Callable[[Any], Any]  # None if the message holds nothing
    write: Callable[[Any, Any], None]


def in_field(name: str) -> Boxed:
    return Boxed(lambda message: getattr(message, name), lambda message, value: setattr(message, name, value))


def _read_date(message: Any) -> int | None:
    """Year 0 is how a birthday with no year is written."""
    if not (message.year or message.month or message.day):
        return None
    return (datetime.date(message.year or _LEAP_YEAR, message.month, message.day) - _EPOCH).days


def _write_date(message: Any, days: int) -> None:
    date, has_no_year = _EPOCH + datetime.timedelta(days), message.month and not message.year
    message.year, message.month, message.day = 0 if has_no_year else date.year, date.month, date.day


def _write_decimal(message: Any, value: Decimal) -> None:
    message.value, message.scale = to_unscaled(value)
    if message.precision:
        message.precision = max(message.precision, len(value.as_tuple().digits))


def boxed_node(full_name: str) -> Node | None:
    match full_name:
        case "google.protobuf.Timestamp":
            bounds = (_DAYS[0] * _DAY, _DAYS[1] * _DAY + _DAY - 1)
            return Node(Kind.TIMESTAMP, "Timestamp", 0, bounds=bounds, per_day=_DAY, native=in_field("seconds"))
        case "google.type.Date":
            return Node(Kind.DATE, "Date", 0, bounds=_DAYS, native=Boxed(_read_date, _write_date))
        case "confluent.type.Decimal":
            number = Boxed(lambda message: from_unscaled(message.value, message.scale), _write_decimal)
            return Node(Kind.DECIMAL, "Decimal", Decimal(0), native=number)
        case "google.protobuf.Any":
            return Node(Kind.OPAQUE, "Any", b"", native=in_field("value"))
    return None
