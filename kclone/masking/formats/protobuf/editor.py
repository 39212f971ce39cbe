"""Masks a parsed Protobuf message in place. What is absent stays absent, and what is set stays set."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf import message_factory
from google.protobuf.unknown_fields import UnknownFieldSet

from kclone.errors import Reason, Rejected
from kclone.limits import MAX_ANY_DEPTH
from kclone.maskers.coarsening import TRUNCATE
from kclone.maskers.never import means_never
from kclone.maskers.unavailable import AS_NUMBERS, is_unavailable, may_be_unavailable
from kclone.masking.formats.protobuf.decoding import as_plain
from kclone.masking.formats.protobuf.tree import VALUE, VALUE_KINDS
from kclone.masking.formats.protobuf.wellknown import Boxed
from kclone.masking.rules.actions import UNKNOWN_FIELDS, Actions, Edit, Siblings
from kclone.masking.rules.cache import PlaceCache, cached_by_place
from kclone.masking.rules.table import Op, Row
from kclone.model.fields import Field, Kind, Node

# Takes a present value: a scalar, a message, or a repeated field's container. Returns the scalar to store,
# None to clear the field, or _IN_PLACE.
Visit = Callable[[Any], Any]
_IN_PLACE = object()
_unknown_fields: Callable[[Any], Any] = UnknownFieldSet


class MessageEditor:
    """`added` names, by message, the into= fields that the tree has and the source's records lack."""

    def __init__(self, actions: Actions, added: dict[str, list[str]]) -> None:
        self._actions = actions
        self._added = added
        self.message = cached_by_place(self._build_message)
        self._any_depth = 0

    def _visit(self, row: Row) -> Visit | None:
        visit, node = self._masking(row), row.node
        if not visit or not may_be_unavailable(node):
            return visit
        return lambda value: _IN_PLACE if self._is_unavailable(node, value) else visit(value)

    def _is_unavailable(self, node: Node, value: Any) -> bool:
        if self._actions.keep_unknown_fields and node.native and len(_unknown_fields(value)):
            return False
        if not node.items:
            return is_unavailable(as_plain(value))
        items = getattr(value, node.native) if node.native else value
        if len(items) not in (1, len(AS_NUMBERS)):
            return False
        if node.kind is Kind.MAP:
            return is_unavailable({key: as_plain(items[key]) for key in items})
        return is_unavailable(list(map(as_plain, items)))

    def _masking(self, row: Row) -> Visit | None:
        node = row.node
        if row.op is Op.COPY:
            return None
        if node is VALUE:
            return self._json_value(row)
        if edit := self._actions.edit(row):
            replace = self._replacing(node, edit)
            return functools.partial(_to_the_second, replace, node) if self.clears_nanos(row) else replace
        if node.packs is not None:
            return self._packed(node.packs, row)
        if node.is_map_entry:
            alike = row.state.treats_entries_alike
            return lambda entry: self.message(row, "" if alike else _key_text(entry.key))(entry)
        if node.kind is Kind.RECORD:
            # Built when a value first gets here, which ends the recursion.
            build = functools.partial(self.message, row)
            built = build if row.is_unbounded else functools.cache(build)
            return lambda value: built()(value)
        visit = self._array(row) if node.kind is Kind.ARRAY else self._map(row)
        if visit and node.native:  # Struct and ListValue keep their contents in their only field
            return lambda message: visit(getattr(self._without_unknown(message), node.native))
        return visit

    def clears_nanos(self, row: Row) -> bool:
        """An action gets only a Timestamp's seconds. What truncate left of the time would still tell records apart."""
        is_timestamp = row.node.kind is Kind.TIMESTAMP and row.node.label == "Timestamp"
        return is_timestamp and any(self._actions.rules[line].masker is TRUNCATE for line in row.actions[:1])

    def _packed(self, types: Mapping[str, Node], row: Row) -> Visit:
        """Paths go through an Any as if it were the message that it holds."""
        visit_for = functools.cache(lambda name: self._visit(row.branch(types[name])))
        hits = self._actions.hits

        def visit(packed: Any) -> Any:
            name = self._without_unknown(packed).type_url.rpartition("/")[2]
            if name not in types:
                if packed.value and not row.state.is_kept_by_name:
                    raise Rejected(Reason.UNKNOWN_ANY)
                return _IN_PLACE
            if self._any_depth == MAX_ANY_DEPTH:
                raise Rejected(Reason.OVER_LIMIT)
            descriptor = packed.DESCRIPTOR.file.pool.FindMessageTypeByName(name)
            message = message_factory.GetMessageClass(descriptor).FromString(packed.value)
            if not self._actions.keep_unknown_fields:
                size = len(message.SerializePartialToString())
                message.DiscardUnknownFields()
                hits.extend([UNKNOWN_FIELDS] * (size != len(message.SerializePartialToString())))
            self._any_depth += 1
            try:
                if inner := visit_for(name):
                    inner(message)
            finally:
                self._any_depth -= 1
            # Written again even if nothing changed: that drops a repeated field's first value, which no rule saw.
            packed.value = message.SerializePartialToString(deterministic=True)
            return _IN_PLACE

        return visit

    def _without_unknown(self, message: Any) -> Any:
        if self._actions.keep_unknown_fields and len(_unknown_fields(message)):
            raise Rejected(Reason.HIDDEN_FIELD)
        return message

    def _replacing(self, node: Node, edit: Edit) -> Visit:
        apply, box = edit.apply, node.native
        if node.logical and node.fields and edit.reads:
            return functools.partial(self._replace_members, apply)
        if not edit.reads:
            if not box:
                return (lambda items: _cleared(items, apply(None))) if node.items else (lambda _: apply(None))

            def replace_whole(message: Any) -> Any:
                result = apply(None)
                message.Clear()
                if result is not None and isinstance(box, Boxed):
                    box.write(message, result)
                return None if result is None else _IN_PLACE

            return replace_whole
        if node.kind is Kind.STRING and not box:
            return lambda text: apply(text) if type(text) is str else _of_bytes(apply, text)
        if not box:
            return apply

        def replace_boxed(message: Any) -> Any:
            if (value := box.read(self._without_unknown(message))) is None:
                return _IN_PLACE
            result = apply(value)
            if result is None:
                return None
            box.write(message, result)
            return _IN_PLACE

        return replace_boxed

    def _replace_members(self, apply: Visit, message: Any) -> Any:
        """For a message that stands for one value."""
        fields = self._without_unknown(message).DESCRIPTOR.fields
        if (members := apply({field.name: getattr(message, field.name) for field in fields})) is None:
            return None
        for name, value in members.items():
            setattr(message, name, value)
        return _IN_PLACE

    def _json_value(self, row: Row) -> Visit:
        visit_for = functools.cache(lambda kind: self._visit(row.branch(VALUE_KINDS[kind])))

        def visit(value: Any) -> Any:
            kind = self._without_unknown(value).WhichOneof("kind")
            if kind not in (None, "null_value") and (inner := visit_for(kind)):
                result = inner(getattr(value, kind))
                if result is None:
                    value.null_value = 0
                elif result is not _IN_PLACE:
                    setattr(value, kind, result)
            return _IN_PLACE

        return visit

    def _array(self, row: Row) -> Visit | None:
        assert row.node.items
        visit_item = self._visit(row.branch(row.node.items))
        if not visit_item:
            return None

        def visit(items: Any) -> Any:
            for index, item in enumerate(items):
                if (result := visit_item(item)) is not _IN_PLACE:
                    items[index] = result
            return _IN_PLACE

        return visit

    def _map(self, row: Row) -> Visit:
        if decide := row.decider():
            visits = PlaceCache(self._map)
            return lambda entries: visits[decide({_key_text(key): as_plain(entries[key]) for key in entries})](entries)
        values, keys = row.node.items, row.node.keys
        assert values
        assert keys
        visit_key = self._visit(row.keys(keys))
        visit_at = PlaceCache(self._visit)
        visit_for = PlaceCache[Any, Visit | None](lambda key: visit_at[row.entry(_key_text(key), values)])
        alike = row.state.treats_entries_alike

        def visit(entries: Any) -> Any:
            for key in list(entries):
                inner = visit_for["" if alike else key]
                if inner and (result := inner(entries[key])) is not _IN_PLACE:
                    entries[key] = result
            if visit_key:
                _rename_keys(entries, visit_key)
            return _IN_PLACE

        return visit

    def field_editor(self, field: Field, member: Row) -> Callable[[Any], None] | None:
        """A function of the message that has the field. None if the field is copied."""
        row = present_row(member)
        visit = self._visit(row)
        if visit and (row.node.items or row.node).packs is not None:
            visit = _naming_any(field.full_name, visit)
        return _field_editor(field.native, visit) if visit else None

    def _build_message(self, row: Row, entry: str | None = None) -> Visit:
        if decide := row.decider():
            return lambda message: self.message(decide(as_plain(message)), entry)(message)
        actions, added = self._actions, self._added.get(row.node.label, [])
        rows = {field: row.member(field, entry) for field in row.node.fields if field.name not in added}
        siblings = Siblings(actions, {field.name: inner for field, inner in rows.items()}, added)
        wanted, steps = siblings.names, []
        sibling_fields = [field for field in row.node.fields if field.name in wanted]
        for field, inner in rows.items():
            if edit_field := self.field_editor(field, inner):
                steps.append((field.native, edit_field, bool(inner.state.siblings)))
        edited_numbers = {descriptor.number for descriptor, _, _ in steps} if actions.keep_unknown_fields else None

        def visit(message: Any) -> Any:
            # The library files a known field with the wrong wire type under unknown fields.
            if edited_numbers and any(field.field_number in edited_numbers for field in _unknown_fields(message)):
                raise Rejected(Reason.HIDDEN_FIELD)
            if wanted:
                texts = dict.fromkeys(wanted) | {field.name: _sibling_text(message, field) for field in sibling_fields}
                for name, text in siblings.new_fields(texts).items():
                    if text is not None:
                        setattr(message, name, text)
            for _, edit_field, reads_siblings in steps:
                if reads_siblings:
                    siblings.offer(texts)
                edit_field(message)
            return _IN_PLACE

        return visit


