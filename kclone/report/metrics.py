"""A run's figures as a Prometheus text file, for node_exporter's textfile collector."""

import time
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from kclone.model.ranges import count_offsets_in
from kclone.model.report import Report


def write_metrics(path: Path, report: Report, lag: dict[str, int] | None = None) -> None:
    """With `lag`, the run is still following."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"kclone_{name}", meaning, labels, registry=registry)

    if lag is None:
        gauge("exit_code", "The run's exit code; 0 means whole.").set(report.exit_code)
        gauge("finished_timestamp_seconds", "When the run ended.").set(time.time())
    else:
        gauge("updated_timestamp_seconds", "When --follow last looked at the source.").set(time.time())
        behind = gauge("lag_offsets", "Offsets on the source that --follow has not copied yet.", "topic")
        for name, offsets in lag.items():
            behind.labels(name).set(offsets)
    gauge("duration_seconds", "How long the run took.").set(report.seconds)
    if report.verification:
        gauge("verify_problems", "Problems that verify found.").set(len(report.verification.problems))
        warnings = sum(not item.accepted for item in report.verification.warnings)
        gauge("verify_warnings", "Warnings from verify that were not accepted.").set(warnings)
    unlisted = gauge("unlisted_values", "Values that --unlisted mask nulled or blanked.", "topic")
    records = gauge("records", "Records by what became of them.", "topic", "outcome")
    rejections = gauge("rejected_records", "Rejected records by reason.", "topic", "reason")
    lost = gauge("lost_offsets", "Offsets that the source deleted before they were read.", "topic")
    hits = gauge("rule_hits", "Values that a rule replaced.", "topic", "line", "path")
    for topic in report.topics:
        for outcome in ("read", "copied", "rejected", "filtered"):
            records.labels(topic.source, outcome).set(getattr(topic, outcome))
        for group in topic.rejections:
            rejections.labels(topic.source, group.reason).set(group.count)
        unlisted.labels(topic.source).set(topic.unlisted_hits)
        lost.labels(topic.source).set(count_offsets_in(topic.lost))
        for rule in topic.rules:
            hits.labels(topic.source, rule.line, rule.path).set(rule.hits)
    write_to_textfile(str(path), registry)
