"""Clones the shop with the real preflight and run, then reads one customer back from both sides."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kclone.app.jobs import connect
from kclone.config.job import Job
from kclone.demo import shop
from kclone.demo.clusters import EmbeddedCluster, EmbeddedSource, EmbeddedTarget
from kclone.demo.registry import MemoryRegistry
from kclone.io.kafka.source import SAMPLE_TUNING, SourceCluster
from kclone.io.servers import Servers
from kclone.masking.records.opening import PayloadOpener
from kclone.model.interfaces import SchemaStore
from kclone.model.layout import Framed, PartLayout
from kclone.model.records import Part


@dataclass(frozen=True)
class Stage:
    job: Job
    servers: Servers

    def before_and_after(self, topic: str) -> Iterator[tuple[str, str, str]]:
        """Each field of the topic's first record, on the source and on the target."""
        assert self.servers.source_registry
        assert self.servers.target_registry
        before = _first_record(self.job.source, self.servers.source_registry, topic)
        after = _first_record(self.job.target, self.servers.target_registry, topic)
        for path in before | after:
            yield path, before.get(path, "null"), after.get(path, "null")


@contextlib.contextmanager
def stage(rules: Path, verifies: bool) -> Iterator[Stage]:
    source, target = EmbeddedCluster(), EmbeddedCluster()
    # The target's ids start elsewhere, so its records can only be read if theirs were rewritten.
    with (
        MemoryRegistry() as source_registry,
        MemoryRegistry(first_id=101) as target_registry,
        tempfile.TemporaryDirectory() as folder,
    ):
        shop.open_shop(source.producer, source_registry.register)
        job = Job(
            source=source.address,
            source_registry=source_registry.address,
            target=target.address,
            target_registry=target_registry.address,
            topic=shop.TOPICS,
            rules=rules,
            verify=verifies,
            # The shop's people are made up, and someone who tries one rule of their own has left the rest unmasked.
            accept=("field-looks-personal", "topic-unmasked", "value-elsewhere"),
            state_dir=Path(folder),
        )
        with connect(job) as servers:
            embedded = EmbeddedSource({"bootstrap.servers": source.address})
            yield Stage(job, dataclasses.replace(servers, source=embedded, target=EmbeddedTarget(target)))


def _first_record(address: str, registry: SchemaStore, topic: str) -> dict[str, str]:
    cluster = SourceCluster({"bootstrap.servers": address})
    opener = PayloadOpener(registry, topic, Part.VALUE, PartLayout(framing=Framed.SOME))
    with cluster.reader(SAMPLE_TUNING) as reader:
        ranges = cluster.bounds(topic, range(cluster.partition_counts[topic]))
        for _, _, timestamp, key, value, _ in reader.remaining(topic, ranges):
            if timestamp == 1 and value and (frame := opener.find(value, None)):
                return dict(_leaves({"@key": key and key.decode()} | opener.read(value, frame).value, ""))
    return {}


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, path)
    else:
        yield path, "null" if value is None else str(value)
