"""A proxy in front of one broker, which changes the records of the first uncompressed batch that it passes on."""

import contextlib
import socket
import struct
import threading

from tests.support.raw_produce import crc32c
from tests.support.wire import to_avro

_PRODUCE = 0
_HEAD = 61  # bytes of a batch before its records


def _unsigned(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _unsigned(number >> 7)


def _take_varint(data, at):
    number = shift = 0
    while data[at] & 128:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return (number | data[at] << shift) >> 1, at + 1


def _with_changed_batch(request, change):
    def is_batch(at):
        size = 12 + int.from_bytes(request[at + 8 : at + 12])
        return request[at + 16] == 2 and size > _HEAD and 0 <= len(request) - at - size < 8

    start = next(filter(is_batch, range(len(request) - _HEAD)))
    end = start + 12 + int.from_bytes(request[start + 8 : start + 12])
    records, at = [], start + _HEAD
    while at < end:
        size, at = _take_varint(request, at)
        offset_at = _take_varint(request, at + 1)[1]
        records.append((request[at:offset_at], request[_take_varint(request, offset_at)[1] : at + size]))
        at += size
    change(records)
    body = b"".join(to_avro("bytes", time + to_avro("long", n) + rest) for n, (time, rest) in enumerate(records))
    checked = request[start + 21 : start + 23] + struct.pack(">i", len(records) - 1) + request[start + 27 : start + 57]
    checked += struct.pack(">i", len(records)) + body
    batch = request[start : start + 8] + struct.pack(">iibI", len(checked) + 9, -1, 2, crc32c(checked)) + checked
    if request[start - 4 : start] == struct.pack(">i", end - start):
        return request[: start - 4] + struct.pack(">i", len(batch)) + batch + request[end:]
    return request[: start - len(_unsigned(end - start + 1))] + _unsigned(len(batch) + 1) + batch + request[end:]


@contextlib.contextmanager
def tampering(address, change):
    """Gives its own address. `change` gets a list of the batch's records, each as its time and the rest."""
    host, port = address.split(":")
    changes = [change]

    def pass_on(source, sink, edit):
        with contextlib.suppress(OSError), source, source.makefile("rb") as stream:
            while head := stream.read(4):
                message = edit(stream.read(int.from_bytes(head)))
                sink.sendall(len(message).to_bytes(4) + message)
            sink.shutdown(socket.SHUT_RDWR)

    def request(message):
        return (
            _with_changed_batch(message, changes.pop())
            if int.from_bytes(message[:2]) == _PRODUCE and changes
            else message
        )

    def reply(message):
        return message.replace(host.encode() + int(port).to_bytes(4), host.encode() + own_port.to_bytes(4))

    def listen():
        with contextlib.suppress(OSError):
            while True:
                client, broker = server.accept()[0], socket.create_connection((host, int(port)))
                for arguments in ((client, broker, request), (broker, client, reply)):
                    threading.Thread(target=pass_on, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        own_port = server.getsockname()[1]
        threading.Thread(target=listen, daemon=True).start()
        yield f"127.0.0.1:{own_port}"
        server.shutdown(socket.SHUT_RDWR)
