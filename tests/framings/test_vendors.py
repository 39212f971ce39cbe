"""What a vendor's own serializer wrote is cloned, and the target's own deserializer reads the copy."""

import pytest

from tests.framings.peers import KINDS
from tests.snapshots.test_round_trip import referring
from tests.support.placement import java_partitions
from tests.support.wire import record
from tests.support.world import finished, replacing

USERS = [{"id": number, "email": f"user{number}@example.org"} for number in range(1, 7)]
MASKED = [user | {"email": "x"} for user in USERS]
RULES = "email redact with=x; @key.email redact with=x"
FOUR_BYTES = "io.apicurio.registry.serde.Legacy4ByteIdHandler"
STYLES = {
    "confluent": ("confluent", {}),
    "glue": ("glue", {}),
    "glue-zlib": ("glue", {"compression": "ZLIB"}),
    "2": ("apicurio-2", {}),
    "2-content": ("apicurio-2", {"use-id": "contentId"}),
    "2-payload": ("apicurio-2", {"headers.enabled": "false", "use-id": "globalId"}),
    "2-short": ("apicurio-2", {"headers.enabled": "false", "use-id": "contentId", "id-handler": FOUR_BYTES}),
    "3": ("apicurio-3", {"use-id": "contentId"}),
    "3-global": ("apicurio-3", {"use-id": "globalId"}),
    "3-headers": ("apicurio-3", {"headers.enabled": "true"}),
}


def peers(world, peer, *styles):
    """kclone gets each application's own settings, as its properties file."""
    made, flags = [], []
    for side, style in zip(("source", "target"), styles, strict=True):
        made.append(peer(side, STYLES[style][0], **STYLES[style][1]))
        file = world.folder / f"{side}.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in made[-1].settings.items()))
        flags += [f"--{side}-config", file]
    return *made, flags


def by_id(users):
    return sorted(users, key=lambda user: user["id"])


def assert_readable(world, reader, kinds=KINDS):
    for kind in kinds:
        for part in ("key", "value"):
            assert by_id(reader.consume(world.target, world.topic + kind, kind, part)) == MASKED


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("glue", "glue-zlib"),
        ("glue-zlib", "confluent"),
        ("glue", "3"),
        ("2", "2"),
        ("2-payload", "3-headers"),
        ("2-short", "confluent"),
        ("2-content", "glue"),
        ("3", "3-global"),
        ("3-global", "2-short"),
        ("3-headers", "2-payload"),
        ("confluent", "2-content"),
    ],
)
def test_between_registries(world, peer, source, target):
    writer, reader, flags = peers(world, peer, source, target)
    for kind in KINDS:
        writer.produce(world.source, world.topic + kind, kind, USERS)
    result = world.run(RULES, *flags, "--verify")
    assert result.code == 0, result.why
    assert_readable(world, reader)
    for kind in KINDS:
        (first, *_) = world.target.read(world.topic + kind)
        others = [item for item in first.headers() if "protobuf.type" not in item[0]]
        assert others[0] == ("trace", b"7")
        assert bool(others[1:]) == (target in ("2", "2-content", "3-headers"))


@pytest.mark.parametrize("kind", ["AVRO", "PROTOBUF"])
@pytest.mark.parametrize("style", ["glue", "2", "3"])
def test_keys_are_where_the_targets_own_producers_put_them(world, peer, style, kind):
    writer, reader, flags = peers(world, peer, style, style)
    writer.produce(world.source, world.topic, kind, USERS * 2, partitions=5)
    result = world.run("email keep", *flags, "--verify", "--workers", 2)
    assert result.code == 0, result.why
    copies = world.target.read(world.topic)
    assert {item.key() for item in copies} == {reader.write(world.topic, kind, user, "key")[0] for user in USERS}
    assert [item.partition() for item in copies] == java_partitions([item.key() for item in copies], 5)


@pytest.mark.parametrize(("source", "target"), [("glue", "2"), ("3", "glue")])
def test_scan_and_snapshots(world, peer, source, target):
    writer, reader, flags = peers(world, peer, source, target)
    for kind in KINDS:
        writer.produce(world.source, world.topic + kind, kind, USERS)
    proposed = world.scan(None, *flags[:2]).out
    assert all(f"{world.topic}{kind}:email" in proposed for kind in KINDS), proposed
    exported = world.export(RULES, *flags[:2], "--verify")
    assert exported.code == 0, exported.why
    restored = world.restore(*flags[2:], "--verify")
    assert restored.code == 0, restored.why
    assert_readable(world, reader)


