"""Reads the target back, with Confluent's deserializers and the target's registry alone."""

import json
from dataclasses import dataclass, field

from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import SerializationContext

from tests.random_jobs.job import OLD_KEY
from tests.random_jobs.model import Copy
from tests.support.wire import message_class


@dataclass
class TargetTopic:
    """A topic that does not exist has no configs."""

    configs: dict = field(default_factory=dict)
    offsets: list = field(default_factory=list)
    records: list = field(default_factory=list)  # of (partition, Copy)
    raw: list = field(default_factory=list)  # every key and value, as bytes
    versions: dict = field(default_factory=dict)  # by subject


class Target:
    def __init__(self, side, job):
        self.side, self.job, self.client = side, job, side.client
        self.deserializers = {}
        for topic in job.topics.values():
            if topic.existing_target:
                side.create(job.prefix + topic.name, topic.partitions, **topic.existing_target)

    def read(self):
        existing, subjects = self.side.topics, self.client.get_subjects()
        return {role: self.read_topic(topic, existing, subjects) for role, topic in self.job.topics.items()}

    def read_topic(self, topic, existing, subjects):
        name, found = self.job.prefix + topic.name, TargetTopic()
        for subject in {f"{name}-key", f"{name}-value"}.intersection(subjects):
            found.versions[subject] = self.client.get_versions(subject)
        if name not in existing:
            return found
        found.configs, found.offsets = self.side.topic_settings(name), self.side.offsets(name)
        for message in self.side.read(name):
            key, value = (self.decode(topic, message, part) for part in ("key", "value"))
            headers = [(header, decode_header(header, text)) for header, text in message.headers() or []]
            found.records.append((message.partition(), Copy(key, value, headers, message.timestamp()[1])))
            found.raw += [message.key() or b"", message.value() or b""]
        return found

    def decode(self, topic, message, part):
        payload = getattr(message, part)()
        if payload is None:
            return None
        if part == "key" and topic.key_format == "text":
            return payload.decode()
        try:
            if topic.format == "plain":
                return json.loads(payload)
            deserialize = self.deserializer(topic.format, int.from_bytes(payload[1:5]))
            result = deserialize(payload, SerializationContext(message.topic(), part, message.headers()))
        except Exception as error:  # each library has its own; the verdict shows it in place of the value
            return f"unreadable: {error!r}"
        return from_message(result) if topic.format == "PROTOBUF" else result

    def deserializer(self, kind, schema_id):
        if schema_id not in self.deserializers:
            if kind == "AVRO":
                made = AvroDeserializer(self.client)
            elif kind == "JSON":
                made = JSONDeserializer(None, None, self.client)
            else:
                made = ProtobufDeserializer(message_class(self.client.get_schema(schema_id).schema_str), {})
            self.deserializers[schema_id] = made
        return self.deserializers[schema_id]


def decode_header(name, text):
    return text and (json.loads(text) if name == OLD_KEY else text.decode())


def from_message(message):
    """A field that is not set is None, as in the other formats."""
    document = {}
    for item in message.DESCRIPTOR.fields:
        value = getattr(message, item.name)
        if item.is_repeated:
            document[item.name] = list(value)
        elif item.has_presence and not message.HasField(item.name):
            document[item.name] = None
        else:
            document[item.name] = from_message(value) if item.message_type else value
    return document
