"""Plans and checks one topic."""

import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kclone.io.discovery.layout import profile_topic
from kclone.io.discovery.ranges import check_transactions, resolve_ranges
from kclone.io.discovery.sampling import take_sample
from kclone.io.registry.client import RegistryWriter
from kclone.io.registry.copier import AlteredSchema, Registration
from kclone.io.registry.translation import planned_registrations
from kclone.io.registry.transport import RegistryRefusal
from kclone.io.servers import AnySides, Servers, has_cluster
from kclone.io.snapshot.source import Snapshot
from kclone.masking.checks.dry_run import DryRun
from kclone.masking.checks.profile import Sample, TopicProfile
from kclone.masking.checks.rules import UnusedRule
from kclone.masking.checks.sample_leaks import SampleLeaks
from kclone.masking.checks.schemas import check_schemas
from kclone.masking.checks.subset import check_subset
from kclone.masking.checks.topic import check_masking
from kclone.masking.formats.framing import id_in_headers, may_be_framed
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource
from kclone.model.options import Options
from kclone.model.plan import Destination, GroupOffsets, TopicPlan
from kclone.model.position import Position
from kclone.model.ranges import Ranges, as_entries, count_offsets
from kclone.model.records import Part, shifted
from kclone.model.report import PlannedTopic
from kclone.model.schemas import SchemaError
from kclone.model.state import State
from kclone.model.topic_configs import TopicConfig, compacts, values_of
from kclone.planning import groups
from kclone.planning.choices import is_named
from kclone.planning.destination import plan_destination
from kclone.planning.earlier_problems import EarlierProblems
from kclone.planning.incremental import Continuation, check_room
from kclone.planning.placement import choose_partitioning, key_facts, unhashed_bytes
from kclone.planning.registry_checks import check_registrations
from kclone.planning.resuming import check_written
from kclone.planning.retention import check_size
from kclone.planning.snapshots import stored_plan
from kclone.planning.target_limits import check_target_limits


class TopicResult(NamedTuple):
    plan: TopicPlan
    destination: Destination
    summary: PlannedTopic
    unused: dict[Rule, UnusedRule]
    is_compacted: bool
    profile: TopicProfile | None  # kept only if a link or filter names the topic


