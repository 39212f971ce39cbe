"""The internal topics of a foreign-key join are refused, and topics that only resemble them are not."""

import hashlib
import struct

import pytest

from tests.support.wire import to_json

pytestmark = pytest.mark.in_memory


def subscription(number):
    return b"\1\2" + hashlib.md5(b"%d" % number).digest() + b"order-%d" % number + struct.pack(">i", number % 3)


def response(number):
    return b"\0" + hashlib.md5(b"%d" % number).digest() + to_json({"name": "Ann"})


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-0000000006-topic", subscription),
        ("-KTABLE-FK-JOIN-SUBSCRIPTION-STATE-STORE-0000000008-changelog", subscription),
        ("-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic", response),
        ("-orders-subscription-registration-topic", lambda number: b"\x81\0order-%d\0\0\0\1" % number),
        ("-orders-subscription-store-changelog", lambda number: None),
        ("-orders-subscription-response-topic", response),
        ("-renamed", subscription),
    ],
)
def test_it_is_refused_by_name(world, name, make):
    world.source.produce(world.topic + name, ({"key": f"customer-{n}", "value": make(n)} for n in range(5)))
    result = world.run("@key hash")
    assert result.code == 3
    assert result.finding("framing-unread")["severity"] == "error"
    assert "foreign-key join" in result.finding("framing-unread")["message"]
    assert world.topic + name not in world.target.topics
    assert "foreign-key join" not in world.preflight(None, "--no-masking").out


@pytest.mark.parametrize("make", [lambda n: to_json({"n": n}), lambda n: struct.pack(">q", n)])
def test_an_applications_own_store_of_subscriptions_is_copied(world, make):
    topic = f"{world.topic}-user-subscription-store-changelog"
    world.source.produce(topic, ({"key": f"customer-{n}", "value": make(n)} for n in range(5)))
    result = world.run("@key hash; ** keep")
    assert result.code == 0, result.why
