"""Reads the files of --schema, with those that they import."""

import base64
import dataclasses
import json
import re
from collections.abc import Iterable
from pathlib import Path

from kclone.config.files import read_bytes, read_text
from kclone.errors import UsageError, did_you_mean
from kclone.limits import MAX_REFERENCE_DEPTH
from kclone.masking.formats.codecs import codec_for
from kclone.model.records import Part
from kclone.model.schemas import FILE_IDS, Bare, Reference, Schema, SchemaError, SchemaFile
from kclone.model.wording import some_of

_USAGE = "Write it as users=user.avsc, users=user.proto#User or users:@key=key.json."
_IMPORT = re.compile(r"""\bimport\s*(?:(?:public|weak)\s*)?["']([^"'\n]+)["']""")
_REF = re.compile(r'"\$ref"\s*:\s*"([^"#:]+)["#]')
_DESCRIPTOR_SETS = (".desc", ".pb", ".binpb", ".protoset", ".dsc", ".fds", ".bin")


def read_schema_files(flags: Iterable[str], only_topic: str = "") -> list[SchemaFile]:
    """Where there is an `only_topic`, a flag may leave the topic out."""
    found: list[SchemaFile] = []
    for text in flags:
        place, _, file = (part.strip() for part in text.rpartition("="))
        topic, _, part = (word.strip() for word in (place or only_topic).partition(":"))
        if not topic or not file or part not in ("", "@key"):
            raise UsageError(f"--schema {text} is not TOPIC=FILE", _USAGE)
        for schema in _schemas(*file.partition("#")[::2]):
            found.append(SchemaFile(topic, Part.KEY if part else Part.VALUE, FILE_IDS[len(found)], schema))
        same = [item.schema for item in found if (item.topic, item.part) == (found[-1].topic, found[-1].part)]
        if len(same) > 1 and any(schema.type != "AVRO" for schema in same):
            raise UsageError(f"--schema is given twice for {place}", "Only single-object Avro can have several.")
    return found


def _schemas(name: str, message: str) -> list[Schema]:
    """An Avro file gives two: for bare values, and for the single-object encoding."""
    path = Path(name)
    try:
        schema = _read(path, message.lstrip("."))
        codec = codec_for(schema)
        if schema.type == "PROTOBUF":
            likely = [root.label for root in codec.roots(())]
            bare = [Bare(_message(path, message.lstrip("."), codec.record_names(), likely))]
        elif message:
            raise UsageError(f"--schema {name}#{message}: only a Protobuf file takes #Message", "Leave it out.")
        else:
            bare = [Bare(), *[Bare(header=_single_object_header(schema))] * (schema.type == "AVRO")]
    except SchemaError as error:
        raise UsageError(f"the schema file {path} cannot be used: {error}", "Correct it.") from None
    return [dataclasses.replace(schema, bare=item) for item in bare]


def _read(path: Path, message: str) -> Schema:
    suffix = path.suffix.lower()
    if suffix in _DESCRIPTOR_SETS:
        return _descriptor_set(path, message)
    if suffix not in (".proto", ".avsc", ".json"):
        hint = "Name it .avsc for Avro, .json for JSON Schema, .proto, or .desc for a Protobuf descriptor set."
        raise UsageError(f"the kind of the schema file {path} is not known", hint)
    text = read_text(path, "schema file")
    if suffix == ".avsc" or (suffix == ".json" and re.search(r'"type"\s*:\s*"record"', text) and '"fields"' in text):
        return Schema("AVRO", text)
    return _with_imports(path, "PROTOBUF" if suffix == ".proto" else "JSON", path.absolute().parents, {})


def _with_imports(
    path: Path, kind: str, roots: Iterable[Path], known: dict[Path, Schema | None], depth: int = 0
) -> Schema:
    """A .proto's imports are looked for beside the first file and in the folders above it."""
    if depth > MAX_REFERENCE_DEPTH:
        raise SchemaError(f"its imports go more than {MAX_REFERENCE_DEPTH} deep")
    text, references = read_text(path, "schema file"), []
    known[path.resolve()] = None  # so that a cycle ends
    for name in dict.fromkeys((_IMPORT if kind == "PROTOBUF" else _REF).findall(text)):
        places = (folder / name for folder in (roots if kind == "PROTOBUF" else [path.parent]))
        if file := next((place.resolve() for place in places if place.is_file()), None):
            inner = known[file] if file in known else _with_imports(file, kind, roots, known, depth + 1)
            references += [Reference(name, name, 1, inner)] if inner else []
    schema = known[path.resolve()] = Schema(kind, text, tuple(references))
    return schema


def _descriptor_set(path: Path, message: str) -> Schema:
    from google.protobuf.descriptor_pb2 import FileDescriptorSet
    from google.protobuf.message import DecodeError

    from kclone.masking.formats.protobuf.compiler import messages_in

    try:
        files = list(FileDescriptorSet.FromString(read_bytes(path, "schema file")).file)
    except DecodeError:
        files = []
    if not files:
        raise SchemaError("it is not a descriptor set; write one with protoc --include_imports -o")
    names = {name: file for file in files for name, _, _ in messages_in(file)}
    root = names[_message(path, message, list(names), [])] if message else files[-1]
    texts = {file.name: base64.b64encode(file.SerializeToString()).decode() for file in files}
    others = (Reference(name, name, 1, Schema("PROTOBUF", text)) for name, text in texts.items() if name != root.name)
    return Schema("PROTOBUF", texts[root.name], tuple(others))


def _message(path: Path, asked: str, names: list[str], likely: list[str]) -> str:
    found = [name for name in names if name == asked] or [name for name in names if name.endswith(f".{asked}")]
    if len(found := found if asked else likely) == 1:
        return found[0]
    what = f"has {'several messages' if found else 'no message'} named {asked}" if asked else "has several messages"
    choice = f"Name one after a #: {some_of(found or names)}."
    raise UsageError(f"{path} {what}", choice if found else did_you_mean(asked, names, choice))


def _single_object_header(schema: Schema) -> bytes:
    from fastavro.schema import fingerprint, to_parsing_canonical_form

    try:
        canonical = to_parsing_canonical_form(json.loads(schema.text))
    except Exception:  # kclone's own parser takes more, and such a schema still serves bare values
        return b"\xc3\x01" + bytes(8)
    return b"\xc3\x01" + bytes.fromhex(fingerprint(canonical, "CRC-64-AVRO"))
