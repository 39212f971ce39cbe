"""What planning does differently for an export's folder, and for a restore's snapshot."""

import dataclasses
from pathlib import Path

from kclone.errors import UsageError
from kclone.io.discovery.topics import select_topics
from kclone.io.servers import AnySides
from kclone.io.snapshot.folder import MANIFEST, SnapshotFolder
from kclone.io.snapshot.source import Snapshot
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.preflight.topic import CheckedMasking
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource, TargetRegistry
from kclone.model.options import Options, TopicOptions
from kclone.model.plan import ListedRecords, TopicPlan
from kclone.planning.context import Context
from kclone.planning.source import SourcePlanner
from kclone.planning.target import TargetPlanner


class FolderPlanner(TargetPlanner):
    def __init__(self, folder: SnapshotFolder) -> None:
        self._folder = folder

    def check_job(self, context: Context, findings: Findings) -> None:
        folder = self._folder
        if folder.is_local and Path(folder.address).is_file():
            raise UsageError(f"--to {folder.address} is a file", "Name a folder; kclone creates it.")
        if not context.resumed and folder.size(MANIFEST) is not None and context.options.writing.if_exists != "replace":
            findings.add(Code.SNAPSHOT_EXISTS, f"{folder.address} already holds a snapshot")


class SnapshotPlanner(SourcePlanner):
    """The export has already checked the schemas, and has stored what it saw of the keys."""

    def __init__(self, servers: AnySides, snapshot: Snapshot) -> None:
        super().__init__(servers)
        self._snapshot, self._manifest = snapshot, snapshot.manifest
        self.listed = {topic.name: ListedRecords(topic.records, topic.missed) for topic in snapshot.manifest.topics}

    @property
    def origin_id(self) -> str:
        return self._manifest.source_cluster_id

    def select(self, choice: TopicOptions, findings: Findings) -> list[str]:
        return select_topics(choice, self._snapshot.partition_counts, False, findings, is_snapshot=True)

    def plan_range(
        self, topic: str, is_compacted: bool, options: Options, reader: RecordSource, findings: Findings
    ) -> TopicPlan:
        stored = self._snapshot.topics[topic]
        plan = TopicPlan(topic, options.topics.target_name(topic), stored.ranges, source_id=self._manifest.id)
        return dataclasses.replace(plan, unhashed_bytes=stored.unhashed_bytes, layout=stored.layout, keys=stored.keys)

    def milliseconds_to(self, now: float, topics: list[str]) -> int:
        newest = self._snapshot.newest(topics)
        return int(now * 1000) - newest if newest > 0 else 0

    def check_schemas(self, profile: TopicProfile, options: Options, findings: Findings) -> None:
        pass

    def with_keys(self, plan: TopicPlan, profile: TopicProfile, checked: CheckedMasking, has_copies: bool) -> TopicPlan:
        return plan

    def skipped(self, names: list[str], options: Options, findings: Findings) -> list[str]:
        return select_topics(options.topics, self._manifest.skipped, False, Findings())

    def check_topics(self, topics: list[TopicPlan], findings: Findings) -> None:
        _report_export_findings(self._snapshot, [topic.source for topic in topics], findings)
        originals = {topic.source for topic in self._manifest.topics}
        for topic in topics:
            if self.origin_id == self._servers.target.id and topic.target in originals:
                message = f"the target is the cluster that the snapshot came from, and {topic.target} is a source topic"
                findings.about(topic.source).add(Code.SAME_TOPIC, message)

    def owns_subject(self, target: TargetRegistry, subject: str, source_subject: str) -> bool:
        return self._manifest.source_registry == target.address and subject in self._manifest.source_subjects


def _report_export_findings(snapshot: Snapshot, topics: list[str], findings: Findings) -> None:
    """The risks that its export accepted, and any leak that verify has found in it since."""
    manifest, verified = snapshot.manifest, snapshot.manifest.verification
    names: dict[str | None, str | None] = {
        topic.source: topic.name for topic in manifest.topics if topic.name in topics
    }
    for item in (*manifest.accepted, *((*verified.warnings, *verified.problems) if verified else ())):
        if (item.topic is None or item.topic in names) and (item.risk or item.severity == "error"):
            origin = "when the snapshot was exported" if item.accepted else "found in the snapshot by verify"
            hint = "" if item.accepted else "mend the rules, and export again"
            again = dataclasses.replace(item, topic=names.get(item.topic), line=None, positions=[], lines_to_add=())
            again.message, again.hint = f"{item.message} ({origin})", hint
            findings.all.append(again)
