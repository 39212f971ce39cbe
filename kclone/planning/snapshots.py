"""The checks that only an export or a restore needs."""

import dataclasses
from pathlib import Path

from kclone.errors import UsageError
from kclone.io.kafka.target import TargetCluster
from kclone.io.snapshot.folder import MANIFEST, SnapshotFolder
from kclone.io.snapshot.source import Snapshot
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.plan import TopicPlan


def check_folder(folder: SnapshotFolder, if_exists: str, findings: Findings) -> None:
    if folder.is_local and Path(folder.address).is_file():
        raise UsageError(f"--to {folder.address} is a file", "Name a folder; kclone creates it.")
    if folder.size(MANIFEST) is not None and if_exists != "replace":
        findings.add(Code.SNAPSHOT_EXISTS, f"{folder.address} already holds a snapshot")


def stored_plan(snapshot: Snapshot, topic: str, target: str) -> TopicPlan:
    stored = snapshot.topics[topic]
    return TopicPlan(
        topic,
        target,
        stored.ranges,
        source_id=snapshot.manifest.id,
        unhashed_bytes=stored.unhashed_bytes,
        layout=stored.layout,
        keys=stored.keys,
    )


def check_origin(snapshot: Snapshot, target: TargetCluster, topics: list[TopicPlan], findings: Findings) -> None:
    originals = {topic.source for topic in snapshot.manifest.topics}
    for topic in topics if snapshot.manifest.source_cluster_id == target.id else ():
        if topic.target in originals:
            message = f"the target is the cluster that the snapshot came from, and {topic.target} is a source topic"
            findings.about(topic.source).add(Code.SAME_TOPIC, message)


def report_export_findings(snapshot: Snapshot, topics: list[str], findings: Findings) -> None:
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
