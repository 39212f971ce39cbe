import json

import pytest

from kclone.errors import UsageError
from kclone.maskers.declaration import CurrentRecord, Setting
from kclone.masking.rules.parse import make_rule
from kclone.model.fields import TEXT
from tests.support import person
from tests.support.masking import action, rules_of
from tests.support.person import PERSON, SOURCES
from tests.support.wire import frame


def scrub(text, options=""):
    rule = make_rule("note", f"scrub {options}")
    return rule.masker.build(Setting(rule.options, TEXT, bytes(32), CurrentRecord()))(text)


def check(marked, options=""):
    """What stands between < and > must go, and nothing else."""
    parts = marked.replace(">", "<").split("<")
    assert scrub("".join(parts), options) == "***".join(parts[::2])


@pytest.mark.parametrize(
    "marked",
    [
        "<\uff10\uff19\uff10\uff0d\uff11\uff12\uff13\uff14\uff0d\uff15\uff16\uff17\uff18>",
        "<4111\u202f1111\u202f1111\u202f1111>",
        "<415\u2011555\u20110100>",
        "<8 (916) 123-45-67>",
        "phone: <2125550142>",
        "ssn <219099999>",
        "6040bc3b-0734-4324-8267-657a3ba6d3f2",
        "Firefox/121.0.0.0, from db/<192.0.2.17>",
        "请发邮件到<ann@example.org>谢谢",
        "<用户@例子.广告>",
        "<ann@example.中国>, <김철수99@naver.com>, <山田.太郎@example.jp>",
        "<415-555-0100>\u2013<415-555-0101>",
        "Phone for this order: <415-555-0100>, SIP/<203.0.113.7>",
        "write to <ann dot lee at example dot org>",
        "Mr Smith lives at 12 High Street",
    ],
)
def test_the_six_kinds(marked):
    check(marked)


@pytest.mark.parametrize(
    "marked",
    [
        "Mrs <Quillfeather>, born <4 March 1961>, lives at <12 High Street, Leeds LS1 4AP>.",
        "Frau <Öztürk>, geb. <04.03.2011>, wohnt <Lindenallee 5a, 20259 Hamburg>. Steuer-ID <36 574 261 809>",
        "<Jean-Luc Moreau>, né le <1er mai 2012>, habite <3 bis rue du Bac, 75007 Paris>.",
        "Soy <Lucía del Valle>, con <12345678Z>, en <Calle Mayor 14, 2º B, 28013 Madrid>.",
        "passport no. <X1234567>, order 4155550132",
        "The parcel left Dock 7 on 12 May 2026 and will arrive in 3 days.",
        "Die Rechnung 2026-0815 wurde am Montag an die Buchhaltung geschickt.",
    ],
)
def test_find_all(marked):
    check(marked, "find=all")


def test_find_takes_only_the_kinds_named():
    check("Mr <Smith>, x7@example.org, <+1 415 555 0100>", "find=Name,phone")
    with pytest.raises(UsageError, match="did you mean address"):
        rules_of("note scrub find=adress")


@pytest.mark.parametrize("unit", ["Ann ", "A", "1 Rue ", "Am Weg 1 ", "dob 1.", "A1 ", "a dot ", "Mr ", "a-", "到"])
def test_a_long_text_of_near_misses_ends(unit):
    assert scrub(unit * (100_000 // len(unit)) + ". ann@example.org", "find=all").endswith("***")


@pytest.mark.in_memory
@pytest.mark.parametrize("kind", SOURCES)
def test_what_other_rules_mask_in_the_record_is_removed_from_its_text(double_world, kind):
    world, note = double_world, "zqx VÖRBL wants 47110 sent to leeds, as annie said"
    schema_id = world.source.register(f"{world.topic}-value", SOURCES[kind], kind)
    prefix = frame(schema_id, b"\0" * (kind == "PROTOBUF"))
    people = [PERSON | {"name": "Zqx Vorbl", "id": 47110, "note": note}, PERSON | {"note": note}]
    world.source.produce(world.topic, (prefix + person.encode(kind, item) for item in people))
    world.accepted.append(f"leak:{world.topic}:note")  # the second record keeps the first one's name
    assert world.run("note scrub find=masked; name hash; id permute; home drop", "--verify").code == 0
    text = SOURCES[kind] if kind == "PROTOBUF" else json.dumps(SOURCES[kind])
    assert [person.decode(kind, text, value[len(prefix) :])["note"] for value in world.target.values(world.topic)] == [
        "*** wants *** sent to ***, as annie said",
        note.replace("leeds", "***"),
    ]


def test_a_masked_value_is_found_in_any_script_and_spelling():
    rule, record = make_rule("note", "scrub find=masked"), CurrentRecord()
    record.masked = lambda: ["田中 太郎", "Müller", "zq0abc", "DE89370400440532013000"]
    mask = rule.masker.build(Setting(rule.options, TEXT, bytes(32), record))
    assert (
        mask("田中太郎様, Mu\u0308ller, ユーザーzq0abcです, de89 3704 0044 0532 0130 00")
        == "***様, ***, ユーザー***です, ***"
    )


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("can you ping adaeze about the invoice", "can you ping *** about the invoice"),
        ("REFUND INGRID HALVORSEN DEPOSIT", "REFUND *** DEPOSIT"),
        ("op=login surname=Qorvath attempt=2", "op=login surname=*** attempt=2"),
        ("Заказ получила Ольга Смирнова вчера.", "Заказ получила *** вчера."),
        ("Please call 田中 一郎 about the order", "Please call *** about the order"),
        ("佐藤様より連絡がありました", "***様より連絡がありました"),
        ("Send it to 4 Elm Road, Flat 2, Upper Fold, Leeds LS6 2AB today", "Send it to *** today"),
        ("the backup job is running late again", None),
        ("Send it to wei@yahoo.fr please.", "Send it to *** please."),
        ("MONTHLY ACCOUNT FEE", None),
        ("Склад закрыт в понедельник.", None),
    ],
)
def test_names_where_no_capital_shows_them(text, result):
    assert action("scrub find=all")(text) == (result or text)
