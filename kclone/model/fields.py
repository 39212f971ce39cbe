"""The format-neutral field tree. Recursive types make it a graph, so nodes compare by identity."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

INT_RANGE = (-(2**31), 2**31 - 1)
LONG_RANGE = (-(2**63), 2**63 - 1)
UUID_TEXT = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
UNAVAILABLE = "__debezium_unavailable_value"  # in place of a large column that an update did not change


class Kind(StrEnum):
    """For kinds that a masker can read, the comment gives the Python value that it gets and returns."""

    STRING = "string"  # str
    INTEGER = "integer"  # int
    NUMBER = "number"  # float; from JSON, int or Decimal
    DECIMAL = "decimal"  # Decimal
    DATE = "date"  # int: days since 1970
    TIMESTAMP = "timestamp"  # int: Node.per_day units to a day
    OPAQUE = "opaque"  # booleans, enums, bytes and the like: only ever kept, blanked or dropped
    NULL = "null"
    RECORD = "record"
    ARRAY = "array"
    MAP = "map"
    UNION = "union"
    ANY = "any"  # a union of every JSON type, because the schema says nothing


READABLE = frozenset({Kind.STRING, Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL, Kind.DATE, Kind.TIMESTAMP})


@dataclass(frozen=True)
class TextForm:
    """A constraint that the kernel can check too."""

    longest: int | None = None
    pattern: re.Pattern[str] | None = None

    def __call__(self, text: str) -> bool:
        is_short = self.longest is None or len(text) <= self.longest
        return is_short and (self.pattern is None or bool(self.pattern.fullmatch(text)))


class Limits(NamedTuple):
    """The simple constraints of JSON Schema, from every subschema that may apply to a value."""

    shortest: int
    longest: int | None
    patterns: tuple[str, ...]  # each must be found
    between: tuple[float, float] | None  # a number must be strictly so


@dataclass(eq=False, repr=False)
class Node:
    kind: Kind
    label: str
    empty: Any = None
    fields: list[Field] = field(default_factory=list)
    branches: list[Node] = field(default_factory=list)
    items: Node | None = None  # an array's elements, or the values of entries that have no declared name
    keys: Node | None = None
    embedded: Node | None = None  # what a sample showed inside this string, or these bytes
    layer: str = "@json"  # the path segment that leads to that
    bounds: tuple[Any, Any] | None = None
    max_length: int | None = None  # of a text
    per_day: int = 1
    accepts: Callable[[Any], bool] | None = None
    examples: tuple[Any, ...] = ()  # valid values, for trying an action before the copy
    quoted: tuple[str, ...] = ()  # the texts that the schema shows as examples
    suffices: Limits | None = None  # a value inside these is one that it accepts
    advises: Callable[[Any], bool] | None = None  # a constraint that only some readers enforce
    native: Any = None  # the format's own description, for that format's eyes only
    is_binary: bool = False  # a string to the actions, and bytes on the wire: Avro's uuid on a fixed
    is_map_entry: bool = False  # a record of `key` and `value`, in a list that stands for a map
    logical: Node | None = None  # what the value stands for, such as the date of a JSON integer
    converts: tuple[Callable[[Any], Any], Callable[[Any], Any]] | None = (
        None  # on that: from the stored value, and back
    )
    is_inferred: bool = False  # from a sample
    is_unknown: bool = False  # of a logical type that kclone does not know
    packs: Mapping[str, Node] | None = None  # for a Protobuf Any, the types that it is known to hold, by name
    reads: Callable[[Any], Any] | None = (
        None  # from what a codec's `decode` gives to the value; for an enum, its symbol
    )
    symbols: tuple[str, ...] = ()  # of an enum

    @property
    def is_text(self) -> bool:
        return self.kind is Kind.STRING and not self.is_binary

    @property
    def is_bytes(self) -> bool:
        """Of any length, and with no meaning that kclone knows."""
        return self.kind is Kind.OPAQUE and self.empty == b"" and self.packs is None

    @property
    def alternatives(self) -> list[Node]:
        """What a present value can be."""
        options = self.branches if self.kind in (Kind.UNION, Kind.ANY) else [self]
        return [option for option in options if option.kind is not Kind.NULL]

    @property
    def nullable(self) -> bool:
        return any(branch.kind is Kind.NULL for branch in self.branches)

    @property
    def has_members(self) -> bool:
        """Whether this is, or is a list of, something with named parts."""
        pending, seen = [self], {self}
        while pending:
            node = pending.pop()
            if node.kind in (Kind.RECORD, Kind.MAP) and not node.logical:
                return True
            inner = set(node.items.alternatives) - seen if node.items else set()
            seen |= inner
            pending += inner
        return False

    def allows(self, value: Any) -> bool:
        if self.bounds and (value < self.bounds[0] or value > self.bounds[1]):
            return False
        return self.accepts is None or self.accepts(value)


@dataclass(eq=False, repr=False)
class Field:
    name: str
    node: Node
    full_name: str = ""
    aliases: frozenset[str] = frozenset()
    # Fields of different versions that share an identity are one field under different names.
    identities: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # where it stands in its schema; noted only where tags are in play
    tags: frozenset[str] = frozenset()
    default: Any = None
    implicit: Any = None  # the decoded value that its absence stands for, as with Protobuf's zeros
    has_examples: bool = False
    doc: str = ""
    is_metadata: bool = False  # no rule reaches it: the `schema` beside a Connect record's `payload`
    native: Any = None


class Packed(bytes):
    """A decoded Protobuf Any: its bytes, and what they hold if the type is known."""

    type_name = ""
    content: Any = None


NULL = Node(Kind.NULL, "null")
TEXT = Node(Kind.STRING, "string", "")


def nullable(node: Node) -> Node:
    return Node(Kind.UNION, node.label, branches=[NULL, *node.alternatives])
