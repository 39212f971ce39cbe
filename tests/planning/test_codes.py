"""The findings that no other test raises."""

import json
import re
from pathlib import Path

import pytest

from kclone.model.codes import Code
from tests.support.wire import frame, json_object, record, to_json
from tests.support.world import USER


def severities(result, code):
    return ["risk" if item["risk"] else item["severity"] for item in result.findings if item["code"] == code]


def test_every_code_is_named_by_a_test():
    texts = " ".join(path.read_text() for path in Path(__file__).parents[1].rglob("test_*.py"))
    assert [item.code for item in Code if not re.search(rf"""["' \[]{item.code}["'\]]""", texts)] == []


@pytest.mark.in_memory
@pytest.mark.parametrize(
    ("rules", "flags", "code", "severity"),
    [
        ("email hash", "--rename other=new", "rename-unused", "error"),
        ("email hash", "--subset other=5%", "range-unused", "error"),
        ("email hash", "--rename Ta=Tb", "target-shared", "error"),
        ("email hash", f"--prefix {'p' * 240}", "target-name", "error"),
        ("email hash", "--subset 50%", "subset-by-key", "note"),
        ("email hash", "--subset 50%", "subset-keyless", "warning"),
        ("email hash", "--where other:id=1", "choice-topic", "error"),
        ("email hash", "--where Ta:nope=1", "choice-path", "error"),
        ("email hash", "--where Tb:age>1", "choice-undecided", "warning"),
        ("email hash", "--exclude-entities Ta:id=LIST", "erasure-id", "error"),
        ("Ta:email hash into=phone; email keep", "", "rule-into-exists", "error"),
        ("email hash; @timestamp shift by=to-now", "", "shift-to-now", "warning"),
        ("email hash; Tc:name hash", "", "rule-unchecked", "warning"),
    ],
)
def test_of_flags_and_rules(double_world, rules, flags, code, severity):
    world, listed = double_world, double_world.folder / "list"
    listed.write_text("1\nx1")
    world.users(topic=f"{world.topic}a")
    world.source.produce(f"{world.topic}b", (to_json({"age": age}) for age in (1, 2, "old")))
    world.source.create(f"{world.topic}c")
    rules, flags = (re.sub(r"\bT(?=[abc]\b)", world.topic, text) for text in (rules, flags))
    assert severity in severities(world.preflight(rules, *flags.replace("LIST", str(listed)).split()), code)


@pytest.mark.in_memory
@pytest.mark.parametrize(
    ("kind", "schema", "code", "severity"),
    [
        ("AVRO", record("R", x=["string", "boolean"]), "rule-type-partial", "warning"),
        ("JSON", json_object(x={"type": "string", "maxLength": 3}), "rule-result-invalid", "error"),
        ("JSON", json_object(x={"type": "string", "format": "email"}), "rule-breaks-format", "warning"),
        ("AVRO", record("R", x="Missing"), "schema-invalid", "error"),
    ],
)
def test_of_schemas(double_world, kind, schema, code, severity):
    double_world.source.create(double_world.topic)
    double_world.source.register(f"{double_world.topic}-value", schema, kind)
    assert severities(double_world.preflight("x hash"), code) == [severity]


@pytest.mark.in_memory
def test_a_schema_with_encryption_rules(double_world):
    world, rule = double_world, {"name": "r", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT"}
    world.source.create(world.topic)
    world.source.double.register(
        f"{world.topic}-value", {"schema": json.dumps(USER), "ruleSet": {"domainRules": [rule]}}
    )
    assert severities(world.preflight("email hash"), "schema-encrypted") == ["risk"]
    assert severities(world.preflight(None, "--no-masking"), "schema-encrypted") == ["warning"]


@pytest.mark.in_memory
def test_a_history_under_a_looser_level(double_world):
    world = double_world
    world.users()
    world.source.register(f"{world.topic}-value", record("User", id="long", email="string"))
    for side, level in ((world.source, "FORWARD"), (world.target, "BACKWARD")):
        reply = 200, {"compatibilityLevel": level}
        side.double.fault = lambda method, path, reply=reply: reply if path.startswith("config") else None
    assert severities(world.preflight("email hash"), "schema-history") == ["warning"]


@pytest.mark.in_memory
def test_schemas_in_another_context(double_world):
    world = double_world
    world.source.produce(world.topic, (frame(77, b"x" * n) for n in range(1, 20)))
    world.source.double.register(f":.prod:{world.topic}-value", {"schema": json.dumps(USER)})
    assert "/contexts/.prod" in world.preflight(None, "--no-masking").finding("registry-context")["hint"]


@pytest.mark.in_memory
def test_a_target_with_fewer_partitions(double_world):
    world = double_world
    world.users(partitions=3)
    world.target.create(world.topic, 2)
    assert severities(world.preflight("email hash", "--partitioning", "keep"), "target-partitions") == ["error"]


def test_a_target_with_no_room_for_the_position(world):
    world.source.create(world.topic, 201)
    world.target.create(world.topic, 1)
    assert severities(world.preflight(None, "--no-masking", "--incremental"), "incremental-partitions") == ["error"]


@pytest.mark.in_memory
def test_a_missing_snapshot(double_world):
    result = double_world.restore()
    assert (result.code, [item["code"] for item in result.json["findings"]]) == (3, ["snapshot-damaged"])


@pytest.mark.in_memory
def test_a_sampled_record_that_its_readers_cannot_decode(double_world):
    world = double_world
    schema_id = world.source.register(f"{world.topic}-value", json_object(email="string", n="integer"), "JSON")
    world.source.produce(world.topic, [frame(schema_id, b'{"email": "a", "n": %s}' % (b"9" * 5000))])
    assert severities(world.preflight("email hash"), "sample-round-trip") == ["error"]
