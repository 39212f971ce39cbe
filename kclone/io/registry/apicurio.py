"""Apicurio's own API, in its versions 2 and 3.

A subject is an artifact of the default group. One of another group is written as a context is: `:.GROUP:ARTIFACT`.
"""

import hashlib
import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from kclone.errors import KcloneError
from kclone.io.registry.access import RegistryAccess
from kclone.io.registry.transport import RegistryRefusal, Transport, despite_overlaps
from kclone.io.registry.vendor import VendorRegistry
from kclone.io.retries import poll
from kclone.limits import MAX_REFERENCE_DEPTH
from kclone.masking.framings.apicurio import ApicurioFraming, IdKind
from kclone.masking.framings.reframer import Codecs, Framing
from kclone.model.records import Part
from kclone.model.schemas import VENDOR_IDS, Reference, Schema, SchemaLocation, Version, context_of, without_context

_PAGE = 200
_CATCH_UP_SECONDS = 10


@dataclass(frozen=True)
class _Stored:
    """One version of an artifact."""

    subject: str
    number: int  # its place in the artifact's history, from 1
    name: str
    global_id: int
    content_id: int
    type: str
    is_disabled: bool

    @property
    def id(self) -> int:
        if self.global_id >= len(VENDOR_IDS):
            raise KcloneError(f"{self.subject} has a global id above {len(VENDOR_IDS):,}", "Exclude its topics.")
        return VENDOR_IDS[self.global_id]


def _subject(group: str | None, artifact: str) -> str:
    return artifact if group in (None, "", "default") else f":.{quote(str(group), safe='')}:{artifact}"


def _path(subject: str) -> str:
    artifact = quote(without_context(subject), safe="").replace(".", "%2E")
    return f"/groups/{context_of(subject)[2:-1].replace('.', '%2E') or 'default'}/artifacts/{artifact}"


