"""`kclone preflight`, which is also the first step of `kclone run`."""

import dataclasses
import secrets
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kclone.app.jobs import as_export, as_restore, connect, digest_of, fingerprints_of, options_of, state_file_of
from kclone.app.snapshot_names import named_once
from kclone.config.inputs import check_for_run, load_secret
from kclone.config.job import Job
from kclone.errors import UsageError
from kclone.io.servers import AnySides
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.masking.records.spec import rules_of
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import Options
from kclone.model.plan import Plan
from kclone.model.ranges import Ranges
from kclone.model.report import Preflight
from kclone.planning.first_pass import FirstPass
from kclone.planning.preflight import Secrets, make_plan
from kclone.planning.resuming import check_resume

_MOST_PREFLIGHT_OFFSETS = 200_000  # a few seconds' worth


@dataclass(frozen=True, repr=False)
class Planned:
    plan: Plan
    entities: dict[str, int]  # by topic, how many live keys the first pass chose
    result: Preflight
    secret: bytes  # the user's, or this run's salt
    fingerprints: dict[str, str]


def preflight_job(job: Job) -> Preflight:
    """Of a restore if the job has a snapshot, and else of an export if it has a place for one."""
    job = named_once(as_restore(job)) if job.snapshot else as_export(job) if job.to else job
    options, secret = load_job(job)
    with connect(job) as servers, tempfile.TemporaryDirectory() as folder:
        file, scratch = state_file_of(job, servers), StateFile(Path(folder), "")
        return plan_job(job, options, secret, servers, file, {}, scratch=scratch).result


def load_job(job: Job) -> tuple[Options, bytes | None]:
    """Reads the rules and the secret, so that a mistake in them is found before any server is asked."""
    check_for_run(job)
    options = options_of(job)
    if job.is_incremental and (rule := next((r for r in rules_of(options.masking) if r.shifts_to_now), None)):
        what = f"{job.rules}:{rule.line}: shift by=to-now would move each increment by another amount"
        raise UsageError(what, "Give it a number of days, or leave out --incremental and --follow.")
    return options, load_secret(job, rules_of(options.masking))


def plan_job(
    job: Job,
    options: Options,
    secret: bytes | None,
    servers: AnySides,
    file: StateFile,
    held_back: dict[str, Ranges],
    on_progress: Callable[[int, int], object] = max,
    scratch: StateFile | None = None,
) -> Planned:
    """The plan, and the first pass. If no run will follow, `scratch` takes the chosen offsets."""
    findings, digest = Findings(), digest_of(secret)
    fingerprints, resumed = fingerprints_of(job, options, digest, servers), file.load() if job.resumes else None
    if isinstance(servers.source, Snapshot) and job.partitioning == "auto":
        writing = dataclasses.replace(options.writing, partitioning=servers.source.manifest.partitioning)
        options = dataclasses.replace(options, writing=writing)
    if job.resumes:
        check_resume(resumed, fingerprints, options.writing, servers, findings)
    key = secret or (resumed and resumed.salt) or secrets.token_bytes(32)
    plan, inputs, result = make_plan(options, servers, file, Secrets(key, digest), resumed, held_back, findings)
    if resumed or any(item.level == "error" for item in findings.all):
        return Planned(plan, resumed.entities if resumed else {}, result, key, fingerprints)
    first_pass = FirstPass(plan, inputs, servers, on_progress)
    if (scratch or not result.ok) and first_pass.size > _MOST_PREFLIGHT_OFFSETS:
        findings.add(Code.FIRST_PASS_PENDING)
    else:
        first_pass.run(key, bool(secret), (scratch or file).verdicts, findings)
        result.ok = not options.checks.blocks(findings.all)
    return Planned(first_pass.plan, first_pass.entities, result, key, fingerprints)
