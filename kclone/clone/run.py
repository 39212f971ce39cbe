"""Carries out a plan: schemas, then topics, then records, then the last check."""

import contextlib
from collections.abc import Callable, Iterator

from kclone.clone import incremental, target_topics
from kclone.clone.follow import Following, follow
from kclone.clone.lock import OPTIONAL_SECONDS, Lease
from kclone.clone.reconcile import Reconciliation
from kclone.clone.records import RecordCopy, begin_attempt, note_ranges
from kclone.clone.task import split_endless
from kclone.clone.tombstones import Tombstones
from kclone.clone.watcher import Stopped, Watcher
from kclone.errors import KcloneError
from kclone.io.kafka.accounting import TopicChanged, target_bounds
from kclone.io.kafka.target import LOCK_GROUP
from kclone.io.registry.translation import planned_registrations
from kclone.io.servers import Servers
from kclone.io.state_file import StateFile
from kclone.masking.records.spec import spec_for
from kclone.model.codes import Code
from kclone.model.counts import TargetState
from kclone.model.findings import Findings
from kclone.model.plan import Plan
from kclone.model.report import Report
from kclone.model.state import State

_DIAGNOSIS_SECONDS = 2


class Clone:
    def __init__(
        self,
        plan: Plan,
        secret: bytes,
        state: State,
        file: StateFile,
        servers: Servers,
        watcher: Watcher,
        following: Following | None = None,
    ) -> None:
        self._plan, self._secret, self._state, self._following = plan, secret, state, following
        self._file, self._servers, self._watcher = file, servers, watcher
        self.copy = RecordCopy(plan, secret, state, file, servers, watcher)
        self.is_caught_up = True  # false only if --follow stops short of what the source held at its start

    @contextlib.contextmanager
    def carried_out(self, report: Report, old_tasks: int, on_start: Callable[[Report], None]) -> Iterator[None]:
        """Copies, and fills in the report. The topics stay locked for the body of the `with`."""
        plan, state, target = self._plan, self._state, self._servers.target
        # 1. Schemas first: a conflict must stop the run before any topic is touched.
        self._copy_schemas(Findings(all=report.findings))
        # 2. From here on the run can be resumed, and a signal waits for the next checkpoint.
        self._watcher.defers_signals = True
        self._servers.raise_timeouts()
        if state.attempts:
            prepared = (copied for copied in state.copied if state.is_prepared)
            bounds = {copied.target: target_bounds(state, copied, target) for copied in prepared}
            state.resumed_at.append({name: {n: end for n, (_, end) in found.items()} for name, found in bounds.items()})
        report.exactly_once, report.incremental = plan.writing.is_transactional, plan.writing.is_incremental
        begin_attempt(state, self._file, report, on_start)
        with contextlib.ExitStack() as held:
            try:
                # 3. Topics.
                target_topics.create_topics(plan, target)
                held.enter_context(self._lock())
                if not state.is_prepared:
                    self._prepare(old_tasks)
                self._plan = self.copy.plan = target_topics.with_broker_defaults(plan, target)
                if not state.is_reconciled:
                    # 4. Records.
                    self._copy_records()
                    # 5. The verdict is checked, not inferred from acknowledgements.
                    Reconciliation(self._plan, state, self._servers).run()
                    state.is_reconciled = True
                    self._file.save(state)
                # 6. What must wait until the copy is whole.
                self._finish()
            except TopicChanged:
                self._end(report, "unknown")
                raise
            except (Exception, Stopped):
                target_topics.describe_unfinished(plan, state, target)
                raise
            finally:
                note_ranges(report, state)
            self._end(report, "copied")
            report.conclude()
            yield

    def _lock(self) -> contextlib.AbstractContextManager[object]:
        """The lock commits an offset, so on the source's own cluster only replace and --incremental take it."""
        mode, target, is_incremental = (
            self._plan.writing.if_exists,
            self._servers.target,
            self._plan.writing.is_incremental,
        )
        if not is_incremental and (mode == "append" or (mode == "fail" and self._servers.source.id == target.id)):
            return contextlib.nullcontext()
        names, verb = [topic.target for topic in self._plan.topics], "replacing" if mode == "replace" else "filling"
        is_required = mode == "replace" or is_incremental
        group = target.group(LOCK_GROUP, target.timeout if is_required else OPTIONAL_SECONDS)
        return Lease(group, names, self._state.owner, is_required, self.copy.tracker.fail, verb, is_incremental)

    def _prepare(self, old_tasks: int) -> None:
        plan, state, servers = self._plan, self._state, self._servers
        if plan.writing.is_incremental:
            incremental.take_over(plan, state, servers)
        target_topics.end_old_transactions(plan, servers.target, old_tasks)
        target_topics.prepare_topics(plan, state, servers.target)
        if plan.writing.follow:
            state.units = split_endless(state.planned, plan.workers)
        self._file.save(state)
        if plan.writing.is_incremental:
            incremental.write_positions(plan, state, servers, has_ended=False)

    def _finish(self) -> None:
        plan, state, servers = self._plan, self._state, self._servers
        target_topics.set_groups(state, servers.target)
        for topic, copied in zip(state.planned, state.copied, strict=True):
            if plan.destinations[topic.source].keeps_old:
                tombstones = Tombstones(
                    plan, topic, copied, self._secret, self._file.verdicts(plan.choices.id), servers
                )
                tombstones.write(incremental.copy_starts(plan, copied))
        if plan.writing.is_incremental:
            incremental.write_positions(plan, state, servers, has_ended=True)

    def _copy_schemas(self, findings: Findings) -> None:
        if copier := self._servers.copier:
            registrations = []
            for topic in self._plan.topics:
                spec = spec_for(topic.source, topic.layout, self._servers.source_registry, self._plan.masking)
                registrations += planned_registrations(spec, topic.target)
            copier.copy(registrations)
            for message in copier.dropped:
                findings.add(Code.SCHEMA_ALTERED, message)

    def _copy_records(self) -> None:
        try:
            if self._plan.writing.follow and self._following:
                self.is_caught_up = follow(self.copy, self._state, self._servers, self._following)
            else:
                self.copy.run()
        except KcloneError:
            self._look_for_changed_topics()
            raise

    def _look_for_changed_topics(self) -> None:
        """To a client, a deleted topic looks like a broker that does not answer. This finds the real cause."""
        self._servers.source.timeout = self._servers.target.timeout = _DIAGNOSIS_SECONDS
        try:
            Reconciliation(self._plan, self._state, self._servers).check_identities()
        except TopicChanged as change:
            raise change from None
        except KcloneError:
            pass

    def _end(self, report: Report, target_state: TargetState) -> None:
        """Records what the topics hold, and deletes the state file: there is nothing left to resume."""
        for copied in self._state.copied if self._state.is_prepared else ():
            copied.target_state = target_state
        self._file.delete()
        self._watcher.defers_signals, report.resumable = bool(self._following), False
