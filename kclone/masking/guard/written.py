"""The schemas that a masker has written its results under, so that those can be read with no target registry."""

from collections.abc import Collection

from kclone.masking.guard.guard import Guard
from kclone.masking.guard.inspector import Inspector
from kclone.masking.records.payloads import Translate, same_id
from kclone.masking.records.spec import MaskingSpec
from kclone.model.layout import PlannedVersion
from kclone.model.records import Part
from kclone.model.schemas import Schema, SchemaError, SchemaId, Version

_FIRST_FOR_GUIDS = 2**32


class WrittenSchemas:
    """A SchemaStore, and a `Translate` that fills it."""

    subjects: Collection[str] = ()

    def __init__(self, spec: MaskingSpec, translate: Translate = same_id) -> None:
        self._spec, self._translate = spec, translate
        self.ids: dict[Part, dict[int, int]] = {Part.KEY: {}, Part.VALUE: {}}  # from the source's
        self._numbers: dict[tuple[str, SchemaId], int] = {}
        self._schemas: dict[tuple[str, int], tuple[Part, int, Schema | None]] = {}

    def __len__(self) -> int:
        return sum(map(len, self.ids.values()))

    def __bool__(self) -> bool:
        return True

    def __call__(self, part: Part, schema_id: int, named: SchemaId) -> tuple[SchemaId, Schema | None]:
        written, held = self._translate(part, schema_id, named)
        subject = f"{self._spec.topic}-{part}"
        unused = written if isinstance(written, int) else _FIRST_FOR_GUIDS + len(self._numbers)
        # Records may name one schema both by its number and by its GUID.
        number = self._numbers.setdefault((subject, written), self.ids[part].get(schema_id, unused))
        self.ids[part][schema_id], self._schemas[subject, number] = number, (part, schema_id, held)
        return written, held

    def inspector(self, guard: Guard, secret: bytes | None = None) -> Inspector:
        """For the schemas so far. Whenever there are more, it takes a new one."""
        ids, store = {part: dict(its) for part, its in self.ids.items()}, self if self._spec.schemas.store else None
        return Inspector(guard, self._spec, ids, (self._spec.topic, store), secret)

    def id_of(self, named: SchemaId, subject: str) -> int | None:
        return self._numbers.get((subject, named))

    def schema(self, schema_id: int, subject: str) -> Schema:
        part, source_id, held = self._schemas[subject, schema_id]
        assert self._spec.schemas.store
        source = Version("", 0, source_id, self._spec.schemas.store.schema(source_id, subject))
        return held or self._spec.target_schema(part, source)

    def subjects_of(self, schema_id: int, subject: str) -> list[str]:
        return []

    def history(self, subject: str) -> list[Version]:
        return []

    def version(self, planned: PlannedVersion, subject: str) -> Version:
        raise SchemaError("it has no versions")
