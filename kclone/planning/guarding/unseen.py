"""Checks the rules again, on the fields, headers and schemas that only the first pass has met."""

import dataclasses
from collections.abc import Collection

from kclone.io.discovery.layout import profile_topic
from kclone.io.discovery.sampling import take_sample
from kclone.masking.checks.rules import UNUSED_CHOICE
from kclone.masking.checks.sample_leaks import SampleLeaks
from kclone.masking.preflight.topic import check_masking
from kclone.model.codes import Code
from kclone.model.findings import Finding, Findings
from kclone.model.interfaces import RecordSource
from kclone.model.plan import Plan, TopicPlan
from kclone.model.records import UNREADABLE_HEADERS, StoredRecord
from kclone.planning.preflight import Draft

_ABOUT_FIELDS = (
    *(Code.FIELD_LOOKS_PERSONAL, Code.FIELD_UNLISTED, Code.SCHEMA_HOLDS_VALUE, Code.RULE_VERSION_UNCOVERED),
    *(Code.RULE_TWIN_CLEAR, Code.RULE_KEY_HEADER),
)


def check_unseen(
    topic: TopicPlan, examples: Collection[StoredRecord], plan: Plan, draft: Draft, reader: RecordSource
) -> set[int]:
    """Adds to the draft's findings, and to its list of the topic's fields. Gives the lines of the rules in use."""
    context, found = draft.context, Findings(topic.source)
    sample = take_sample(reader, topic.source, topic.spans, plan.checks.sample)
    taken = {stored[:2] for stored in sample.stored}
    sample.stored += (it for it in examples if it[:2] not in taken and it.headers is not UNREADABLE_HEADERS)
    profile = profile_topic(sample, context.servers.source_registry, topic.source, plan.masking)
    has_entities = topic.source in draft.inputs.compacted or plan.destinations[topic.source].is_compacted
    with SampleLeaks() as leaks:
        checked = check_masking(profile, plan.masking, None, context.secret, has_entities, leaks, found)
        leaks.report(found, is_final=False)
    for finding in found.all:
        if finding.severity == "error" and any(finding.code == code.code for code in _ABOUT_FIELDS):
            _adopt(finding, draft.findings)
    at = next(at for at, summary in enumerate(draft.summaries) if summary.source == topic.source)
    fields = {field.path: field for field in (*draft.summaries[at].fields, *checked.fields)}
    rules = [old if old.fields else new for old, new in zip(draft.summaries[at].rules, checked.rules, strict=True)]
    draft.summaries[at] = dataclasses.replace(draft.summaries[at], fields=list(fields.values()), rules=rules)
    return {rule.line for rule in checked.rules if rule.fields}


def _adopt(finding: Finding, findings: Findings) -> None:
    """It takes the place of those that name only some of its fields."""
    alike = [it for it in findings.all if (it.code, it.topic, it.line) == (finding.code, finding.topic, finding.line)]
    if not alike or not {path for item in alike for path in item.paths}.issuperset(finding.paths):
        findings.all[:] = (it for it in findings.all if not (it in alike and set(it.paths) <= set(finding.paths)))
        findings.all.append(finding)


def needs_all_records(finding: Finding) -> bool:
    """Whether it says that a rule matches nothing in the sample. The first pass may find a rare field for it.

    One that names a choice in {a,b} stands, since the rule's use says nothing of that choice.
    """
    is_whole_rule = finding.code == Code.RULE_UNMATCHED.code and UNUSED_CHOICE not in finding.message
    return (is_whole_rule or finding.code == Code.RULE_ENTRY_UNSEEN.code) and not finding.accepted
