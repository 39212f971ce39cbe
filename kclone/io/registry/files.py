"""The schemas of --schema, served beside a registry's."""

import fnmatch
import functools
from collections.abc import Collection
from typing import Any

from kclone.errors import UsageError
from kclone.io.registry.unlisted import Unlisted
from kclone.model.interfaces import SourceRegistry
from kclone.model.layout import PlannedVersion
from kclone.model.schemas import FILE_IDS, Schema, SchemaFile, SchemaId, Version


def files_for(files: list[SchemaFile], subject: str) -> list[SchemaFile]:
    """Those given for that very topic, or else for the first glob that matches it."""
    topic, _, part = subject.rpartition("-")
    found = [file for file in files if file.part == part and fnmatch.fnmatchcase(topic, file.topic)]
    return [file for file in found if file.topic == topic] or [file for file in found if file.topic == found[0].topic]


class WithFiles:
    """A SourceRegistry. A topic's file takes the place of its subject."""

    def __init__(self, files: list[SchemaFile], registry: SourceRegistry | None) -> None:
        self._files, self._registry, self.address = files, registry, registry.address if registry else ""
        self._schemas = {file.id: file.schema for file in files}

    @property
    def subjects(self) -> Collection[str]:
        return Unlisted(functools.partial(files_for, self._files), self._registry.subjects if self._registry else ())

    def id_of(self, named: SchemaId, subject: str) -> int | None:
        if own := files_for(self._files, subject):
            return next((file.id for file in own if file.id == named), None)
        return self._registry.id_of(named, subject) if self._registry else None

    def schema(self, schema_id: int, subject: str) -> Schema:
        if schema_id in self._schemas:
            return self._schemas[schema_id]
        return self._only_registry(schema_id).schema(schema_id, subject)

    def subjects_of(self, schema_id: int, subject: str) -> list[str]:
        return (
            [subject] if schema_id in self._schemas else self._only_registry(schema_id).subjects_of(schema_id, subject)
        )

    def history(self, subject: str) -> list[Version]:
        if own := files_for(self._files, subject):
            return [Version(subject, number, file.id, file.schema) for number, file in enumerate(own, 1)]
        return self._registry.history(subject) if self._registry else []

    def version(self, planned: PlannedVersion, subject: str) -> Version:
        if planned.id in self._schemas:
            return Version(planned.subject, planned.number, planned.id, self._schemas[planned.id])
        return self._only_registry(planned.id).version(planned, subject)

    def _only_registry(self, schema_id: int) -> SourceRegistry:
        if not self._registry or schema_id in FILE_IDS:
            raise UsageError(
                "the run had a schema that is not given now", "Give --schema and the registries as it had."
            )
        return self._registry

    def compatibility(self, subject: str) -> str | None:
        return self._registry.compatibility(subject) if self._registry else None

    def compatibility_group(self, subject: str) -> str | None:
        return self._registry.compatibility_group(subject) if self._registry else None

    def is_compatible(self, subject: str, body: dict[str, Any], version: int | None = None) -> bool:
        return not self._registry or self._registry.is_compatible(subject, body, version)
