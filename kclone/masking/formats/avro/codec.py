"""The Avro codec."""

import copy
import functools
import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from kclone.masking.formats.avro import json_form, scalars
from kclone.masking.formats.avro.decoding import decoder_for, without_logical_types
from kclone.masking.formats.avro.tree import TreeBuilder
from kclone.masking.formats.avro.walker import Program
from kclone.masking.formats.codec import Codec, Editor
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.decoded import encode_json
from kclone.masking.rules.schema_match import Additions
from kclone.masking.rules.table import Row
from kclone.model.fields import Kind, Node
from kclone.model.schemas import Schema

# Java's Avro parser takes comments, and some registries store the text as it was sent.
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class AvroCodec(Codec):
    format_name = "Avro"
    needs_writers_schema = True

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._documents = {part: json.loads(_STRING_OR_COMMENT.sub(r"\1", part.text)) for part in schema.closure()}
        self.root = TreeBuilder(list(self._documents.values())).node(self._documents[schema])
        # Confluent writes a top-level bytes value without its length.
        self.is_bare_bytes = self.root.kind is not Kind.NULL and self.root.native.type == "bytes"
        self.kernel_walker = None if self.is_bare_bytes else "Avro"

    def editor(self, row: Row, actions: Actions, additions: Additions) -> Editor:
        edit = Program(actions, additions).editor(row.node, row)
        if not self.is_bare_bytes:
            return edit

        def edit_bare(payload: bytes, start: int, prefix: bytes) -> bytes:
            return prefix + scalars.read_bytes(edit(scalars.write_bytes(payload[start:]), 0, b""), 0)[0]

        return edit_bare

    def decode(self, root: Node, body: bytes) -> Any:
        if self.is_bare_bytes:
            return body
        self._check_limits(body, 0, b"")
        return self._decode(body)

    @functools.cached_property
    def _check_limits(self) -> Editor:
        return Program().editor(self.root, None)

    @functools.cached_property
    def _decode(self) -> Callable[[bytes], Any]:
        return decoder_for(self.root)

    def from_json(self, root: Node, text: bytes) -> bytes:
        body = json_form.from_json(root, json.loads(text, parse_float=Decimal))
        return scalars.read_bytes(body, 0)[0] if self.is_bare_bytes else body

    def to_json(self, root: Node, body: bytes) -> bytes:
        body = scalars.write_bytes(body) if self.is_bare_bytes else body
        self._check_limits(body, 0, b"")
        return encode_json(json_form.to_json(root, body)[0])

    def shape(self) -> object:
        names: dict[Node, str] = {}
        encoding = without_logical_types(self.root, names)
        enums = (node.native.definition["symbols"] for node in names if node.native.type == "enum")
        return encoding, [node.label for node in names], list(enums)

    def extended(self, additions: Additions) -> Schema:
        copies: dict[int, Any] = {}
        documents = {schema: copy.deepcopy(document, copies) for schema, document in self._documents.items()}
        for record, names in additions.items():
            fields = copies[id(record.native.definition)]["fields"]
            fields += ({"name": name, "type": ["null", "string"], "default": None} for name in names)
        changed = {schema: json.dumps(new) for schema, new in documents.items() if new != self._documents[schema]}
        return self.schema.with_texts(changed)
