"""The tree of JSON that no schema describes."""

from dataclasses import dataclass
from typing import Any

from kclone.model.fields import NULL, TEXT, Kind, Node


@dataclass(frozen=True)
class Shape:
    """What the editor knows of an object or list, beyond its fields."""

    needs_full_validation: bool = False  # an edit inside it calls for validating the whole document
    # That is only because of its oneOf or anyOf. An edit that changes no subschema's verdict then needs none.
    is_plain_choice: bool = False
    schemas: tuple[Any, ...] = ()


SCALARS = {
    "string": TEXT,
    "integer": Node(Kind.INTEGER, "integer", 0),
    "number": Node(Kind.NUMBER, "number", 0),
    "boolean": Node(Kind.OPAQUE, "boolean", False),
}
UNTYPED = Node(Kind.ANY, "any")
UNTYPED.native = {
    "null": NULL,
    **SCALARS,
    "array": Node(Kind.ARRAY, "array", [], items=UNTYPED, native=Shape()),
    "object": Node(Kind.RECORD, "object", {}, keys=TEXT, native=Shape()),
}
UNTYPED.branches = list(UNTYPED.native.values())
