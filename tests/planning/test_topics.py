"""What preflight says of topics and servers."""

import socket

import pytest

from tests.support.world import finished
from tests.testbed.servers import free_port

pytestmark = pytest.mark.in_memory


def test_globs_exclusions_and_new_names(world):
    a, b, c = (f"{world.topic}{letter}" for letter in "abc")
    for topic in (a, b, c, f"_{world.topic}"):
        world.users(topic=topic)
    flags = ("--topic", f"*{world.topic}*", "--exclude", c, "--prefix", "p.", "--rename", f"{b}={b}2")
    result = world.run(f"{a}:email hash", *flags)
    assert (result.code, result.codes) == (0, ["risk topic-unmasked"])
    assert {topic for topic in world.target.topics if world.topic in topic} == {f"p.{a}", f"{b}2"}
    assert world.target.avro(f"{b}2") == world.source.avro(b)


def test_a_missing_topic(world):
    world.users()
    result = world.run("email hash", "--topic", f"{world.topic}x,{world.topic}")
    assert (result.code, result.finding("topic-missing")["hint"]) == (3, f"did you mean {world.topic}?")
    assert not {world.topic, f"{world.topic}x"} & world.target.topics.keys()
    assert f"{world.topic}x" not in world.source.topics


def test_a_target_that_holds_records(world):
    world.users()
    world.target.produce(world.topic, [b"old"])
    assert world.run("email hash").codes == ["error target-not-empty"]
    assert world.target.values(world.topic) == [b"old"]


@pytest.mark.brokers
def test_one_cluster_under_two_names(world):
    world.users(0)
    same = ("--target", world.source.address.replace("127.0.0.1", "localhost"))
    result = world.run("email hash", *same)
    assert (result.code, result.codes) == (3, ["error same-topic"])
    world.checks_source = False  # it is the target too
    assert world.run("email hash", *same, "--prefix", "test.").code == 0


def test_a_sample_with_no_readable_record(world):
    world.users(0)
    world.source.produce(world.topic, [b"ann@example.org"])
    result = world.preflight("email hash")
    assert (result.code, result.codes) == (3, ["error sample-rejected"])


def test_the_sample_has_the_oldest_and_newest_records_of_every_partition(world):
    good = world.user(world.users(0, partitions=3), 1)
    values = [b"bad", *[good] * 50, b"bad"]
    world.source.produce(world.topic, [{"value": value, "partition": n} for n in range(3) for value in values])
    assert world.preflight("email hash", "--sample", "12").finding("sample-rejected")["message"].startswith("6 of 12")


def test_framed_values_and_no_registry(world):
    world.users()
    result = world.preflight(None, "--no-masking", "--source-registry", "", "--target-registry", "")
    assert result.codes == ["error registry-missing"]


@pytest.mark.brokers
def test_servers_that_cannot_be_reached(world):
    world.users()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mute, closed = f"127.0.0.1:{silent.getsockname()[1]}", f"127.0.0.1:{free_port()}"
        cases = {
            ("--source", closed): f"the source cluster at {closed} cannot be reached: connection refused",
            ("--target", mute): f"the target cluster at {mute} cannot be reached: no answer in time",
            ("--source-registry", f"http://me:hunter2@{closed}"): f"the source registry at http://{closed} cannot be",
            ("--target-registry", f"http://{mute}"): "did not answer within 10 seconds",
            ("--target-registry", world.target.registry.removesuffix("/v6")): "does not answer like a Schema Registry",
        }
        processes = {message: world.start("email hash", *flags, "--format", "text") for flags, message in cases.items()}
        for message, process in processes.items():
            result = finished(process, 30)
            assert (result.code, result.out, len(result.err.splitlines())) == (1, "", 2)
            assert message in result.err
            assert "hunter2" not in result.err


@pytest.mark.parametrize(
    ("rules", "flags", "message"),
    [
        (None, (), "no rules are given"),
        ("email hash", ("--raw",), "cannot be combined"),
        ("email hsah", (), "rules.txt:1: unknown action hsah; did you mean hash?"),
        (None, ("--rules", "nowhere.txt"), "cannot read the rules file nowhere.txt"),
        ("email hash", ("--source-registry", "localhost:8081"), "is not a URL"),
        ("email hash", ("--target-registry", ""), "--target-registry is not given"),
        ("email hash", ("--partitioning", "hsah"), "did you mean hash?"),
    ],
)
def test_bad_flags(world, rules, flags, message):
    result = world.run(rules, *flags)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("secret", "message"), [("15 bytes is few", "shorter than 16"), ("", "shorter"), (None, "needs")]
)
def test_there_is_no_fallback_for_a_missing_secret(world, secret, message):
    del world.environment["KCLONE_SECRET"]
    world.environment |= {} if secret is None else {"KCLONE_SECRET": secret}
    result = world.run("email hmac")
    assert result.code == 2
    assert message in result.err
