"""`.proto` text -> file descriptors.

Each file is compiled by itself under a fixed name, with its imports handed over as descriptors. So no name from a
registry is ever used as a path.
"""

import base64
import errno
import functools
import importlib
import os
import re
import tempfile
import threading
from collections.abc import Iterable, Iterator
from importlib import resources
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError
from grpc_tools import protoc

from kclone.errors import FIX_TEMPORARY_FOLDER, KcloneError
from kclone.model.schemas import Schema, SchemaError

ROOT_FILE = "kclone-root.proto"
_GOOGLE_FILE = re.compile(r"google/(protobuf|type)/[a-z_]+\.proto")
_CONFLUENT_FILE = re.compile(r"confluent/(meta|type/decimal|type/variant)\.proto")
# Glue's converter imports these with no reference. Other schemas may have files of their own under the same names.
_GLUE_FILES = {"additionalTypes/decimal.proto": "glue_decimal.proto", "metadata/metadata.proto": "glue_metadata.proto"}
_META_IMPORT = '\nimport "confluent/meta.proto";'
_OLD_DECIMAL_FILE = "confluent/types/decimal.proto"
_IMPORT = re.compile(r"""\bimport\s*(?:(?:public|weak|option)\s*)?["']([^"'\n]+)["']""")
# Registries spell out the map entries of a schema that was registered as a descriptor, which protoc forbids.
# They are compiled under another message option, and turned back afterwards.
_EXPLICIT_ENTRY = re.compile(r"(?<=\boption)(\s+)map_entry(?=\s*=\s*true)")
_ENTRY_MARKER = "no_standard_descriptor_accessor"
_stderr_lock = threading.Lock()


class Files:
    """Every file that a schema needs, each after its imports, the root last."""

    def __init__(self, root: Schema) -> None:
        self.by_name: dict[str, FileDescriptorProto] = {}
        self.schemas = {
            reference.name: reference.schema for schema in root.closure() for reference in schema.references
        }
        self.schemas[ROOT_FILE] = root
        self._entered: set[str] = set()
        self._add(ROOT_FILE)

    def _add(self, name: str) -> None:
        if name in self._entered:
            return
        self._entered.add(name)
        source = _builtin(name) or (name in self.schemas and self.schemas[name].text) or _glue_builtin(name)
        if not source:
            return  # the compiler names it, unless the import was only in a comment
        file = source if isinstance(source, FileDescriptorProto) else _from_base64(source)
        for imported in file.dependency if file else ():
            self._add(imported)
        file = file or self._from_text(str(source))
        file.name = name
        self.by_name[name] = file

    def _from_text(self, text: str) -> FileDescriptorProto:
        for imported in _IMPORT.findall(text):
            self._add(imported)
        try:
            compiled = _compile(text, FileDescriptorSet(file=self.by_name.values()).SerializeToString())
        except SchemaError as error:
            # Confluent's registry resolves no option, and Kafka Connect writes Confluent's own without their import.
            if 'Option "(confluent.' not in str(error) or text.endswith(_META_IMPORT):
                raise
            return self._from_text(text + _META_IMPORT)
        return FileDescriptorProto.FromString(compiled)


def is_descriptor(schema: Schema) -> bool:
    return _from_base64(schema.text) is not None


def messages_in(file: FileDescriptorProto) -> Iterator[tuple[str, tuple[int, ...], DescriptorProto]]:
    """Each message with its full name and its path in the file's source locations."""
    prefix = f"{file.package}." if file.package else ""
    pending = [(prefix + message.name, (4, index), message) for index, message in enumerate(file.message_type)]
    queue: list[tuple[str, tuple[int, ...], DescriptorProto]] = [*pending]
    for name, path, message in queue:
        yield name, path, message
        queue += ((f"{name}.{inner.name}", (*path, 3, at), inner) for at, inner in enumerate(message.nested_type))


