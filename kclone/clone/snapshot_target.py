"""A snapshot's folder as a run's Target: the data files first, and the manifest last."""

import contextlib
import dataclasses
import secrets
from collections.abc import Callable, Iterator, Mapping

from kclone.clone.lock import Lease
from kclone.clone.progress_store import ProgressStore
from kclone.clone.target import OnLockLost
from kclone.errors import KcloneError
from kclone.io.kafka.accounting import TopicChanged, check_source
from kclone.io.registry.copier import Registration
from kclone.io.registry.translation import planned_registrations, registration_of
from kclone.io.servers import ReadableSides, Sides
from kclone.io.snapshot.folder import MANIFEST, LeaseFile, SnapshotFolder
from kclone.io.snapshot.manifest import SnapshotDamaged, read_manifest, write_manifest
from kclone.io.snapshot.schemas import SchemaList
from kclone.io.snapshot.source import Snapshot
from kclone.masking.records.spec import MaskingSpec, spec_for
from kclone.masking.records.subjects import history_of
from kclone.model.codes import Code
from kclone.model.counts import CopiedTopic, TargetState
from kclone.model.findings import Findings
from kclone.model.layout import PlannedVersion
from kclone.model.plan import Destination, TopicPlan
from kclone.model.ranges import as_entries
from kclone.model.records import Part
from kclone.model.report import Report, SnapshotSummary
from kclone.model.snapshot import Manifest, SnapshotTopic
from kclone.model.state import Exported
from kclone.model.topic_configs import ALWAYS_COPIED, COPIED_IF_SET, FUTURE_LIMIT

_EXPORT_AGAIN = (
    "Make sure that only one export writes there, and that all its workers share the folder. Then export again."
)


class SnapshotTarget:
    """The folder's earlier snapshot stays whole until the new manifest is published."""

    def __init__(self, store: ProgressStore, servers: Sides[SnapshotFolder]) -> None:
        self._plan, self._state, self._store = store.plan, store.state, store
        self._servers, self._folder = servers, servers.target
        self._draft: Manifest | None = None

    @contextlib.contextmanager
    def prepared(
        self, begin: Callable[[], None], on_lock_lost: OnLockLost, findings: Findings
    ) -> Iterator[Mapping[str, Destination]]:
        folder = self._folder
        self._servers.raise_timeouts()
        lease = Lease(
            LeaseFile(folder), [folder.address], self._state.owner, True, on_lock_lost, "filling", waits=False
        )
        with folder.locked() if folder.is_local else lease:
            if not self._state.attempts:
                if self._plan.writing.if_exists != "replace" and folder.size(MANIFEST) is not None:
                    raise KcloneError(f"another export has written to {folder.address}", "Use another folder.")
                self._remove_unpublished()  # an abandoned export's files may be what has filled the disk
            begin()
            self._check_files()
            yield self._plan.destinations

    def check_copy(self, findings: Findings) -> bool:
        self._check_files()
        for copied in self._state.copied:
            copied.target_ranges = as_entries(self._state.ranges[copied.source])
        short = [copied for copied in self._state.copied if copied.missed > copied.copied]
        if not short or self._folder.size(MANIFEST) is None:
            return True
        for copied in short:
            message = f"{copied.missed:,} records were left out and {copied.copied:,} copied, so the old snapshot stays"
            findings.about(copied.source).add(Code.REPLACE_INCOMPLETE, message)
        self._remove_unpublished()
        self._end("untouched")
        return False

    def for_reading(self, report: Report) -> ReadableSides:
        self._draft = self._draft or self._manifest(report)
        return self._servers.reading(self._draft)

    def publish(self, report: Report) -> SnapshotSummary:
        manifest = dataclasses.replace(self._draft or self._manifest(report), verification=report.verification)
        self._check_files()
        write_manifest(self._folder, manifest)
        self._end("copied")
        self._folder.remove_data(but={file.path for topic in manifest.topics for file in topic.files})
        return Snapshot(self._folder, manifest).summary

    def withdraw(self, removes: bool) -> None:
        """With no manifest the files are of no use, so they always go."""
        self._remove_unpublished()
        self._end("removed")

    def _remove_unpublished(self) -> None:
        with contextlib.suppress(SnapshotDamaged):  # any file may then be that snapshot's
            topics = [] if self._folder.size(MANIFEST) is None else read_manifest(self._folder).topics
            self._folder.remove_data(but={file.path for topic in topics for file in topic.files})
            return
        own = {file.path for exported in self._state.exported.values() for file in exported.files}
        self._folder.remove_data(but=self._folder.data_files().keys() - own)

    def _end(self, target_state: TargetState) -> None:
        for copied in self._state.copied:
            copied.target_state = target_state
        self._store.abandon()

    def _check_files(self) -> None:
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
            self._end("untouched")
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
            guard=self._plan.checks.guard_mode if all(it.guarded == it.copied for it in state.copied) else "off",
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
            ranges=copied.target_ranges,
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
