"""`kclone cat` and `kclone.records`."""

import json
import random
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

import kclone as library
from kclone.io.snapshot import in_time
from kclone.masking.formats.codecs import codec_for
from kclone.masking.kernel.printing import json_printer
from tests.masking.kernel import everything
from tests.support.masking import pseudonym, schema_of
from tests.support.wire import frame, logical, message_class, record, to_avro
from tests.support.world import KCLONE, kclone

RELEASED = Path(__file__).parents[1] / "released" / "snapshot-1"
NOW = 1_790_000_000_000


def cat(snapshot, *more):
    result = kclone("cat", snapshot, *more)
    assert result.code == 0, result.err
    return [json.loads(line, parse_float=Decimal) for line in result.out.split("\n")[:-1]]


def exported(world):
    assert world.export(None, "--no-masking").code == 0
    return world.snapshot


def test_a_snapshot_of_the_last_release():
    lines = cat(RELEASED)
    listed = json.loads((RELEASED / "manifest.json").read_text())["topics"]
    assert len(lines) == sum(topic["records"] for topic in listed)
    for kind in ("AVRO", "JSON", "PROTOBUF"):
        values = [it["value"] for it in lines if it["topic"].endswith(kind) and it["value"]]
        assert len(values) == 21
        assert all(pseudonym("ann@example.org") in json.dumps(value, default=str) for value in values)


def test_numbers_bytes_keys_headers_and_tombstones_lose_nothing(world):
    money = logical("bytes", "decimal", precision=30, scale=4)
    schema = record("R", big="long", money=money, small="float", odd="double", raw="bytes", day=logical("int", "date"))
    value = {"big": 2**63 - 1, "money": Decimal("12345678901234567890.1200"), "small": 16777215.0, "odd": float("inf")}
    body = frame(
        world.source.register(f"{world.topic}-value", schema), to_avro(schema, value | {"raw": b"\0\xff", "day": -3})
    )
    headers = [("a", b"1"), ("a", b"\xff"), ("b", None)]
    records = [{"key": b"\xff\xfe", "value": body, "headers": headers}, {"key": "7", "value": None}]
    world.source.produce(world.topic, [it | {"timestamp": NOW} for it in records])
    first, tombstone = cat(exported(world))
    assert first == {
        **{"topic": world.topic, "partition": 0, "offset": 0, "timestamp": NOW, "key": {"@base64": "//4="}},
        "value": value | {"odd": "Infinity", "raw": "\0\xff", "day": -3},
        "headers": [
            {"name": "a", "value": "1"},
            {"name": "a", "value": {"@base64": "/w=="}},
            {"name": "b", "value": None},
        ],
    }
    assert str(first["value"]["money"]) == "12345678901234567890.1200"
    assert (tombstone["key"], tombstone["value"], tombstone["headers"]) == ("7", None, [])
    (as_object, _) = library.records(world.snapshot, topic=world.topic)
    assert (as_object.value["money"], as_object.value["small"], as_object.offset) == (value["money"], 16777215.0, 0)


def test_protobuf_json_and_plain_values(world):
    source = 'syntax = "proto3"; message M { int64 id = 1; string name = 2; }'
    message = message_class(source)(id=2**60, name="é").SerializeToString()
    schema_id = world.source.register(f"{world.topic}.p-value", source, "PROTOBUF")
    world.source.produce(f"{world.topic}.p", [{"key": (300).to_bytes(8), "value": frame(schema_id, b"\0" + message)}])
    world.source.produce(
        f"{world.topic}.q", [{"key": '{"id": 1}', "value": it} for it in ('{\n "n": 1.10}', "text", b"\xff")]
    )
    assert [(it["key"], it["value"]) for it in cat(exported(world), "--topic", "*.p")] == [
        (300, {"id": 2**60, "name": "é"})
    ]
    lines = cat(world.snapshot, "--exclude", "*.p")
    assert [it["value"] for it in lines] == [{"n": Decimal("1.10")}, "text", {"@base64": "/w=="}]
    assert lines[0]["key"] == {"id": 1}


def test_one_order_of_time_in_which_each_partition_keeps_its_own(world, monkeypatch):
    monkeypatch.setattr(in_time, "_BYTES_IN_HAND", 1)
    draw, expected = random.Random(1), []
    for topic in (f"{world.topic}.a", f"{world.topic}.b"):
        world.source.create(topic, 3)
        times = [NOW + 10 * n - 500 * (draw.random() < 0.05) for n in range(900)]
        world.source.produce(topic, ({"value": "1", "partition": n % 3, "timestamp": it} for n, it in enumerate(times)))
        expected += ((max(times[n % 3 : n + 1 : 3]), topic, n % 3, n // 3) for n in range(900))
    assert [(it["topic"], it["partition"], it["offset"]) for it in cat(exported(world))] == [
        it[1:] for it in sorted(expected)
    ]


def test_a_closed_pipe_is_a_quiet_end_and_a_damaged_file_is_named(world):
    world.source.produce(world.topic, [json.dumps({"text": "x" * 1000})] * 500)
    script = f"set -o pipefail; {KCLONE} cat {exported(world)} | head -n 1"
    ended = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr, ended.stdout.count("\n")) == (0, "", 1)

    missing = kclone("cat", world.snapshot, "--topic", "other")
    assert missing.code == 2
    assert world.topic in missing.err

    (file,) = world.snapshot.glob("data/*/*")
    file.write_bytes(file.read_bytes()[:-1] + b"x")
    damaged = kclone("cat", world.snapshot)
    assert (damaged.code, damaged.out) == (1, "")
    assert f"{file.name} has been altered" in damaged.err
    with pytest.raises(library.KcloneError, match=file.name):
        next(library.records(world.snapshot))


@pytest.mark.usefixtures("kernel")
def test_the_engines_print_the_same(engine_seed):
    draw, codec = random.Random(engine_seed), codec_for(schema_of("AVRO", everything.AVRO))
    in_kernel = json_printer(codec, codec.root)
    for _ in range(20):
        body = everything.encode("AVRO", everything.draw_value(draw), draw)
        assert json.loads(in_kernel(body)) == json.loads(codec.to_json(codec.root, body))
