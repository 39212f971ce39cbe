"""permute on text, and within a column's width."""

import itertools
import random
import re
import string
import unicodedata
import uuid

import pytest

from kclone.maskers.declaration import Unfit
from kclone.model.fields import Kind, Node
from tests.support.masking import action

SCRIPTS = {
    "LATIN": string.ascii_letters + "éüßÅŁčệ",
    "CYRILLIC": "АБВЖЯабвжяЁї",
    "GREEK": "ΑΒΩαβωή",
    "ARABIC": "ابتمي٠١٢",
    "HEBREW": "אבגת",
    "DEVANAGARI": "कखहिी१२",
    "CJK": "山田太郎𠮷",
    "HIRAGANA": "あいん",
    "HANGUL": "김민수",
    "THAI": "กขฮ",
}
LONG = Node(Kind.INTEGER, "long")
SMALLINT = Node(Kind.INTEGER, "int", bounds=(-32768, 32767))


def shape(text):
    return [(it.isupper(), it.islower(), it.isdecimal(), len(it.encode())) if is_hidden(it) else it for it in text]


def is_hidden(character):
    return unicodedata.category(character)[0] in "LMN"


@pytest.mark.parametrize("script", SCRIPTS)
def test_text_keeps_its_shape_and_script_and_stays_distinct(script):
    rng, permute, letters = random.Random(script), action("permute"), SCRIPTS[script]
    texts = {"".join(rng.choices(letters + "019 -./€", k=rng.randint(1, 24))) for _ in range(600)}
    results = {text: permute(text) for text in texts}
    assert len(set(results.values())) == len(texts)
    assert all(shape(result) == shape(text) for text, result in results.items())
    pairs = [pair for text, result in results.items() for pair in zip(text, result, strict=True) if pair[0] in letters]
    assert all(script in unicodedata.name(new) for _, new in pairs)
    for letter in letters:
        became = [new for old, new in pairs if old == letter]
        assert became.count(letter) < len(became) / 2


@pytest.mark.parametrize(
    ("options", "alphabets"),
    [
        ("", [string.ascii_uppercase, "-", string.digits]),
        ("", ["абвгдежзийклмнопрстуфхцчшщъыьэюя", string.ascii_lowercase]),
        ("", ["+-0123456789a", "+-0123456789", string.digits]),
        ("alphabet=hex", [string.hexdigits, string.hexdigits + "-"]),
    ],
)
def test_no_two_short_texts_meet(options, alphabets):
    texts = list(map("".join, itertools.product(*alphabets)))
    assert len(set(map(action(f"permute {options}"), texts))) == len(texts)


def test_every_letter_and_digit_of_unicode_can_change():
    characters = (chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000)
    letters = "".join(filter(is_hidden, characters))
    one, other = action("permute"), action("permute", secret=b"another secret")
    for start in range(0, len(letters), 500):
        text = "".join(letter * 8 for letter in letters[start : start + 500 : 5])
        results = one(text), other(text)
        assert all(any(it[at : at + 8] != text[at : at + 8] for it in results) for at in range(0, len(text), 8))


def test_hex_stays_hex_whatever_its_case_and_dashes():
    rng, permute = random.Random(1), action("permute alphabet=hex")
    for text in (str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(200)):
        result = permute(text)
        assert str(uuid.UUID(result)) == result != text
        assert permute(text.upper()) == result.upper()
        assert permute(text.replace("-", "")) == result.replace("-", "")
        assert re.sub("[a-f]", "x", re.sub("[0-9]", "0", result)) != re.sub("[a-f]", "x", re.sub("[0-9]", "0", text))


def test_a_wide_column_can_agree_with_a_narrow_one():
    numbers = [*range(9_900, 10_100), *range(32_600, 32_900), *range(-32_900, -32_600)]
    narrow, wide, text = (
        action("permute", SMALLINT),
        action("permute within=int16", LONG),
        action("permute within=int16"),
    )
    assert len(set(map(wide, numbers))) == len(numbers)
    assert all(wide(number) == narrow(number) for number in numbers if SMALLINT.allows(number))
    assert all(SMALLINT.allows(wide(number)) == SMALLINT.allows(number) for number in numbers)
    assert [text(str(number)) for number in numbers] == [str(wide(number)) for number in numbers]
    assert list(map(action("permute within=int32", LONG), numbers)) == list(map(action("permute", LONG), numbers))


@pytest.mark.parametrize("text", ["", "-", " .", "000"])
def test_text_with_nothing_to_hide_stays(text):
    assert action("permute")(text) == text


@pytest.mark.parametrize(
    ("text", "why"), [("a" * 4001, "over 4,000"), ("7" * 1001, "over 1,000"), ("a\udce9", "UTF-8")]
)
def test_what_it_cannot_take_names_an_action_that_can(text, why):
    with pytest.raises(Unfit, match=f"{why}.*; hash"):
        action("permute")(text)
