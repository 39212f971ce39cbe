"""`kclone preflight`, which makes steps 1 and 2 of a run and stops there."""

import dataclasses
import secrets
import tempfile
from pathlib import Path

from kclone.app.jobs import LoadedJob, as_export, as_restore, connect, digest_of, load_job, state_file_of
from kclone.app.sides import planners_for
from kclone.app.snapshot_names import named_once
from kclone.config.job import Job
from kclone.io.servers import AnySides
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.model.ranges import Ranges
from kclone.model.report import Preflight
from kclone.planning.context import Context
from kclone.planning.first_pass import first_pass
from kclone.planning.preflight import Draft, draft_plan


def preflight_job(job: Job) -> Preflight:
    """Of a restore if the job has a snapshot, and else of an export if it has a place for one."""
    job = named_once(as_restore(job)) if job.snapshot else as_export(job) if job.to else job
    loaded = load_job(job)
    with connect(job) as servers, tempfile.TemporaryDirectory() as folder:
        draft = plan_job(loaded, servers, state_file_of(job, servers), {})
        return draft.result(first_pass(draft, StateFile(Path(folder), ""), lambda *_: None, will_copy=False))


def plan_job(loaded: LoadedJob, servers: AnySides, file: StateFile, held_back: dict[str, Ranges]) -> Draft:
    job, options, resumed = loaded.job, loaded.options, file.load() if loaded.job.resumes else None
    if isinstance(servers.source, Snapshot) and job.partitioning == "auto":
        writing = dataclasses.replace(options.writing, partitioning=servers.source.manifest.partitioning)
        options = dataclasses.replace(options, writing=writing)
    secret = loaded.secret or (resumed and resumed.salt) or secrets.token_bytes(32)
    context = Context(options, servers, file, secret, digest_of(loaded.secret), resumed, held_back)
    return draft_plan(context, *planners_for(servers), job.resumes)
