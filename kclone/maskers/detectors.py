"""Recognises personal values, whole (`if=`) or inside text (`scrub`).

Every pattern is bounded or possessive and can start only at a word's edge, so time is linear in the text.
"""

import functools
import ipaddress
import itertools
import re
import string
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from stdnum import iban, luhn
from stdnum.us import ssn

from kclone.lazy_regex import lazy_regex
from kclone.model.fields import UUID_TEXT

_NOT_ALPHANUMERIC = re.compile(r"[^0-9A-Za-z]")
_DIGIT = re.compile(r"[0-9]")
_LAST_GROUP = re.compile(r"[ \-.:/][0-9A-Za-z]*+$")
_LETTER_VALUES = {ord(letter): str(int(letter, 36)) for letter in string.ascii_uppercase}
_OUTLINE = bytes.maketrans((string.digits + string.ascii_letters).encode(), b"0" * 10 + b"a" * 52)
_VARIANT = re.compile(
    r"[^\x00-\x7f](?:(?<=[\d\s\u2010-\u2015\u2212\ufe63\uff01-\uff5e])|(?<=\d[\u30fc\u200b\u2060])(?=\d))"
)
UNSPACED = r"\u0e00-\u0eff\u2e80-\ud7ff\uf900-\ufaff\uff66-\uff9f"  # scripts that put no space between words
_TEXT_BEFORE_EMAIL = lazy_regex(rf"[^@]*[{UNSPACED}](?=[A-Za-z0-9][^@{UNSPACED}]*@)(?=[^@]*[A-Za-z]|[0-9]{{5}})")
_TEXT_AFTER_EMAIL = lazy_regex(rf"@[A-Za-z0-9.-]+\.[A-Za-z]{{2,}}(?=[{UNSPACED}])")
LIKE_A_VERSION = re.compile(r"(?!10[.])(?:[12]?[0-9][.]){2}[0-9]+[.][0-9]+")  # as one address in seventy is
NAMES_A_VERSION = re.compile(r"(?i)(?<!con)version|firmware|release|build(?!ing)|(?<![a-z])ver(?![a-z])")
_VERSION_LABEL = re.compile(r"\b(?:version|versi[oó]n|firmware|build)[ :=]{1,2}\Z")


def folded(text: str) -> str:
    """Of the same length, with Unicode's digits, spaces, dashes and wide forms as ASCII."""

    def ascii_form(match: re.Match[str]) -> str:
        character = match[0]
        if character.isdecimal():
            return str(int(character))
        is_wide = "\uff01" <= character <= "\uff5e"
        return " " if character.isspace() else unicodedata.normalize("NFKC", character) if is_wide else "-"

    return text if text.isascii() else _VARIANT.sub(ascii_form, text)


def _outline(text: str) -> bytes:
    """With 0 for each digit and a for each letter. It is given twice: as it is, and without what parts digits."""
    plain = text.encode("ascii", "replace").translate(_OUTLINE)
    return plain + b"|" + plain.translate(None, b" .()/-")


def text_before(text: str, start: int, length: int) -> str:
    """In lower case, since a pattern that ignores case is several times slower."""
    return text[max(0, start - length) : start].lower()


@dataclass(frozen=True)
class Detector:
    candidates: re.Pattern[str]
    confirms: Callable[[str], bool]
    # Text whose outline has none of these cannot hold one, which spares most of the scanning.
    needs: tuple[bytes, ...] = (b"",)
    # From the text and a span in it: what stands round it makes it something else.
    is_other: Callable[[str, int, int], bool] = lambda *_: False
    label: re.Pattern[str] | None = None  # it counts only straight after this

    def is_whole(self, text: str) -> bool:
        text = folded(text).strip()
        return bool(self.candidates.fullmatch(text)) and self.confirms(text)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        position = 0
        while match := self.candidates.search(text, position):
            # A candidate may have run on into the next number or word: try it without its last groups.
            found = match[0]
            while found and not self.confirms(found):
                shorter = _LAST_GROUP.sub("", found)
                found = shorter if shorter != found and self.candidates.fullmatch(shorter) else ""
            start, end = match.start(), match.start() + len(found)
            is_labelled = not self.label or (found and self.label.search(text_before(text, start, 40)))
            if found and is_labelled and not self.is_other(text, start, end):
                yield start, end
            position = max(end, start + 1)


