"""Keeps one topic's counts."""

from collections import Counter

from kclone.errors import Reason
from kclone.plan import TopicPlan
from kclone.report.model import LISTED_REJECTIONS, CopiedTopic, Position, Rejections, RuleHits
from kclone.rules.masking import UNKNOWN_FIELDS


def new_tally(plan: TopicPlan) -> CopiedTopic:
    rules = [RuleHits(rule.line, rule.path.text, rule.action) for rule in plan.layout.rules if rule.masks]
    return CopiedTopic(plan.shown.source, plan.shown.target, rules=rules)


def count_rejection(tally: CopiedTopic, reason: Reason, partition: int, offset: int) -> None:
    group = next((group for group in tally.rejections if group.reason == reason.code), None)
    if group is None:
        group = Rejections(reason.code, reason.value)
        tally.rejections.append(group)
    tally.rejected += 1
    group.count += 1
    if len(group.positions) < LISTED_REJECTIONS:
        group.positions.append(Position(partition, offset))


def count_hits(tally: CopiedTopic, hits: list[int]) -> None:
    """Empties the list."""
    by_line = Counter(hits)
    hits.clear()
    for rule in tally.rules:
        rule.hits += by_line[rule.line]
    tally.unknown_fields_removed += by_line[UNKNOWN_FIELDS]