@pytest.mark.parametrize("style", ["glue", "2", "3"])
def test_every_version_arrives_once_however_often_it_runs(world, peer, each_engine, style):
    writer, reader, flags = peers(world, peer, style, style)
    more = [{f"n{n}": ("int", {"default": 0}) for n in range(count)} for count in range(4)]
    users = [USERS[0] | dict.fromkeys(fields, 1) for fields in more]
    schemas = [record("User", id="long", email="string", **fields) for fields in more]
    written = [
        writer.write(world.topic, "AVRO", user, schema=schema) for user, schema in zip(users, schemas, strict=True)
    ]
    world.source.produce(world.topic, [{"value": value, "headers": headers} for value, headers in written])
    for _ in range(2):
        result = world.run("email redact with=x", *flags, "--verify", "--if-exists", "append")
        assert result.code == 0, result.why
    assert reader.consume(world.target, world.topic, "AVRO") == [user | {"email": "x"} for user in users] * 2
    copies = [(item.value(), item.headers()) for item in world.target.read(world.topic)]
    assert copies[:4] == copies[4:]


@pytest.mark.parametrize("vendor", ["apicurio-2", "apicurio-3"])
def test_an_id_in_the_payload_is_never_guessed(world, peer, vendor):
    peer("source", vendor, **{"headers.enabled": "false"}).produce(world.source, world.topic, "AVRO", USERS)
    result = world.run(RULES)
    assert result.code == 3
    assert "source.apicurio.registry.use-id=" in result.finding("framing-ambiguous")["hint"]
    assert world.topic not in world.target.topics


def test_avro_in_its_json_encoding(world, peer):
    peer("source", "apicurio-2", **{"avro.encoding": "JSON"}).produce(world.source, world.topic + "AVRO", "AVRO", USERS)
    reader = peer("target", "apicurio-2")
    result = world.run(RULES, "--verify")
    assert result.code == 0, result.why
    assert_readable(world, reader, ["AVRO"])


@pytest.mark.parametrize("vendor", ["glue", "apicurio-2"])
def test_with_confluents_address_the_framing_is_named(world, peer, vendor):
    source = world.source
    peer("source", vendor).produce(source, world.topic, "AVRO", USERS)
    world.source = source
    result = world.preflight(RULES)
    assert result.code == 3
    assert vendor[:4].title() in " ".join(
        item["message"] for item in result.findings if item["code"] == "framing-unread"
    )


@pytest.mark.parametrize("vendor", ["apicurio-2", "apicurio-3"])
def test_references_reach_apicurio_and_come_back(world, peer, vendor):
    peer("source", "confluent")
    confluent = world.target
    world.source.produce(world.topic, [referring(world.source, world.topic, "AVRO")])
    reader = peer("target", vendor)
    result = world.run("contact.email redact with=x", "--verify")
    assert result.code == 0, result.why
    assert reader.consume(world.target, world.topic, "AVRO") == [{"contact": {"email": "x"}}]

    world.source, world.target = world.target, confluent
    more = "--topic", world.topic, "--prefix", "back.", "-X", "source.apicurio.registry.use-id=contentId"
    result = world.run("contact.email redact with=y", "--verify", *more)
    assert result.code == 0, result.why
    assert confluent.avro(f"back.{world.topic}") == [{"contact": {"email": "y"}}]


@pytest.mark.parametrize("style", ["glue", "2"])
def test_each_night_in_new_processes_that_know_nothing_of_the_last(world, peer, style):
    writer, reader, flags = peers(world, peer, style, style)
    key_schema, report = record("Key", id="long"), world.folder / "run.json"
    world.source.create(world.topic, 2, cleanup_policy="compact")

    def key_of(user, application=writer):
        return application.write(world.topic, "AVRO", {"id": user["id"]}, "key", key_schema)

    def night(users, *more):
        parts = ((key_of(user), writer.write(world.topic, "AVRO", user)) for user in users)
        world.source.produce(world.topic, [{"key": k, "value": v, "headers": a + b} for (k, a), (v, b) in parts])
        job = world.flags("email redact with=x", *flags, "--workers", 2, *more)
        for command in (["run", "--report", report], ["verify", report]):
            result = finished(world.spawn(*command, *job))
            assert result.code == 0, result.why

    night(USERS[:3], "--incremental")
    night(USERS[3:], "--incremental")
    assert by_id(reader.consume(world.target, world.topic, "AVRO")) == MASKED

    night([], *replacing(world), "--tombstone-missing", "--where", "*:id!=1")
    (tombstone,) = (item for item in world.target.read(world.topic) if item.value() is None)
    assert (tombstone.key(), tombstone.headers() or []) == key_of(USERS[0], reader)
