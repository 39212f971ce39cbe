"""The kernel's steps for Avro."""

from kclone.masking.formats.avro.unavailable import unavailable_encodings
from kclone.masking.formats.avro.walker import FIXED_SIZES, Program
from kclone.masking.kernel.table import Step, Table
from kclone.masking.rules.actions import Siblings
from kclone.masking.rules.table import Op, Row
from kclone.model.fields import Kind, Node

_SCALARS: dict[str, Step] = {
    "string": "Bytes",
    "bytes": "Bytes",
    "boolean": "Boolean",
    "int": {"Integer": 5},
    "long": {"Integer": 10},
}


class AvroSteps:
    """A row of None means "only skip"."""

    def __init__(self, table: Table) -> None:
        self._table, self._program = table, Program(table.actions)

    def place(self, node: Node, row: Row | None, union: Row | None = None) -> int:
        """`union` is the row of the union that this is a branch of."""
        if row is None or row.op is Op.COPY:
            row = union = None
        return self._table.place(self._step, node, row, union)

    def _step(self, place: int, node: Node, row: Row | None, union: Row | None) -> Step:
        if node.kind is Kind.UNION:
            return {"Union": [self.place(branch, row and row.branch(branch), row) for branch in node.branches]}
        if row and (encodings := unavailable_encodings(node)):
            otherwise = self._table.place(self._branch, node, row, union)
            return {"Unless": {"copied": [[*encoded] for encoded in encodings], "otherwise": otherwise}}
        return self._branch(place, node, row, union)

    def _branch(self, place: int, node: Node, row: Row | None, union: Row | None) -> Step:
        if row and not self._is_walked(row):
            return self._edit(place, row, union or row)
        if self._program.is_empty(node):
            return {"Fixed": 0}
        if node.kind is Kind.RECORD:
            return {"Record": [self.place(field.node, row and row.member(field)) for field in node.fields]}
        if (items := node.items) and node.kind is Kind.ARRAY:
            return {"Array": self.place(items, row and row.branch(items))}
        if items:
            names = row.state.telling_names if row else ()
            return {"Map": self._table.entries(lambda name: self.place(items, row and row.entry(name, items)), names)}
        wire = node.native
        if wire.type == "enum":
            return {"Enum": wire.size}
        return _SCALARS.get(wire.type) or {"Fixed": FIXED_SIZES.get(wire.type, wire.size)}

    def _is_walked(self, row: Row) -> bool:
        """Python masks the keys of maps, and the records in which a rule reads or adds a field beside its own."""
        if row.op is not Op.DESCEND or (row.node.keys and row.keys().replaces):
            return False
        return not Siblings(self._table.actions, {field.name: row.member(field) for field in row.node.fields}).names

    def _edit(self, place: int, row: Row, whole: Row) -> Step:
        in_python = self._program.editor(whole.node, whole)
        null = next((index for index, branch in enumerate(whole.node.branches) if branch.kind is Kind.NULL), None)
        edit = self._table.edit(place, row, lambda value: in_python(value, 0, b""))
        return {"Edit": {"stored": self.place(row.node, None), "edit": edit, "null": null}}
