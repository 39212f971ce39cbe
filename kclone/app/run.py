"""One run, in six steps. `run`, `export` and `restore` call it, and --follow is a loop round it.

"One run" in docs/architecture.md has the same numbers.
"""

from kclone.app.jobs import LoadedJob, state_file_of
from kclone.app.preflight import plan_job
from kclone.app.remembering import forget_problems, remember_problems
from kclone.app.reporting import Run
from kclone.app.sides import progress_and_target
from kclone.app.verify import verify_report
from kclone.audit.read_back import read_back
from kclone.clone.follow import Following
from kclone.clone.runner import TaskRunner
from kclone.clone.watcher import Watcher
from kclone.io.servers import AnySides
from kclone.model.codes import CLEAR_DATA
from kclone.planning.first_pass import first_pass
from kclone.report.files import write_unfinished


def run_once(loaded: LoadedJob, servers: AnySides, run: Run, watcher: Watcher, following: Following | None) -> None:
    """Notes in `run` what each step finds. It raises Stopped after a signal, and KcloneError after a failure."""
    job, options, file = loaded.job, loaded.options, state_file_of(loaded.job, servers)
    with file.locked():
        # 1. Plan: preflight, on the schemas and a sample.
        draft = plan_job(loaded, servers, file, following.held_back if following else {})

        # 2. First pass: choose among all the records, and have the guard check them. From here on the plan is frozen.
        plan = first_pass(draft, file, watcher.first_pass(), will_copy=True)
        preflight, is_first_plan = draft.result(plan), not run.preflight
        run.note_plan(preflight, loaded.secret if job.report or job.format == "json" else None)
        watcher.planned(preflight)
        if not preflight.ok or (is_first_plan and job.needs_confirming and not watcher.confirms(preflight)):
            run.is_blocked = True
            if not draft.context.resumed:
                file.verdicts(plan.choices.id).path.unlink(missing_ok=True)
            return

        # 3. Prepare: register the schemas, then create, lock and empty the target's topics.
        progress, target = progress_and_target(draft, plan, run.started)
        runner = TaskRunner(progress, draft.context.secret, servers, watcher, run.findings)

        def begin() -> None:
            watcher.defers_signals = True  # the run can now be resumed, so a signal waits for a checkpoint
            progress.begin_attempt()
            run.progress = progress
            write_unfinished(job.report, None if following else job.metrics, run.report())

        with target.prepared(begin, runner.tracker.fail, run.findings) as destinations:
            # 4. Copy: mask, check and write every record, with checkpoints. Raises Halted if the guard refuses one.
            if following:
                following.copy(runner, destinations, servers)
            else:
                runner.copy_all(destinations)

            # 5. Read back: count the target's records, and end the copy with its tombstones. Then compare the digests,
            # and with --verify the records of both sides.
            if not target.check_copy(run.findings):
                run.is_blocked = True
                return
            run.is_copied, watcher.defers_signals = True, False
            if progress.state.digests or job.verify:
                sides = target.for_reading(run.report())
                read_back(plan, progress.state, destinations, sides, run.findings)
                if job.verify:
                    run.verification = verify_report(run.report(), options, loaded.secret, sides, file)
            watcher.defers_signals = True

            # 6. Publish the groups, the position or the manifest. A copy that failed step 5 is withdrawn instead, and
            # its verdict is stored for later runs, with the position under --incremental.
            forget_problems(run.report(), options, servers, file)  # of earlier runs, if their records have gone
            if problems := run.report().problems:
                run.failure = target.withdraw(job.removes_leaks and any(it.code in CLEAR_DATA for it in problems))
                remember_problems(run.report(), problems, options, servers, file)
            else:
                run.snapshot = target.publish(run.report()) or run.snapshot
