"""All the checks of one topic's rules, in order. They need a profile, and no server."""

from dataclasses import replace
from typing import NamedTuple

from kclone.masking.checks.conditions import check_letter_case
from kclone.masking.checks.coverage import Coverage, RuleMatch
from kclone.masking.checks.dry_run import DryRun, dry_run_sample
from kclone.masking.checks.fit import check_unit
from kclone.masking.checks.key_headers import check_key_headers
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.reversible import check_reversible
from kclone.masking.checks.rules import UnusedRule, check_rules, why_unused
from kclone.masking.checks.sample_leaks import SampleLeaks
from kclone.masking.checks.streams import check_foreign_key_join
from kclone.masking.preflight.exposure import check_unlisted, report_unmasked_topic
from kclone.masking.rules.actions import UNKNOWN_FIELDS
from kclone.masking.rules.paths import Segment, Step, has_layer
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import CheckOptions, MaskingOptions
from kclone.model.records import Part
from kclone.model.report import PlannedField, PlannedRule


class CheckedMasking(NamedTuple):
    rules: list[PlannedRule]
    fields: list[PlannedField]
    unused: dict[Rule, UnusedRule]
    dry_run: DryRun
    masks_key: bool


def check_masking(
    profile: TopicProfile,
    masking: MaskingOptions,
    checks: CheckOptions | None,
    secret: bytes,
    is_compacted: bool,
    leaks: SampleLeaks,
    findings: Findings,
) -> CheckedMasking:
    spec, has_rules = profile.spec, bool(masking.rules_file)
    coverage = Coverage(profile, replace(spec, unlisted="keep"))
    matches = check_rules(coverage, is_compacted, findings)
    fields = check_unlisted(profile, is_compacted, checks, findings) if has_rules else []
    dry_run = dry_run_sample(profile, secret, checks.preview if checks else 0, findings)
    check_key_headers(coverage, findings)
    check_foreign_key_join(profile, has_rules, findings)
    if has_rules and not (spec.unlisted == "mask" and any(e.code == Code.FIELD_UNLISTED.code for e in findings.errors)):
        leaks.add(profile, dry_run, matches, findings)
        check_reversible(matches, dry_run.revealing, findings)
    if spec.start(Part.VALUE).live:
        _check_schema_fit(profile, matches, dry_run, findings)
    for rule in (rule for rule, mine in matches.items() if mine and rule.when and rule.masks):
        if not dry_run.matched[rule.line]:
            check_letter_case(rule, profile, findings)
    for rule, days in dry_run.days.items():
        check_unit(rule, matches[rule], days, findings)
    if spec.timestamp_rule:
        dry_run.matched[spec.timestamp_rule.line] = len(dry_run.masked)
    rules = [_summary(rule, mine, dry_run, bool(profile.sample), findings) for rule, mine in matches.items()]
    matches = {rule: mine for rule, mine in matches.items() if rule.path.part is not Part.TIMESTAMP}
    # No field tree shows what is in an Any, or in a huge object, but the dry run does.
    unused = {r: why_unused(r, coverage) for r, mine in matches.items() if not mine and not dry_run.matched[r.line]}
    keeps_all = (Segment(Step.DEEP),)  # that needs no field: the values may be binary
    unused = {
        r: why for r, why in unused.items() if r.masks or r.path.segments != keeps_all or why.code is Code.RULE_HIDDEN
    }
    if any(found.envelopes for found in profile.found.values()):  # `schema` is always kept, so a rule may say so
        unused = {
            r: why for r, why in unused.items() if r.masks or r.path.segments[:1] != (Segment(Step.NAME, "schema"),)
        }
    if has_rules and spec.unlisted == "keep" and all(r in unused and r.topic != spec.topic for r in matches):
        report_unmasked_topic(profile, findings)
    masks_key = (
        coverage.spec.start(Part.KEY, tags=False).live
        or any(rule.masks and match.tree.part is Part.KEY for rule, mine in matches.items() for match in mine)
        or (spec.unlisted == "mask" and any(f.status == "unreviewed" and f.path.startswith("@key") for f in fields))
    )
    return CheckedMasking(rules, fields, unused, dry_run, masks_key)


def _check_schema_fit(
    profile: TopicProfile, matches: dict[Rule, list[RuleMatch]], dry_run: DryRun, findings: Findings
) -> None:
    """Almost any bytes decode as Protobuf, with all that the schema does not declare as unknown fields."""
    decoded = profile.found[Part.VALUE].decoded
    idle = [rule for rule, mine in matches.items() if mine and rule.masks and not dry_run.matched[rule.line]]
    without_fields = sum(not value for value in decoded)
    is_unknown = 2 * dry_run.matched[UNKNOWN_FIELDS] > len(decoded) or 2 * without_fields > len(decoded)
    if is_unknown and profile.spec.schemas.is_unvouched(Part.VALUE):
        named = [rule for rule in idle if not (rule.strings_only or rule.when or rule.path.is_pattern)]
        if named or 2 * without_fields > len(decoded):
            findings.add(Code.SCHEMA_MISMATCH, paths=(rule.path.text for rule in named))


def _summary(
    rule: Rule, matches: list[RuleMatch], dry_run: DryRun, has_sample: bool, findings: Findings
) -> PlannedRule:
    changed = dry_run.matched[rule.line]
    must_change = matches and has_sample and rule.masks and not (rule.strings_only or rule.when)
    if must_change and not changed and all(match.place.in_named_entry for match in matches):
        findings.add(Code.RULE_ENTRY_UNSEEN, rule=rule.source)
    # Names from a sample of framed records may be a map's keys, which are data.
    paths = (match.place.path for match in matches if not match.tree.is_supplement or has_layer(match.place.path))
    fields = list(dict.fromkeys(paths)) or ([rule.path.text] if matches or changed else [])
    return PlannedRule(rule.line, rule.path.text, rule.action, fields, changed, dry_run.previews[rule])
