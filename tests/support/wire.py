"""Encodes and decodes values with the formats' own libraries, never with kclone."""

import functools
import io
import json
import tempfile
from importlib import resources
from pathlib import Path

import fastavro
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.type import date_pb2
from grpc_tools import protoc

INCLUDES = (resources.files("grpc_tools") / "_proto", Path(date_pb2.__file__).parents[2])
META = """syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
extend google.protobuf.FieldOptions { Meta field_meta = 1088; }"""


def record(name, /, **fields):
    """An Avro record. A field given as a tuple is its type and more attributes."""
    typed = {key: kind if isinstance(kind, tuple) else (kind, {}) for key, kind in fields.items()}
    members = [{"name": key, "type": kind, **more} for key, (kind, more) in typed.items()]
    return {"type": "record", "name": name, "fields": members}


def array(items):
    return {"type": "array", "items": items}


def avro_map(values):
    return {"type": "map", "values": values}


def logical(base, logical_type, **more):
    return {"type": base, "logicalType": logical_type, **more}


def json_object(**properties):
    typed = {name: {"type": kind} if isinstance(kind, str | list) else kind for name, kind in properties.items()}
    return {"type": "object", "properties": typed}


def to_avro(schema, value, named=None):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, fastavro.parse_schema(schema, named), value)
    return stream.getvalue()


def from_avro(schema, body, named=None):
    stream = io.BytesIO(body)
    value = fastavro.schemaless_reader(stream, fastavro.parse_schema(schema, named), None)
    assert not stream.read()
    return value


def to_json(value):
    return json.dumps(value).encode()


def frame(schema_id, body):
    return b"\0" + schema_id.to_bytes(4) + body


@functools.cache
def _pool(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"confluent/meta.proto": META, **dict(files)}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        output = Path(folder, "out")
        includes = [f"-I{path}" for path in (folder, *INCLUDES)]
        assert not protoc.main(["protoc", *includes, "--include_imports", f"-o{output}", "root.proto"])
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file:
            pool.Add(file)
    message_factory.GetMessageClassesForFiles(["root.proto"], pool)
    return pool


def message_class(text, name=None, imports=None):
    pool = _pool((("root.proto", text), *(imports or {}).items()))
    first = next(iter(pool.FindFileByName("root.proto").message_types_by_name.values()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name) if name else first)
