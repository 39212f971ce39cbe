"""Keys, values and headers that have no schema."""

import codecs
import re
from collections.abc import Callable
from typing import Any

from kclone.errors import Reason, Rejected
from kclone.maskers.declaration import utf8
from kclone.maskers.replacing import DROP
from kclone.masking.formats.json.editor import JsonEditor
from kclone.masking.formats.json.untyped import UNTYPED
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.decoded import parse_json
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import Step
from kclone.masking.rules.table import row_at
from kclone.model.fields import INT_RANGE, LONG_RANGE, TEXT, Kind, Node
from kclone.model.layout import Plain

PlainEditor = Callable[[bytes], bytes | None]
_BYTES = Node(Kind.OPAQUE, "bytes", b"")
_HAS_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1f]").search
_STARTS_LIKE_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*+[{["]').match


INTEGERS = {
    Plain.INT: (4, Node(Kind.INTEGER, "int", 0, bounds=INT_RANGE)),
    Plain.LONG: (8, Node(Kind.INTEGER, "long", 0, bounds=LONG_RANGE)),
}


def kind_of_keys(sample: list[bytes]) -> Plain:
    """Java's IntegerSerializer and LongSerializer write keys of one size, most of which are not text."""
    for kind, (size, _) in INTEGERS.items():
        if all(len(key) == size for key in sample) and any(as_text(key) is None for key in sample):
            return kind
    return Plain.TEXT


def as_text(payload: bytes) -> str | None:
    try:
        return None if b"\0" in payload else payload.decode()
    except UnicodeDecodeError:
        return None


def may_have_fields(payload: bytes) -> bool:
    """Whether it is anything but plain text."""
    return as_text(payload) is None or bool(_HAS_CONTROL_BYTES(payload) or _STARTS_LIKE_JSON(payload))


def decode_plain(kind: Plain, payload: bytes) -> Any:
    if kind in INTEGERS and len(payload) == INTEGERS[kind][0]:
        return int.from_bytes(payload, signed=True)
    if kind is Plain.JSON or _STARTS_LIKE_JSON(payload):
        value = parse_json(payload.decode("utf-8-sig", "surrogateescape"))
        if value is not None or kind is Plain.JSON:
            return value
    text = as_text(payload)
    return payload if text is None else text


def reads_json(kind: Plain | None, state: MatchState) -> bool:
    """Whether a payload that starts like JSON is masked as JSON. `@key drop` means a null key, not the text "null"."""
    drops = any(rule.masker is DROP and rule.is_final for rule in state.matched[:1])
    return kind is Plain.JSON or (kind is Plain.TEXT and not state.layer and not drops)


def masks_text_alone(state: MatchState) -> bool:
    """Whether all that happens to plain text is that an action gets it."""
    return row_at(state, TEXT, True).replaces and not names_fields(state)


def plain_editor(kind: Plain, state: MatchState, actions: Actions) -> PlainEditor:
    if kind in INTEGERS:
        return _integer_editor(*INTEGERS[kind], state, actions)
    document = JsonEditor(row_at(state, UNTYPED), actions)

    def edit_json(payload: bytes) -> bytes:
        try:
            return document.edit(payload)
        except Rejected as rejection:
            raise Rejected(Reason.NOT_JSON) if rejection.reason is Reason.UNDECODABLE else rejection from None

    if kind is Plain.JSON and state.layer in ("", "@json"):
        return edit_json
    edit_text, masks_whole = text_editor(state, actions), any(rule.masks for rule in state.matched)
    as_json = reads_json(kind, state)

    def edit(payload: bytes) -> bytes | None:
        if as_json and _STARTS_LIKE_JSON(payload) and not (masks_whole and payload.startswith(codecs.BOM_UTF8)):
            try:
                return edit_json(payload)
            except Rejected as rejection:
                # Broken JSON may still hold the field that a rule is looking for.
                is_broken = rejection.message == Reason.NOT_JSON.meaning
                if not is_broken or (_may_hide_fields(state) and not masks_whole):
                    raise
        return edit_text(payload)

    return edit


def text_editor(state: MatchState, actions: Actions) -> PlainEditor:
    edit_text, edit_bytes = (actions.edit(row_at(state, node, True)) for node in (TEXT, _BYTES))
    expects_fields = names_fields(state)

    def edit(payload: bytes) -> bytes | None:
        if expects_fields:
            raise Rejected(Reason.NOT_JSON)
        text = as_text(payload)
        if text is None and edit_text and not edit_bytes:  # scrub and if= still look at what text there is in it
            text = payload.decode("utf-8", "surrogateescape")
        if not edit_text and _may_hide_fields(state) and (text is None or _HAS_CONTROL_BYTES(payload)):
            raise Rejected(Reason.NOT_FRAMED)  # a binary format that kclone does not know may hold any field
        if text is not None:
            result = edit_text.apply(text) if edit_text else text
            return None if result is None else utf8(result)
        if edit_bytes:
            masked: bytes | None = edit_bytes.apply(payload)
            return masked
        return payload

    return edit


def _may_hide_fields(state: MatchState) -> bool:
    return state.searches_below and not state.is_kept_by_name


def names_fields(state: MatchState) -> bool:
    """Whether a rule names a field here. A payload that is not JSON may then hold it in a form kclone cannot see."""
    if any(rule.is_final for rule in state.matched):
        return False
    searching = {rule for rule, _, segment in state.pending if segment.step in (Step.DEEP, Step.LAYER)}
    return any(rule.masks and rule not in searching for rule, _, _ in state.pending)


def _integer_editor(size: int, node: Node, state: MatchState, actions: Actions) -> PlainEditor:
    replace, expects_fields = actions.edit(row_at(state, node, True)), names_fields(state)

    def edit(payload: bytes) -> bytes | None:
        if len(payload) != size or expects_fields:
            raise Rejected(Reason.WRONG_TYPE)
        if not replace:
            return payload
        result = replace.apply(int.from_bytes(payload, signed=True))
        return None if result is None else bytes(result.to_bytes(size, signed=True))

    return edit
