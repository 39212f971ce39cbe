"""Picks the classes for a job's source and target. The steps themselves never ask whether a side is a snapshot."""

from typing import cast

from kclone.clone.cluster_target import ClusterTarget
from kclone.clone.incremental import PositionStore
from kclone.clone.progress_store import ProgressStore, new_state, resumed_state
from kclone.clone.snapshot_target import SnapshotTarget
from kclone.clone.target import Target
from kclone.io.servers import AnySides, Sides, has_cluster
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.source import Snapshot
from kclone.model.plan import Plan
from kclone.planning.cluster_target import ClusterPlanner
from kclone.planning.preflight import Draft
from kclone.planning.snapshots import FolderPlanner, SnapshotPlanner
from kclone.planning.source import SourcePlanner
from kclone.planning.target import TargetPlanner


def planners_for(servers: AnySides) -> tuple[SourcePlanner, TargetPlanner]:
    origin = servers.source
    source = SnapshotPlanner(servers, origin) if isinstance(origin, Snapshot) else SourcePlanner(servers)
    if has_cluster(servers):
        return source, ClusterPlanner(servers, source)
    return source, FolderPlanner(cast(SnapshotFolder, servers.target))


def progress_and_target(draft: Draft, plan: Plan, started: str) -> tuple[ProgressStore, Target]:
    context, servers, file = draft.context, draft.context.servers, draft.context.file
    saved, salt = context.resumed or file.load(), None if context.secret_digest else context.secret
    state = (
        resumed_state(plan, context.resumed)
        if context.resumed
        else new_state(plan, saved, started, salt, draft.fingerprint)
    )
    state.accepted = [item for item in draft.findings.all if item.risk and item.accepted]
    kept = plan, state, file, len(saved.units) if saved else 0
    if not has_cluster(servers):
        return (store := ProgressStore(*kept)), SnapshotTarget(store, cast(Sides[SnapshotFolder], servers))
    store = PositionStore(*kept, servers) if plan.writing.is_incremental else ProgressStore(*kept)
    return store, ClusterTarget(store, context.secret, servers)
