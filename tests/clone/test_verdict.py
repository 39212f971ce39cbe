"""Exit 0 is checked against both clusters, whatever else happens to their topics."""

import itertools
import json
import os
import re
import signal
import subprocess
import time

import pytest
from confluent_kafka import TopicPartition

from tests.chaos.rounds import frozen
from tests.support.interrupting import COUNT, fill
from tests.support.registry import RegistryDouble
from tests.support.world import KCLONE, Side, eventually, finished, replacing
from tests.testbed.servers import Broker, running

SLOWLY = ("--max-rate", "1000")


def empty(side, topic):
    places = [TopicPartition(topic, partition, -1) for partition in side.topics[topic].partitions]
    for future in side.admin.delete_records(places).values():
        future.result()


def delete(side, topic):
    side.admin.delete_topics([topic])[topic].result()
    side.await_absence([topic])


def create_again(side, topic):
    """With at least as many records as it had, so that its offsets alone give nothing away."""
    records = [{"value": item.value(), "partition": item.partition()} for item in side.read(topic)]
    delete(side, topic)
    side.create(topic, 4)
    side.produce(topic, records)


def add_by_hand(side, topic):
    side.produce(topic, [f"by hand {number}" for number in range(3)])


def interrupted(world, *flags, stop=signal.SIGTERM):
    process = world.start("email hash", *SLOWLY, *flags)
    world.await_progress(process)
    process.send_signal(stop)
    return finished(process)


def test_replace_on_a_cluster_that_has_never_had_a_group(world, java):
    world.users()
    with running(Broker(world.folder / "new")) as (broker,):
        world.target = Side(broker.address, world.target.registry)
        assert "__consumer_offsets" not in world.target.topics
        assert finished(world.start("email hash", *replacing(world))).code == 0
        assert len(world.target.topics["__consumer_offsets"].partitions) == 50
        assert len(world.target.avro(world.topic)) == 3


@pytest.mark.parametrize("flags", [(), ("--exactly-once",)])
@pytest.mark.parametrize(
    ("side", "tamper", "cause"),
    [
        ("target", empty, "have been deleted from it"),
        ("target", create_again, "was deleted and created again"),
        ("target", delete, "was deleted after the run began"),
        ("target", add_by_hand, "holds 3 records that this run did not write"),
        ("source", create_again, "was deleted and created again"),
    ],
)
def test_a_topic_that_changes_in_mid_run(world, side, tamper, cause, flags):
    fill(world)
    process = world.start("email hash", *SLOWLY, *flags, "-X", "target.delivery.timeout.ms=8000")
    world.await_progress(process)
    with frozen(process):
        tamper(getattr(world, side), world.topic)
    result = finished(process)
    assert (result.code, result.json["resumable"], result.topic["target_state"]) == (1, False, "unknown")
    assert cause in result.err


@pytest.mark.parametrize(
    ("side", "tamper"), [("target", empty), ("target", create_again), ("target", add_by_hand), ("source", create_again)]
)
def test_a_topic_that_changes_before_a_resume(world, side, tamper):
    fill(world)
    interrupted(world)
    tamper(getattr(world, side), world.topic)
    assert world.run("email hash", "--resume").codes == ["error resume-changed"]


def test_a_killed_run_leaves_no_verdict_of_an_earlier_run(world):
    fill(world)
    (report := world.folder / "run.json").write_text('{"status": "whole"}')
    interrupted(world, "--report", report, stop=signal.SIGKILL)
    left = json.loads(report.read_text())
    assert (left["status"], left["resumable"], left["topics"][0]["target_state"]) == ("failed", True, "unknown")


def test_equal_source_records_do_not_hide_a_foreign_one_after_a_crash(world):
    fill(world)
    same = world.source.read(world.topic)[0]
    world.source.produce(
        world.topic, [{"value": same.value(), "timestamp": same.timestamp()[1] + 1, "partition": 0}] * 50
    )
    interrupted(world, stop=signal.SIGKILL)
    add_by_hand(world.target, world.topic)
    result = world.run("email hash", "--resume")
    assert (result.code, "that this run did not write" in result.err) == (1, True)


def test_records_added_by_hand_after_a_crash_do_not_pass_for_repeats(world):
    fill(world)
    interrupted(world, stop=signal.SIGKILL)
    add_by_hand(world.target, world.topic)
    result = world.run("email hash", "--resume")
    assert (result.code, "that this run did not write" in result.err) == (1, True)


def test_a_resume_says_how_many_records_it_repeated(world):
    fill(world)
    process = world.start("email hash", *SLOWLY)
    world.await_progress(process)
    time.sleep(0.5)
    process.kill()
    finished(process)
    result = world.run("email hash", "--resume")
    assert (result.code, result.topic["repeated"]) == (0, len(world.target.read(world.topic)) - COUNT)