def present_row(member: Row) -> Row:
    """For a field that is set."""
    return member.branch(member.node if member.node is VALUE else member.node.alternatives[0])


def _naming_any(field_name: str, visit: Visit) -> Visit:
    def named(value: Any) -> Any:
        try:
            return visit(value)
        except Rejected as rejection:
            if rejection.message == Reason.UNKNOWN_ANY.meaning:
                rejection.message += f" ({field_name})"
            raise

    return named


def _field_editor(field: Any, visit: Visit) -> Callable[[Any], None]:
    name = field.name

    def edit_extension(message: Any) -> None:
        if message.Extensions[field] if field.is_repeated else message.HasExtension(field):
            result = visit(message.Extensions[field])
            if result is None:
                message.ClearExtension(field)
            elif result is not _IN_PLACE:
                message.Extensions[field] = result

    def edit_with_presence(message: Any) -> None:
        if message.HasField(name):
            result = visit(getattr(message, name))
            if result is None:
                message.ClearField(name)
            elif result is not _IN_PLACE:
                setattr(message, name, result)

    def edit_without_presence(message: Any) -> None:
        # Here the zero value is how absence is written.
        if (value := getattr(message, name)) and (result := visit(value)) is not _IN_PLACE:
            setattr(message, name, result)

    if field.is_extension:
        return edit_extension
    return edit_with_presence if field.has_presence else edit_without_presence