def _compact(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text)


def _is_in_uuid(text: str, start: int, end: int) -> bool:
    found = UUID_TEXT.search(text, max(0, end - 36), start + 36)
    return bool(found and found.start() <= start and end <= found.end())


def _is_version(text: str, start: int, end: int) -> bool:
    """Such as Firefox/121.0.0.0. No host's address ends in two zeros."""
    before = text_before(text, start, 12)
    is_labelled = _VERSION_LABEL.search(before) and "." in text[start:end]
    return bool(is_labelled) or (text.endswith(".0.0", start, end) and (before[-1:] == "/" or text[start] == "0"))


def _without_sentence(text: str, start: int, end: int) -> tuple[int, int]:
    """An email that stands between Chinese words, say, is matched with them."""
    before, after = _TEXT_BEFORE_EMAIL.match(text, start, end), _TEXT_AFTER_EMAIL.search(text, start, end)
    return before.end() if before else start, after.end() if after else end


def _is_phone(text: str) -> bool:
    digits = _compact(text)
    if not text.startswith(("+", "(+")):
        return 10 <= len(digits) <= (15 if digits.startswith("00") else 12)
    # The library is slow, and nearly always the first digits and the length decide.
    return 8 <= len(digits) <= 16 and (_is_possible(digits[:4].ljust(len(digits), "5")) or _is_possible(digits))


@functools.lru_cache(10_000)
def _is_possible(international: str) -> bool:
    import phonenumbers  # slow to load, and most runs never meet an international number

    return phonenumbers.is_possible_number_string("+" + international, "ZZ")


def _is_iban(text: str) -> bool:
    compact = _compact(text).upper()
    # The library checks this remainder too, but ten times slower, and hostile text is full of near misses.
    remainder = int((compact[4:] + compact[:4]).translate(_LETTER_VALUES)) % 97
    return remainder == 1 and iban.is_valid(compact, check_country=False)


def _is_ip(text: str) -> bool:
    # "::" and "a::b" are valid addresses, but in text they are nearly always code.
    if len(text) - text.count(":") < 4 or not _DIGIT.search(text):
        return False
    try:
        (ipaddress.IPv6Address if ":" in text else ipaddress.IPv4Address)(text)
    except ValueError:
        return False
    return True


_DOMAIN = r"(?:[\w-]++\.)+[^\W\d_][\w-]++"
_EMAIL = rf"(?<![\w.%+-])(?<![\w.%+-]')[\w.%+-]++(?:'[\w.%+-]++)*+@{_DOMAIN}"
_EMAIL_IN_URL = rf"(?<![\w.+-])(?!(?<=%)2[Bb])[\w.+-]++(?:%2[Bb][\w.+-]++)*+%40{_DOMAIN}"
# Without a country code only punctuation tells a phone number from an order number or a timestamp.
_PHONE = r"""(?=[0-9(+])(?<![0-9A-Za-z+])(?:
      \(?\+[1-9](?:[ .()/-]{0,2}[0-9]){7,15}
    | (?<![0-9][.-])(?:1[ .-])?(?:\([2-9][0-9]{2}\)[ ]?|[2-9][0-9]{2}[ .-])[0-9]{3}[ .-][0-9]{4}(?![.-][0-9])
    | [78][ ]?\([0-9]{3}\)[ ]?[0-9]{3}[ -]?[0-9]{2}[ -]?[0-9]{2} | [78][ -]9[0-9]{2}[ -][0-9]{3}[ -][0-9]{2}[ -][0-9]{2}
    | \([1-9][0-9]{1,3}\)[ ]?[0-9]{3,5}[ .-]?[0-9]{4}
    | (?<![0-9][.:/-])(?![0-9]{2}[./-][0-9]{2}[./-](?:19|20)[0-9]{2})(?![0-9]+[.][0-9]+(?![0-9]|[.][0-9]))
      \(?00?[1-9][0-9]{0,3}(?:\)[ ]?|[ ][/-][ ]|[ ./-])[0-9]{1,8}(?:[ .-][0-9]{2,8}){0,4}(?![:-][0-9])
)(?![0-9])"""
_LABELLED_NUMBER = r"[0-9(](?<![0-9A-Za-z+].)(?<![0-9][ ./-].)(?:[ .()/-]{0,2}[0-9]){6,14}(?![0-9A-Za-z]|[:-][0-9])"
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}([./-])[0-9]{1,2}\1[0-9]{4}")
_PHONE_LABEL = r"""(?<![a-z])(?:(?:tele|cell)?phone|t[eé]l(?:[eé]fono?|[eé]phone|efonnummer)?|tlf(?:no)?|tfno|ph
    |mob(?:ile?)?|cel(?:l|ular)?|fax|handy|m[oó]vil|portable|gsm|whatsapp|sms|msisdn)
    (?:[ _-]?(?:number|no|nr|num))?(?![a-z])[^0-9\n]{0,14}\Z"""
