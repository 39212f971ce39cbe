"""Brings what earlier releases stored up to date, as it is loaded. No other code knows of those releases."""

from collections.abc import Mapping
from dataclasses import replace

from kclone.io.discovery.layout import profile_topic
from kclone.io.discovery.sampling import take_sample
from kclone.io.kafka.source import SAMPLE_TUNING
from kclone.io.servers import AnySides
from kclone.model.counts import CopiedTopic
from kclone.model.options import Options
from kclone.model.plan import ranges_of
from kclone.model.position import Position
from kclone.model.records import Part
from kclone.model.report import PlannedTopic, Report
from kclone.model.state import State

FILTERS = "the range or the filters"  # a part of a position's fingerprint


def upgrade_state(state: State) -> State:
    """Before 0.2.0 the plan held the ranges as they moved. The first release did not note its resumes."""
    state.ranges = state.ranges or ranges_of(state.planned)
    state.has_unnoted_resumes = len(state.resumed_at) != state.attempts - 1
    for copied in state.copied:
        _upgrade_schema_ids(copied)
    return state


def upgrade_report(report: Report, options: Options, servers: AnySides) -> None:
    """The first release stored neither --partitioning nor how keys and values are written."""

    def with_layout(topic: PlannedTopic) -> PlannedTopic:
        spans = topic.spans if topic.source in servers.source.partition_counts else {}
        with servers.source.reader(SAMPLE_TUNING) as reader:
            sample = take_sample(reader, topic.source, spans, options.checks.sample)
        profile = profile_topic(sample, servers.source_registry, topic.source, options.masking)
        return replace(topic, layout=profile.spec.layout)

    for copied in report.topics:
        _upgrade_schema_ids(copied)
    if (plan := report.preflight) and not all(topic.layout for topic in plan.topics):
        topics = [*map(with_layout, plan.topics)]
        report.preflight = replace(plan, topics=topics, partitioning=options.writing.partitioning)


def upgrade_position(position: Position, unsalted_filters: str, now: Mapping[str, str]) -> Position:
    """Before 0.2.0 the filters were hashed without the secret."""
    if position.fingerprints.get(FILTERS) != unsalted_filters:
        return position
    return replace(position, fingerprints={**position.fingerprints, FILTERS: now[FILTERS]})


def _upgrade_schema_ids(copied: CopiedTopic) -> None:
    """The first release did not say which ids were of keys and which of values."""
    by_part = copied.schema_ids_by_part
    seen = {schema_id for ids in by_part.values() for schema_id in ids}
    if unplaced := {old: new for old, new in copied.schema_ids.items() if old not in seen}:
        copied.schema_ids_by_part = {part: unplaced | by_part.get(part, {}) for part in (Part.KEY, Part.VALUE)}
