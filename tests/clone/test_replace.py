"""--if-exists."""

import os
import pty
import subprocess
import threading

import pytest
from confluent_kafka import Consumer, TopicPartition

from tests.support.wire import record
from tests.support.world import KCLONE, eventually, finished, replacing


def test_the_same_nightly_job_three_times_leaves_one_copy(world):
    events, state = f"{world.topic}events", f"{world.topic}state"
    schema_id = world.users(5, events, partitions=2)
    world.users(5, state, partitions=3, cleanup_policy="compact", min_compaction_lag_ms=5)
    world.accepted = []
    flags = dict(zip(*[iter(world.flags("email hash; {id,phone} keep", *replacing(world)))] * 2, strict=True))
    (world.folder / "nightly.toml").write_text("".join(f'{flag[2:]} = "{value}"\n' for flag, value in flags.items()))

    # A client of the test environment, which auto-creates whatever is missing, and a consumer that carries on.
    live, ended = world.target.producer(allow_auto_create_topics=True), threading.Event()

    def keep_asking():
        while not ended.wait(0.02):
            live.list_topics(state, timeout=5)

    asker = threading.Thread(target=keep_asking, daemon=True)
    asker.start()
    eventually(lambda: state in world.target.topics)
    consumer = Consumer(world.target.settings | {"group.id": "app", "enable.auto.commit": False})
    for night in range(3):
        assert world.command("run", "--job", world.folder / "nightly.toml").code == 0
        assert sorted(user["id"] for user in world.target.avro(events)) == list(range(5 + night))
        assert sorted(user["id"] for user in world.target.avro(state)) == list(range(5))
        settings = world.target.topic_settings(state)
        assert (settings["cleanup.policy"], settings["min.compaction.lag.ms"]) == ("compact", "5")
        assert len(world.target.topics[state].partitions) == 3
        if not night:
            consumer.assign([TopicPartition(state, partition, 0) for partition in range(3)])
        assert len(consumer.consume(5, 20)) == 5
        world.source.produce(events, [world.user(schema_id, 5 + night)])
    ended.set()
    asker.join()
    consumer.close()
    assert world.state_files == []


def test_swapped_sides_are_refused_before_anything_is_touched(world):
    world.users()
    flags = replacing(world)
    assert world.run("email hash", *flags).code == 0
    production, world.source, world.target = world.source, world.target, world.source
    before = production.values(world.topic), production.get(f"subjects/{world.topic}-value/versions")
    result = world.run("email hash", *flags)
    assert (result.code, result.finding("target-unconfirmed")["hint"]) == (3, "source and target look swapped")
    assert (production.values(world.topic), production.get(f"subjects/{world.topic}-value/versions")) == before


def test_nothing_is_destroyed_before_preflight_passes_and_schemas_are_registered(double_world):
    world = double_world
    world.users()
    world.target.produce(world.topic, [b"last night"])
    assert world.run("emial hash", *replacing(world)).code == 3
    unconfirmed = world.run("email hash", "--if-exists", "replace")
    assert unconfirmed.code == 2
    assert "needs --confirm-target" in unconfirmed.err
    world.target.double.fault = lambda method, path: method == "POST" and path.endswith("versions") and (409, {})
    assert world.run("email hash", *replacing(world)).code == 1
    assert world.target.values(world.topic) == [b"last night"]


@pytest.mark.parametrize("is_right", [False, True])
def test_on_a_terminal_the_cluster_id_is_typed(world, is_right):
    world.users()
    world.target.produce(world.topic, [b"last night"])
    ours, theirs = pty.openpty()
    os.write(ours, f"{world.target.cluster_id if is_right else 'yes'}\n".encode())
    command = [KCLONE, "run", *world.flags("email hash", "--if-exists", "replace")]
    ended = subprocess.run(command, stdin=theirs, capture_output=True, env=os.environ | world.environment)
    assert (ended.returncode, len(world.target.read(world.topic))) == ((0, 3) if is_right else (3, 1))


def test_append_adds(world):
    world.users()
    world.source.register(f"{world.topic}-key", record("Unused", n="int"))
    for _ in range(2):
        assert world.run("email hash", "--if-exists", "append").code == 0
    assert [user["id"] for user in world.target.avro(world.topic)] == [0, 1, 2] * 2
    assert world.run("email hash", "--if-exists", "append", "--resume").codes == ["error resume-nothing"]


def test_two_runs_cannot_replace_one_topic_at_once(world):
    world.users(600)
    first = world.start("email hash", *replacing(world), "--max-rate", "100")
    world.await_progress(first)
    here = world.run("email hash", *replacing(world))
    elsewhere = world.run("email hash", *replacing(world), "--state-dir", world.folder / "another machine")
    assert (here.code, elsewhere.code) == (1, 1)
    assert "another run of this job is under way" in here.err
    assert f"another run is replacing {world.topic}" in elsewhere.err
    assert finished(first).code == 0
    assert len(world.target.read(world.topic)) == 600
    assert world.run("email hash", *replacing(world), "--state-dir", world.folder / "another machine").code == 0
