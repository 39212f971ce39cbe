"""A cluster as a run's Target."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

from kclone.clone import target_topics
from kclone.clone.incremental import copy_starts
from kclone.clone.lock import OPTIONAL_SECONDS, Lease
from kclone.clone.progress_store import ProgressStore
from kclone.clone.reconcile import Reconciliation
from kclone.clone.target import OnLockLost
from kclone.clone.tombstones import Tombstones
from kclone.clone.watcher import Stopped
from kclone.errors import KcloneError
from kclone.io.kafka.accounting import TopicChanged, check_source, target_bounds
from kclone.io.kafka.target import LOCK_GROUP
from kclone.io.registry.translation import planned_registrations
from kclone.io.servers import ReadableSides, Servers
from kclone.masking.records.spec import spec_for
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.plan import Destination
from kclone.model.report import Failure, Report

_DIAGNOSIS_SECONDS = 2


class ClusterTarget:
    def __init__(self, store: ProgressStore, secret: bytes, servers: Servers) -> None:
        self._plan, self._state, self._store = store.plan, store.state, store
        self._secret, self._servers, self._destinations = secret, servers, store.plan.destinations

    @contextlib.contextmanager
    def prepared(
        self, begin: Callable[[], None], on_lock_lost: OnLockLost, findings: Findings
    ) -> Iterator[Mapping[str, Destination]]:
        plan, state, target = self._plan, self._state, self._servers.target
        self._copy_schemas(findings)  # first, since a conflict must stop the run before any topic is touched
        self._servers.raise_timeouts()
        if state.attempts:
            prepared = state.copied if state.is_prepared else []
            bounds = {copied.target: target_bounds(state, copied, target) for copied in prepared}
            state.resumed_at.append({name: {n: end for n, (_, end) in found.items()} for name, found in bounds.items()})
        begin()
        with contextlib.ExitStack() as held, self._noting_failure():
            target_topics.create_topics(plan, target)
            held.enter_context(self._lock(on_lock_lost))
            if not state.is_prepared:
                self._store.take_over()
                target_topics.end_old_transactions(plan, target, self._store.earlier_tasks)
                target_topics.prepare_topics(plan, state, target)
                self._store.note_prepared()
            self._destinations = target_topics.with_broker_defaults(plan, target)
            with self._naming_changed_topics():
                yield self._destinations

    def check_copy(self, findings: Findings) -> bool:
        """Old records that were kept for their tombstones go only now."""
        plan, state, servers = self._plan, self._state, self._servers
        if not state.is_reconciled:
            Reconciliation(plan, self._destinations, state, servers).run()
            state.is_reconciled = True
            self._store.save()
        for topic, copied in zip(plan.topics, state.copied, strict=True):
            if plan.destinations[topic.source].keeps_old:
                Tombstones(self._store, topic, copied, self._secret, servers).write(copy_starts(plan, copied))
            copied.target_state = "copied"
        return True

    def for_reading(self, report: Report) -> ReadableSides:
        return self._servers

    def publish(self, report: Report) -> None:
        target_topics.set_groups(self._state, self._servers.target)
        self._store.finish()

    def withdraw(self, removes: bool) -> Failure | None:
        """Under --incremental the position is still written, since it must carry the verdict to the next run."""
        for copied in self._state.copied:
            copied.groups = {}
        failure = target_topics.remove_copies(self._state.copied, self._servers.target) if removes else None
        try:
            self._store.finish()
        except KcloneError as error:
            self._store.abandon()
            return failure or Failure(error.message, error.hint)
        return failure

    def _copy_schemas(self, findings: Findings) -> None:
        if copier := self._servers.copier:
            registrations = []
            for topic in self._plan.topics:
                spec = spec_for(topic.source, topic.layout, self._servers.source_registry, self._plan.masking)
                registrations += planned_registrations(spec, topic.target)
            copier.copy(registrations)
            for message in copier.dropped:
                findings.add(Code.SCHEMA_ALTERED, message)

    def _lock(self, on_loss: OnLockLost) -> contextlib.AbstractContextManager[object]:
        """The lock commits an offset, so on the source's own cluster only replace and --incremental take it."""
        writing, target = self._plan.writing, self._servers.target
        is_required = writing.if_exists == "replace" or writing.is_incremental
        if not is_required and (writing.if_exists == "append" or self._servers.source.id == target.id):
            return contextlib.nullcontext()
        names, verb = (
            [it.target for it in self._plan.topics],
            "replacing" if writing.if_exists == "replace" else "filling",
        )
        group = target.group(LOCK_GROUP, target.timeout if is_required else OPTIONAL_SECONDS)
        return Lease(group, names, self._state.owner, is_required, on_loss, verb, writing.is_incremental)

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except TopicChanged:
            for copied in self._state.copied if self._state.is_prepared else ():
                copied.target_state = "unknown"
            self._store.abandon()
            raise
        except (Exception, Stopped):
            if self._store.is_resumable:
                target_topics.describe_unfinished(self._plan, self._state, self._servers.target)
            raise

    @contextlib.contextmanager
    def _naming_changed_topics(self) -> Iterator[None]:
        """To a client, a deleted topic looks like a broker that does not answer. This finds the real cause."""
        try:
            yield
        except KcloneError:
            self._servers.source.timeout = self._servers.target.timeout = _DIAGNOSIS_SECONDS
            try:
                for topic, copied in zip(self._plan.topics, self._state.copied, strict=True):
                    if not self._state.is_reconciled:
                        check_source(topic, self._servers.source)
                        target_bounds(self._state, copied, self._servers.target)
            except TopicChanged as change:
                raise change from None
            except KcloneError:
                pass
            raise