_SSN_LABEL = r"(?<![a-z])(?:ssn|social[ _]security)[^0-9\n]{0,20}\Z"
_AT, _DOT = (
    r"(?:[ ]?[\[(]at[\])][ ]?|[ ](?:at|arroba)[ ])",
    r"(?:[ ]?[\[(]dot[\])][ ]?|[ ](?:dot|punkt|punto|point)[ ])",
)
_SPELT_EMAIL = rf"""(?<![\w.+-])[\w.+-]++(?:{_DOT}[\w+-]++){{0,3}}
    (?:{_AT}[\w-]++(?:{_DOT}[\w-]++)??{_DOT}[a-z]{{2,4}}\b|[ ]?[\[(]at[\])][ ]?{_DOMAIN})"""
_CARD = r"""[2-6](?<![0-9A-Za-z].)(?<![0-9][.].)[0-9]{3}(?:
      [0-9]{9,15}
    | [ -][0-9]{6}[ -][0-9]{4,5}
    | (?:[ -][0-9]{4}){3}(?:[ -][0-9]{3})?
)(?![0-9A-Za-z])"""
_SSN = r"[0-9](?<![0-9A-Za-z].)(?<![0-9]-.)[0-9]{2}([ -])[0-9]{2}\1[0-9]{4}(?![0-9A-Za-z]|-[0-9])"
_GROUP, _IPV4 = "[0-9A-Fa-f]{1,4}+", "[0-9]{1,3}(?:[.][0-9]{1,3}){3}"
# Close to IPv6's grammar, since each near miss costs a slow check. The look-aheads skip what is too short.
_IP = rf"""(?=[0-9A-Fa-f]{{0,4}}+[.:])(?<![0-9A-Za-z])(?<![0-9][.])(?:
      (?=[A-Fa-f:]{{0,38}}+[0-9])(?=(?:[:.]{{0,2}}+[0-9A-Fa-f]){{4}})(?!(?:[0-9A-Fa-f]:?)?::[0-9A-Fa-f]::)
      (?:(?:{_GROUP}:){{6}}(?:{_IPV4}|{_GROUP}:{_GROUP})
        | (?:{_GROUP}(?::{_GROUP}){{0,6}}+)?::(?:(?:{_GROUP}:){{0,6}}(?:{_IPV4}|{_GROUP}))?)
    | {_IPV4}
)(?![0-9A-Za-z]|[.][0-9])"""
_IBAN = r"""[A-Za-z](?<![0-9A-Za-z].)[A-Za-z][0-9]{2}(?:
      [0-9A-Za-z]{11,30}
    | (?:[ -][0-9A-Za-z]{4}){2}(?:[ -](?:[0-9]{1,16}+|[0-9A-Za-z]{1,4})){0,6}
)(?![0-9A-Za-z])"""

