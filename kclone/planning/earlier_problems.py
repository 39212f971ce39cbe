"""Reports again what verify found after an earlier run, until it is mended or accepted."""

from collections.abc import Sequence

from kclone.io.unsound_files import UnsoundFiles
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.choosing.checks.fields import rules_on
from kclone.masking.guard.settling import fitting_action, rule_line
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.rule import Rule, hash_of
from kclone.model.codes import CODES, Code
from kclone.model.findings import WHOLE_VALUE, Findings
from kclone.model.unsound import Problem
from kclone.planning.target import Placed, SampledTopic, TargetPlanner

_FROM_THE_RULES = (Code.LEAK.code, Code.PERSONAL_DATA.code)  # the same rules would let these through again


def check_earlier_problems(placed: Placed, topic: SampledTopic, target: TargetPlanner) -> None:
    (plan, destination, in_position), context, findings = placed, topic.context, topic.findings
    folder, servers, masking = context.file.path.parent, context.servers, context.options.masking
    on_target = in_position or UnsoundFiles(folder, "target", servers.target.id).read(plan.target)
    if on_target and not destination.to_empty and target.holds(on_target, plan.target):
        message = "failed its check after an earlier run, and those records are still on the target"
        _report(on_target.problems, message, "", findings)
        return
    found, checks = (
        UnsoundFiles(folder, "source", servers.source.id).read(plan.source) or in_position,
        context.options.checks,
    )
    if found and masking.rules_file and not checks.verify:
        has_same_rules = found.rules_hash == hash_of(rules_of(masking))
        from_rules = (problem for problem in found.problems if problem.code in _FROM_THE_RULES)
        message = "held personal data when an earlier run was verified, and no rule masks it whole"
        hint = "if you have mended it in another way, run this job once with --verify"
        unmended = [it for it in from_rules if has_same_rules or not _is_mended(it, topic.profile)]
        _report(unmended, message, hint, findings)


def _report(problems: Sequence[Problem], message: str, hint: str, findings: Findings) -> None:
    for problem in problems:
        lines = rule_line(findings.topic, problem.path, fitting_action(problem.path))
        finding = findings.add(
            CODES[problem.code],
            message if problem.path else f"the copy {message}",
            hint,
            paths=[problem.path] if problem.path else [],
            lines=lines if problem.code in _FROM_THE_RULES else (),
        )
        finding.path = problem.path


def _is_mended(problem: Problem, profile: TopicProfile) -> bool:
    """Only verify can tell whether an action that looks for something, such as scrub, finds it."""

    def settles(rule: Rule) -> bool:
        if rule.masks:
            return not (rule.strings_only or rule.when or rule.into)
        return problem.code == Code.PERSONAL_DATA.code and rule.path.names_its_field

    if not rule_line("", problem.path, ""):
        return False
    return all(any(map(settles, rules)) for rules in rules_on(problem.path or WHOLE_VALUE, profile))
