"""The kernel's steps for Protobuf. A field that is left out of them sends its record to Python."""

import functools
from collections.abc import Callable
from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.struct_pb2 import Struct, Value

from kclone.maskers.unavailable import may_be_unavailable
from kclone.masking.formats.protobuf.editor import MessageEditor, present_row
from kclone.masking.formats.protobuf.tree import is_map
from kclone.masking.formats.protobuf.wellknown import TIMESTAMP, WRAPPERS
from kclone.masking.kernel.edits import Edits
from kclone.masking.kernel.readings import Purpose, can_read, fields_ahead, joins_siblings
from kclone.masking.kernel.table import Step
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.table import Op, Row
from kclone.model.fields import Field, Kind, Node

_KINDS = {
    getattr(FieldDescriptor, f"TYPE_{name.upper()}"): kind
    for kind, names in {
        "Int32": "int32 enum",
        "Fixed32": "fixed32 sfixed32",
        "Fixed64": "fixed64 sfixed64",
        **{kind: kind for kind in ("Int64", "Uint32", "Uint64", "Sint32", "Sint64", "Bool", "String", "Bytes")},
        "Float": "float",
        "Double": "double",
    }.items()
    for name in names.split()
}


@functools.cache
def library_orders_maps_as_the_kernel() -> bool:
    """The library does not promise its order, and the kernel must write the same bytes."""
    keys = ["abc", "ab", "a", "b", "é"]
    written = Struct(fields={key: Value() for key in sorted(keys)}).SerializeToString(deterministic=True)
    return written == b"".join(Struct(fields={key: Value()}).SerializeToString() for key in keys)


class ProtobufSteps:
    """A row of None means "only copy"."""

    def __init__(self, edits: Edits) -> None:
        self._edits, self._table, self._editor = edits, edits.table, MessageEditor(edits.actions, {})

    def is_walked(self, row: Row) -> bool:
        """Whether the kernel goes into this message. Python takes Struct, Any, from= and into=."""
        if row.op is not Op.DESCEND or row.node.kind is not Kind.RECORD:
            return False
        return not row.node.is_map_entry and not any(joins_siblings(row.member(field)) for field in row.node.fields)

    def place(self, descriptor: Any, row: Row | None) -> int:
        return self._table.place(self._message, descriptor, row)

    def _message(self, place: int, descriptor: Any, row: Row | None) -> Step:
        return (row and self._reading(descriptor, row)) or self._fields(place, descriptor, row)

    def _reading(self, descriptor: Any, row: Row) -> Step | None:
        readings = self._edits.readings
        if row.decider():
            return readings.of_conditions(row, self.probe, lambda decided: self.place(descriptor, decided))
        rules = (rule for field in row.node.fields for rule in row.member(field).state.matched)
        return readings.of_siblings(
            row.node, rules, self.probe, lambda: self._table.place(self._fields, descriptor, row)
        )

    def probe(self, node: Node, state: MatchState, purpose: Purpose) -> Step:
        ahead = fields_ahead(node, state) if state.live else []
        if ahead is None or len(ahead) != 1:
            return "Absent" if ahead == [] else "Decline"
        ((field, inner),) = ahead
        native, value = field.native, field.node.alternatives[0]
        if not inner.matched:
            return {"Message": [native.number, self.probe(value, inner, purpose)]}
        if native.is_extension or not can_read(value, purpose):
            return "Decline"
        if native.message_type:
            if native.message_type.full_name not in WRAPPERS:
                return "Decline"
            (boxed,) = native.message_type.fields
            return {"Message": [native.number, _scalar_probe(boxed, _zero(boxed, Purpose.CONDITION))]}
        return _scalar_probe(native, None if native.has_presence else _zero(native, purpose))

    def _fields(self, place: int, descriptor: Any, row: Row | None) -> Step:
        known = {field.native: field for field in row.node.fields} if row else {}
        oneofs = [oneof for oneof in descriptor.oneofs if len(oneof.fields) > 1]
        fields = []
        for native in sorted(filter(_is_supported, descriptor.fields), key=lambda field: field.number):
            oneof = oneofs.index(native.containing_oneof) if native.containing_oneof in oneofs else None
            fields.append({"number": native.number, "oneof": oneof} | self._field(native, known.get(native), row))
        return {"Message": fields}

    def _field(self, native: Any, field: Field | None, message: Row | None) -> dict[str, Any]:
        member = message.member(field) if message and field else None
        edit_field = self._editor.field_editor(field, member) if field and member else None
        row = present_row(member) if member and edit_field else None
        stored = self._shape(native, None)
        # The library's order of other keys than strings differs between its versions.
        is_ordered_by_python = is_map(native) and native.message_type.fields[0].type != FieldDescriptor.TYPE_STRING
        if is_ordered_by_python or (row and native.is_repeated and not _reaches_items(row)):
            shape: Step = {"Explicit": self._table.fixed("Decline")}
        elif row and not self._holds_messages(native, row):
            shape = self._shape(native, row)
        else:
            return {"shape": self._shape(native, row), "python": None}
        place = self._table.place(_never_described, native, member)
        edit = self._edits.at(place, row, functools.partial(_edit_field, native, edit_field))
        if row and may_be_unavailable(row.node):
            edit["is_constant"] = False  # Python must see each value, to let Debezium's placeholder pass
        return {"shape": shape, "python": {"place": place, "stored": stored, "edit": edit}}

    def _holds_messages(self, native: Any, row: Row) -> bool:
        """Their own fields go to Python where they must, so this one never does: a value would be masked twice."""
        if not native.is_repeated:
            return self.is_walked(row)
        assert row.node.items
        return row.node.items.kind is Kind.RECORD if is_map(native) else self.is_walked(row.branch(row.node.items))

    def _shape(self, native: Any, row: Row | None) -> Step:
        if not native.is_repeated:
            return {"Explicit" if native.has_presence else "Implicit": self._value(native, row)}
        items = row and row.node.items
        if not is_map(native):
            place = self._value(native, row.branch(items) if row and items else None)
            return {"Packed" if native.is_packed else "Repeated": place}
        key, value = native.message_type.fields
        entries = self._table.entries(
            lambda name: self._value(value, row.entry(name, items) if row and items else None),
            row.state.telling_names if row else (),
        )
        return {"Map": [_KINDS[key.type], entries]}

    def _value(self, native: Any, row: Row | None) -> int:
        row = None if row is None or row.op is Op.COPY else row
        if not native.message_type:
            return self._table.place(self._scalar, _KINDS[native.type], row)
        if row and self._is_boxed(native.message_type, row):
            return self._table.place(self._boxed, native.message_type, row)
        is_known = row is None or self.is_walked(row)
        return self.place(native.message_type, row) if is_known else self._table.fixed("Decline")

    def _is_boxed(self, descriptor: Any, row: Row) -> bool:
        """Whether an action changes only the message's first field, as in a wrapper or a Timestamp."""
        edit = descriptor.full_name in (*WRAPPERS, TIMESTAMP) and self._edits.actions.edit(row)
        return bool(edit and edit.reads) and self._edits.describe(row).get("action") != "Null"

    def _boxed(self, place: int, descriptor: Any, row: Row) -> Step:
        first, *others = descriptor.fields
        shapes = [self._table.place(self._scalar, _KINDS[first.type], row)]
        shapes += (
            self._table.fixed("Nanos") if self._editor.clears_nanos(row) else self._value(it, None) for it in others
        )
        fields = [{"number": number, "shape": {"Implicit": it}} for number, it in enumerate(shapes, 1)]
        return {"Boxed": [_KINDS[first.type], fields]}

    def _scalar(self, place: int, kind: str, row: Row | None) -> Step:
        return {"Edit": [kind, self._edits.describe(row)]} if row else {"Scalar": kind}


