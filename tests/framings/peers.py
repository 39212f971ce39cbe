"""Applications that write and read with a vendor's own serializers, and know only one registry."""

import base64
import functools
import json
import os
import subprocess
from pathlib import Path

import httpx
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import SerializationContext

from tests.support import wire
from tests.support.registry import RegistryDouble
from tests.testbed import jars
from tests.testbed.servers import JAVA

KINDS = "AVRO", "JSON", "PROTOBUF"
# User is neither the first message of the file nor the first by name, and a nested message and a map come before it.
PROTO = """syntax = "proto3";
package shop;
message Zone { string name = 1; }
message User { int64 id = 1; string email = 2; }
message Basket { map<string, string> notes = 1; message Line { string sku = 1; } repeated Line lines = 2; }
"""
SCHEMAS = {
    "AVRO": json.dumps(wire.record("User", id="long", email="string")),
    "JSON": json.dumps(
        {"$schema": "http://json-schema.org/draft-07/schema#", "title": "User"}
        | wire.json_object(id="integer", email="string")
    ),
    "PROTOBUF": PROTO,
}


def user_class():
    return wire.message_class(PROTO, "shop.User")


def body_of(kind, user):
    if kind == "PROTOBUF":
        return user_class()(**user).SerializeToString()
    return wire.to_avro(json.loads(SCHEMAS[kind]), user) if kind == "AVRO" else wire.to_json(user)


class Java:
    """One JVM for each vendor."""

    def __init__(self, folder, environment):
        self.folder, self.environment, self.processes = folder, environment, {}

    def ask(self, vendor, request):
        if vendor not in self.processes:
            classpath, source = jars.serializers_classpath(vendor), Path(__file__).with_name("Serializers.java")
            with (self.folder / f"{vendor}.log").open("w") as log:
                self.processes[vendor] = subprocess.Popen(
                    [*JAVA, "-Xmx256m", "-cp", classpath, source],
                    env=os.environ | self.environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                )
        print(json.dumps(request), file=self.processes[vendor].stdin, flush=True)
        reply = json.loads(
            self.processes[vendor].stdout.readline()
            or json.dumps({"error": (self.folder / f"{vendor}.log").read_text()})
        )
        assert "error" not in reply, reply["error"]
        return reply

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.communicate()


class Peer:
    def produce(self, side, topic, kind, users, partitions=1):
        """The keys are framed too. Each record has a header of the application's own."""
        side.create(topic, partitions)
        parts = ([self.write(topic, kind, user, part) for part in ("key", "value")] for user in users)
        side.produce(topic, [{"key": k, "value": v, "headers": [("trace", b"7"), *a, *b]} for (k, a), (v, b) in parts])

    def consume(self, side, topic, kind, part="value"):
        return [self.read(topic, kind, getattr(item, part)(), item.headers() or [], part) for item in side.read(topic)]


class JavaPeer(Peer):
    def _ask(self, role, topic, kind, part, content, headers=(), **more):
        request = {
            "class": self.class_of(kind, role),
            "settings": self.settings_for(kind),
            "topic": topic,
            "kind": kind,
        }
        request |= {"is_key": part == "key", "bytes": content.hex(), "headers": [(n, v.hex()) for n, v in headers]}
        return self.java.ask(self.vendor, request | more)

    def write(self, topic, kind, user, part="value", schema=None):
        text = user_class().DESCRIPTOR.file.serialized_pb.hex() if kind == "PROTOBUF" else SCHEMAS[kind]
        text, body = (json.dumps(schema), wire.to_avro(schema, user)) if schema else (text, body_of(kind, user))
        reply = self._ask("Serializer", topic, kind, part, body, schema=text, message="User")
        return bytes.fromhex(reply["bytes"]), [(name, bytes.fromhex(value)) for name, value in reply["headers"]]

    def read(self, topic, kind, payload, headers, part):
        reply = self._ask("Deserializer", topic, kind, part, payload, headers)
        if kind != "PROTOBUF":
            return json.loads(reply["json"])
        assert reply["message"] == "shop.User"
        user = user_class().FromString(bytes.fromhex(reply["bytes"]))
        return {"id": user.id, "email": user.email}


