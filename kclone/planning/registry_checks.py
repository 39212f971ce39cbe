"""Whether the target registry will take the schemas."""

from kclone.planning.findings import Findings
from kclone.registry.client import RegistryReader
from kclone.registry.copier import Registration, SchemaCopier
from kclone.registry.subjects import version_labels
from kclone.registry.transport import Refusal

_FIX_CONFLICT = "set that subject's compatibility to NONE on the target, or use --prefix for new subjects"


def check_registrations(
    source: RegistryReader, copier: SchemaCopier, registrations: list[Registration], findings: Findings
) -> None:
    if any("ENCRYPT" in str(item.schema.rule_set) for item in registrations):
        message = "its schemas have encryption rules, and readers will try to decrypt what kclone masks"
        findings.add("warning", "schema-encrypted", message, "use drop on encrypted fields")
    try:
        for subject, missing in copier.missing(registrations).items():
            _check_subject(source, copier, subject, missing, findings)
    except Refusal as refusal:
        findings.add("error", "schema-refused", refusal.message)


def _check_subject(
    source: RegistryReader,
    copier: SchemaCopier,
    subject: str,
    missing: list[Registration],
    findings: Findings,
) -> None:
    target, first = copier.target, missing[0]
    versions = version_labels(item.source for item in missing)
    is_same_registry = source.transport.address == target.transport.address or (
        source.subjects == target.subjects and _ids(source, subject) == _ids(target, subject)
    )
    if is_same_registry and subject in source.subjects and subject == first.source.subject:
        message = f"the two registries are one, and the run would add a version to the source's subject {subject}"
        findings.add(
            "error",
            "schema-same-subject",
            message,
            "use --prefix, or a registry of the target's own",
            versions=versions,
        )
    elif target.schema_types and first.schema.type not in target.schema_types:
        findings.add(
            "error",
            "schema-refused",
            f"the target registry does not take {first.schema.type} schemas",
            versions=versions,
        )
    elif (mode := target.mode(subject)) not in (None, "READWRITE"):
        message = f"the target registry is in {mode} mode for {subject}"
        findings.add("error", "schema-refused", message, "set it to READWRITE", versions=versions)
    elif subject in target.subjects and (body := copier.body(first.schema)) and not target.is_compatible(subject, body):
        message = f"the target's subject {subject} holds a schema that the source's is not compatible with"
        findings.add("error", "schema-incompatible", message, _FIX_CONFLICT, versions=version_labels([first.source]))
    elif len(missing) > 1 and (level := target.compatibility(subject)) not in (None, "NONE"):
        # A registry can only compare with what it holds, so the later versions cannot be tried without writing.
        source_level = source.compatibility(first.source.subject)
        if source_level and not _promises(level) <= _promises(source_level):
            message = (
                f"the source's history was written under {source_level}, and {subject} on the target demands {level}"
            )
            findings.add(
                "warning",
                "schema-history",
                message,
                f"if the run stops on it, {_FIX_CONFLICT}",
                versions=versions,
            )


def _ids(registry: RegistryReader, subject: str) -> list[int]:
    return [version.id for version in registry.history(subject)]


def _promises(level: str | None) -> set[str]:
    return set(str(level).replace("FULL", "BACKWARD_FORWARD").split("_")) - {"NONE"}
