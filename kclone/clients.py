"""Everything that a job talks to."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from kclone.errors import UsageError
from kclone.job import Job
from kclone.kafka.source import Source
from kclone.kafka.target import Target
from kclone.registry.client import RegistryReader, RegistryWriter
from kclone.registry.copier import SchemaCopier
from kclone.registry.transport import Transport


@dataclass(frozen=True)
class Clients:
    source: Source
    target: Target
    source_registry: RegistryReader | None
    copier: SchemaCopier | None


@contextlib.contextmanager
def connect(job: Job) -> Iterator[Clients]:
    """Nothing is contacted until it is used."""
    for side, address in (("source", job.source), ("target", job.target)):
        if not address:
            raise UsageError(f"the {side} cluster is not given", f"Give --{side} HOST:PORT.")
    if not job.raw and bool(job.source_registry) != bool(job.target_registry):
        missing = "target" if job.source_registry else "source"
        raise UsageError(
            f"--{missing}-registry is not given", "Give both registries (they may be the same), or neither."
        )
    with contextlib.ExitStack() as stack:
        reader, copier = None, None
        if job.source_registry and not job.raw:
            reader = RegistryReader(stack.enter_context(contextlib.closing(Transport("source", job.source_registry))))
            writer = RegistryWriter(stack.enter_context(contextlib.closing(Transport("target", job.target_registry))))
            copier = SchemaCopier(writer)
        yield Clients(
            Source({"bootstrap.servers": job.source}),
            Target({"bootstrap.servers": job.target}),
            reader,
            copier,
        )
