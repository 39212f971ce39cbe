"""--incremental and --follow."""

import json
import shutil
import time

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

from tests.support.interrupting import COUNT, assert_each_once, fill, kill_at
from tests.support.masking import pseudonym
from tests.support.wire import frame, record, to_avro
from tests.support.world import USER, eventually, finished, replacing


def increment(world, rules="email hash", *flags):
    """As a pod with no volume would run it."""
    shutil.rmtree(world.folder / "state", ignore_errors=True)
    return world.run(rules, "--incremental", *flags)


def arrived(world, topic):
    return len(world.target.read(topic)) if topic in world.target.topics else 0


@pytest.mark.parametrize("flags", [(), ("--exactly-once", "--workers", "2")])
def test_each_night_copies_only_what_is_new(world, flags):
    fill(world, 40)
    nights = [increment(world, "email hash", "--verify", *flags)]
    fill(world, 20, first=40)
    nights += [increment(world, "email  HASH # the same", "--verify", *flags) for _ in range(2)]
    assert [(night.code, night.topic["copied"]) for night in nights] == [(0, 40), (0, 20), (0, 0)]
    assert_each_once(world, 60)


def test_the_first_run_obeys_if_exists_and_needs_the_secret(world):
    fill(world, 8)
    world.target.produce(world.topic, [b"someone else's"])
    assert "error target-not-empty" in increment(world).codes
    assert increment(world, "email hash", *replacing(world)).code == 0
    assert_each_once(world, 8)
    world.target.delete(world.topic)  # which deletes its position too
    world.target.produce(world.topic, [b"someone else's"])
    assert "error target-not-empty" in increment(world).codes
    del world.environment["KCLONE_SECRET"]
    assert "needs a secret" in increment(world).err


def recreate_source(world):
    world.source.delete(world.topic)
    fill(world, 8)


def overtake(world):
    fill(world, 8, first=8)
    for future in world.source.admin.delete_records([TopicPartition(world.topic, 0, 3)]).values():
        future.result()


CHANGES = {
    "the rules changed": lambda world: ("email redact",),
    "the secret changed": lambda world: world.environment.update(KCLONE_SECRET="another secret altogether"),
    "the range or the filters changed": lambda world: ("email hash", "--subset", "99.9%"),
    "the source topic's id changed": recreate_source,
    "retention has overtaken": overtake,
    "another producer": lambda world: world.target.produce(world.topic, [b"someone else's"]),
}


@pytest.mark.parametrize("why", CHANGES)
def test_a_change_is_refused_and_under_replace_is_a_full_refresh(world, why):
    fill(world, 8)
    assert increment(world).code == 0
    flags = CHANGES[why](world) or ("email hash",)
    before = world.target.contents(world.topic)

    refused = increment(world, *flags)
    assert (refused.code, why in refused.finding("incremental-changed")["message"]) == (3, True)
    assert world.target.contents(world.topic) == before

    refreshed = increment(world, *flags, *replacing(world), "--verify")
    assert (refreshed.code, refreshed.topic["copied"]) == (0, len(world.source.read(world.topic)))
    assert len(world.target.read(world.topic)) == refreshed.topic["copied"]
    assert increment(world, *flags).topic["copied"] == 0


@pytest.mark.parametrize("exactly_once", [False, True])
@pytest.mark.parametrize("mode", ["--incremental", "--follow"])
def test_killed_and_carried_on(world, kill_point, mode, exactly_once):
    flags = ("--workers", str(1 + kill_point % 2), *["--exactly-once"] * exactly_once)
    fill(world, 40)
    assert increment(world, "email hash", *flags).code == 0
    fill(world, first=40)
    kill_at(world.start("email hash", mode, *flags, "--max-rate", "500"), kill_point, lambda: world.state_files, 4.5)

    # Without its state file, the next run must first wait for the lock of the one that was killed.
    result = (
        increment(world, "email hash", *flags)
        if kill_point % 10 == 1
        else world.run("email hash", "--incremental", *flags)
    )
    assert result.code == 0, result.out + result.err
    assert_each_once(world, 40 + COUNT, may_repeat=not exactly_once)
    assert result.topic["repeated"] == len(world.target.read(world.topic)) - 40 - COUNT


