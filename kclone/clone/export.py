"""Carries out an export's plan: the data files first, and the manifest last."""

import contextlib
import dataclasses
import secrets
from collections.abc import Callable, Iterator

from kclone.clone.lock import Lease
from kclone.clone.records import RecordCopy, begin_attempt, note_ranges
from kclone.clone.watcher import Watcher
from kclone.errors import KcloneError
from kclone.io.kafka.accounting import TopicChanged, check_source
from kclone.io.registry.copier import Registration
from kclone.io.registry.translation import planned_registrations, registration_of
from kclone.io.servers import Sides
from kclone.io.snapshot.folder import MANIFEST, LeaseFile, SnapshotFolder
from kclone.io.snapshot.manifest import SnapshotDamaged, read_manifest, write_manifest
from kclone.io.snapshot.schemas import SchemaList
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.masking.records.spec import MaskingSpec, spec_for
from kclone.masking.records.subjects import history_of
from kclone.model.counts import CopiedTopic, TargetState
from kclone.model.layout import PlannedVersion
from kclone.model.plan import Plan, TopicPlan
from kclone.model.records import Part
from kclone.model.report import Report
from kclone.model.snapshot import Manifest, SnapshotTopic
from kclone.model.state import Exported, State
from kclone.model.topic_configs import ALWAYS_COPIED, COPIED_IF_SET, FUTURE_LIMIT

_EXPORT_AGAIN = (
    "Make sure that only one export writes there, and that all its workers share the folder. Then export again."
)


