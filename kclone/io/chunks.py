"""Reads a stream in pieces of whole rows, each as soon as it has arrived."""

import io
from collections.abc import Iterator

from kclone.errors import UsageError
from kclone.limits import MAX_RECORD_BYTES

_CHUNK_BYTES = 256 << 10


def whole_rows(stream: io.BufferedIOBase, has_quotes: bool) -> Iterator[bytes]:
    """If it `has_quotes`, as CSV does, a line end between them ends no row."""
    held, size, quotes = list[bytes](), 0, 0
    while more := stream.read1(_CHUNK_BYTES):
        end = more.rfind(b"\n") + 1
        open_quotes = quotes + more.count(b'"', 0, end) if has_quotes else 0
        while end and open_quotes % 2:
            earlier = more.rfind(b"\n", 0, end - 1) + 1
            open_quotes, end = open_quotes - more.count(b'"', earlier, end), earlier
        if end:
            yield b"".join((*held, more[:end]))
            held, size, quotes = [], 0, 0
        held.append(more[end:])
        size, quotes = size + len(more) - end, quotes + more.count(b'"', end)
        if size > MAX_RECORD_BYTES:
            hint = "Look for a quote that is not closed." if has_quotes else "Give one value on each line."
            raise UsageError(f"a row of the input is larger than {MAX_RECORD_BYTES >> 20} MiB", hint)
    if size:
        yield b"".join(held)
