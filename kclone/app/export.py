"""`kclone export`: preflight, the data files, verify, and only then the manifest."""

import dataclasses
import functools

from kclone.app.jobs import as_export, connect
from kclone.app.preflight import load_job
from kclone.app.steps import planned_run, reported
from kclone.app.verify import verify_report
from kclone.clone.export import Export
from kclone.clone.watcher import Watcher
from kclone.config.job import Job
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
        manifest = export.write_data(report, functools.partial(write_unfinished, job.report))
        if job.verify:
            verify_report(report, options, servers.reading(manifest), run.file)
        if report.verification and not report.verification.ok:
            export.discard(report)
            return
        manifest = dataclasses.replace(manifest, verification=report.verification)
        export.publish(manifest, report)
        report.conclude()
