"""Helpers for decoded values: dicts, lists and scalars."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

from kclone.model.fields import NULL, TEXT, Kind, Node

UNKNOWN = Node(Kind.ANY, "any", branches=[NULL, TEXT])
may_be_json = re.compile(r'\ufeff?\s*+[{["]').match  # an object, a list or a text
encode_json = msgspec.json.Encoder(decimal_format="number").encode


def parse_number(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:  # JSON sets no bound to an exponent, and Decimal does
        return Decimal(float(text))


def parse_json(text: str) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(text, parse_float=parse_number)
    except (ValueError, RecursionError):
        return None


def embedded_json(text: str) -> Any:
    return parse_json(text.removeprefix("\ufeff")) if may_be_json(text) else None


def likeness(container: Node, members: dict[str, Any]) -> float:
    """A decoded value does not say which branch of a union it was."""
    names = {field.name for field in container.fields}
    return 0.9 if container.kind is Kind.MAP else len(names & members.keys()) / len(names | members.keys())
