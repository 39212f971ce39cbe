"""Every form in which a record may hold an erased id, and lists that would silently match nothing."""

import json
import uuid

import pytest

from tests.choosing.test_choices import copied, json_topic
from tests.support.wire import to_json

pytestmark = pytest.mark.in_memory
IDS = [uuid.uuid5(uuid.NAMESPACE_OID, str(number)) for number in range(20)]


def erasing(world, end, text, *more):
    (world.folder / "erased.txt").write_text(text)
    flags = "--no-masking", "--verify", "--exclude-entities", f"{end}={world.folder / 'erased.txt'}"
    return world.run(None, *flags, *more)


def with_binary_keys(world):
    world.source.produce(world.topic, ({"key": key.bytes, "value": to_json({"id": n})} for n, key in enumerate(IDS)))


def test_keys_that_are_the_bytes_of_a_uuid(world):
    with_binary_keys(world)
    result = erasing(world, f"{world.topic}:@key", f"{IDS[0]}\n{IDS[1].hex.upper()}")
    assert (result.code, copied(world, world.topic)) == (0, list(range(2, 20))), result.why


def test_a_share_of_binary_keys_is_the_same_beside_a_filter(world):
    with_binary_keys(world)
    for more in ((), ("--where", "*:id>=0", "--prefix", "filtered.")):
        assert world.run(None, "--no-masking", "--subset", f"{world.topic}=50%", *more).code == 0
    assert 0 < len(copied(world, world.topic)) < 20
    assert copied(world, world.topic) == copied(world, f"filtered.{world.topic}")


def test_letter_case_in_a_part_of_an_id_and_in_a_child(world):
    people = json_topic(world, "people", ({"id": n, "shop": "a", "uid": str(IDS[n])} for n in range(3)))
    orders = json_topic(world, "orders", ({"id": n, "shop": "a", "by": str(IDS[n]).title()} for n in range(3)))
    link = "--link", f"{orders}:shop,by={people}:shop,uid"
    result = erasing(world, f"{people}:shop,uid", f"a,{str(IDS[1]).upper()}", *link, "--accept", "link-unmatched")
    assert (result.code, copied(world, people), copied(world, orders)) == (0, [0, 2], [0, 2]), result.why


def test_an_id_that_a_change_event_has_only_as_it_was_before(world):
    events = [
        {"op": "u", "before": {"email": f"{name}@example.org"}, "after": {"email": "new@example.org"}, "id": name}
        for name in ("ann", "bob")
    ]
    topic = json_topic(world, "events", events)
    result = erasing(world, f"{topic}:after.email", "ann@example.org")
    assert (result.code, copied(world, topic)) == (0, ["bob"]), result.why


def test_a_compacted_child_that_once_was_an_erased_parents(world):
    people, orders = json_topic(world, "people", [{"id": 7}, {"id": 8}]), f"{world.topic}.orders"
    world.source.create(orders, cleanup_policy="compact")
    world.source.produce(orders, ({"key": k, "value": json.dumps({"id": k, "by": by})} for k, by in ("a7", "a8", "b8")))
    result = erasing(world, f"{people}:id", "7", "--link", f"{orders}:by={people}:id")
    assert (result.code, copied(world, orders)) == (0, ["b"]), result.why


def test_and_one_that_once_was_an_erased_grandparents(world):
    people = json_topic(world, "people", [{"id": 7}, {"id": 8}])
    orders, payments = json_topic(world, "orders", [{"id": 1, "by": 7}, {"id": 2, "by": 8}]), f"{world.topic}.payments"
    world.source.create(payments, cleanup_policy="compact")
    world.source.produce(
        payments, ({"key": k, "value": json.dumps({"id": k, "of": of})} for k, of in ("a1", "a2", "b2"))
    )
    links = "--link", f"{orders}:by={people}:id", "--link", f"{payments}:of={orders}:id"
    result = erasing(world, f"{people}:id", "7", *links)
    assert (result.code, copied(world, payments)) == (0, ["b"]), result.why


@pytest.mark.parametrize(
    ("path", "text", "code", "place"),
    [
        ("id", "u0\nu1 # Ann", "erasure-unlike", "erased.txt:2"),
        ("id", "u1 u2", "erasure-unlike", "erased.txt:1"),
        ("email", "u1", "erasure-unlike", "erased.txt:1"),
        ("id", "", "erasure-list", "has no ids"),
    ],
)
def test_a_list_that_may_match_less_than_was_meant_blocks_the_run(world, path, text, code, place):
    topic = json_topic(world, "people", ({"id": f"u{n}", "email": f"u{n}@example.org"} for n in range(5)))
    result = erasing(world, f"{topic}:{path}", text)
    found = result.finding(code)
    assert (result.code, found["severity"], place in found["message"]) == (3, "error", True)
    assert "Ann" not in result.out


def test_a_filter_that_nothing_meets(world):
    topic = json_topic(world, "people", [{"country": "DE"}])
    assert "risk choice-empty" in world.preflight(None, "--no-masking", "--where", f"{topic}:country=de").codes
