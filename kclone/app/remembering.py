"""Makes verify's verdict last: in the state folder, in the position of --incremental, and in a snapshot."""

import dataclasses

from kclone.clone.incremental import mark_positions
from kclone.io.servers import AnySides, has_cluster
from kclone.io.snapshot.manifest import write_manifest
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.io.unsound_files import UnsoundFiles
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Finding
from kclone.model.report import Report
from kclone.model.unsound import Problem, Unsound
from kclone.planning.earlier_problems import is_on_target

_MOST_PROBLEMS = 10  # a position has little room
_LONGEST_PATH = 200


def remember_problems(report: Report, problems: list[Finding], servers: AnySides, file: StateFile) -> None:
    """Without --incremental a later run does not build on this copy, so only clear data is worth remembering."""
    clear_data = report.verification.clear_data if report.verification else []
    files, marks = UnsoundFiles(file.path.parent, servers.target.id), {}
    for copied in report.topics:
        if any(item.topic == copied.source for item in clear_data):
            files.write(copied.target, _unsound(report, copied, clear_data, servers))
        if copied.target_state == "removed" or any(item.topic == copied.source for item in problems):
            marks[copied.target] = _unsound(report, copied, problems, servers)
    if marks and report.incremental and has_cluster(servers):
        mark_positions(marks, servers)


def forget_problems(report: Report, servers: AnySides, file: StateFile) -> None:
    """Once a run has copied. Preflight has let it start, so all that no longer is on the target has been settled."""
    files = UnsoundFiles(file.path.parent, servers.target.id)
    for name in (copied.target for copied in report.topics):
        if (earlier := files.read(name)) and not is_on_target(earlier, name, servers):
            files.write(name, None)


def mark_snapshot(report: Report, snapshot: Snapshot) -> None:
    """A restore then refuses it, until a later verify passes."""
    found, stored = report.verification, snapshot.manifest.verification
    if found and (found.clear_data or (found.ok and stored and not stored.ok)):
        write_manifest(snapshot.folder, dataclasses.replace(snapshot.manifest, verification=found))


def _unsound(report: Report, copied: CopiedTopic, found: list[Finding], servers: AnySides) -> Unsound:
    assert report.preflight
    own = (item for item in found if item.topic == copied.source)
    problems = list(dict.fromkeys(Problem(item.code, item.path[:_LONGEST_PATH]) for item in own))
    target_id, _ = (has_cluster(servers) and servers.target.identity(copied.target)) or ("", 0)
    ends = {span.partition: span.end for span in copied.target_ranges}
    is_removed = copied.target_state == "removed"
    return Unsound(problems[:_MOST_PROBLEMS], report.preflight.rules_hash, target_id, ends, is_removed)
