"""Copies subjects to the target registry: references first, and each subject's versions in the source's order."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from kclone.errors import KcloneError
from kclone.io.registry.comparing import dropped_parts, reads_alike
from kclone.io.registry.transport import RegistryRefusal
from kclone.model.interfaces import TargetRegistry
from kclone.model.schemas import Schema, SchemaLocation, Version


@dataclass(frozen=True)
class Registration:
    subject: str
    schema: Schema  # the source's, or that with into= fields
    source: Version
    in_use: bool  # some record is known to have it


def request_body(schema: Schema, reference_versions: Iterable[int]) -> dict[str, Any]:
    references = [
        {"name": reference.name, "subject": reference.subject, "version": version}
        for reference, version in zip(schema.references, reference_versions, strict=True)
    ]
    optional = {"references": references, "metadata": schema.public_metadata, "ruleSet": schema.rule_set}
    return {"schema": schema.text, "schemaType": schema.type} | {key: value for key, value in optional.items() if value}


class AlteredSchema(KcloneError):
    """The target would give its readers another schema than the one that the records were written with."""


class SchemaCopier:
    def __init__(self, target: TargetRegistry, is_source_too: bool = False) -> None:
        self.target, self._is_source_too = target, is_source_too
        self._stored: dict[tuple[str, Schema], SchemaLocation] = {}
        self._found_absent: set[tuple[str, Schema]] = set()
        self.dropped: dict[str, None] = {}  # a sentence for each subject whose metadata or rule set it did not keep

    def find(self, subject: str, schema: Schema, deleted: bool = False) -> SchemaLocation | None:
        """Where the target already has it. Changes nothing."""
        key = (subject, schema)
        if key not in self._stored and key not in self._found_absent:
            body = self.body(schema)
            stored = self.target.look_up(subject, body, deleted) if body else None
            if body and not stored and self._is_source_too and schema.metadata:
                stored = self.target.look_up(subject, body | {"metadata": schema.metadata}, deleted)
            if stored:
                self._check_and_keep(subject, schema, stored)
            else:
                self._found_absent.add(key)
        return self._stored.get(key)

    def _check_and_keep(self, subject: str, schema: Schema, stored: SchemaLocation) -> None:
        held = self.target.read_back(stored, subject)
        if not reads_alike(schema, held):
            raise AlteredSchema(
                f"the target registry gives the id {stored.id} to a schema of {subject}, and holds another under it",
                "Apicurio 2 does so for schemas that differ only in their references' versions. Use another registry.",
            )
        if parts := dropped_parts(schema, held):
            self.dropped[f"the target registry did not keep the {' and '.join(parts)} of {subject}"] = None
        self._stored[subject, schema] = stored

    def body(self, schema: Schema) -> dict[str, Any] | None:
        """The schema as the target would hold it; None until the target has its references."""
        versions = []
        for reference in schema.references:
            stored = self.find(reference.subject, reference.schema)
            if stored is None:
                return None
            versions.append(stored.version)
        return request_body(schema, versions)

    def missing(self, registrations: Iterable[Registration]) -> dict[str, list[Registration]]:
        """By subject and in order, what has to be registered, references included."""
        by_subject: dict[str, list[Registration]] = defaultdict(list)
        for registration in (item for item in registrations if not item.schema.bare):
            by_subject[registration.subject].append(registration)
        wanted: dict[tuple[str, Schema], Registration] = {}
        for history in by_subject.values():
            absent = [item for item in history if not self.find(item.subject, item.schema, item.source.deleted)]
            newest = max((item.source.number for item in set(history) - set(absent)), default=-1)
            for item in absent:
                # Unless a record needs it, an old or deleted version must not become the target's latest.
                if item.in_use or (item.source.number > newest and not item.source.deleted):
                    wanted[item.subject, item.schema] = item
        for registration in list(wanted.values()):
            for reference in (reference for schema in registration.schema.closure() for reference in schema.references):
                if not self.find(reference.subject, reference.schema):
                    source = Version(reference.subject, reference.version, 0, reference.schema)
                    needed = Registration(reference.subject, reference.schema, source, True)
                    wanted.setdefault((reference.subject, reference.schema), needed)
        ordered: dict[str, list[Registration]] = defaultdict(list)
        for registration in sorted(wanted.values(), key=lambda item: item.source.number):
            ordered[registration.subject].append(registration)
        return ordered

    def copy(self, registrations: Iterable[Registration]) -> None:
        queues = self.missing(registrations)

        def register_through(subject: str, schema: Schema | None) -> None:
            while queues.get(subject) and (subject, schema) not in self._stored:
                registration = queues[subject].pop(0)
                for reference in registration.schema.references:
                    register_through(reference.subject, reference.schema)
                self._register(registration)

        for subject in sorted(queues, key=lambda name: name.endswith("-key")):  # in Glue, keys may use the values'
            register_through(subject, None)

    def _register(self, registration: Registration) -> None:
        source, body = registration.source, self.body(registration.schema)
        what = f"version {source.number} of {source.subject}"
        if body is None:
            raise KcloneError(
                f"{what} cannot be registered in order: it and its references need each other first",
                "Register that subject on the target by hand.",
            )
        try:
            stored = self.target.register(registration.subject, body)
        except RegistryRefusal as refusal:
            if refusal.status != 409:
                raise KcloneError(f"the target registry refused {what}: {refusal.detail}", refusal.hint) from None
            raise KcloneError(
                f"the target registry finds {what} in conflict with {registration.subject}: {refusal.detail}",
                "If it is incompatible, set that subject's compatibility to NONE, or use --prefix for new subjects.",
            ) from None
        self._check_and_keep(registration.subject, registration.schema, stored)
