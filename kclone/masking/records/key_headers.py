"""Opens the headers in which Debezium repeats a row's key, on the two events of a change of primary key.

Connect writes the key as bare JSON, or in its envelope under `header.converter=JsonConverter`. One rule serves both.
"""

import functools
import json
from typing import NamedTuple

import msgspec

from kclone.masking.formats.connect import VARIABLE_SCALE, is_variable_scale
from kclone.masking.formats.json.codec import JsonCodec
from kclone.masking.formats.json.editor import JsonEditor
from kclone.masking.formats.json.envelope import envelope_codec
from kclone.masking.formats.plain import PlainEditor, text_editor
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.decoded import parse_json
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.table import row_at
from kclone.model.fields import Node
from kclone.model.schemas import Schema

KEY_HEADERS = ("__debezium.oldkey", "__debezium.newkey")
ANY_KEY_HEADER = "__debezium.*key"


class TypedKey(NamedTuple):
    """The key in a header that says more of its types than JSON does."""

    node: Node
    text: bytes
    state: MatchState  # where the rules stand at the key
    segments: tuple[str, ...]  # what their paths have between `@json` and the key
    schema: bytes = b""  # the envelope's, if it has one


def typed_key(content: bytes, header: MatchState) -> TypedKey | None:
    """None if the header is plain text, or JSON like any other."""
    state = header.embedded
    named = {name for _, _, segment in state.pending for name in segment.names}
    masks_schema = any(rule.masks and "schema" in segment.names for rule, _, segment in state.pending)
    if masks_schema or any(rule.masks and not rule.is_unlisted for rule in header.matched):
        return None
    if codec := envelope_codec(content):
        node = codec.root.alternatives[0].fields[1].node
        text = bytes(msgspec.json.decode(content, type=dict[str, msgspec.Raw])["payload"])
        if "payload" in named:
            return TypedKey(node, text, state.entry("payload"), ("payload",), codec.written)
        return TypedKey(node, text, state, (), codec.written)
    key = parse_json(content.decode("utf-8", "surrogateescape"))
    decimals = tuple(name for name, value in key.items() if is_variable_scale(value)) if type(key) is dict else ()
    return TypedKey(_with_decimals(decimals), content, state, ()) if decimals else None


@functools.lru_cache(256)
def _with_decimals(names: tuple[str, ...]) -> Node:
    parts = {"scale": {"type": "integer"}, "value": {"type": "string"}}
    decimal = {"type": ["object", "null"], "title": VARIABLE_SCALE, "properties": parts}
    return JsonCodec(Schema("JSON", json.dumps({"type": "object", "properties": dict.fromkeys(names, decimal)}))).root


def key_header_editor(header: MatchState, actions: Actions) -> PlainEditor:
    edit_text = text_editor(header, actions)
    if not header.embedded.live:
        return edit_text
    editor = functools.lru_cache(256)(lambda state, node: JsonEditor(row_at(state, node), actions))

    def edit(content: bytes) -> bytes | None:
        if not (key := typed_key(content, header)):
            return edit_text(content)
        masked = editor(key.state, key.node).edit(key.text)
        return b'{"schema":%b,"payload":%b}' % (key.schema, masked) if key.schema else masked

    return edit
