"""Clusters that refuse some topic configs, and --topic-config."""

import re

import pytest

from tests.support.world import Side, replacing
from tests.testbed.servers import running, serverless_broker


def advice(result):
    """The flags that the findings say to give."""
    hints = " ".join(item["hint"] for item in result.findings if item["code"] == "target-config")
    return [word for flag in re.findall(r"--topic-config [^\s=]+=(?:\S*\w)?", hints) for word in flag.split()]


def test_a_broker_with_msk_serverless_limits_takes_two_nightly_runs(world, java):
    events, people = f"{world.topic}.events", f"{world.topic}.people"
    world.users(5, events, max_message_bytes=16 << 20)
    world.users(4, people, cleanup_policy="compact", delete_retention_ms=5000, min_cleanable_dirty_ratio=0.1)
    with running(serverless_broker(world.folder / "broker")) as (broker,):
        world.target = target = Side(broker.address, world.target.registry)
        flags = [*replacing(world), "--verify"]
        refused = world.run("email hash", *flags)
        assert (refused.code, set(target.topics)) == (3, set())
        flags += advice(refused)
        first = world.run("email hash", *flags)
        assert first.code == 0, first.why

        before = [target.contents(topic) for topic in (events, people)]
        stuck = world.run("email hash", *flags)
        assert stuck.code == 3
        assert f"delete {people} on the target once" in stuck.finding("target-config")["hint"]
        assert [target.contents(topic) for topic in (events, people)] == before

        target.delete(people)
        for _ in range(2):
            night = world.run("email hash", *flags, *advice(stuck))
            assert night.code == 0, night.why
            assert [target.contents(topic) for topic in (events, people)] == before
        assert "compact" in target.topic_settings(people)["cleanup.policy"]


def test_topic_config_sets_and_leaves_out(world):
    one, two = (f"{world.topic}.{name}" for name in ("one", "two"))
    for topic in (one, two):
        world.users(1, topic, delete_retention_ms=5000)
    configs = ("segment.ms=777000", f"{two}:segment.ms=888000", "delete.retention.ms=")
    result = world.run("email hash", *(word for config in configs for word in ("--topic-config", config)))
    assert result.code == 0, result.why
    found = [world.target.topic_settings(topic) for topic in (one, two)]
    assert [item["segment.ms"] for item in found] == ["777000", "888000"]
    assert {item["delete.retention.ms"] for item in found} == {"86400000"}

    assert world.run("email hash", *replacing(world), "--topic-config", "segment.ms=999000").code == 0
    assert world.target.topic_settings(one)["segment.ms"] == "999000"


@pytest.mark.parametrize(("config", "code"), [("segment.ms=soon", 3), ("no.such.config=1", 3), ("segment.ms", 2)])
def test_a_bad_topic_config_changes_nothing(world, config, code):
    world.users()
    result = world.run("email hash", "--topic-config", config, "--format", "text")
    assert (result.code, config in result.out + result.err) == (code, True)
    assert world.topic not in world.target.topics
