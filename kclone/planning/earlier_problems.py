"""Reports again what verify found after an earlier run, until it is mended or accepted."""

from kclone.io.servers import AnySides, has_cluster
from kclone.masking.checks.choices import rules_on
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.settling import fitting_action, rule_line
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.rule import hash_of
from kclone.model.codes import CODES, Code
from kclone.model.findings import Findings
from kclone.model.options import Options
from kclone.model.unsound import Problem, Unsound

_FROM_THE_RULES = (Code.LEAK.code, Code.PERSONAL_DATA.code)  # the same rules would let these through again


def is_on_target(found: Unsound, name: str, servers: AnySides) -> bool:
    if found.is_removed or not has_cluster(servers) or name not in servers.target.partition_counts:
        return False
    topic_id, count = servers.target.identity(name) or ("", 0)
    held = servers.target.bounds(name, range(count), committed=False)
    return topic_id == found.target_id and any(first < found.ends.get(n, 0) for n, (first, _) in held.items())


def check_earlier_problems(
    found: Unsound, stays: bool, profile: TopicProfile, options: Options, findings: Findings
) -> None:
    """`stays`: those records are on the target, and this run will leave them there."""
    has_same_rules = found.rules_hash == hash_of(rules_of(options.masking))
    for problem in found.problems:
        if stays:
            message = "failed verify after an earlier run, and those records are still on the target"
            hint = ""
        elif problem.code not in _FROM_THE_RULES or options.checks.verify:
            continue
        elif has_same_rules or not _is_mended(problem, profile):
            message = "held personal data when an earlier run was verified, and no rule has mended that"
            hint = "if you have mended it in another way, run once with --verify"
        else:
            continue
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
    if not problem.path or not rule_line("", problem.path, ""):
        return True
    is_keep_enough = problem.code == Code.PERSONAL_DATA.code
    return all(
        any(rule.masks or (is_keep_enough and rule.path.names_its_field) for rule in rules)
        for rules in rules_on(problem.path, profile)
    )
