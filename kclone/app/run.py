"""One run, in six steps. `run`, `export` and `restore` call it, and --follow is a loop round it.

"One run" in docs/architecture.md has the same numbers.
"""

from kclone.app.jobs import LoadedJob, state_file_of
from kclone.app.preflight import plan_job
from kclone.app.remembering import forget_problems, remember_problems
from kclone.app.reporting import Run
from kclone.app.sides import progress_and_target
from kclone.app.verify import verify_report
from kclone.clone.follow import Following
from kclone.clone.runner import TaskRunner
from kclone.clone.watcher import Watcher
from kclone.io.servers import AnySides
from kclone.planning.first_pass import first_pass
from kclone.report.files import write_unfinished


def run_once(loaded: LoadedJob, servers: AnySides, run: Run, watcher: Watcher, following: Following | None) -> None:
    """Notes in `run` what each step finds. It raises Stopped after a signal, and KcloneError after a failure."""
    job, options, file = loaded.job, loaded.options, state_file_of(loaded.job, servers)
    with file.locked():
        # 1. Plan: preflight, on the schemas and a sample.
        draft = plan_job(loaded, servers, file, following.held_back if following else {})

        # 2. First pass: decide on every record. From here on the plan is frozen.
        plan = first_pass(draft, file, watcher.first_pass(), will_copy=True)
        preflight, is_first_plan = draft.result(plan), not run.preflight
        run.note_plan(preflight)
        watcher.planned(preflight)
        if not preflight.ok or (is_first_plan and job.needs_confirming and not watcher.confirms(preflight)):
            run.is_blocked = True
            if not draft.context.resumed:
                file.verdicts(plan.choices.id).path.unlink(missing_ok=True)
            return

        # 3. Prepare: register the schemas, then create, lock and empty the target's topics.
        progress, target = progress_and_target(draft, plan, run.started)
        runner = TaskRunner(progress, draft.context.secret, servers, watcher)

        def begin() -> None:
            watcher.defers_signals = True  # the run can now be resumed, so a signal waits for a checkpoint
            progress.begin_attempt()
            run.progress = progress
            write_unfinished(job.report, None if following else job.metrics, run.report())

        with target.prepared(begin, runner.tracker.fail, run.findings) as destinations:
            # 4. Copy: mask and write every record, with checkpoints.
            if following:
                following.copy(runner, destinations, servers)
            else:
                runner.copy_all(destinations)

            # 5. Read back: ask the target whether it holds what was written, and with --verify compare the records.
            if not target.check_copy(run.findings):
                run.is_blocked = True
                return
            run.is_copied = True
            if job.verify:
                watcher.defers_signals = False
                report = run.report()
                run.verification = verify_report(report, options, loaded.secret, target.for_reading(report), file)
                watcher.defers_signals = True

            # 6. Publish the groups, the position or the manifest, but only for a copy that has passed.
            forget_problems(run.report(), options, servers, file)
            if run.verification and not run.verification.ok:
                run.failure = target.withdraw(job.removes_leaks and bool(run.verification.clear_data))
                remember_problems(run.report(), run.verification.problems, options, servers, file)
            else:
                run.snapshot = target.publish(run.report()) or run.snapshot