def _to_the_second(replace: Visit, node: Node, timestamp: Any) -> Any:
    result = replace(timestamp)
    if not (timestamp.seconds % node.per_day or means_never(timestamp.seconds, node)):  # such a one has stayed
        timestamp.nanos = 0
    return result


def _cleared(container: Any, _: Any) -> Any:
    container.clear()
    return _IN_PLACE


def _of_bytes(apply: Visit, raw: bytes) -> Any:
    """proto2 allows a string that is not UTF-8. The library returns it as bytes, and will not take it back."""
    text = raw.decode("utf-8", "surrogateescape")
    result = apply(text)
    return _IN_PLACE if result == text else result


def _key_text(key: Any) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _rename_keys(entries: Any, visit_key: Visit) -> None:
    renamed = {visit_key(key): entries[key] for key in entries}
    if len(renamed) < len(entries):
        raise Rejected(Reason.KEY_COLLISION)
    frozen = {
        key: value.SerializePartialToString() if hasattr(value, "Clear") else (value,) for key, value in renamed.items()
    }
    entries.clear()
    for key, value in frozen.items():
        if isinstance(value, bytes):
            entries[key].MergeFromString(value)
        else:
            entries[key] = value[0]


def _sibling_text(message: Any, field: Field) -> str | None:
    node, descriptor = field.node.alternatives[0], field.native
    if not (node.kind in (Kind.STRING, Kind.INTEGER) or node.symbols) or descriptor.is_extension:
        raise Rejected(Reason.WRONG_TYPE)
    value = getattr(message, field.name)
    if node.symbols:
        symbol = descriptor.enum_type.values_by_number.get(value)
        return symbol.name if symbol and (not descriptor.has_presence or message.HasField(field.name)) else None
    if not (message.HasField(field.name) if descriptor.has_presence else value != ""):
        return None
    value = node.native.read(value) if node.native else value
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else str(value)
