"""The actions that keep a group's kind and shape, best first."""

import re
import statistics
from collections.abc import Iterator

from kclone.maskers.fake import SHORTEST_DISTINCT_EMAIL
from kclone.maskers.fakes.numbers import SCHEMES
from kclone.maskers.permute import SMALL_TYPES
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.pii.words import terms_of
from kclone.masking.rules.paths import quote
from kclone.masking.scan.groups import holds_uuids
from kclone.masking.scan.proposal import Proposal
from kclone.model.fields import Kind

_WORDS = ("first_name", "last_name", "name", "company", "street", "city", "region")
_CAN_BE_CUT = (*_WORDS, "postcode", "email", "phone")
# What the values must look like for a fake of that kind to keep the column's shape.
_SHAPES = {
    **dict.fromkeys(_WORDS, re.compile(r".*[^\W\d_].*", re.DOTALL)),
    "street": re.compile(r".*[^\W\d_]{3}.*", re.DOTALL),
    "email": re.compile(r".*@.*", re.DOTALL),
    "phone": re.compile(r"(?:\D*\d){7,}\D*"),
    "postcode": re.compile(r".{3,12}"),
    "ip": re.compile(r"[0-9A-Fa-f]*[.:][0-9A-Fa-f.:]+"),
    "iban": re.compile(r"[A-Za-z]{2}[0-9]{2}[0-9A-Za-z ]{10,}"),
    "card": re.compile(r"(?:[0-9][ -]?){12,19}"),
}
_PARTS_OF_A_STREET = frozenset({"floor", "suite", "unit", "apartment", "number", "housenumber", "buildingnumber"})
_HEX = re.compile(r"(?=.*[0-9])(?:[0-9a-f-]{8,}|[0-9A-F-]{8,}|[0-9A-Fa-f]{2}(?::[0-9A-Fa-f]{2}){5,})")
_ERASING = ("drop", "blank")
_OTHERWISE = ("hash", "fake kind=uuid", "hash length=12", "shift days=180", "noise percent=10")
_LONGEST_ID, _LONGEST_FAKE = 500, 64
_INT16 = SMALL_TYPES[1]


def candidates(kind: str, group: list[Proposal]) -> Iterator[str]:
    """None of them erases an id. `last_resorts` follow if none suits."""
    fields = [item.field for item in group]
    texts = [text for field in fields for text in field.texts]
    if kind in _SHAPES and _mostly(_SHAPES[kind], texts) and not _is_part_of_a_street(kind, fields[0]):
        yield from _fakes(kind, group)
        yield from ["hash"] if kind in ("card", "phone") else []  # permute could give a live one
    elif kind == "birth":
        yield from ("truncate to=year", *_as_time("truncate to=year", fields[0]))
        yield from ["permute"] if texts else _erasing(fields[0])
    elif kind == "place":
        yield from (_rounding(fields[0]), *_erasing(fields[0]))
    elif kind in ("trait", "sql", "encoded") or (kind == "region" and not texts):
        yield from _erasing(fields[0])
    elif kind == "secret" and not _mostly(re.compile("[0-9]+"), texts or [""]):
        yield "redact"
    if (
        kind == "text"
        or (_is_prose(texts) and kind not in ("id", "login"))
        or max(map(len, texts), default=0) > _LONGEST_ID
    ):
        yield "fake kind=text"
    if all(map(_is_date, fields)):
        yield "shift days=180"
    yield from (f"fake kind={name}" for name in _schemes(texts, fields[0]) if kind == "number")
    if all(map(holds_uuids, fields)) and all(text == text.lower() for text in texts):
        yield "fake kind=uuid"
    is_hex = (texts and _mostly(_HEX, texts) and not _mostly(re.compile("[0-9-]+"), texts)) or "$oid" in fields[
        0
    ].segments
    yield "permute" + (" alphabet=hex" if is_hex else "") + (" within=int16" if _needs_int16(group) else "")
    yield from _OTHERWISE


def last_resorts(field: UnlistedField) -> Iterator[str]:
    yield from _erasing(field)
    # For a field that can be neither null nor empty, and has a pattern to meet.
    constants = ("1970-01-01", "0", "XX", "XXXXX", "00000", "0000000000", "+12025550100", "+1-2025550100")
    quoted = (text for node in field.nodes for text in node.quoted[:3])
    yield from (f"redact with={quote(text)}" for text in (*constants, "a@example.com", "https://example.com/", *quoted))


