"""Whatever the schemas and the damage, no value that a rule names reaches the target or any output."""

import random
import re

import pytest

from tests.support.generated import VERSIONS, Generated, draw_rules
from tests.support.wire import frame

pytestmark = pytest.mark.in_memory

RECORDS = 40
DAMAGES = (
    lambda payload, draw: payload[: draw.randrange(1, len(payload))],
    lambda payload, draw: frame(9999, payload[5:]),
    lambda payload, draw: bytes([draw.randint(2, 255)]) + payload[1:],
    lambda payload, draw: payload + b"\xff" * draw.randint(1, 3),
    lambda payload, draw: payload.replace(b"type.example.com/T", b"type.example.com/X"),
)


def canaries_in(data):
    return set(re.findall(r"Zqk?[0-9]{5}canary", data.decode("latin-1")))


@pytest.mark.parametrize("kind", ["AVRO", "JSON", "PROTOBUF"])
@pytest.mark.slow
def test_no_named_canary_gets_out(double_world, each_engine, kind, canary_seed):
    world, draw = double_world, random.Random(f"{kind} {canary_seed}")
    subjects = {"key": Generated(kind, draw, "@key", 1), "value": Generated(kind, draw, "", 2)}
    ids = {
        part: [world.source.double.register(f"{world.topic}-{part}", made.registration(n)) for n in range(VERSIONS)]
        for part, made in subjects.items()
    }
    records, intact, damaged = [], [], []
    for number in range(RECORDS):
        record, canaries = {}, []
        for part, made in subjects.items():
            version = draw.randrange(VERSIONS)
            body, planted = made.record(version)
            record[part] = frame(ids[part][version], body)
            canaries += planted
        record["headers"] = [(name, subjects["value"].plant(f"@header.{name}", canaries)) for name in ("who", "trace")]
        is_damaged = 5 <= number < RECORDS - 5 and draw.random() < 0.4  # out of the sample, so that preflight passes
        if is_damaged:
            part = draw.choice(["key", "value"])
            record[part] = draw.choice(DAMAGES)(record[part], draw)
        records.append(record)
        (damaged if is_damaged else intact).extend(canaries)
    world.source.produce(world.topic, records)
    rules = draw_rules(draw, intact)
    named = {canary.text for canary in intact + damaged if any(names(canary) for names in rules.values())}

    files = [world.folder / name for name in ("run.json", "run.html", "run.prom")]
    outputs = ("--report", files[0], "--report", files[1], "--metrics", files[2], "--preview", "3", "--format", "text")
    lines = "; ".join(f"*:{path} hash" for path in rules)
    world.accepted += ["rule-twin-clear", "rule-version-uncovered"]  # the rules name a random part of the fields
    result = world.run(lines, "--sample", "10", "--allow-unused-rules", "--verify", *outputs)
    assert result.code in (0, 4), result.out + result.err

    parts = (
        part
        for item in world.target.read(world.topic)
        for part in (item.key(), item.value(), *dict(item.headers()).values())
    )
    arrived = canaries_in(b" ".join(parts))
    shown = canaries_in(b" ".join([(result.out + result.err).encode(), *(file.read_bytes() for file in files)]))
    assert named
    assert named & (arrived | shown) == set()
    assert {canary.text for canary in intact} - named - arrived == set()  # and nothing else is masked or lost
