"""Masks a JSON document. Objects and lists on a rule's path are opened; every other value keeps its text."""

import codecs
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from kclone.errors import Reason, Rejected
from kclone.lazy_regex import lazy_regex
from kclone.limits import MAX_DEPTH
from kclone.maskers.unavailable import AS_ITEMS, is_unavailable
from kclone.masking.formats.json.untyped import UNTYPED
from kclone.masking.rules.actions import Actions, Edit, Siblings
from kclone.masking.rules.cache import PlaceCache, cached_by_place
from kclone.masking.rules.table import Op, Row
from kclone.model.fields import UNAVAILABLE, Field, Kind, Node

Handler = Callable[[Raw, int], Any]  # (a value's text, its depth) -> what to encode in its place

_open_object = msgspec.json.Decoder(dict[str, Raw]).decode
_open_array = msgspec.json.Decoder(list[Raw]).decode
_read_raw = msgspec.json.Decoder(Raw).decode
_read_scalar = msgspec.json.Decoder(float_hook=Decimal).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode

_TYPE_BY_FIRST_BYTE = {
    ord(byte): name
    for byte, name in zip('{["tfn', ("object", "array", "string", "boolean", "boolean", "null"), strict=True)
}
_FRACTION = re.compile(rb"[.eE]")
_ESCAPE = re.compile(rb"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F][0-9a-fA-F]{2})|.)", re.DOTALL)
_SHIELD = b"\xff"
# How Debezium's placeholder starts in a list or an object. Only what starts so is decoded to see if it is one.
UNAVAILABLE_STARTS = (
    *(f'["{text}"' for text in AS_ITEMS),
    *(f'{opening}"{UNAVAILABLE}"' for opening in ("{", "[[", '[{"key":', '[{"value":')),
    *("[95,95,100,", "[95.0"),
)
_UNAVAILABLE_START = lazy_regex(
    "|".join(r"[ \t\r\n]*".join(map(re.escape, start)) for start in UNAVAILABLE_STARTS).encode()
)