class Export:
    def __init__(
        self, plan: Plan, secret: bytes, state: State, file: StateFile, servers: Sides[SnapshotFolder], watcher: Watcher
    ) -> None:
        self._plan, self._state, self._file, self._servers, self._watcher = plan, state, file, servers, watcher
        self._copy, self._folder = RecordCopy(plan, secret, state, file, servers, watcher), servers.target

    @contextlib.contextmanager
    def writing(self, report: Report, on_start: Callable[[Report], None]) -> Iterator[Manifest]:
        """Writes the data files, and gives their manifest. The folder stays locked for the body of the `with`.

        The export can be resumed until the manifest is published.
        """
        state = self._state
        self._watcher.defers_signals = True
        self._servers.raise_timeouts()
        report.exactly_once = True
        with self._lock():
            if not state.attempts:
                if self._plan.writing.if_exists != "replace" and self._folder.size(MANIFEST) is not None:
                    raise KcloneError(f"another export has written to {self._folder.address}", "Use another folder.")
                self._remove_unpublished()  # an abandoned export's files may be what has filled the disk
            begin_attempt(state, self._file, report, on_start)
            try:
                self._check(report)
                self._copy.run()
            finally:
                note_ranges(report, state)
            self._check(report)
            self._watcher.defers_signals = False
            for planned, copied in zip(state.planned, state.copied, strict=True):
                copied.target_ranges = planned.ranges
            yield self._manifest(report)

    def _lock(self) -> contextlib.AbstractContextManager[object]:
        if self._folder.is_local:
            return self._folder.locked()
        store, names = LeaseFile(self._folder), [self._folder.address]
        return Lease(store, names, self._state.owner, True, self._copy.tracker.fail, "filling", waits=False)

    def mostly_missed(self) -> list[CopiedTopic]:
        """The topics for which the folder's snapshot should not be given up."""
        short = [copied for copied in self._state.copied if copied.missed > copied.copied]
        return short if short and self._folder.size(MANIFEST) is not None else []

    def publish(self, manifest: Manifest, report: Report) -> None:
        """Only now does the folder's earlier snapshot go."""
        self._watcher.defers_signals = True
        self._check(report)
        write_manifest(self._folder, manifest)
        report.snapshot = Snapshot(self._folder, manifest).summary
        self._end(report, "copied")
        self._folder.remove_data(but={file.path for topic in manifest.topics for file in topic.files})

    def discard(self, report: Report, target_state: TargetState) -> None:
        self._remove_unpublished()
        self._end(report, target_state)

    def _remove_unpublished(self) -> None:
        with contextlib.suppress(SnapshotDamaged):  # any file may then be that snapshot's
            topics = [] if self._folder.size(MANIFEST) is None else read_manifest(self._folder).topics
            self._folder.remove_data(but={file.path for topic in topics for file in topic.files})
            return
        own = {file.path for exported in self._state.exported.values() for file in exported.files}
        self._folder.remove_data(but=self._folder.data_files().keys() - own)

    def _end(self, report: Report, target_state: TargetState) -> None:
        for copied in self._state.copied:
            copied.target_state = target_state
        self._file.delete()
        report.resumable = False

    def _check(self, report: Report) -> None:
        """The source's topics are still the same, and the folder holds every file that a checkpoint has counted."""
        sizes = self._folder.data_files()
        try:
            for topic, copied in zip(self._plan.topics, self._state.copied, strict=True):
                check_source(topic, self._servers.source)
                files = self._state.exported.get(topic.source, Exported()).files
                if gone := next((file for file in files if sizes.get(file.path) != file.size), None):
                    raise TopicChanged(
                        f"{self._folder.address}/{gone.path} is not as the export wrote it", _EXPORT_AGAIN
                    )
                if sum(file.records for file in files) != copied.copied:
                    raise TopicChanged(f"the files of {topic.target} do not hold all that was copied", _EXPORT_AGAIN)
        except TopicChanged:
            self._end(report, "untouched")
            raise

    def _manifest(self, report: Report) -> Manifest:
        assert report.preflight
        state, registry, schemas = self._state, self._servers.source_registry, SchemaList()
        subjects: dict[str, str] = {}
        topics = [self._topic(*pair, schemas, subjects) for pair in zip(state.planned, state.copied, strict=True)]
        levels = {name: registry.compatibility(source) for name, source in subjects.items()} if registry else {}
        return Manifest(
            id=secrets.token_hex(8),
            kclone=report.kclone,
            started=state.started,
            source_cluster_id=self._servers.source.id,
            source_registry=registry.address if registry else "",
            source_subjects=sorted(set(subjects.values())),
            rules_hash=report.preflight.rules_file and report.preflight.rules_hash,
            stable_pseudonyms=report.preflight.stable_pseudonyms,
            partitioning=self._plan.writing.partitioning,
            skipped=state.skipped,
            verification=None,
            accepted=state.accepted,
            compatibility={name: level for name, level in levels.items() if level},
            schemas=schemas.stored,
            topics=topics,
        )

    def _topic(
        self, plan: TopicPlan, copied: CopiedTopic, schemas: SchemaList, subjects: dict[str, str]
    ) -> SnapshotTopic:
        """Adds to `schemas`, and to `subjects` the source's name for each of the snapshot's."""
        exported = self._state.exported.get(plan.source, Exported())
        spec = spec_for(plan.source, plan.layout, self._servers.source_registry, self._plan.masking)
        layout, indexes = {}, {}
        for part, known in spec.layout.items():
            used = {item.id for item in exported.schemas if item.part is part}
            items = _registrations(spec, plan.target, part, used)
            subjects |= {item.subject: item.source.subject for item in items}
            versions = (
                PlannedVersion(i.subject, i.source.number, i.source.id, i.source.deleted, i.in_use) for i in items
            )
            layout[part] = dataclasses.replace(known, versions=tuple(versions), is_tagged=False)
            indexes[part] = [schemas.index(item.schema) for item in items]
        configs, wanted = (
            self._servers.source.topic_configs(plan.source),
            (*ALWAYS_COPIED, *COPIED_IF_SET, FUTURE_LIMIT),
        )
        return SnapshotTopic(
            name=plan.target,
            source=plan.source,
            partitions=self._plan.destinations[plan.source].partitions,
            configs=configs and {key: config for key, config in configs.items() if key in wanted},
            ranges=plan.ranges,
            records=copied.copied,
            missed=copied.missed,
            record_bytes=plan.record_bytes,
            layout=layout,
            schemas=indexes,
            guids={item.guid: item.id for item in exported.schemas if item.guid},
            keys=plan.keys,
            unhashed_bytes=plan.unhashed_bytes,
            groups=plan.groups,
            files=exported.files,
        )


def _registrations(spec: MaskingSpec, target: str, part: Part, used: set[int]) -> list[Registration]:
    """What a direct run would register: the planned versions, and the history of each that only a record has shown."""
    store = spec.schemas.store
    if not store:
        return []
    versions = [item.source for item in planned_registrations(spec, target, part)]
    texts = {schema_id: store.schema(schema_id, f"{spec.topic}-{part}").text for schema_id in sorted(used)}
    for schema_id, text in texts.items():  # the same id in another context is another schema
        if not any((version.id, version.schema.text) == (schema_id, text) for version in versions):
            versions += history_of(store, spec.topic, part, schema_id)
    return [
        registration_of(spec, target, part, version, texts.get(version.id) == version.schema.text)
        for version in dict.fromkeys(versions)
    ]
