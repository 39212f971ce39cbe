"""@base64, @gzip and @query, part= and unit=: in every format, in keys and headers, and under the guard."""

import base64
import gzip
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from kclone.errors import UsageError
from tests.support import wire
from tests.support.masking import Masked, action, reason_of, rules_of, schema_of
from tests.support.masking import pseudonym as h
from tests.support.person import PERSON, SOURCES, encode, masked
from tests.support.wire import frame, json_object, record
from tests.support.world import kclone

ANN = "ann@example.org"
DOCUMENT = json.dumps({"email": ANN, "n": 1}).encode()
MASKED = {"email": h(ANN), "n": 1}


def b64(data):
    return base64.b64encode(data).decode()


def of_payload(kind, rule, text):
    return masked(kind, f"payload.{rule}", PERSON | {"payload": text})["payload"]


@pytest.mark.parametrize("kind", SOURCES)
def test_layers_nest(kind):
    packed = of_payload(kind, "@base64.@gzip.@json.email hash", b64(gzip.compress(DOCUMENT)))
    assert json.loads(gzip.decompress(base64.b64decode(packed))) == MASKED
    assert of_payload(kind, "@base64 hash", b64(ANN.encode())) == b64(h(ANN).encode())
    assert of_payload(kind, "@base64.@json.email hash", "") == ""


def test_base64_keeps_its_alphabet_padding_and_lines():
    rule, text = '@base64 redact with="???>>>?"', b"???>>>?!"
    assert of_payload("AVRO", rule, base64.urlsafe_b64encode(text).decode().rstrip("=")) == "Pz8_Pj4-Pw"
    assert of_payload("AVRO", rule, b64(text)) == "Pz8/Pj4+Pw=="
    assert of_payload("AVRO", rule, "QUJD\r\nQUJD") == "Pz8/\r\nPj4+\r\nPw=="


@pytest.mark.parametrize(
    ("rule", "text", "result"),
    [
        (
            "tel redact with=x/y",
            "https://a.example/b?n=%41&tel=%2B1+415#top",
            "https://a.example/b?n=%41&tel=x%2Fy#top",
        ),
        ("tel drop", "/b?tel=1&n=2&tel=3", "/b?n=2"),
        ("t* redact with=x", "tel=1&amp;%74el=2&tel&n=a?b", "tel=x&amp;%74el=x&tel&n=a?b"),
        ("tel hash", "/b?tel=%2B1+415", f"/b?tel={h('+1 415')}"),
        ("tel hash", "https://a.example/tel=1", "https://a.example/tel=1"),
        ('v redact with=x when="k=tel"', "?k=tel&v=1", "?k=tel&v=x"),
        ("next.@query.tel redact with=x", "/a?next=%2Fb%3Ftel%3D1", "/a?next=%2Fb%3Ftel%3Dx"),
    ],
)
def test_query(rule, text, result):
    assert of_payload("JSON", f"@query.{rule}", text) == result


@pytest.mark.parametrize(
    ("rule", "text", "reason"),
    [
        ("@base64 hash", "not base64!", "not-encoded"),
        ("@base64.@gzip hash", b64(b"plain"), "not-encoded"),
        ("@base64.@gzip hash", b64(gzip.compress(b"a", mtime=0)[:-3]), "not-encoded"),
        ("@base64.@gzip hash", b64(gzip.compress(b"a", mtime=0) + ANN.encode()), "not-encoded"),
        ("@base64.@json.email hash", b64(b"plain"), "not-json"),
        pytest.param("@base64.@gzip hash", b64(gzip.compress(bytes(1 << 20)) * 65), "over-limit", id="65 MiB"),
    ],
)
def test_what_cannot_be_opened_is_rejected(rule, text, reason):
    mask = Masked(schema_of("AVRO", SOURCES["AVRO"]), f"payload.{rule}")
    assert reason_of(mask, encode("AVRO", PERSON | {"payload": text})) == reason


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("a.@base64.email hash", "put @json"),
        ("a.@query hash", "needs a parameter"),
        ("a.@gzip.@gzip hash", "one @gzip"),
        ('a hash part="("', "bad regex"),
        ("a drop part=x", "unknown option"),
    ],
)
def test_mistakes_are_named(rule, why):
    with pytest.raises(UsageError, match=why):
        rules_of(rule)


VISITS = {
    "AVRO": record("Visit", id="long", url="string", blob="bytes", at="long", name="string", land="string"),
    "JSON": json_object(id="integer", url="string", blob="string", at="integer", name="string", land="string"),
    "PROTOBUF": """syntax = "proto3"; message Visit {
        int64 id = 1; string url = 2; bytes blob = 3; int64 at = 4; string name = 5; string land = 6; }""",
}
RULES = (
    'id permute; @key permute part="id=([0-9]+)"; @key permute; url.@query.tel fake kind=phone; '
    'url permute part="/customers/([0-9]+)"; url harmless; BLOB.@gzip.@json.email hash; BLOB.@gzip.@json.n harmless; '
    "at truncate to=year unit=ms; name fake kind=first_name per=id country=land; land harmless; "
    "@header.trace.@base64.@json.email hash; @header.trace.@base64.@json.n harmless"
)


