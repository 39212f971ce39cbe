"""What a report says of the guard."""

from kclone.model.plan import Plan
from kclone.model.report import GuardSummary


def summary_of(plan: Plan) -> GuardSummary:
    mode, learnt, limits = plan.checks.guard_mode, plan.learnt, []
    if not learnt:
        return GuardSummary(mode)
    if not learnt.is_complete:
        limits.append("each record was searched for its own originals and for those of a sample, not for all others")
    elif plan.writing.follow:
        limits.append("records that arrived after the first pass were not searched for each other's originals")
    if any(destination.position for destination in plan.destinations.values()):
        limits.append("originals of earlier runs were searched for only as far as a sample had them")
        limits.append("what earlier runs copied was not searched for this run's originals")
    return GuardSummary(mode, learnt.records, learnt.originals, learnt.vocabulary, limits, learnt.vocabulary_in)
