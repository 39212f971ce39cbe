"""What preflight and verify say of data that the rules leave exposed, and --accept and --on-leak."""

import json
import os
import time

import pytest

from tests.support.wire import frame, json_object, logical, record, to_avro, to_json
from tests.support.world import replacing

pytestmark = pytest.mark.in_memory

NAMES = ("Ann Archer", "Bruno Becker", "Cy")


def found(result, kind="problems"):
    return sorted((item["code"], item["path"]) for item in result.json["verification"][kind])


def everything_shown(world, rules, *flags):
    files = [world.folder / name for name in ("run.json", "run.html")]
    result = world.run(rules, "--report", files[0], "--report", files[1], "--format", "text", "--verify", *flags)
    return result.code, result.out + result.err + "".join(file.read_text() for file in files)


@pytest.mark.parametrize(
    ("rules", "flags", "code"),
    [
        ("owes.@key hash; who hash", (), 3),
        ("owes.@key hash; who hash", ("--unlisted", "fail"), 3),
        ("owes drop; who hash", (), 3),
        ("who hash", (), 3),
    ],
)
def test_no_output_shows_a_name_that_a_rule_masks(world, rules, flags, code):
    people = ((NAMES[n % 3], f"debt{n}@example.org") for n in range(30))
    world.source.produce(
        world.topic, (to_json({"who": name, "owes": {name: mail}, "copy": mail + name}) for name, mail in people)
    )
    exit_code, shown = everything_shown(world, rules + "; copy scrub if=card", *flags)
    assert "owes" in shown
    assert exit_code in (0, code)
    assert [name for name in ("Ann", "Bruno", ".Cy") if name in shown] == []


@pytest.mark.parametrize("place", ["key", "value"])
@pytest.mark.parametrize("around", [(b"\0\x0a", b"\0"), (b"\xffA", b"Z9"), (b"\xc3", b"\xa9x"), (b"7", b"k")])
def test_an_original_is_found_whatever_bytes_touch_it(world, place, around):
    world.users(10)
    world.source.produce(f"{world.topic}raw", [{place: b"user7@example.org".join(around)}])
    result = world.run(f"{world.topic}:email hash", "--verify", "--accept", "registry-missing")
    assert (result.code, found(result)) == (3, [("leak", "@key" if place == "key" else "")])


def test_one_problem_for_each_leaking_place(world):
    for number in range(10):
        people = (
            {"email": f"user{n}@example.org", "note": f"ask user{n}@example.org" * (not number)} for n in range(6)
        )
        world.source.produce(f"{world.topic}{number}", map(to_json, people))
    result = world.run("email hash", "--verify")
    assert found(result) == [("leak", "note")]
    assert result.json["verification"]["problems"][0]["count"] == 6


def test_the_second_net_needs_no_rule(world):
    people = (
        {
            "name": f"N{n}",
            "backup": f"b{n}@example.org",
            "office": "desk@example.org",
            "more": {"text": "Call +1 415 555 0100"},
            "order": str(4 * 10**15 + n),
        }
        for n in range(40)
    )
    world.source.produce(world.topic, ({"value": to_json(item), "headers": [("from", "10.1.2.3")]} for item in people))
    rules, append = (
        "name hash; backup keep if=card; office keep; more keep; ** keep; @header.* keep",
        ("--if-exists", "append"),
    )
    hits = [("personal-data", path) for path in ("@header.from", "backup", "more.text")]
    world.accepted = []
    blocked = world.run(rules)
    in_sample = [(item["code"], item["path"]) for item in blocked.findings if item["risk"]]
    assert (blocked.code, sorted(in_sample)) == (3, sorted(hits))
    accepted = "--accept", f"personal-data:{world.topic}:backup", "--accept", f"personal-data:{world.topic}:more.text"
    assert world.run(rules, *accepted).code == 3
    result = world.run(rules, "--verify", *append, "--accept", "Personal-Data", "--report", world.folder / "run.json")
    assert (result.code, found(result), found(result, "warnings")) == (0, [], hits)
    verified = world.command("verify", world.folder / "run.json", *world.flags(rules, *accepted))
    assert (verified.code, found(verified), found(verified, "warnings")) == (3, hits[:1], hits[1:])