class Glue(JavaPeer):
    vendor = "glue"

    def __init__(self, java, region, name, **settings):
        import boto3

        self.java, self.url, self.name = java, f"glue://{region}/{name}", name
        endpoint = java.environment["AWS_ENDPOINT_URL"]
        self.settings = {"region": region, "endpoint": endpoint, "registry.name": name, **settings}
        self.client = boto3.Session("testing", "testing").client("glue", region, endpoint_url=endpoint)
        self.client.create_registry(RegistryName=name)

    def class_of(self, kind, role):
        return f"com.amazonaws.services.schemaregistry.{role.lower()}s.GlueSchemaRegistryKafka{role}"

    def settings_for(self, kind):
        types = {"avroRecordType": "GENERIC_RECORD", "protobufMessageType": "DYNAMIC_MESSAGE"}
        return self.settings | types | {"dataFormat": kind, "schemaAutoRegistrationEnabled": "true"}


class Apicurio(JavaPeer):
    def __init__(self, java, url, **settings):
        self.java, self.url, self.vendor = java, url, f"apicurio-{url[-1]}"
        self.settings = {f"apicurio.registry.{key}": value for key, value in {"url": url, **settings}.items()}

    def class_of(self, kind, role):
        name = "JsonSchema" if kind == "JSON" else kind.title()
        return f"io.apicurio.registry.serde.{name.lower()}.{name}Kafka{role}"

    def settings_for(self, kind):
        """Its JSON serializer cannot tell a schema from a value, so it is given the registry's."""
        return self.settings | {f"apicurio.registry.{'find-latest' if kind == 'JSON' else 'auto-register'}": "true"}

    def write(self, topic, kind, user, part="value", schema=None):
        if kind == "JSON":
            register_in_apicurio(self.url, f"{topic}-{part}", kind, SCHEMAS[kind])
        payload, headers = super().write(topic, kind, user, part, schema)
        # It names the Java class to read into, which here is an accident of the test.
        return payload, [item for item in headers if not item[0].endswith("msgType")]


@functools.cache
def register_in_apicurio(url, artifact, kind, text):
    request = {"content": text, "headers": {"X-Registry-ArtifactId": artifact, "X-Registry-ArtifactType": kind}}
    if url.endswith("3"):
        request = {
            "json": {"artifactId": artifact, "artifactType": kind, "firstVersion": {"content": {"content": text}}}
        }
    httpx.post(f"{url}/groups/default/artifacts", **request).raise_for_status()


class Serializing(RegistryDouble):
    """Gives a Protobuf schema as a descriptor where it is asked to, as Confluent's registry does."""

    def answer(self, method, path, query, body):
        status, reply = super().answer(method, path, query, body)
        if query.get("format") == "serialized" and "{" in reply.get("schema", ""):
            descriptor = wire.message_class(
                reply["schema"].replace("option map_entry = true;", "")
            ).DESCRIPTOR.file.serialized_pb
            reply = reply | {"schema": base64.b64encode(descriptor).decode()}
        return status, reply


class Confluent(Peer):
    """With its Python serializers."""

    def __init__(self, side):
        self.side, self.url, self.client, self.settings = side, side.registry, side.client, {}

    def write(self, topic, kind, user, part="value"):
        context = SerializationContext(topic, part)
        if kind == "PROTOBUF":
            self.side.register(f"{topic}-{part}", PROTO, kind)  # as text, which is how its registry keeps one
            latest = {"auto.register.schemas": False, "use.latest.version": True}
            return ProtobufSerializer(user_class(), self.client, latest)(user_class()(**user), context), []
        if kind == "AVRO":
            return AvroSerializer(self.client, SCHEMAS[kind])(user, context), []
        return JSONSerializer(SCHEMAS[kind], self.client)(user, context), []

    def read(self, topic, kind, payload, headers, part):
        context = SerializationContext(topic, part)
        if kind == "AVRO":
            return AvroDeserializer(self.client)(payload, context)
        if kind == "JSON":
            return JSONDeserializer(None, schema_registry_client=self.client)(payload, context)
        user = ProtobufDeserializer(user_class(), schema_registry_client=self.client)(payload, context)
        return {"id": user.id, "email": user.email}
