"""Checks --subset for one topic."""

from kclone.masking.checks.coverage import Coverage
from kclone.masking.checks.fit import check_fit
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.rules import why_unused
from kclone.masking.checks.versions import check_choice_versions
from kclone.masking.records.fields import reading_spec
from kclone.model.codes import Code
from kclone.model.findings import Findings


def check_subset(path: str, profile: TopicProfile, has_other_topics: bool, findings: Findings) -> None:
    """`path` is that of --subset-by, or empty for the key."""
    if not path:
        hint = f"name the entity's field with --subset-by {profile.spec.topic}:PATH"
        if has_other_topics:
            findings.add(Code.SUBSET_BY_KEY, hint=f"if that matters, {hint}")
        if any(item.key is None for item in profile.sample.stored):
            findings.add(Code.SUBSET_KEYLESS, hint=hint)
        return
    coverage, problems = Coverage(profile, reading_spec(profile.spec, [path])), Findings()
    (rule,) = coverage.spec.rules
    if matches := coverage.takes(rule):
        check_fit(rule, matches, problems)
    elif (why := why_unused(rule, coverage)).blocks:
        findings.add(Code.SUBSET_PATH, f"--subset-by {path}: {why.message}", why.hint)
    check_choice_versions("--subset-by", path, profile, findings)
    for problem in problems.all:
        findings.add(Code.SUBSET_PATH, f"--subset-by {path}: {problem.message}", severity=problem.severity)