@dataclass(frozen=True)
class TopicPlanner:
    options: Options
    servers: AnySides
    reader: RecordSource
    secret: bytes = field(repr=False)
    resumed: State | None
    continuation: Continuation | None
    groups: dict[str, GroupOffsets]  # by topic
    held_back: dict[str, Ranges]  # by topic, records that must be in the sample
    earlier: EarlierProblems
    has_other_topics: bool
    started: float
    leaks: SampleLeaks = field(default_factory=SampleLeaks)

    def plan(self, topic: str, findings: Findings) -> TopicResult:
        options, servers, is_restore = self.options, self.servers, isinstance(self.servers.source, Snapshot)
        # 1. What to read, and how it is written.
        configs, count = servers.source.topic_configs(topic), servers.source.partition_counts[topic]
        is_compacted = compacts(values_of(configs))
        plan = self._plan_range(topic, is_compacted, findings)
        sample = take_sample(self.reader, topic, plan.spans, options.checks.sample, self.held_back.get(topic, {}))
        profile = profile_topic(sample, servers.source_registry, topic, options.masking, plan.layout)
        plan = replace(plan, layout=profile.spec.layout, record_bytes=sample.average_bytes)
        # 2. Where to write. A snapshot takes every record, in the partition that it had.
        destination, stored = Destination(count, {}, exists=False), None
        if has_cluster(servers):
            stored = self.continuation.stored(plan.target) if self.continuation else None
            plan, destination = self._plan_destination(servers, plan, profile, configs, stored, findings)
        if not self.resumed:
            self.earlier.check(plan, destination.to_empty, stored.unsound if stored else None, profile, findings)

        # 3. What the rules do. For a restore, the export has judged that.
        if not is_restore:
            check_schemas(profile, options.masking.raw, findings)
        if plan.subset < 100:
            check_subset(
                plan.subset_by,
                profile,
                self.has_other_topics and not (options.topics.subset_by or options.choices.links),
                findings,
            )
        checked = check_masking(
            profile,
            options.masking,
            options.checks.preview,
            self.secret,
            is_compacted or destination.is_compacted,
            self.leaks,
            findings,
        )
        if not is_restore:
            if not self.resumed and not _has_copies(destination):
                window_bytes = profile.spec.layout[Part.KEY].window_bytes
                plan = replace(plan, unhashed_bytes=unhashed_bytes(window_bytes, count, sample))
            plan = replace(plan, keys=key_facts(checked.masks_key, sample, checked.dry_run, count, plan.unhashed_bytes))
        # 4. Whether the target takes the result, and which partition each record goes to.
        registrations = self._registrations(profile.spec, plan.target, findings)
        if any("ENCRYPT" in str(item.schema.rule_set) for items in registrations.values() for item in items):
            is_masked = any(rule.masks for rule in profile.spec.rules)
            findings.add(Code.SCHEMA_ENCRYPTED, severity="risk" if is_masked else "warning")
        if has_cluster(servers):
            plan = self._fit_target(servers, plan, destination, sample, checked.dry_run, registrations, findings)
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
        if self.resumed:
            return next(planned for planned in self.resumed.planned if planned.source == topic)
        source, choice, groups = self.servers.source, self.options.topics, self.groups[topic]
        if isinstance(source, Snapshot):
            return replace(stored_plan(source, topic, choice.target_name(topic)), groups=groups)
        scope = choice.scope(topic)
        source_id, _ = source.identity(topic) or ("", 0)  # first, so that it is the id of the topic that is sampled
        if not self.options.writing.follow:  # which copies those records once the transaction has ended
            check_transactions(source, topic, scope, self.started, findings)
        return TopicPlan(
            topic,
            choice.target_name(topic),
            as_entries(resolve_ranges(source, self.reader, topic, scope, is_compacted, findings)),
            is_ranged=scope.is_ranged,
            # A moving cut-off would drop what arrived between the last increment and itself.
            since=None if self.continuation and scope.since_moves else scope.since,
            until=scope.until,
            subset=scope.percent,
            subset_by=choice.subset_path(topic) if scope.percent < 100 else "",
            source_id=source_id,
            follows_compaction=is_compacted and scope.runs_to_the_end,
            groups=groups,
        )

    def _plan_destination(
        self,
        servers: Servers,
        plan: TopicPlan,
        profile: TopicProfile,
        configs: dict[str, TopicConfig] | None,
        stored: Position | None,
        findings: Findings,
    ) -> tuple[TopicPlan, Destination]:
        """Under --incremental the plan's ranges shrink to what is new."""
        source, spans, soon = servers.source, plan.spans, int(time.time() * 1000) + 600_000
        shift = profile.spec.timestamp_shift
        later = source.offsets_at(plan.source, spans, max(1, soon - shift))
        count, is_ours = source.partition_counts[plan.source], bool(self.resumed and self.resumed.is_prepared)
        fingerprints, position = {}, None
        if continuation := self.continuation:
            fingerprints = continuation.fingerprints(plan, profile)
            position = continuation.position(plan, stored, fingerprints, values_of(configs), findings)
            is_ours = bool(position) or any(item.code == Code.INCREMENTAL_CHANGED.code for item in findings.errors)
        copied = position.offsets if position else {}
        new = (item for item in profile.sample.stored if item.offset >= copied.get(item.partition, 0))
        timestamps = [shifted(item.timestamp, shift) for item in new]
        timestamps += [soon] * any(offset < spans[n][1] for n, offset in later.items())
        writing, target = self.options.writing, servers.target
        destination = plan_destination(writing, target, plan.target, count, configs, timestamps, is_ours, findings)
        destination = replace(destination, fingerprints=fingerprints)
        if continuation and position:
            partitions = continuation.partitions(plan, position)
            destination = replace(destination, partitions=partitions, position=position, keeps_old=position.holds_old)
            plan = replace(continuation.new_ranges(plan, position), unhashed_bytes=position.unhashed_bytes)
        if continuation:
            check_room(plan, destination, findings)
        check_size(plan, destination, values_of(configs), findings)
        return plan, destination

    def _registrations(self, spec: MaskingSpec, target: str, findings: Findings) -> dict[Part, list[Registration]]:
        try:
            found = {part: planned_registrations(spec, target, part) for part in spec.layout}
            extended = (
                item.schema for items in found.values() for item in items if item.schema is not item.source.schema
            )
            if any(schema.bare and schema.type == "AVRO" for schema in extended):
                raise SchemaError("it has no registry, so the copy's readers could not get the new schema")
            return found
        except SchemaError as error:
            findings.add(Code.SCHEMA_INVALID, f"a schema cannot be extended for into=: {error}")
            return {}

    def _fit_target(
        self,
        servers: Servers,
        plan: TopicPlan,
        destination: Destination,
        sample: Sample,
        dry_run: DryRun,
        registrations: dict[Part, list[Registration]],
        findings: Findings,
    ) -> TopicPlan:
        writing, everything = self.options.writing, [item for items in registrations.values() for item in items]
        check_target_limits(destination, servers.target.compression, writing, len(sample), dry_run, findings)
        if servers.source_registry and servers.copier:
            check_registrations(servers.source_registry, servers.copier, everything, findings)
        counts = servers.source.partition_counts[plan.source], destination.partitions
        decided = plan.partitioning if self.resumed else None
        if destination.position and _has_copies(destination):
            decided = destination.position.partitioning
        changes_ids = self._changes_key_ids(sample, registrations.get(Part.KEY, []))
        chosen = choose_partitioning(writing.partitioning, decided, counts, plan.keys, changes_ids, findings)
        plan = replace(plan, partitioning=chosen)
        groups.check_topic(plan, counts[0], destination, self.reader, findings)
        if self.resumed and not findings.errors:
            check_written(self.resumed, plan.source, destination, everything, servers, findings)
        return plan

    def _changes_key_ids(self, sample: Sample, registrations: list[Registration]) -> bool:
        """A schema that is not registered yet is taken to get another id."""
        copier, registrations = self.servers.copier, [item for item in registrations if not item.schema.bare]
        in_headers = [
            bool(id_in_headers(headers, "key"))
            for key, _, headers in sample.records
            if key and (may_be_framed(key) or id_in_headers(headers, "key"))
        ]
        if not copier or not registrations or not in_headers:
            return False
        if not isinstance(copier.target, RegistryWriter):  # the keys get another framing
            return True
        if all(in_headers):
            return False
        try:
            found = ((copier.find(item.subject, item.schema), item) for item in registrations)
            return any(not stored or stored.id != item.source.id for stored, item in found)
        except (RegistryRefusal, AlteredSchema):  # already reported
            return True


def _has_copies(destination: Destination) -> bool:
    """Whether earlier increments wrote records, whose keys must stay where they are."""
    position = destination.position
    return bool(position and (position.copied or count_offsets(position.target)))
