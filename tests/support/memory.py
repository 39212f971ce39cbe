"""Clusters in memory, for `make quick`: a record source and a record sink with no Kafka behind them.

`make test` runs the same tests on real brokers, which is what keeps this honest.
"""

import contextlib
import itertools
import time
import uuid
from dataclasses import dataclass, field
from types import SimpleNamespace

from confluent_kafka import murmur2

from kclone.io.digests import digest_of_stored
from kclone.model.records import Batch, StoredRecord
from kclone.model.topic_configs import TopicConfig
from tests.support.world import Side

DEFAULTS = {
    "cleanup.policy": "delete",
    "retention.ms": "604800000",
    "max.message.bytes": "1048588",
    "message.timestamp.type": "CreateTime",
}


@dataclass
class Topic:
    partitions: list
    configs: dict
    starts: dict = field(default_factory=dict)  # by partition, the first offset that is not deleted
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def append(self, key, value, headers, timestamp, partition=None):
        if partition is None:
            partition = 0 if key is None else murmur2(key, len(self.partitions))
        log = self.partitions[partition]
        log.append(StoredRecord(partition, len(log), timestamp, key, value, headers or None))


class MemoryCluster:
    """What kclone asks of a cluster, and a RecordSource."""

    compression, delivery_seconds, timeout = "lz4", 1, 1
    reframer = None

    def __init__(self, side):
        self.side = self.address = side
        self.id, self.topics, self.groups = uuid.uuid4().hex, {}, {}

    @property
    def partition_counts(self):
        return {name: len(topic.partitions) for name, topic in self.topics.items()}

    def identity(self, name):
        return (topic := self.topics.get(name)) and (topic.id, len(topic.partitions))

    def bounds(self, name, partitions, committed=True):
        topic = self.topics[name]
        return {n: (topic.starts.get(n, 0), len(topic.partitions[n])) for n in partitions}

    def offsets_at(self, name, partitions, timestamp):
        later = (item for item in self.remaining(name, self.bounds(name, partitions)) if item.timestamp >= timestamp)
        return {item.partition: item.offset for item in reversed(list(later))}

    def open_transactions(self, name, partitions, wait_seconds=0):
        return {}

    def rewritten(self, name, positions, epochs):
        return []

    def group_offsets(self, patterns, topics):
        return {topic: {} for topic in topics}

    def denies(self, name, operation):
        return False

    def topic_config_values(self, name):
        return DEFAULTS | self.topics[name].configs

    def topic_configs(self, name):
        own = self.topics[name].configs
        return {key: TopicConfig(value, key in own) for key, value in self.topic_config_values(name).items()}

    def create_topic(self, name, partitions, configs, only_check=False, may_exist=False):
        if not only_check:
            self.topics[name] = Topic([[] for _ in range(partitions)], dict(configs))

    def configure(self, name, changes, only_check=False):
        self.topics[name].configs |= {} if only_check else changes

    def replace_topic(self, name, partitions, configs, before=None):
        topic = self.topics[name]
        topic.partitions += ([] for _ in range(partitions - len(topic.partitions)))
        cuts = enumerate(map(len, topic.partitions)) if before is None else before
        topic.starts, topic.configs = topic.starts | dict(cuts), topic.configs | configs

    def await_partitions(self, name, least):
        return self.partition_counts[name]

    def group(self, name, timeout):
        offsets = self.groups.setdefault(name, {})
        return SimpleNamespace(
            read=lambda topics: {topic: offsets.get(topic, (-1, "")) for topic in topics},
            write=lambda topics, offset, text: offsets.update(dict.fromkeys(topics, (offset, text))),
            close=lambda: None,
        )

    def reader(self, tuning, timeout=0):
        return contextlib.nullcontext(self)

    def remaining(self, name, ranges):
        batch = Batch.of(self.stored(name, ranges))
        if self.reframer:
            self.reframer.from_wire(name, batch)
        return iter(batch)

    def stored(self, name, ranges):
        for n, (start, end) in ranges.items() if name in self.topics else ():
            topic = self.topics[name]
            yield from topic.partitions[n][max(start, topic.starts.get(n, 0)) : end]

    def read(self, name, ranges, largest_batch=None):
        return MemoryBatches(self, name, ranges)


