"""What the registries of Glue and Apicurio have in common: a subject is found by its name, and never listed."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

from kclone.errors import KcloneError
from kclone.io.registry.unlisted import Unlisted
from kclone.masking.framings.reframer import Codecs, Framing
from kclone.model.layout import PlannedVersion
from kclone.model.records import Part
from kclone.model.schemas import VENDOR_IDS, Schema, SchemaId, SchemaLocation, Version


class VendorRegistry(ABC):
    """A TargetRegistry, and its side's framing."""

    schema_types = None

    def __init__(self, side: str) -> None:
        self.side = side
        self._histories: dict[str, list[Version]] = {}
        self._versions: dict[int, Version | None] = {}  # by id
        self._is_reached = False

    @property
    @abstractmethod
    def address(self) -> str: ...

    @abstractmethod
    def _reach(self) -> None:
        """Raises an error that says why the registry cannot be used."""

    @abstractmethod
    def _fetch_history(self, subject: str) -> list[Version]: ...

    @abstractmethod
    def _fetch_version(self, schema_id: int, subject: str) -> Version | None:
        """`subject` is the topic's own, which is the likeliest to have it."""

    @abstractmethod
    def _write(self, subject: str, body: dict[str, Any]) -> int:
        """Gives the new version's id, once readers can get it."""

    @abstractmethod
    def look_up(self, subject: str, body: dict[str, Any], deleted: bool = False) -> SchemaLocation | None: ...

    @abstractmethod
    def compatibility(self, subject: str) -> str | None: ...

    @abstractmethod
    def is_compatible(self, subject: str, body: dict[str, Any], version: int | None = None) -> bool: ...

    @abstractmethod
    def framing(self, codecs: Codecs, part: Part) -> Framing: ...

    @property
    def subjects(self) -> Collection[str]:
        if not self._is_reached:
            self._reach()
            self._is_reached = True
        return Unlisted(self.history)

    def history(self, subject: str) -> list[Version]:
        if subject not in self._histories:
            self._histories[subject] = self._fetch_history(subject)
            self._versions |= {version.id: version for version in self._histories[subject]}
        return self._histories[subject]

    def _version(self, schema_id: int, subject: str) -> Version | None:
        if schema_id not in self._versions:
            self._versions[schema_id] = self._fetch_version(schema_id, subject)
        return self._versions[schema_id]

    def id_of(self, named: SchemaId, subject: str) -> int | None:
        return named if isinstance(named, int) and named in VENDOR_IDS and self._version(named, subject) else None

    def schema(self, schema_id: int, subject: str) -> Schema:
        if version := self._version(schema_id, subject):
            return version.schema
        raise KcloneError(f"the {self.side} registry no longer has a schema of {subject}", "Run again.")

    def subjects_of(self, schema_id: int, subject: str) -> list[str]:
        version = self._version(schema_id, subject)
        if version and version.subject and all(item.id != schema_id for item in self.history(version.subject)):
            del self._histories[version.subject]  # it is newer than that history
        return [version.subject] if version and version.subject else []

    def version(self, planned: PlannedVersion, subject: str) -> Version:
        self.history(planned.subject)
        return Version(planned.subject, planned.number, planned.id, self.schema(planned.id, subject), planned.deleted)

    def register(self, subject: str, body: dict[str, Any]) -> SchemaLocation:
        schema_id = self._write(subject, body)
        self._histories.pop(subject, None)
        if version := next((item for item in self.history(subject) if item.id == schema_id), None):
            return SchemaLocation(schema_id, version.number)
        raise KcloneError(f"the target registry took a schema under {subject} and then did not find it", "Run again.")

    def read_back(self, stored: SchemaLocation, subject: str) -> Schema:
        return self.schema(stored.id, subject)

    def refusal_of(self, schema: Schema) -> str:
        is_descriptor = schema.type == "PROTOBUF" and not re.search(r"\s", schema.text.strip())
        return "its readers take a Protobuf schema only as text, and the source has a descriptor" * is_descriptor

    def mode(self, subject: str) -> str | None:
        return None

    def compatibility_group(self, subject: str) -> str | None:
        return None
