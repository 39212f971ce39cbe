"""Masks what is inside a text or bytes, under @json, @base64, @gzip or @query, and packs it as it was."""

import base64
import gzip
import re
import textwrap
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus, unquote_plus

from kclone.errors import Reason, Rejected
from kclone.maskers.declaration import Mask, utf8
from kclone.masking.formats.json.editor import JsonEditor
from kclone.masking.formats.json.untyped import UNTYPED
from kclone.masking.rules.actions import Actions, Siblings
from kclone.masking.rules.cache import PlaceCache
from kclone.masking.rules.layers import from_base64, from_bytes, from_gzip, split_url
from kclone.masking.rules.table import Row, row_at
from kclone.model.fields import TEXT

_SEPARATOR = re.compile("(&(?:amp;)?)")


def edit_inside(actions: Actions, outer: Row) -> Mask:
    """Empty text holds nothing. Any other value that is not in the layer's form cannot be masked."""
    edit = _EDITORS[outer.layer](actions, outer)
    first = min((rule for rule, _ in outer.inside(TEXT).state.partial_matches), key=lambda rule: rule.line)
    holder = first.path.text.rpartition(outer.layer)[0].rstrip(".") or "the value"
    form = "JSON" if outer.layer == "@json" else outer.layer.removeprefix("@")

    def edit_text(text: str) -> Any:
        try:
            return edit(text) if text.strip() else text
        except Rejected as rejection:
            if rejection.message not in (Reason.UNDECODABLE.meaning, Reason.NOT_ENCODED.meaning):
                raise
            reason = Reason.NOT_JSON if outer.layer == "@json" else Reason.NOT_ENCODED
            raise Rejected(reason, f"{holder} holds text that is not {form}") from None

    return (lambda data: utf8(edit_text(from_bytes(data)))) if outer.node.is_bytes else edit_text


def _json(actions: Actions, outer: Row) -> Mask:
    editor = JsonEditor(outer.inside(UNTYPED), actions)
    return lambda text: from_bytes(editor.edit(utf8(text)))


def _content(actions: Actions, outer: Row) -> Mask:
    """Unpacked bytes are one text."""
    edit = actions.edit(outer.inside(TEXT))
    assert edit, "a path ends at this layer, or goes on with another"
    return edit.apply


def _base64(actions: Actions, outer: Row) -> Mask:
    edit = _content(actions, outer)

    def edit_base64(text: str) -> str:
        lacks_padding = len("".join(text.split())) % 4 != 0
        is_for_urls = bool(re.search("[-_]", text)) or (lacks_padding and not re.search("[+/]", text))
        packed = base64.b64encode(utf8(edit(from_base64(text))), b"-_" if is_for_urls else None).decode()
        packed = packed.rstrip("=") if lacks_padding else packed
        if line := re.match(r"(\S{4,})(\r?\n)\S", text):
            return line[2].join(textwrap.wrap(packed, len(line[1]), break_on_hyphens=False))
        return packed

    return edit_base64


def _gzip(actions: Actions, outer: Row) -> Mask:
    """The header is written anew, because it may hold a file's name."""
    edit = _content(actions, outer)
    return lambda text: from_bytes(gzip.compress(utf8(edit(from_gzip(text))), 6, mtime=0))


def _query(actions: Actions, outer: Row) -> Mask:
    """A parameter that no rule changes keeps its text. One that is dropped goes with its name."""
    whole = outer.inside(UNTYPED.native["object"])
    decide, edit_name = whole.decider(is_open=True), actions.edit(whole.keys())

    def build_editor(place: tuple[Row, str]) -> tuple[Any, Siblings]:
        row = row_at(place[0].state.entry(place[1]), TEXT, True)
        return actions.edit(row), Siblings(actions, {place[1]: row}, added=())

    editors = PlaceCache(build_editor)

    def edit_parameter(written: str, row: Row, originals: dict[str, str]) -> str | None:
        name, equals, value = written.partition("=")
        edit, siblings = editors[row, _unquoted(name)]
        if siblings.names:
            siblings.new_fields({other: originals.get(other) for other in siblings.names})
        masked = _edited(value, edit.apply) if edit and equals else value
        return None if masked is None else f"{_edited(name, edit_name.apply) if edit_name else name}{equals}{masked}"

    def edit_query(text: str) -> str:
        start, query, end = split_url(text)
        pieces = _SEPARATOR.split(query)
        parameters, separators = pieces[::2], ["", *pieces[1::2]]
        pairs = (parameter.partition("=") for parameter in reversed(parameters))
        originals = {_unquoted(name): _unquoted(value) for name, _, value in pairs}
        row = decide(originals) if decide else whole
        edited = (parameter and edit_parameter(parameter, row, originals) for parameter in parameters)
        kept = [piece for pair in zip(separators, edited, strict=True) if pair[1] is not None for piece in pair]
        return start + "".join(filter(None, kept[1:])) + end

    return edit_query


def _unquoted(written: str) -> str:
    return unquote_plus(written, errors="surrogateescape")


def _edited(written: str, mask: Mask) -> str | None:
    original = _unquoted(written)
    result = mask(original)
    if result is None or result == original:
        return None if result is None else written
    return quote_plus(utf8(result)) if "+" in written else quote(utf8(result), safe="")


_EDITORS: dict[str, Callable[[Actions, Row], Mask]] = {
    "@json": _json,
    "@base64": _base64,
    "@gzip": _gzip,
    "@query": _query,
}
