"""Step 4 of a run: runs the copy tasks, whatever they write to."""

from collections.abc import Mapping
from pathlib import Path

from kclone.clone.catch_up import CatchUp
from kclone.clone.executors.local import run_locally
from kclone.clone.executors.spark import run_on_spark
from kclone.clone.progress import ProgressTracker
from kclone.clone.progress_store import ProgressStore
from kclone.clone.task import WorkerConfig
from kclone.clone.watcher import Stopped, Watcher
from kclone.errors import Halted, KcloneError
from kclone.io.servers import AnySides
from kclone.model.findings import Findings
from kclone.model.plan import Destination


class TaskRunner:
    def __init__(
        self, store: ProgressStore, secret: bytes, servers: AnySides, watcher: Watcher, findings: Findings
    ) -> None:
        self.store, self._secret, self._servers, self._watcher = store, secret, servers, watcher
        self.is_outdated = False  # under --follow, the source has topics or partitions that the plan lacks
        follows = store.plan.writing.follow
        self.tracker = ProgressTracker(
            store.state,
            lambda _: None if follows else store.save(),  # the position on the target is enough
            store.plan.writing.max_rejects,
            lambda: bool(watcher.signal) or self.is_outdated,
            (lambda *_: None) if follows else watcher.progressed,
            store.verdicts,
            Path(store.plan.learnt.path) if store.plan.learnt else None,
        )
        self.tracker.findings = findings

    def copy_all(self, destinations: Mapping[str, Destination]) -> None:
        """Raises Stopped after a signal."""
        plan, state = self.store.plan, self.store.state
        catch_up = CatchUp(state, self._servers.source, plan.workers, plan.writing.max_rate)
        while not state.is_reconciled and self.run_tasks(destinations) and catch_up.add_work():
            self.store.save()
        if any(task.remaining for task in state.units):
            if not self._watcher.signal:
                raise KcloneError("the workers ended with work left", "Resume the run.")
            state.clean_stops += 1
            self.store.save()
            raise Stopped(self._watcher.signal)
        for copied in state.copied:
            copied.superseded = plan.entities.get(copied.source, 0) - copied.entities

    def run_tasks(self, destinations: Mapping[str, Destination]) -> bool:
        """False if they were told to stop."""
        plan, state, units = self.store.plan, self.store.state, self.store.state.units
        tasks = [number for number, task in enumerate(units) if task.remaining]
        workers = max(1, min(plan.workers, len(tasks)))
        config = WorkerConfig(plan, destinations, self._secret, self._servers.endpoints, workers)
        self.tracker.count_work()
        if plan.writing.spark and tasks:
            run_on_spark(config, tasks, self.tracker)
        else:
            run_locally(config, tasks, self.tracker, self._servers)
        state.accepted += (item for item in self.tracker.findings.all if item.accepted and item not in state.accepted)
        if isinstance(self.tracker.failure, Halted):  # every worker has ended at a checkpoint
            state.clean_stops += 1
            self.store.save()
        if self.tracker.failure:
            raise self.tracker.failure
        return not any(task.remaining for task in units)
