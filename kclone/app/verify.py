"""`kclone verify`, which is also a part of step 5 of `kclone run --verify`."""

import dataclasses
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from kclone.app.jobs import as_export, as_restore, connect, options_of
from kclone.app.remembering import mark_snapshot, remember_problems
from kclone.audit.links_and_erasure import GivenChoices, changed_list
from kclone.audit.verify import verify_copy
from kclone.config.choice_flags import read_erasure_list
from kclone.config.files import read_bytes
from kclone.config.inputs import read_secret
from kclone.config.job import Job
from kclone.errors import KcloneError, UsageError, printable
from kclone.io.servers import ReadableSides
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.manifest import read_manifest
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.io.upgrades import upgrade_report
from kclone.limits import MAX_REPORT_BYTES
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.rule import hash_of
from kclone.model.choices import HIDDEN, Erasure, ErasureList
from kclone.model.options import Options
from kclone.model.report import FORMAT_VERSION, Failure, Report, Verification
from kclone.report.files import check_writable, write_outputs


def verify_job(job: Job, file: Path) -> Report:
    check_writable(job.report, job.metrics)
    report = load_report(file)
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
            if isinstance(side, Snapshot) and (not report.snapshot or side.summary.id != report.snapshot.id):
                raise UsageError(f"{side.address} holds another snapshot by now", "Verify the newest export's report.")
        # An auditor may have the job file and not the secret, which only widens the search for erased ids.
        has_secret = report.preflight.choices.erasures and (not job.secret_file or job.secret_file.exists())
        options, state = options_of(sides), StateFile(job.state_dir, "")
        options.checks.mark_accepted(report.preflight.findings)
        _check_same_run(report, options, servers)
        upgrade_report(report, options, servers)
        report.verification = verify_report(report, options, read_secret(job) if has_secret else None, servers, state)
        report.conclude()
        try:
            # Any other problem may only mean that the report is old.
            if report.verification.clear_data:
                remember_problems(report, report.verification.clear_data, options, servers, state)
            if isinstance(servers.target, Snapshot):
                mark_snapshot(report, servers.target)
        except (KcloneError, OSError) as error:
            failure = printable(error)
            report.error = Failure(f"later runs will not know of this verdict: {failure.message}", failure.hint)
    write_outputs(job.report, job.metrics, report)
    return report


def _check_same_run(report: Report, options: Options, servers: ReadableSides) -> None:
    plan = report.preflight
    assert plan
    if servers.check_connections() != (plan.source_cluster_id, plan.target_cluster_id):
        raise UsageError("these are not the clusters of the report's run", "Give the run's flags or job file.")
    if hash_of(rules_of(options.masking)) != plan.rules_hash:
        hint = f"Give --rules {plan.rules_file} as it was then." if plan.rules_file else "Leave out --rules."
        raise UsageError("these are not the rules of the report's run", hint)


def verify_report(
    report: Report, options: Options, secret: bytes | None, servers: ReadableSides, file: StateFile
) -> Verification:
    plan = report.preflight
    assert plan
    masking = dataclasses.replace(options.masking, unlisted=plan.unlisted, days_to_now=plan.days_to_now)
    masking = dataclasses.replace(masking, moved_by=plan.moved_by, is_restamped=plan.is_restamped)
    chosen = file.verdicts(plan.choices.id)
    digests = chosen.digests() or [erasure.sha256 for erasure in plan.choices.erasures]
    lists = [_list_of(*pair, options.choices.erasures) for pair in zip(plan.choices.erasures, digests, strict=True)]
    where = {topic: _conditions(topic, shown, options.choices.where) for topic, shown in plan.choices.where.items()}
    given = GivenChoices(where, lists, secret if plan.stable_pseudonyms else None)
    has_placed_keys = report.kind != "export"  # a restore does that
    return verify_copy(report, plan, masking, options.checks, given, chosen, servers, has_placed_keys)


def _list_of(erasure: Erasure, sha256: str, given: list[ErasureList]) -> ErasureList:
    """`sha256` is empty for a short list whose run's state folder is gone."""
    for_its_field = (
        it for it in given if it.end.paths == erasure.end.paths and fnmatchcase(erasure.end.topic, it.end.topic)
    )
    listed = next((item for item in (given if sha256 else for_its_field) if sha256 in ("", item.sha256)), None)
    listed = listed or read_erasure_list(erasure.end, Path(erasure.file))
    if sha256 not in ("", listed.sha256):
        raise changed_list(erasure.file)
    return dataclasses.replace(listed, end=erasure.end)


def _conditions(topic: str, shown: Sequence[str], given: list[tuple[str, str]]) -> list[str]:
    """A report hides the values of a masked field, so those come from the job."""
    its = [condition for pattern, condition in given if fnmatchcase(topic, pattern)]
    found = []
    for text in shown:
        if text.endswith(HIDDEN):
            if not (hidden := [item for item in its if item.startswith(text.removesuffix(HIDDEN))]):
                raise UsageError(f"the report hides the values of --where {topic}:{text}", "Give the run's --where.")
            found += hidden
        else:
            found.append(text)
    return found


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
