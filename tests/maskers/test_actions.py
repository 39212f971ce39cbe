import hashlib
import hmac
import ipaddress
import re
import uuid
import zlib
from decimal import Decimal

import phonenumbers
import pytest
from stdnum import iban, luhn

from kclone.maskers.fake import KINDS
from kclone.maskers.ff1 import ff1
from kclone.maskers.hashing import ALGORITHMS
from kclone.model.fields import INT_RANGE, TEXT, Kind, Node
from tests.support.masking import action

INTEGER, NUMBER = Node(Kind.INTEGER, "long"), Node(Kind.NUMBER, "double")


@pytest.mark.parametrize("secret", [b"s" * 16, b"s" * 64, b"s" * 65])
@pytest.mark.parametrize("text", ["", "ann@example.org", "Zoë 山田"])
def test_hash_and_hmac_agree_with_python(secret, text):
    digest = hmac.new(secret, text.encode(), "sha256").hexdigest()
    assert action("hmac", secret=secret)(text) == digest
    assert action("hash", secret=secret)(text) == digest[:16]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_digest_agrees_with_python(algorithm):
    data = "Zoë".encode()
    wanted = f"{zlib.crc32(data):08x}" if algorithm == "crc32" else hashlib.new(algorithm, data).hexdigest()
    assert action(f"digest algo={algorithm}")("Zoë") == wanted


@pytest.mark.parametrize(
    ("text", "value", "result"),
    [
        ("mask", "John.Doe123!", "Xxxx.Xxxnnn!"),
        ("mask", "Ёж 山田 ٣ हि", "Xx xx n xx"),
        ("partial", "4111111111111111", "************1111"),
        ("partial", "1234", "****"),
        ("partial first=2 last=2", "abcde", "ab*de"),
        ("partial last=0", "abc", "***"),
    ],
)
def test_text_actions(text, value, result):
    assert action(text)(value) == result


# NIST's FF1 samples 1, 2, 3, 6, 7 and 9.
@pytest.mark.parametrize(
    ("more_key", "tweak", "radix", "plain", "cipher"),
    [
        ("", "", 10, "0123456789", "2433477484"),
        ("", "39383736353433323130", 10, "0123456789", "6124200773"),
        ("", "3737373770717273373737", 36, "0123456789abcdefghi", "a9tv40mll9kdu509eum"),
        ("EF4359D8D580AA4F", "3737373770717273373737", 36, "0123456789abcdefghi", "xbj3kv35jrawxv32ysr"),
        (
            "EF4359D8D580AA4F7F036D6F04FC6A94",
            "3737373770717273373737",
            36,
            "0123456789abcdefghi",
            "xs8a0azh2avyalyzuwd",
        ),
        ("EF4359D8D580AA4F7F036D6F04FC6A94", "", 10, "0123456789", "6657667009"),
    ],
)
def test_ff1_gives_the_published_values(more_key, tweak, radix, plain, cipher):
    key = bytes.fromhex("2B7E151628AED2A6ABF7158809CF4F3C" + more_key)
    assert ff1(key, bytes.fromhex(tweak), radix, len(plain))(int(plain, radix)) == int(cipher, radix)


@pytest.mark.slow
def test_permute_is_one_to_one_below_a_million():
    results = list(map(action("permute", INTEGER), range(1_000_000)))
    for digits in range(1, 7):
        band = range(10 ** (digits - 1), 10**digits)
        assert sorted(results[band.start : band.stop]) == list(band)
    assert results[0] == 0
    assert sum(number == result for number, result in enumerate(results)) < 30


@pytest.mark.parametrize("edge", [2**31, -(2**31), 2**32, 2**63, -(2**63)])
def test_permute_fits_the_type_around_its_limit(edge):
    numbers, permute = range(edge - 2000, edge + 2000), action("permute", INTEGER)
    results = list(map(permute, numbers))
    assert len(set(results)) == len(numbers)
    for number, result in zip(numbers, results, strict=True):
        assert (len(str(result)), result < 0) == (len(str(number)), number < 0)
        assert all((-limit <= number < limit) == (-limit <= result < limit) for limit in (2**31, 2**63))
    assert action("permute")(str(edge)) == str(permute(edge))


@pytest.mark.slow
def test_a_million_fake_emails_are_distinct():
    fake = action("fake kind=email")
    assert len({fake(f"user{number}@example.org") for number in range(1_000_000)}) == 1_000_000


