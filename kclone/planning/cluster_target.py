"""What planning does with a target that is a cluster."""

import time
from dataclasses import replace

from kclone.io.kafka import accounting
from kclone.io.kafka.positions import Positions
from kclone.io.kafka.target import TargetCluster
from kclone.io.registry.client import RegistryWriter
from kclone.io.registry.copier import AlteredSchema, Registration
from kclone.io.registry.transport import RegistryRefusal
from kclone.io.servers import Servers
from kclone.io.upgrades import upgrade_position
from kclone.masking.checks.dry_run import DryRun
from kclone.masking.checks.profile import Sample
from kclone.masking.formats.framing import id_in_headers, may_be_framed
from kclone.masking.records.spec import rules_of
from kclone.model.codes import Code
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Findings
from kclone.model.options import WriteOptions
from kclone.model.plan import Destination, Plan, TopicPlan
from kclone.model.position import Position
from kclone.model.ranges import count_offsets
from kclone.model.records import Batch, Part, shifted
from kclone.model.state import State
from kclone.model.topic_configs import values_of
from kclone.model.unsound import Unsound
from kclone.planning import fingerprint, groups
from kclone.planning.choosing.old_records import search_old_records, topics_to_search
from kclone.planning.context import Context
from kclone.planning.destination import check_own_topics, check_what_stays, plan_destination
from kclone.planning.incremental import Continuation, check_room
from kclone.planning.placement import check_split_keys, choose_partitioning, merges_partitions
from kclone.planning.registry_checks import check_registrations
from kclone.planning.resuming import check_written
from kclone.planning.retention import check_size
from kclone.planning.source import SourcePlanner
from kclone.planning.target import Chosen, PassInputs, Placed, SampledTopic, TargetPlanner
from kclone.planning.target_limits import check_target_limits, refusals
from kclone.planning.tombstones import keeping_old_keys, may_repeat_old_keys


