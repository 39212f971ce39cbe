"""The script that a user would write: Confluent's deserializer, three assignments, Confluent's serializer.

It has kclone's client tuning and reads in batches. Usage: SOURCE_TOPIC TARGET_TOPIC, with the testbed's variables.
"""

import hmac
import json
import os
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import SerializationContext

from bench.workload import SCHEMA
from kclone.kafka.source import CONSUMER_PROMISES, COPY_TUNING
from kclone.kafka.target import PRODUCER_PROMISES, PRODUCER_TUNING

source_topic, target_topic = sys.argv[1:]
secret = os.environ["KCLONE_SECRET"].encode()
read = AvroDeserializer(SchemaRegistryClient({"url": os.environ["KCLONE_SOURCE_REGISTRY"]}))
write = AvroSerializer(SchemaRegistryClient({"url": os.environ["KCLONE_TARGET_REGISTRY"]}), json.dumps(SCHEMA))
reading, writing = SerializationContext(source_topic, "value"), SerializationContext(target_topic, "value")
consumer = Consumer(
    {"bootstrap.servers": os.environ["KCLONE_SOURCE"], "group.id": "script"} | COPY_TUNING | CONSUMER_PROMISES
)
producer = Producer(
    {"bootstrap.servers": os.environ["KCLONE_TARGET"], "batch.size": 900_000} | PRODUCER_TUNING | PRODUCER_PROMISES
)


def pseudonym(text):
    return hmac.digest(secret, text.encode(), "sha256").hex()[:16]


unfinished = set(consumer.list_topics(source_topic).topics[source_topic].partitions)
consumer.assign([TopicPartition(source_topic, partition, OFFSET_BEGINNING) for partition in unfinished])
while unfinished:
    for message in consumer.consume(500, 0.02):
        if message.error():
            assert message.error().code() == KafkaError._PARTITION_EOF
            unfinished.discard(message.partition())
            continue
        order = read(message.value(), reading)
        order["customer"]["email"] = pseudonym(order["customer"]["email"])
        order["customer"]["name"] = pseudonym(order["customer"]["name"])
        order["shipping"]["street"] = "***"
        value, timestamp = write(order, writing), message.timestamp()[1]
        producer.produce(
            target_topic, value, message.key(), message.partition(), timestamp=timestamp, headers=message.headers()
        )
    producer.poll(0)
producer.flush()
consumer.close()
