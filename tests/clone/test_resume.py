"""Signals, crashes and outages."""

import base64
import json
import os
import random
import signal
import time
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

from tests.support.interrupting import COUNT, children, fill
from tests.support.world import Side, eventually, finished
from tests.testbed.servers import Broker, running

SLOWLY = ("--max-rate", "500")


@pytest.fixture
def salted(world):
    """Every record has the same email, and there is no secret, so one pseudonym shows one salt."""
    del world.environment["KCLONE_SECRET"]
    fill(world)
    with world.source_unchanged():
        yield world


def assert_whole(world, result, repeats=False):
    assert (result.code, result.topic["copied"], result.topic["rules"][0]["hits"]) == (0, COUNT, COUNT), result.err
    arrived = world.target.avro(world.topic)
    numbers = [item["n"] for item in arrived]
    assert list(dict.fromkeys(numbers) if repeats else numbers) == [
        n for first in range(4) for n in range(first, COUNT, 4)
    ]
    (only,) = {item["email"] for item in arrived}
    assert "@" not in only
    assert world.state_files == []


@pytest.mark.parametrize(("stop", "workers"), [(signal.SIGINT, "1"), (signal.SIGTERM, "2")])
def test_a_signal_saves_progress_and_resume_carries_on(salted, stop, workers):
    process = salted.start("email hash", *SLOWLY, "--workers", workers, "--report", salted.folder / "run.json")
    salted.await_progress(process)
    process.send_signal(stop)
    stopped = finished(process)
    assert (stopped.code, stopped.json["status"]) == (128 + stop, "stopped")
    assert "--resume" in stopped.err
    assert 0 < stopped.topic["copied"] == len(salted.target.read(salted.topic)) < COUNT
    assert json.loads((salted.folder / "run.json").read_text()) == stopped.json

    (file,) = salted.state_files
    assert file.stat().st_mode & 0o777 == 0o600
    salt = json.loads(file.read_text())["salt"]
    assert len(base64.b64decode(salt)) == 32
    assert salt not in stopped.out + stopped.err
    resumed = salted.run("email   HASH  # the same rule", "--resume")
    assert resumed.finding("resuming")["severity"] == "note"
    assert_whole(salted, resumed)


def test_resume_keeps_the_end_offsets_and_refuses_what_changed(world):
    fill(world)
    process = world.start("email hash", *SLOWLY)
    world.await_progress(process)
    process.terminate()
    finished(process)
    world.source.produce(world.topic, world.source.values(world.topic)[:5])
    assert "the rules changed" in world.run("email redact", "--resume").finding("resume-changed")["message"]
    assert (
        "--exactly-once" in world.run("email hash", "--resume", "--exactly-once").finding("resume-changed")["message"]
    )
    assert (
        world.run("email hash", "--resume", "--subset", "50%")
        .finding("resume-changed")["message"]
        .startswith("--subset")
    )
    (world.folder / "job.toml").write_text(f'[topics.{world.topic}]\nsubset = "50%"')
    assert world.run("email hash", "--resume", "--job", world.folder / "job.toml").codes == ["error resume-changed"]
    (world.folder / "other").write_text("a different secret altogether")
    assert world.run("email hash", "--resume", "--secret-file", world.folder / "other").codes == [
        "error resume-changed"
    ]
    assert "--resume" in world.run("email hash").finding("target-not-empty")["hint"]
    assert_whole(world, world.run("email hash", "--resume"))


@pytest.mark.parametrize("exactly_once", [False, True])
def test_killed_and_resumed(salted, kill_point, exactly_once):
    draw = random.Random(kill_point)
    flags = ("--if-exists", "replace", "--confirm-target", salted.target.cluster_id, "--resume")
    flags += ("--workers", str(1 + kill_point % 2), *["--exactly-once"] * exactly_once)
    salted.target.create(salted.topic, 4)
    salted.target.produce(salted.topic, [b"last night"])
    process = salted.start("email hash", *flags, *SLOWLY)
    eventually(lambda: salted.state_files)
    time.sleep(draw.uniform(0, 3.4))
    process.kill()
    assert finished(process).code == -signal.SIGKILL
    result = salted.run("email hash", *flags)
    assert result.json["attempts"] == 2
    assert_whole(salted, result, repeats=not exactly_once)


@pytest.mark.parametrize("was_committed", [False, True])
def test_a_crash_around_a_commit_repeats_and_loses_nothing(salted, was_committed):
    process = salted.start("email hash", "--exactly-once", *SLOWLY)
    (file,) = eventually(lambda: salted.state_files)
    while not json.loads(in_doubt := file.read_text())["units"][0]["in_doubt"]:
        assert process.poll() is None
    if was_committed:
        salted.await_progress(process)
    process.kill()
    finished(process)
    if was_committed:
        file.write_text(in_doubt)  # as if it had died after the commit, and before it could note that
    assert_whole(salted, salted.run("email hash", "--exactly-once", "--resume"))


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds the workers through /proc")
def test_a_worker_that_dies_fails_the_run_cleanly(salted):
    process = salted.start("email hash", "--workers", "2", "--exactly-once", *SLOWLY)
    salted.await_progress(process)
    os.kill(children(process)[0], signal.SIGKILL)
    result = finished(process, 30)
    assert (result.code, result.json["resumable"]) == (1, True)
    assert "a worker process died" in result.err
    assert_whole(salted, salted.run("email hash", "--exactly-once", "--resume"))


