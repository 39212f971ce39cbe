"""What sampled values say of a field, with no help from its name."""

import base64
import datetime
import functools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from kclone.maskers.detectors import DETECTORS, LIKE_A_VERSION, detected_spans, folded
from kclone.maskers.finders.words import name_lists, plain
from kclone.masking.pii.names import Meaning
from kclone.masking.pii.vocabulary import SENSITIVE_VALUES
from kclone.masking.pii.words import words_of

_SQL = re.compile(r"(?i)\s*(insert\s+into|replace\s+into|delete\s+from|update\s+\S+\s+set|select\s.*\sfrom)\s")
_MOST_VALUES, _MOST_CHARACTERS = 200, 2000
_CREDENTIAL = re.compile(
    r"""(?<![\w-])(?:eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\. | (?:[sr]k_(?:live|test)_|sk-|gh[pousr]_|github_pat_
    |glpat-|xox[abprs]-|AIza|ya29\.|SG\.|APA91b)[\w-]{16} | A[KS]IA[0-9A-Z]{16}
    | (?:Bearer|Basic)[ ](?=\S*[0-9=])[\w.+/=-]{16})
    | -----BEGIN[A-Z ]{0,20}PRIVATE[ ]KEY | \$(?:2[aby]|argon2i?d?|scrypt|pbkdf2[\w-]{0,9})\$
    | ://[^\s/:@]{1,64}:[^\s/@]{1,99}@""",
    re.VERBOSE,
)
_NETWORK = re.compile(r"[0-9.]+/[0-9]{1,2}")
_MAC = re.compile(r"[0-9A-Fa-f]{2}([:-])(?:[0-9A-Fa-f]{2}\1){4}[0-9A-Fa-f]{2}")
_POINT = re.compile(r"(?:POINT ?)?[(\[]?-?1?[0-9]{1,2}\.[0-9]{3,}(?:, ?| )-?1?[0-9]{1,2}\.[0-9]{3,}[)\]]?")
_BASE64_JSON = re.compile(r"(?:ey[A-Za-z0-9]|ew[ok0]|W3s|WyJ)[A-Za-z0-9_+/-]{5,}={0,2}")
_PROFILE = re.compile(
    r"https?://(?:\w+\.)*(?:linkedin\.com/in|facebook\.com|twitter\.com|x\.com|instagram\.com|gravatar\.com)/.+"
)
_DATE = re.compile(
    r"((?:19|20)[0-9]{2})-[01][0-9]-[0-3][0-9](?:[T ]00:00[0:.]*Z?)?|[0-3]?[0-9][./][0-3]?[0-9][./]((?:19|20)[0-9]{2})"
)
_WORDS = {
    "name": "people's names",
    "street": "street addresses",
    "number": "ids of people or devices",
    "place": "coordinates",
    "link": "profile pages",
    "encoded": "base64 of JSON",
}
_FIRST_LOOK = 15
_BY_HEURISTIC = ("name", "street")


def meaning_of_values(values: Sequence[Any]) -> Meaning | None:
    texts = [str(value)[:_MOST_CHARACTERS] for value in values[:_MOST_VALUES] if type(value) in (str, int) and value]
    if any(map(_SQL.match, texts)):
        return Meaning("sql", why="sampled values are statements, which may quote any column")
    readings, distinct = list(map(_reading, texts)), set(texts)
    versions = set(filter(LIKE_A_VERSION.fullmatch, distinct))
    if len(versions) >= 5 and 2 * len(versions) > len(distinct):
        readings = ["" if text in versions else reading for text, reading in zip(texts, readings, strict=True)]
    for kind, count in Counter(filter(None, readings)).most_common():
        share, is_guess = count / len(texts), kind in _BY_HEURISTIC
        # One in ten long numbers passes for a card number by chance.
        if kind not in ("text", "prose") and share >= (0.5 if kind != "card" or len(distinct) > 3 else 1):
            why = f"{share:.0%} of {len(texts)} sampled are {_WORDS.get(kind, kind)}"
            return Meaning(
                "number" if kind == "ssn" else kind, "", not is_guess or (share > 0.8 and len(distinct) > 4), why
            )
    if found := _of_all(distinct) or meaning_of_choices(distinct):
        return found
    by_chance = any(text.isdigit() and len(text) > 12 and not read for read, text in zip(readings, texts, strict=True))
    weak = ("", "prose", *_BY_HEURISTIC, *["card"] * by_chance)
    if holding := sum(reading not in weak for reading in readings):
        kind = "secret" if "secret" in readings else "text"
        return Meaning(kind, why=f"{holding} of {len(texts)} sampled hold a detected value")
    if (holding := readings.count("prose") + readings.count("street")) >= max(1, len(texts) / 20):
        return Meaning("text", is_sure=False, why=f"{holding} of {len(texts)} sampled may hold a name or an address")
    sentences = [text for text in distinct if text.count(" ") >= 5]
    is_prose = len(sentences) >= max(3, len(texts) / 2) and len({text.split()[0] for text in sentences}) >= 3
    return Meaning("text", is_sure=False, why="sampled values are sentences") if is_prose else None


