"""Whether a topic's schemas and framing let the rules see into its records."""

from kclone.planning.findings import Findings
from kclone.planning.study import Study
from kclone.records.layout import Framing
from kclone.registry.client import RegistryReader
from kclone.registry.subjects import version_labels
from kclone.report.model import Severity
from kclone.rules.paths import Part


def check_schemas(study: Study, findings: Findings) -> None:
    for part, discovered in study.found.items():
        for version in discovered.versions if study.layout.cursor(part).live else ():
            label = version_labels([version])
            if version.id in study.unparsed:
                severity: Severity = (
                    "warning" if version.deleted and version.id not in discovered.ids_in_use else "error"
                )
                message = f"the schema cannot be read: {study.unparsed[version.id]}"
                findings.add(severity, "schema-invalid", message, versions=label)
            else:
                for note in study.codecs[version.id].notes:
                    findings.add("warning", "schema-incomplete", note, versions=label)


def check_framing(study: Study, registry: RegistryReader | None, is_raw: bool, findings: Findings) -> None:
    values, is_masked = study.found[Part.VALUE], study.layout.cursor(Part.VALUE).live
    if is_masked and values.unframed:
        message = "the values are plain JSON with no schema, so their fields are taken from the sample"
        findings.add("note", "fields-from-sample", message)
    if is_raw or not values.looks_framed or values.layout.framing is not Framing.NONE:
        return
    if registry is None:
        hint = "give --source-registry; a run needs --target-registry too, or else --raw"
        findings.add("error", "registry-missing", "the values look framed, and no registry is given", hint)
    elif contexts := [name for name in registry.subjects if name.endswith(f":{study.layout.topic}-value")]:
        hint = f"add /contexts/{contexts[0].split(':')[1]} to --source-registry"
        findings.add("error", "registry-context", f"its schemas are in another context, as {contexts[0]}", hint)
    elif not is_masked:
        message = "the values look framed, but the source registry lacks their schemas, so their ids are kept"
        findings.add("warning", "registry-missing", message, "check --source-registry")
