"""Avro values as JSON: the specification's encoding, or the looser form that people write by hand."""

import array
import contextlib
import json
import math
import struct
from decimal import Decimal
from typing import Any

from kclone.masking.formats.avro import scalars
from kclone.masking.formats.codec import Misfit
from kclone.masking.formats.varint import read_long, write_long
from kclone.masking.rules.conditions import days_of
from kclone.model.fields import Kind, Node
from kclone.model.wording import some_of

_NUMBERS = (int, float, Decimal)


def from_json(node: Node, value: Any, is_strict: bool = False, path: str = "") -> bytes:
    """Unless it `is_strict`, a decimal is a number, and a date or timestamp may be ISO 8601."""
    if node.kind is Kind.UNION:
        return _union(node, value, is_strict, path)
    if node.kind is Kind.RECORD and isinstance(value, dict):
        if value.keys() - {field.name for field in node.fields}:
            names = some_of(field.name for field in node.fields)
            raise Misfit(f"{path or 'the value'} has a field that {node.label} lacks; it has {names}")
        members = ((field, value.get(field.name, field.default)) for field in node.fields)
        return b"".join(from_json(f.node, inner, is_strict, f"{path}.{f.name}".lstrip(".")) for f, inner in members)
    if node.items and isinstance(value, dict if node.keys else list):
        pairs = (
            zip(map(scalars.write_text, value), value.values(), strict=True)
            if isinstance(value, dict)
            else ((b"", it) for it in value)
        )
        items = [key + from_json(node.items, item, is_strict, path) for key, item in pairs]
        return (write_long(len(items)) if items else b"") + b"".join(items) + b"\0"
    with contextlib.suppress(ValueError, ArithmeticError, struct.error):
        return _scalar(node, value, is_strict)
    raise Misfit(f"{path or 'the value'} must be {node.label}")


def _union(node: Node, value: Any, is_strict: bool, path: str) -> bytes:
    tagged = next(iter(value.items())) if isinstance(value, dict) and len(value) == 1 else None
    attempts = [
        (n, branch, tagged[1]) for n, branch in enumerate(node.branches) if tagged and _is_named(branch, tagged[0])
    ]
    attempts += [(n, branch, value) for n, branch in enumerate(node.branches) if not (is_strict and attempts)]
    misfits = []
    for index, branch, inner in attempts:
        try:
            return write_long(index) + from_json(branch, inner, is_strict, path)
        except Misfit as misfit:
            misfits += [misfit] * (branch.kind is not Kind.NULL)
    raise misfits[0] if len(misfits) == 1 else Misfit(f"{path or 'the value'} must be {node.label}")


def _is_named(branch: Node, name: str) -> bool:
    return branch.kind is not Kind.NULL and name in (branch.native.type, branch.label.rpartition(" ")[2])


def _scalar(node: Node, value: Any, is_strict: bool) -> bytes:
    if node.kind is Kind.NULL and value is None:
        return b""
    wire, is_text = node.native and node.native.type, isinstance(value, str)
    if wire in ("bytes", "fixed") and is_text and (is_strict or node.kind is Kind.OPAQUE):
        raw = value.encode("latin-1")
        if wire == "bytes" or len(raw) == node.native.size:
            return scalars.write_bytes(raw) if wire == "bytes" else bytes(raw)
    elif node.kind is Kind.DECIMAL and (is_text or type(value) in _NUMBERS):
        number = Decimal(str(value))
        return scalars.writer_for(node)(number if node.native.scale is None else number + node.empty)
    elif node.kind is Kind.STRING and is_text:
        return scalars.writer_for(node)(value)
    elif wire == "enum":
        return write_long(node.symbols.index(value))
    elif wire == "boolean" and isinstance(value, bool):
        return bytes([value])
    elif node.kind is Kind.NUMBER and (type(value) in _NUMBERS or value in ("NaN", "Infinity", "-Infinity")):
        return scalars.writer_for(node)(float(value))
    elif node.kind in (Kind.DATE, Kind.TIMESTAMP) and is_text and (days := days_of(value)) is not None:
        return write_long(int(days * node.per_day))
    elif (
        wire in ("int", "long")
        and type(value) is int
        and -(2 ** (bits := 31 if wire == "int" else 63)) <= value < 2**bits
    ):
        return write_long(value)
    raise ValueError


def to_json(node: Node, data: bytes, at: int = 0) -> tuple[Any, int]:
    """In the looser form, and where the value ends. Walk the value first, since this has no limits."""
    if node.kind is Kind.NULL:
        return None, at
    if node.kind is Kind.UNION:
        index, at = read_long(data, at)
        return to_json(node.branches[index], data, at)
    members: dict[Any, Any] = {}
    if node.kind is Kind.RECORD:
        for field in node.fields:
            members[field.name], at = to_json(field.node, data, at)
        return members, at
    if node.items:
        count, at = read_long(data, at)
        while count:
            at = read_long(data, at)[1] if count < 0 else at  # the block's size
            for _ in range(abs(count)):
                key, at = scalars.read_text(data, at) if node.keys else (len(members), at)
                members[key], at = to_json(node.items, data, at)
            count, at = read_long(data, at)
        return members if node.keys else list(members.values()), at
    if node.kind is Kind.OPAQUE and node.native.type == "fixed":
        return data[at : at + node.native.size].decode("latin-1"), at + node.native.size
    value, at = scalars.reader_for(node)(data, at)
    if isinstance(value, bytes):
        return value.decode("latin-1"), at
    if node.symbols or node.native.type == "boolean":
        return node.symbols[value] if node.symbols else bool(value), at
    return _written(value, node.native.type == "float") if isinstance(value, float) else value, at


def _written(number: float, has_32_bits: bool) -> float | str:
    """With the fewest digits that give it back."""
    if not math.isfinite(number):
        return json.dumps(number)
    if not has_32_bits:
        return number
    shorter = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next(it for it in shorter if array.array("f", [it])[0] == number)