class ClusterPlanner(TargetPlanner):
    def __init__(self, servers: Servers, source: SourcePlanner) -> None:
        self._servers, self._source = servers, source
        self._positions: Positions | None = None

    def check_job(self, context: Context, findings: Findings) -> None:
        writing, source, target = context.options.writing, self._servers.source, self._servers.target
        if not writing.confirm_target and writing.if_exists == "replace":
            message = f"replace must be confirmed with the target's cluster id, {target.id}"
            findings.add(Code.TARGET_UNCONFIRMED, message, severity="note")
        elif writing.confirm_target == source.id != target.id:
            hint = "source and target look swapped"
            findings.add(Code.TARGET_UNCONFIRMED, "--confirm-target is the source's id", hint)
        elif writing.confirm_target not in ("", target.id):
            hint = f"check that {target.address} is the test cluster"
            findings.add(Code.TARGET_UNCONFIRMED, "--confirm-target is not the target's id", hint)

    def check_interrupted(self, saved: State, copied: CopiedTopic, writing: WriteOptions) -> None:
        # After a crash, the records that were written since the last checkpoint are in no count.
        is_exact = writing.if_exists != "append" and not writing.is_transactional
        is_exact &= saved.attempts == saved.clean_stops and not saved.is_reconciled  # tombstones may have followed
        if saved.is_prepared:
            bounds = accounting.target_bounds(saved, copied, self._servers.target)
            if (surplus := accounting.offsets_written(copied, bounds) - copied.copied) and is_exact:
                raise accounting.foreign_records(copied, surplus)

    def place(self, plan: TopicPlan, topic: SampledTopic) -> Placed:
        context, findings, source, target = topic.context, topic.findings, self._servers.source, self._servers.target
        writing, configs = context.options.writing, topic.configs
        continuation = Continuation(context.options, self._servers, topic.reader)
        is_ours, now, stored, position = bool(context.resumed and context.resumed.is_prepared), {}, None, None
        if writing.is_incremental:
            now = fingerprint.of_topic(context, plan, topic.profile)
            if stored := self._stored_position(plan.target):
                stored = upgrade_position(stored, fingerprint.short_hash(fingerprint.filters_of(context, plan)), now)
            position = continuation.position(plan, stored, now, values_of(configs), findings)
            is_ours = bool(position) or any(item.code == Code.INCREMENTAL_CHANGED.code for item in findings.errors)
        count, timestamps = source.partition_counts[plan.source], self._timestamps(plan, topic, position)
        destination = plan_destination(writing, target, plan.target, count, configs, timestamps, is_ours, findings)
        destination = replace(destination, fingerprints=now)
        if position:
            partitions = continuation.partitions(plan, position)
            destination = replace(destination, partitions=partitions, position=position, keeps_old=position.holds_old)
            plan = replace(continuation.new_ranges(plan, position), unhashed_bytes=position.unhashed_bytes)
        if writing.is_incremental:
            check_room(plan, destination, findings)
        check_size(plan, destination, values_of(configs), findings)
        return Placed(plan, destination, stored.unsound if stored else None)

    def _stored_position(self, name: str) -> Position | None:
        self._positions = self._positions or Positions(self._servers.target, self._servers.source.id)
        return self._positions.read(name) if name in self._servers.target.partition_counts else None

    def _timestamps(self, plan: TopicPlan, topic: SampledTopic, position: Position | None) -> list[int]:
        """Those that the sample's new records will have, and one in the future if any record in range is."""
        shift, soon = topic.profile.spec.timestamp_shift, int(time.time() * 1000) + 600_000
        if topic.context.options.masking.is_restamped:
            return [int(time.time() * 1000)]
        copied = position.offsets if position else {}
        new = (item for item in topic.profile.sample.stored if item.offset >= copied.get(item.partition, 0))
        timestamps = [shifted(item.timestamp, shift) for item in new]
        later = self._servers.source.offsets_at(plan.source, plan.spans, max(1, soon - shift))
        return [*timestamps, soon] if any(offset < plan.spans[n][1] for n, offset in later.items()) else timestamps

    def holds(self, found: Unsound, name: str) -> bool:
        return is_on_target(found, name, self._servers.target)

    def fit(
        self, placed: Placed, topic: SampledTopic, dry_run: DryRun, registrations: dict[Part, list[Registration]]
    ) -> TopicPlan:
        (plan, destination, _), servers, findings = placed, self._servers, topic.findings
        writing, resumed, sample = topic.context.options.writing, topic.context.resumed, topic.profile.sample
        everything = [item for items in registrations.values() for item in items]
        check_target_limits(destination, servers.target.compression, writing, len(sample), dry_run, findings)
        if servers.source_registry and servers.copier:
            is_own = self._source.owns_subject
            check_registrations(servers.source_registry, is_own, servers.copier, everything, findings)
        counts = servers.source.partition_counts[plan.source], destination.partitions
        decided = plan.partitioning if resumed else None
        if destination.position and destination.has_copies:
            decided = destination.position.partitioning
        changes_ids = self._changes_key_ids(sample, registrations.get(Part.KEY, []))
        chosen = choose_partitioning(writing.partitioning, decided, counts, plan.keys, changes_ids, findings)
        plan = replace(plan, partitioning=chosen)
        groups.check_topic(plan, counts[0], destination, topic.reader, findings)
        if resumed and not findings.errors:
            check_written(resumed, plan.source, destination, everything, servers, findings)
        return plan

    def _changes_key_ids(self, sample: Sample, registrations: list[Registration]) -> bool:
        """A schema that is not registered yet is taken to get another id."""
        copier, registrations = self._servers.copier, [item for item in registrations if not item.schema.bare]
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

    def count_refused(self, destination: Destination, masked: Batch) -> int:
        return refusals(destination, self._servers.target.compression, masked).total()

    def check_topics(self, plan: Plan, context: Context, findings: Findings) -> None:
        target = self._servers.target
        groups.check_idle(plan.topics, target, findings)
        if not context.resumed:
            check_what_stays(plan, bool(rules_of(plan.masking)) and not context.secret_digest, findings)
            if self._source.origin_id == target.id:
                check_own_topics(target, plan, findings)

    def offsets_to_read(self, plan: Plan, inputs: PassInputs) -> int:
        merging = [topic for topic in plan.topics if merges_partitions(topic, plan, inputs.compacted)]
        searched = sum(count_offsets(ranges) for _, ranges in topics_to_search(plan, self._servers).values())
        return searched + sum(topic.offsets for topic in (*merging, *_replaced_with_tombstones(plan)))

    def finish_plan(self, plan: Plan, inputs: PassInputs, chosen: Chosen, findings: Findings) -> Plan:
        servers, replaced = self._servers, _replaced_with_tombstones(plan)
        for topic in plan.topics:
            if merges_partitions(topic, plan, inputs.compacted):
                check_split_keys(topic, servers.source, chosen.on_batch, findings.about(topic.source))
        tombstoned = search_old_records(plan, inputs, chosen, servers, findings)
        for topic in (topic for topic in plan.topics if topic in replaced or topic.source in tombstoned):
            if not may_repeat_old_keys(plan, topic, inputs.context.secret, servers, findings.about(topic.source)):
                tombstoned.pop(topic.source, None)
        return keeping_old_keys(replace(plan, choices=replace(plan.choices, tombstoned=tombstoned)))

    def close(self) -> None:
        if self._positions:
            self._positions.close()


def is_on_target(found: Unsound, name: str, target: TargetCluster) -> bool:
    if found.is_removed or name not in target.partition_counts:
        return False
    topic_id, count = target.identity(name) or ("", 0)
    held = target.bounds(name, range(count), committed=False)
    return topic_id == found.target_id and any(first < found.ends.get(n, 0) for n, (first, _) in held.items())


def _replaced_with_tombstones(plan: Plan) -> list[TopicPlan]:
    destinations = plan.destinations
    return [it for it in plan.topics if destinations[it.source].keeps_old and destinations[it.source].to_empty]
