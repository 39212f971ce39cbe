"""Plans one topic."""

from dataclasses import dataclass, replace

from kclone.clients import Clients
from kclone.formats.schema import SchemaError
from kclone.job import Job
from kclone.kafka.source import Reader
from kclone.kafka.topic_settings import compacts, values_of
from kclone.plan import Destination, TopicPlan
from kclone.planning.coverage import Coverage, Take
from kclone.planning.destination import plan_destination
from kclone.planning.exposure import SampleLeaks, check_unlisted
from kclone.planning.findings import Findings
from kclone.planning.ranges import freeze_ranges
from kclone.planning.registry_checks import check_registrations
from kclone.planning.rule_checks import Unused, check_rules, why_unused
from kclone.planning.source_checks import check_framing, check_schemas
from kclone.planning.study import Study, study_topic
from kclone.planning.subset import check_subset, subset_path
from kclone.planning.trial import Trial, try_sample
from kclone.records.layout import Layout
from kclone.records.translation import registration
from kclone.registry.copier import Registration
from kclone.report.model import PlannedRange, PlannedRule, PlannedTopic
from kclone.rules.paths import Part
from kclone.rules.rule import Rule
from kclone.state import State


@dataclass(frozen=True)
class TopicPlanner:
    job: Job
    clients: Clients
    reader: Reader
    rules: tuple[Rule, ...]
    secret: bytes
    now: float
    topics: list[str]
    resumed: State | None
    leaks: SampleLeaks

    def plan(self, topic: str, findings: Findings) -> tuple[TopicPlan, dict[Rule, Unused]]:
        """Also says why each of its rules that took nothing did not."""
        job, source, registry = self.job, self.clients.source, self.clients.source_registry
        settings = source.topic_settings(topic)
        is_compacted = compacts(values_of(settings))
        shown = self._scoped(topic, is_compacted, findings)
        study = study_topic(self.reader, registry, topic, shown.spans, job.sample, self.rules, job.unlisted)
        shown.sampled = len(study.sample.records) + study.sample.unreadable
        shown.formats = ["raw bytes"] if job.raw else study.formats
        shown.record_bytes = study.sample.average_bytes
        is_ours = bool(self.resumed and self.resumed.is_prepared)
        count, timestamps = source.partition_counts[topic], study.sample.timestamps
        destination = plan_destination(
            job, self.clients.target, shown.target, count, settings, timestamps, is_ours, findings
        )
        shown.creates_target, shown.empties_target = not destination.exists, destination.to_empty

        check_schemas(study, findings)
        check_framing(study, registry, job.raw, findings)
        check_subset(shown, study, len(self.topics) > 1 and not job.subset_by, findings)
        coverage = Coverage(study, replace(study.layout, unlisted="keep"))
        takes = check_rules(coverage, is_compacted or destination.is_compacted, findings)
        if self.rules:
            shown.fields = check_unlisted(study, is_compacted or destination.is_compacted, findings)
        trial = try_sample(job, study.layout, self.secret, registry, study.sample, findings)
        if self.rules:
            self.leaks.add(study, trial.passed, registry)
        shown.rules = [_planned_rule(rule, mine, trial, shown.sampled, findings) for rule, mine in takes.items()]
        if (
            self.rules
            and job.unlisted == "keep"
            and not any(takes.values())
            and all(rule.topic != topic for rule in takes)
        ):
            hint = f"add rules, or mark it as reviewed with {topic}:** keep"
            findings.add("warning", "topic-unmasked", "no rule takes any field, so the topic is copied clear", hint)
        self._choose_partitioning(shown, destination, coverage.layout, takes, findings)
        registrations = self._plan_registrations(study, shown.target, findings)
        unused = {rule: why_unused(rule, coverage) for rule, mine in takes.items() if not mine}
        return TopicPlan(shown, study.layout, destination, registrations), unused

    def _scoped(self, topic: str, is_compacted: bool, findings: Findings) -> PlannedTopic:
        if self.resumed:
            return next(planned for planned in self.resumed.planned if planned.source == topic)
        scope = self.job.scope(topic, self.now)
        ranges = freeze_ranges(self.reader, topic, scope, is_compacted, findings)
        return PlannedTopic(
            topic,
            self.job.target_name(topic),
            [PlannedRange(partition, *span) for partition, span in ranges.items()],
            is_ranged=scope.is_ranged,
            since=scope.since,
            until=scope.until,
            subset=scope.percent,
            subset_by=subset_path(self.job, topic) if scope.percent < 100 else "",
        )

    def _choose_partitioning(
        self,
        shown: PlannedTopic,
        destination: Destination,
        layout: Layout,
        takes: dict[Rule, list[Take]],
        findings: Findings,
    ) -> None:
        masks_key = layout.cursor(Part.KEY, tags=False).live or any(
            rule.masks and take.tree.part is Part.KEY for rule, mine in takes.items() for take in mine
        )
        if self.job.unlisted == "mask":
            masks_key |= any(item.status == "unreviewed" and item.path.startswith("@key") for item in shown.fields)
        count, asked = self.clients.source.partition_counts[shown.source], self.job.partitioning
        if asked == "hash" or (asked == "auto" and (masks_key or count != destination.partitions)):
            shown.partitioning = "hash"
        elif destination.partitions < count:
            message = f"the target topic has {destination.partitions} partitions and the source has {count}"
            findings.add("error", "target-partitions", message, "use --partitioning hash, or add partitions")

    def _plan_registrations(
        self, study: Study, target_topic: str, findings: Findings
    ) -> dict[Part, list[Registration]]:
        registry, copier = self.clients.source_registry, self.clients.copier
        if not registry or not copier:
            return {}
        try:
            planned = {
                part: [
                    registration(study.layout, target_topic, part, version, version.id in discovered.ids_in_use)
                    for version in discovered.versions
                ]
                for part, discovered in study.found.items()
            }
        except SchemaError as error:
            findings.add("error", "schema-invalid", f"a schema cannot be extended for into=: {error}")
            return {}
        check_registrations(registry, copier, [item for items in planned.values() for item in items], findings)
        return planned


def _planned_rule(rule: Rule, takes: list[Take], trial: Trial, sampled: int, findings: Findings) -> PlannedRule:
    matched = trial.matched[rule.line]
    must_match = takes and sampled and rule.masks and not rule.strings_only
    if must_match and not matched and all(take.place.in_named_entry for take in takes):
        findings.add("warning", "rule-entry-unseen", "no sampled record has this map entry", "check its spelling", rule)
    # Names from a sample of framed records may be a map's keys, which are data.
    paths = (take.place.path for take in takes if not take.tree.is_supplement or "@json" in take.place.path)
    fields = list(dict.fromkeys(paths)) or ([rule.path.text] if takes else [])
    return PlannedRule(rule.line, rule.path.text, rule.action, fields, matched, trial.previews[rule])
