"""Writes a record that confluent-kafka cannot, by speaking Kafka's Produce request (version 3) directly."""

import socket
import struct
import time

from tests.support.wire import to_avro


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def produce_raw_header(address, topic, value, header_name, timestamp=None):
    def sized(data):  # Kafka's varints are Avro's
        return to_avro("bytes", data)

    timestamp = int(time.time() * 1000) if timestamp is None else timestamp
    entry = sized(b"\0\0\0\1" + sized(value) + b"\2" + sized(header_name) + sized(b"v"))
    checked = struct.pack(">hiqqqhii", 0, 0, timestamp, timestamp, -1, -1, -1, 1) + entry
    batch = struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, crc32c(checked)) + checked
    request = struct.pack(">hhihhhiih", 0, 3, 1, -1, -1, 1, 10_000, 1, len(topic)) + topic.encode()
    request += struct.pack(">iii", 1, 0, len(batch)) + batch
    host, port = address.split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(len(request).to_bytes(4) + request)
        reply = connection.recv(4096)
    assert reply[22 + len(topic) :][:2] == b"\0\0", "the broker refused the record"
