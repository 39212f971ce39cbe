"""Export and then restore gives what a direct run gives."""

import json
import re
import shutil
from pathlib import Path

import boto3
import duckdb
import pytest
from confluent_kafka import schema_registry

from tests.clone.test_formats import MASKED, RULES, read, write
from tests.support.interrupting import COUNT, assert_each_once, fill, kill_at
from tests.support.masking import SECRET, pseudonym
from tests.support.person import SOURCES
from tests.support.registry import RegistryDouble
from tests.support.wire import frame, json_object, message_class, record, to_avro, to_json
from tests.support.world import Side, replacing
from tests.testbed.servers import Broker, running

CONTACT = record("Contact", email="string")
CONTACT_PROTO = 'syntax = "proto3"; message Contact { string email = 1; }'
CARD_PROTO = 'syntax = "proto3"; import "contact.proto"; message Card { Contact contact = 1; }'


def referring(side, topic, kind):
    """A value whose schema has a reference."""
    value = {"contact": {"email": "ann@example.org"}}
    if kind == "AVRO":
        inner, name, outer = CONTACT, "Contact", record("Card", contact="Contact")
        body = to_avro(record("Card", contact=CONTACT), value)
    elif kind == "JSON":
        inner, name, outer = json_object(email="string"), "contact.json", json_object(contact={"$ref": "contact.json"})
        body = to_json(value)
    else:
        inner, name, outer = CONTACT_PROTO, "contact.proto", CARD_PROTO
        body = b"\0" + message_class(outer, imports={name: inner})(**value).SerializeToString()
    side.register(f"{topic}.contact", inner, kind)
    return frame(side.register(f"{topic}-value", outer, kind, [(name, f"{topic}.contact", 1)]), body)


def fill_with_everything(world):
    """Gives the topics."""
    in_header = {"schema.id.serializer": schema_registry.header_schema_id_serializer}
    for kind in SOURCES:
        topic = f"{world.topic}{kind}"
        world.source.create(topic, 3, cleanup_policy="compact")
        keys = [write(world.source, topic, kind, MASKED | {"id": n}, "key")["key"] for n in range(20)]
        value, headers = write(world.source, topic, kind)["value"], [("by", "ann"), ("none", None), ("by", b"")]
        records = [{"key": key, "value": value, "headers": headers} for key in keys]
        records += [{"key": keys[0], "value": None}, {"key": keys[1], **write(world.source, topic, kind, **in_header)}]
        world.source.produce(topic, records)
        world.source.produce(f"{topic}.cards", [referring(world.source, f"{topic}.cards", kind)])
    world.source.create(f"{world.topic}empty", 2)
    world.source.produce(f"{world.topic}plain", [to_json({"email": "ann@example.org"}), {"key": b"", "value": b""}])
    return sorted(name for name in world.source.topics if name.startswith(world.topic))


EVERY_RULE = RULES + "; @key.id permute; @header.by hash; contact.email hash; *:note redact; *:@key.note hash"


def assert_alike(world, topics, direct="direct."):
    for topic in topics:
        # Keys that are placed anew come from several partitions, and only each key's own order is promised.
        ours, theirs = (sorted(world.target.contents(it + topic), key=lambda r: r[2] or b"") for it in ("", direct))
        assert ours == theirs
        assert world.target.topic_settings(topic) == world.target.topic_settings(direct + topic)
        assert len(world.target.offsets(topic)) == len(world.target.offsets(direct + topic))
    for kind in SOURCES:
        topic = f"{world.topic}{kind}"
        values = [read(world.target, topic, kind, item) for item in world.target.read(topic) if item.value()]
        assert values == [MASKED | {"note": "***"}] * 21
    assert world.target.avro(f"{world.topic}AVRO.cards") == [{"contact": {"email": pseudonym("ann@example.org")}}]


def test_a_restore_equals_a_direct_run_with_the_source_stopped(double_world, java):
    world = double_world
    with running(Broker(world.folder / "broker")) as (broker,), RegistryDouble() as registry:
        world.source = Side(broker.address, registry.address)
        topics = fill_with_everything(world)
        exported = world.export(EVERY_RULE, "--verify")
        assert (exported.code, exported.json["kind"]) == (0, "export"), exported.out + exported.err
        # Into a registry of its own, so that the restore must bring every schema, and both get the same ids.
        with RegistryDouble(first_id=101) as other:
            address, other.address = other.address, world.target.registry  # which its GUIDs are made from
            direct = world.run(EVERY_RULE, "--prefix", "direct.", "--target-registry", address)
            assert direct.code == 0
    shutil.move(world.snapshot, moved := world.folder / "moved")

    restored = world.restore("--verify", snapshot=moved)

    assert (restored.code, restored.json["verification"]["ok"]) == (0, True), restored.out + restored.err
    assert_alike(world, topics)
    stored = b"".join(file.read_bytes() for file in moved.rglob("*") if file.is_file())
    assert SECRET not in stored


