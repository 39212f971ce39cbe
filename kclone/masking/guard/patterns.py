"""What the detectors find in a text that no rule masks, and the shapes of the numbers that could pass for such."""

import re
import string
from collections.abc import Iterator

from kclone.maskers.detectors import LIKE_A_VERSION, detections, folded
from kclone.masking.guard.letters import SHORTEST
from kclone.masking.guard.unwrap import Form
from kclone.model.fields import UUID_TEXT

TOO_DEEP = "more packed data than the guard unpacks"
VERSION = "version"  # the shape of an IP address that may well be a version number

_SHORTEST_MATCH = {Form.IN_BINARY: 12, Form.IN_NOISE: 14}  # shorter ones turn up in random bytes
_NUMBER = re.compile(r"(?<![0-9A-Za-z])[0-9A-Fa-f]{13,}+(?![0-9A-Za-z])|[0-9]++(?:[ -/:-@\[-`{-~]{1,3}+[0-9]++)*+")
_AS_SHAPE = str.maketrans(string.hexdigits, "0" * len(string.hexdigits))
_LONGEST_SHAPE = 48
_BARE_VERSION = re.compile(r"(?!10[.])[12]?[1-9][.](?:1?[0-9]|2[0-9])[.][1-9]?[0-9][.][1-9]?[0-9]")
_BEFORE_LOGIN = re.compile(r"://(?:[\w.-]+:)?\Z")  # as in amqp://service@broker.internal
_NOBODYS = {
    "email": re.compile(r"(?i)git@.*|[^@]*@[^.]*[.](?:png|jpe?g|gif|svg|webp|avif|css|js|service|socket|timer)"),
    "ip": re.compile(r"127[.].*|0[.].*|255[.].*|169[.]254[.].*"),
    "card": re.compile(r"20[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9][0-2][0-9](?:[0-5][0-9]){2}(?:[0-9]{3})?"),  # a time
}
_HEX = re.compile(r"[0-9A-Fa-f]+")


def without_uuids(text: str) -> str:
    """Their groups would pass for numbers of many kinds."""
    return UUID_TEXT.sub("x", text) if len(text) >= 36 else text


def shapes_in(text: str) -> Iterator[str]:
    """Of each long number or hex word: 0 for each of its characters, and its separators."""
    shapes = (number.translate(_AS_SHAPE) for number in _NUMBER.findall(text))
    return (shape[:_LONGEST_SHAPE] for shape in shapes if shape.count("0") >= SHORTEST)


def shape_around(digits: str, text: str) -> str:
    """That of the first number in the text which has those digits."""
    numbers = (it for it in _NUMBER.findall(text) if digits in "".join(filter(str.isalnum, it)))
    return next(shapes_in(next(numbers, "")), "")


def patterns_in(text: str, form: Form) -> set[tuple[str, str]]:
    """Each kind of personal data in it. One that chance can meet comes with its shape, and any other with none."""
    if form == Form.TOO_DEEP:
        return {(TOO_DEEP, "")}
    if form <= Form.UNPARSED and _BARE_VERSION.fullmatch(text):  # every record may have one, and this is quicker
        return {("ip", VERSION)}
    found = (item for item in detections(text) if item[2] - item[1] >= _SHORTEST_MATCH.get(form, 0))
    return {(item[0], _shape_of(item[0], text, *item[1:])) for item in found if not _is_nobodys(text, *item)}


def _is_nobodys(text: str, kind: str, start: int, end: int) -> bool:
    """Scrub may as well replace these, but they are no reason to stop a run."""
    is_login = kind == "email" and _BEFORE_LOGIN.search(text, max(0, start - 100), start)
    return bool(is_login or (kind in _NOBODYS and _NOBODYS[kind].fullmatch(text, start, end)))


def _shape_of(kind: str, text: str, start: int, end: int) -> str:
    value = folded(text[start:end])
    if kind == "ip":
        return VERSION if LIKE_A_VERSION.fullmatch(value) else ""
    is_labelled = kind in ("phone", "ssn") and value.isdigit()  # nothing else makes bare digits one of these
    if kind == "email" or is_labelled or "+" in value or (kind == "iban" and not _HEX.fullmatch(value)):
        return ""
    near = text[max(0, start - _LONGEST_SHAPE) : end + _LONGEST_SHAPE]
    return shape_around("".join(filter(str.isalnum, value)), near)