class ApicurioRegistry(VendorRegistry):
    def __init__(self, transport: Transport, access: RegistryAccess) -> None:
        super().__init__(transport.side)
        self._transport, self._settings, self.is_v3 = transport, access.apicurio, transport.address.endswith("3")
        self._listed: dict[str, list[_Stored]] = {}
        self._stored: dict[int, _Stored] = {}  # by id
        self._schemas: dict[int, Schema] = {}  # by content id
        self._depth = 0

    @property
    def address(self) -> str:
        return self._transport.address

    def _reach(self) -> None:
        if not isinstance(self._transport.call("/search/artifacts", limit=1), dict):
            raise self._transport.not_a_registry()

    def _pages(self, path: str, key: str, **query: Any) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        while (page := self._transport.call(path, offset=len(items), limit=_PAGE, **query)) and page.get(key):
            items += page[key]
            if len(items) >= page.get("count", 0):
                break
        return items

    def _list(self, subject: str, afresh: bool = False) -> list[_Stored]:
        if afresh or subject not in self._listed:
            listed = self._pages(f"{_path(subject)}/versions", "versions")
            # Apicurio 3 lists drafts, but does not give their content by id, so no serializer can use one.
            versions = sorted((it for it in listed if it.get("state") != "DRAFT"), key=lambda item: item["globalId"])
            self._listed[subject] = [
                _Stored(
                    subject,
                    n,
                    str(it["version"]),
                    it["globalId"],
                    it["contentId"],
                    it.get("artifactType") or it["type"],
                    it.get("state") == "DISABLED",
                )
                for n, it in enumerate(versions, 1)
            ]
            self._stored |= {item.id: item for item in self._listed[subject]}
        return self._listed[subject]

    def _find(self, kind: IdKind, number: int, likeliest: str) -> _Stored | None:
        """Of the versions with one content, the topic's own is taken."""

        def among(versions: list[_Stored]) -> _Stored | None:
            return next(
                (it for it in versions if number == (it.global_id if kind == "globalId" else it.content_id)), None
            )

        if (found := among(self._list(likeliest))) or not 0 < number < 2**31:
            return found
        what = "versions" if self.is_v3 else "artifacts"
        hits = self._pages(f"/search/{what}", what, **{kind: number})
        subjects = dict.fromkeys(_subject(hit.get("groupId"), hit.get("artifactId") or hit["id"]) for hit in hits)
        by_likelihood = sorted(subjects, key=lambda subject: without_context(subject) != likeliest)
        return next(filter(None, (among(self._list(subject, afresh=True)) for subject in by_likelihood)), None)

    def id_named(self, kind: IdKind, number: int, subject: str) -> int | None:
        return found.id if (found := self._find(kind, number, subject)) else None

    def id_at(self, subject: str, group: str, artifact: str, version: str, content_hash: str) -> int | None:
        """With neither a version nor a hash, nothing says which version wrote the record."""
        for stored in self._list(_subject(group, artifact) if artifact else subject, afresh=True):
            if (
                version == stored.name
                if version
                else content_hash == hashlib.sha256(self._schema(stored).text.encode()).hexdigest()
            ):
                return stored.id
        return None

    def number_of(self, kind: IdKind, schema_id: int) -> int:
        stored = self._stored[schema_id]
        return stored.global_id if kind == "globalId" else stored.content_id

    def _as_version(self, stored: _Stored) -> Version:
        return Version(stored.subject, stored.number, stored.id, self._schema(stored), stored.is_disabled)

    def _fetch_history(self, subject: str) -> list[Version]:
        return list(map(self._as_version, self._list(subject, afresh=True)))

    def _fetch_version(self, schema_id: int, subject: str) -> Version | None:
        stored = self._stored.get(schema_id) or self._find("globalId", schema_id - VENDOR_IDS.start, subject)
        return self._as_version(stored) if stored else None

    def _schema(self, stored: _Stored) -> Schema:
        if stored.content_id not in self._schemas:
            if self._depth > MAX_REFERENCE_DEPTH:
                what = f"a schema's references form a cycle, or go more than {MAX_REFERENCE_DEPTH} deep"
                raise KcloneError(what, "Exclude the topics that use it.")
            path, self._depth = f"/ids/contentIds/{stored.content_id}", self._depth + 1
            try:
                references = tuple(map(self._reference, self._transport.call(f"{path}/references") or ()))
            finally:
                self._depth -= 1
            self._schemas[stored.content_id] = Schema(stored.type, self._transport.text(path), references)
        return self._schemas[stored.content_id]

    def _reference(self, reply: dict[str, Any]) -> Reference:
        subject, name = _subject(reply.get("groupId"), reply["artifactId"]), reply.get("version")
        for afresh in (False, True):
            if named := [item for item in self._list(subject, afresh) if name in (None, item.name)]:
                return Reference(reply["name"], without_context(subject), named[-1].number, self._schema(named[-1]))
        what = f"the {self.side} registry has no version {name} of {subject}"
        raise KcloneError(what, "Restore that version, or leave out the topics that use it.")

    def look_up(self, subject: str, body: dict[str, Any], deleted: bool = False) -> SchemaLocation | None:
        wanted = body["schemaType"], body["schema"], {(it["name"], it["version"]) for it in body.get("references", ())}
        for version in (version for version in self.history(subject) if deleted or not version.deleted):
            schema = version.schema
            if wanted == (schema.type, schema.text, {(it.name, it.version) for it in schema.references}):
                return SchemaLocation(version.id, version.number)
        return None

    def compatibility(self, subject: str) -> str | None:
        try:
            own = self._list(subject) and self._transport.call(f"{_path(subject)}/rules/COMPATIBILITY")
            return str((own or self._transport.call("/admin/rules/COMPATIBILITY") or {}).get("config", "NONE"))
        except RegistryRefusal:
            return None

    def is_compatible(self, subject: str, body: dict[str, Any], version: int | None = None) -> bool:
        if version or not (history := self._list(subject)):
            return True  # it can only try a schema as the next version
        try:
            if self.is_v3:
                self._transport.call(f"{_path(subject)}/versions", self._new_version(body), dryRun="true")
            elif not body.get("references"):
                self._transport.send(
                    "PUT", f"{_path(subject)}/test", body["schema"].encode(), {"Content-Type": _media(body)}
                )
        except RegistryRefusal as refusal:
            return refusal.status != 409 and "RuleViolation" not in str(refusal.code)
        return bool(history[-1].type == body["schemaType"])

    def _references(self, body: dict[str, Any]) -> list[dict[str, str | None]]:
        return [
            {
                "groupId": "default" if self.is_v3 else None,
                "artifactId": it["subject"],
                "name": it["name"],
                "version": self._list(it["subject"])[it["version"] - 1].name,
            }
            for it in body.get("references", ())
        ]

    def _new_version(self, body: dict[str, Any]) -> dict[str, Any]:
        return {
            "content": {"content": body["schema"], "contentType": _media(body), "references": self._references(body)}
        }

    def _write(self, subject: str, body: dict[str, Any]) -> int:
        path, kind, query = (
            "/groups/default/artifacts",
            body["schemaType"],
            "CREATE_VERSION" if self.is_v3 else "UPDATE",
        )
        if self.is_v3:
            headers = {"Content-Type": "application/json"}
            content = {"artifactId": subject, "artifactType": kind, "firstVersion": self._new_version(body)}
        else:
            headers = {"X-Registry-ArtifactId": subject, "X-Registry-ArtifactType": kind}
            headers["Content-Type"] = "application/create.extended+json"
            content = {"content": body["schema"], "references": self._references(body)}
        request = "POST", path, json.dumps(content).encode(), headers
        reply = despite_overlaps(lambda: self._transport.send(*request, ifExists=query)).json()
        global_id: int = (reply["version"] if self.is_v3 else reply)["globalId"]
        poll(lambda: any(it.global_id == global_id for it in self._list(subject, True)), bool, _CATCH_UP_SECONDS)
        return VENDOR_IDS[global_id]

    def framing(self, codecs: Codecs, part: Part) -> Framing:
        return ApicurioFraming(codecs, part, self, self._settings)


def _media(body: dict[str, Any]) -> str:
    return "application/x-protobuf" if body["schemaType"] == "PROTOBUF" else "application/json"
