"""Whether a field looks personal, how surely, and why, in words that quote no value."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kclone.maskers.detectors import NAMES_A_VERSION
from kclone.masking.pii.names import Meaning, Surroundings, meaning_of, says_little
from kclone.masking.pii.values import meaning_of_values
from kclone.masking.pii.words import name_from_doc

_PERSONAL_TAG = re.compile(r"(?i)pii|phi|pci|gdpr|personal|private|sensitive|confidential")
_BY_FORMAT = {"email": "email", "idn-email": "email", "ipv4": "ip", "ipv6": "ip"}
_VAGUE = ("text", "tagged", "pair")  # these say least about what the field is


@dataclass(frozen=True)
class Evidence:
    kind: str
    why: str
    entity: str = ""  # whose id it is
    is_sure: bool = True


@dataclass(frozen=True)
class Described:
    """What the schema says of one place."""

    name: str
    around: Surroundings
    doc: str = ""
    tags: Collection[str] = ()
    label: str = ""


def evidence_for(places: Iterable[Described], values: Sequence[Any], more: Iterable[Meaning] = ()) -> Evidence | None:
    """One rule will cover all these places, so what counts for one counts for all."""
    places, by_values = list(places), meaning_of_values(values)
    if by_values and by_values.kind == "ip" and all(NAMES_A_VERSION.search(place.name) for place in places):
        by_values = None
    found = [by_values, *(meaning for place in places for meaning in _from_schema(place)), *more]
    held = list(dict.fromkeys(filter(None, found)))
    if not held:
        return None
    best = min(held, key=lambda item: (not item.is_sure, item.kind in _VAGUE))
    if best.kind == "tagged":
        best = min(held, key=lambda item: item.kind == "tagged")
    if best.kind in ("name", "street") and best is found[0]:  # a name tells first names from last, and towns from both
        best = next((item for item in held[1:] if item.is_sure and item.kind not in (*_VAGUE, "login", "id")), best)
    is_sure = any(item.is_sure for item in held) or (found[0] is not None and len(held) > 1)
    return Evidence(best.kind, "; ".join(dict.fromkeys(item.why for item in held)), best.entity, is_sure)


def _from_schema(place: Described) -> Iterable[Meaning | None]:
    if (format_name := re.search(r"format ([\w-]+)", place.label)) and format_name[1] in _BY_FORMAT:
        yield Meaning(_BY_FORMAT[format_name[1]], why="its format")
    yield (by_name := meaning_of(place.name, place.around))
    if not by_name and place.doc and says_little(place.name):
        by_doc = meaning_of(name_from_doc(place.doc), replace(place.around, holders=(), above=(), beside=frozenset()))
        if by_doc and by_doc.is_sure and by_doc.kind != "login":
            yield by_doc._replace(is_sure=False, why="its doc")
    yield from (Meaning("tagged", why=f"the tag {tag}") for tag in sorted(place.tags) if _PERSONAL_TAG.search(tag))
