"""Plans and checks one topic."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from kclone.io.discovery.layout import profile_topic
from kclone.io.discovery.sampling import take_sample
from kclone.io.registry.copier import Registration
from kclone.io.registry.translation import planned_registrations
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.rules import UnusedRule
from kclone.masking.checks.sample_leaks import SampleLeaks
from kclone.masking.choosing.checks.subset import check_subset
from kclone.masking.formats.codecs import codec_class
from kclone.masking.preflight.topic import check_masking
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource
from kclone.model.plan import Destination, GroupOffsets, TopicPlan
from kclone.model.ranges import as_entries
from kclone.model.records import Part
from kclone.model.report import PlannedTopic
from kclone.model.schemas import SchemaError
from kclone.model.topic_configs import compacts, values_of
from kclone.planning.choosing.order import is_named
from kclone.planning.context import Context
from kclone.planning.earlier_problems import check_earlier_problems
from kclone.planning.source import SourcePlanner
from kclone.planning.target import SampledTopic, TargetPlanner


class TopicResult(NamedTuple):
    plan: TopicPlan
    destination: Destination
    summary: PlannedTopic
    unused: dict[Rule, UnusedRule]
    is_compacted: bool
    profile: TopicProfile | None  # kept only if a link or filter names the topic


@dataclass(frozen=True)
class TopicPlanner:
    context: Context
    source: SourcePlanner
    target: TargetPlanner
    reader: RecordSource
    groups: dict[str, GroupOffsets]  # by topic
    has_other_topics: bool
    leaks: SampleLeaks

    def plan(self, topic: str, findings: Findings) -> TopicResult:
        context, options, servers = self.context, self.context.options, self.context.servers
        # What to read, and how it is written.
        configs = servers.source.topic_configs(topic)
        is_compacted = compacts(values_of(configs))
        plan = self._plan_range(topic, is_compacted, findings)
        sample = take_sample(self.reader, topic, plan.spans, options.checks.sample, context.held_back.get(topic, {}))
        profile = profile_topic(sample, servers.source_registry, topic, options.masking, plan.layout)
        plan = replace(plan, layout=profile.spec.layout, record_bytes=sample.average_bytes)
        # Where to write.
        sampled = SampledTopic(context, self.reader, configs, profile, findings)
        plan, destination, _ = placed = self.target.place(plan, sampled)
        if not context.resumed:
            check_earlier_problems(placed, sampled, self.target)
        # What the rules do.
        self.source.check_schemas(profile, options, findings)
        if plan.subset < 100:
            may_break_joins = self.has_other_topics and not (options.topics.subset_by or options.choices.links)
            check_subset(plan.subset_by, profile, may_break_joins, findings)
        has_entities, checks = is_compacted or destination.is_compacted, options.checks
        checked = check_masking(profile, options.masking, checks, context.secret, has_entities, self.leaks, findings)
        plan = self.source.with_keys(plan, profile, checked, bool(context.resumed) or destination.has_copies)
        # Whether the target takes the result, and which partition each record goes to.
        registrations = self._registrations(profile.spec, plan.target, findings)
        if any("ENCRYPT" in str(item.schema.rule_set) for items in registrations.values() for item in items):
            is_masked = any(rule.masks for rule in profile.spec.rules)
            findings.add(Code.SCHEMA_ENCRYPTED, severity="risk" if is_masked else "warning")
        plan = self.target.fit(placed._replace(plan=plan), sampled, checked.dry_run, registrations)
        summary = PlannedTopic(
            **vars(plan),
            creates_target=not destination.exists,
            empties_target=destination.to_empty,
            continues=destination.position is not None,
            formats=["raw bytes"] if options.masking.raw else profile.formats,
            sampled=len(sample),
            rules=checked.rules,
            fields=checked.fields,
        )
        kept = profile if is_named(topic, options) else None
        return TopicResult(plan, destination, summary, checked.unused, is_compacted, kept)

    def _plan_range(self, topic: str, is_compacted: bool, findings: Findings) -> TopicPlan:
        if resumed := self.context.resumed:
            planned = next(planned for planned in resumed.planned if planned.source == topic)
            return replace(planned, ranges=as_entries(resumed.ranges[topic]))
        plan = self.source.plan_range(topic, is_compacted, self.context.options, self.reader, findings)
        return replace(plan, groups=self.groups[topic])

    def _registrations(self, spec: MaskingSpec, target: str, findings: Findings) -> dict[Part, list[Registration]]:
        try:
            found = {part: planned_registrations(spec, target, part) for part in spec.layout}
            extended = (
                item.schema for items in found.values() for item in items if item.schema is not item.source.schema
            )
            if any(schema.bare and codec_class(schema.type).needs_writers_schema for schema in extended):
                raise SchemaError("it has no registry, so the copy's readers could not get the new schema")
            return found
        except SchemaError as error:
            findings.add(Code.SCHEMA_INVALID, f"a schema cannot be extended for into=: {error}")
            return {}
