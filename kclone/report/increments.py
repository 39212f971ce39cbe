"""The report of --follow covers all its increments, so that verify finds in the plan all that the counts cover."""

import copy

from kclone.model.ranges import Ranges, as_entries, as_ranges
from kclone.model.report import Report


def add_increments(report: Report, earlier: Report) -> None:
    assert report.preflight
    assert earlier.preflight
    if report.preflight.ok and not report.topics:  # it was stopped before it began on that plan
        report.preflight = earlier.preflight
    totals = {topic.source: copy.deepcopy(topic) for topic in earlier.topics}
    for topic in report.topics:
        if (total := totals.setdefault(topic.source, topic)) is not topic:
            had_copies = bool(total.copied)
            total.add(topic)
            total.target_state = topic.target_state
            total.read_back = (
                min(total.read_back, topic.read_back)
                if had_copies and topic.copied
                else total.read_back or topic.read_back
            )
            total.unchecked = list(dict.fromkeys(total.unchecked + topic.unchecked))
            total.target_ranges = as_entries(_from(as_ranges(total.target_ranges), as_ranges(topic.target_ranges)))
    before = {topic.source: topic.spans for topic in earlier.preflight.topics}
    ranges = {topic.source: _from(before.get(topic.source, {}), topic.spans) for topic in report.preflight.topics}
    report.preflight = report.preflight.covering(ranges)
    report.topics = [totals[name] for name in {**ranges, **totals} if name in totals]
    report.attempts, report.exactly_once, report.incremental = earlier.attempts, earlier.exactly_once, True


def _from(earlier: Ranges, latest: Ranges) -> Ranges:
    return {n: (earlier.get(n, span)[0], span[1]) for n, span in latest.items()}
