"""The fields, and the whole topics, that no rule covers."""

from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.unlisted import Fields
from kclone.masking.guard.settling import fitting_action
from kclone.masking.scan.proposing import propose
from kclone.model.codes import Code, Severity
from kclone.model.findings import Findings
from kclone.model.options import CheckOptions
from kclone.model.report import PlannedField
from kclone.model.wording import all_of, plural, some_of


def check_unlisted(
    profile: TopicProfile, is_compacted: bool, checks: CheckOptions | None, findings: Findings
) -> list[PlannedField]:
    every, mode = Fields(profile, profile.spec.rules), profile.spec.unlisted
    fields = every.unlisted()
    paths = [field.path for field in fields if field.is_certain]
    blanks_key = is_compacted and any(path.startswith("@key") for path in paths)
    if paths and (mode == "fail" or (mode == "mask" and blanks_key)):
        why = "" if mode == "fail" else ", and compaction would merge the records of blank keys"
        message = f"no rule covers {plural(len(paths), 'field')}{why}: {all_of(paths)}"
        findings.add(
            Code.FIELD_UNLISTED,
            message,
            "review and add:",
            lines=[
                line for item in propose(profile) for line in item.rules or [f"{item.topic}:{item.field.path} keep"]
            ],
        )
    elif paths and mode == "mask":
        message = f"no rule covers these, so they are nulled or blanked: {some_of(paths)}"
        findings.add(Code.FIELD_UNLISTED, message, severity="note")
    elif personal := {
        field.path: field.evidence.why
        for field in fields
        if field.evidence and field.evidence.is_sure and mode == "keep"
    }:
        listed = all_of(f"{path} ({why})" for path, why in personal.items())
        is_accepted = checks and checks.accepts(Code.FIELD_LOOKS_PERSONAL.code, profile.spec.topic, [*personal])
        proposals = [it for it in ([] if is_accepted else propose(profile)) if it.masks and not it.field.pair_key]
        inside = tuple(f"{path}." for path in personal)  # a map or a string of JSON gets a rule for each field in it
        actions = {
            it.field.path: fitting_action(it.field.path) if it.part else it.action
            for it in proposals
            if f"{it.field.path}.".startswith(inside)
        }
        for path in personal:
            if not any(f"{other}.".startswith(f"{path}.") for other in actions):
                actions[path] = fitting_action(path)
        findings.add(
            Code.FIELD_LOOKS_PERSONAL,
            f"these look personal, and are not masked: {listed}",
            paths=personal,
            lines=(f"{profile.spec.topic}:{path} {action}" for path, action in actions.items()),
            keep=(f"{profile.spec.topic}:{path} keep" for path in personal),
        )
    if doubtful := [field.path for field in every.inside_harmless()]:
        findings.add(
            Code.FIELD_LOOKS_PERSONAL,
            f"a harmless rule covers an object, and nothing shows that these fields of it are: {all_of(doubtful)}",
            paths=doubtful,
            lines=(f"{profile.spec.topic}:{path} {fitting_action(path)}" for path in doubtful),
            keep=(f"{profile.spec.topic}:{path} keep" for path in doubtful),
        )
    return every.listed()


def report_unmasked_topic(profile: TopicProfile, findings: Findings) -> None:
    topic, proposals = profile.spec.topic, propose(profile)
    keep = [f"{topic}:{item.field.path} keep" for item in proposals if not item.field.pair_key] or [f"{topic}:** keep"]
    lines = [line for item in proposals for line in item.rules] if any(item.masks for item in proposals) else []
    severity: Severity = "risk" if profile.sample else "warning"  # an empty topic lets nothing out
    findings.add(Code.TOPIC_UNMASKED, severity=severity, lines=lines if profile.sample else (), keep=keep)
