"""The kernel's steps for JSON."""

from kclone.masking.formats.json.editor import UNAVAILABLE_STARTS, JsonEditor, may_hide_members, member_of, typed_row
from kclone.masking.formats.json.untyped import UNTYPED
from kclone.masking.kernel.table import Step, Table
from kclone.masking.rules.table import Row


class JsonSteps:
    def __init__(self, table: Table) -> None:
        self._table = table

    def place(self, union: Row) -> int:
        return self._table.place(self._by_type, union)

    def _by_type(self, place: int, union: Row) -> Step:
        branches = {name: self._table.place(self._branch, union, name) for name in UNTYPED.native if name != "null"}
        return {"ByType": {"null": self._table.fixed("Copy"), **branches, "declined": UNAVAILABLE_STARTS}}

    def _branch(self, place: int, union: Row, json_type: str) -> Step:
        row = typed_row(union, json_type)
        if row.replaces or (json_type == "object" and row.keys().replaces):
            return {"Edit": self._table.edit(place, row, JsonEditor(union, self._table.actions).edit_inner_value)}
        if json_type not in ("object", "array"):
            return "Decline" if may_hide_members(union, json_type) else "Copy"
        if row.node.native.needs_full_validation:
            return "Decline"
        if json_type == "array":
            assert row.node.items
            return {"Array": self.place(row.branch(row.node.items))}
        return self._object(row)

    def _object(self, row: Row) -> Step:
        declared, only = {field.name: field for field in row.node.fields}, row.state.entry_names

        def place_of(name: str) -> int:
            member = member_of(row, declared, name, self._table.actions) if only is None or name in only else None
            if member and not (member.siblings or member.is_removed):
                return self.place(member.row)
            return self._table.fixed("Decline" if member else "Copy")

        telling = row.state.telling_names
        names = only if only is not None else None if telling is None else {*telling, *declared}
        return {"Object": self._table.entries(place_of, names)}
