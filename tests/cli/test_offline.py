"""kclone try and kclone pseudonym give what kclone run gives."""

import json

import pytest

from kclone.maskers.catalogue import BUILT_IN
from tests.clone.test_formats import PROTO
from tests.support import person
from tests.support.masking import SECRET, pseudonym
from tests.support.person import PERSON, without_nulls
from tests.support.wire import array, frame, logical, record, to_json
from tests.support.world import kclone

pytestmark = pytest.mark.in_memory

RULES = {
    **{"email": "fake kind=email", "name": "mask", "id": "permute", "nick": "drop", "code": "partial"},
    **{"born": "shift days=30", "score": "noise percent=10", "active": "blank", "note": "scrub"},
    **{"home.street": "hash", "home.city": "keep", "home.ssn": "hmac", "attrs.colour": "redact"},
    **{"boss.email": "digest algo=sha1"},
}
COARSE = {"born": "truncate to=year", "score": "round step=25", "home.city": "harmless"}
SCHEMAS = {"AVRO": ("p.avsc", json.dumps(person.AVRO)), "JSON": ("p.json", json.dumps(person.JSON))}
SCHEMAS |= {"PROTOBUF": ("p.proto", PROTO), "PLAIN": None}


@pytest.fixture
def offline(tmp_path):
    def command(name, rules, *arguments, stdin=b"", secret=SECRET):
        (tmp_path / "rules.txt").write_text(rules)
        variables = {"KCLONE_SECRET": secret.decode()} if secret else {}
        return kclone(name, "--rules", tmp_path / "rules.txt", *arguments, environment=variables, stdin=stdin)

    return command


def at(value, path):
    for name in path.split("."):
        value = value.get(name)
    return value


def test_these_tests_cover_every_action():
    assert {action.split()[0] for action in (*RULES.values(), *COARSE.values())} == {item.name for item in BUILT_IN}


@pytest.mark.parametrize("rules", [RULES, COARSE])
@pytest.mark.parametrize("kind", SCHEMAS)
def test_both_give_what_a_run_gives(double_world, offline, kind, rules):
    world, text, flags = double_world, "\n".join(f"*:{path} {action}" for path, action in rules.items()), ()
    value = to_json(PERSON)
    if SCHEMAS[kind]:
        (file := world.folder / SCHEMAS[kind][0]).write_text(schema := SCHEMAS[kind][1])
        schema_id = world.source.register(
            f"{world.topic}-value", schema if kind == "PROTOBUF" else json.loads(schema), kind
        )
        value, flags = frame(schema_id, b"\0" * (kind == "PROTOBUF") + person.encode(kind, PERSON)), ("--schema", file)
    world.source.produce(world.topic, [{"key": "k1", "value": value}])
    accepted = "--accept", "field-looks-personal", "--accept", "value-elsewhere", "--accept", "rule-twin-clear"
    assert world.run(text.replace("\n", ";"), *accepted).code == 0
    (copy,) = world.target.values(world.topic)
    ran = person.decode(kind, schema, copy[5 + (kind == "PROTOBUF") :]) if flags else without_nulls(json.loads(copy))

    tried = offline("try", text, "--topic", "t", *flags, *accepted, stdin=to_json({"@key": "k1", "@value": PERSON}))
    assert tried.code == 0, tried.err
    assert without_nulls(tried.json) == {"@key": "k1", "@value": ran}
    for path in rules.keys() - {"active"}:
        shown = offline("pseudonym", text, *flags, "--key", "k1", f"t:{path}", str(at(PERSON, path)))
        expected = at(ran, path)
        assert (shown.out.strip() if isinstance(expected, str) else json.loads(shown.out)) == expected, shown.err


def test_expect_gives_a_short_difference(offline, tmp_path):
    expect, lines = tmp_path / "expected.jsonl", b'\xef\xbb\xbf{"email": "a", "n": 1}\r\n\r\n{"email": "b"}\r\n'
    expect.write_text(f'{{"n": 1, "email": "{pseudonym("a")}"}}\n{{"email": "{pseudonym("b")}"}}\n')
    assert (
        offline("try", "t:email hash\nother:x hash\nt:@key hash", "--topic", "t", "--expect", expect, stdin=lines).code
        == 0
    )
    result = offline("try", "t:email hash\nt:n blank", "--topic", "t", "--expect", expect, stdin=lines)
    assert (result.code, result.err.splitlines()[-1]) == (3, "record 1: n is 0; expected 1")


def test_a_new_field_is_caught_from_the_schema_file_alone(offline, tmp_path):
    (tmp_path / "user.avsc").write_text(json.dumps(record("User", email="string", ssn="string")))
    (tmp_path / "job.toml").write_text('topic = "t"\nschema = "t=user.avsc"\nunlisted = "fail"')
    result = offline("try", "t:email hash", "--job", tmp_path / "job.toml", secret=None)
    assert (result.code, "t:ssn" in result.err) == (3, True)
    assert offline("try", "t:email hash\nt:ssn redact", "--job", tmp_path / "job.toml", secret=None).code == 0
    assert "did you mean email?" in offline("try", "t:emial hash", "--job", tmp_path / "job.toml").err


def test_avro_takes_tagged_unions_dates_and_decimals_and_a_misfit_names_its_line(offline, tmp_path):
    price, day = logical("bytes", "decimal", precision=6, scale=2), logical("int", "date")
    (file := tmp_path / "r.avsc").write_text(json.dumps(record("R", a=["null", "string"], p=price, d=array(day))))
    flags = ("try", "t:a redact\nt:d shift by=1d", "--topic", "t", "--schema", file)
    result = offline(*flags, stdin=b'{"a": {"string": "x"}, "p": 1.5, "d": ["1970-01-03", 7]}')
    assert result.out == '{"a":"***","p":1.50,"d":[3,8]}\n'
    result = offline(*flags, stdin=b'\n{"a": null, "p": "canary", "d": []}')
    assert (result.code, "line 2" in result.err, "p must be decimal" in result.err, "canary" in result.err) == (
        2,
        True,
        True,
        False,
    )


def test_pseudonym_refuses_what_it_cannot_know(offline):
    assert offline("pseudonym", "t:email hash", "t:email", "a", "b").out.split() == [pseudonym("a"), pseudonym("b")]
    assert "needs the secret" in offline("pseudonym", "t:email hash", "t:email", "a", secret=None).err
    assert "did you mean email?" in offline("pseudonym", "t:email hash", "t:emial", "a").err
    assert "more than its value" in offline("pseudonym", 't:email hash when="a=1"', "t:email", "a").err
    assert "give --key" in offline("pseudonym", "t:at shift days=3", "t:at", "2026-01-01").err
    assert "canary" not in offline("pseudonym", "t:id permute", "t:id", "canary").err
