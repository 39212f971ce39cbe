"""Reports the rules that apply to nothing."""

from collections import defaultdict

from kclone.errors import did_you_mean
from kclone.masking.checks.rules import UnusedRule
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code, Severity
from kclone.model.findings import Findings
from kclone.model.options import TopicOptions


def check_use(
    rules: tuple[Rule, ...],
    choice: TopicOptions,
    topics: list[str],
    unused: dict[Rule, dict[str, UnusedRule]],
    allows_unused: bool,
    findings: Findings,
) -> None:
    """A rule for many topics need only apply to something in one."""
    reported = {name for name in choice.topic if name not in choice.exclude}  # as missing, if they match nothing
    for rule in rules:
        selected, reasons = list(filter(rule.selects, topics)), unused[rule]
        if rule.masker.warning and selected:
            findings.add(Code.RULE_WEAK, rule.masker.warning, rule=rule.source)
        if not selected and rule.topic not in reported:
            reported.add(rule.topic)
            message, hint = f"no selected topic matches {rule.topic}", did_you_mean(rule.topic, topics)
            findings.add(
                Code.RULE_TOPIC_UNSELECTED, message, hint, "warning" if allows_unused else "error", rule.source
            )
        elif selected and len(reasons) == len(selected):
            topic = max(reasons, key=lambda t: (reasons[t].code is Code.RULE_HIDDEN, reasons[t].hint.startswith("did")))
            why = reasons[topic]
            severity: Severity = "error" if why.blocks and not allows_unused else "risk" if why.is_risk else "warning"
            findings.about(topic).add(why.code, why.message, why.hint, severity, rule.source)


def check_use_offline(
    rules: tuple[Rule, ...], topic: str, unused: dict[Rule, UnusedRule], allows_unused: bool, findings: Findings
) -> None:
    """With only one topic in sight, a rule for a glob may be meant for another. A topic must have some rule."""
    choice = TopicOptions((topic,), (), "", {}, {}, [])
    own = defaultdict(dict, {rule: {topic: why} for rule, why in unused.items() if rule.topic == topic})
    check_use(
        tuple(rule for rule in rules if rule.selects(topic)) or rules[:1], choice, [topic], own, allows_unused, findings
    )