def test_the_same_through_s3(double_world, moto):
    world, url = double_world, f"s3://{double_world.topic}/nightly"
    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing", "region_name": "us-east-1"}
    boto3.client("s3", endpoint_url=moto["AWS_ENDPOINT_URL"], **keys).create_bucket(Bucket=world.topic)
    world.environment |= moto
    topics = fill_with_everything(world)
    assert world.export(EVERY_RULE, "--to", url, "--verify", "--workers", "2").code == 0
    assert world.export(EVERY_RULE, "--to", url).finding("snapshot-exists")
    assert world.restore("--verify", "--workers", "2", snapshot=url).code == 0
    assert world.run(EVERY_RULE, "--prefix", "direct.").code == 0
    assert_alike(world, topics)


def test_one_snapshot_under_many_names_and_again_over_last_nights(world):
    world.users()
    assert world.export("email hash into=email_id; email redact").code == 0
    for flags in (
        ("--prefix", "a."),
        ("--rename", f"{world.topic}=b.{world.topic}"),
        ("--prefix", "a.", *replacing(world)),
    ):
        assert world.restore(*flags).code == 0
    assert world.restore("--prefix", "a.").codes == ["error target-not-empty"]
    for prefix in ("a.", "b."):
        assert [item["email_id"] for item in world.target.avro(prefix + world.topic)] == [
            pseudonym(f"user{n}@example.org") for n in range(3)
        ]
        assert f"{prefix}{world.topic}-value" in world.target.get("subjects")


def test_duckdb_opens_the_files_as_the_docs_show(world, monkeypatch):
    world.users(5)
    assert world.export("email hash", "--rename", f"{world.topic}=customers").code == 0
    monkeypatch.chdir(world.folder)
    (query,) = re.findall(r"```sql\n(.*?)```", (Path(__file__).parents[2] / "docs/snapshots.md").read_text(), re.S)
    rows = duckdb.sql(query).fetchall()
    assert [row[:3] for row in rows] == [(0, n, str(n).encode()) for n in range(5)]
    assert all(pseudonym(f"user{n}@example.org").encode() in row[3] for n, row in enumerate(rows))


def test_verify_takes_the_reports_of_both(world):
    world.users()
    reports = [world.folder / name for name in ("export.json", "restore.json")]
    assert world.export("email hash", "--report", reports[0]).code == 0
    assert world.restore("--report", reports[1]).code == 0
    assert world.command("verify", reports[0], *world.flags("email hash")).code == 0
    assert world.command("verify", reports[1], *world.flags()).code == 0


def test_an_export_that_left_records_out_never_restores_as_whole(world):
    world.users()
    world.source.produce(world.topic, [b"not framed"])
    assert world.export("email hash").code == 4
    result = world.restore()
    assert (result.code, result.topic["copied"], result.topic["missed_before"]) == (4, 3, 1)


def test_a_killed_export_is_resumed_and_repeats_nothing(world, kill_point):
    fill(world)
    flags = ("--resume", "--workers", str(1 + kill_point % 2))
    process = world.spawn("export", *world.export_flags("email hash", *flags, "--max-rate", "500"))
    kill_at(process, kill_point, lambda: world.state_files, 3.4)
    assert not (world.snapshot / "manifest.json").exists()

    assert world.export("email hash", *flags).json["attempts"] == 2
    assert world.restore().code == 0
    assert_each_once(world)
    listed = json.loads((world.snapshot / "manifest.json").read_text())["topics"][0]["files"]
    assert len(listed) == len(list(world.snapshot.rglob("*.parquet")))


@pytest.mark.parametrize("exactly_once", [False, True])
def test_a_killed_restore_is_resumed(world, kill_point, exactly_once):
    fill(world)
    assert world.export("email hash").code == 0
    flags = ("--resume", "--workers", str(1 + kill_point % 2), *["--exactly-once"] * exactly_once)
    process = world.spawn("restore", *world.restore_flags(*flags, "--max-rate", "500"))
    kill_at(process, kill_point, lambda: world.state_files, 3.4)

    result = world.restore(*flags)
    assert (result.code, result.topic["copied"], result.json["attempts"]) == (0, COUNT, 2), result.err
    assert_each_once(world, may_repeat=not exactly_once)