def _scalar_probe(native: Any, zero: Step | None) -> Step:
    if _KINDS[native.type].startswith(("Fixed", "Float")):
        return "Decline"
    by_number = native.enum_type and native.enum_type.values_by_number
    symbols = [(number, symbol.name) for number, symbol in by_number.items()] if by_number else None
    return {"Scalar": {"number": native.number, "kind": _KINDS[native.type], "symbols": symbols, "zero": zero}}


def _zero(native: Any, purpose: Purpose) -> Step:
    """What Python reads of a field that has no presence, and is not set."""
    zero = native.enum_type.values_by_number[0].name if native.enum_type else native.default_value
    if purpose is Purpose.FROM_ROOT or (purpose is Purpose.SIBLING and zero == ""):
        return "Absent"
    return {{str: "Text", int: "Integer", float: "Number", bool: "Boolean"}[type(zero)]: zero}


def _is_supported(native: Any) -> bool:
    """Not a group, nor an enum whose unknown numbers the library takes for unknown fields."""
    inner = native.message_type.fields[1] if is_map(native) else native
    return inner.type != FieldDescriptor.TYPE_GROUP and not (inner.enum_type and inner.enum_type.is_closed)


def _reaches_items(row: Row) -> bool:
    """Not those of a list of numbers, which only as a whole can be known for Debezium's placeholder."""
    if row.node.kind is Kind.ARRAY and row.node.items and row.node.items.kind in (Kind.INTEGER, Kind.NUMBER):
        return False
    return row.op is Op.DESCEND and not (row.node.keys and (row.keys(row.node.keys).replaces or row.decider()))


def _never_described(place: int, *field: object) -> Step:
    """Such a place only numbers a field's editor."""
    return "Decline"


def _edit_field(native: Any, edit: Callable[[Any], None] | None, occurrences: bytes) -> bytes:
    message = message_factory.GetMessageClass(native.containing_type).FromString(occurrences)
    if edit:
        edit(message)
    masked: bytes = message.SerializePartialToString(deterministic=True)
    return masked
