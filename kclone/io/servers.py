"""The two sides of a job: each is a cluster and its registry, or a snapshot. Nothing is contacted until it is used."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeGuard, TypeVar

from kclone.io.kafka.settings import MskTokens
from kclone.io.kafka.sink import AtLeastOnceWriter, TooLarge, TransactionalWriter, WriterSettings
from kclone.io.kafka.source import STALL_SECONDS, SourceCluster
from kclone.io.kafka.target import TargetCluster
from kclone.io.registry.access import RegistryAccess, is_apicurios_own
from kclone.io.registry.apicurio import ApicurioRegistry
from kclone.io.registry.client import RegistryWriter
from kclone.io.registry.copier import SchemaCopier
from kclone.io.registry.files import WithFiles, files_for
from kclone.io.registry.glue import GlueRegistry
from kclone.io.registry.transport import Transport
from kclone.io.registry.vendor import VendorRegistry
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.schemas import SnapshotSchemas
from kclone.io.snapshot.sink import SnapshotWriter
from kclone.io.snapshot.source import Snapshot
from kclone.masking.framings.bare import BareFraming
from kclone.masking.framings.reframer import Codecs, Framing, Reframer
from kclone.model.interfaces import RecordSink, SchemaStore, Source, SourceRegistry, TargetRegistry
from kclone.model.records import Batch, Part
from kclone.model.schemas import SchemaFile
from kclone.model.snapshot import Manifest

TargetSide = TargetCluster | SnapshotFolder | Snapshot  # a folder while it is being written
T_co = TypeVar("T_co", bound=TargetSide, covariant=True)


@dataclass(frozen=True, repr=False)
class Endpoint:
    """How to reach one side. It holds credentials."""

    kafka: dict[str, str | MskTokens] = field(default_factory=dict)  # librdkafka's settings
    registry: RegistryAccess | None = None
    ignored: tuple[str, ...] = ()  # the user's settings that have no effect
    snapshot: str = ""  # its folder, in place of a cluster
    is_private: bool = False  # the snapshot is not masked
    manifest: Manifest | None = None  # read once, so that every worker has the same
    schema_files: list[SchemaFile] = field(default_factory=list)  # under this side's names for the topics


@dataclass(frozen=True)
class Sides(Generic[T_co]):
    endpoints: tuple[Endpoint, Endpoint]  # the source's and the target's
    source: Source
    target: T_co
    source_registry: SourceRegistry | None
    copier: SchemaCopier | None

    @property
    def target_registry(self) -> SchemaStore | None:
        if isinstance(self.target, Snapshot):
            return SnapshotSchemas(self.target.manifest) if self.source_registry else None
        return _with_files(self.endpoints[1], self.copier.target if self.copier else None)

    def check_connections(self) -> tuple[str, str]:
        """Reaches every server, so that a wrong address is the first thing reported. Gives the clusters' ids."""
        ids = self.source.id, self.target.id
        for registry in filter(None, (self.source_registry, self.target_registry)):
            _ = registry.subjects
        return ids

    def raise_timeouts(self) -> None:
        """Once a run has begun to change the target, giving up costs more than waiting for a broker."""
        self.source.timeout = STALL_SECONDS
        if not isinstance(target := self.target, SnapshotFolder | Snapshot):
            target.timeout = target.delivery_seconds

    def reading(self: "Sides[SnapshotFolder]", manifest: Manifest) -> "Sides[Snapshot]":
        """With the folder read as that snapshot, which need not be published yet."""
        endpoints = self.endpoints[0], replace(self.endpoints[1], manifest=manifest)
        return Sides(endpoints, self.source, Snapshot(self.target, manifest), self.source_registry, None)

    def sink(self, settings: WriterSettings, too_large: TooLarge) -> RecordSink:
        if isinstance(self.target, SnapshotFolder):
            return SnapshotWriter(self.target, settings.keeps_digests)
        assert not isinstance(self.target, Snapshot), "a finished snapshot is only read"
        writer = TransactionalWriter if settings.is_transactional else AtLeastOnceWriter
        return writer(self.target, settings, too_large)


