"""The kernel's steps for JSON."""

from kclone.masking.formats.json.editor import UNAVAILABLE_STARTS, JsonEditor, may_hide_members, member_of, typed_row
from kclone.masking.formats.json.untyped import UNTYPED
from kclone.masking.kernel.edits import Edits, first_line
from kclone.masking.kernel.readings import Purpose, can_read, goes_on_by_name, joins_siblings
from kclone.masking.kernel.table import Step
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.table import Row
from kclone.model.fields import Kind, Node


class JsonSteps:
    def __init__(self, edits: Edits) -> None:
        self._edits, self._table = edits, edits.table

    def place(self, union: Row) -> int:
        return self._table.place(self._by_type, union)

    def _by_type(self, place: int, union: Row) -> Step:
        branches = {name: self._table.place(self._branch, union, name) for name in UNTYPED.native if name != "null"}
        return {"ByType": {"null": self._table.fixed("Copy"), **branches, "declined": UNAVAILABLE_STARTS}}

    def _branch(self, place: int, union: Row, json_type: str) -> Step:
        row = typed_row(union, json_type)
        if row.replaces or (json_type == "object" and row.keys().replaces):
            return {"Edit": self._edits.at(place, row, JsonEditor(union, self._edits.actions).edit_inner_value)}
        if json_type not in ("object", "array"):
            return "Decline" if may_hide_members(union, json_type) else "Copy"
        shape = row.node.native
        if shape.is_plain_choice:
            return {"Choice": self._table.place(self._container, row)}
        return _declined(place, first_line(row.state)) if shape.needs_full_validation else self._container(place, row)

    def _container(self, place: int, row: Row) -> Step:
        if row.node.kind is Kind.ARRAY and row.node.items:
            return {"Array": self.place(row.branch(row.node.items))}
        return self._object(place, row)

    def _object(self, place: int, row: Row) -> Step:
        readings, rules = self._edits.readings, row.state.member_rules
        if row.decider(is_open=True):
            return readings.of_conditions(row, self.probe, lambda decided: self._table.place(self._object, decided))
        reading = readings.of_siblings(row.node, rules, self.probe, lambda: self._table.place(self._members, row))
        return reading or self._members(place, row)

    def _members(self, place: int, row: Row) -> Step:
        declared, only = {field.name: field for field in row.node.fields}, row.state.entry_names

        def place_of(name: str) -> int:
            member = member_of(row, declared, name, self._edits.actions) if only is None or name in only else None
            if not member:
                return self._table.fixed("Copy")
            is_for_python = member.is_removed or joins_siblings(member.row)
            return (
                self._table.place(_declined, first_line(member.row.state)) if is_for_python else self.place(member.row)
            )

        telling = row.state.telling_names
        names = only if only is not None else None if telling is None else {*telling, *declared}
        return {"Object": self._table.entries(place_of, names)}

    def probe(self, node: Node, state: MatchState, purpose: Purpose) -> Step:
        if not state.live:
            return "Absent"
        options = node.alternatives
        if state.matched:
            scalars = (it for it in options if not it.fields and not it.items and it.kind is not Kind.RECORD)
            return "Value" if all(can_read(it, purpose) or it.empty is False for it in scalars) else "Decline"
        objects = [it for it in options if it.kind in (Kind.RECORD, Kind.MAP)] or [UNTYPED.native["object"]]
        if len(objects) > 1 or objects[0].logical or not goes_on_by_name(state):
            return "Decline"
        ahead = {name: (objects[0].items or UNTYPED, state.entry(name)) for name in state.entry_names or ()}
        ahead |= {it.name: (it.node, state.field(it)) for it in objects[0].fields}
        names = [name for name, (_, inner) in ahead.items() if inner.live]
        return {"Member": [names[0], self.probe(*ahead[names[0]], purpose)]} if len(names) == 1 else "Decline"


def _declined(place: int, line: int) -> Step:
    """A value here sends its whole record to Python."""
    return {"Edit": {"line": line, "needs_siblings": True}}
