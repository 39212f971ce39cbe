"""What only Glue does: compression, throttling, pending versions and its limits."""

import contextlib
import json
import threading
import tracemalloc
import uuid
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from kclone.limits import MAX_RECORD_BYTES
from kclone.masking.framings.glue import inflated
from tests.framings.test_vendors import MASKED, RULES, USERS
from tests.snapshots.test_round_trip import referring


@contextlib.contextmanager
def in_front_of(world, change):
    """`change(operation, forward)` gives Glue's status and reply."""
    moto = world.environment["AWS_ENDPOINT_URL"]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))

            def forward():
                reply = httpx.post(moto, content=body, headers=dict(self.headers))
                return reply.status_code, reply.json()

            status, reply = change(self.headers["X-Amz-Target"].rpartition(".")[2], forward)
            self.send_response(status)
            self.send_header("Content-Length", str(len(content := json.dumps(reply).encode())))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"endpoint=http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def reader(world, peer):
    peer("source", "glue").produce(world.source, world.topic, "AVRO", USERS)
    return peer("target", "glue")


def test_the_source_is_only_read_and_throttling_is_waited_out(world, reader):
    asked = []

    def throttle(operation, forward):
        asked.append(operation)
        return (400, {"__type": "ThrottlingException"}) if asked.count(operation) == 1 else forward()

    with in_front_of(world, throttle) as endpoint:
        result = world.run(RULES, "-X", f"source.{endpoint}", "--verify")
    assert result.code == 0, result.why
    assert reader.consume(world.target, world.topic, "AVRO") == MASKED
    assert set(asked) == {"GetRegistry", "GetSchema", "GetSchemaVersion"}


@pytest.mark.parametrize(("outcome", "code"), [("AVAILABLE", 0), ("FAILURE", 1)])
def test_no_record_is_written_while_its_version_is_pending(world, reader, outcome, code):
    copied_while_pending = []

    def delay(operation, forward):
        status, reply = forward()
        if operation == "GetSchemaVersion" and "Status" in reply:
            if len(copied_while_pending) >= 2:
                return status, reply | {"Status": outcome}
            copied_while_pending.append(world.topic in world.target.topics and world.target.values(world.topic))
            return status, reply | {"Status": "PENDING"}
        return status, reply

    with in_front_of(world, delay) as endpoint:
        result = world.run(RULES, "-X", f"target.{endpoint}")
    assert (result.code, len(copied_while_pending), any(copied_while_pending)) == (code, 2, False), result.err
    assert ("FAILURE" in result.err) == bool(code)


def test_a_refusal_names_the_iam_action(world, reader):
    with in_front_of(world, lambda *_: (400, {"__type": "AccessDeniedException", "Message": "canary"})) as endpoint:
        result = world.preflight(RULES, "-X", f"source.{endpoint}")
    assert result.code
    assert "glue:GetRegistry" in result.out + result.err
    assert "canary" not in result.out + result.err


def test_damaged_records_and_unknown_versions_are_rejected(world, reader):
    (good, *_) = world.source.values(world.topic)
    head, body = b"\3\5" + good[2:18], zlib.compress(good[18:])
    bomb = zlib.compress(good[18:] + bytes(MAX_RECORD_BYTES))
    bad = [head + body[:-3], head + body + b"!", head + bomb, good[:2] + uuid.uuid4().bytes + good[18:]]
    world.source.produce(world.topic, [*bad, head + body])
    result = world.run(RULES)
    assert (result.code, [n for found in result.rejections.values() for n in found]) == (4, [6, 7, 8, 9]), result.why
    assert reader.consume(world.target, world.topic, "AVRO") == [*MASKED, MASKED[0]]


def test_decompression_stops_at_the_record_limit():
    stream = zlib.compressobj(1)
    bomb = b"".join(stream.compress(bytes(MAX_RECORD_BYTES // 4)) for _ in range(20)) + stream.flush()
    tracemalloc.start()
    result, (_, peak) = inflated(bomb), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result is None
    assert peak < 3 * MAX_RECORD_BYTES


@pytest.mark.parametrize("kind", ["AVRO", "JSON", "PROTOBUF"])
def test_references_are_refused_before_anything_is_written(double_world, peer, kind):
    world = double_world
    world.source.produce(world.topic, [referring(world.source, world.topic, kind)])
    glue = peer("target", "glue")
    result = world.run("contact.email hash")
    assert result.code == 3
    assert "Glue has no schema references" in str(result.why)
    assert world.topic not in world.target.topics
    with pytest.raises(glue.client.exceptions.EntityNotFoundException):
        glue.client.get_schema(SchemaId={"RegistryName": glue.name, "SchemaName": world.topic})


def test_a_registry_that_does_not_exist(world, reader):
    result = world.preflight(RULES, "--target-registry", "glue://eu-west-1/nowhere")
    assert result.code
    assert "no Glue registry nowhere in eu-west-1" in result.out + result.err
