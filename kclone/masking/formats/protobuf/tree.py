"""Protobuf descriptors -> field tree. A field that has presence is nullable: `drop` clears it."""

from collections.abc import Mapping
from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor

from kclone.masking.formats.connect import apply_connect_type, apply_variable_scale
from kclone.masking.formats.protobuf.wellknown import ANY, WRAPPERS, Boxed, boxed_node, in_field
from kclone.model.fields import INT_RANGE, LONG_RANGE, NULL, TEXT, Field, Kind, Node, nullable

_FLOAT_MAX = 3.4028234663852886e38
_NUMBERS: dict[int, tuple[Kind, str, Any, tuple[Any, Any] | None]] = {
    FieldDescriptor.CPPTYPE_INT32: (Kind.INTEGER, "int32", 0, INT_RANGE),
    FieldDescriptor.CPPTYPE_INT64: (Kind.INTEGER, "int64", 0, LONG_RANGE),
    FieldDescriptor.CPPTYPE_UINT32: (Kind.INTEGER, "uint32", 0, (0, 2**32 - 1)),
    FieldDescriptor.CPPTYPE_UINT64: (Kind.INTEGER, "uint64", 0, (0, 2**64 - 1)),
    FieldDescriptor.CPPTYPE_FLOAT: (Kind.NUMBER, "float", 0.0, (-_FLOAT_MAX, _FLOAT_MAX)),
    FieldDescriptor.CPPTYPE_DOUBLE: (Kind.NUMBER, "double", 0.0, None),
    FieldDescriptor.CPPTYPE_BOOL: (Kind.OPAQUE, "bool", False, None),
}

# google.protobuf.Struct is JSON by another name, so paths go through it as through a map.
VALUE = Node(Kind.ANY, "Value")
STRUCT = Node(Kind.MAP, "Struct", {}, items=VALUE, keys=TEXT, native="fields")
LIST_VALUE = Node(Kind.ARRAY, "ListValue", [], items=VALUE, native="values")
VALUE_KINDS = {
    "null_value": NULL,
    "number_value": Node(Kind.NUMBER, "double", 0.0),
    "string_value": TEXT,
    "bool_value": Node(Kind.OPAQUE, "bool", False),
    "struct_value": STRUCT,
    "list_value": LIST_VALUE,
}
VALUE.branches = list(VALUE_KINDS.values())
_JSON_LIKE = {f"google.protobuf.{node.label}": node for node in (VALUE, STRUCT, LIST_VALUE)}


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry and field.is_repeated)


def _spells_out_map(field: Any) -> bool:
    """Karapace stores `map<K, V> attrs` as `repeated AttrsEntry attrs`, with no option that says it is a map."""
    entry = field.message_type
    return bool(
        entry
        and entry.name.lower() == f"{field.name.replace('_', '')}entry".lower()
        and [(part.name, part.number, part.is_repeated) for part in entry.fields]
        == [("key", 1, False), ("value", 2, False)]
        and not entry.fields[0].message_type
    )


class TreeBuilder:
    def __init__(self, pool: Any, enums: Mapping[str, str], comments: Mapping[str, str]) -> None:
        self._pool, self._enums, self._comments = pool, enums, comments
        self.packs: dict[str, Node] = {}
        self.has_any = False
        self._messages: dict[str, Node] = {}
        self._unfilled: list[Node] = []

    def root(self, descriptor: Any) -> Node:
        return self._filled(self._message(descriptor))

    def allow_in_any(self, descriptor: Any) -> None:
        self.packs[descriptor.full_name] = self._filled(self._of_message(descriptor))

    def _filled(self, node: Node) -> Node:
        while self._unfilled:
            record = self._unfilled.pop()
            extensions = sorted(self._pool.FindAllExtensions(record.native), key=lambda field: field.number)
            record.fields = [self._field(field) for field in (*record.native.fields, *extensions)]
            apply_variable_scale(record, record.label)
        return node

    def _message(self, descriptor: Any) -> Node:
        name = descriptor.full_name
        if name not in self._messages:
            node = self._messages[name] = Node(Kind.RECORD, name, native=descriptor)
            self._unfilled.append(node)
        return self._messages[name]

    def _field(self, field: Any) -> Field:
        if is_map(field):
            key, value = (self._single(part) for part in field.message_type.fields)
            node = Node(Kind.MAP, "map", {}, items=value, keys=key)
        elif field.is_repeated:
            node = Node(Kind.ARRAY, "repeated field", [], items=(item := self._single(field)))
            if _spells_out_map(field):
                item.is_map_entry = True
        else:
            node = self._single(field)
            if field.has_presence and not field.is_required and node is not VALUE:
                node = nullable(node)
        meta = self._meta(field)
        for scalar in (node.items or node).alternatives if meta and node.kind is not Kind.MAP else ():
            if scalar.kind in (Kind.STRING, Kind.INTEGER, Kind.NUMBER):
                apply_connect_type(
                    scalar, meta.params.get("connect.name"), meta.params.get("connect.type"), dict(meta.params)
                )
        identity = f"{field.containing_type.full_name}#{field.number}"
        tags, default = frozenset(meta.tags if meta else ()), field.default_value if field.has_default_value else None
        doc = (meta and meta.doc) or self._comments.get(field.full_name, "")
        found = Field(
            field.name, node, field.full_name, identities=(identity,), tags=tags, default=default, doc=doc, native=field
        )
        found.implicit = None if field.has_presence or field.is_repeated else field.default_value
        return found

    def _of_message(self, message: Any) -> Node:
        if message.full_name in WRAPPERS:
            node = self._single(message.fields[0])
            node.native = in_field("value")
            return node
        node = _JSON_LIKE.get(message.full_name) or boxed_node(message.full_name) or self._message(message)
        if message.full_name == ANY:
            node.packs, self.has_any = self.packs, True
        elif isinstance(box := node.native, Boxed):
            node.reads = lambda raw: box.read(message_factory.GetMessageClass(message).FromString(raw))
        return node

    def _single(self, field: Any) -> Node:
        if field.message_type:
            return self._of_message(field.message_type)
        name = self._enums.get(field.full_name)
        if enum := self._pool.FindEnumTypeByName(name) if name else field.enum_type:
            symbols = {value.number: value.name for value in reversed(enum.values)}
            node = Node(Kind.OPAQUE, f"enum {enum.name}", enum.values[0].number, symbols=tuple(enum.values_by_name))
            node.reads = lambda number: symbols.get(number, str(number))
            return node
        if field.type == FieldDescriptor.TYPE_STRING:
            return Node(Kind.STRING, "string", "")
        if field.type == FieldDescriptor.TYPE_BYTES:
            return Node(Kind.OPAQUE, "bytes", b"")
        kind, label, empty, bounds = _NUMBERS[field.cpp_type]
        return Node(kind, label, empty, bounds=bounds)

    def _meta(self, field: Any) -> Any:
        """Its confluent.field_meta option, or None."""
        options = field.GetOptions().SerializeToString()
        if not options:
            return None
        try:
            meta = self._pool.FindExtensionByName("confluent.field_meta")
        except KeyError:
            return None
        parsed = message_factory.GetMessageClass(meta.containing_type).FromString(options)
        return parsed.Extensions[meta]
