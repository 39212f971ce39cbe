"""`kclone verify`, which is also the last step of `kclone run --verify`."""

import dataclasses
from pathlib import Path

import msgspec

from kclone.app.jobs import as_export, as_restore, connect, options_of
from kclone.audit.verify import verify_copy
from kclone.config.choices import read_erasure_list
from kclone.config.files import read_bytes
from kclone.config.job import Job
from kclone.errors import UsageError
from kclone.io.servers import ReadableSides
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.manifest import read_manifest
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.limits import MAX_REPORT_BYTES
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.rule import hash_of
from kclone.model.choices import Erasure, ErasureList
from kclone.model.options import Options
from kclone.model.report import FORMAT_VERSION, Report
from kclone.report.files import check_writable, write_outputs


def verify_job(job: Job, file: Path) -> Report:
    check_writable(job.report, job.metrics)
    report = load_report(file)
    if report.preflight and job.partitioning == "keep":  # the first release's reports do not have it
        report.preflight.partitioning = "keep"
    assert report.preflight
    if report.kind != "run" and not report.snapshot:
        raise UsageError(f"the export in {file} wrote no snapshot, so there is nothing to verify", "Export again.")
    names = tuple(f"{topic.source}={topic.target}" for topic in report.preflight.topics)  # for --schema
    job = dataclasses.replace(job, rename=names)
    sides = dataclasses.replace(job, to="", snapshot="")
    if report.snapshot:
        location = report.snapshot.location
        sides = (
            as_restore(dataclasses.replace(job, snapshot=location))
            if report.kind == "restore"
            else as_export(dataclasses.replace(job, to=location))
        )
    with connect(sides) as servers:
        if isinstance(servers.target, SnapshotFolder):
            servers = servers.reading(read_manifest(servers.target))
        for side in (servers.source, servers.target):
            if isinstance(side, Snapshot) and side.summary != report.snapshot:
                raise UsageError(f"{side.address} holds another snapshot by now", "Verify the newest export's report.")
        verify_report(report, options_of(sides), servers, StateFile(job.state_dir, ""))
    write_outputs(job.report, job.metrics, report)
    return report


def verify_report(report: Report, options: Options, servers: ReadableSides, file: StateFile) -> None:
    """Adds the verification to the report, and sets its status and exit code."""
    plan = report.preflight
    assert plan
    if servers.check_connections() != (plan.source_cluster_id, plan.target_cluster_id):
        raise UsageError("these are not the clusters of the report's run", "Give the run's flags or job file.")
    if hash_of(rules_of(options.masking)) != plan.rules_hash:
        hint = f"Give --rules {plan.rules_file} as it was then." if plan.rules_file else "Leave out --rules."
        raise UsageError("these are not the rules of the report's run", hint)
    masking = dataclasses.replace(options.masking, unlisted=plan.unlisted, days_to_now=plan.days_to_now)
    lists = [_list_of(erasure, options.choices.erasures) for erasure in plan.choices.erasures]
    chosen = file.verdicts(plan.choices.id)
    report.verification = verify_copy(report, plan, masking, options.checks, lists, chosen, servers)
    report.conclude()


def _list_of(erasure: Erasure, given: list[ErasureList]) -> ErasureList:
    listed = next((item for item in given if item.sha256 == erasure.sha256), None)
    listed = listed or read_erasure_list(erasure.end, Path(erasure.file))
    if listed.sha256 != erasure.sha256:
        raise UsageError(
            f"{erasure.file} has changed since the run", "Give --exclude-entities with the list as it was."
        )
    return dataclasses.replace(listed, end=erasure.end)


def load_report(path: Path) -> Report:
    try:
        report = msgspec.json.decode(
            read_bytes(path, "report", MAX_REPORT_BYTES).removeprefix(b"\xef\xbb\xbf"), type=Report
        )
    except (msgspec.DecodeError, RecursionError):
        raise UsageError(
            f"{path} is not the JSON report of a run", "Write one with kclone run --report run.json."
        ) from None
    if report.version > FORMAT_VERSION:
        raise UsageError(f"{path} is from a later kclone", "Upgrade kclone.")
    if not report.preflight or not report.copy_finished:
        raise UsageError(f"the run in {path} did not finish, so there is nothing to verify", "Resume it first.")
    return report
