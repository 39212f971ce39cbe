"""The Protobuf codec."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

from google.protobuf import message_factory

from kclone.masking.formats.codec import Codec, Editor
from kclone.masking.formats.protobuf import json_form
from kclone.masking.formats.protobuf.compiler import ROOT_FILE, Files, comments_in, messages_in
from kclone.masking.formats.protobuf.decoding import as_plain
from kclone.masking.formats.protobuf.editor import MessageEditor
from kclone.masking.formats.protobuf.extension import extended_texts
from kclone.masking.formats.protobuf.indexes import index_table, message_name, read_indexes, write_indexes
from kclone.masking.formats.protobuf.pool import build_pool
from kclone.masking.formats.protobuf.tree import TreeBuilder
from kclone.masking.rules.actions import UNKNOWN_FIELDS, Actions
from kclone.masking.rules.renames import all_fields
from kclone.masking.rules.schema_match import Additions
from kclone.masking.rules.table import Row
from kclone.model.fields import Node
from kclone.model.schemas import Schema, SchemaError


class ProtobufCodec(Codec):
    format_name = "Protobuf"
    has_message_indexes = True
    kernel_walker = "Protobuf"

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._files = Files(schema)
        self._file = self._files.by_name[ROOT_FILE]
        pool, enums = build_pool(self._files.by_name)
        builder = TreeBuilder(pool, enums, comments_in(self._files.by_name.values()))
        self._messages = {
            name: builder.root(pool.FindMessageTypeByName(name))
            for name, _, message in messages_in(self._file)
            if not message.options.map_entry
        }
        if not self._messages:
            raise SchemaError("it declares no message")
        for file in self._files.by_name.values() if builder.has_any else ():
            for name, _, message in messages_in(file):
                if not message.options.map_entry:
                    builder.allow_in_any(pool.FindMessageTypeByName(name))
        self._packs = builder.packs
        self.root = next(iter(self._messages.values()))
        self._name_at = functools.lru_cache(256)(functools.partial(message_name, self._file))

    def roots(self, seen: Collection[str]) -> list[Node]:
        """Those seen, and the top-level messages that no other one holds."""
        if self.schema.bare:
            return [self._messages[self.schema.bare.message]]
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

    def types(self) -> list[Node]:
        return [*self._messages.values(), *self._packs.values()]

    def record_names(self) -> list[str]:
        return list(self._messages)

    def locate(self, framed: bytes, position: int, as_java: bool = False) -> tuple[Node, int]:
        indexes, end = read_indexes(framed, position)
        return self._messages[self._name_at(indexes, as_java)], end

    def indexes_of(self, name: str) -> bytes:
        return next(write_indexes(indexes) for indexes, found in self._java_indexes.items() if found == name)

    def has_message(self, name: str) -> bool:
        return name in self._messages

    @functools.cached_property
    def names_with_entries(self) -> list[str]:
        """Of all the file's messages, sorted. Glue numbers them so."""
        return sorted(name for name, _, _ in messages_in(self._file))

    def indexes_in(self, other: Codec) -> Mapping[str, bytes] | None:
        """A registry that normalises folds a spelled-out map entry into `map<>`, and later types move up."""
        assert isinstance(other, ProtobufCodec)
        theirs = index_table(other._file, counts_entries=False)
        if all(theirs.get(indexes) == name for indexes, name in self._java_indexes.items() if name in other._messages):
            return None
        return {name: write_indexes(indexes) for indexes, name in theirs.items()}

    @functools.cached_property
    def _java_indexes(self) -> dict[tuple[int, ...], str]:
        return index_table(self._file, counts_entries=False)

    def shape(self) -> object:
        def described(field: Any) -> object:
            inner = field.message_type
            return field.number, field.name, field.type, field.is_repeated, inner and inner.full_name

        found, pending = {}, [node.native for node in self._messages.values()]
        for message in pending:
            if message.full_name not in found:
                found[message.full_name] = set(map(described, message.fields))
                pending += filter(None, (field.message_type for field in message.fields))
        return found

    def editor(self, row: Row, actions: Actions, additions: Additions) -> Editor:
        root = row.node
        parse_source = message_factory.GetMessageClass(root.native).FromString
        parse_target = None
        if additions:
            extended = ProtobufCodec(self.extended(additions))
            known = {field.identities: field for field in all_fields(self.types())}
            for field in all_fields(extended.types()):  # tags from metadata and from other versions are not in the text
                field.tags, field.paths = (same := known.get(field.identities, field)).tags, same.paths
            root = extended._messages[root.label]
            parse_target = message_factory.GetMessageClass(root.native).FromString
        editor = MessageEditor(actions, _by_name(additions))
        visit, whole = editor.message(row.branch(root)), actions.edit(row)
        keep_unknown, hit = actions.keep_unknown_fields, actions.hits.append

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
            # Deterministic, so that a record which is written again after a crash has the same bytes.
            return prefix + message.SerializePartialToString(deterministic=True)

        return edit

    def decode(self, root: Node, body: bytes) -> Any:
        return as_plain(message_factory.GetMessageClass(root.native).FromString(body))

    def from_json(self, root: Node, text: bytes) -> bytes:
        return json_form.from_json(root, text)

    def to_json(self, root: Node, body: bytes) -> bytes:
        return json_form.to_json(root, body)

    def extended(self, additions: Additions) -> Schema:
        return self.schema.with_texts(extended_texts(self._files, _by_name(additions)))


def _by_name(additions: Additions) -> dict[str, list[str]]:
    return {record.label: names for record, names in additions.items()}
