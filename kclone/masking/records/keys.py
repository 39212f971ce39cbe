"""Tells whether two keys of one topic name the same row, as a sink would see it."""

import contextlib
from collections.abc import Callable

import msgspec

from kclone.errors import Rejected
from kclone.masking.formats.framing import read_id
from kclone.masking.formats.json.envelope import envelope_codec
from kclone.masking.records.opening import LONG_BYTES
from kclone.model.layout import Framed, Layout
from kclone.model.records import Part


def key_identity(layout: Layout | None) -> Callable[[bytes], bytes]:
    """A key's schema may change, or get another id, while its row stays. So the schema does not count."""
    framing = layout[Part.KEY].framing if layout else Framed.NONE

    def identity(key: bytes) -> bytes:
        if (framing is Framed.ALL or (framing is Framed.SOME and len(key) != LONG_BYTES)) and (found := read_id(key)):
            return key[found[1] :]
        with contextlib.suppress(Rejected, msgspec.DecodeError):
            if envelope_codec(key):
                return bytes(msgspec.json.decode(key, type=dict[str, msgspec.Raw])["payload"])
        return key

    return identity


def key_identities(layout: Layout) -> Callable[[list[bytes | None]], list[bytes | None]]:
    """The same for a batch's keys, which are mostly their own identities."""
    identity, is_framed = key_identity(layout), layout[Part.KEY].framing is not Framed.NONE

    def identities(keys: list[bytes | None]) -> list[bytes | None]:
        is_plain = not is_framed and b'"payload"' not in b"".join(filter(None, keys))
        return keys if is_plain else [key and identity(key) for key in keys]

    return identities
