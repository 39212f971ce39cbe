"""Writes a job's records to the source, as its applications would."""

import itertools
import json

import fastavro
from confluent_kafka import IsolationLevel, TopicPartition
from confluent_kafka.admin import NewPartitions, OffsetSpec

from tests.random_jobs.job import OLD_KEY, headers_of, key_of, value_of
from tests.random_jobs.schemas import schema_of
from tests.support.wire import frame, message_class, to_avro
from tests.support.world import eventually


class Source:
    def __init__(self, side, job):
        self.side, self.job = side, job
        self.encoders, self.partitions, self.open_producers = {}, {}, []
        for topic in job.topics.values():
            policy = "compact" if topic.compacted else "delete"
            side.create(topic.name, topic.partitions, cleanup_policy=policy, retention_ms=job.retention)
            self.partitions[topic.role] = topic.partitions

    def write(self, records):
        groups = itertools.groupby(records, lambda record: (record.role, record.partitions, record.transaction))
        for (role, partitions, transaction), group in groups:
            topic = self.job.topics[role]
            if partitions > self.partitions[role]:
                self.add_partitions(topic, partitions)
            messages = [self.message(topic, record) for record in group]
            if transaction:
                self.write_transaction(topic, messages, transaction)
            else:
                self.side.produce(topic.name, messages)

    def add_partitions(self, topic, count):
        self.side.admin.create_partitions([NewPartitions(topic.name, count)])[topic.name].result()
        eventually(lambda: len(self.side.topics[topic.name].partitions) == count)
        eventually(lambda: self.side.answers(topic.name, count))
        self.partitions[topic.role] = count

    def write_transaction(self, topic, messages, end):
        producer = self.side.producer(topic.name, transactional_id=f"{topic.name}-writer", retry_backoff_ms=10)
        producer.init_transactions(30)
        producer.begin_transaction()
        for message in messages:
            producer.produce(topic.name, **message)
        assert not producer.flush(30)  # or an abort would only drop them from the client's queue
        if end == "open":
            self.open_producers.append(producer)
            return
        (producer.commit_transaction if end == "committed" else producer.abort_transaction)(30)
        # The broker writes the markers after it has answered.
        eventually(lambda: self.ends(topic, "READ_COMMITTED") == self.ends(topic, "READ_UNCOMMITTED"))

    def ends(self, topic, isolation):
        places = [TopicPartition(topic.name, number) for number in range(self.partitions[topic.role])]
        wanted = dict.fromkeys(places, OffsetSpec.latest())
        futures = self.side.admin.list_offsets(wanted, isolation_level=IsolationLevel[isolation], request_timeout=10)
        return [futures[place].result().offset for place in places]

    def close(self):
        for producer in self.open_producers:
            producer.abort_transaction(30)

    def message(self, topic, record):
        key, value = key_of(topic, record.row), value_of(topic, record, record.row, record.before)
        if key is not None:
            key = key.encode() if topic.key_format == "text" else self.encode(topic, "key", 1, key)
        if value is not None:
            value = record.garbage or self.encode(topic, "value", record.version, value)
        headers = headers_of(topic, record, record.row, record.old_id)
        headers = [(name, to_json(text) if name == OLD_KEY else text) for name, text in headers]
        return {"key": key, "value": value, "headers": headers, "timestamp": record.timestamp}

    def encode(self, topic, part, version, document):
        if topic.format == "plain":
            return to_json(document)
        if (topic.role, part, version) not in self.encoders:
            schema = schema_of(topic, part, version)
            schema_id = self.side.register(f"{topic.name}-{part}", schema, topic.format)
            self.encoders[topic.role, part, version] = schema_id, encoder(topic.format, schema)
        schema_id, encode = self.encoders[topic.role, part, version]
        return frame(schema_id, encode(document))


def to_json(document):
    return json.dumps(document, ensure_ascii=False).encode()


def encoder(kind, schema):
    if kind == "AVRO":
        parsed = fastavro.parse_schema(schema)
        return lambda document: to_avro(parsed, document)
    if kind == "PROTOBUF":
        message = message_class(schema)
        return lambda document: b"\0" + message(**document).SerializeToString()  # 0 names the first message
    return to_json