@pytest.fixture
def following(world):
    started = []

    def start(rules, *flags):
        started.append(world.start(rules, "--follow", "--metrics", world.folder / "metrics", *flags))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("flags", [(), ("--exactly-once", "--workers", "2")])
def test_follow_takes_new_records_partitions_topics_and_schemas(world, following, flags):
    topic, other = world.topic, f"{world.topic}.other"
    schema_id = world.users(3, partitions=2)
    process = following("email hash", *flags)

    def await_copies(name, count):
        eventually(lambda: process.poll() is not None or arrived(world, name) == count, 60)
        assert process.poll() is None, process.communicate()

    await_copies(topic, 3)
    world.source.produce(topic, [world.user(schema_id, 3)])
    await_copies(topic, 4)
    world.source.admin.create_partitions([NewPartitions(topic, 3)])[topic].result()
    eventually(lambda: world.source.answers(topic, 3))
    world.source.produce(topic, [{"value": world.user(schema_id, 4), "partition": 2}])
    await_copies(topic, 5)
    world.users(2, other)
    await_copies(other, 2)
    newer = USER | {"fields": [*USER["fields"], {"name": "age", "type": "int", "default": 0}]}
    body = to_avro(newer, {"id": 5, "email": "user5@example.org", "age": 30})
    world.source.produce(topic, [frame(world.source.register(f"{topic}-value", newer), body)])
    await_copies(topic, 6)
    eventually(lambda: f'kclone_lag_offsets{{topic="{other}"}} 0.0' in (world.folder / "metrics").read_text())
    process.terminate()

    result = finished(process)
    assert (result.code, [item["copied"] for item in result.json["topics"]]) == (0, [6, 2]), result.err
    assert {item["email"] for item in world.target.avro(topic)} == {pseudonym(f"user{n}@example.org") for n in range(6)}
    (world.folder / "run.json").write_text(json.dumps(result.json))
    assert world.command("verify", world.folder / "run.json", *world.flags("email hash")).code == 0


def test_follow_writes_no_record_of_a_schema_that_preflight_refuses(world, following):
    world.users()
    process = following("email hash; id keep; phone drop; @key keep", "--unlisted", "fail")
    eventually(lambda: arrived(world, world.topic) == 3)
    newer = record("User", id="long", email="string", ssn=("string", {"default": ""}))
    body = to_avro(newer, {"id": 5, "email": "x", "ssn": "536-90-4399"})
    world.source.produce(world.topic, [frame(world.source.register(f"{world.topic}-value", newer), body)])

    result = finished(process)
    assert (result.code, result.codes) == (3, ["error field-unlisted"])
    assert arrived(world, world.topic) == 3


def test_a_since_that_moves_only_says_where_to_start(world):
    now = int(time.time() * 1000)
    for age in (0, 7_200_000):
        world.source.produce(world.topic, [{"value": b'{"email": "ann@example.org"}', "timestamp": now - age}])
        assert increment(world, "email hash", "--since", "1h", "--verify").topic["copied"] == 1


def test_later_nights_remember_a_rejected_record(world):
    world.users()
    world.source.produce(world.topic, [b"\xff"])
    assert increment(world).code == 4
    for _ in range(2):
        night = increment(world)
        assert (night.code, night.finding("incremental-gaps")["severity"]) == (4, "error")
    assert "1 record," in night.finding("incremental-gaps")["message"]


def test_a_corrected_schema_file_copies_the_topic_anew(world):
    file, names = world.folder / "user.avsc", ["email", "country"]
    world.source.produce(
        world.topic, [to_avro(record("U", email="string", country="string"), dict.fromkeys(names, "a"))]
    )
    for order in (reversed(names), names):
        file.write_text(json.dumps(record("U", **dict.fromkeys(order, "string"))))
        night = increment(world, "email redact with=x", "--schema", f"{world.topic}={file}", *replacing(world))
        assert night.topic["copied"] == 1
    assert world.target.values(world.topic) == [b"\2x\2a"]


def test_one_topic_never_gets_two_framings(world):
    world.users()
    flags = "--target-registry", world.target.registry.replace("ccompat/v6", "registry/v2")
    assert increment(world, "email hash", *flags).code == 0
    changed = increment(world, "email hash", *flags, "-X", "target.apicurio.registry.headers.enabled=false")
    assert (changed.code, "framing changed" in changed.finding("incremental-changed")["message"]) == (3, True)
