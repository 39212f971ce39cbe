"""`kclone try` and `kclone pseudonym`: the rules, with no server."""

import dataclasses
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kclone.app.jobs import check_options
from kclone.config.inputs import load_secret, masking_of
from kclone.config.job import Job
from kclone.config.schema_files import read_schema_files
from kclone.errors import Rejected, UsageError, did_you_mean
from kclone.io.discovery.layout import profile_topic
from kclone.io.lines import JsonLines
from kclone.io.registry.files import WithFiles
from kclone.masking.checks.profile import Sample, TopicProfile
from kclone.masking.checks.sample_leaks import SampleLeaks
from kclone.masking.checks.schemas import check_schemas
from kclone.masking.checks.single_value import Given, mask_values
from kclone.masking.preflight.topic import check_masking
from kclone.masking.records.batches import BatchMasker
from kclone.masking.records.fields import masker_for
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Finding, Findings
from kclone.model.options import TOPIC_NAME, CheckOptions, MaskingOptions
from kclone.model.records import Batch, Part
from kclone.planning.rule_use import check_use_offline


@dataclass(repr=False)
class Tried:
    findings: list[Finding]
    is_blocked: bool
    lines: list[bytes | Rejected] = dataclasses.field(default_factory=list)
    numbers: list[int] = dataclasses.field(default_factory=list)  # of those lines in the input


def load_offline(job: Job, topic: str) -> tuple[MaskingOptions, bytes | None, WithFiles | None]:
    if not job.rules:
        raise UsageError("no rules are given", "Give --rules FILE.")
    masking = masking_of(job)
    files, rules = read_schema_files(job.schema, topic), tuple(r for r in rules_of(masking) if r.selects(topic))
    secret = load_secret(dataclasses.replace(job, incremental=False, follow=False), rules)
    return masking, secret, WithFiles(files, None) if files else None


def only_topic(job: Job, command: str) -> str:
    if len(job.topic) != 1 or not TOPIC_NAME.fullmatch(job.topic[0]):
        raise UsageError(f"kclone {command} takes one topic", "Give --topic with its name.")
    return job.topic[0]


def check_offline(
    profile: TopicProfile,
    masking: MaskingOptions,
    checks: CheckOptions,
    secret: bytes,
    leaks: SampleLeaks,
    may_apply: Callable[[Rule], bool] = lambda _: True,
) -> list[Finding]:
    """Those of preflight's checks that need no server. A rule that matches nothing counts only if it `may_apply`."""
    findings, topic = Findings(), profile.spec.topic
    check_schemas(profile, False, findings.about(topic))
    checked = check_masking(profile, masking, checks, secret, False, leaks, findings.about(topic))
    leaks.report(findings, is_final=True)
    unseen = {Part.KEY, Part.HEADER} - {root.part for root in profile.roots}
    unused = {rule: why for rule, why in checked.unused.items() if rule.path.part not in unseen and may_apply(rule)}
    check_use_offline(rules_of(masking), topic, unused, checks.allow_unused_rules, findings)
    return findings.all


def try_job(job: Job, lines: Iterable[bytes]) -> Tried:
    topic = only_topic(job, "try")
    (masking, secret, store), findings = load_offline(job, topic), Findings()
    form, key = JsonLines(topic, store), secret or secrets.token_bytes(32)
    sample = Sample(form.read(lines))
    profile, checks = profile_topic(sample, store, topic, masking), check_options(job, masking)
    with SampleLeaks() as leaks:
        findings.all += check_offline(profile, masking, checks, key, leaks)
    if any(rule.shifts_to_now for rule in profile.spec.rules):
        findings.add(Code.SHIFT_TO_NOW, "shift by=to-now moves nothing here: only a run has a newest record")
    result = Tried(findings.all, checks.blocks(findings.all))
    if not result.is_blocked:
        batch = Batch.of(sample.stored)
        rejections = BatchMasker(masker_for(profile.spec, key)).mask(batch)
        result.lines = [rejections.get(n) or form.write(stored, profile.spec) for n, stored in enumerate(batch)]
        result.numbers = batch.offsets
    return result


def pseudonyms_of(job: Job, field: str, values: list[str], given: Given) -> tuple[list[str], str]:
    """Also gives a doubt about the results, if there is one."""
    topic, _, path = field.partition(":")
    if not TOPIC_NAME.fullmatch(topic) or not path:
        raise UsageError(f"{field} is not topic:path", "Write it as customers:email.")
    masking, secret, store = load_offline(job, topic)
    if not secret:
        raise UsageError("kclone pseudonym needs the secret of the runs", "Give --secret-file or set KCLONE_SECRET.")
    profile: TopicProfile = profile_topic(Sample(), store, topic, masking)
    if not profile.spec.rules:
        raise UsageError(f"no rule is for {topic}", did_you_mean(topic, (rule.topic for rule in rules_of(masking))))
    return mask_values(profile, path, values, secret, given)
