"""An Avro schema's JSON -> field tree.

Parsed here because registries hold schemas that fastavro refuses: defaults of the wrong type, names that are
defined twice or used before their definition, odd characters in names.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from kclone.masking.formats import connect
from kclone.masking.formats.avro.scalars import reader_for, write_bytes
from kclone.masking.formats.decimals import decimal_type, from_unscaled
from kclone.model.fields import INT_RANGE, LONG_RANGE, NULL, TEXT, UUID_TEXT, Field, Kind, Node, TextForm
from kclone.model.schemas import SchemaError

NIL_UUID = "00000000-0000-0000-0000-000000000000"
_FLOAT_MAX = 3.4028234663852886e38
_MILLIS = 86_400_000
_PRIMITIVES: dict[str, tuple[Kind, Any, tuple[Any, Any] | None]] = {
    "boolean": (Kind.OPAQUE, False, None),
    "int": (Kind.INTEGER, 0, INT_RANGE),
    "long": (Kind.INTEGER, 0, LONG_RANGE),
    "float": (Kind.NUMBER, 0.0, (-_FLOAT_MAX, _FLOAT_MAX)),
    "double": (Kind.NUMBER, 0.0, None),
    "bytes": (Kind.OPAQUE, b"", None),
    "string": (Kind.STRING, "", None),
}
_UNITS_PER_DAY = {"timestamp-millis": _MILLIS, "timestamp-micros": _MILLIS * 10**3, "timestamp-nanos": _MILLIS * 10**6}
_UNITS_PER_DAY |= connect.UNITS_PER_DAY  # Connect names its types in connect.name, often with no logical type
_TIMES_OF_DAY = {("int", "time-millis"): _MILLIS, ("long", "time-micros"): _MILLIS * 10**3}
_NAMED = ("record", "error", "enum", "fixed")


@dataclass(frozen=True)
class Wire:
    """How a node is encoded."""

    type: str
    size: int = 0  # a fixed's bytes, or an enum's symbols
    scale: int | None = None  # None for a big-decimal, whose values carry their own
    definition: Any = None  # a record's or an enum's JSON


class TreeBuilder:
    def __init__(self, documents: list[Any]) -> None:
        self._definitions = {
            _full_name(definition, namespace): (definition, namespace)
            for document in documents
            for definition, namespace in _named_types(document, "")
        }
        self._built: dict[int, Node] = {}

    def node(self, schema: Any, namespace: str = "") -> Node:
        if isinstance(schema, list):
            branches = [self.node(branch, namespace) for branch in schema]
            if any(branch.kind is Kind.UNION for branch in branches):
                raise SchemaError("a union holds another union")
            label = " or ".join(branch.label for branch in branches if branch is not NULL)
            return Node(Kind.UNION, label, branches=branches, native=Wire("union"))
        attributes = schema if isinstance(schema, dict) else {"type": schema}
        name = attributes["type"]
        if not isinstance(name, str):
            return self.node(name, namespace)
        if name == "null":
            return NULL
        if name in _PRIMITIVES:
            kind, empty, bounds = _PRIMITIVES[name]
            return _with_logical_type(Node(kind, name, empty, bounds=bounds, native=Wire(name)), attributes)
        if name == "array" and "items" in attributes:
            items = self.node(attributes["items"], namespace)
            return Node(Kind.ARRAY, "array", [], items=items, native=Wire(name))
        if name == "map" and "values" in attributes:
            values = self.node(attributes["values"], namespace)
            return Node(Kind.MAP, "map", {}, items=values, keys=TEXT, native=Wire(name))
        if name in _NAMED and "name" in attributes:
            return self._named(attributes, namespace)
        for candidate in (f"{namespace}.{name}", name.lstrip(".")):
            if candidate in self._definitions:
                return self._named(*self._definitions[candidate])
        raise SchemaError(f"the type {name} is defined neither in it nor in its references")

    def _named(self, definition: dict[str, Any], namespace: str) -> Node:
        if id(definition) in self._built:
            return self._built[id(definition)]
        name = _full_name(definition, namespace)
        if definition["type"] == "enum":
            node = Node(
                Kind.OPAQUE, f"enum {name}", 0, native=Wire("enum", len(definition["symbols"]), None, definition)
            )
            symbols = node.symbols = tuple(map(str, definition["symbols"]))
            node.reads = lambda decoded: symbols[int(decoded[1:])]
        elif definition["type"] == "fixed":
            size = int(definition["size"])
            if not 0 <= size <= 1 << 20:
                raise SchemaError(f"the fixed type {name} has a size outside 0 to 1 MiB")
            node = Node(Kind.OPAQUE, f"fixed {name}", bytes(size), native=Wire("fixed", size))
            node = _with_logical_type(node, definition)
        else:
            node = Node(Kind.RECORD, name, native=Wire("record", definition=definition))
        self._built[id(definition)] = node
        if node.kind is Kind.RECORD:
            inner = name.rpartition(".")[0]
            names = [name, *(_full_name({"name": alias}, inner) for alias in definition.get("aliases", ()))]
            node.fields = [self._field(field, names, inner) for field in definition["fields"]]
            if all(field.node.kind is not Kind.UNION for field in node.fields):
                connect.apply_variable_scale(node, name)
        return node

    def _field(self, field: dict[str, Any], record_names: list[str], namespace: str) -> Field:
        name, aliases = str(field["name"]), frozenset(field.get("aliases") or ())
        return Field(
            name,
            self.node(field["type"], namespace),
            full_name=f"{record_names[0]}.{name}",
            aliases=aliases,
            identities=tuple(f"{record}.{known}" for record in record_names for known in (name, *aliases)),
            tags=frozenset(field.get("confluent:tags") or ()),
            default=field.get("default"),
            has_examples=bool(field.get("examples") or field.get("example")),
            doc=str(field.get("doc") or ""),
        )


def _full_name(definition: dict[str, Any], enclosing: str) -> str:
    name, namespace = str(definition["name"]), definition.get("namespace")
    return (name if "." in name else f"{enclosing if namespace is None else namespace}.{name}").lstrip(".")


def _named_types(schema: Any, namespace: str) -> Iterator[tuple[dict[str, Any], str]]:
    if isinstance(schema, list):
        for branch in schema:
            yield from _named_types(branch, namespace)
    elif isinstance(schema, dict):
        if schema.get("type") in _NAMED and "name" in schema:
            yield schema, namespace
            namespace = _full_name(schema, namespace).rpartition(".")[0]
        inner = [field["type"] for field in schema.get("fields", ())]
        yield from _named_types([*inner, *(schema.get(key) for key in ("type", "items", "values"))], namespace)


def _with_logical_type(node: Node, attributes: dict[str, Any]) -> Node:
    """As the specification asks, a logical type that does not suit its base type is ignored."""
    wire, logical = node.native, str(attributes.get("logicalType") or attributes.get("connect.name"))
    precision, scale = attributes.get("precision"), attributes.get("scale", 0)
    if logical == "uuid" and (wire.type == "string" or (wire.type, wire.size) == ("fixed", 16)):
        node.kind, node.is_binary = Kind.STRING, wire.type == "fixed"
        node.reads = (lambda raw: str(UUID(bytes=raw))) if node.is_binary else None
        node.empty, node.examples = NIL_UUID, ("3f2a8c1e-5b7d-4e9f-a6c0-1d2e3f4a5b6c",)
        node.accepts = TextForm(pattern=UUID_TEXT)
    elif wire.type == "int" and logical in ("date", *connect.DATES):
        node.kind = Kind.DATE
    elif wire.type == "long" and logical.removeprefix("local-") in _UNITS_PER_DAY:
        node.kind, node.per_day = Kind.TIMESTAMP, _UNITS_PER_DAY[logical.removeprefix("local-")]
    elif (wire.type, logical) in _TIMES_OF_DAY:
        node.bounds = (0, _TIMES_OF_DAY[wire.type, logical] - 1)
    elif (wire.type, logical) == ("bytes", "big-decimal"):
        node.kind, node.empty = Kind.DECIMAL, Decimal(0)
        node.reads = lambda raw: reader_for(node)(write_bytes(raw), 0)[0]
    elif wire.type in ("bytes", "fixed") and logical == "decimal" and _is_decimal(precision, scale):
        node = decimal_type(
            int(attributes["precision"]), scale, 256**wire.size // 2 - 1 if wire.type == "fixed" else None
        )
        node.native, node.reads = Wire(wire.type, wire.size, scale), lambda raw: from_unscaled(raw, scale)
    else:
        facts = (attributes.get(f"connect.{key}") for key in ("name", "type", "parameters"))
        if wire.type != "fixed":  # for a fixed, connect.name is its own name
            connect.apply_connect_type(node, *facts)
        return node
    node.label = logical
    return node


def _is_decimal(precision: Any, scale: Any) -> bool:
    return isinstance(precision, int) and isinstance(scale, int) and 0 <= scale <= precision <= 1000