DETECTORS = {
    "email": Detector(lazy_regex(_EMAIL), lambda _: True, (b"@",)),
    "phone": Detector(lazy_regex(_PHONE, re.VERBOSE), _is_phone, (b"+" + b"0" * 8, b"0" * 10), _is_in_uuid),
    "card": Detector(
        re.compile(_CARD, re.VERBOSE), lambda text: luhn.is_valid(_compact(text)), (b"0" * 13,), _is_in_uuid
    ),
    "ssn": Detector(lazy_regex(_SSN), lambda text: ssn.is_valid(_compact(text)), (b"0" * 9,)),
    "ip": Detector(lazy_regex(_IP, re.VERBOSE), _is_ip, (b"0.0", b":"), _is_version),
    "iban": Detector(lazy_regex(_IBAN, re.VERBOSE), _is_iban, (b"aa00",)),
}
_IN_TEXT = (
    *DETECTORS.items(),
    ("email", Detector(lazy_regex(_EMAIL_IN_URL), lambda _: True, (b"%00",))),
    (
        "phone",
        Detector(
            re.compile(_LABELLED_NUMBER),
            lambda text: not _DATE.match(text),
            needs=(b"0" * 7,),
            is_other=_is_in_uuid,
            label=lazy_regex(_PHONE_LABEL, re.VERBOSE),
        ),
    ),
    (
        "ssn",
        Detector(
            re.compile(r"[0-9](?<![0-9].)[0-9]{2}([ .-]?)[0-9]{2}\1[0-9]{4}(?![0-9])"),
            lambda _: True,
            needs=(b"0" * 9,),
            label=lazy_regex(_SSN_LABEL),
        ),
    ),
)
_SPELT = Detector(lazy_regex(_SPELT_EMAIL, re.X | re.I), lambda _: True)
_MAY_BE_SPELT = re.compile(r"(?i)[ \[(](?:dot|punkt|punto|point|at(?! ))[ \])]")
_MAY_HOLD_ONE = re.compile(r"[@\uff20\d]")
_IN_ONE_WORD = [("iban", DETECTORS["iban"]), _IN_TEXT[-1]]  # the second is an SSN straight after its label
_NEEDS = tuple({need for _, detector in _IN_TEXT for need in detector.needs})


def _detectors_for(text: str) -> list[tuple[str, Detector]]:
    """Those that might find something in it."""
    if text.isascii() and text.isalnum() and not text.isdigit():  # as most ids are
        return _IN_ONE_WORD[: 1 + ("ssn" in text.lower())]
    outline = _outline(text)
    return _detectors_needing(tuple([need in outline for need in _NEEDS]))


@functools.cache
def _detectors_needing(is_met: tuple[bool, ...]) -> list[tuple[str, Detector]]:
    met = set(itertools.compress(_NEEDS, is_met))
    return [(kind, detector) for kind, detector in _IN_TEXT if met.intersection(detector.needs)]


def _found(text: str, kinds: Collection[str]) -> Iterator[tuple[str, int, int]]:
    # Both forms, since a dash or a wide dot may as well part two values as be inside one.
    for form in {text, folded(text)} if _MAY_HOLD_ONE.search(text) else ():
        for kind, detector in _detectors_for(form):
            for span in detector.spans(form) if kind in kinds else ():
                yield kind, *(_without_sentence(form, *span) if kind == "email" else span)
    if "email" in kinds and _MAY_BE_SPELT.search(text):
        yield from (("email", *span) for span in _SPELT.spans(text))


def detected_spans(text: str, kinds: Collection[str] = DETECTORS.keys()) -> list[tuple[int, int]]:
    """In order of their starts; they may overlap."""
    return sorted({(start, end) for _, start, end in _found(text, kinds)})


def detections(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind and the span of each."""
    return _found(text, DETECTORS)


def is_detected_whole(text: str) -> bool:
    return bool(_MAY_HOLD_ONE.search(text)) and any(item.is_whole(text) for item in DETECTORS.values())
