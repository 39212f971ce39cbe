"""What planning does with a source that is a cluster. `snapshots.py` has what differs for a restore."""

import time
from dataclasses import replace

from kclone.io.discovery.ranges import check_transactions, resolve_ranges
from kclone.io.discovery.topics import select_topics
from kclone.io.servers import AnySides
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.schemas import check_schemas
from kclone.masking.preflight.topic import CheckedMasking
from kclone.masking.records.spec import rules_of
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource, SchemaStore, TargetRegistry
from kclone.model.options import Options, TopicOptions
from kclone.model.plan import ListedRecords, TopicPlan
from kclone.model.ranges import as_entries
from kclone.model.records import Part
from kclone.model.schemas import without_context
from kclone.planning.placement import key_facts, unhashed_bytes


class SourcePlanner:
    def __init__(self, servers: AnySides) -> None:
        self._servers, self._started = servers, time.time()
        self.listed: dict[str, ListedRecords] = {}

    @property
    def origin_id(self) -> str:
        """The id of the cluster that the records were first written to."""
        return self._servers.source.id

    def select(self, choice: TopicOptions, findings: Findings) -> list[str]:
        is_one_cluster = self.origin_id == self._servers.target.id
        return select_topics(choice, self._servers.source.partition_counts, is_one_cluster, findings)

    def plan_range(
        self, topic: str, is_compacted: bool, options: Options, reader: RecordSource, findings: Findings
    ) -> TopicPlan:
        source, choice, scope = self._servers.source, options.topics, options.topics.scope(topic)
        source_id, _ = source.identity(topic) or ("", 0)  # first, so that it is the id of the topic that is sampled
        if not options.writing.follow:  # which copies those records once the transaction has ended
            check_transactions(source, topic, scope, self._started, findings)
        return TopicPlan(
            topic,
            choice.target_name(topic),
            as_entries(resolve_ranges(source, reader, topic, scope, is_compacted, findings)),
            is_ranged=scope.is_ranged,
            # A moving cut-off would drop what arrived between the last increment and itself.
            since=None if options.writing.is_incremental and scope.since_moves else scope.since,
            until=scope.until,
            subset=scope.percent,
            subset_by=choice.subset_path(topic) if scope.percent < 100 else "",
            source_id=source_id,
            follows_compaction=is_compacted and scope.runs_to_the_end,
        )

    def milliseconds_to(self, now: float, topics: list[str]) -> int:
        """From the newest record of those topics. Only a restore has --from-now."""
        return 0

    def check_schemas(self, profile: TopicProfile, options: Options, findings: Findings) -> None:
        check_schemas(profile, options.masking.raw, findings)

    def with_keys(self, plan: TopicPlan, profile: TopicProfile, checked: CheckedMasking, has_copies: bool) -> TopicPlan:
        """Adds what decides the keys' partitions. If the target `has_copies`, their placement must stay."""
        count, sample = self._servers.source.partition_counts[plan.source], profile.sample
        window_bytes = profile.spec.layout[Part.KEY].window_bytes
        unhashed = plan.unhashed_bytes if has_copies else unhashed_bytes(window_bytes, count, sample)
        keys = key_facts(checked.masks_key, sample, checked.dry_run, count, unhashed)
        return replace(plan, unhashed_bytes=unhashed, keys=keys)

    def skipped(self, names: list[str], options: Options, findings: Findings) -> list[str]:
        """Those that only a glob selects, and that --unlisted mask cannot copy. They must not hold up the others."""
        named = {*options.topics.topic, *(rule.topic for rule in rules_of(options.masking))}
        errors = (item for item in findings.all if item.severity == "error")
        blocked = {item.topic for item in errors if item.code == Code.FIELD_UNLISTED.code}
        new = [name for name in names if name in blocked - named and options.masking.unlisted == "mask"]
        return new if len(new) < len(names) else []

    def check_topics(self, topics: list[TopicPlan], findings: Findings) -> None:
        """What concerns all the planned topics."""

    def owns_subject(self, target: TargetRegistry, subject: str, source_subject: str) -> bool:
        """Whether that subject of the target's registry is the source's own."""
        source = self._servers.source_registry
        assert source
        is_same_registry = source.address == target.address or (
            len(target.subjects) > 0
            and frozenset(source.subjects) == frozenset(target.subjects)
            and _ids(source, subject) == _ids(target, subject)
        )
        return is_same_registry and source_subject in source.subjects and subject == without_context(source_subject)


def _ids(registry: SchemaStore, subject: str) -> list[int]:
    return [version.id for version in registry.history(subject)]