def test_accept(world):
    world.users()
    world.accepted = []

    def exit_code(*accepted, rules="email digest algo=sha256; id keep"):
        return world.preflight(rules, "--strict", *(part for item in accepted for part in ("--accept", item))).code

    assert exit_code("rule-weak") == exit_code("field-looks-personal") == 3
    assert exit_code("rule-weak", f"field-looks-personal:{world.topic}:phone") == 0
    assert exit_code("rule-weak", "field-looks-personal:t*") == 0
    assert (
        exit_code("rule-weak", "field-looks-personal:other") == exit_code("rule-weak", "field-looks-personal:*:id") == 3
    )
    assert exit_code("field-looks-personal", rules="email digest algo=sha256 # [accept rule-weak]") == 0
    assert exit_code("rule-unmatched", "field-looks-personal", rules="emial hash") == 3  # errors cannot be accepted
    assert "did you mean rule-weak" in world.preflight("email hash", "--accept", "rule-week").err
    assert world.preflight("email digest algo=md5", "--accept", "rule-weak").finding("rule-weak")["accepted"]


def test_on_leak(world):
    world.users(topic=f"{world.topic}clean", cleanup_policy="compact")
    world.source.produce(world.topic, [to_json({"email": "ann@example.org", "note": "ann@example.org"})])
    flags = ("email hash", *replacing(world), "--verify", "--format", "text")
    kept = world.run(*flags, "--on-leak", "keep")
    assert (kept.code, kept.out.splitlines()[-1].startswith("Clear data is on the target")) == (3, True)
    assert len(world.target.read(world.topic)) == 1
    removed = world.run(*flags)
    assert (removed.code, "were emptied" in removed.out.splitlines()[-1]) == (3, True)
    assert world.target.read(world.topic) == world.target.read(f"{world.topic}clean") == []
    assert world.target.topic_settings(f"{world.topic}clean")["cleanup.policy"] == "compact"
    assert world.run("email hash; note hash", *flags[1:], "--on-leak", "remove").code == 0
    assert len(world.target.read(world.topic)) == 1
    assert world.run("email hash", "--on-leak", "remove").code == 2
    assert world.run("email hash", "--on-leak", "remove", "--verify", "--if-exists", "append").code == 2


def test_shift_and_permute_that_can_be_worked_back(world):
    schema = record("P", id="long", big="long", born=logical("int", "date"), seen=logical("long", "timestamp-millis"))
    schema_id = world.source.register(f"{world.topic}-value", schema)
    person = {"id": 999_999, "big": 1_000_000, "born": 4000, "seen": int(time.time() * 1000)}
    world.source.produce(world.topic, [{"key": "k", "value": frame(schema_id, to_avro(schema, person))}])
    both = world.preflight("born shift days=30; seen shift days=30")
    assert (both.codes, both.finding("rule-reversible")["paths"]) == (["risk rule-reversible"], ["born"])
    assert world.preflight("born shift days=30; big permute").codes == []
    assert world.preflight("id permute").codes == ["warning rule-guessable"]


@pytest.mark.parametrize(
    ("name", "warns"),
    [
        ({"examples": ["Bea"]}, True),
        ({"default": "bea@example.org"}, True),
        ({"description": "such as Annabelle Archer"}, True),
        ({"default": "unknown", "description": "a name"}, False),
    ],
)
def test_a_real_value_in_a_schema(double_world, name, warns):
    world = double_world
    schema = json_object(name={"type": "string", **name}, city={"type": "string", "examples": ["Oslo"]})
    schema_id = world.source.register(f"{world.topic}-value", schema, "JSON")
    world.source.produce(world.topic, [frame(schema_id, to_json({"name": "Annabelle Archer"}))])
    result = world.preflight("name hash")
    assert result.codes == ["risk schema-holds-value"] * warns
    assert "Annabelle" not in result.out


def test_a_huge_object_and_an_unlisted_field_hide_no_match(world):
    huge = {f"p{os.urandom(4).hex()}": 1 for _ in range(1200)} | {"email": "a@example.org"}
    world.source.produce(world.topic, [to_json(huge), *[to_json({"email": "b@example.org", "city": "Oslo"})] * 5])
    for rule in ("**.email hash", "/email$/ hash"):
        result = world.preflight(rule)
        assert (result.code, result.topic["rules"][0]["matched"]) == (0, 6)
    result = world.preflight("**.email hash", "--unlisted", "fail")
    assert (result.codes, result.topic["rules"][0]["matched"]) == (["error field-unlisted"], 6)
    assert "city" in json.dumps(result.finding("field-unlisted"))
