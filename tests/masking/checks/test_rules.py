"""What preflight says of rules."""

import pytest

from tests.support import person
from tests.support.masking import pseudonym
from tests.support.person import PERSON, SOURCES
from tests.support.wire import frame, json_object, logical, record, to_avro

pytestmark = pytest.mark.in_memory


def with_schemas(world, *schemas, kind="AVRO"):
    world.source.create(world.topic)
    return [world.source.register(f"{world.topic}-value", schema, kind) for schema in schemas]


@pytest.fixture(params=SOURCES)
def people(request, double_world):
    kind = request.param
    (schema_id,) = with_schemas(double_world, SOURCES[kind], kind=kind)
    body = b"\0" * (kind == "PROTOBUF") + person.encode(kind, PERSON)
    double_world.source.produce(double_world.topic, [{"value": frame(schema_id, body), "headers": [("x-user", "ann")]}])
    return double_world


PROBLEMS = {
    "emial hash": ("error rule-unmatched", "did you mean email?"),
    "street hash": ("error rule-unmatched", "did you mean home.street?"),
    "id hash": ("error rule-type", "permute"),
    "code drop": ("error rule-not-nullable", "hash"),
    "home hash": ("error rule-on-object", "use home.**"),
    "items redact": ("error rule-on-object", "use items.**"),
    "/^(score|born)$/ mask": ("error rule-type", "score"),
    "@tag.PI hash": ("error rule-unmatched", "did you mean PII?"),
    "@header.x-usr hash": ("error rule-unmatched", "did you mean @header.x-user?"),
    "payload.@json.ibna redact": ("error rule-unmatched", "did you mean payload.@json.iban?"),
    "attrs.@key mask": ("error rule-merges-entries", "use hash"),
    "attrs.color redact": ("risk rule-entry-unseen", "spelling"),
    "email hash into=email_id": ("error rule-into-original", "later rule"),
    "name hash from=nope": ("error rule-siblings", "nope"),
    "note digest algo=md5": ("warning rule-weak", "no key"),
    "other:email hash": ("error rule-topic-unselected", "--topic"),
}


def test_every_problem_is_reported_at_once_with_its_line(people):
    result = people.preflight(";".join(PROBLEMS))
    assert result.code == 3
    for line, (rule, (code, words)) in enumerate(PROBLEMS.items(), 1):
        mine = [item for item in result.findings if item["line"] == line]
        assert [f"{'risk' if item['risk'] else item['severity']} {item['code']}" for item in mine] == [code], rule
        assert words in mine[0]["message"] + mine[0]["hint"], rule
    assert "ann@" not in result.out


def test_the_plan_shows_what_each_rule_took_and_previews_no_original(people):
    result = people.preflight("email keep; **.email hash; note scrub; payload.@json.iban redact", "--preview", "2")
    assert (result.code, result.codes) == (0, [])
    _, emails, note, iban = result.topic["rules"]
    assert emails["fields"][0] == "boss.email"
    assert emails["preview"] == [f'"{pseudonym(email)}"' for email in ("bob@example.org", "cy@example.org")]
    assert (iban["fields"], iban["matched"]) == (["payload.@json.iban"], 1)
    assert note["preview"] == ["(free text is not shown)"]
    assert people.topic not in people.target.topics
    assert people.target.get("subjects") == []


@pytest.mark.parametrize(
    ("rules", "flags", "codes", "code"),
    [
        ("e* hash; email redact", (), ["warning rule-hidden"], 0),
        ("e* hash; email redact", ("--strict",), ["warning rule-hidden"], 3),
        ("** keep; e* redact", (), ["risk rule-hidden"], 3),
        ("email keep; e* redact", (), ["warning rule-hidden"], 0),
        ("** keep; email redact", (), ["error rule-hidden"], 3),
        ("email hash; nope hash", ("--allow-unused-rules",), ["warning rule-unmatched"], 0),
    ],
)
def test_rules_that_take_nothing(world, rules, flags, codes, code):
    world.users()
    result = world.preflight(rules, *flags)
    assert (result.codes, result.code) == (codes, code)


def test_a_change_events_twin_field(world):
    envelope = record("Envelope", before=record("Row", ssn="string"), after="Row")
    (schema_id,) = with_schemas(world, envelope)
    world.source.produce(world.topic, [frame(schema_id, b"\2a\2b")])
    assert world.preflight("ssn hash").finding("rule-unmatched")["hint"] == "did you mean before.ssn or after.ssn?"
    result = world.run("after.ssn redact")
    assert (result.code, result.finding("rule-twin-clear")["lines_to_add"]) == (3, [f"{world.topic}:before.ssn redact"])
    assert world.run("after.ssn redact; before.ssn keep").code == 0
    assert world.target.avro(world.topic) == [{"before": {"ssn": "a"}, "after": {"ssn": "***"}}]


@pytest.mark.parametrize(
    ("kind", "schema", "action", "fitting"),
    [
        ("AVRO", record("R", a=logical("string", "uuid")), "redact", "fake kind=uuid"),
        ("AVRO", record("R", a={"type": "enum", "name": "E", "symbols": ["A"]}), "redact", "blank"),
        ("JSON", json_object(a={"type": "string", "maxLength": 12}), "hash", "permute"),
    ],
)
def test_an_action_that_can_never_fit_is_refused_with_one_that_does(world, kind, schema, action, fitting):
    with_schemas(world, schema, kind=kind)
    result = world.preflight(f"a {action}")
    assert result.code == 3
    assert result.findings[0]["hint"].startswith(f"use {fitting}")
    assert world.preflight(f"a {fitting}").codes == []


OLD, PROTO = record("U", email="string"), 'syntax = "proto3"; message U {{ string {} = 1; }}'


@pytest.mark.parametrize(
    ("kind", "schemas", "follows"),
    [
        ("AVRO", [OLD, record("U", email_address=("string", {"aliases": ["email"]}))], True),
        ("AVRO", [OLD, record("U", email_address="string")], False),
        ("PROTOBUF", [PROTO.format("email"), PROTO.format("email_address")], True),
    ],
)
@pytest.mark.parametrize("name", ["email", "email_address"])
def test_a_renamed_field(world, kind, schemas, follows, name):
    ids = with_schemas(world, *schemas, kind=kind)
    body = b"\0\n\x03ann" if kind == "PROTOBUF" else to_avro("string", "ann")
    world.source.produce(world.topic, [frame(ids[number == 5], body) for number in range(11)])
    result = world.run(f"{name} redact", "--sample", "2")
    if follows:
        assert result.codes == []
        assert all(value.endswith(b"***") for value in world.target.values(world.topic))
    else:
        uncovered = result.finding("rule-version-uncovered")["schema_versions"]
        assert uncovered == [f"{world.topic}-value v{2 if name == 'email' else 1}"]


def test_a_text_key_is_previewed(world):
    world.users(1)
    assert world.preflight("@key hash", "--preview", "1").topic["rules"][0]["preview"] == [f'"{pseudonym("0")}"']
