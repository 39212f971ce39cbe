"""Job -> Plan."""

import secrets
from collections import defaultdict

from kclone.clients import Clients
from kclone.errors import did_you_mean
from kclone.inputs import load_rules, load_secret
from kclone.job import Job
from kclone.kafka.cluster import REQUEST_SECONDS
from kclone.kafka.source import SAMPLE_TUNING
from kclone.plan import Plan, TopicPlan
from kclone.planning.findings import Findings
from kclone.planning.rule_checks import Unused
from kclone.planning.selection import select_topics
from kclone.planning.topic import TopicPlanner
from kclone.report.model import Preflight, Severity
from kclone.rules.rule import Rule


def make_plan(job: Job, clients: Clients) -> Plan:
    rules = load_rules(job.rules) if job.rules else ()
    given_secret = load_secret(job, rules)
    secret = given_secret or secrets.token_bytes(32)
    source_id, target_id = _make_contact(clients)

    findings = Findings()
    topics = select_topics(job, clients.source.partition_counts, source_id == target_id, findings)
    plans: list[TopicPlan] = []
    unused: dict[Rule, dict[str, Unused]] = defaultdict(dict)
    with clients.source.reader(SAMPLE_TUNING, patience=REQUEST_SECONDS) as reader:
        planner = TopicPlanner(job, clients, reader, rules, secret)
        for topic in topics:
            plan, unused_here = planner.plan(topic, findings.about(topic))
            plans.append(plan)
            for rule, why in unused_here.items():
                unused[rule][topic] = why
    for rule in rules:
        _check_use(job, rule, topics, unused[rule], findings)

    blocking = ("error", "warning") if job.strict else ("error",)
    result = Preflight(
        ok=not any(finding.severity in blocking for finding in findings.all),
        source_cluster_id=source_id,
        target_cluster_id=target_id,
        rules_file=str(job.rules) if job.rules else None,
        stable_pseudonyms=given_secret is not None,
        topics=[plan.shown for plan in plans],
        findings=findings.all,
    )
    return Plan(job, plans, result, secret)


def _make_contact(clients: Clients) -> tuple[str, str]:
    """Reaches all four servers before any work, so that a wrong address is the first thing reported."""
    ids = clients.source.id, clients.target.id
    if clients.source_registry and clients.copier:
        _ = clients.source_registry.subjects, clients.copier.target.subjects
    return ids


def _check_use(job: Job, rule: Rule, topics: list[str], unused: dict[str, Unused], findings: Findings) -> None:
    selected = [topic for topic in topics if rule.selects(topic)]
    if rule.masker.warning and selected:
        findings.add("warning", "rule-weak", rule.masker.warning, "prefer hash", rule)
    if not selected:
        if rule.topic not in job.topic or rule.topic in job.exclude:  # else the topic is already reported as missing
            hint = did_you_mean(rule.topic, topics, "select it with --topic, or give --allow-unused-rules")
            severity: Severity = "warning" if job.allow_unused_rules else "error"
            findings.add(severity, "rule-topic-unselected", f"no selected topic matches {rule.topic}", hint, rule)
        return
    if len(unused) == len(selected):  # a rule for many topics need only take something in one
        topic = max(unused, key=lambda name: (unused[name].code == "rule-hidden", unused[name].hint.startswith("did")))
        why = unused[topic]
        blocks = why.blocks and not job.allow_unused_rules
        findings.about(topic).add("error" if blocks else "warning", why.code, why.message, why.hint, rule)
