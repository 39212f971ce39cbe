"""How an action describes itself. The parser, preflight, `kclone maskers` and the docs all read this."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kclone.errors import did_you_mean
from kclone.model.fields import Kind, Node

Mask = Callable[[Any], Any]
Options = Mapping[str, Any]
REQUIRED: Any = object()
STRINGS = frozenset({Kind.STRING})


class Unfit(ValueError):
    """An action cannot take a value. The message says why and names an action that can. It never quotes the value."""


@dataclass
class CurrentRecord:
    """What an action may know beyond its own value. Set anew as each record is masked."""

    key: bytes = b""
    country: str = ""  # the value of the rule's country= field
    siblings: Mapping[str, str | None] = field(default_factory=dict)
    read: Callable[[str], str | None] = lambda _: None  # the first value at a path of the original record
    masked: Callable[[], list[str]] = list  # the originals of what other rules mask in the record, for scrub


@dataclass(frozen=True)
class Setting:
    """Everything that an action is built from, once per rule and field type."""

    options: Options  # the rule's options by name, parsed
    type: Node  # the field's type: its `kind`, its `empty` value, and `allows(value)`
    secret: bytes = field(repr=False)  # the user's secret, or the run's salt; prefer `keyed`
    record: CurrentRecord = field(repr=False)  # its `key` is the key of the record being masked

    def keyed(self, purpose: str) -> Callable[[bytes], bytes]:
        """A keyed 32-byte hash that tells nothing about the results of any other purpose."""
        # `hmac` never hashes an input that starts with 0xFF, so no pseudonym can equal a derived key.
        return hmac_sha256(hmac_sha256(self.secret)(b"\xff" + purpose.encode()))


@dataclass(frozen=True)
class Option:
    name: str  # what a rule writes before the =
    help: str  # a phrase for `kclone maskers`
    default: Any = REQUIRED  # without one, a rule must give the option
    parse: Callable[[str], Any] = str  # raises ValueError, saying what it expects


@dataclass(frozen=True, eq=False)
class Masker:
    """An action. The comment beside each field is its entry in docs/python.md."""

    name: str  # what a rule calls it
    summary: str  # a sentence for `kclone maskers`
    takes: frozenset[Kind]  # the kinds of field that it can mask
    build: Callable[[Setting], Mask]  # makes the function from a value to its replacement
    options: tuple[Option, ...] = ()  # what a rule may write after the name
    one_to_one: Callable[[Options], bool] = lambda _: False  # distinct values stay distinct, so keys may use it
    fixed_shape: bool = False  # the result's length and alphabet do not depend on the value
    needs_secret: bool = False  # a run's own salt will not do
    reads_value: bool = True  # if not, the function may be given None
    reads_record_key: bool = False  # it uses `setting.record.key`
    free_text: bool = False  # it replaces only parts of a string, so its result is never previewed
    lifelike: bool = False  # a result may be somebody else's real value, and that is no leak
    may_return_original: bool = False  # by chance, and that is no leak
    warning: str = ""  # preflight shows it for every rule with this action
    always_changes: bool = False  # no value is its own result
    gives_empty: bool = False  # the result is the type's empty value
    approximates: bool = False  # the result is near the original, so verify does not search for originals
    keeps_digit_count: bool = False  # and the shape of any text, so short ids can be guessed
    shifts_dates: bool = False  # by one amount for each record key, and text must be a date
    example: tuple[str, Any] | None = None  # options and a value, for the reference page
    coarsens: bool = False  # masking a result again gives the same, so a value that is already coarse is no leak
    reads_country: bool = False  # it uses `setting.record.country`
    for_options: Callable[[Options], Mapping[str, Any]] = lambda _: {}  # the fields above that these options change


def choice(names: Iterable[str]) -> Callable[[str], str]:
    known = list(names)

    def parse(text: str) -> str:
        if text.lower() not in known:
            raise ValueError(f"must be one of {', '.join(known)}; {did_you_mean(text, known)}".rstrip("; "))
        return text.lower()

    return parse


CASE = Option("case", "ignore: Ann@X.de gets the result of ann@x.de", "exact", choice(["exact", "ignore"]))


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", text) or not low <= int(text) <= high:
            raise ValueError(f"must be a whole number from {low} to {high}")
        return int(text)

    return parse


def utf8(text: str) -> bytes:
    """Formats hand over bytes that are not UTF-8 as lone surrogates; this gives the same bytes back."""
    return text.encode("utf-8", "surrogateescape")


def hmac_states(key: bytes) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """Makers of RFC 2104's inner and outer SHA-256, with the key already hashed. `hmac.digest` hashes it anew for
    every value, which takes twice as long."""
    block = (hashlib.sha256(key).digest() if len(key) > 64 else key).ljust(64, b"\0")
    inner, outer = (hashlib.sha256(bytes(byte ^ pad for byte in block)) for pad in (0x36, 0x5C))
    return inner.copy, outer.copy


def hmac_sha256(key: bytes) -> Callable[[bytes], bytes]:
    new_inner, new_outer = hmac_states(key)

    def digest(data: bytes) -> bytes:
        inner, outer = new_inner(), new_outer()
        inner.update(data)
        outer.update(inner.digest())
        return bytes(outer.digest())

    return digest