@pytest.mark.parametrize(
    ("kind", "holds"),
    [
        ("email", lambda text: re.fullmatch(r"[a-z.0-9]+@example\.com", text)),
        ("phone", lambda text: text[-7:-2] == "55501" and phonenumbers.is_possible_number_string(text, "ZZ")),
        ("card", luhn.is_valid),
        ("iban", lambda text: iban.is_valid(text, check_country=False)),
        ("ip", lambda text: not ipaddress.ip_address(text).is_global),
        ("uuid", lambda text: uuid.UUID(text).version == 4),
    ],
)
def test_fakes_are_valid_and_reach_nobody(kind, holds):
    fake = action(f"fake kind={kind}")
    assert all(holds(fake(str(number))) for number in range(500))


def test_shift_is_never_zero_and_keeps_the_rest_of_the_text():
    moved = {action("shift days=2", key=bytes([key]))("2020-01-10T08:30:00.5+01:00") for key in range(100)}
    assert moved == {f"2020-01-{day:02}T08:30:00.5+01:00" for day in (8, 9, 11, 12)}
    assert all(action("shift days=9", key=bytes([key]))("9999-12-29") != "9999-12-29" for key in range(10))


@pytest.mark.parametrize(
    ("node", "value"),
    [(NUMBER, -1234.5), (NUMBER, Decimal("19.99")), (Node(Kind.INTEGER, "int", bounds=INT_RANGE), 2**31 - 1)],
)
def test_noise_stays_within_its_share_and_type(node, value):
    results = {action("noise percent=5", node, key=bytes([key]))(value) for key in range(50)}
    assert len(results) > 25
    assert all(abs(result - value) <= abs(value) / 20 and node.allows(result) for result in results)


# Users' test data depends on these. They must never change.
GOLDEN = {
    ("hash", "ann@example.org"): "764a006c0abf2219",
    ("permute", 7): 3,
    ("permute", 4711): 2192,
    ("permute", -4711): -5477,
    ("permute", 4611686018427387904): 8226638091964909945,
    ("permute", "00123456"): "00661087",
    ("shift days=30", "1990-05-17"): "1990-04-25",
    ("noise percent=10", 1000000): 989889,
    ("fake kind=email", "ann@example.org"): "connor.sullivan.903f0ae1f0cc93cc@example.com",
    ("fake kind=name", "ann@example.org"): "Kristina Vaughn",
    ("fake kind=first_name", "ann@example.org"): "Kendra",
    ("fake kind=last_name", "ann@example.org"): "Benton",
    ("fake kind=phone", "ann@example.org"): "+13135550106",
    ("fake kind=street", "ann@example.org"): "2304 Hayden Stream",
    ("fake kind=city", "ann@example.org"): "East Martinbury",
    ("fake kind=postcode", "ann@example.org"): "83200",
    ("fake kind=company", "ann@example.org"): "Luna and Sons",
    ("fake kind=ip", "ann@example.org"): "198.18.163.227",
    ("fake kind=iban", "ann@example.org"): "DE19927723704282724703",
    ("fake kind=card", "ann@example.org"): "4000004425886722",
    ("fake kind=uuid", "ann@example.org"): "ae0c6d51-6a02-4baa-9c6c-ae9cca3a27ae",
    ("fake kind=ip", "::1"): "2001:db8:5a80:bac8:e419:72f1:915c:2ebc",
}


@pytest.mark.parametrize(("text", "value"), GOLDEN)
def test_pseudonyms_are_stable(text, value):
    assert action(text, TEXT if isinstance(value, str) else INTEGER, key=b"k")(value) == GOLDEN[text, value]


def fingerprint(actions, values):
    many = "".join(mask(value) for mask in map(action, actions) for value in values)
    return hashlib.sha256(many.encode()).hexdigest()[:16]


def test_every_kind_of_fake_is_pinned_with_its_word_lists():
    first = [*dict.fromkeys(text for text, _ in GOLDEN if text.startswith("fake"))]
    assert fingerprint(first, [str(number) for number in range(5000)]) == "6521535f40e7ddca"
    countries = ("US", "GB", "DE", "FR", "ES", "IT", "NL", "BR")
    every = [f"fake kind={kind} country={country}" for kind in KINDS for country in countries]
    assert fingerprint(every, [f"{number * 7919:09}" for number in range(100)]) == "4e1a8443e0a32c45"


def test_permute_is_pinned_with_its_alphabets():
    texts = [f"{chr(code)}a-7F" for code in range(0, 0x32000, 37) if not 0xD800 <= code < 0xE000]
    assert fingerprint(["permute", "permute alphabet=hex"], texts) == "9bbb679c237aa478"
