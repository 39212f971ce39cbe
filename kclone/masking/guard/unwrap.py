"""The texts in a value: itself, and whatever escapes, HTML's entities, base64 and gzip hide in it."""

import base64
import contextlib
import re
import sys
import zlib
from collections.abc import Iterator
from enum import IntEnum

from kclone.limits import MAX_LAYERS, MAX_STREAMS, MAX_UNPACKED_BYTES
from kclone.masking.guard.letters import SHORTEST

_NOT_TEXT = r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff"
holds_binary = re.compile(f"[{_NOT_TEXT}]").search
_TEXT_RUNS = re.compile(f"[^{_NOT_TEXT}]{{{SHORTEST},}}")
_GZIP = re.compile(rb"\x1f\x8b\x08")
_ESCAPE = re.compile(rb'(?:%|\\x)([0-9A-Fa-f]{2})|\\u([0-9A-Fa-f]{4})|\\[nrt]|\\([/"\\])|&([#0-9A-Za-z]{2,8});')
_NUMBERED = re.compile(rb"#([0-9]+)|#[xX]([0-9A-Fa-f]+)")
_ACCENTS = (b"acute", b"grave", b"uml", b"circ", b"tilde", b"ring", b"cedil", b"caron")
_ENTITIES = {b"amp": "&", b"commat": "@", b"szlig": "ß", b"oslash": "ø", b"aelig": "æ"}
_SHORTEST_BASE64 = 11
_BASE64_RUN = re.compile(rf"[A-Za-z0-9+/_\r\n-]{{{_SHORTEST_BASE64},}}")
_HAS_BOTH_CASES = re.compile(r"(?=[^a-z]*+[a-z])(?:[^A-Z]*+[A-Z]){2}").match  # as the base64 of any text has
_AS_STANDARD = str.maketrans("-_", "+/", "\r\n")
_STEP_BYTES = 16  # the library gives nothing of the step in which it meets damage


class Form(IntEnum):
    TEXT = 0
    UNPARSED = 1  # it may be of a binary format although it is printable, so a word's edge means nothing
    IN_BINARY = 2  # a stretch of text in binary data
    IN_NOISE = 3  # likewise, in what may not have been base64 at all
    TOO_DEEP = 4  # in place of a text: the value is past a limit, so some of it is not searched


Texts = Iterator[tuple[str, Form]]


def texts_in(value: bytes, form: Form) -> Texts:
    """`form` is the value's own, if it is all text."""
    return _Unwrapper().of_bytes(value, form, Form.IN_BINARY, 0)


class _Unwrapper:
    _room, _streams = MAX_UNPACKED_BYTES, 0

    def of_bytes(self, value: bytes, if_text: Form, if_binary: Form, depth: int) -> Texts:
        text = value.decode("utf-8", "surrogateescape")
        if not holds_binary(text):
            yield from self._of_text(text, if_text, depth)
            return
        for run in _TEXT_RUNS.findall(text):
            yield from self._of_text(run, if_binary, depth)
        for start in _GZIP.finditer(value):
            yield from self._of_gzip(memoryview(value)[start.start() :], depth)

    def _of_gzip(self, packed: memoryview, depth: int) -> Texts:
        self._streams += 1
        if depth == MAX_LAYERS or self._streams > MAX_STREAMS:
            yield "", Form.TOO_DEEP
            return
        stream, unpacked = zlib.decompressobj(16 + zlib.MAX_WBITS), bytearray()
        with contextlib.suppress(zlib.error):  # what a damaged stream has given so far can be read by anyone
            for start in range(0, len(packed), _STEP_BYTES):
                unpacked += stream.decompress(packed[start : start + _STEP_BYTES])
                if stream.eof or len(unpacked) > self._room:
                    break
        if len(unpacked) > self._room:
            self._streams = MAX_STREAMS
            yield "", Form.TOO_DEEP
        else:
            self._room -= len(unpacked)
            yield from self.of_bytes(bytes(unpacked), Form.UNPARSED, Form.IN_BINARY, depth + 1)

    def _of_text(self, text: str, form: Form, depth: int) -> Texts:
        yield text, form
        if depth == MAX_LAYERS or len(text) < SHORTEST:
            return
        if "%" in text or "\\" in text or "&" in text:
            decoded, count = _ESCAPE.subn(_unescaped, text.encode())
            if count:  # all its base64 is in that too, and may be whole only there
                yield from self.of_bytes(decoded, form, max(form, Form.IN_BINARY), depth + 1)
                return
        for run in filter(_HAS_BOTH_CASES, _BASE64_RUN.findall(text)):
            run = run.translate(_AS_STANDARD)
            for rest in (run[skipped:] for skipped in range(4)):  # it may follow other letters, as in a URL's path
                if len(rest) >= _SHORTEST_BASE64:
                    decoded = base64.b64decode((rest[:-1] if len(rest) % 4 == 1 else rest) + "==")
                    yield from self.of_bytes(decoded, Form.UNPARSED, Form.IN_NOISE, depth + 1)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if escape[1]:
        return bytes([int(escape[1], 16)])
    if escape[4]:
        return _entity(escape[4]).encode(errors="replace")
    return chr(int(escape[2], 16)).encode(errors="replace") if escape[2] else escape[3] or b"\n"


def _entity(name: bytes) -> str:
    """Accents are not compared, and any other entity only parts two words."""
    if number := _NUMBERED.fullmatch(name):
        code = int(number[1]) if number[1] else int(number[2], 16)
        return chr(code) if code <= sys.maxunicode else " "
    return chr(name[0]) if name[1:] in _ACCENTS else _ENTITIES.get(name.lower(), " ")