def test_append_says_what_it_could_not_check(world):
    fill(world)
    process = world.start("email hash", *SLOWLY, "--if-exists", "append")
    world.await_progress(process)
    with frozen(process):
        add_by_hand(world.target, world.topic)
    result = finished(process)
    assert result.code == 0
    assert result.topic["unchecked"] == [
        "the number of records: 3 more arrived during the run, which are other producers'",
        "the digest of the target's records: the topic has more than the run's checkpoints counted",
    ]


def test_two_runs_onto_one_empty_topic(world):
    fill(world)
    world.target.create(world.topic, 4)
    processes = [world.start("email hash", *SLOWLY, "--state-dir", world.folder / name) for name in "ab"]
    codes = sorted(finished(process).code for process in processes)
    assert (codes[0], codes[1] > 0, len(world.target.read(world.topic))) == (0, True, COUNT)


def test_a_suspended_run_that_wakes_inside_the_next(world):
    fill(world)
    flags = ("email hash", *SLOWLY, *replacing(world))
    sleeper = world.start(*flags)
    world.await_progress(sleeper)
    with frozen(sleeper):
        # The next run owns the lock at once if it has the sleeper's state, which saves waiting for the lock to expire.
        (other := world.folder / "other").mkdir()
        (state,) = world.state_files
        (other / state.name).write_text(state.read_text())
        second = world.start(*flags, "--state-dir", other)
        eventually(lambda: any(first for first, _ in world.target.offsets(world.topic)))
    assert (finished(sleeper).code, finished(second).code) == (1, 1)


def test_a_key_that_is_updated_and_cleaned_ahead_of_the_reader(world):
    world.source.create(world.topic, cleanup_policy="compact", min_cleanable_dirty_ratio=0.01, segment_ms=100)
    world.source.produce(world.topic, ({"key": str(n), "value": "old"} for n in range(1500)))
    process = world.start(None, "--raw", "--max-rate", "300")
    world.await_progress(process)
    process.terminate()
    finished(process)
    for key in ("1499", "rolls the segment"):
        time.sleep(0.2)
        world.source.produce(world.topic, [{"key": key, "value": "new"}])
    eventually(lambda: len(world.source.read(world.topic)) == 1501, 90)
    assert world.run(None, "--raw", "--resume", "--verify").code == 0
    assert {item.key() for item in world.target.read(world.topic)} >= {b"%d" % n for n in range(1500)}


def test_a_compacted_topic_that_transactions_keep_filling(world):
    world.source.create(world.topic, 2, cleanup_policy="compact")
    producer = world.source.producer(world.topic, transactional_id=world.topic)
    producer.init_transactions()
    process = world.start(None, "--raw", "--workers", "2")
    for number in itertools.takewhile(lambda _: process.poll() is None, itertools.count()):
        producer.begin_transaction()
        producer.produce(world.topic, "value", str(number % 10))
        producer.commit_transaction()
    result = finished(process)
    assert (result.code, result.topic["copied"] > 0) == (0, True)


def test_an_open_transaction_ahead_of_committed_records(world):
    schema_id = world.users(0)
    producer = world.source.producer(world.topic, transactional_id=world.topic, transaction_timeout_ms=300_000)
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(world.topic, world.user(schema_id, 0))
    producer.flush()
    world.source.produce(world.topic, (world.user(schema_id, n) for n in range(300)))
    world.target.produce(world.topic, [b"last night"])
    assert world.run("email hash", *replacing(world)).codes == ["risk open-transaction"]
    assert world.target.values(world.topic) == [b"last night"]
    assert world.preflight("email hash", *replacing(world), "--accept", "open-transaction").code == 0
    producer.abort_transaction()


def test_a_record_from_the_future_does_not_end_its_partition(world):
    schema_id, now = world.users(0), int(time.time() * 1000)
    times = [now - 7_200_000, now + 1_800_000, now - 7_100_000, now, now - 7_000_000, now]
    world.source.produce(
        world.topic, ({"value": world.user(schema_id, n), "timestamp": t} for n, t in enumerate(times))
    )
    assert world.run("email hash", "--until", "1h", "--verify").code == 0
    assert [user["id"] for user in world.target.avro(world.topic)] == [0, 2, 4]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"max_message_bytes": 500}, "larger"), ({"message_timestamp_before_max_ms": 60_000}, "timestamp")],
)
def test_replace_keeps_a_topic_that_would_refuse_the_copy(world, limit, cause):
    earlier = int(time.time() * 1000) - 3_600_000
    world.source.produce(world.topic, ({"value": os.urandom(1000), "timestamp": earlier} for _ in range(5)))
    world.target.create(world.topic, **limit)
    world.target.produce(world.topic, [b"last night"])
    result = world.run(None, "--raw", *replacing(world))
    assert (result.code, cause in result.finding("target-refuses")["message"]) == (3, True)
    assert world.target.values(world.topic) == [b"last night"]


def test_a_large_record_that_compresses_is_no_reason_to_refuse(world):
    world.source.produce(world.topic, [b"a" * 5000])
    world.target.create(world.topic, max_message_bytes=500)
    assert (world.run(None, "--raw").code, world.target.values(world.topic)) == (0, [b"a" * 5000])


