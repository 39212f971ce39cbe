"""The Protobuf codec."""

import functools
from collections.abc import Collection
from typing import Any

from google.protobuf import descriptor_pool, message_factory

from kclone.fields import Node
from kclone.formats.protobuf.compiler import ROOT_FILE, Files, messages_in
from kclone.formats.protobuf.editor import MessageEditor
from kclone.formats.protobuf.extension import extended_texts
from kclone.formats.protobuf.indexes import message_name, read_indexes
from kclone.formats.protobuf.tree import TreeBuilder, is_map
from kclone.formats.protobuf.wellknown import WRAPPERS, boxed_node
from kclone.formats.schema import Codec, Editor, Schema, SchemaError
from kclone.rules.cursor import Cursor
from kclone.rules.masking import UNKNOWN_FIELDS, Masking
from kclone.rules.survey import Additions


class ProtobufCodec(Codec):
    format_name = "Protobuf"
    has_message_indexes = True

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._files = Files(schema)
        self._file = self._files.by_name[ROOT_FILE]
        pool = descriptor_pool.DescriptorPool()
        for file in self._files.by_name.values():
            pool.AddSerializedFile(file.SerializeToString())
        # Extensions are parsed only once their classes exist.
        message_factory.GetMessageClassesForFiles(list(self._files.by_name), pool)
        builder = TreeBuilder(pool)
        self._messages = {
            name: builder.root(pool.FindMessageTypeByName(name))
            for name, _, message in messages_in(self._file)
            if not message.options.map_entry
        }
        if not self._messages:
            raise SchemaError("it declares no message")
        self.root = next(iter(self._messages.values()))
        self._message_at = functools.lru_cache(256)(lambda path: self._messages[message_name(self._file, path)])

    def roots(self, seen: Collection[str]) -> list[Node]:
        """Those seen, and the top-level messages that no other one holds."""
        held = {
            field.type_name.lstrip(".")
            for name, _, message in messages_in(self._file)
            for field in message.field
            if not f".{name}.".startswith(f"{field.type_name}.")
        }
        likely = [
            node
            for name, node in self._messages.items()
            if name in seen or (name not in held and not node.native.containing_type)
        ]
        return likely or [self.root]

    def record_names(self) -> list[str]:
        return list(self._messages)

    def locate(self, framed: bytes, position: int) -> tuple[Node, int]:
        indexes, end = read_indexes(framed, position)
        return self._message_at(indexes), end

    def editor(self, root: Node, cursor: Cursor, masking: Masking, additions: Additions) -> Editor:
        parse_source = message_factory.GetMessageClass(root.native).FromString
        parse_target = None
        if additions:
            root = ProtobufCodec(self.extended(additions))._messages[root.label]
            parse_target = message_factory.GetMessageClass(root.native).FromString
        editor = MessageEditor(masking, _by_name(additions))
        visit, keep_unknown, hit = (
            editor.message(root, cursor),
            masking.keep_unknown_fields,
            masking.hits.append,
        )
        whole = masking.edit(cursor, root, False)

        def edit(payload: bytes, start: int, prefix: bytes) -> bytes:
            if whole:
                whole.apply(None)  # a message cannot be replaced as a whole, so this rejects
            message = parse_source(payload[start:])
            if not keep_unknown:
                message.DiscardUnknownFields()
                size = len(message.SerializePartialToString())
                # A writer's own encoding may be of another size too, so only then is it worth a second look.
                if size != len(payload) - start and size != len(
                    parse_source(payload[start:]).SerializePartialToString()
                ):
                    hit(UNKNOWN_FIELDS)
            if parse_target:
                message = parse_target(message.SerializePartialToString())
            visit(message)
            return prefix + message.SerializePartialToString()

        return edit

    def decode(self, root: Node, body: bytes) -> Any:
        return _plain(message_factory.GetMessageClass(root.native).FromString(body))

    def extended(self, additions: Additions) -> Schema:
        return self.schema.with_texts(extended_texts(self._files, _by_name(additions)))


def _by_name(additions: Additions) -> dict[str, list[str]]:
    return {record.label: names for record, names in additions.items()}


def _plain(value: Any) -> Any:
    """Dicts, lists and scalars, under the names that paths use."""
    if not hasattr(value, "ListFields"):
        return value
    name = value.DESCRIPTOR.full_name
    if name in WRAPPERS:
        return value.value
    if boxed_node(name):
        return value.SerializePartialToString()
    members: dict[str, Any] = {}
    for field, inner in value.ListFields():
        if is_map(field):
            members[field.name] = {str(key): _plain(inner[key]) for key in inner}
        else:
            members[field.name] = list(map(_plain, inner)) if field.is_repeated else _plain(inner)
    if name in ("google.protobuf.Struct", "google.protobuf.ListValue", "google.protobuf.Value"):
        return next((inner for kind, inner in members.items() if kind != "null_value"), None)
    return members
