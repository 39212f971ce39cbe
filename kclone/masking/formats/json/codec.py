"""The JSON Schema codec."""

import copy
import json
from typing import TYPE_CHECKING, Any

from kclone.errors import Reason, Rejected
from kclone.masking.formats.codec import Codec, Editor
from kclone.masking.formats.json.editor import JsonEditor
from kclone.masking.formats.tags import field_paths
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.decoded import encode_json, parse_number
from kclone.masking.rules.schema_match import Additions
from kclone.masking.rules.table import Row
from kclone.model.fields import Node
from kclone.model.schemas import Schema

if TYPE_CHECKING:
    from kclone.masking.formats.json.validation import Documents


class JsonCodec(Codec):
    format_name = "JSON Schema"
    names_its_fields = True
    kernel_walker = "Json"

    def __init__(self, schema: Schema) -> None:
        from kclone.masking.formats.json.tree import TreeBuilder  # jsonschema is slow to load
        from kclone.masking.formats.json.validation import Documents

        self.schema = schema
        self._documents = Documents(schema)
        builder = TreeBuilder(self._documents)
        self.root = builder.build()
        self.notes = tuple(
            f"$ref {reference} is not among its references and is never fetched, so that part is unchecked"
            for reference in sorted(builder.unresolved)
        )

    def record_names(self) -> list[str]:
        root = self._documents.root
        return [str(root["title"])] if isinstance(root, dict) and "title" in root else []

    def editor(self, row: Row, actions: Actions, additions: Additions) -> Editor:
        editor, root = JsonEditor(row, actions), row.node
        source = self._documents
        target = JsonCodec(self.extended(additions))._documents if additions else source

        def is_valid(document: bytes, under: "Documents") -> bool:
            return under.is_valid(self.decode(root, document), under.root, under.resolver)

        def edit(payload: bytes, start: int, prefix: bytes) -> bytes:
            body = payload[start:]
            masked = editor.edit(body)
            if editor.needs_validation and not is_valid(masked, target) and is_valid(body, source):
                raise Rejected(Reason.INVALID_RESULT)
            return prefix + masked

        return edit

    def decode(self, root: Node, body: bytes) -> Any:
        return json.loads(body.decode("utf-8-sig", "surrogateescape"), parse_float=parse_number, parse_constant=int)

    def from_json(self, root: Node, text: bytes) -> bytes:
        return text

    def to_json(self, root: Node, body: bytes) -> bytes:
        return body

    def shape(self) -> object:
        return self.root.label, {(path, field.node.label) for path, field, _ in field_paths(self.root)}

    def extended(self, additions: Additions) -> Schema:
        copies: dict[int, Any] = {}
        parsed = self._documents.parsed
        documents = {schema: copy.deepcopy(document, copies) for schema, document in parsed.items()}
        for node, names in additions.items():
            # Every part that lists properties gets the new ones, since any of them may forbid others.
            for part in node.native.schemas:
                if "properties" in part or "additionalProperties" in part:
                    original = self._documents.originals.get(id(part), part)
                    properties = copies[id(original)].setdefault("properties", {})
                    properties.update({name: {"type": ["string", "null"]} for name in names})
        changed = {schema: encode_json(new).decode() for schema, new in documents.items() if new != parsed[schema]}
        return self.schema.with_texts(changed)
