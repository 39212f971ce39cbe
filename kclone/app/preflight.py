"""`kclone preflight`, which is also the first step of `kclone run`."""

import dataclasses
import secrets
from dataclasses import dataclass

from kclone.app.jobs import as_export, as_restore, connect, digest_of, fingerprints_of, options_of, state_file_of
from kclone.config.inputs import check_for_run, load_secret
from kclone.config.job import Job
from kclone.errors import UsageError
from kclone.io.servers import AnySides
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.masking.choosing.erasure import ErasedIds
from kclone.masking.records.spec import rules_of
from kclone.model.findings import Findings
from kclone.model.options import Options
from kclone.model.plan import Plan
from kclone.model.ranges import Ranges
from kclone.model.report import Preflight
from kclone.planning.preflight import Secrets, make_plan
from kclone.planning.resuming import check_resume


@dataclass(frozen=True, repr=False)
class Planned:
    plan: Plan
    erased: list[ErasedIds]
    result: Preflight
    secret: bytes  # the user's, or this run's salt
    fingerprints: dict[str, str]


def preflight_job(job: Job) -> Preflight:
    """Of a restore if the job has a snapshot, and else of an export if it has a place for one."""
    job = as_restore(job) if job.snapshot else as_export(job) if job.to else job
    options, secret = load_job(job)
    with connect(job) as servers:
        return plan_job(job, options, secret, servers, state_file_of(job, servers), {}).result


def load_job(job: Job) -> tuple[Options, bytes | None]:
    """Reads the rules and the secret, so that a mistake in them is found before any server is asked."""
    check_for_run(job)
    options = options_of(job)
    if job.is_incremental and (rule := next((r for r in rules_of(options.masking) if r.shifts_to_now), None)):
        what = f"{job.rules}:{rule.line}: shift by=to-now would move each increment by another amount"
        raise UsageError(what, "Give it a number of days, or leave out --incremental and --follow.")
    return options, load_secret(job, rules_of(options.masking))


def plan_job(
    job: Job, options: Options, secret: bytes | None, servers: AnySides, file: StateFile, held_back: dict[str, Ranges]
) -> Planned:
    findings, digest = Findings(), digest_of(secret)
    fingerprints, resumed = fingerprints_of(job, options, digest, servers), file.load() if job.resumes else None
    if isinstance(servers.source, Snapshot) and job.partitioning == "auto":
        writing = dataclasses.replace(options.writing, partitioning=servers.source.manifest.partitioning)
        options = dataclasses.replace(options, writing=writing)
    if job.resumes:
        check_resume(resumed, fingerprints, options.writing, servers, findings)
    key = secret or (resumed and resumed.salt) or secrets.token_bytes(32)
    plan, erased, result = make_plan(options, servers, file.job_id, Secrets(key, digest), resumed, held_back, findings)
    return Planned(plan, erased, result, key, fingerprints)
