"""Turns a Job into what the steps need: option groups, connections, and what identifies the job between runs."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import time
from typing import Any

import msgspec

from kclone.config.choice_flags import choices_hash, parse_erasure, parse_link, parse_where, read_erasure_list
from kclone.config.endpoint import endpoint_of
from kclone.config.inputs import check_for_run, load_secret, masking_of
from kclone.config.job import EXPORT_ONLY, FLAGS, Job
from kclone.config.schema_files import read_schema_files
from kclone.errors import UsageError
from kclone.io.registry.files import files_for
from kclone.io.servers import AnySides, Endpoint, Sides, connect_to
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.manifest import read_data, read_manifest
from kclone.io.snapshot.schemas import SnapshotSchemas
from kclone.io.state_file import StateFile
from kclone.maskers.declaration import hmac_sha256
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.paths import spellings
from kclone.model.codes import Code
from kclone.model.findings import WHOLE_VALUE
from kclone.model.options import (
    CheckOptions,
    ChoiceOptions,
    MaskingOptions,
    Options,
    TopicOptions,
    WriteOptions,
)
from kclone.model.records import Part
from kclone.model.schemas import SchemaFile


@dataclasses.dataclass(frozen=True, repr=False)
class LoadedJob:
    job: Job
    options: Options
    secret: bytes | None


def load_job(job: Job) -> LoadedJob:
    """Reads the rules and the secret, so that a mistake in them is found before any server is asked."""
    check_for_run(job)
    if not job.snapshot:  # a job file may serve a restore too
        job = dataclasses.replace(job, speed="", from_now=False)
    options = options_of(job)
    if job.is_incremental and (rule := next((r for r in rules_of(options.masking) if r.shifts_to_now), None)):
        what = f"{job.rules}:{rule.line}: shift by=to-now would move each increment by another amount"
        raise UsageError(what, "Give it a number of days, or leave out --incremental and --follow.")
    return LoadedJob(job, options, load_secret(job, rules_of(options.masking)))


def options_of(job: Job) -> Options:
    pairs = (item.partition(":") for item in job.subset_by)
    subset_by = [(topic.strip(), path.strip()) for topic, _, path in pairs]
    masking = masking_of(job)
    return Options(
        TopicOptions(job.topic, job.exclude, job.prefix, job.renamed, job.scopes(time.time()), subset_by, job.shares),
        masking,
        WriteOptions(**{name: getattr(job, name) for name in WriteOptions.__annotations__}),
        check_options(job, masking),
        _choice_options(job),
        job.binding_flags(),
    )


def check_options(job: Job, masking: MaskingOptions) -> CheckOptions:
    """A rule's comment accepts a code for the fields that the rule names, as --accept would."""
    options = CheckOptions(**{name: getattr(job, name) for name in CheckOptions.__annotations__})
    by_comment: list[str] = []
    for rule in rules_of(masking):
        for code in rule.accepted:
            keeps_topic = rule.path.text == WHOLE_VALUE and not rule.masks and code != Code.LEAK.code
            by_comment += (f"{code}:{rule.topic}:{path}" for path in ([""] if keeps_topic else spellings(rule.path)))
    return dataclasses.replace(options, accept=(*options.accept, *by_comment))


def _choice_options(job: Job) -> ChoiceOptions:
    links, where = list(map(parse_link, job.link)), [parse_where(text, time.time()) for text in job.where]
    erasures = [read_erasure_list(*parse_erasure(text)) for text in job.exclude_entities]
    written = choices_hash(links, sorted(job.where), erasures) if links or where or erasures else ""
    return ChoiceOptions(links, where, erasures, written)


def connect(job: Job) -> contextlib.AbstractContextManager[Sides[Any]]:
    """An export's target is its folder, and a restore's source is its snapshot."""
    source = _snapshot_endpoint(job.snapshot) if job.snapshot else source_endpoint(job)
    target = Endpoint(snapshot=job.to, is_private=not job.rules) if job.to else endpoint_of(job, "target")
    files = source.schema_files
    if source.manifest:
        files = (schemas := SnapshotSchemas(source.manifest)).files()
        if not schemas.needs_registry:
            target = dataclasses.replace(target, registry=None)
        elif not target.registry:
            raise UsageError(
                "--target-registry is not given", "The snapshot has schemas, which restore registers there."
            )
    elif not job.to and bool(source.registry) != bool(target.registry):
        missing = "target" if source.registry else "source"
        hint = "Give both registries (they may be the same), or neither."
        raise UsageError(f"--{missing}-registry is not given", hint)
    return connect_to(source, dataclasses.replace(target, schema_files=_under_target_names(files, job)))


def source_endpoint(job: Job) -> Endpoint:
    return dataclasses.replace(
        endpoint_of(job, "source"), schema_files=[] if job.raw else read_schema_files(job.schema)
    )


def _under_target_names(files: list[SchemaFile], job: Job) -> list[SchemaFile]:
    renamed = [
        dataclasses.replace(file, topic=new)
        for (old, new), part in itertools.product(job.renamed.items(), (Part.KEY, Part.VALUE))
        for file in files_for(files, f"{old}-{part}")
    ]
    kept = [dataclasses.replace(file, topic=job.prefix + file.topic) for file in files if file.topic not in job.renamed]
    return renamed + kept


def _snapshot_endpoint(location: str) -> Endpoint:
    manifest = read_manifest(folder := SnapshotFolder(location))
    for file in (file for topic in manifest.topics for file in topic.files):
        read_data(folder, file)
    return Endpoint(snapshot=folder.address, manifest=manifest)


def state_file_of(job: Job, servers: AnySides) -> StateFile:
    """Two runs are of the same job if they have the same clusters, topics and target names."""
    names = sorted(job.topic), sorted(job.exclude), job.prefix, sorted(job.renamed.items())
    job_id = hashlib.sha256(msgspec.json.encode((servers.check_connections(), *names))).hexdigest()[:16]
    return StateFile(job.state_dir, job_id)


def digest_of(secret: bytes | None) -> str:
    """Slow to compute, so that a state file or a position is no help in guessing a weak secret."""
    return hashlib.pbkdf2_hmac("sha256", hmac_sha256(secret)(b"\xfe"), b"state", 20_000).hex()[:16] if secret else ""


@functools.cache
def id_of_secret(secret: bytes) -> str:
    """For reports, which more people see. It is slower still, and so short that many secrets have the same."""
    return hashlib.scrypt(secret, salt=b"kclone secret id", n=2**15, r=8, p=1, maxmem=64 << 20, dklen=4).hex()


def as_export(job: Job) -> Job:
    """A job file may also have the target's settings, which an export does not use."""
    if not job.to:
        raise UsageError(
            "the snapshot's place is not given", "Give --to with a folder, or a URL such as s3://bucket/folder."
        )
    if job.if_exists == "append":
        raise UsageError("nothing can be appended to a snapshot", "Give --if-exists replace, or another folder.")
    return dataclasses.replace(job, snapshot="", tombstone_missing=False, on_leak="", exactly_once=False)


def as_restore(job: Job) -> Job:
    """A job file may also have the export's settings. The snapshot is already masked and cut by those."""
    if not job.snapshot:
        raise UsageError("no snapshot is given", "Name its folder or URL.")
    if job.speed and job.spark:
        raise UsageError("--speed sends all records from one process", "Leave out --spark.")
    defaults: dict[str, Any] = {name: FLAGS[name].default for name in EXPORT_ONLY}
    defaults |= {"to": "", "secret": None, "topics": {}, "no_masking": True}
    return dataclasses.replace(job, **defaults)
