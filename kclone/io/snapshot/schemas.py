"""The schemas of a manifest: storing them, and serving them as a registry would."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from kclone.model.layout import PlannedVersion
from kclone.model.schemas import Reference, Schema, SchemaFile, SchemaId, Version
from kclone.model.snapshot import Manifest, StoredReference, StoredSchema


class SchemaList:
    """Builds a manifest's `schemas`."""

    def __init__(self) -> None:
        self.stored: list[StoredSchema] = []
        self._indexes: dict[Schema, int] = {}

    def index(self, schema: Schema) -> int:
        for item in (item for item in schema.closure() if item not in self._indexes):
            references = [
                StoredReference(r.name, r.subject, r.version, self._indexes[r.schema]) for r in item.references
            ]
            rule_set = dict(item.rule_set) if item.rule_set else None
            self._indexes[item] = len(self.stored)
            self.stored.append(
                StoredSchema(item.type, item.text, references, item.public_metadata or None, rule_set, item.bare)
            )
        return self._indexes[schema]


class SnapshotSchemas:
    """A SourceRegistry. Each topic has its own ids, since into= may extend one schema differently for each."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.address = manifest, manifest.source_registry
        schemas: list[Schema] = []
        for item in manifest.schemas:
            references = tuple(Reference(r.name, r.subject, r.version, schemas[r.schema]) for r in item.references)
            schemas.append(Schema(item.type, item.text, references, item.metadata, item.rule_set, item.bare))
        self._versions: dict[str, dict[PlannedVersion, Version]] = defaultdict(dict)  # by the topic's subject
        self._by_id: dict[tuple[str, SchemaId], Version] = {}
        self._histories: dict[str, dict[int, Version]] = defaultdict(dict)
        for topic in manifest.topics:
            for part, known in topic.layout.items():
                own = f"{topic.name}-{part}"
                for planned, index in zip(known.versions, topic.schemas[part], strict=True):
                    version = Version(planned.subject, planned.number, planned.id, schemas[index], planned.deleted)
                    self._versions[own][planned] = self._histories[planned.subject][planned.number] = version
                    if planned.in_use or (own, planned.id) not in self._by_id:
                        self._by_id[own, planned.id] = version
                named: dict[UUID, int] = topic.guids
                self._by_id |= {
                    (own, guid): self._by_id[own, n] for guid, n in named.items() if (own, n) in self._by_id
                }
        self.subjects = frozenset(self._histories)

    def files(self) -> list[SchemaFile]:
        """Those that the export had from --schema."""
        places = ((topic.name, part) for topic in self.manifest.topics for part in topic.layout)
        versions = ((name, part, it) for name, part in places for it in self._versions[f"{name}-{part}"].values())
        return [SchemaFile(name, part, it.id, it.schema) for name, part, it in versions if it.schema.bare]

    @property
    def needs_registry(self) -> bool:
        return any(not version.schema.bare for version in self._by_id.values())

    def id_of(self, named: SchemaId, subject: str) -> int | None:
        return version.id if (version := self._by_id.get((subject, named))) else None

    def schema(self, schema_id: int, subject: str) -> Schema:
        return self._by_id[subject, schema_id].schema

    def subjects_of(self, schema_id: int, subject: str) -> list[str]:
        return sorted({item.subject for item in self._versions[subject] if item.id == schema_id})

    def history(self, subject: str) -> list[Version]:
        return [version for _, version in sorted(self._histories[subject].items())]

    def version(self, planned: PlannedVersion, subject: str) -> Version:
        return self._versions[subject][planned]

    def compatibility(self, subject: str) -> str | None:
        return self.manifest.compatibility.get(subject)

    def compatibility_group(self, subject: str) -> str | None:
        return None

    def is_compatible(self, subject: str, body: dict[str, Any], version: int | None = None) -> bool:
        return True  # only a registry can say that it is not
