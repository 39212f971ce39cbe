"""Groups of the kinds that a consumer client does not list: Kafka Streams' own protocol, and share groups."""

import contextlib
import socket
import struct
import time
import uuid
import warnings

from confluent_kafka import ShareConsumer

from tests.support.world import eventually

OFFSET_FETCH, STREAMS_GROUP_HEARTBEAT = 9, 88
NULL, EMPTY, NO_TAGS = b"\0", b"\1", b"\0"


def _text(text):
    return bytes([len(text) + 1]) + text.encode()


def _heartbeat(address, group, member, topic=None):
    """Joins with a topology that reads that topic, or else leaves. Gives the error code."""
    request = struct.pack(">hhih", STREAMS_GROUP_HEARTBEAT, 0, 1, -1) + NO_TAGS
    request += _text(group) + _text(member) + struct.pack(">ii", 0 if topic else -1, 0) + NULL * 2
    if topic:
        subtopology = _text("0") + b"\2" + _text(topic) + EMPTY * 5 + NO_TAGS
        request += struct.pack(">ibi", 60_000, 1, 0) + b"\2" + subtopology + NO_TAGS + EMPTY * 3 + _text(member)
    else:
        request += struct.pack(">ib", -1, -1) + NULL * 4
    request += b"\xff" + NULL * 3 + b"\0" + NO_TAGS
    return int.from_bytes(_ask(address, request)[9:11])


def _ask(address, request):
    host, port = address.split(":")
    with socket.create_connection((host, int(port)), 10) as connection, connection.makefile("rb") as replies:
        connection.sendall(len(request).to_bytes(4) + request)
        return replies.read(int.from_bytes(replies.read(4)))


@contextlib.contextmanager
def streams_member(side, group, topic):
    """As an application with group.protocol=streams. The group stays when it has left."""
    member = uuid.uuid4().hex
    side.commit(f"{group}.first", topic, [0])  # so that the cluster has its coordinator
    eventually(lambda: _heartbeat(side.address, group, member, topic) == 0)
    try:
        yield
    finally:
        assert _heartbeat(side.address, group, member) == 0


def make_share_group(side, group, topic):
    consumer = ShareConsumer(side.settings | {"group.id": group})
    consumer.subscribe([topic])
    deadline = time.monotonic() + 30
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # no other call lists it
        while group not in {item.id for item in side.admin.list_groups(timeout=10)}:
            assert time.monotonic() < deadline
            consumer.poll(0.2)
    consumer.close()


def committed_metadata(side, group, topic):
    """Of partition 0, as the broker has it. The client would cut it at a NUL byte."""

    def string(text):
        return len(text).to_bytes(2) + text.encode()

    request = struct.pack(">hhih", OFFSET_FETCH, 1, 1, -1) + string(group)
    reply = _ask(side.address, request + (1).to_bytes(4) + string(topic) + struct.pack(">ii", 1, 0))
    return reply[4 + 4 + len(string(topic)) + 4 + 4 + 8 + 2 : -2]