def _erasing(field: UnlistedField) -> tuple[str, ...]:
    """With no schema, a value that was never null may have a reader that takes no null."""
    return _ERASING[::-1] if field.is_also_an_object or (field.values and field.is_inferred) else _ERASING


def _mostly(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(text[:300])) for text in texts) >= len(texts)


def _is_part_of_a_street(kind: str, field: UnlistedField) -> bool:
    return kind == "street" and not _PARTS_OF_A_STREET.isdisjoint(terms_of(field.name)[-1:])


def _is_prose(texts: list[str]) -> bool:
    return bool(texts) and statistics.median(text.count(" ") for text in texts) >= 3


def _is_date(field: UnlistedField) -> bool:
    is_written = field.texts and all(re.match(r"[0-9]{4}-[01][0-9]-[0-3][0-9]($|[T ])", text) for text in field.texts)
    return bool(is_written) or all((node.logical or node).kind in (Kind.DATE, Kind.TIMESTAMP) for node in field.nodes)


def _fakes(kind: str, group: list[Proposal]) -> Iterator[str]:
    action = f"fake kind={'test_card' if kind == 'card' else kind}"
    if kind in _CAN_BE_CUT and (room := _room(group)):
        yield f"{action} max={max(room, SHORTEST_DISTINCT_EMAIL) if kind == 'email' else room}"
    else:
        yield action


def _room(group: list[Proposal]) -> int | None:
    """The length of the narrowest field. A column whose length is not known holds at least the longest value seen."""
    limits = [limit for item in group for node in item.field.nodes if (limit := node.max_length)]
    for item in group:
        is_open = item.profile.is_from_a_database and not any(node.max_length for node in item.field.nodes)
        if is_open and "@json" not in item.field.segments and (texts := [t for it in group for t in it.field.texts]):
            limits.append(max(map(len, texts)))
    return min((limit for limit in limits if limit < _LONGEST_FAKE), default=None)


def _schemes(texts: list[str], field: UnlistedField) -> Iterator[str]:
    """The kinds of number whose rules nearly all its values follow. That of an SSN is easily met, so it comes last."""
    for name in sorted(SCHEMES, key=lambda name: (name not in terms_of(field.name), name == "ssn")):
        is_valid = SCHEMES[name].is_valid
        follows = any(map(is_valid, texts[:10])) and sum(map(is_valid, texts)) >= 0.9 * len(texts)
        if follows or (not texts and name in terms_of(field.name)):
            yield name


def _needs_int16(group: list[Proposal]) -> bool:
    """Where a column is a smallint, or where nothing says that it is any wider. Its CSV then gets the same ids too."""
    bounds = {node.bounds for item in group for node in item.field.nodes}
    numbers = [abs(value) for item in group for value in item.field.values if type(value) is int]
    is_untyped = any(item.profile.is_from_a_database and item.field.is_inferred for item in group)
    return _INT16 in bounds or (is_untyped and 1000 <= max(numbers, default=0) <= _INT16[1])


def _as_time(action: str, field: UnlistedField) -> Iterator[str]:
    """A plain number's unit shows in its size. A year, a month and a number such as 19900412 have none."""
    numbers = [abs(int(value)) for value in field.values if re.fullmatch(r"-?[0-9]+", str(value))]
    largest = max(numbers, default=0)
    if largest < 2200 or all(re.fullmatch("(19|20)[0-9]{2}[01][0-9][0-3][0-9]", str(it)) for it in numbers):
        return
    units = {"days": 10**5, "s": 10**10, "ms": 10**13, "us": 10**16, "ns": 10**19}
    yield from [f"{action} unit={unit}" for unit, end in units.items() if largest < end][:1]


def _rounding(field: UnlistedField) -> str:
    numbers = [abs(value) for value in field.values if type(value) is int]
    if all(node.kind is Kind.INTEGER for node in field.nodes) and max(numbers, default=181) > 180:
        scale = re.search(r"(?i)e_?([5-7])$", field.name)  # degrees times a power of ten
        return f"round step={10 ** (int(scale[1]) - 1)}" if scale else "blank"
    return "round step=0.1"
