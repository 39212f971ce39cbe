"""The registry's REST API, in the subset that Confluent, Karapace, Redpanda and Apicurio all have."""

import functools
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote
from uuid import UUID

from kclone.errors import KcloneError
from kclone.formats.framing import SchemaId
from kclone.formats.schema import Reference, Schema
from kclone.limits import MAX_REFERENCE_DEPTH
from kclone.registry.transport import Refusal, Transport

_FIRST_CONTACT_SECONDS = 3
_CATCH_UP_PAUSES = (0, 0.1, 0.3, 1, 3, 5)
_CONFLICT_PAUSES = (0.1, 0.3, 1)


@dataclass(frozen=True)
class Version:
    subject: str
    number: int
    id: int
    schema: Schema
    deleted: bool = False


@dataclass(frozen=True)
class Stored:
    """Where a registry keeps a schema."""

    id: int
    version: int
    guid: UUID | None


def _subject_path(subject: str) -> str:
    # Dots too, or a subject named ".." would be taken for a step up the path.
    return quote(subject, safe="") if subject.strip(".") else subject.replace(".", "%2E")


def _qualifier(subject: str) -> str:
    """The `:.context:` before a subject's name, or nothing."""
    return subject[: subject.find(":", 1) + 1] if subject.startswith(":.") else ""


