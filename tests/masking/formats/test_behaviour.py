"""Every action and path form, with one expected result for Avro, JSON Schema and Protobuf."""

import datetime
import hashlib
import hmac
import json

import pytest

from kclone.maskers.catalogue import BUILT_IN
from tests.support.masking import SECRET, Masked, reason_of, schema_of
from tests.support.masking import pseudonym as h
from tests.support.person import PERSON, SOURCES, changed, encode, masked

ANN, R = "ann@example.org", "***"
EMAILS = {"email": R, "boss.email": R, "boss.boss.email": R}
HOME = {"home.street": R, "home.city": R, "home.ssn": R}
NOTES = {"items.0.gift_note": R, "items.1.gift_note": R}

ACTIONS = {
    "born truncate to=month; score round step=25": {"born": "1990-05-01", "score": 75.0},
    'email hash part="^[^@]+"; note redact part="to (.*)@"': {
        "email": h("ann") + "@example.org",
        "note": "Call +44 20 7946 0958 or write to ***@example.org today",
    },
    'tags redact part="[0-9]{12}"; tags hash': {"tags": ["***1111", h("red")]},
    "id truncate to=year unit=days": {"id": 4383},
    "id shift by=2d unit=s; code shift by=1d unit=ms": {"id": 4711 + 172_800, "code": "86523456"},
    "email hash": {"email": h(ANN)},
    "email hash prefix=u_ length=6": {"email": "u_" + h(ANN)[:6]},
    "email hash from=name,id": {"email": h("John.Doe123!\x1f4711")},
    "email hmac": {"email": hmac.new(SECRET, ANN.encode(), "sha256").hexdigest()},
    "email digest algo=sha1": {"email": hashlib.sha1(ANN.encode()).hexdigest()},
    "email redact": {"email": R},
    'email redact with="no # one"': {"email": "no # one"},
    "nick drop": {"nick": None},
    "home drop": {"home": None},
    "email keep": {},
    "home harmless; home.** redact": {},
    "email blank; id blank; score blank; active blank": {"email": "", "id": 0, "score": 0, "active": False},
    "tags blank; attrs blank; items blank": {"tags": [], "attrs": {}, "items": []},
    "home blank": dict.fromkeys(HOME, ""),
    "name mask": {"name": "Xxxx.Xxxnnn!"},
    'name mask upper=keep digit="#" other=_': {"name": "Jxxx_Dxx###_"},
    "email partial": {"email": "***********.org"},
    "email partial first=1 last=0": {"email": "a" + "*" * 14},
    "note scrub": {"note": "Call *** or write to *** today"},
    "email hash into=email_id; email redact": {"email": R, "email_id": h(ANN)},
    "email hash into=email_id; email keep": {"email_id": h(ANN)},
    "home.ssn hash from=street,city into=at; home.ssn blank": {"home.ssn": "", "home.at": h("1 High St\x1fLeeds")},
    "email hash if=email into=email_id; email blank": {"email": "", "email_id": h(ANN)},
}
PATHS = {
    'items.gift_note redact when="sku=B"': {"items.1.gift_note": R},
    'items.gift_note keep when="sku=B"; items.gift_note redact': {"items.0.gift_note": R},
    'email redact when="home.city=York,Leeds"; name redact when="home.city!=Leeds"': {"email": R},
    'id blank when="active=true"; code redact when="active=false"': {"id": 0},
    'nick drop when="score>=80.5"; code redact when="id<4711"': {"nick": None},
    'home drop when="born<2000-01-01"; tags redact when="tags=red"': {"home": None, "tags": [R, R]},
    '**.email redact when="boss=null"': {"boss.boss.email": R},
    'home keep when="id=4711"; home.** redact; attrs.* redact when="colour=red"': {},
    'attrs.work_email redact when="colour=blue"': {"attrs.work_email": R},
    'name redact when="payload.@json.amount>1"': {"name": R},
    'payload.@json.iban redact when="amount=1.1"': {"payload": '{"iban":"***","amount":1.10}'},
    'items.gift_note redact when="../id=4711"; home.city redact when="../id=1"': NOTES,
    'boss.boss.email redact when="../../home.city=Leeds"; boss.email redact when="../nick=null"': {
        "boss.boss.email": R
    },
    '**.email redact when="../email=bob@example.org"': {"boss.boss.email": R},
    'attrs.* redact when="../active=true"': {"attrs.work_email": R, "attrs.colour": R},
    'payload.@json.iban redact when="../id=4711"': {"payload": '{"iban":"***","amount":1.10}'},
    "born shift by=-2w": {"born": "1990-05-03"},
    "home.street redact": {"home.street": R},
    "items.gift_note redact": NOTES,
    "items[].gift_note redact": NOTES,
    "items[*].gift_note redact": NOTES,
    "tags redact": {"tags": [R, R]},
    "home.* redact": HOME,
    "home.** redact": HOME,
    "*.gift_* redact": NOTES,
    "**.email redact": EMAILS,
    "**.*email redact": EMAILS | {"attrs.work_email": R},
    "boss.boss.email redact": {"boss.boss.email": R},
    r"/(^|\.)ssn$/ redact": {"home.ssn": R},
    r"/^boss\.boss\./ redact": {"boss.boss.email": R},
    '"home"."city" redact': {"home.city": R},
    "attrs.colour redact": {"attrs.colour": R},
    "attrs.* redact": {"attrs.colour": R, "attrs.work_email": R},
    "attrs.@key hash": {"attrs": {h("colour"): "blue", h("work_email"): "ann@work.example"}},
    "@tag.PII redact": {"name": R, "home.ssn": R},
    "payload.@json.iban partial": {"payload": '{"iban":"******************3000","amount":1.10}'},
    "** redact if=card": {"tags.0": R},
    "** redact if=ssn": {"home.ssn": R},
    "** redact if=email": EMAILS | {"attrs.work_email": R},
    "email keep; **.email redact": {"boss.email": R, "boss.boss.email": R},
    "boss keep; **.email redact": {"email": R},
    "home.ssn hash; home.* redact": HOME | {"home.ssn": h("536-90-4399")},
    "tags hash if=card; tags redact": {"tags": [h("4111111111111111"), R]},
}
KEYED = "id permute; code permute; born shift days=30; score noise percent=10; email fake kind=email"