class MemoryBatches:
    def __init__(self, cluster, name, ranges):
        self._cluster, self._name, self._left = cluster, name, dict(ranges)
        self.positions, self.epochs, self.lost = {n: start for n, (start, _) in ranges.items()}, {}, []

    @property
    def is_finished(self):
        return not self._left

    def finish(self, partition):
        if partition in self._left:
            self.positions[partition] = self._left.pop(partition)[1]

    def __iter__(self):
        for partition, offsets in list(self._left.items()):
            self.finish(partition)
            yield Batch.of(self._cluster.remaining(self._name, {partition: offsets}))


class MemorySink:
    checkpoint_seconds = 1

    def __init__(self, cluster, settings, *_):
        self._cluster, self._keeps_digests, self._written = cluster, settings.keeps_digests, []

    def recover(self, in_doubt):
        return False

    def open(self, topic, destination):
        self._topic, self._by_key = self._cluster.topics[topic.target], topic.partitioning == "hash"
        self._name, self._unhashed = topic.target, topic.unhashed_bytes

    def write(self, batch, counts):
        if self._cluster.reframer:
            batch = counts.reject_from(batch, self._cluster.reframer.to_wire(self._name, batch))
        for partition, _, timestamp, key, value, headers in batch:
            count, inner = len(self._topic.partitions), key and key[: len(key) - self._unhashed]
            placed = murmur2(inner, count) if self._by_key and key is not None else partition % count
            self._topic.append(key, value, headers, timestamp, placed)
            self._written += self._topic.partitions[placed][-1:] * self._keeps_digests

    def take_digest(self, topic):
        written, self._written = self._written, []
        keeps_time = self._cluster.topic_config_values(topic)["message.timestamp.type"] == "CreateTime"
        return digest_of_stored(Batch.of(written), keeps_time) if written else None

    def flush(self):
        pass

    def commit(self, checkpoint, prepare):
        pass

    def close(self):
        pass


def _bytes(value):
    return value.encode() if isinstance(value, str) else value


def _as_message(stored):
    fields = stored._asdict() | {"timestamp": (1, stored.timestamp)}
    return SimpleNamespace(**{name: itertools.repeat(value).__next__ for name, value in fields.items()})


class MemorySide(Side):
    """The tests' view of a MemoryCluster, with an in-process registry."""

    def __init__(self, side, double):
        self.cluster, self.double = MemoryCluster(side), double
        self.address, self.registry = side, double.address

    @property
    def topics(self):
        return self.cluster.topics

    @property
    def cluster_id(self):
        return self.cluster.id

    def create(self, topic, partitions=1, **settings):
        self.cluster.create_topic(topic, partitions, {k.replace("_", "."): str(v) for k, v in settings.items()})

    def delete(self, topic):
        del self.topics[topic]

    def topic_settings(self, topic):
        return self.cluster.topic_config_values(topic)

    def produce(self, topic, records):
        if topic not in self.topics:
            self.create(topic)
        for item in records:
            given = item if isinstance(item, dict) else {"value": item}
            headers = [(name, _bytes(value)) for name, value in given.get("headers") or ()]
            timestamp = given.get("timestamp") or int(time.time() * 1000)
            key, value = _bytes(given.get("key")), _bytes(given.get("value"))
            self.topics[topic].append(key, value, headers, timestamp, given.get("partition"))

    def read(self, topic):
        ranges = self.cluster.bounds(topic, range(self.cluster.partition_counts[topic]))
        return list(map(_as_message, self.cluster.stored(topic, ranges)))


def plug_in(monkeypatch, source, target):
    """Makes kclone connect to these two in place of Kafka."""
    monkeypatch.setattr("kclone.io.servers.SourceCluster", lambda _: source.cluster)
    monkeypatch.setattr("kclone.io.servers.TargetCluster", lambda _: target.cluster)
    monkeypatch.setattr("kclone.io.servers.AtLeastOnceWriter", MemorySink)
