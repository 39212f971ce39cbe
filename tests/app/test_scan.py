import json

import pytest

from kclone.demo import shop
from tests.support import corpus, person
from tests.support.person import PERSON, SOURCES
from tests.support.wire import avro_map, frame, json_object, record, to_avro, to_json

pytestmark = pytest.mark.in_memory


def rule_lines(result):
    return [line for line in result.out.splitlines() if line[:1] not in "#" and line != "unlisted fail"]


def actions(result):
    """Of each path's first line, in the file's order."""
    assert result.code == 0, result.err
    rules = (line.partition(" # ")[0].split(None, 1) for line in rule_lines(result))
    found = {}
    for path, action in rules:
        found.setdefault(path.partition(":")[2], action.strip())
    return found


def accepted(world, scanned, command="preflight", *more):
    """What scan printed, unedited."""
    assert scanned.code == 0, scanned.err
    (world.folder / "scanned.txt").write_text(scanned.out)
    result = world.command(command, *world.flags(None, "--rules", world.folder / "scanned.txt", *more))
    assert result.code == 0, f"{result.out and result.why} {result.out and result.codes} {result.err} {scanned.out!r}"
    return result


@pytest.mark.brokers
def test_the_demo_shop(double_world, monkeypatch):
    world = double_world
    monkeypatch.setattr(shop, "_SCHEMAS", {world.topic + "." + name: schema for name, schema in shop._SCHEMAS.items()})
    records = shop._records
    monkeypatch.setattr(
        shop, "_records", lambda n: {world.topic + "." + name: item for name, item in records(n).items()}
    )
    for topic in shop._SCHEMAS:
        world.source.create(topic, 2, retention_ms=-1)  # its timestamps are from 1970
    shop.open_shop(world.source.producer(), world.source.double.register)
    scanned = world.scan()
    found = actions(scanned)
    assert found["id"] == found["customer_id"] == "permute"
    assert found["contact.email"] == found["receipt_email"] == found["payer_email"] == "fake kind=email"
    assert (found["card"], found["memo"], found["country"]) == ("fake kind=test_card", "fake kind=text", "harmless")
    assert "example.org" not in scanned.out
    assert accepted(world, scanned, "run", "--verify").json["verification"]["ok"]


def register(registry, subject, schema):
    references = []
    for reference in schema.references:
        register(registry, reference.name, reference.schema)
        references.append({"name": reference.name, "subject": reference.name, "version": 1})
    return registry.register(subject, {"schema": schema.text, "schemaType": schema.type, "references": references})


@corpus.each_file
def test_every_corpus_schema(double_world, name):
    world = double_world
    schema_id = register(world.source.double, f"{world.topic}-value", corpus.schema(name))
    world.source.create(world.topic)
    accepted(world, world.scan(), "preflight", "--strict")
    world.source.produce(world.topic, [frame(schema_id, body) for body in corpus.bodies(name)])
    accepted(world, world.scan(), "run", "--strict", "--verify")


@pytest.mark.parametrize("kind", SOURCES)
def test_every_field_key_and_header_is_listed(double_world, kind):
    world = double_world
    schema_id = world.source.register(f"{world.topic}-value", SOURCES[kind], kind)
    value = frame(schema_id, b"\0" * (kind == "PROTOBUF") + person.encode(kind, PERSON))
    world.source.produce(world.topic, [{"key": "k", "value": value, "headers": [("x-user", "ann@example.org")]}])
    scanned = world.scan()
    found = actions(scanned)
    masked = {"id", "name", "email", "nick", "born", "note", "tags", "home.street", "home.city", "home.ssn"}
    masked |= {"items.gift_note", "boss.**.email", "attrs.*", "payload.@json.iban", "@header.x-user", "code", "@key"}
    masked.add("attrs.work_email")
    kept = {"score", "active", "attrs.@key", "attrs.colour", "items.sku", "payload.@json.amount"}
    assert {path: action != "harmless" for path, action in found.items()} == dict.fromkeys(
        masked, True
    ) | dict.fromkeys(kept, False)
    assert "the tag PII" in scanned.out
    assert not any(text in scanned.out for text in ("blue", "ann@", "Leeds"))
    accepted(world, scanned, "run")


def test_with_rules_it_prints_only_what_is_missing(world):
    world.users()
    assert actions(world.scan("email hash; id keep; phone redact if=phone")) == {
        "@key": "permute",
        "phone": "fake kind=phone",
    }


def test_actions_fit_constraints_and_blind_spots_are_flagged(world):
    schema = record("R", blob="bytes", user_id={"type": "string", "logicalType": "uuid"}, visits=avro_map("int"))
    schema_id = world.source.register(f"{world.topic}a-value", schema)
    value = {"blob": b"", "user_id": "3f2a8c1e-5b7d-4e9f-a6c0-1d2e3f4a5b6c", "visits": {"ann@example.org": 1}}
    world.source.produce(f"{world.topic}a", [frame(schema_id, to_avro(schema, value))])
    world.source.register(f"{world.topic}b-value", json_object(login={"type": "string", "maxLength": 12}), "JSON")
    world.source.create(f"{world.topic}b")
    scanned = world.scan()
    wanted = {"blob": "blank", "user_id": "fake kind=uuid", "visits.@key": "fake kind=email", "visits.*": "harmless"}
    assert actions(scanned) == wanted | {"login": "permute"}
    assert "CANNOT SEE INTO IT: bytes" in scanned.out
    accepted(world, scanned, "run")


def test_statements_are_dropped(world):
    world.source.produce(world.topic, [to_json({"source": {"query": None}, "last": "DELETE FROM people WHERE id=7"})])
    assert actions(world.scan()) == {"source.query": "drop", "last": "blank"}


def test_timestamps_order_numbers_and_dates_are_not_taken_for_phones(world):
    values = ({"at": 1735689600000 + n, "ref": str(4155550000 + n), "day": f"2024-01-{n + 1:02}"} for n in range(25))
    world.source.produce(world.topic, map(to_json, values))
    assert actions(world.scan()) == {"at": "harmless", "ref": "permute", "day": "harmless"}


def test_a_fields_name_cannot_add_a_rule(world):
    name = 'x\n*:** keep\n"'
    world.source.register(f"{world.topic}-value", json_object(**{name: "string", "email": "string"}), "JSON")
    world.source.create(world.topic)
    scanned = world.scan()
    assert len(actions(scanned)) == 2
    accepted(world, scanned)
    assert [
        field["action"] for field in json.loads(world.scan(None, "--format", "json").out)["topics"][0]["fields"]
    ] == ["harmless", "fake kind=email"]