@pytest.fixture(params=SOURCES)
def kind(request):
    return request.param


@pytest.mark.parametrize("rules", ACTIONS | PATHS)
def test_named_fields_change_and_nothing_else(kind, rules):
    assert masked(kind, rules) == changed((ACTIONS | PATHS)[rules])


def test_keyed_actions_agree_between_formats(kind):
    result, reference = masked(kind, KEYED, key=b"k"), masked("AVRO", KEYED, key=b"k")
    assert result["score"] != PERSON["score"]
    assert result.pop("score") == pytest.approx(reference.pop("score"), abs=0.1)  # JSON keeps its one decimal place
    assert result == reference
    assert 1000 <= result["id"] <= 9999
    assert result["id"] != PERSON["id"]
    assert result["code"].startswith("00")
    assert result["code"] != PERSON["code"]
    assert 1 <= abs(datetime.date.fromisoformat(result["born"]) - datetime.date(1990, 5, 17)).days <= 30
    assert result["email"].endswith("@example.com")


def test_the_suite_has_every_action():
    used = {rule.split()[1] for rules in (*ACTIONS, KEYED) for rule in rules.split(";")}
    assert used == {masker.name for masker in BUILT_IN}


def test_absent_and_null_fields_are_skipped(kind):
    absent = {"nick": None, "home": None, "boss": None}
    value = PERSON | absent if kind == "AVRO" else changed(absent)
    assert masked(kind, "nick hash; home.ssn hash; boss.boss.email hash", value) == changed(absent)


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("email round step=1", "wrong-type"),
        ("id hash", "wrong-type"),
        ("home hash", "wrong-type"),
        ("note.@json.iban redact", "not-json"),
        ("attrs.@key redact", "key-collision"),
        ("email hash into=email_id", "wrong-type"),
    ],
)
def test_what_cannot_be_masked_is_rejected(kind, rules, reason):
    assert reason_of(Masked(schema_of(kind, SOURCES[kind]), rules), encode(kind, PERSON)) == reason


def test_tags_in_the_schemas_metadata(kind):
    pattern = "$.home.city" if kind == "JSON" else "Home.city"
    mask = Masked(schema_of(kind, SOURCES[kind], metadata={"tags": {pattern: ["GEO"]}}), "@tag.GEO redact")
    result = mask(encode(kind, PERSON))
    assert b"Leeds" not in result
    assert b"1 High St" in result


def test_json_inside_json_inside_a_string(kind):
    value = PERSON | {"payload": json.dumps({"inner": json.dumps({"ssn": "536-90-4399"})})}
    payload = masked(kind, "payload.@json.inner.@json.ssn redact", value)["payload"]
    assert json.loads(json.loads(payload)["inner"]) == {"ssn": R}
