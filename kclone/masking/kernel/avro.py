"""The kernel's steps for Avro."""

from kclone.masking.formats.avro.unavailable import unavailable_encodings
from kclone.masking.formats.avro.walker import FIXED_SIZES, Program
from kclone.masking.kernel.edits import Edits
from kclone.masking.kernel.readings import Purpose, can_read, fields_ahead, joins_siblings
from kclone.masking.kernel.table import Step
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.table import Op, Row
from kclone.model.fields import Kind, Node

_PROBES = {"string": "Text", "int": "Integer", "long": "Integer", "double": "Double", "boolean": "Boolean"}
_SCALARS: dict[str, Step] = {
    "string": "Bytes",
    "bytes": "Bytes",
    "boolean": "Boolean",
    "int": {"Integer": 5},
    "long": {"Integer": 10},
}


class AvroSteps:
    """A row of None means "only skip"."""

    def __init__(self, edits: Edits) -> None:
        self._edits, self._table, self._program = edits, edits.table, Program(edits.actions)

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
            return (row and self._reading(node, row)) or self._record(place, node, row)
        if (items := node.items) and node.kind is Kind.ARRAY:
            return {"Array": self.place(items, row and row.branch(items))}
        if items:
            names = row.state.telling_names if row else ()
            return {"Map": self._table.entries(lambda name: self.place(items, row and row.entry(name, items)), names)}
        wire = node.native
        if wire.type == "enum":
            return {"Enum": wire.size}
        return _SCALARS.get(wire.type) or {"Fixed": FIXED_SIZES.get(wire.type, wire.size)}

    def _reading(self, node: Node, row: Row) -> Step | None:
        readings = self._edits.readings
        if row.decider():
            return readings.of_conditions(row, self.probe, lambda decided: self.place(node, decided))
        rules = (rule for field in node.fields for rule in row.member(field).state.matched)
        return readings.of_siblings(node, rules, self.probe, lambda: self._table.place(self._record, node, row))

    def _record(self, place: int, node: Node, row: Row | None) -> Step:
        return {"Record": [self.place(field.node, row and row.member(field)) for field in node.fields]}

    def probe(self, node: Node, state: MatchState, purpose: Purpose) -> Step:
        if node.kind is Kind.UNION:
            return {"Union": [self.probe(branch, state, purpose) for branch in node.branches]}
        if node.kind is Kind.NULL or not state.live:
            return "Absent"
        if state.matched and can_read(node, purpose):
            return {"Symbol": node.symbols} if node.symbols else _PROBES.get(node.native.type, "Decline")
        ahead = None if state.matched else fields_ahead(node, state)
        if ahead is None or len(ahead) != 1:
            return "Absent" if ahead == [] else "Decline"
        ((field, inner),) = ahead
        before = [self.place(other.node, None) for other in node.fields[: node.fields.index(field)]]
        return {"Field": [before, self.probe(field.node, inner, purpose)]}

    def _is_walked(self, row: Row) -> bool:
        """Python masks a map that has masked keys or conditions, and a record with from= or into=."""
        if row.op is not Op.DESCEND or (row.node.keys and (row.keys().replaces or row.decider())):
            return False
        return not any(joins_siblings(row.member(field)) for field in row.node.fields)

    def _edit(self, place: int, row: Row, whole: Row) -> Step:
        in_python = self._program.editor(whole.node, whole)
        null = next((index for index, branch in enumerate(whole.node.branches) if branch.kind is Kind.NULL), None)
        edit = self._edits.at(place, row, lambda value: in_python(value, 0, b""))
        scale = None
        if row.node.kind is Kind.DECIMAL and (scale := row.node.native.scale) is None:  # each value has its own
            edit["action"] = None
        return {"Edit": {"stored": self.place(row.node, None), "edit": edit, "null": null, "scale": scale}}