def comments_in(files: Iterable[FileDescriptorProto]) -> dict[str, str]:
    """By a field's full name."""
    found: dict[str, str] = {}
    for file in files:
        at = {
            tuple(place.path): text
            for place in file.source_code_info.location
            if (text := place.leading_comments or place.trailing_comments)
        }
        for name, path, message in messages_in(file) if at else ():
            found |= {f"{name}.{field.name}": at.get((*path, 2, n), "") for n, field in enumerate(message.field)}
    return found


def _from_base64(text: str) -> FileDescriptorProto | None:
    """The Python serializer registers a descriptor in place of text, and some registries keep it so."""
    try:
        return FileDescriptorProto.FromString(base64.b64decode(text.strip(), validate=True))
    except (ValueError, DecodeError):
        return None


def _builtin(name: str) -> FileDescriptorProto | str | None:
    """The imports that registries supply without a reference."""
    if name == _OLD_DECIMAL_FILE:
        return 'syntax = "proto3"; import public "confluent/type/decimal.proto";'
    if _CONFLUENT_FILE.fullmatch(name):
        return resources.files(__package__).joinpath("builtin", name.rpartition("/")[2]).read_text()
    if not _GOOGLE_FILE.fullmatch(name):
        return None
    try:
        module = importlib.import_module(name.removesuffix(".proto").replace("/", ".") + "_pb2")
    except ImportError:
        return None
    return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


def _glue_builtin(name: str) -> str | None:
    file = _GLUE_FILES.get(name)
    return resources.files(__package__).joinpath("builtin", file).read_text() if file else None


@functools.lru_cache(256)
def _compile(text: str, imports: bytes) -> bytes:
    try:
        file = _compile_in_folder(text, imports)
    except OSError as error:  # no fault of the schema, nor of the records that use it
        what = f"a .proto cannot be compiled in a temporary folder: {os.strerror(error.errno or errno.EIO)}"
        raise KcloneError(what, FIX_TEMPORARY_FOLDER) from None
    for _, _, message in messages_in(file) if _EXPLICIT_ENTRY.search(text) else ():
        if message.options.no_standard_descriptor_accessor:
            message.options.map_entry = True
            for field in message.field:
                field.ClearField("proto3_optional")
                field.ClearField("oneof_index")
            del message.oneof_decl[:]
    return file.SerializeToString()


def _compile_in_folder(text: str, imports: bytes) -> FileDescriptorProto:
    with tempfile.TemporaryDirectory(prefix="kclone-") as name:
        folder = Path(name)
        (folder / "source").mkdir()
        source, output, log = folder / "source" / ROOT_FILE, folder / "output", folder / "log"
        source.write_text(_EXPLICIT_ENTRY.sub(rf"\1{_ENTRY_MARKER}", text), encoding="utf-8")
        (folder / "imports").write_bytes(imports)
        arguments = [
            *("protoc", f"--proto_path={source.parent}", f"--descriptor_set_in={folder / 'imports'}"),
            *(f"--descriptor_set_out={output}", "--include_source_info", ROOT_FILE),
        ]
        if _run_protoc(arguments, log):
            problems = [line for line in log.read_text(errors="replace").splitlines() if "warning" not in line.lower()]
            if not problems or str(output) in problems[0]:  # it could not write its log, or its result
                raise OSError(errno.ENOSPC, "")
            raise SchemaError("; ".join(problems[:2]).replace(f"{source}:", "line ").replace(f"{ROOT_FILE}:", "line "))
        return FileDescriptorSet.FromString(output.read_bytes()).file[0]


def _run_protoc(arguments: list[str], log: Path) -> int:
    """protoc writes straight to descriptor 2, and a process for each file would take ten times as long."""
    with _stderr_lock, log.open("wb") as sink:
        stderr = os.dup(2)
        try:
            os.dup2(sink.fileno(), 2)
            return int(protoc.main(arguments))
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