@functools.lru_cache(1000)
def _reading(text: str) -> str:
    """What the whole of one value is; else `text` if it holds a detected value, and `prose` if perhaps a person."""
    from kclone.maskers.finders import addresses, identity, people  # their patterns are slow to compile

    if _CREDENTIAL.search(text):
        return "secret"
    if detected_spans(text):
        if _NETWORK.fullmatch(text):
            return ""
        return next((name for name, detector in DETECTORS.items() if detector.is_whole(text)), "text")
    if _MAC.fullmatch(text) or (len(text) < 25 and identity.national_ids(text)):
        return "number"
    if _POINT.fullmatch(text) or _PROFILE.fullmatch(text):
        return "link" if text.startswith("http") else "place"
    if _BASE64_JSON.fullmatch(text) and _decodes_to_json(text):
        return "encoded"
    if people.is_a_name(text):
        return "name"
    if " " not in text:
        return ""
    text = folded(text)
    if covered := sum(end - start for start, end in addresses.address_spans(text)):
        return "street" if covered >= len(text) / 3 else "prose"
    return (
        "prose" if text.count(" ") > 2 and (people.name_spans(text, False) or any(identity.birth_spans(text))) else ""
    )


def _decodes_to_json(text: str) -> bool:
    """Only its start is looked at, since a long value is cut."""
    start = text.rstrip("=")[:64]
    decoded = base64.urlsafe_b64decode(start[: len(start) // 4 * 4])
    return bool(re.match(rb'[{[\s]+"[ -~]{3}', decoded)) and b'"' in decoded[decoded.index(b'"') + 1 :]


def is_personal_key(name: str) -> bool:
    """Whether the name of a JSON property is itself somebody's data."""
    may_be_phrase = " " not in name or plain(name.partition(" ")[0]) in name_lists().also_english  # Max Price
    return _reading(name) in ("secret", "number", *(() if may_be_phrase else _BY_HEURISTIC))


def reads_as_data(name: str) -> bool:
    """Whether what should be a column's name is rather a cell: a number, a date or something personal."""
    return not any(map(str.isalpha, name)) or bool(_DATE.match(name) or detected_spans(name)) or is_personal_key(name)


def _of_all(distinct: set[str]) -> Meaning | None:
    """What no single value shows."""
    from kclone.maskers.finders.identity import national_ids

    if len(distinct) < 3:
        return None
    years = [int(date[1] or date[2]) for date in map(_DATE.fullmatch, distinct) if date]
    if len(years) == len(distinct) and are_birth_years(years):
        return Meaning("birth", is_sure=False, why="sampled values are dates as far apart and as long ago as births")
    short = [text for text in distinct if 8 <= len(text) <= 20 and text[0].isdigit()]
    if len(short) < 0.9 * len(distinct):
        return None
    few = sorted(short)[:: len(short) // _FIRST_LOOK + 1]  # most fields fail on these, and the checks are slow
    may_be_ids = 2 * sum(bool(national_ids(text, with_digits_only=True)) for text in few) > len(few)
    kinds = Counter(kind for text in short if may_be_ids for kind in national_ids(text, with_digits_only=True))
    if max(kinds.values(), default=0) >= 0.9 * len(distinct):
        return Meaning(
            "number", "", len(distinct) > 5, "sampled values have the check digits of a national or device id"
        )
    are_spread = len({text[:6] for text in short}) >= min(3, len(short))  # not a counter or a clock
    may_be_phones = are_spread and 2 * sum(map(_is_bare_phone, few)) > len(few)
    if may_be_phones and sum(map(_is_bare_phone, short)) >= 0.9 * len(distinct):
        return Meaning("phone", is_sure=False, why="sampled values are valid phone numbers")
    return None


def meaning_of_choices(texts: Collection[str]) -> Meaning | None:
    """For the symbols of an enum too."""
    short = [text for text in texts if len(text) < 40 and text.count(" ") < 3]
    telling = sum(not SENSITIVE_VALUES.isdisjoint(words_of(text)[-2:]) for text in short)
    is_sex = {"M", "F"} <= {*map(str.upper, texts)} <= {*"MFXUDO"}
    if is_sex or (telling >= 2 and 3 * telling >= len(texts)):
        return Meaning("trait", is_sure=False, why="its values tell of sex, health or belief")
    return None


def are_birth_years(years: Sequence[int]) -> bool:
    ordered, now = sorted(years), datetime.date.today().year
    return len(ordered) >= 3 and ordered[-1] - ordered[0] >= 10 and now - 100 < ordered[len(ordered) // 2] < now - 17


def _is_bare_phone(text: str) -> bool:
    import phonenumbers  # slow to load

    if not text.isdecimal() or len(text) < 10:
        return False
    regions = ("GB", "DE", "FR", "AU") if text[0] == "0" else ("US",) if len(text) == 10 else (None,)
    try:
        return any(phonenumbers.is_valid_number(phonenumbers.parse(text if at else f"+{text}", at)) for at in regions)
    except phonenumbers.NumberParseException:
        return False
