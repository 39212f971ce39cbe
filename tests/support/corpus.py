"""Other projects' schemas, read from KCLONE_CORPUS, each with sample values where it has any."""

import itertools
import json
import os
import random
import re
from pathlib import Path

import fastavro
import pytest
from google.protobuf import json_format

from kclone.model.schemas import Reference, Schema
from tests.support import wire

ROOT = Path(os.environ.get("KCLONE_CORPUS", "")).resolve()
FILES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("avro/**/*.avsc", "avro/**/*.avro", "json/**/*.json", "protobuf/**/*.proto")
    for path in ROOT.glob(pattern)
    if "examples" not in path.relative_to(ROOT).parts
)
each_file = pytest.mark.parametrize(
    "name", FILES or [pytest.param("", marks=pytest.mark.skip(reason="KCLONE_CORPUS does not name the corpus"))]
)
_JSON_EXAMPLES = {
    "ticketcreated.json": "ticket_created.json",
    "event.schema.json": "*payload.json",
    "AuthEventData.json": "Auth*",
    "DocumentEventData.json": "Document*",
    "OpenLineage.json": "example_full*",
    "SchemaDatasetFacet.json": "Schema*",
}


_numbers = itertools.count(1)


def _text():
    """Each is different, or a masked field's value would be in every other field too."""
    return f"Some text {next(_numbers)} x"


def _project(path):
    return ROOT.joinpath(*path.relative_to(ROOT).parts[:2])


def schema(name):
    path = ROOT / name
    if path.suffix == ".avro":
        with path.open("rb") as file:
            return Schema("AVRO", fastavro.reader(file).metadata["avro.schema"])
    text, project = path.read_text(), _project(path)
    if path.suffix == ".avsc":
        needs = path.name == "ApplicationEvent.avsc"
        kind, files = (
            "AVRO",
            {other: path.with_name(f"{other}.avsc") for other in ("DocumentInfo", "MyResponse") if needs},
        )
    elif path.suffix == ".proto":
        imports = re.findall(r'^import (?:public )?"(.*)";', text, re.MULTILINE)
        kind, files = "PROTOBUF", {other: project / other for other in imports if (project / other).exists()}
    else:
        kind, files = "JSON", {}
        for other in set(re.findall(r'"\$ref":\s*"([^"#]+)', text)):
            stem = other.rpartition("/")[2].removesuffix(".json")
            files.update((other, found) for found in project.rglob(f"{stem}.json") if found != path)
    return Schema(kind, text, tuple(Reference(other, other, 1, schema(file)) for other, file in files.items()))


def bodies(name):
    """Encoded values; for Protobuf, each after its message indexes."""
    path, loaded = ROOT / name, schema(name)
    if path.suffix == ".avro":
        return list(_container_bodies(path))
    if path.suffix == ".json":
        pattern = _JSON_EXAMPLES.get(path.name, "none")
        files = [file.read_bytes() for file in sorted(_project(path).glob(f"examples/{pattern}"))]
        inline = [wire.to_json(example) for example in json.loads(loaded.text).get("examples", ())]
        return files or inline or [wire.to_json(_json_value(json.loads(loaded.text)))]
    if path.suffix == ".avsc":
        named = {}
        for part in (*(reference.schema for reference in loaded.references[:1]), loaded):
            fastavro.parse_schema(json.loads(part.text), named)
        return [_avro_body(json.loads(loaded.text), named, random.Random(seed), 0) for seed in range(5)]
    imports = {reference.name: reference.schema.text for part in loaded.closure() for reference in part.references}
    first = wire.message_class(loaded.text, imports=imports)
    found = []
    for index, descriptor in enumerate(first.DESCRIPTOR.file.message_types_by_name.values()):
        message = wire.message_class(loaded.text, descriptor.full_name, imports)
        indexes = b"\2" + wire.to_avro("long", index)
        for example in _project(path).glob(f"examples/{descriptor.name}-*.json"):
            found.append(indexes + json_format.Parse(example.read_text(), message(), True).SerializeToString())
        found.append(indexes + _filled(message(), 0).SerializePartialToString())
    return found


def _container_bodies(path):
    with path.open("rb") as file:
        for block in fastavro.block_reader(file):
            content, start = block.bytes_.getvalue(), 0
            for _ in block:
                yield content[start : (start := block.bytes_.tell())]


def _avro_body(kind, named, draw, depth):
    def long(number):
        return wire.to_avro("long", number)

    def inner(kind):
        return _avro_body(kind, named, draw, depth + 1)

    if isinstance(kind, list):
        index = kind.index("null") if depth > 6 and "null" in kind else 0 if depth > 6 else draw.randrange(len(kind))
        return long(index) + inner(kind[index])
    described = kind if isinstance(kind, dict) else {"type": kind}
    match described["type"]:
        case "record":
            return b"".join(inner(field["type"]) for field in described["fields"])
        case "array" | "map" if depth > 6:
            return b"\0"
        case "array":
            return long(1) + inner(described["items"]) + b"\0"
        case "map":
            return long(1) + wire.to_avro("string", "entry") + inner(described["values"]) + b"\0"
        case "fixed":
            return bytes(described["size"])
        case "enum":
            return long(0)
        case "bytes":
            return wire.to_avro("bytes", b"\2\1\0" if described.get("logicalType") == "big-decimal" else b"\1")
        case "string":
            is_uuid = described.get("logicalType") == "uuid"
            return wire.to_avro("string", "3f2a8c1e-5b7d-4e9f-a6c0-1d2e3f4a5b6c" if is_uuid else _text())
        case "null" | "boolean" | "int" | "long" | "float" | "double" as name:
            return wire.to_avro(name, {"null": None, "boolean": True}.get(name, 42))
        case name:
            return inner(next(found for known, found in named.items() if known.split(".")[-1] == name.split(".")[-1]))


def _json_value(document):
    members = document.get("properties", {})
    plain = {name: _text() for name, inner in members.items() if inner == inner | {"type": "string"}}
    return [] if document.get("type") == "array" else plain


def _filled(message, depth):
    for field in message.DESCRIPTOR.fields:
        is_own = field.message_type and not field.message_type.full_name.startswith("google.protobuf.")
        if field.type == field.TYPE_STRING:
            message.MergeFrom(type(message)(**{field.name: [_text()] if field.is_repeated else _text()}))
        elif is_own and depth < 3 and not field.message_type.GetOptions().map_entry:
            holder = getattr(message, field.name)
            _filled(holder.add() if field.is_repeated else holder, depth + 1)
    return message
