"""Whether a topic's schemas and framing let the rules see into its records."""

from collections import Counter

from kclone.errors import Reason
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.formats.framing import has_apicurio_header, why_unreadable
from kclone.model.codes import Code, Severity
from kclone.model.findings import Findings
from kclone.model.records import Headers, Part
from kclone.model.schemas import version_labels

_AZURE_JSON = "JSON with the id header of Azure Schema Registry; they are read as plain JSON, and keep that id", ""


def check_schemas(profile: TopicProfile, is_raw: bool, findings: Findings) -> None:
    spec, schemas = profile.spec, profile.spec.schemas
    by_tag = any(rule.masks and rule.path.by_tag for rule in spec.rules)  # no sample can show a missing tag
    for part, known in spec.layout.items():
        for planned, version in (
            zip(known.versions, schemas.versions(part), strict=True) if spec.start(part).live else ()
        ):
            labels = version_labels([version])
            if codec := schemas.codecs.get(version.id):
                for note in codec.notes:
                    findings.add(
                        Code.SCHEMA_INCOMPLETE, note, severity="risk" if by_tag else "warning", versions=labels
                    )
            else:
                severity: Severity = "warning" if planned.deleted and not planned.in_use else "error"
                message = f"the schema cannot be read: {schemas.unparsed[version.id]}"
                findings.add(Code.SCHEMA_INVALID, message, severity=severity, versions=labels)
    if spec.start(Part.VALUE).live and profile.found[Part.VALUE].unframed:
        findings.add(Code.FIELDS_FROM_SAMPLE)
    for part, found in profile.found.items():
        if is_raw or any(version.in_use for version in spec.layout[part].versions):
            continue
        if (
            not _report_foreign_framing(profile, part, findings)
            and found.looks_framed
            and not spec.layout[part].versions
        ):
            _report_unknown_ids(profile, part, findings)


def _foreign_framing(payload: bytes, headers: Headers | None, part: Part) -> tuple[str, str] | None:
    """What it is, and what to do."""
    reason = why_unreadable(payload)
    if has_apicurio_header(headers, part):
        reason = Reason.APICURIO_FRAMING
    elif part is Part.KEY and reason is Reason.APICURIO_FRAMING:
        return None  # a small number with a window after it starts with as many zeros
    if reason in (Reason.GLUE_FRAMING, Reason.APICURIO_FRAMING, Reason.SINGLE_OBJECT):
        return reason.meaning, reason.fix
    given = {name.lower(): content or b"" for name, content in headers or () if part is Part.VALUE}
    if given.get("content-type", b"").startswith(b"avro/binary+"):
        return (
            "in Azure Schema Registry's framing, which kclone does not read",
            "give --schema TOPIC=FILE.avsc if they have one schema",
        )
    return _AZURE_JSON if "schemaid" in given else None


def _report_foreign_framing(profile: TopicProfile, part: Part, findings: Findings) -> bool:
    payloads = [(key if part is Part.KEY else value, headers) for key, value, headers in profile.sample.records]
    counts = Counter(_foreign_framing(payload, headers, part) for payload, headers in payloads if payload)
    if not counts or not (found := max(counts, key=counts.__getitem__)):
        return False
    is_masked = profile.spec.start(part).live and (part is Part.VALUE or "Glue" in found[0])
    severity: Severity = "note" if found is _AZURE_JSON else "error" if is_masked else "risk"
    if part is Part.VALUE or is_masked or profile.spec.schemas.store:
        findings.add(Code.FRAMING_UNREAD, f"the {part}s are {found[0]}", found[1], severity)
    return True


def _report_unknown_ids(profile: TopicProfile, part: Part, findings: Findings) -> None:
    spec, found, registry = profile.spec, profile.found[part], profile.spec.schemas.store
    is_sure = found.is_surely_framed
    if part is Part.KEY and not is_sure and not (found.has_likely_ids and spec.layout[Part.VALUE].versions):
        return  # binary keys often start with a zero
    if registry is None:
        hint = "give --source-registry; a run needs --target-registry too, or else --raw"
        message = f"the {part}s look framed, and no registry is given"
        findings.add(Code.REGISTRY_MISSING, message, hint, "error" if part is Part.VALUE else "risk")
    elif contexts := [name for name in registry.subjects if name.endswith(f":{spec.topic}-{part}")]:
        hint = f"add /contexts/{contexts[0].split(':')[1]} to --source-registry"
        findings.add(Code.REGISTRY_CONTEXT, f"its schemas are in another context, as {contexts[0]}", hint)
    elif not spec.start(part).live:  # under a rule, the dry run reports them as rejected
        message = f"the {part}s look framed, but the source registry lacks their schemas"
        findings.add(Code.REGISTRY_MISSING, message, severity="error" if is_sure else "risk")