def test_a_record_that_is_too_large_does_not_sink_its_transaction(world):
    world.source.create(world.topic, max_message_bytes=5_000_000)
    world.source.produce(world.topic, [b"first", os.urandom(2_000_000), b"last"])
    world.target.create(world.topic)
    result = world.run(None, "--raw", "--exactly-once")
    assert (result.code, result.rejections) == (4, {"too-large": [1]})
    assert world.target.values(world.topic) == [b"first", b"last"]


def test_records_that_retention_deletes_ahead_of_the_reader(world):
    fill(world)
    process = world.start("email hash", *SLOWLY, "--partitions", "0,1,2")
    world.await_progress(process)
    process.terminate()
    finished(process)
    (file,) = world.state_files
    partition, (reached, end) = min(
        json.loads(file.read_text())["units"][0]["remaining"][world.topic].items(), key=lambda item: item[1]
    )
    for future in world.source.admin.delete_records([TopicPartition(world.topic, int(partition), end - 1)]).values():
        future.result()
    result = world.run("email hash", "--resume")
    assert (result.code, result.topic["lost"]) == (4, [{"partition": int(partition), "start": reached, "end": end - 1}])
    assert result.topic["copied"] == COUNT * 3 // 4 - (end - 1 - reached)


@pytest.fixture(scope="module")
def mortal(java, tmp_path_factory):
    with running(Broker(tmp_path_factory.mktemp("mortal") / "broker")) as (broker,):
        yield broker


# The source's reader would otherwise have everything in its queue before the outage.
SMALL_QUEUE = ("-X", "source.queued.min.messages=10", "-X", "source.max.partition.fetch.bytes=1000")


@pytest.mark.parametrize(("side", "flags"), [("source", SMALL_QUEUE), ("target", ()), ("target", ("--exactly-once",))])
def test_a_restart_in_mid_run_ends_in_a_whole_copy(world, mortal, side, flags, monkeypatch):
    setattr(world, side, Side(mortal.address, getattr(world, side).registry))
    produce = world.source.produce
    monkeypatch.setattr(world.source, "produce", lambda *given: produce(*given, batch_num_messages=10))
    fill(world)
    process = world.start("email hash", *SLOWLY, *flags)
    world.await_progress(process)
    mortal.stop()
    time.sleep(3)
    assert process.poll() is None
    mortal.start().wait()
    assert_whole(world, finished(process))


def test_a_corrupt_batch_is_never_skipped_in_silence(world, mortal):
    world.source = Side(mortal.address, world.source.registry)
    for batch in (b"first", b"damaged", b"last"):
        world.source.produce(world.topic, [batch])
    (segment,) = (mortal.folder / "data" / f"{world.topic}-0").glob("*.log")
    with segment.open("r+b") as file:
        file.seek(segment.read_bytes().index(b"damaged"))
        file.write(b"D")
    result = world.run(None, "--raw")
    assert result.code == 1
    assert "a batch of records is corrupt" in result.err


def test_a_target_that_stays_down_ends_the_run_and_it_can_be_resumed(world, mortal):
    world.target = Side(mortal.address, world.target.registry)
    fill(world)
    process = world.start("email hash", *SLOWLY, "-X", "target.delivery.timeout.ms=3000")
    world.await_progress(process)
    mortal.stop()
    result = finished(process, 30)
    mortal.start().wait()
    assert (result.code, result.json["resumable"]) == (1, True)
    assert f"the target cluster at {mortal.address} did not take records" in result.err
    eventually(lambda: world.target.answers(world.topic, 4))
    assert_whole(world, world.run("email hash", "--resume"), repeats=True)


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads memory use from /proc")
def test_memory_stays_flat_while_the_target_is_slow(world, mortal):
    world.target = Side(mortal.address, world.target.registry)
    world.source.produce(world.topic, (os.urandom(8) * 1250 for _ in range(60_000)))  # 600 MB
    process = world.start(None, "--raw", "--workers", "1")
    eventually(
        lambda: (
            world.topic in world.target.topics
            and world.target.answers(world.topic, 1)
            and world.target.offsets(world.topic)[0][1]
        )
    )
    mortal.process.send_signal(signal.SIGSTOP)
    try:
        time.sleep(5)
        status = Path(f"/proc/{process.pid}/status").read_text()
    finally:
        mortal.process.send_signal(signal.SIGCONT)
    assert int(status.partition("VmHWM:")[2].split()[0]) < 300_000
    assert finished(process).topic["copied"] == 60_000
