"""The fakes that belong to a person who lives in one place of one country."""

import functools
import re
from collections.abc import Callable
from typing import Any

from stdnum import iban

from kclone.maskers.fakes.draw import Draw, word_lists
from kclone.maskers.fakes.values import email
from kclone.maskers.finders.words import plain

FALLBACK = "US"
_LOCALE = re.compile(r"[a-z]{2}[_-]([a-z]{2})")
_LONGEST_REGION_CODE = 3
_ITALIAN_ODD_DIGITS = (1, 0, 5, 7, 9, 13, 15, 17, 19, 21)


def countries() -> dict[str, Any]:
    known: dict[str, Any] = word_lists("countries.json")["countries"]
    return known


@functools.lru_cache(1000)
def country_code(written: str) -> str | None:
    """From a code, a name or a locale. None for a country that has no word lists."""
    name = plain(written[:100]).strip()
    name = (
        locale[1] if (locale := _LOCALE.fullmatch(name)) else " ".join(re.findall("[a-z0-9]+", name.replace(".", "")))
    )
    return next((code for code, country in countries().items() if name in (code.lower(), *country["called"])), None)


class Person:
    """`draw` is the same for all of one person's fakes. Each kind goes on from where the name and the place end."""

    def __init__(self, draw: Draw, country: str) -> None:
        self.draw, self.country = draw, countries()[country_code(country) or FALLBACK]
        self.first_name: str = draw.of(self.country["first_names"])
        self.last_name = self.surname()
        self.place: dict[str, str] = draw.of(self.country["places"])

    def surname(self) -> str:
        stem, ending = self.draw.of(self.country["stems"]), self.draw.of(self.country["endings"])
        return f"{stem}{ending.removeprefix(stem[-1])}"


def _street(person: Person, _: Draw) -> str:
    street: str = person.draw.of(person.country["streets"])
    return street.format(number=1 + person.draw.below(199), name=person.surname())


def _iban(person: Person, own: Draw) -> str:
    code = person.country["iban"]
    account = _ACCOUNTS[code](own)
    return f"{code}{iban.calc_check_digits(f'{code}00{account}')}{account}"


def _spanish_check(digits: str) -> int:
    check = -sum(int(digit) * 2**place for place, digit in enumerate(digits.zfill(10))) % 11
    return 1 if check == 10 else check


def _spanish(own: Draw) -> str:
    branch, account = own.fill("9999####"), own.fill("#" * 10)
    return f"{branch}{_spanish_check(branch)}{_spanish_check(account)}{account}"


def _french(own: Draw) -> str:
    digits = own.fill("99999" + "#" * 16)
    return f"{digits}{97 - int(digits) * 100 % 97:02}"


def _italian(own: Draw) -> str:
    digits = own.fill("99999" + "#" * 17)
    total = sum(_ITALIAN_ODD_DIGITS[int(digit)] for digit in digits[::2]) + sum(map(int, digits[1::2]))
    return chr(ord("A") + total % 26) + digits


# Each has a made-up bank code, and the country's own check digits.
_ACCOUNTS: dict[str, Callable[[Draw], str]] = {
    "DE": lambda own: own.fill("99999999" + "#" * 10),
    "GB": lambda own: own.fill("TEST999999" + "#" * 8),
    "NL": lambda own: own.fill("TEST0" + "#" * 9),
    "BR": lambda own: own.fill("99999999" + "#" * 15 + "C1"),
    "ES": _spanish,
    "FR": _french,
    "IT": _italian,
}
# The second draw is the value's own, so that two emails, phones or accounts of one person stay two.
PERSONAL: dict[str, Callable[[Person, Draw], str]] = {
    "email": lambda person, own: email(person.first_name, person.last_name, own),
    "name": lambda person, _: f"{person.first_name} {person.last_name}",
    "first_name": lambda person, _: person.first_name,
    "last_name": lambda person, _: person.last_name,
    "phone": lambda person, own: f"+{person.country['calling_code']}{own.fill(person.place['phone'])}",
    "street": _street,
    "city": lambda person, _: person.place["city"],
    "region": lambda person, own: person.place["region" if own.original[_LONGEST_REGION_CODE:] else "region_code"],
    "postcode": lambda person, _: person.draw.fill(person.place["postcode"]),
    "company": lambda person, _: f"{person.surname()} {person.draw.of(person.country['company_forms'])}",
    "iban": _iban,
}