class RegistryReader:
    """Only GETs and look-ups. Schemas never change, so they are fetched once."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._call = transport.call
        self._context = "." + transport.address.partition("/contexts/")[2].strip(":").removeprefix(".")
        self._versions: dict[tuple[str, int], Version] = {}
        self._schemas: dict[int, Schema] = {}
        self._reference_depth = 0
        self.id_of = functools.lru_cache(10_000)(self._id_of)
        self.subjects_of = functools.lru_cache(10_000)(self._subjects_of)

    @functools.cached_property
    def subjects(self) -> frozenset[str]:
        """Soft-deleted ones too: records may still use their schemas."""
        first = self._call("/subjects", patience=_FIRST_CONTACT_SECONDS, deleted="true")
        if not isinstance(first, list):
            raise self.transport.not_a_registry()
        return frozenset(map(self._local, self._all_pages("/subjects", first, deleted="true")))

    def _local(self, subject: str) -> str:
        """Replies name the context. Sent to another registry so, a subject would land in that context there too."""
        return subject.removeprefix(f":{self._context}:")

    def _all_pages(self, path: str, first: list[Any] | None, **query: Any) -> list[Any]:
        """A registry may cap its lists; one that does not page gives the same list again."""
        items = dict.fromkeys(first or ())
        while len(items) >= 100:
            known = len(items)
            items.update(dict.fromkeys(self._call(path, offset=known, **query) or ()))
            if len(items) == known:
                break
        return list(items)

    def version_numbers(self, subject: str, deleted: bool = False) -> list[int]:
        path, flag = f"/subjects/{_subject_path(subject)}/versions", str(deleted).lower()
        return sorted(self._all_pages(path, self._call(path, deleted=flag), deleted=flag))

    def history(self, subject: str) -> list[Version]:
        live = self.version_numbers(subject)
        versions = (self._version(subject, number) for number in self.version_numbers(subject, deleted=True))
        return [Version(subject, found.number, found.id, found.schema, found.number not in live) for found in versions]

    def _id_of(self, named: SchemaId) -> int | None:
        """The number of the schema that a record names, if there is such a schema."""
        try:
            if isinstance(named, UUID):
                # A GUID has an id in each context that holds its schema, and only one of them is ours.
                places = self._call(f"/schemas/guids/{named}/ids") or ()
                return next((self._id_of(place["id"]) for place in places if place["context"] == self._context), None)
            if named not in self._schemas and 0 < named < 2**31 and (reply := self._call(f"/schemas/ids/{named}")):
                self._schemas[named] = self._schema(reply)
        except Refusal as refusal:
            if refusal.status == 403:
                raise
        return named if isinstance(named, int) and named in self._schemas else None

    def schema(self, schema_id: int) -> Schema:
        return self._schemas[schema_id]

    def _subjects_of(self, schema_id: int) -> list[str]:
        uses = self._call(f"/schemas/ids/{schema_id}/versions", deleted="true") or ()
        return sorted({self._local(use["subject"]) for use in uses})

    def _version(self, subject: str, number: int) -> Version:
        if (subject, number) not in self._versions:
            # Old registries let a reference say -1 for the latest version.
            path = f"/subjects/{_subject_path(subject)}/versions/{number if number > 0 else 'latest'}"
            reply = self._call(path, deleted="true")
            if reply is None:
                raise KcloneError(
                    f"the {self.transport.side} registry has no version {number} of the referenced {subject}",
                    "Restore that version, or leave out the topics that use it.",
                )
            schema = self._schemas.get(reply["id"]) or self._schemas.setdefault(reply["id"], self._schema(reply))
            self._versions[subject, number] = Version(subject, reply["version"], reply["id"], schema)
        return self._versions[subject, number]

    def _schema(self, reply: dict[str, Any]) -> Schema:
        self._reference_depth += 1
        try:
            if self._reference_depth > MAX_REFERENCE_DEPTH:
                raise KcloneError(f"a schema's references form a cycle, or go more than {MAX_REFERENCE_DEPTH} deep")
            references = []
            for reference in reply.get("references") or ():
                version = self._version(self._local(reference["subject"]), reference["version"])
                references.append(Reference(reference["name"], version.subject, version.number, version.schema))
        finally:
            self._reference_depth -= 1
        schema_type = reply.get("schemaType") or "AVRO"
        return Schema(schema_type, reply["schema"], tuple(references), reply.get("metadata"), reply.get("ruleSet"))

    def look_up(self, subject: str, body: dict[str, Any], deleted: bool = False) -> Stored | None:
        reply = self._call(f"/subjects/{_subject_path(subject)}", body, deleted=str(deleted).lower())
        # Confluent goes on to search the other contexts, whose ids mean something else in this one.
        if reply is None or _qualifier(self._local(reply.get("subject") or "")) not in ("", _qualifier(subject)):
            return None
        return Stored(reply["id"], reply["version"], UUID(reply["guid"]) if reply.get("guid") else None)

    def is_compatible(self, subject: str, body: dict[str, Any]) -> bool:
        reply = self._call(f"/compatibility/subjects/{_subject_path(subject)}/versions/latest", body)
        return reply is None or bool(reply["is_compatible"])

    def compatibility(self, subject: str) -> str | None:
        return self._setting("config", subject, "compatibilityLevel")

    def mode(self, subject: str) -> str | None:
        return self._setting("mode", subject, "mode")

    @functools.cached_property
    def schema_types(self) -> list[str] | None:
        types: list[str] | None = self._optional("/schemas/types")
        return types

    def _setting(self, route: str, subject: str, key: str) -> str | None:
        reply = self._optional(f"/{route}/{_subject_path(subject)}", defaultToGlobal="true")
        value: str | None = (reply or self._optional(f"/{route}") or {}).get(key)
        return value

    def _optional(self, path: str, **query: Any) -> Any:
        """For what not every registry has, or shows to every user."""
        try:
            return self._call(path, None, **query)
        except Refusal:
            return None


class RegistryWriter(RegistryReader):
    def register(self, subject: str, body: dict[str, Any]) -> Stored:
        self._write(f"/subjects/{_subject_path(subject)}/versions", body)
        for pause in _CATCH_UP_PAUSES:  # the node that answers may be behind the one that wrote
            time.sleep(pause)
            if stored := self.look_up(subject, body):  # the first reply has the id, but references need the version
                return stored
        raise KcloneError(f"the target registry took a schema under {subject} and then did not find it", "Run again.")

    def _write(self, path: str, body: dict[str, Any]) -> Any:
        """Apicurio answers 409 not only to an incompatible schema, but also to a write that overlaps another."""
        for pause in _CONFLICT_PAUSES:
            try:
                return self._call(path, body)
            except Refusal as refusal:
                if refusal.status != 409:
                    raise
            time.sleep(pause)
        return self._call(path, body)