@pytest.mark.parametrize("flags", [("--exactly-once",), ()])
def test_the_transactions_of_a_killed_run_are_ended_first(world, flags):
    fill(world)
    process = world.start("email hash", *replacing(world), "--exactly-once", "--workers", "2", "--max-rate", "300")
    eventually(
        lambda: (
            world.target.answers(world.topic, 4) and sum(end > 0 for _, end in world.target.offsets(world.topic)) > 1
        )
    )
    process.kill()
    finished(process)
    assert world.run("email hash", *replacing(world), *flags, "--workers", "1").code == 0
    assert len(world.target.read(world.topic)) == COUNT  # this read stops at an open transaction


def test_resume_refuses_another_range_or_registry(double_world):
    world = double_world
    fill(world)
    interrupted(world, "--since", "1h")
    assert world.run("email hash", "--resume", "--since", "2h").codes == ["error resume-changed"]
    with RegistryDouble(first_id=500) as other:
        result = world.run("email hash", "--resume", "--since", "1h", "--target-registry", other.address)
    assert "--target-registry changed" in result.finding("resume-changed")["message"]
    assert world.preflight("email hash", "--resume").codes == ["warning resume-range"]
    world.target.double.subjects.clear()
    result = world.run("email hash", "--resume", "--since", "1h")
    assert "no longer has the schema ids" in result.finding("resume-changed")["message"]


def test_writing_to_another_topic_of_the_source_cluster_warns(world):
    world.users()
    world.source.create(orders := f"orders{world.topic}")
    world.target, world.checks_source = world.source, False
    result = world.run("email hash", "--rename", f"{world.topic}={orders}")
    assert (result.code, result.codes) == (0, ["warning target-on-source"])


def test_last_0_in_a_topics_table_is_refused(world):
    world.users()
    (world.folder / "job.toml").write_text(f"[topics.{world.topic}]\nlast = 0")
    result = world.run("email hash", "--job", world.folder / "job.toml")
    assert result.code == 2
    assert "must be at least 1" in result.err


def test_a_failed_replace_says_what_each_topic_holds(world):
    names = [world.topic + name for name in "abc"]
    for name in names:
        schema_id = world.users(200, name)
        world.target.produce(name, [b"last night"])
    world.source.produce(names[0], [b"bad"] * 5 + [world.user(schema_id, 0)] * 2000)
    flags = ("--max-rejects", "0", "--report", world.folder / "run.json", "--format", "text", "--workers", "1")
    assert world.run("email hash", *replacing(world), *flags).code == 3  # the first pass counts the rejections
    assert [len(world.target.read(name)) for name in names] == [1, 1, 1]
    result = world.run("email hash", *replacing(world), *flags, "--guard", "stream")
    states = [topic["target_state"] for topic in json.loads((world.folder / "run.json").read_text())["topics"]]
    assert (result.code, states) == (1, ["partial", "empty", "empty"])
    assert result.out.splitlines()[-4:-2] == [f"The target topic {name} is EMPTY." for name in names[1:]]
    assert [len(world.target.read(name)) for name in names[1:]] == [0, 0]


def exit_code_in(metrics):
    return next(
        float(line.split()[1]) for line in metrics.read_text().splitlines() if line.startswith("kclone_exit_code")
    )


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_is_named_and_the_metrics_say_so(world):
    world.users()
    metrics, report = world.folder / "run.prom", world.folder / "full.json"
    flags = ("email hash", "--metrics", metrics, "--if-exists", "append")
    report.symlink_to("/dev/full")
    result = world.run(*flags, "--report", report, "--report", world.folder / "run.json")
    assert (result.code, exit_code_in(metrics), json.loads((world.folder / "run.json").read_text())["exit_code"]) == (
        1,
        1,
        1,
    )
    assert f"cannot write {report}: No space left" in result.err
    assert (world.run(*flags, "--report", world.folder / "nowhere/run.json").code, exit_code_in(metrics)) == (2, 2)
    for output in ("text", "json"):
        metrics.unlink()
        with report.open("w") as full:
            command = [KCLONE, "run", *world.flags(*flags, "--format", output)]
            ended = subprocess.run(
                command, stdout=full, stderr=subprocess.PIPE, text=True, env=os.environ | world.environment
            )
        assert (ended.returncode, exit_code_in(metrics)) == (1, 1)
        assert "cannot write to standard output: No space left" in ended.stderr
        assert "Traceback" not in ended.stderr


def test_verify_with_no_room_names_the_cause(world):
    world.source.produce(
        world.topic, (json.dumps({f"f{i}": f"row {n} at {i}" for i in range(60)}) for n in range(5000))
    )
    assert world.run("** redact", "--report", world.folder / "run.json").code == 0
    command = [KCLONE, "verify", world.folder / "run.json", *world.flags("** redact")]
    ended = subprocess.run(["bash", "-c", 'ulimit -f 64; exec "$@"', "-", *command], capture_output=True, text=True)
    assert (ended.returncode, bool(re.search("File too large|no room", ended.stderr))) == (1, True), ended.stderr
