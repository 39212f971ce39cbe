"""Whether the target registry will take the schemas."""

import itertools
from collections.abc import Callable, Iterator

from kclone.errors import KcloneError
from kclone.io.registry.client import RegistryReader
from kclone.io.registry.copier import AlteredSchema, Registration, SchemaCopier, request_body
from kclone.io.registry.transport import RegistryRefusal
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import SourceRegistry, TargetRegistry
from kclone.model.schemas import Version, version_labels

_NO_REFERENCES = 44302  # Karapace's error code
_MOST_REQUESTS = 200
IsOwn = Callable[[TargetRegistry, str, str], bool]  # whether a subject of the target is that subject of the source


def check_registrations(
    source: SourceRegistry, is_own: IsOwn, copier: SchemaCopier, registrations: list[Registration], findings: Findings
) -> None:
    if refused := next(((item, why) for item in registrations if (why := _refusal(copier, item))), None):
        findings.add(Code.SCHEMA_REFUSED, refused[1], versions=version_labels([refused[0].source]))
        return
    try:
        for subject, missing in copier.missing(registrations).items():
            if _may_write(is_own, copier, subject, missing, findings):
                _check_compatibility(source, copier, subject, missing, findings)
    except (RegistryRefusal, AlteredSchema) as refusal:
        findings.add(Code.SCHEMA_REFUSED, refusal.message, refusal.hint)


def _refusal(copier: SchemaCopier, item: Registration) -> str:
    is_needed = not item.schema.bare and (item.in_use or not item.source.deleted)
    return copier.target.refusal_of(item.schema) if is_needed else ""


def _may_write(
    is_own: IsOwn, copier: SchemaCopier, subject: str, missing: list[Registration], findings: Findings
) -> bool:
    target, first = copier.target, missing[0]
    versions = version_labels(item.source for item in missing)
    if is_own(target, subject, first.source.subject):
        message = f"the two registries are one, and the run would add a version to the source's subject {subject}"
        findings.add(Code.SCHEMA_SAME_SUBJECT, message, versions=versions)
    elif target.schema_types and first.schema.type not in target.schema_types:
        message = f"the target registry does not take {first.schema.type} schemas"
        findings.add(Code.SCHEMA_REFUSED, message, versions=versions)
    elif (mode := target.mode(subject)) not in (None, "READWRITE"):
        message = f"the target registry is in {mode} mode for {subject}"
        findings.add(Code.SCHEMA_REFUSED, message, "set it to READWRITE", versions=versions)
    elif _refuses_references(target, subject, missing):
        message = f"the target registry does not take references in {first.schema.type} schemas"
        findings.add(Code.SCHEMA_REFUSED, message, versions=versions)
    else:
        return True
    return False


def _refuses_references(target: TargetRegistry, subject: str, missing: list[Registration]) -> bool:
    """The references may not be there yet, so only this one refusal means anything."""
    schema = next((item.schema for item in missing if item.schema.references), None)
    schema = schema if isinstance(target, RegistryReader) else None
    for ask in (target.look_up, target.is_compatible) if schema else ():
        assert schema
        try:
            ask(subject, request_body(schema, [1] * len(schema.references)))
        except KcloneError as error:
            if isinstance(error, RegistryRefusal) and error.code == _NO_REFERENCES:
                return True
    return False


def _check_compatibility(
    source: SourceRegistry, copier: SchemaCopier, subject: str, missing: list[Registration], findings: Findings
) -> None:
    target = copier.target
    if subject not in target.subjects and len(missing) < 2:  # there is nothing to compare it with
        return
    if subject in target.subjects:
        # Without its rule set, if the target drops those, a version may be there already.
        missing = [item for item in missing if not _is_there_without_rules(copier, item)]
    level = target.compatibility(subject) if missing else "NONE"
    demands = _directions(level)
    for item in missing[: _MOST_REQUESTS if "TRANSITIVE" in demands else 1] if subject in target.subjects else ():
        if (body := copier.body(item.schema)) and not target.is_compatible(subject, body):
            message = f"the target's subject {subject} holds a schema that the source's is not compatible with"
            findings.add(Code.SCHEMA_INCOMPATIBLE, message, versions=version_labels([item.source]))
            return
    if len(missing) < 2 or level in (None, "NONE"):
        return
    # A registry can only compare with what it holds, so the later versions cannot be tried there without writing.
    history, source_subject = [item.source for item in missing], missing[0].source.subject
    source_level, group = source.compatibility(source_subject), source.compatibility_group(source_subject)
    target_group = target.compatibility_group(subject)
    loses_groups = group != target_group and len({_group_of(version, group) for version in history}) > 1
    if not source_level or (demands <= _directions(source_level) and not loses_groups):
        return
    written = f"{source_level}{f' within each {group}' * loses_groups}"
    message = f"the source's history was written under {written}, and {subject} on the target demands {level}"
    # The source registry can test them instead, if its level checks no direction that the target's does not.
    pairs = _pairs(history, "TRANSITIVE" in demands) if _directions(source_level) - {"TRANSITIVE"} <= demands else ()
    for older, newer in itertools.islice(pairs, _MOST_REQUESTS):
        if _group_of(older, target_group) == _group_of(newer, target_group) and _breaks(source, older, newer):
            findings.add(Code.SCHEMA_INCOMPATIBLE, message, versions=version_labels([older, newer]))
            return
    findings.add(Code.SCHEMA_HISTORY, message, versions=version_labels(history))


def _is_there_without_rules(copier: SchemaCopier, item: Registration) -> bool:
    body = copier.body(item.schema) or {}
    return bool(body.pop("ruleSet", None) and copier.target.look_up(item.subject, body))


def _pairs(history: list[Version], is_transitive: bool) -> Iterator[tuple[Version, Version]]:
    return itertools.combinations(history, 2) if is_transitive else itertools.pairwise(history)


def _breaks(source: SourceRegistry, older: Version, newer: Version) -> bool:
    """Asked with the older one's metadata, so that the source takes them for one group."""
    body = request_body(newer.schema, (reference.version for reference in newer.schema.references))
    try:
        return not source.is_compatible(older.subject, body | {"metadata": older.schema.public_metadata}, older.number)
    except RegistryRefusal:
        return False


def _group_of(version: Version, group: str | None) -> str | None:
    return ((version.schema.metadata or {}).get("properties") or {}).get(group)


def _directions(level: str | None) -> set[str]:
    return set(str(level).replace("FULL", "BACKWARD_FORWARD").split("_")) - {"NONE"}
