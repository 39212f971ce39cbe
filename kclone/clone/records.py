"""Copies a plan's records, whatever they go to."""

import dataclasses
import secrets
from collections.abc import Callable

from kclone.clone.catch_up import CatchUp
from kclone.clone.copy import new_counts
from kclone.clone.executors.local import run_locally
from kclone.clone.executors.spark import run_on_spark
from kclone.clone.progress import ProgressTracker
from kclone.clone.task import WorkerConfig, split
from kclone.clone.watcher import Stopped, Watcher
from kclone.errors import KcloneError
from kclone.io.servers import AnySides
from kclone.io.state_file import StateFile
from kclone.masking.records.spec import rules_of
from kclone.model.plan import Plan
from kclone.model.report import Report
from kclone.model.state import State


class RecordCopy:
    def __init__(
        self, plan: Plan, secret: bytes, state: State, file: StateFile, servers: AnySides, watcher: Watcher
    ) -> None:
        self.plan, self._secret, self._state = plan, secret, state
        self._file, self._servers, self._watcher = file, servers, watcher
        self.is_outdated = False  # under --follow, the source has topics or partitions that the plan lacks
        self.tracker = ProgressTracker(
            state,
            (lambda _: None) if plan.writing.follow else file.save,  # the position on the target is enough
            plan.writing.max_rejects,
            lambda: bool(watcher.signal) or self.is_outdated,
            (lambda *_: None) if plan.writing.follow else watcher.progressed,
            file.verdicts(plan.choices.id),
        )

    def run(self) -> None:
        """Raises Stopped after a signal."""
        state, tracker = self._state, self.tracker
        catch_up = CatchUp(state, self._servers.source, self.plan.workers, self.plan.writing.max_rate)
        tracker.count_work()
        while self.run_tasks() and catch_up.add_work():
            tracker.count_work()
            self._file.save(state)
        if any(task.remaining for task in state.units):
            if not self._watcher.signal:
                raise KcloneError("the workers ended with work left", "Resume the run.")
            state.clean_stops += 1
            self._file.save(state)
            raise Stopped(self._watcher.signal)
        for copied in state.copied:
            copied.superseded = state.entities.get(copied.source, 0) - copied.entities

    def run_tasks(self) -> bool:
        """False if they were told to stop."""
        tasks = [number for number, task in enumerate(self._state.units) if task.remaining]
        workers = max(1, min(self.plan.workers, len(tasks)))
        config = WorkerConfig(self.plan, self._secret, self._servers.endpoints, workers)
        if self.plan.writing.spark and tasks:
            run_on_spark(config, tasks, self.tracker)
        else:
            run_locally(config, tasks, self.tracker, self._servers)
        if self.tracker.failure:
            raise self.tracker.failure
        return not any(task.remaining for task in self._state.units)


def starting_state(
    plan: Plan, saved: State | None, resumes: bool, started: str, salt: bytes | None, fingerprints: dict[str, str]
) -> State:
    """`saved` is the state of an earlier run of this job, which this one resumes or abandons."""
    counts = [new_counts(topic, rules_of(plan.masking)) for topic in plan.topics]
    if saved and resumes:
        for new, earlier in zip(counts, saved.copied, strict=True):  # the rules may be on other lines by now
            new.add(earlier)
            new.target_ranges, new.unchecked = earlier.target_ranges, earlier.unchecked * saved.is_reconciled
        return dataclasses.replace(saved, planned=list(plan.topics), copied=counts)
    return State(
        owner=saved.owner if saved else secrets.token_hex(8),  # so that it may take over an abandoned run's lock
        started=started,
        salt=salt,
        fingerprints=fingerprints,
        planned=list(plan.topics),
        copied=counts,
        units=split(plan.topics, plan.workers),
        days_to_now=plan.masking.days_to_now,
    )


def begin_attempt(state: State, file: StateFile, report: Report, on_start: Callable[[Report], None]) -> None:
    state.attempts += 1
    file.save(state)
    report.topics, report.attempts, report.resumable = state.copied, state.attempts, True
    on_start(report)


def note_ranges(report: Report, state: State) -> None:
    """They may have moved since preflight: those of a compacted topic, and any under --incremental."""
    if report.preflight:
        pairs = zip(report.preflight.topics, state.planned, strict=True)
        report.preflight.topics = [dataclasses.replace(item, ranges=now.ranges) for item, now in pairs]