def visits(world, kind, tail=""):
    schema_id = world.source.register(f"{world.topic}-value", VISITS[kind], kind)

    def visit(number):
        packed = gzip.compress(DOCUMENT)
        value = {"id": number, "url": f"/customers/{number}?tel=%2B442079460{number % 1000}{tail.format(number)}"}
        value |= {"blob": b64(packed) if kind == "JSON" else packed, "at": 10**12 + number, "name": "Ann", "land": "NL"}
        if kind == "PROTOBUF":
            body = b"\0" + wire.message_class(VISITS[kind])(**value).SerializeToString()
        else:
            body = wire.to_avro(VISITS[kind], value) if kind == "AVRO" else wire.to_json(value)
        return {"key": f"Struct{{id={number}}}", "value": frame(schema_id, body), "headers": [("trace", b64(DOCUMENT))]}

    world.source.produce(world.topic, map(visit, range(7_000_100, 7_000_400)))
    world.accepted = []
    return RULES.replace("BLOB", "blob.@base64" if kind == "JSON" else "blob")


@pytest.mark.in_memory
@pytest.mark.parametrize("kind", VISITS)
def test_a_verified_run(world, each_engine, kind):
    result = world.run(visits(world, kind), "--verify", "--strict", "--unlisted", "fail")
    assert result.code == 0, result.why
    first, number = world.target.read(world.topic)[0], action("permute")("7000100")
    assert first.key() == f"Struct{{id={number}}}".encode()
    assert json.loads(base64.b64decode(first.headers()[0][1])) == MASKED
    if kind == "PROTOBUF":
        message = wire.message_class(VISITS[kind]).FromString(first.value()[6:])
        value = {field.name: inner for field, inner in message.ListFields()}
    else:
        value = wire.from_avro(VISITS[kind], first.value()[5:]) if kind == "AVRO" else json.loads(first.value()[5:])
    url = urlsplit(value["url"])
    assert url.path == f"/customers/{number}" == f"/customers/{value['id']}"
    assert parse_qs(url.query) == {"tel": [action("fake kind=phone")("+442079460100")]}
    assert json.loads(gzip.decompress(base64.b64decode(value["blob"]) if kind == "JSON" else value["blob"])) == MASKED
    assert value["at"] == 978_307_200_000


@pytest.mark.in_memory
@pytest.mark.parametrize("tail", ["&back={}", "#{}"])
def test_the_guard_sees_what_part_and_query_leave(world, tail):
    result = world.run(visits(world, "AVRO", tail))
    assert result.code == 3
    assert result.finding("value-elsewhere")["paths"] == ["url.@query.back" if "back" in tail else "url"]
    assert world.topic not in world.target.topics


@pytest.mark.in_memory
def test_a_whole_value_in_gzip(world):
    world.source.produce(world.topic, [gzip.compress(DOCUMENT)] * 3)
    result = world.run("@gzip.@json.email hash", "--verify")
    assert result.code == 0, result.why
    assert [json.loads(gzip.decompress(item.value())) for item in world.target.read(world.topic)] == [MASKED] * 3


@pytest.mark.in_memory
@pytest.mark.parametrize(
    ("options", "codes"), [("per=buyer", []), ("", ["risk rule-breaks-join"]), ("per=n", ["risk rule-breaks-join"])]
)
def test_preflight_knows_whether_two_fakes_join(world, options, codes):
    rows = [{"id": number, "email": f"user{number}@shop.example"} for number in range(20)]
    world.source.produce(f"{world.topic}a", map(json.dumps, rows))
    world.source.produce(
        f"{world.topic}b", (json.dumps({"buyer": it["id"], "n": 99, "to": it["email"]}) for it in rows)
    )
    result = world.preflight(f"*a:email fake kind=email per=id; *b:to fake kind=email {options}")
    assert result.codes == codes


def test_try_and_pseudonym_agree(tmp_path):
    rules = 't:name fake kind=name per=id country=land\nt:url permute part="/c/(.*)"\nt:b.@base64 hash\nt:** keep'
    (tmp_path / "rules.txt").write_text(rules)
    flags, environment = ("--rules", tmp_path / "rules.txt"), {"KCLONE_SECRET": "a secret of some length"}
    row = {"id": 7, "land": "France", "name": "Ann Archer", "url": "/c/ALFKI", "b": "QW5u"}
    tried = kclone("try", "--topic", "t", *flags, environment=environment, stdin=json.dumps(row).encode()).json
    for name in ("name", "url", "b"):
        told = kclone(
            "pseudonym", f"t:{name}", row[name], *flags, "--per", 7, "--country", "FR", environment=environment
        )
        assert told.out.strip() == tried[name] != row[name]
    refused = kclone("pseudonym", "t:name", "Ann", *flags, environment=environment)
    assert "Give --per and --country" in refused.err