Servers = Sides[TargetCluster]
ReadableSides = Sides[TargetCluster | Snapshot]
AnySides = Sides[TargetSide]


def has_cluster(sides: AnySides) -> TypeGuard[Servers]:
    """Whether the target is one."""
    return not isinstance(sides.target, SnapshotFolder | Snapshot)


@contextlib.contextmanager
def as_on_the_wire(target: TargetCluster | Snapshot) -> Iterator[Callable[[str, Batch], object]]:
    """Meanwhile its readers leave each record in its own framing. Gives what turns a topic's batch into Confluent's."""
    if isinstance(target, Snapshot) or not (reframer := target.reframer):
        yield lambda *_: None
        return
    target.reframer = None
    try:
        yield reframer.from_wire
    finally:
        target.reframer = reframer


@contextlib.contextmanager
def connect_to(source: Endpoint, target: Endpoint) -> Iterator[Sides[Any]]:
    with contextlib.ExitStack() as stack:
        origin: Source
        registry: SourceRegistry | None
        if source.manifest:
            origin = Snapshot(SnapshotFolder(source.snapshot), source.manifest)
            registry = SnapshotSchemas(source.manifest) if source.manifest.schemas else None
        else:
            origin, registry = stack.enter_context(connect_to_source(source))
        copier = None
        if writer := stack.enter_context(_registry("target", target)):
            copier = SchemaCopier(
                writer, bool(registry and isinstance(writer, RegistryWriter) and registry.address == writer.address)
            )
        yield Sides((source, target), origin, _target(target, writer), registry, copier)


def _target(endpoint: Endpoint, registry: TargetRegistry | None) -> TargetSide:
    if not endpoint.snapshot:
        cluster = TargetCluster(endpoint.kafka)
        cluster.reframer = _reframer(endpoint, registry)
        return cluster
    folder = SnapshotFolder(endpoint.snapshot, endpoint.is_private)
    return Snapshot(folder, endpoint.manifest) if endpoint.manifest else folder


@contextlib.contextmanager
def connect_to_source(source: Endpoint) -> Iterator[tuple[SourceCluster, SourceRegistry | None]]:
    with _registry("source", source) as registry:
        cluster = SourceCluster(source.kafka)
        cluster.reframer = _reframer(source, registry)
        yield cluster, _with_files(source, registry)


@contextlib.contextmanager
def _registry(side: str, endpoint: Endpoint) -> Iterator[TargetRegistry | None]:
    """Its address says which kind it is. The source's is only ever seen as a SourceRegistry, which cannot write."""
    access = endpoint.registry
    if not access or access.url.lower().startswith("glue:"):
        yield GlueRegistry(side, access) if access else None
        return
    with contextlib.closing(Transport(side, access)) as transport:
        yield ApicurioRegistry(transport, access) if is_apicurios_own(transport.address) else RegistryWriter(transport)


def framing_of(access: RegistryAccess | None) -> str:
    """Differs where two registries' records would be framed differently."""
    if access and is_apicurios_own(url := access.url.rstrip("/")):
        prefixes = access.apicurio.has_type_ref, access.apicurio.has_indexes
        unusual = "" if prefixes == (True, False) else f" {prefixes}"
        return f"{url[-2:]} {dataclasses.astuple(access.apicurio)[:3]}{unusual}"
    return "glue" if access and access.url.lower().startswith("glue:") else ""


def _with_files(endpoint: Endpoint, registry: SourceRegistry | None) -> SourceRegistry | None:
    return WithFiles(endpoint.schema_files, registry) if endpoint.schema_files else registry


def _reframer(endpoint: Endpoint, registry: SourceRegistry | None) -> Reframer | None:
    def framing_for(codecs: Codecs, part: Part) -> Framing | None:
        if files := files_for(endpoint.schema_files, codecs.subject):
            return BareFraming(files)
        return registry.framing(codecs, part) if isinstance(registry, VendorRegistry) else None

    store = _with_files(endpoint, registry)
    return Reframer(store, framing_for) if isinstance(store, WithFiles | VendorRegistry) else None
