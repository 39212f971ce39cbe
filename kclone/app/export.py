"""`kclone export`: preflight, the data files, verify, and only then the manifest."""

import dataclasses
import functools

from kclone.app.jobs import as_export, connect
from kclone.app.preflight import load_job
from kclone.app.remembering import forget_problems, remember_problems
from kclone.app.steps import planned_run, reported
from kclone.app.verify import verify_report
from kclone.clone.export import Export
from kclone.clone.watcher import Watcher
from kclone.config.job import Job
from kclone.model.codes import Code
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Findings
from kclone.model.report import Report
from kclone.report.files import write_unfinished


def export_job(job: Job, watcher: Watcher) -> Report:
    return reported(job, "export", lambda report: _export(as_export(job), report, watcher))


def _export(job: Job, report: Report, watcher: Watcher) -> None:
    options, secret = load_job(job)
    with connect(job) as servers, planned_run(job, options, secret, servers, report, watcher) as run:
        if not run:
            return
        export = Export(run.plan, run.secret, run.state, run.file, servers, watcher)
        with export.writing(report, functools.partial(write_unfinished, job.report, job.metrics)) as manifest:
            if short := export.mostly_missed():
                export.discard(report, "untouched")
                _refuse(short, report)
                return
            if job.verify:
                verify_report(report, options, secret, servers.reading(manifest), run.file)
            forget_problems(report, options, servers, run.file)
            if report.verification and not report.verification.ok:
                export.discard(report, "removed")
                remember_problems(report, [], options, servers, run.file)
                return
            export.publish(dataclasses.replace(manifest, verification=report.verification), report)
            report.conclude()


def _refuse(topics: list[CopiedTopic], report: Report) -> None:
    for copied in topics:
        message = f"{copied.missed:,} records were left out and {copied.copied:,} copied, so the old snapshot stays"
        Findings(copied.source, report.findings).add(Code.REPLACE_INCOMPLETE, message)
    report.status, report.exit_code = "blocked", 3
