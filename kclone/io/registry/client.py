"""The registry's REST API, in the subset that Confluent, Karapace, Redpanda and Apicurio all have."""

import contextlib
import functools
from collections.abc import Callable, Collection
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import UUID

import msgspec

from kclone.errors import KcloneError
from kclone.io.registry.replies import CompatibilityReply, ContextReply, IdReply, SchemaReply, UseReply, VersionReply
from kclone.io.registry.transport import RegistryRefusal, Transport, despite_overlaps
from kclone.io.registry.unlisted import Unlisted
from kclone.io.retries import poll
from kclone.limits import MAX_REFERENCE_DEPTH
from kclone.model.layout import PlannedVersion
from kclone.model.schemas import Reference, Schema, SchemaId, SchemaLocation, Version, context_of

T = TypeVar("T")
_FIRST_CONTACT_SECONDS = 3
_CATCH_UP_SECONDS = 10  # the node that answers may be behind the one that wrote


def _subject_path(subject: str) -> str:
    # Dots too, or a subject named ".." would be taken for a step up the path.
    return quote(subject, safe="") if subject.strip(".") else subject.replace(".", "%2E")


class RegistryReader:
    """A SchemaStore. It only reads. Schemas never change, so they are fetched once.

    In Confluent's registry an id is unique only within a context. So an id is always looked up with the subject
    that readers send with it, `TOPIC-key` or `TOPIC-value`, and the registry finds the context.
    """

    def __init__(self, transport: Transport) -> None:
        self.transport, self.address = transport, transport.address
        self._context = "." + transport.address.partition("/contexts/")[2].strip(":").removeprefix(".")
        self._versions: dict[tuple[str, int], Version] = {}
        self._schemas: dict[tuple[int, str], Schema] = {}
        self._by_content: dict[object, Schema] = {}
        self._reference_depth = 0
        self.id_of: Callable[..., int | None] = functools.lru_cache(10_000)(self._id_of)
        self._global_settings = functools.cache(lambda route: self._optional(dict[str, Any], f"/{route}"))
        self.subjects_of: Callable[..., list[str]] = functools.lru_cache(10_000)(self._subjects_of)

    def _ask(self, shape: type[T], path: str, body: Any = None, **query: Any) -> T | None:
        reply = self.transport.call(path, body, **query)
        try:
            return None if reply is None else msgspec.convert(reply, shape, strict=False)
        except msgspec.ValidationError:
            raise self.transport.not_a_registry() from None

    @functools.cached_property
    def subjects(self) -> Collection[str]:
        """Soft-deleted ones too: records may still use their schemas."""
        first = self._ask(list[str], "/subjects", timeout=_FIRST_CONTACT_SECONDS, deleted="true")
        if first is None:
            raise self.transport.not_a_registry()
        listed = frozenset(map(self._local, self._all_pages(list[str], "/subjects", first, deleted="true")))
        if first and len(first) % 100 == 0 and len(listed) <= len(first):  # Apicurio stops at 1,000, and has no pages
            return Unlisted(functools.cache(functools.partial(self.version_numbers, deleted=True)), listed)
        return listed

    def _local(self, subject: str) -> str:
        """Removes this registry's own context, which would otherwise put the subject in that context on the target."""
        return subject.removeprefix(f":{self._context}:")

    def _all_pages(self, shape: type[list[T]], path: str, first: list[T] | None, **query: Any) -> list[T]:
        """A registry may cap its lists; one that does not page gives the same list again."""
        items = dict.fromkeys(first or ())
        while len(items) >= 100:
            known = len(items)
            items.update(dict.fromkeys(self._ask(shape, path, offset=known, **query) or ()))
            if len(items) == known:
                break
        return list(items)

    def version_numbers(self, subject: str, deleted: bool = False) -> list[int]:
        path, flag = f"/subjects/{_subject_path(subject)}/versions", str(deleted).lower()
        return sorted(self._all_pages(list[int], path, self._ask(list[int], path, deleted=flag), deleted=flag))

    def history(self, subject: str) -> list[Version]:
        live = set(self.version_numbers(subject))
        versions = (self._version(subject, number) for number in self.version_numbers(subject, deleted=True))
        return [Version(subject, found.number, found.id, found.schema, found.number not in live) for found in versions]

    def version(self, planned: PlannedVersion, subject: str) -> Version:
        own, number = planned.subject, planned.number
        schema = self._version(own, number).schema if number else self.schema(planned.id, own)
        return Version(own, number, planned.id, schema, planned.deleted)

    def _id_of(self, named: SchemaId, subject: str) -> int | None:
        if isinstance(named, UUID):
            # A GUID has an id in each context that holds its schema, and only one of them is the topic's.
            places = self._ask(list[ContextReply], f"/schemas/guids/{named}/ids") or ()
            return next((place.id for place in places if self._is_in_context(place, subject)), None)
        if not 0 < named < 2**31:
            return None
        if (named, subject) not in self._schemas:
            path = f"/schemas/ids/{named}"
            reply = self._ask(SchemaReply, path, subject=subject) or self._ask(SchemaReply, path)
            if not reply:
                return None
            context = self._context_of_id(named, subject) if reply.references else ""
            self._schemas[named, subject] = self._schema(reply, context)
        return named

    def _is_in_context(self, place: ContextReply, subject: str) -> bool:
        if not self.id_of(place.id, subject):
            return False
        return self._context_of_id(place.id, subject) == self._local(f":{place.context}:")

    def _context_of_id(self, schema_id: int, subject: str) -> str:
        return context_of(next(iter(self.subjects_of(schema_id, subject)), ""))

    def schema(self, schema_id: int, subject: str) -> Schema:
        if not self.id_of(schema_id, subject):
            raise KcloneError(f"the {self.transport.side} registry no longer has the schema {schema_id}", "Run again.")
        return self._schemas[schema_id, subject]

    def _subjects_of(self, schema_id: int, subject: str) -> list[str]:
        return sorted({self._local(use.subject) for use in self._uses(schema_id, subject)})

    def _uses(self, schema_id: int, subject: str) -> list[UseReply]:
        path = f"/schemas/ids/{schema_id}/versions"
        uses = self._ask(list[UseReply], path, deleted="true", subject=subject)
        return uses or self._ask(list[UseReply], path, deleted="true") or []

    def _version(self, subject: str, number: int) -> Version:
        if (subject, number) not in self._versions:
            # Old registries let a reference say -1 for the latest version.
            path = f"/subjects/{_subject_path(subject)}/versions/{number if number > 0 else 'latest'}"
            reply = self._ask(VersionReply, path, deleted="true")
            if reply is None:
                raise KcloneError(
                    f"the {self.transport.side} registry has no version {number} of {subject}",
                    "Restore that version, or leave out the topics that use it.",
                )
            schema = self._schemas.setdefault((reply.id, subject), self._schema(reply, context_of(subject)))
            self._versions[subject, number] = Version(subject, reply.version, reply.id, schema)
        return self._versions[subject, number]

    def _schema(self, reply: SchemaReply, context: str) -> Schema:
        """One object for each content, since schemas are compared by identity. References inherit the context."""
        self._reference_depth += 1
        try:
            if self._reference_depth > MAX_REFERENCE_DEPTH:
                raise KcloneError(
                    f"a schema's references form a cycle, or go more than {MAX_REFERENCE_DEPTH} deep",
                    "Exclude the topics that use it.",
                )
            references = []
            for reference in reply.references or ():
                subject = self._local(reference.subject)
                version = self._version(subject if context_of(subject) else context + subject, reference.version)
                references.append((reference.name, subject.removeprefix(context), version.number, version.schema))
        finally:
            self._reference_depth -= 1
        kind, extras = reply.schema_type or "AVRO", (reply.metadata, reply.rule_set)
        schema = Schema(kind, reply.schema, tuple(Reference(*parts) for parts in references), *extras)
        return self._by_content.setdefault((kind, reply.schema, *references, msgspec.json.encode(extras)), schema)

    def look_up(self, subject: str, body: dict[str, Any], deleted: bool = False) -> SchemaLocation | None:
        reply = self._ask(IdReply, f"/subjects/{_subject_path(subject)}", body, deleted=str(deleted).lower())
        # Confluent goes on to search the other contexts, whose ids mean something else in this one.
        if reply is None or context_of(self._local(reply.subject or "")) not in ("", context_of(subject)):
            return None
        if reply.version is None:
            raise self.transport.not_a_registry()
        return SchemaLocation(reply.id, reply.version, reply.guid)

    def is_compatible(self, subject: str, body: dict[str, Any], version: int | None = None) -> bool:
        """With that one version, or with all that the subject's compatibility level demands."""
        path = f"/compatibility/subjects/{_subject_path(subject)}/versions"
        reply = None
        if version is None:
            with contextlib.suppress(RegistryRefusal):  # not every registry has this route
                reply = self._ask(CompatibilityReply, path, body)
        reply = reply or self._ask(CompatibilityReply, f"{path}/{version or 'latest'}", body)
        return reply is None or reply.is_compatible

    def compatibility(self, subject: str) -> str | None:
        return self._setting("config", subject, "compatibilityLevel")

    def compatibility_group(self, subject: str) -> str | None:
        """The metadata property that divides the versions into groups. Between groups, anything may change."""
        return self._setting("config", subject, "compatibilityGroup")

    def mode(self, subject: str) -> str | None:
        return self._setting("mode", subject, "mode")

    @functools.cached_property
    def schema_types(self) -> list[str] | None:
        return self._optional(list[str], "/schemas/types")

    def _setting(self, route: str, subject: str, key: str) -> str | None:
        reply = self._optional(dict[str, Any], f"/{route}/{_subject_path(subject)}", defaultToGlobal="true")
        return (reply or self._global_settings(route) or {}).get(key)

    def _optional(self, shape: type[T], path: str, **query: Any) -> T | None:
        """For what not every registry has, or shows to every user."""
        try:
            return self._ask(shape, path, **query)
        except RegistryRefusal:
            return None


