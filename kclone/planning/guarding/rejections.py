"""What follows from the exact number of records that would be rejected."""

from collections.abc import Mapping

from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.plan import Plan
from kclone.planning.guarding.reading import TopicReading


def check_rejections(readings: Mapping[str, TopicReading], plan: Plan, findings: Findings) -> None:
    every = sum(reading.rejected.total() + reading.refused for reading in readings.values())
    would_stop = plan.writing.max_rejects is not None and every > plan.writing.max_rejects
    for topic, reading in readings.items():
        about, lost = findings.about(topic), reading.rejected.total() + reading.refused
        total = lost + reading.arriving
        known = [item.message for item in findings.all if (item.code, item.topic) == (Code.SAMPLE_REJECTED.code, topic)]
        for (reason, why), count in reading.rejected.most_common(10):
            if not about.errors and not any(message.endswith(why) for message in known):
                message = f"{count:,} of {total:,} records would be rejected: {why}"
                about.add(Code.SAMPLE_REJECTED, message, reason.fix)
        if plan.destinations[topic].to_empty and (would_stop or lost > reading.arriving) and not about.errors:
            message = f"replace would empty the target topic, and {lost:,} of {total:,} records would not arrive"
            about.add(
                Code.REPLACE_INCOMPLETE, message + f"; the run's {every:,} are more than --max-rejects" * would_stop
            )
