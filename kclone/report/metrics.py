"""A run's figures as a Prometheus text file, for node_exporter's textfile collector."""

import time
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from kclone.model.ranges import count_offsets_in
from kclone.model.report import Report

_RUNNING = "1 while the run is going, and if it was killed."
_FINISHED = "When the run ended; until it has, when it started."


def write_started(path: Path) -> None:
    """There is no exit code yet. An alert on the timestamp still notices a run that never ends."""
    registry = CollectorRegistry()
    Gauge("kclone_running", _RUNNING, registry=registry).set(1)
    Gauge("kclone_finished_timestamp_seconds", _FINISHED, registry=registry).set(time.time())
    write_to_textfile(str(path), registry)


def write_metrics(path: Path, report: Report, lag: dict[str, int] | None = None) -> None:
    """With `lag`, the run is still following."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"kclone_{name}", meaning, labels, registry=registry)

    gauge("running", _RUNNING).set(lag is not None)
    if lag is None:
        gauge("exit_code", "The run's exit code; 0 means whole.").set(report.exit_code)
        gauge("finished_timestamp_seconds", _FINISHED).set(time.time())
    else:
        gauge("updated_timestamp_seconds", "When --follow last looked at the source.").set(time.time())
        behind = gauge("lag_offsets", "Offsets on the source that --follow has not copied yet.", "topic")
        for name, offsets in lag.items():
            behind.labels(name).set(offsets)
    gauge("duration_seconds", "How long the run took.").set(report.seconds)
    gauge("accepted_risks", "Risks that were accepted.").set(len(report.accepted_risks))
    if report.verification:
        gauge("verify_problems", "Problems that verify found.").set(len(report.verification.problems))
        warnings = sum(not item.accepted for item in report.verification.warnings)
        gauge("verify_warnings", "Warnings from verify that were not accepted.").set(warnings)
    guarded = gauge("guarded_records", "Copied records that the guard checked before they were written.", "topic")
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
        guarded.labels(topic.source).set(topic.guarded)
        unlisted.labels(topic.source).set(topic.unlisted_hits)
        lost.labels(topic.source).set(count_offsets_in(topic.lost))
        for rule in topic.rules:
            hits.labels(topic.source, rule.line, rule.path).set(rule.hits)
    write_to_textfile(str(path), registry)
