"""The source's schema ids -> the target's."""

from uuid import UUID

from kclone.formats.codecs import codec_for
from kclone.formats.framing import SchemaId
from kclone.records.layout import Layout
from kclone.registry.client import RegistryReader, Version
from kclone.registry.copier import Registration, SchemaCopier
from kclone.registry.subjects import history_of, target_subject
from kclone.rules.paths import Part


def registration(layout: Layout, target_topic: str, part: Part, version: Version, in_use: bool) -> Registration:
    extends = any(rule.into for rule in layout.rules)
    schema = layout.target_schema(part, codec_for(version.schema)) if extends else version.schema
    return Registration(target_subject(version, layout.topic, target_topic), schema, version, in_use)


class IdTranslator:
    """One topic's. A schema that preflight did not meet is registered when its first record is."""

    def __init__(
        self,
        layout: Layout,
        target_topic: str,
        planned: dict[Part, list[Registration]],
        source: RegistryReader,
        copier: SchemaCopier,
        ids: dict[int, int],
    ) -> None:
        self._layout, self._target_topic, self._planned = layout, target_topic, planned
        self._source, self._copier = source, copier
        self._ids = ids

    def __call__(self, part: Part, schema_id: int, named: SchemaId) -> SchemaId:
        known = (item for item in self._planned.get(part, ()) if item.source.id == schema_id)
        stored = next(filter(None, (self._copier.find(item.subject, item.schema) for item in known)), None)
        if stored is None:
            history = [
                registration(self._layout, self._target_topic, part, version, version.id == schema_id)
                for version in history_of(self._source, self._layout.topic, part, schema_id)
            ]
            self._copier.copy(history)
            stored = next(self._copier.find(item.subject, item.schema) for item in history if item.in_use)
            assert stored
        self._ids[schema_id] = stored.id
        # Readers take a number wherever they take a GUID, which serves a target that has no GUIDs.
        return stored.guid if stored.guid and isinstance(named, UUID) else stored.id
