"""The logical types of Kafka Connect and Debezium. Every format names them alike, so they are defined once."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from typing import Any

from kclone.masking.formats.decimals import decimal_type, from_unscaled, to_unscaled
from kclone.model.fields import INT_RANGE, LONG_RANGE, UUID_TEXT, Kind, Node, TextForm

_CONNECT, _TIME, _DATA = "org.apache.kafka.connect.data.", "io.debezium.time.", "io.debezium.data."
_MILLIS = 86_400_000
BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
DECIMAL = _CONNECT + "Decimal"
VARIABLE_SCALE = _DATA + "VariableScaleDecimal"
DATES = {_CONNECT + "Date", _TIME + "Date"}
UNITS_PER_DAY = {
    **dict.fromkeys((_CONNECT + "Timestamp", _TIME + "Timestamp"), _MILLIS),
    _TIME + "MicroTimestamp": _MILLIS * 10**3,
    _TIME + "NanoTimestamp": _MILLIS * 10**6,
}
_TIMES_OF_DAY = {name.replace("Timestamp", "Time"): units for name, units in UNITS_PER_DAY.items()}
_NUMBERS = {_TIME + "Year": (1901, 2155), _TIME + "MicroDuration": None, _TIME + "NanoDuration": None}
_WIDTHS = {"int8": (-128, 127), "int16": (-32768, 32767), "int32": INT_RANGE, "int64": LONG_RANGE}
_DAY, _CLOCK = r"[+-]?[0-9]{4,}-[0-9]{2}-[0-9]{2}", r"[0-9]{2}:[0-9]{2}[0-9:.]*(Z|[+-][0-9:]+)"
# By name: the label, the pattern of a valid value, the empty value, and an example.
_TEXTS = {
    _DATA + "Uuid": (
        "uuid",
        UUID_TEXT.pattern,
        "00000000-0000-0000-0000-000000000000",
        "3f2a8c1e-5b7d-4e9f-a6c0-1d2e3f4a5b6c",
    ),
    _TIME + "IsoDate": ("date", _DAY + "Z?", "1970-01-01Z", "2001-02-03Z"),
    **dict.fromkeys(
        (_TIME + "ZonedTimestamp", _TIME + "IsoTimestamp"),
        ("date-time", f"{_DAY}T{_CLOCK}|-?infinity", "1970-01-01T00:00:00Z", "2001-02-03T04:05:06Z"),
    ),
    **dict.fromkeys((_TIME + "ZonedTime", _TIME + "IsoTime"), ("time", _CLOCK, "00:00:00Z", "04:05:06Z")),
}
_EXACT = Context(prec=2000)
JSON_LABEL, BASE64_LABEL = "JSON", "bytes"


def is_connect_name(name: object) -> bool:
    return str(name).startswith((_CONNECT, "io.debezium."))


def apply_connect_type(node: Node, name: object, stored_as: object = None, parameters: object = None) -> None:
    """Gives a new scalar node what Connect says of it: its type's name, its `connect.type` and its parameters."""
    given = parameters if isinstance(parameters, Mapping) else {}
    if node.kind is Kind.INTEGER and str(stored_as) in _WIDTHS:
        node.bounds = _WIDTHS[str(stored_as)]
    if node.kind is Kind.STRING and stored_as == "bytes":
        _constrain(node, BASE64_LABEL, TextForm(pattern=BASE64), "", "AAEC")
    length = str(given.get("__debezium.source.column.length"))  # with column.propagate.source.type
    if node.kind is Kind.STRING and not name and stored_as != "bytes" and length.isdecimal():
        node.max_length = int(length[:10])
        _constrain(node, f"string of up to {length[:10]}", TextForm(node.max_length), "")
    if not isinstance(name, str) or not name:
        return
    if node.kind is Kind.INTEGER and (name in DATES or name in UNITS_PER_DAY):
        kind = Kind.DATE if name in DATES else Kind.TIMESTAMP
        node.logical = Node(kind, str(kind), 0, bounds=node.bounds, per_day=UNITS_PER_DAY.get(name, 1))
    elif node.kind is Kind.INTEGER and name in _TIMES_OF_DAY:
        node.label, node.bounds = "time", (0, _TIMES_OF_DAY[name] - 1)
    elif node.kind in (Kind.INTEGER, Kind.NUMBER) and name in _NUMBERS:
        node.bounds = _NUMBERS[name] or node.bounds
        node.empty = node.bounds[0] if _NUMBERS[name] and node.bounds else node.empty
    elif name == DECIMAL and node.kind is not Kind.OPAQUE and str(given.get("scale")).isdecimal():
        node.logical = _json_decimal(node, given)
    elif node.kind is Kind.STRING and name in _TEXTS:
        label, pattern, empty, example = _TEXTS[name]
        _constrain(node, label, TextForm(pattern=re.compile(pattern)), empty, example)
    elif node.kind is Kind.STRING and name == _DATA + "Json":
        _constrain(node, JSON_LABEL, _is_json, "{}", '{"name": "Ann"}')
    elif node.kind is Kind.STRING and name in (_DATA + "Enum", _DATA + "EnumSet") and given.get("allowed"):
        symbols = str(given["allowed"]).split(",")
        if name.endswith("Set"):
            _constrain(node, "enum set", lambda text: {*text.split(",")} <= {"", *symbols}, "", symbols[0])
        else:
            _constrain(node, "enum", symbols.__contains__, symbols[0], *symbols)
    else:
        node.label, node.is_unknown = name, True


