"""--groups and --tombstone-missing."""

import contextlib
import time

import pytest
from confluent_kafka import Consumer, TopicPartition

from tests.support.masking import pseudonym
from tests.support.other_groups import committed_metadata, make_share_group, streams_member
from tests.support.wire import to_json
from tests.support.world import eventually, replacing


def consumer_of(side, group):
    settings = {"group.id": group, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    return contextlib.closing(Consumer(side.settings | settings | {"enable.partition.eof": True}))


def left_for(side, group, topic):
    """The keys that a member of the group would read next."""
    keys, partitions = [], {0, 1}
    with consumer_of(side, group) as consumer:
        consumer.assign([TopicPartition(topic, n) for n in partitions])
        while partitions:
            message = eventually(lambda: consumer.consume(1, 1))[0]
            partitions.discard(message.partition()) if message.error() else keys.append(message.key())
    return sorted(keys)


def write_transactions(world, numbers):
    """Each has five records and a marker in each partition, and every third is aborted."""
    producer = world.source.producer(world.topic, transactional_id=world.topic)
    producer.init_transactions()
    for number in numbers:
        producer.begin_transaction()
        for n in range(10):
            producer.produce(world.topic, to_json({"email": "a@example.org"}), f"{number}.{n}", n % 2)
        producer.flush()
        producer.abort_transaction() if number % 3 == 1 else producer.commit_transaction()


@pytest.mark.parametrize("way", ["run", "exactly once", "snapshot"])
def test_a_group_reads_exactly_what_it_had_left(world, way):
    world.source.create(world.topic, 2)
    write_transactions(world, range(6))
    world.target.create(world.topic, 2)
    world.target.produce(world.topic, [{"value": b"last night", "partition": 0}])
    places = {"start": (0, 0), "middle": (3, 20), "marker": (5, 17), "aborted": (7, 26), "end": (35, 36)}
    for name, offsets in places.items():
        world.source.commit(f"{world.topic}.{name}", world.topic, offsets)

    flags = ("--groups", f"{world.topic}.*", "--subset", "60%")
    if way == "snapshot":
        assert world.export("email hash", *flags).code == 0
        result = world.restore(*replacing(world))
    else:
        result = world.run("email hash", *flags, *replacing(world), *["--exactly-once"] * (way != "run"))

    assert (result.code, len(result.topic["groups"])) == (0, 5), result.out + result.err
    copied = {item.key() for item in world.target.read(world.topic)}
    assert 10 < len(copied) < 40
    for group in (f"{world.topic}.{name}" for name in places):
        expected = [key for key in left_for(world.source, group, world.topic) if key in copied]
        assert left_for(world.target, group, world.topic) == expected, group


def test_groups_under_incremental(world):
    group, flags = f"{world.topic}.app", ("--incremental", "--groups", f"{world.topic}.app")
    world.source.create(world.topic, 2)
    write_transactions(world, [0])
    world.source.commit(group, world.topic, (2, 5))
    assert world.run("email hash", *flags).code == 0
    write_transactions(world, [2])
    assert world.run("email hash", *flags).codes == ["error group-behind"]
    world.source.commit(group, world.topic, (8, 5))  # 5 is a marker, which the first run has passed
    assert world.run("email hash", *flags).code == 0
    assert left_for(world.target, group, world.topic) == left_for(world.source, group, world.topic)


def test_an_active_group_a_moved_topic_and_an_unknown_name_are_refused(world):
    group = f"{world.topic}.app"
    world.users(partitions=2)
    world.source.commit(group, world.topic, (1, 1))
    assert world.topic in world.run("email hash; @key hash", "--groups", group).finding("group-moved")["message"]
    assert world.run("email hash", "--groups", group + "x").codes == ["error group-missing"]

    world.target.create(world.topic, 2)
    with consumer_of(world.target, group) as member:
        member.subscribe([world.topic])
        eventually(lambda: (member.poll(0.1) and False) or member.assignment())
        assert group in world.run("email hash", "--groups", group).finding("group-active")["message"]
    assert world.target.read(world.topic) == []


def test_tombstones_for_the_keys_that_left(world):
    world.users(10, partitions=2, cleanup_policy="compact")
    rules, flags = "email hash; @key hash; id blank", (*replacing(world), "--tombstone-missing", "--verify")
    assert world.run(rules, *flags).topic["tombstones"] == 0
    world.source.delete(world.topic)
    world.users(4, partitions=2, cleanup_policy="compact")
    held = {item.key(): item.partition() for item in world.target.read(world.topic)}

    result = world.run(rules, *flags)

    assert (result.code, result.topic["copied"], result.topic["tombstones"]) == (0, 4, 6), result.out
    now = world.target.read(world.topic)
    assert {item.key(): item.partition() for item in now} == held
    assert sorted(item.key().decode() for item in now if item.value() is None) == sorted(
        pseudonym(str(n)) for n in range(4, 10)
    )
    assert world.target.topic_settings(world.topic)["cleanup.policy"] == "compact"


def test_no_tombstone_repeats_a_key_that_the_rules_now_mask(world):
    world.users(10, cleanup_policy="compact")
    assert world.run("email hash").code == 0
    result = world.run("email hash; @key hash", *replacing(world), "--tombstone-missing")
    assert result.codes == ["error tombstones-unmasked"]


@pytest.mark.parametrize(("first", "finding"), [(0, "error tombstones-unmasked"), (50, "risk tombstones-unmasked")])
def test_nor_when_the_source_has_since_rewritten_its_keys(world, first, finding):
    def records(numbers, timestamp):
        return [{"key": f"k{n}", "value": b'{"n": 1}', "timestamp": timestamp} for n in numbers]

    for side, numbers, age in ((world.target, range(10), 5000), (world.source, range(first, first + 5), 0)):
        side.create(world.topic, cleanup_policy="compact")
        side.produce(world.topic, records(numbers, int(time.time() * 1000) - age))
    assert world.preflight("@key hash", *replacing(world), "--tombstone-missing").codes == [finding]


def test_a_streams_group_is_found_and_its_commit_has_no_metadata(world):
    group = f"{world.topic}.app"
    world.users(4)
    with streams_member(world.source, group, world.topic):
        pass
    world.source.commit(group, world.topic, [3])
    result = world.run("email hash", "--groups", f"{world.topic}.a*p")
    assert (result.code, result.topic["groups"]) == (0, {group: {"0": 3}})
    assert committed_metadata(world.target, group, world.topic) == b""

    flags = "email hash", "--groups", group, *replacing(world)
    with streams_member(world.target, group, world.topic):
        assert world.run(*flags).codes == ["error group-active"]
    assert world.run(*flags).topic["groups"] == {group: {"0": 7}}


def test_a_share_group_of_that_name_is_refused_before_the_copy(world):
    group = f"{world.topic}.app"
    world.users(4)
    world.source.commit(group, world.topic, [3])
    world.target.create(world.topic)
    make_share_group(world.target, group, world.topic)
    assert world.run("email hash", "--groups", group).codes == ["error group-kind"]
    assert world.target.read(world.topic) == []
