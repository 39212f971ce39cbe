"""A source and a target, each a cluster and a registry, and kclone's command line between them."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import httpx
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import SerializationContext

from kclone.cli import main
from tests.support.masking import SECRET
from tests.support.wire import frame, record, to_avro

KCLONE = Path(sys.executable).with_name("kclone")
# A test in another process may be using the source cluster as its target, or making groups there.
OTHERS_GROUP = re.compile(r"kclone-replace|kclone-[0-9a-f]{16}-([0-9]+|position)|t[0-9]{10}.*")
_OF_SHORT_RULES = ("field-looks-personal", "value-elsewhere", "personal-data")
# Each new client would load the trusted CAs again. No connection is kept, since tests restart their servers.
HTTP = httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))
USER = record("User", id="long", email="string", phone=(["null", "string"], {"default": None}))


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


class Side:
    def __init__(self, address, registry, settings=None):
        self.address, self.registry = address, registry
        self.settings = {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.ms": 20, **(settings or {})}
        self.admin = AdminClient(self.settings)

    @property
    def client(self):
        return SchemaRegistryClient({"url": self.registry, "ssl.ca.location": False})  # loading the CAs is slow

    @property
    def topics(self):
        return self.admin.list_topics(timeout=10).topics

    @property
    def cluster_id(self):
        return self.admin.list_topics(timeout=10).cluster_id

    def create(self, topic, partitions=1, replicas=1, **settings):
        config = {key.replace("_", "."): str(value) for key, value in settings.items()}
        self.admin.create_topics([NewTopic(topic, partitions, replicas, config=config)])[topic].result()
        eventually(lambda: self.answers(topic, partitions))

    def answers(self, topic, partitions):
        """Whether every one of those partitions has a leader that answers. Brokers learn of a topic one by one."""
        with contextlib.suppress(KafkaException):
            return all(end >= 0 for _, end in self.offsets(topic, partitions))
        self.admin = AdminClient(self.settings)  # the old one may go on asking a leader that is gone
        return False

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        self.await_absence([topic])

    def await_absence(self, topics):
        eventually(lambda: not set(topics) & self.topics.keys())

    def offsets(self, topic, partitions=None):
        """By partition, the first offset and the one after the last."""
        partitions = partitions or len(eventually(lambda: self.topics.get(topic)).partitions)
        places = [TopicPartition(topic, partition) for partition in range(partitions)]

        def ask(at):
            futures = self.admin.list_offsets(dict.fromkeys(places, at), request_timeout=10)
            return [futures[place].result().offset for place in places]

        # One after the other: two requests that both look for a leader can crash the client.
        return list(zip(ask(OffsetSpec.earliest()), ask(OffsetSpec.latest()), strict=True))

    def commit(self, group, topic, offsets):
        """One offset for each partition. A new cluster takes a moment to give the group its coordinator."""
        places = [TopicPartition(topic, *place) for place in enumerate(offsets)]

        def is_committed():
            with contextlib.suppress(KafkaException):
                return not any(place.error for place in consumer.commit(offsets=places, asynchronous=False))

        with contextlib.closing(Consumer(self.settings | {"group.id": group})) as consumer:
            eventually(is_committed)

    def topic_settings(self, topic):
        resource = ConfigResource("topic", topic)
        return {key: entry.value for key, entry in self.admin.describe_configs([resource])[resource].result().items()}

    def register(self, subject, source, kind="AVRO", references=()):
        """A reference is (name, subject, version)."""
        text = source if kind == "PROTOBUF" else json.dumps(source)
        schema = Schema(text, kind, [SchemaReference(*item) for item in references])
        try:
            return self.client.register_schema(subject, schema)
        except SchemaRegistryError:  # Apicurio fails writes that overlap, as those of two test processes may
            time.sleep(1)
            return self.client.register_schema(subject, schema)

    def get(self, path):
        return HTTP.get(f"{self.registry}/{path}").json()

    def producer(self, topic=None, **settings):
        more = {key.replace("_", "."): value for key, value in settings.items()}
        producer = Producer(self.settings | {"partitioner": "murmur2_random", "message.max.bytes": 1 << 26} | more)
        producer.list_topics(topic, timeout=10)
        return producer

    def produce(self, topic, records, **settings):
        """Each record is a value, or the arguments of produce()."""
        if topic not in self.topics:
            self.create(topic)
        producer, errors = self.producer(topic, enable_idempotence=False, max_in_flight=1, **settings), []
        for item in records:
            arguments = item if isinstance(item, dict) else {"value": item}
            while len(producer) > 50_000:
                producer.poll(0.01)
            producer.produce(topic, **arguments, on_delivery=lambda error, _: error and errors.append(error))
        assert not producer.flush(60)
        assert not errors

    def read(self, topic):
        """The committed records, by partition and offset."""
        settings = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = Consumer(self.settings | settings | {"fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10})
        partitions = set(eventually(lambda: consumer.list_topics(timeout=10).topics.get(topic)).partitions)
        consumer.assign([TopicPartition(topic, partition, -2) for partition in partitions])
        records, deadline = [], time.monotonic() + 60
        while partitions:
            assert time.monotonic() < deadline
            for message in consumer.consume(10_000, 0.02):
                if not message.error():
                    records.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    partitions.discard(message.partition())
        consumer.close()
        return sorted(records, key=lambda message: (message.partition(), message.offset()))

    def contents(self, topic):
        """All that a reader can see of each record, but for its offset."""
        return [(m.partition(), m.timestamp(), m.key(), m.value(), m.headers()) for m in self.read(topic)]

    def values(self, topic):
        return [message.value() for message in self.read(topic)]

    def avro(self, topic, part="value"):
        """Read with Confluent's deserializer, and this side's registry alone."""
        decode = AvroDeserializer(self.client)
        return [
            decode(getattr(message, part)(), SerializationContext(topic, part, message.headers()))
            for message in self.read(topic)
        ]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def findings(self):
        return (self.json.get("preflight") or self.json)["findings"]

    @property
    def codes(self):
        """Without notes, and without the risks that nearly any short rules file earns."""
        shown = (item for item in self.findings if item["code"] not in _OF_SHORT_RULES)
        return sorted(
            f"{'risk' if item['risk'] else item['severity']} {item['code']}"
            for item in shown
            if item["severity"] != "note"
        )

    def finding(self, code):
        (found,) = (item for item in self.findings if item["code"] == code)
        return found

    @property
    def why(self):
        """For a failed assertion."""
        found = (*self.findings, *(self.json.get("verification") or {}).get("problems", ()))
        return self.err, [
            (item["code"], item["path"], item["message"]) for item in found if item["severity"] == "error"
        ]

    @property
    def topic(self):
        (only,) = self.json["topics"]
        return only

    @property
    def rejections(self):
        groups = self.topic["rejections"]
        return {group["reason"]: [place["offset"] for place in group["positions"]] for group in groups}


def kclone(*arguments, environment=None, stdin=None):
    """Runs the command line in this process."""
    out, err = io.StringIO(), io.StringIO()
    clean = {name: value for name, value in os.environ.items() if not name.startswith("KCLONE_")}
    with (
        mock.patch.object(sys, "argv", ["kclone", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", sys.stdin if stdin is None else io.TextIOWrapper(io.BytesIO(stdin))),
        mock.patch.dict(os.environ, clean | (environment or {}), clear=True),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as ended:
            return Result(ended.code, out.getvalue(), err.getvalue())
    raise AssertionError("main() returned")


class World:
    """`topic` is a name that no other test has; so is anything that starts with it."""

    def __init__(self, source, target, folder):
        self.source, self.target, self.folder = source, target, folder
        self.checks_source = True
        # Most tests are about something else, and give rules for only a field or two. Clear it for the default job.
        self.accepted = ["field-looks-personal", "value-elsewhere", "topic-unmasked"]
        self.topic = f"t{uuid.uuid4().int % 10**10:010}"  # no letters, which scan could take for a word
        self.environment = {"KCLONE_SECRET": SECRET.decode(), "XDG_STATE_HOME": str(folder / "state")}

    def users(self, count=3, topic=None, partitions=1, **settings):
        """Creates a topic of Avro users, with keys "0", "1" and so on. Returns the schema's id."""
        topic = topic or self.topic
        self.source.create(topic, partitions, **settings)
        schema_id = self.source.register(f"{topic}-value", USER)
        self.source.produce(topic, ({"key": str(n), "value": self.user(schema_id, n)} for n in range(count)))
        return schema_id

    @staticmethod
    def user(schema_id, number):
        email = f"user{number}@example.org".encode()
        return frame(schema_id, to_avro("long", number) + bytes([len(email) * 2]) + email + b"\0")

    def flags(self, rules=None, *more):
        """Rules are parted by semicolons; one that names no topic is for all."""
        flags = {"--source": self.source.address, "--source-registry": self.source.registry}
        flags |= {"--target": self.target.address, "--target-registry": self.target.registry}
        flags |= {"--topic": f"{self.topic}*", "--format": "json"}
        if rules is not None:
            lines = (rule if ":" in rule.split()[0] else f"*:{rule}" for rule in map(str.strip, rules.split(";")))
            (self.folder / "rules.txt").write_text("\n".join(lines))
            flags["--rules"] = self.folder / "rules.txt"
        given = (part for flag, value in flags.items() if value and flag not in more for part in (flag, value))
        accepted = (part for code in self.accepted if rules is not None for part in ("--accept", code))
        return [*map(str, given), *accepted, *map(str, more)]

    def command(self, *arguments):
        with self.source_unchanged():
            return kclone(*arguments, environment=self.environment)

    def run(self, rules=None, *more):
        return self.command("run", *self.flags(rules, *more))

    @property
    def snapshot(self):
        return self.folder / "snapshot"

    def export_flags(self, rules=None, *more):
        flags = self.flags(rules, "--target", "", "--target-registry", "", *more)
        return flags if "--to" in more else [*flags, "--to", str(self.snapshot)]

    def restore_flags(self, *more, snapshot=None):
        target = "--target", self.target.address, "--target-registry", self.target.registry
        return [str(snapshot or self.snapshot), *target, "--format", "json", *map(str, more)]

    def export(self, rules=None, *more):
        return self.command("export", *self.export_flags(rules, *more))

    def restore(self, *more, snapshot=None):
        """With no source, rules or secret."""
        environment = {name: value for name, value in self.environment.items() if name != "KCLONE_SECRET"}
        return kclone("restore", *self.restore_flags(*more, snapshot=snapshot), environment=environment)

    def scan(self, rules=None, *more):
        with mock.patch.object(self, "accepted", []):
            flags = self.flags(rules, "--format", "text", "--target", "", "--target-registry", "", *more)
        return self.command("scan", *flags)

    def preflight(self, rules=None, *more):
        return self.command("preflight", *self.flags(rules, *more))

    @contextlib.contextmanager
    def source_unchanged(self):
        """Every command of every test is held to this."""

        def snapshot():
            source = self.source
            topics = {topic: source.offsets(topic) for topic in source.topics if self.topic in topic}
            groups = {group.group_id for group in source.admin.list_consumer_groups().result().valid}
            groups = {name for name in groups if not OTHERS_GROUP.fullmatch(name)}
            subjects = [subject for subject in source.get("subjects") if self.topic in subject]
            return topics, groups, {subject: source.get(f"subjects/{subject}/versions") for subject in subjects}

        before = self.checks_source and snapshot()
        yield
        after = self.checks_source and snapshot()
        assert after == before, (before, after)

    @property
    def state_files(self):
        return list(self.folder.glob("state/kclone/*.json"))

    def await_progress(self, process, beyond=0, seconds=30):
        """Until the run has saved a checkpoint with more records than that."""

        def has_copied():
            assert process.poll() is None, process.communicate()
            return any(
                topic["copied"] > beyond
                for file in self.state_files
                for topic in json.loads(file.read_text())["copied"]
            )

        eventually(has_copied, seconds)

    def start(self, rules=None, *more):
        """A run in a process of its own."""
        return self.spawn("run", *self.flags(rules, *more))

    def spawn(self, *arguments):
        command = [KCLONE, *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=os.environ | self.environment, text=True, **pipes)

    def clean_up(self):
        for side in (self.source, self.target):
            if mine := [topic for topic in side.topics if self.topic in topic]:
                for future in side.admin.delete_topics(mine).values():
                    future.exception()


def replacing(world):
    return "--if-exists", "replace", "--confirm-target", world.target.cluster_id


def finished(process, seconds=90):
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    return Result(process.returncode, out, err)
