"""Protobuf descriptors -> field tree. A field that has presence is nullable: `drop` clears it."""

from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor

from kclone.fields import INT_RANGE, LONG_RANGE, NULL, TEXT, Field, Kind, Node, nullable
from kclone.formats.protobuf.wellknown import WRAPPERS, boxed_node, in_field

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


class TreeBuilder:
    def __init__(self, pool: Any) -> None:
        self._pool = pool
        self._messages: dict[str, Node] = {}
        self._unfilled: list[Node] = []

    def root(self, descriptor: Any) -> Node:
        node = self._message(descriptor)
        while self._unfilled:
            record = self._unfilled.pop()
            extensions = sorted(self._pool.FindAllExtensions(record.native), key=lambda field: field.number)
            record.fields = [self._field(field) for field in (*record.native.fields, *extensions)]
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
            node = Node(Kind.ARRAY, "repeated field", [], items=self._single(field))
        else:
            node = self._single(field)
            if field.has_presence and not field.is_required and node is not VALUE:
                node = nullable(node)
        identity = f"{field.containing_type.full_name}#{field.number}"
        return Field(field.name, node, field.full_name, identities=(identity,), tags=self._tags(field), native=field)

    def _single(self, field: Any) -> Node:
        if message := field.message_type:
            if message.full_name in WRAPPERS:
                node = self._single(message.fields[0])
                node.native = in_field("value")
                return node
            return _JSON_LIKE.get(message.full_name) or boxed_node(message.full_name) or self._message(message)
        if field.enum_type:
            return Node(Kind.OPAQUE, f"enum {field.enum_type.name}", field.enum_type.values[0].number)
        if field.type == FieldDescriptor.TYPE_STRING:
            return Node(Kind.STRING, "string", "")
        if field.type == FieldDescriptor.TYPE_BYTES:
            return Node(Kind.OPAQUE, "bytes", b"")
        kind, label, empty, bounds = _NUMBERS[field.cpp_type]
        return Node(kind, label, empty, bounds=bounds)

    def _tags(self, field: Any) -> frozenset[str]:
        options = field.GetOptions().SerializeToString()
        if not options:
            return frozenset()
        try:
            meta = self._pool.FindExtensionByName("confluent.field_meta")
        except KeyError:
            return frozenset()
        parsed = message_factory.GetMessageClass(meta.containing_type).FromString(options)
        return frozenset(parsed.Extensions[meta].tags)
