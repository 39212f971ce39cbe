"""One leak in each field, among a million clean orders. `make plants` runs it; `make test` does not."""

import base64
import itertools
import random

import pytest
from confluent_kafka import Consumer, TopicPartition

from tests.guard.forms import FORMS
from tests.guard.plants import CARD, IBAN, PLACES, STRANGER, Format
from tests.safety.jobs import json_topic
from tests.support import orders
from tests.support.world import finished, replacing

CLEAN, AROUND, FIRST = 1_000_000, 2000, 1000
ROUNDS = 2  # in each format; between them the formats hide every kind of value in every place
FOREIGN = "Marisol Quimby Vandersloot"
HIDDEN = {
    "its own": lambda rows, at: rows[at]["customer"]["name"],
    "an earlier record's": lambda rows, at: rows[at - 500]["customer"]["email"],
    "a later record's": lambda rows, at: rows[at + 500]["shipping"]["street"],
    "another partition's": lambda _, at: orders.name_of(at * 701),
    "another topic's": lambda *_: FOREIGN,
    "a stranger's": lambda _, at: (STRANGER, CARD, IBAN)[at % 3],
}
WAYS = [*FORMS.values(), lambda text: text.replace(" ", "-")]


def plant_round(world, form, number):
    """In a partition of its own, so that a run can leave out the other rounds. Gives each place's text and offset."""
    draw, plants = random.Random(number), {}
    rows = [orders.order(CLEAN + number * AROUND + n, draw) for n in range(AROUND)]
    rests = [{"partition": 1 + number, "key": f"k{n}", "headers": [("trace", "none")]} for n in range(AROUND)]
    for index, place in enumerate(PLACES):
        at, value_for = FIRST + number + index, list(HIDDEN.values())[(number + index) % len(HIDDEN)]
        text = WAYS[(number * len(PLACES) + index) % len(WAYS)](value_for(rows, at))
        PLACES[place](rows[at], rests[at], text)
        plants[form.path(place)] = text, at
    world.source.produce(world.topic, (it | {"value": form.value(row)} for row, it in zip(rows, rests, strict=True)))
    return plants


def held(side, topic, partition):
    """All the bytes of one partition."""
    if topic not in side.topics:
        return b""
    consumer = Consumer(
        side.settings | {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
    )
    consumer.assign([TopicPartition(topic, partition, -2)])
    messages = itertools.takewhile(lambda message: not message.error(), iter(consumer.poll, None))
    parts = [part for it in messages for part in (it.key(), it.value(), *itertools.chain(*it.headers()))]
    consumer.close()
    return b"\n".join(part if isinstance(part, bytes) else part.encode() for part in parts)


@pytest.mark.parametrize("name", Format.NAMES)
def test_no_plant_reaches_the_target_until_it_is_accepted(world, kernel, name):
    world.source.create(world.topic, 1 + ROUNDS * len(Format.NAMES))
    form = Format(name, world.source, world.topic)
    clean = (
        {"partition": 0, "key": base64.b16encode(b"%d" % n), "value": form.wrap(body), "headers": [("trace", "none")]}
        for n, body in enumerate(orders.bodies(name, CLEAN))
    )
    world.source.produce(world.topic, clean, compression_type="lz4", linger_ms=100)
    json_topic(world, "people", [{"who": it} for it in (FOREIGN, *map(orders.name_of, range(-900, -800)))])
    rules = f"{form.rules}; *people:who hash"
    first = ROUNDS * Format.NAMES.index(name)
    rounds = {number: plant_round(world, form, number) for number in range(first, first + ROUNDS)}

    def run(partitions, *flags):
        (world.folder / "job.toml").write_text(f'[topics."{world.topic}"]\npartitions = "{partitions}"')
        flags += "--job", world.folder / "job.toml", "--sample", "200", *replacing(world)
        return finished(world.start(rules, *flags), 1200)

    assert (result := run("0")).code == 0, result.why
    assert max(topic["guarded"] for topic in result.json["topics"]) == CLEAN
    for number, plants in rounds.items():
        accepted = []
        # What the first pass finds stops the run before the check at each write can find the rest.
        while plants:
            result = run(f"0,{1 + number}", *accepted)
            on_target = held(world.target, world.topic, 1 + number)
            assert [path for path, (text, _) in plants.items() if text.encode() in on_target] == []
            assert result.code == 3, list(plants)
            found = [it for it in (*result.findings, *result.json["findings"]) if it["severity"] == "error"]
            assert found, result.err
            for it in found:
                assert it["positions"] == [{"partition": 1 + number, "offset": plants.pop(it["path"])[1]}]
                accepted += "--accept", f"{it['code']}:{world.topic}:{it['path']}"
