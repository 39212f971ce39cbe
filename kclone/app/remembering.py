"""Makes the verdict of step 5 last: in the state folder, in the position of --incremental, and in a snapshot."""

import dataclasses
import hashlib

from kclone.clone.incremental import mark_positions
from kclone.io.servers import AnySides, has_cluster
from kclone.io.snapshot.manifest import write_manifest
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.io.unsound_files import UnsoundFiles
from kclone.model.codes import CLEAR_DATA
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Finding
from kclone.model.options import Options
from kclone.model.report import Report
from kclone.model.unsound import Problem, Unsound
from kclone.planning.cluster_target import is_on_target

_MOST_PROBLEMS = 10  # a position has little room
_LONGEST_PATH = 200


def remember_problems(
    report: Report, problems: list[Finding], options: Options, servers: AnySides, file: StateFile
) -> None:
    """Without --incremental a later run does not build on this copy, so only clear data is worth remembering."""
    clear_data = report.verification.clear_data if report.verification else []
    (sources, targets), marks = _files(servers, file), {}
    for copied in report.topics:
        if any(item.topic == copied.source for item in clear_data):
            found = _unsound(report, copied, clear_data, servers)
            targets.write(copied.target, found)
            sources.write(copied.source, dataclasses.replace(found, scope=_scope(copied.source, options)))
        if copied.target_state == "removed" or any(item.topic == copied.source for item in problems):
            marks[copied.target] = _unsound(report, copied, problems, servers)
    if marks and report.incremental and has_cluster(servers):
        mark_positions(marks, servers)


def forget_problems(report: Report, options: Options, servers: AnySides, file: StateFile) -> None:
    """Those that are no longer on the target, and those that this run's verify has looked for and not found."""
    sources, targets = _files(servers, file)
    for name in (copied.target for copied in report.topics):
        if (earlier := targets.read(name)) and not (
            has_cluster(servers) and is_on_target(earlier, name, servers.target)
        ):
            targets.write(name, None)
    plan, verified = report.preflight, report.verification
    if not (plan and plan.rules_file and verified and verified.ok):
        return
    for planned in plan.topics:
        topic = planned.source
        is_whole = not (planned.is_ranged or planned.subset < 100 or topic in plan.choices.order)
        is_accepted = any(item.topic == topic and item.code in CLEAR_DATA for item in verified.warnings)
        if (earlier := sources.read(topic)) and not (planned.continues or is_accepted):
            sources.write(topic, None if is_whole or earlier.scope == _scope(topic, options) else earlier)


def _files(servers: AnySides, file: StateFile) -> tuple[UnsoundFiles, UnsoundFiles]:
    folder = file.path.parent
    return UnsoundFiles(folder, "source", servers.source.id), UnsoundFiles(folder, "target", servers.target.id)


def _scope(topic: str, options: Options) -> str:
    facts = options.topics.scope(topic).written, options.topics.subset_path(topic), options.choices.written
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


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
