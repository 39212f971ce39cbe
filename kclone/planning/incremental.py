"""Whether --incremental can carry on from the position that the last run left on the target."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from kclone.io.kafka.positions import SOURCE_PARTITIONS_EACH
from kclone.io.servers import Servers
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource
from kclone.model.options import Options
from kclone.model.plan import Destination, TopicPlan
from kclone.model.position import Position
from kclone.model.ranges import Ranges, as_entries, count_offsets
from kclone.model.records import Part
from kclone.model.state import MOST_REPEATS
from kclone.model.topic_configs import compacts
from kclone.model.wording import plural
from kclone.planning.fingerprint import changed_parts

_LONGEST_GRACE_SECONDS = 3600


@dataclass(frozen=True)
class Continuation:
    options: Options
    servers: Servers
    reader: RecordSource

    def position(
        self,
        plan: TopicPlan,
        position: Position | None,
        fingerprints: Mapping[str, str],
        configs: dict[str, str],
        findings: Findings,
    ) -> Position | None:
        """The stored position, or None if the topic is to be copied anew."""
        target, mode = self.servers.target, self.options.writing.if_exists
        if plan.target not in target.partition_counts:
            return None
        held = target.bounds(plan.target, range(target.partition_counts[plan.target]), committed=False)
        if not position:
            if mode == "append" and count_offsets(held):
                findings.add(Code.INCREMENTAL_APPENDS)
            return None
        why = (
            next((f"{what} changed" for what in changed_parts(position.fingerprints, fingerprints)), "")
            or self._failed_verify(plan, position)
            or self._source_change(plan, position, configs)
            or self._target_change(plan, position, held)
        )
        if not why:
            if position.missed_earlier:
                message = (
                    f"earlier runs left out {plural(position.missed_earlier, 'record')}, which this one will not copy"
                )
                findings.add(Code.INCREMENTAL_GAPS, message)
            return position
        if mode == "replace" or not count_offsets(held):
            findings.add(Code.INCREMENTAL_CHANGED, f"{why} since the last run, so it is copied anew", severity="note")
        else:
            findings.add(Code.INCREMENTAL_CHANGED, f"{why} since the last run")
        return None

    def new_ranges(self, plan: TopicPlan, position: Position) -> TopicPlan:
        starts = {n: self._next_offset(plan, position, n) for n in plan.spans}
        ends = {n: max(end, position.offsets.get(n, 0)) for n, (_, end) in plan.spans.items()}
        return replace(plan, ranges=as_entries({n: (min(starts[n], end), end) for n, end in ends.items()}))

    def _next_offset(self, plan: TopicPlan, position: Position, partition: int) -> int:
        return max(position.offsets.get(partition, 0), self.options.topics.scope(plan.source).first_offset)

    def _failed_verify(self, plan: TopicPlan, position: Position) -> str:
        found, accepts = position.unsound, self.options.checks.accepts
        if found and found.is_removed:
            return "the copy was removed for a leak"
        is_open = found and not all(accepts(item.code, plan.source, [item.path]) for item in found.problems)
        return "the copy has failed verify" if is_open and self.options.writing.if_exists == "replace" else ""

    def _source_change(self, plan: TopicPlan, position: Position, configs: dict[str, str]) -> str:
        source, last = self.servers.source, self.options.topics.scope(plan.source).end_offset
        left: Ranges = {}
        for n, (first, end) in source.bounds(plan.source, plan.spans).items():
            left[n] = self._next_offset(plan, position, n), end
            if left[n][0] < min(first, last):
                return f"the source's retention has overtaken the position in partition {n}"
            if position.offsets.get(n, 0) > end:
                return f"partition {n} of the source has been truncated"
        for n in source.rewritten(plan.source, position.offsets, position.epochs):
            return f"partition {n} of the source has been truncated and has grown again"
        # The cleaner removes a tombstone some time after this. The grace is for a nightly job that starts late.
        kept = int(configs.get("delete.retention.ms", 86_400_000)) / 1000
        oldest = time.time() - kept - min(kept / 20, _LONGEST_GRACE_SECONDS)
        if compacts(configs) and position.read_at < oldest:
            ends = source.offsets_at(plan.source, left, int(oldest * 1000))
            old = {n: (start, max(start, ends.get(n, end))) for n, (start, end) in left.items()}
            if sum(map(len, self.reader.read(plan.source, old))) < count_offsets(old):
                return "the source may have removed tombstones, under its delete.retention.ms,"
        return ""

    def _target_change(self, plan: TopicPlan, position: Position, held: Ranges) -> str:
        target, registry = self.servers.target, self.servers.target_registry
        if position.target_id != (target.identity(plan.target) or ("", 0))[0]:
            return "the target topic's id changed"
        if len(held) != len(position.target) and len(held) != self.partitions(plan, position):
            return "the target topic's number of partitions changed"
        pairs = [(position.target.get(n, (0, 0)), now) for n, now in held.items()]
        is_cut = any(first > start for (start, _), (first, _) in pairs) and time.time() < position.expires_at
        if is_cut or any(end < written for (_, written), (_, end) in pairs):
            return "records were deleted from the target topic"
        # Only an interrupted run leaves records, and markers, that its position does not account for.
        surplus = sum(end - written for (_, written), (_, end) in pairs) - position.copied
        most = position.tasks * (MOST_REPEATS + position.copied * position.is_transactional)
        if surplus > most and self.options.writing.if_exists != "append":
            return "another producer or run wrote to the target topic"
        subjects = [f"{plan.target}-{part}" for part in (Part.VALUE, Part.KEY)]
        subjects += {item.subject for known in (plan.layout or {}).values() for item in known.versions}
        for schema_id in position.schema_ids if registry else ():
            if not any(registry and registry.id_of(schema_id, subject) for subject in subjects):
                return "the target registry has lost schemas"
        return ""

    def partitions(self, plan: TopicPlan, position: Position) -> int:
        """The target grows with the source, if it has had the source's partitions so far."""
        before = len(position.target)
        follows = position.partitioning == "keep" or position.source_partitions == before
        return max(before, self.servers.source.partition_counts[plan.source]) if follows else before


def check_room(plan: TopicPlan, destination: Destination, findings: Findings) -> None:
    if len(plan.ranges) > SOURCE_PARTITIONS_EACH * destination.partitions:
        findings.add(Code.INCREMENTAL_PARTITIONS)
