"""fake: realistic values, each decided by the keyed hash of the original, or of the person whom it belongs to."""

import base64
import re
from collections.abc import Callable, Mapping
from typing import Any

from kclone.maskers.declaration import (
    CASE,
    STRINGS,
    Mask,
    Masker,
    Option,
    Options,
    Setting,
    Unfit,
    choice,
    utf8,
    whole_number,
)
from kclone.maskers.fakes import values
from kclone.maskers.fakes.draw import Draw
from kclone.maskers.fakes.numbers import SCHEMES, number_permuter
from kclone.maskers.fakes.people import PERSONAL, Person

KINDS = tuple({**values.VALUES, **PERSONAL, "text": None, **SCHEMES})
_WORDS = ("name", "first_name", "last_name", "street", "city", "region", "company", "postcode", "text")  # can be cut
_SHORT_DOMAIN = "@x.test"  # RFC 2606 reserves that too
SHORTEST_DISTINCT_EMAIL = 13 + len(_SHORT_DOMAIN)
Make = Callable[[bytes, str], str]  # from the original's hash, and the original


def is_personal(options: Options) -> bool:
    """Whether the result comes from a person of some country."""
    kind = options["kind"]
    return kind in PERSONAL and bool(options["per"] or options["country"] or kind not in values.VALUES)


def fixed_country(options: Options) -> str:
    """Two capitals are a country's code. Anything else is the path of a field."""
    return str(options["country"]) if re.fullmatch("[A-Z]{2}", options["country"]) else ""


def _personal(setting: Setting) -> Make:
    options, record, digest = setting.options, setting.record, setting.keyed("fake person")
    make, country = PERSONAL[options["kind"]], fixed_country(options)

    def of_person(drawn: bytes, text: str) -> str:
        own = Draw(drawn, text)
        draw = Draw(digest(record.key), text) if options["per"] and record.key else own
        return make(Person(draw, country or record.country), own)

    return of_person


def _shortened(kind: str, result: str, most: int) -> str:
    if kind in _WORDS:
        return (re.sub("[ -]", "", result) if kind == "postcode" else result)[:most].rstrip(" ,")
    if kind == "email" and most > len(_SHORT_DOMAIN):
        return _short_email(result, most)
    raise Unfit(f"its result is longer than max={most}, and cannot be cut; permute keeps a value's length")


def _short_email(email: str, most: int) -> str:
    """Its 64 bits take 13 characters in base 32. The name gives way first, then the domain, and last those."""
    name, _, in_hex = email.removesuffix(values.EMAIL_DOMAIN).rpartition(".")
    unique = base64.b32encode(bytes.fromhex(in_hex)).decode().rstrip("=").lower()
    domain = values.EMAIL_DOMAIN if most >= len(unique + values.EMAIL_DOMAIN) else _SHORT_DOMAIN
    name = name[: max(0, most - len(unique + domain) - 1)].rstrip(".")
    return (f"{name}.{unique}" if name else unique[: most - len(domain)]) + domain


def _fake(setting: Setting) -> Mask:
    options = setting.options
    kind, most, digest = options["kind"], options["max"], setting.keyed(f"fake {options['kind']}")
    if kind in SCHEMES:
        return number_permuter(SCHEMES[kind], digest(b""))
    folded = str.lower if options["case"] == "ignore" else str
    may_be_own = is_personal(options) and options["per"]  # or else one person's fakes would not agree

    def of_value(drawn: bytes, text: str) -> str:
        return values.text(drawn, digest, len(text)) if kind == "text" else values.VALUES[kind](Draw(drawn, text))

    make = _personal(setting) if is_personal(options) else of_value

    def fake(text: str) -> str:
        if not text:
            return text
        text = folded(text)
        drawn = digest(utf8(text))
        while True:  # a short word list would otherwise now and then hand a person their own name back
            result = make(drawn, text)
            result = _shortened(kind, result, most) if most and len(result) > most else result
            if may_be_own or folded(result) != text:
                return result
            drawn = digest(drawn)

    return fake


def _is_one_to_one(options: Options) -> bool:
    if options["kind"] in SCHEMES:
        return True
    has_room = not options["max"] or options["max"] >= SHORTEST_DISTINCT_EMAIL
    return options["kind"] in ("email", "uuid") and options["case"] == "exact" and has_room


def _for_options(options: Options) -> Mapping[str, Any]:
    by_chance = {"always_changes": False, "may_return_original": True}
    if options["kind"] in SCHEMES:
        return {**by_chance, "fixed_shape": False}
    if not is_personal(options):
        return {}
    by_field = {"reads_country": bool(options["country"]) and not fixed_country(options)}
    return {**by_field, **by_chance, "reads_record_key": True} if options["per"] else by_field


FAKE = Masker(
    "fake",
    "A realistic value, decided by the keyed hash. Emails and UUIDs collide no more often than hash; emails and phone "
    "numbers reach nobody; check digits hold; empty text stays empty. text is harmless words of the original's length. "
    "test_card is a payment provider's test number of the same brand, while card may by chance be a live one. "
    "The kinds from ssn on are one to one, and keep the original's separators.",
    STRINGS,
    _fake,
    (
        Option("kind", ", ".join(KINDS), parse=choice(KINDS)),
        CASE,
        Option("per", "the field that says whose value it is; all of one person's fakes then agree", ""),
        Option("country", "the field that has the country, or a code: US, GB, DE, FR, ES, IT, NL or BR", ""),
        Option("max", "the most characters that the result may have", None, whole_number(1, 1_000_000)),
    ),
    one_to_one=_is_one_to_one,
    fixed_shape=True,
    lifelike=True,
    always_changes=True,
    example=("kind=name", "Ann Archer"),
    for_options=_for_options,
)
