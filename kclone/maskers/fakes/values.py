"""The fakes that the value alone decides. They belong to no person and no country."""

import ipaddress
import re
import uuid
from collections.abc import Callable

from stdnum import iban, luhn

from kclone.maskers.fakes.draw import Draw, word_lists

_AREA_CODES = (202, 206, 212, 213, 214, 215, 303, 305, 312, 313, 404, 412, 415, 503, 512, 602, 617, 702, 713, 808)
_COMPANY_FORMS = ("Inc", "LLC", "Ltd", "Group", "and Sons", "Partners")
# The numbers that payment providers publish for tests, by how the numbers of that brand start.
_TEST_CARDS = {
    "3[47]": ("378282246310005", "371449635398431", "378734493671000"),
    "3[0689]": ("30569309025904", "38520000023237", "36227206271667"),
    "35": ("3530111333300000", "3566002020360505"),
    "[25]": ("5555555555554444", "5105105105105100", "5200828282828210", "2223003122003222"),
    "6": ("6011111111111117", "6011000990139424"),
    "": ("4242424242424242", "4111111111111111", "4012888888881881", "4000056655665556"),
}
EMAIL_DOMAIN = "@example.com"  # RFC 2606 reserves it


def _word(draw: Draw, list_name: str) -> str:
    word: str = draw.of(word_lists("words.json")[list_name])
    return word


def email(first_name: str, last_name: str, draw: Draw) -> str:
    """The 64 bits make emails as distinct as `hash`."""
    return f"{first_name}.{last_name}.{draw.below(2**64):016x}{EMAIL_DOMAIN}".lower()


def _phone(draw: Draw) -> str:
    # 555-0100 to 555-0199 are set aside for fiction in every North American area code.
    return f"+1{draw.of(_AREA_CODES)}55501{draw.below(100):02}"


def _ip(draw: Draw) -> str:
    # 2001:db8::/32 is for documentation and 198.18.0.0/15 for benchmarks: neither is routed.
    if ":" in draw.original:
        return str(ipaddress.IPv6Address(0x20010DB8 << 96 | draw.below(2**96)))
    return str(ipaddress.IPv4Address(0xC6120000 | draw.below(2**17)))


def _iban(draw: Draw) -> str:
    account = f"9{draw.below(10**17):017}"
    return f"DE{iban.calc_check_digits('DE00' + account)}{account}"


def _card(draw: Draw) -> str:
    digits = f"400000{draw.below(10**9):09}"
    return f"{digits}{luhn.calc_check_digit(digits)}"


def _test_card(draw: Draw) -> str:
    return draw.of(next(numbers for start, numbers in _TEST_CARDS.items() if re.match(start, draw.original)))


VALUES: dict[str, Callable[[Draw], str]] = {
    "email": lambda draw: email(_word(draw, "first_names"), _word(draw, "last_names"), draw),
    "name": lambda draw: f"{_word(draw, 'first_names')} {_word(draw, 'last_names')}",
    "first_name": lambda draw: _word(draw, "first_names"),
    "last_name": lambda draw: _word(draw, "last_names"),
    "phone": _phone,
    "street": lambda draw: f"{1 + draw.below(9999)} {_word(draw, 'last_names')} {_word(draw, 'street_suffixes')}",
    "city": lambda draw: f"{_word(draw, 'city_prefixes')} {_word(draw, 'last_names')}{_word(draw, 'city_suffixes')}",
    "postcode": lambda draw: str(10000 + draw.below(90000)),
    "company": lambda draw: f"{_word(draw, 'last_names')} {draw.of(_COMPANY_FORMS)}",
    "ip": _ip,
    "iban": _iban,
    "card": _card,
    "test_card": _test_card,
    "uuid": lambda draw: str(uuid.UUID(int=draw.below(2**128), version=4)),
}


def text(drawn: bytes, digest: Callable[[bytes], bytes], length: int) -> str:
    """Each byte of a hash picks a word. The last word is cut where the text must end."""
    words, chosen, size = word_lists("countries.json")["text"], list[str](), 0
    while size <= length:
        chosen += (more := [words[byte % len(words)] for byte in drawn])
        size, drawn = size + sum(map(len, more)) + len(more), digest(drawn)
    cut = " ".join(chosen)[:length].capitalize()
    return cut[:-1] + "." if cut.endswith(" ") else cut