class JsonEditor:
    def __init__(self, row: Row, actions: Actions) -> None:
        root, state = row.node, row.state
        self._actions = actions
        self._place = cached_by_place(self._build_place)
        self._root = self._place(row)
        # If an object is expected and no rule applies to the whole document, a bare string would pass unseen.
        is_scalar = root.kind is not Kind.ANY and not all(option.has_members for option in root.alternatives)
        self._takes_scalar = is_scalar or bool(state.matched) or bool(state.layer)
        self.needs_validation = False

    def edit(self, document: bytes) -> bytes:
        self.needs_validation = False
        try:
            raw = _read_raw(document)
        except RecursionError:
            raise Rejected(Reason.OVER_LIMIT) from None
        except msgspec.DecodeError:
            if document.startswith(codecs.BOM_UTF8):  # .NET writes one
                return codecs.BOM_UTF8 + self.edit(document.removeprefix(codecs.BOM_UTF8))
            return self._edit_with_lone_surrogates(document)
        if not self._takes_scalar and memoryview(raw)[0] not in b"{[n":
            raise Rejected(Reason.WRONG_TYPE)
        return _encode(self._root(raw, 1))

    def edit_inner_value(self, value: bytes) -> bytes:
        """For the kernel, which has the document round it. A rejection here only sends all of that to `edit`."""
        self.needs_validation = False
        masked = _encode(self._root(Raw(value), MAX_DEPTH // 2))  # the kernel is never so deep
        if self.needs_validation:
            raise Rejected(Reason.INVALID_RESULT)
        return masked

    def _edit_with_lone_surrogates(self, document: bytes) -> bytes:
        """JavaScript writes half an emoji as `\\ud83d`. That is JSON, but msgspec refuses even to skip it."""
        shielded = _ESCAPE.sub(lambda escape: _SHIELD + escape[1] if escape[1] else escape[0], document)
        if shielded == document or _SHIELD in document:
            raise Rejected(Reason.UNDECODABLE)
        return self.edit(shielded).replace(_SHIELD, b"\\")

    def _build_place(self, row: Row) -> Handler:
        """Branches are built when a value first takes them, which is what ends the recursion."""
        handlers: dict[str, Handler] = {}

        def handle(raw: Raw, depth: int) -> Any:
            json_type = _TYPE_BY_FIRST_BYTE.get(memoryview(raw)[0])
            if json_type is None:
                json_type = "number" if _FRACTION.search(raw) else "integer"
            elif json_type in ("array", "object") and _UNAVAILABLE_START.match(raw) and _is_unavailable(raw):
                return raw
            handler = handlers.get(json_type)
            if handler is None:
                handler = handlers[json_type] = self._branch(row, json_type)
            return handler(raw, depth)

        return handle

    def _branch(self, union: Row, json_type: str) -> Handler:
        if json_type == "null":
            return _unchanged
        row = typed_row(union, json_type)
        branch = row.node
        if edit := self._actions.edit(row):
            return _replacing(edit)
        if json_type == "object":
            return self._opening(branch, _open_object, self._object(row))
        if json_type == "array":
            assert branch.items
            handle = self._place(row.branch(branch.items))
            return self._opening(branch, _open_array, lambda items, depth: [handle(raw, depth) for raw in items])
        if may_hide_members(union, json_type):
            raise Rejected(Reason.WRONG_TYPE)
        return _unchanged

    def _opening(self, node: Node, parse: Callable[[Raw], Any], edit: Callable[[Any, int], Any]) -> Handler:
        hits, needs_full_validation = self._actions.hits, node.native.needs_full_validation

        def handle(raw: Raw, depth: int) -> Any:
            if depth > MAX_DEPTH:
                raise Rejected(Reason.OVER_LIMIT)
            before = len(hits)
            # Encoded again even if nothing changed: that drops a repeated name, whose first value no rule saw.
            result = edit(parse(raw), depth + 1)
            if needs_full_validation and len(hits) > before:
                self.needs_validation = True
            return result

        return handle

    def _object(self, row: Row) -> Callable[[dict[str, Any], int], Any]:
        if decide := row.decider(is_open=True):
            editors = PlaceCache(self._object)
            return lambda members, depth: editors[decide({n: _read_scalar(raw) for n, raw in members.items()})](
                members, depth
            )
        actions, node = self._actions, row.node
        declared, entry_names = {field.name: field for field in node.fields}, row.state.entry_names

        def build_member(name: str) -> tuple[Handler, Siblings | None, bool] | None:
            found = member_of(row, declared, name, actions)
            return (self._place(found.row), found.siblings, found.is_removed) if found else None

        member = PlaceCache(build_member)
        only = None if entry_names is None else [name for name in sorted(entry_names) if member[name]]
        edit_key = actions.edit(row.keys())

        def edit(members: dict[str, Any], depth: int) -> Any:
            edited = members.copy()
            for name in members if only is None else only:
                raw = members.get(name)
                if raw is None or (found := member[name]) is None:
                    continue
                handle, siblings, is_removed = found
                if siblings:
                    new = siblings.new_fields({other: _sibling_text(members.get(other)) for other in siblings.names})
                    if new.keys() & members.keys():
                        raise Rejected(Reason.KEY_COLLISION)
                    edited |= new
                result = edited[name] = handle(raw, depth)
                if is_removed and _is_empty(result):
                    del edited[name]
            if edit_key:
                renamed = {name if name in declared else edit_key.apply(name): raw for name, raw in edited.items()}
                if len(renamed) < len(edited):
                    raise Rejected(Reason.KEY_COLLISION)
                return renamed
            return edited

        return edit


def typed_row(union: Row, json_type: str) -> Row:
    declared = union.node.native
    branch = declared.get(json_type) or (declared.get("number") if json_type == "integer" else None)
    return union.branch(branch or UNTYPED.native[json_type])


def may_hide_members(union: Row, json_type: str) -> bool:
    """Text where the schema has an object could be that object."""
    node = union.node
    return json_type == "string" and "string" not in node.native and any(it.has_members for it in node.alternatives)


class Member(NamedTuple):
    row: Row
    siblings: Siblings | None
    is_removed: bool  # an undeclared name may itself be data, so --unlisted mask removes it along with its value


def member_of(row: Row, declared: Mapping[str, Field], name: str, actions: Actions) -> Member | None:
    """None if it is copied."""
    field = declared.get(name)
    inner = row.member(field) if field else row.entry(name, row.node.items or UNTYPED)
    if inner.op is Op.COPY:
        return None
    siblings = Siblings(actions, {name: inner})
    last = next((rule for rule in inner.state.matched if rule.is_final), None)
    is_removed = not field and last is not None and last.is_unlisted and last.options["mode"] == "mask"
    return Member(inner, siblings if siblings.names else None, is_removed)


def _is_unavailable(raw: Raw) -> bool:
    """The text is copied, so it must not repeat a name: the decoder would not show that name's first value."""
    try:
        value = _read_scalar(raw)
    except (ValueError, ArithmeticError, msgspec.DecodeError):
        return False
    return is_unavailable(value) and bytes(raw).count(b":") == _encode(value).count(b":")


def _unchanged(raw: Raw, depth: int) -> Raw:
    return raw


def _is_empty(edited: Any) -> bool:
    return all(map(_is_empty, edited)) if isinstance(edited, list) else edited in (None, {}, Raw(b"null"))


def _replacing(edit: Edit) -> Handler:
    apply = edit.apply
    if not edit.reads:
        return lambda raw, depth: apply(None)

    def replace(raw: Raw, depth: int) -> Any:
        value = _read_scalar(raw)
        result = apply(value)
        return raw if result == value else result

    return replace


def _sibling_text(raw: Raw | None) -> str | None:
    value = None if raw is None else _read_scalar(raw)
    if value is not None and type(value) not in (str, int):
        raise Rejected(Reason.WRONG_TYPE)
    return None if value is None else str(value)