def is_variable_scale(value: object) -> bool:
    """For JSON that has no schema to say so."""
    if not isinstance(value, dict) or value.keys() != {"scale", "value"}:
        return False
    return type(value["scale"]) is int and type(value["value"]) is str and bool(BASE64.fullmatch(value["value"]))


def apply_variable_scale(record: Node, name: str) -> None:
    """Debezium writes a decimal of no fixed scale as a record. Rules may name that record, or its two fields."""
    parts = {field.name: field.node.alternatives for field in record.fields}
    if (
        name.rpartition(".")[2] != "VariableScaleDecimal"
        or parts.keys() != {"scale", "value"}
        or not all(parts.values())
    ):
        return
    (unscaled,) = parts["value"][:1]
    is_base64 = unscaled.kind is Kind.STRING
    unscaled.empty = "AA==" if is_base64 else b"\0"  # Java cannot make a number of no bytes

    def read(stored: Mapping[str, Any]) -> Decimal:
        digits = stored.get("value", b"")
        return from_unscaled(
            base64.b64decode(digits, validate=True) if is_base64 else digits, int(stored.get("scale", 0))
        )

    def write(value: Decimal) -> dict[str, Any]:
        digits, scale = to_unscaled(value)
        return {"scale": scale, "value": base64.b64encode(digits).decode() if is_base64 else digits}

    record.logical = Node(Kind.DECIMAL, "decimal", Decimal(0), converts=(read, write))


def _json_decimal(stored: Node, parameters: Mapping[str, Any]) -> Node:
    """Connect's JSON has it as a number, or as the base64 of its unscaled value."""
    scale, precision = int(str(parameters["scale"])[:4]), str(parameters.get("connect.decimal.precision"))
    node = decimal_type(int(precision[:4]) if precision.isdecimal() else None, scale)
    if stored.kind is Kind.STRING:
        node.converts = (
            lambda text: from_unscaled(base64.b64decode(text, validate=True), scale),
            lambda value: base64.b64encode(to_unscaled(value)[0]).decode(),
        )
    else:
        node.converts = (lambda number: _EXACT.add(Decimal(number), node.empty), lambda value: value)
    return node


def _constrain(node: Node, label: str, is_valid: Callable[[str], bool], empty: str, *examples: str) -> None:
    also = node.accepts
    node.label, node.empty, node.examples = label, empty, examples
    node.accepts = (lambda text: is_valid(text) and also(text)) if also else is_valid


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
