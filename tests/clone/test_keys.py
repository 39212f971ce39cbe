"""Masked keys and headers, and joins between topics."""

import json
import struct

import pytest

from tests.support.masking import pseudonym
from tests.support.wire import frame, message_class, record, to_avro, to_json

ANN = "ann@example.org"


def java_partitions(world, keys, count):
    world.target.create(f"java{world.topic}", count)
    world.target.produce(f"java{world.topic}", ({"key": key} for key in keys))
    return {item.key(): item.partition() for item in world.target.read(f"java{world.topic}")}


def test_a_masked_key_is_placed_as_java_would_and_its_tombstone_follows(world):
    schema_id = world.users(0, partitions=5, cleanup_policy="compact")
    emails = [f"user{number}@example.org" for number in range(20)]
    records = [{"key": email, "value": world.user(schema_id, number)} for number, email in enumerate(emails)]
    world.source.produce(world.topic, records + [{"key": email} for email in emails])
    assert world.run("email hash; @key hash").code == 0
    placed = java_partitions(world, map(pseudonym, emails), 5)
    arrived = world.target.read(world.topic)
    for key, partition in placed.items():
        mine = [(item.partition(), item.value() is None) for item in arrived if item.key() == key]
        assert mine == [(partition, False), (partition, True)]
    assert {user["email"].encode() for user in world.target.avro(world.topic) if user} == placed.keys()


@pytest.mark.parametrize(("flags", "count"), [((), 2), (("--partitioning", "hash"), 4)])
def test_other_partition_counts_are_filled_by_key(world, flags, count):
    world.users(40, partitions=4)
    world.target.create(world.topic, count)
    assert (world.preflight("email hash", "--partitioning", "keep").code == 3) == (count < 4)
    assert world.run("email hash", *flags).code == 0
    arrived = {item.key(): item.partition() for item in world.target.read(world.topic)}
    assert arrived == java_partitions(world, map(str, range(40)), count)


@pytest.mark.parametrize("action", ["redact", "mask", "partial", "hash length=8"])
def test_a_compacted_topics_keys_must_stay_distinct(world, action):
    world.users(cleanup_policy="compact")
    result = world.run(f"@key {action}")
    assert (result.code, result.codes) == (3, ["error rule-merges-keys"])


def test_json_and_binary_keys(world):
    as_json, as_long = f"{world.topic}json", f"{world.topic}long"
    world.source.produce(as_json, [{"key": to_json({"id": 4711, "shard": 1}), "value": to_json({"id": "4711"})}])
    world.source.produce(as_long, [{"key": struct.pack(">q", 4711), "value": to_json({"id": 4711})}])
    assert world.run(f"{as_json}:@key.id permute; {as_long}:@key permute; id permute").code == 0
    (first,), (second,) = world.target.read(as_json), world.target.read(as_long)
    (new_id,) = struct.unpack(">q", second.key())
    assert new_id != 4711
    assert json.loads(first.key()) == {"id": new_id, "shard": 1}
    assert [json.loads(item.value())["id"] for item in (first, second)] == [str(new_id), new_id]


def test_customers_and_orders_still_join(world):
    customers, orders = f"{world.topic}customers", f"{world.topic}orders"
    customer, key = record("Customer", id="int", country="string"), record("Key", id="int")
    text = 'syntax = "proto3"; message Order { int64 customer_id = 1; string country = 2; }'
    order = message_class(text)
    key_id, value_id = (
        world.source.register(f"{customers}-key", key),
        world.source.register(f"{customers}-value", customer),
    )
    order_id = world.source.register(f"{orders}-value", text, "PROTOBUF")
    people = [{"id": 1000 + number, "country": f"C{number}"} for number in range(200)]
    world.source.create(customers, 3, cleanup_policy="compact")
    world.source.produce(
        customers,
        (
            {"key": frame(key_id, to_avro(key, item)), "value": frame(value_id, to_avro(customer, item))}
            for item in people
        ),
    )
    bodies = (order(customer_id=item["id"], country=item["country"]).SerializeToString() for item in people)
    world.source.produce(orders, (frame(order_id, b"\0" + body) for body in bodies))
    assert world.run(f"{customers}:@key.id permute; {customers}:id permute; {orders}:customer_id permute").code == 0

    keys, values = world.target.avro(customers, "key"), world.target.avro(customers)
    assert [item["id"] for item in keys] == [item["id"] for item in values]
    countries = {item["id"]: item["country"] for item in values}
    placed = [order.FromString(value[6:]) for value in world.target.values(orders)]
    assert len(placed) == 200
    assert all(countries[item.customer_id] == item.country for item in placed)
    assert sum(countries.get(item["id"]) == item["country"] for item in people) < 3


def test_a_change_event_keeps_no_email(world):
    key = record("Key", email="string")
    envelope = record("Envelope", before=["null", record("Row", email="string")], after=["null", "Row"], op="string")
    key_id = world.source.register(f"{world.topic}-key", key)
    value_id = world.source.register(f"{world.topic}-value", envelope)
    row = {"email": ANN}
    written = {"key": frame(key_id, to_avro(key, row)), "headers": [("x-user.email", ANN), ("trace", "7")]}
    value = frame(value_id, to_avro(envelope, {"before": row, "after": row, "op": "u"}))
    world.source.produce(world.topic, [written | {"value": value}, written])
    result = world.run("**.email hash; @key.email hash; @header.x-user.email hash")
    assert (result.code, result.codes) == (0, [])

    masked = {"email": pseudonym(ANN)}
    assert world.target.avro(world.topic) == [{"before": masked, "after": masked, "op": "u"}, None]
    assert world.target.avro(world.topic, "key") == [masked, masked]
    for item in world.target.read(world.topic):
        assert item.headers() == [("x-user.email", pseudonym(ANN).encode()), ("trace", b"7")]


def test_a_tag_reaches_a_framed_key_that_the_sample_missed(double_world):
    world, tagged = double_world, record("Key", email=("string", {"confluent:tags": ["PII"]}))
    key = frame(world.source.register("elsewhere", tagged), to_avro("string", ANN))
    value = frame(world.source.register(f"{world.topic}-value", tagged), to_avro("string", ANN))
    world.source.produce(world.topic, [{"key": key if number == 5 else None, "value": value} for number in range(11)])
    assert world.run("@tag.PII hash", "--sample", "2", "--verify").code == 0
    assert world.target.avro(world.topic, "key")[5] == {"email": pseudonym(ANN)}


def test_scrub_looks_into_keys_and_headers_that_are_not_quite_text(world):
    odd = {"key": b"Jos\xe9 ann@example.org", "headers": [("u", b"ann@example.org\0")]}
    world.source.produce(world.topic, [odd, {"key": "text", "headers": [("u", "text")]}])
    assert world.run("@key scrub; @header.u scrub", "--verify").code == 0
    arrived = world.target.read(world.topic)[0]
    assert (arrived.key(), arrived.headers()) == (b"Jos\xe9 ***", [("u", b"***\0")])


def test_plain_json_needs_no_registry(world):
    world.source.produce(world.topic, [b'{"user": {"email": "ann@example.org"}, "n": 1.10}', b"ann@example.org"])
    result = world.run("user.email hash", "--source-registry", "", "--target-registry", "")
    assert "taken from the sample" in result.finding("fields-from-sample")["message"]
    assert result.rejections == {"not-json": [1]}
    assert world.target.values(world.topic) == [b'{"user":{"email":"%b"},"n":1.10}' % pseudonym(ANN).encode()]