class RegistryWriter(RegistryReader):
    def refusal_of(self, schema: Schema) -> str:
        return ""  # only the registry itself can say

    def register(self, subject: str, body: dict[str, Any]) -> SchemaLocation:
        reply = self._write(f"/subjects/{_subject_path(subject)}/versions", body)
        if reply is None:  # Karapace's answer to a user without the permission
            what = f"the target registry did not let kclone register a schema under {subject} (HTTP 404)"
            raise KcloneError(what, "Give the target registry's user permission to write that subject.")

        def find() -> SchemaLocation | None:
            if stored := self.look_up(subject, body):
                return stored
            # A registry that dropped or changed one of these does not find the schema as it was sent.
            if body.keys() & {"ruleSet", "metadata"} and (version := reply.version or self._newest(reply.id, subject)):
                return SchemaLocation(reply.id, version, reply.guid)
            return None

        if stored := poll(find, bool, _CATCH_UP_SECONDS, longest_pause=2):
            return stored
        raise KcloneError(f"the target registry took a schema under {subject} and then did not find it", "Run again.")

    def _newest(self, schema_id: int, subject: str) -> int | None:
        uses = self._uses(schema_id, subject)
        return max((use.version for use in uses if self._local(use.subject) == subject), default=None)

    def read_back(self, stored: SchemaLocation, subject: str) -> Schema:
        """What the target's readers will get for that id."""
        if poll(lambda: self._id_of(stored.id, subject), bool, _CATCH_UP_SECONDS, longest_pause=2):
            return self._schemas[stored.id, subject]
        raise KcloneError(
            f"the target registry does not give the schema {stored.id}, which {subject} has", "Run again."
        )

    def _write(self, path: str, body: dict[str, Any]) -> IdReply | None:
        return despite_overlaps(lambda: self._ask(IdReply, path, body))
