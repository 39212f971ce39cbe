"""Schemas and subjects, as a registry holds them."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from kclone.model.records import Part

SchemaId = int | UUID
# Inside kclone every schema has an id in Confluent's framing. Those from elsewhere get one far above any real id.
VENDOR_IDS = range(2**30, 2**30 + 2**29)
FILE_IDS = range(VENDOR_IDS.stop, 2**31)
# Confluent rewrites this to its own version number, and then no longer finds the schema as it was sent.
_VERSION_PROPERTY = "confluent:version"


class SchemaError(Exception):
    """A schema cannot be used. The message may quote the schema, which holds no record."""


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    subject: str
    version: int
    schema: Schema


@dataclass(frozen=True)
class Bare:
    """How records are written under a schema that no registry holds."""

    message: str = ""  # the Protobuf message that they are
    header: bytes = b""  # what comes before the body: the marker and fingerprint of Avro's single-object encoding


@dataclass(frozen=True, eq=False)
class Schema:
    type: str
    text: str
    references: tuple[Reference, ...] = ()
    metadata: Mapping[str, Any] | None = None
    rule_set: Mapping[str, Any] | None = None
    bare: Bare | None = None

    def closure(self) -> list[Schema]:
        """This schema and all that it refers to, each after what it needs."""
        ordered: dict[Schema, None] = {}

        def visit(schema: Schema) -> None:
            if schema not in ordered:
                for reference in schema.references:
                    visit(reference.schema)
                ordered[schema] = None

        visit(self)
        return list(ordered)

    def with_texts(self, texts: Mapping[Schema, str]) -> Schema:
        """A copy in which those schemas of the closure have new text."""
        copies: dict[Schema, Schema] = {}
        for schema in self.closure():
            if schema in texts or any(reference.schema in copies for reference in schema.references):
                references = tuple(
                    dataclasses.replace(reference, schema=copies.get(reference.schema, reference.schema))
                    for reference in schema.references
                )
                text = texts.get(schema, schema.text)
                copies[schema] = dataclasses.replace(schema, text=text, references=references)
        return copies.get(self, self)

    @property
    def public_metadata(self) -> dict[str, Any]:
        """The metadata to copy. A registry hands out sensitive properties decoded, so those are left out."""
        metadata = dict(self.metadata or {})
        hidden = {_VERSION_PROPERTY, *(metadata.pop("sensitive", None) or ())}
        properties = {name: value for name, value in (metadata.get("properties") or {}).items() if name not in hidden}
        return {part: value for part, value in (metadata | {"properties": properties}).items() if value}


@dataclass(frozen=True)
class Version:
    subject: str
    number: int  # 0 for a schema that no subject lists
    id: int
    schema: Schema
    deleted: bool = False


def context_of(subject: str) -> str:
    """The `:.context:` before a subject's name, or nothing."""
    return subject[: subject.find(":", 1) + 1] if subject.startswith(":.") else ""


def without_context(subject: str) -> str:
    return subject.removeprefix(context_of(subject))


def version_labels(versions: Iterable[Version | None]) -> list[str]:
    """As in ["users-value v1-v3"]."""
    numbers, labels = defaultdict(set), []
    for version in filter(None, versions):
        if version.schema.bare:
            labels = ["from --schema"]
        else:
            numbers[version.subject].add(version.number)
    for subject, known in numbers.items():
        starts, ends = (sorted(n for n in known if n + step not in known) for step in (-1, 1))
        runs = (f"v{start}" if start == end else f"v{start}-v{end}" for start, end in zip(starts, ends, strict=True))
        labels.append(f"{subject} {' '.join(runs)}")
    return labels


@dataclass(frozen=True)
class SchemaFile:
    """From --schema."""

    topic: str  # a name or glob
    part: Part
    id: int
    schema: Schema


@dataclass(frozen=True)
class SchemaLocation:
    """Where a registry keeps a schema."""

    id: int
    version: int
    guid: UUID | None = None
