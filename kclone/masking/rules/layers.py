"""Reads what @json, @base64, @gzip and @query lead to. Bytes are held as text, with a surrogate for each odd byte."""

import base64
import contextlib
import gzip
import io
import re
import zlib
from typing import Any
from urllib.parse import parse_qs

from kclone.errors import Reason, Rejected
from kclone.limits import MAX_UNPACKED_BYTES
from kclone.maskers.declaration import utf8
from kclone.masking.rules.decoded import embedded_json

_AS_STANDARD = str.maketrans("-_", "+/", " \r\n")
_URL = re.compile(r"((?:[A-Za-z][\w+.-]*+://|/)[^?#]*+\??|[^?=]*+\?)([^#]*+)(.*)", re.DOTALL)


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def from_base64(text: str) -> str:
    """In either alphabet, with or without padding and line breaks."""
    bare = text.translate(_AS_STANDARD).rstrip("=")
    try:
        return from_bytes(base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True))
    except ValueError:
        raise Rejected(Reason.NOT_ENCODED) from None


def from_gzip(text: str) -> str:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(utf8(text))).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, ValueError, zlib.error):
        raise Rejected(Reason.NOT_ENCODED) from None
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise Rejected(Reason.OVER_LIMIT)
    return from_bytes(unpacked)


def split_url(text: str) -> tuple[str, str, str]:
    """What is before the query, the query, and what is after it. A form's body is all query."""
    if url := _URL.fullmatch(text):
        return url[1], url[2], url[3]
    return ("", text, "") if "=" in text else (text, "", "")


def unpack(layer: str, value: str | bytes) -> Any:
    """None if it is not in that form. A query gives a list of values for each name."""
    text = from_bytes(value) if isinstance(value, bytes) else value
    if layer == "@json":
        return embedded_json(text)
    if layer == "@query":
        query = split_url(text)[1].replace("&amp;", "&")
        return parse_qs(query, keep_blank_values=True, errors="surrogateescape")
    with contextlib.suppress(Rejected):
        return from_base64(text) if layer == "@base64" else from_gzip(text)
    return None
