"""The source's schema ids -> the target's."""

from abc import ABC, abstractmethod
from uuid import UUID

from kclone.io.registry.copier import Registration, SchemaCopier
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.records.subjects import history_of, target_subject
from kclone.model.interfaces import SchemaStore
from kclone.model.records import Part
from kclone.model.schemas import Schema, SchemaId, Version


def planned_registrations(spec: MaskingSpec, target_topic: str, *parts: Part) -> list[Registration]:
    return [
        registration_of(spec, target_topic, part, version, planned.in_use)
        for part in parts or spec.layout
        for planned, version in zip(spec.layout[part].versions, spec.schemas.versions(part), strict=True)
    ]


def registration_of(spec: MaskingSpec, target_topic: str, part: Part, version: Version, in_use: bool) -> Registration:
    subject = target_subject(version, spec.topic, target_topic)
    return Registration(subject, spec.target_schema(part, version), version, in_use)


class Translator(ABC):
    """A `Translate`, which remembers the ids that it was asked for."""

    def __init__(self) -> None:
        self.ids: dict[tuple[Part, int], int] = {}

    @abstractmethod
    def __call__(self, part: Part, schema_id: int, named: SchemaId) -> tuple[SchemaId, Schema | None]: ...


class IdTranslator(Translator):
    """For one topic. A schema that preflight did not meet is registered when its first record is."""

    def __init__(self, spec: MaskingSpec, target_topic: str, source: SchemaStore, copier: SchemaCopier | None) -> None:
        super().__init__()
        self._spec, self._target_topic, self._source, self._copier = spec, target_topic, source, copier

    def __call__(self, part: Part, schema_id: int, named: SchemaId) -> tuple[SchemaId, Schema | None]:
        schema = self._source.schema(schema_id, own := f"{self._spec.topic}-{part}")
        if schema.bare or not self._copier:  # it stays outside any registry
            self.ids[part, schema_id] = schema_id
            return named, None
        spec, find = self._spec, self._copier.find
        versions = (self._source.version(item, own) for item in spec.layout[part].versions if item.id == schema_id)
        # The text must match too: the same id in another context is another schema.
        known = (
            registration_of(spec, self._target_topic, part, v, True) for v in versions if v.schema.text == schema.text
        )
        item = next((item for item in known if find(item.subject, item.schema)), None) or self._register(
            part, schema_id
        )
        stored = find(item.subject, item.schema)
        assert stored
        self.ids[part, schema_id], held = stored.id, self._copier.target.schema(stored.id, item.subject)
        # Readers take a number wherever they take a GUID, which serves a target that has no GUIDs.
        new_id = stored.guid if stored.guid and isinstance(named, UUID) else stored.id
        return new_id, held if held.text != schema.text else None

    def _register(self, part: Part, schema_id: int) -> Registration:
        history = [
            registration_of(self._spec, self._target_topic, part, version, version.id == schema_id)
            for version in history_of(self._source, self._spec.topic, part, schema_id)
        ]
        assert self._copier
        self._copier.copy(history)
        return next(item for item in history if item.in_use)
