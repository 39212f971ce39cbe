"""fake, judged by libphonenumber, python-stdnum and Google's address data."""

import importlib
import itertools
import json
import random
import re

import phonenumbers
import pytest
from i18naddress import normalize_address
from stdnum import iban, luhn

from kclone.maskers.declaration import Unfit
from kclone.maskers.fake import KINDS
from kclone.model.layout import PartLayout, Plain
from tests.support.masking import BothEngines, action, rules_of, spec_of

COUNTRIES = {
    "US": ("USA", "United States", "U.S."),
    "GB": ("UK", "gb", "United Kingdom"),
    "DE": ("Germany", "DEU", "de_DE"),
    "FR": ("France", " FR ", "250"),
    "ES": ("España", "Spain", "es"),
    "IT": ("Italy", "ITALIA", "IT"),
    "NL": ("The Netherlands", "NL", "Nederland"),
    "BR": ("Brasil", "Brazil", "pt-BR"),
}
# What each regulator has set aside, or cannot assign.
UNREACHABLE = re.compile(
    r"\+(1...55501|44(2079460|11.4960|1.14960|1914980|2920180)|49(3023125|6990009|4066969|2214710|8999998)"
    r"|33(19900|26191|35301|46571|53649)|3499|392|31..0|55..90)"
)
PERSON = ("name", "first_name", "last_name", "email", "phone", "street", "city", "region", "postcode", "iban")


@pytest.fixture(scope="module")
def people():
    """10,000 rows, each with its country's code and its copy."""
    written = itertools.cycle([(code, name) for code, names in COUNTRIES.items() for name in names] + [("US", "Peru")])
    rows = [
        (code, {"id": number, "land": name, **{kind: f"{kind}{number}"[-3:] for kind in PERSON}, "email": f"u{number}"})
        for number, (code, name) in zip(range(10_000), written, strict=False)
    ]
    rules = rules_of(";".join(f"{kind} fake kind={kind} per=id country=land" for kind in PERSON))
    mask = BothEngines(spec_of(None, rules, value=PartLayout(plain=Plain.JSON)))
    copies = mask([(None, json.dumps(row).encode(), None) for _, row in rows])
    return [(code, json.loads(copy[1])) for (code, _), copy in zip(rows, copies, strict=True)]


def test_one_row_is_one_person(people):
    for _, person in people:
        assert person["name"] == f"{person['first_name']} {person['last_name']}"
        assert person["email"].startswith(f"{person['first_name']}.{person['last_name']}.".lower())
    assert len({person["email"] for _, person in people}) == 10_000
    assert len({person["name"] for _, person in people}) > 9_700


def test_the_phone_is_of_the_rows_country_and_reaches_nobody(people):
    for code, person in people:
        phone = phonenumbers.parse(person["phone"])
        assert UNREACHABLE.match(person["phone"])
        assert phone.country_code == phonenumbers.country_code_for_region(code)
        assert phonenumbers.is_possible_number(phone)
        # Spain and Italy set no numbers aside, and theirs here are from ranges that are not in use.
        assert phonenumbers.is_valid_number_for_region(phone, code) == (code not in ("ES", "IT"))


def test_the_postcode_is_of_the_rows_country_and_region(people):
    for code, city, region, postcode in {
        (code, it["city"], it["region"], it["postcode"]) for code, it in people[:1500]
    }:
        address = {"country_code": code, "city": city, "postal_code": postcode, "street_address": "1"}
        area = {"country_area": region} if code in ("US", "BR", "ES", "IT") else {}
        assert normalize_address(address | area)["postal_code"] == postcode


def test_the_iban_is_of_the_rows_country(people):
    for code, person in people[:2000]:
        assert person["iban"][:2] == code.replace("US", "DE")
        assert iban.is_valid(person["iban"])


def test_two_emails_of_one_person_stay_two_and_a_new_name_keeps_the_person():
    email, name = (action(f"fake kind={kind} per=id", key=b"7") for kind in ("email", "name"))
    assert email("a@x.org") != email("b@x.org")
    assert name("Ann Archer") == name("Ann Baker") != action("fake kind=name per=id", key=b"8")("Ann Archer")


@pytest.mark.parametrize("kind", KINDS)
def test_empty_text_stays_empty(kind):
    assert action(f"fake kind={kind}")("") == action(f"fake kind={kind} per=id", key=b"1")("") == ""


@pytest.mark.parametrize("kind", ["name", "street", "city", "company", "postcode", "email", "text"])
@pytest.mark.parametrize("more", ["", "country=BR"])
def test_max_cuts_only_what_is_too_long(kind, more):
    texts = [f"original number {number}" for number in range(300)]
    whole = list(map(action(f"fake kind={kind} {more}"), texts))
    for most in (28, 35) if kind == "email" else (8, 15):
        results = list(map(action(f"fake kind={kind} {more} max={most}"), texts))
        assert max(map(len, results)) <= most
        assert all(cut == uncut for cut, uncut in zip(results, whole, strict=True) if len(uncut) <= most)
        if kind == "email":
            assert len(set(results)) == 300
            assert all(re.fullmatch(r"[a-z0-9]+(\.[a-z0-9]+)*@example\.com", text) for text in results)


def test_what_cannot_be_cut_is_refused():
    with pytest.raises(Unfit, match="longer than max=10"):
        action("fake kind=uuid max=10")("x")


def test_text_has_the_originals_length_and_none_of_its_words():
    fake = action("fake kind=text")
    for original in ("A", "Zoë", "Ring Quillfeather twice", "Quillfeather " * 500):
        assert len(fake(original)) == len(original)
        assert re.fullmatch(r"[A-Z][a-z ]*[a-z.]?", fake(original))
        assert fake(original) != original


def test_a_test_card_has_the_originals_brand():
    for original in ("4539578763621486", "5425233430109903", "374245455400126", "4242424242424242"):
        result = action("fake kind=test_card")(original)
        assert luhn.is_valid(result)
        assert len(result) == len(original) != 0
        assert result[0] in {"4": "4", "5": "25", "3": "3"}[original[0]]
        assert result != original


@pytest.mark.parametrize(
    ("kind", "module", "example"),
    [
        ("ssn", "us.ssn", "536-90-4399"),
        ("nhs", "gb.nhs", "943 476 5919"),
        ("steuer_id", "de.idnr", "36574261809"),
        ("nir", "fr.nir", "2 95 10 99 126 111 93"),
        ("dni", "es.dni", "54362315K"),
        ("dni", "es.nie", "X-2482300W"),
        ("codice_fiscale", "it.codicefiscale", "RCCMNL83S18D969H"),
        ("bsn", "nl.bsn", "1112.22.333"),
        ("cpf", "br.cpf", "390.533.447-05"),
        ("luhn", "imei", "35686800-004141-8"),
    ],
)
def test_a_valid_number_stays_valid_and_a_wrong_one_wrong(kind, module, example):
    is_valid, fake = importlib.import_module(f"stdnum.{module}").is_valid, action(f"fake kind={kind}")
    chain = [example]
    for _ in range(60):
        chain.append(fake(chain[-1]))
    assert all(map(is_valid, chain))
    assert len(set(chain)) == len(chain)
    assert {re.sub(r"\w", "x", text) for text in chain} == {re.sub(r"\w", "x", example)}
    rng = random.Random(kind)
    others = {re.sub("[0-9]", lambda _: rng.choice("0123456789"), example) for _ in range(200)} | {"n/a", "7"}
    assert len({*map(fake, others | {*chain})}) == len(others | {*chain})
