"""Random link graphs, against a plain model of what the docs promise."""

import hashlib
import json
import random
from dataclasses import dataclass, field

import pytest

from tests.support.wire import array, frame, from_avro, message_class, record, to_avro, to_json

pytestmark = pytest.mark.in_memory

AVRO = record("Row", n="int", id="long", tier="string", a=["null", "string"], b=array("long"))
PROTO = """syntax = "proto3";
message Row { int32 n = 1; int64 id = 2; string tier = 3; optional string a = 4; repeated int64 b = 5; }"""
IDS = range(1, 25)


@dataclass
class Table:
    name: str
    kind: str
    is_compacted: bool
    parents: dict  # by field
    share: int
    is_filtered: bool
    erased: set
    rows: list = field(default_factory=list)  # a key, and a value or None


def random_tables(draw, stem):
    tables = []
    for number in range(draw.randint(3, 5)):
        parents = {name: draw.choice(tables) for name in "ab" if tables and draw.random() < 0.75}
        choices = draw.choice([100, 100, 70]), draw.random() < 0.3, set(draw.sample(IDS, draw.choice([0, 0, 4])))
        kind = draw.choice(["AVRO", "PROTOBUF", "PLAIN"])
        table = Table(f"{stem}.{number}", kind, draw.random() < 0.5, parents, *choices)
        for n in range(45):
            key = draw.choice(IDS)
            value = {"n": n, "id": key, "tier": draw.choice(["gold", "gold", "basic"])}
            value |= {"a": draw.choice([None, *map(str, IDS)]), "b": draw.sample(IDS, draw.randint(0, 2))}
            has_value = any(key == other for other, _ in table.rows)
            table.rows.append((key, None if has_value and draw.random() < 0.15 else value))
        tables.append(table)
    return tables


def in_share(key, percent):
    digest = hashlib.blake2b(str(key).encode(), digest_size=8, person=b"kclone subset").digest()
    return int.from_bytes(digest) < percent / 100 * 2**64


def model(tables):
    """By topic, the copied rows."""
    copied, erased = {}, {}

    def has_parent(parent, wanted):
        is_on_source = any(key == wanted for key, _ in parent.rows)
        is_copied = any(key == wanted for key, _ in copied[parent.name])
        return wanted not in parent.erased and (is_copied or not is_on_source)

    def parents_in(value):
        return {"a": [int(value["a"])] if value["a"] else [], "b": value["b"]}

    def names_erased(table, value):
        return any(erased[parent.name] & set(parents_in(value)[name]) for name, parent in table.parents.items())

    def passes(table, value):
        named = parents_in(value)
        return (
            in_share(value["id"], table.share)
            and (value["tier"] == "gold" or not table.is_filtered)
            and value["id"] not in table.erased
            and all(has_parent(parent, wanted) for name, parent in table.parents.items() for wanted in named[name])
        )

    for table in tables:
        values = [(key, value) for key, value in table.rows if value]
        keys = {key for key, value in (dict(values).items() if table.is_compacted else values) if passes(table, value)}
        if by_key := table.is_compacted:
            keys -= {key for key, value in values if names_erased(table, value)}
        copied[table.name] = [(k, v) for k, v in table.rows if (k in keys if by_key or not v else passes(table, v))]
        of_erased = {key for key, value in values if names_erased(table, value)}
        erased[table.name] = table.erased | (of_erased - {key for key, _ in copied[table.name]})
    return copied


def produce(world, table):
    world.source.create(table.name, 2, cleanup_policy="compact" if table.is_compacted else "delete")
    if table.kind != "PLAIN":
        schema_id = world.source.register(f"{table.name}-value", AVRO if table.kind == "AVRO" else PROTO, table.kind)
    encode = {
        "AVRO": lambda value: frame(schema_id, to_avro(AVRO, value)),
        "PROTOBUF": lambda value: frame(schema_id, b"\0" + message_class(PROTO)(**value).SerializeToString()),
        "PLAIN": to_json,
    }[table.kind]
    world.source.produce(table.name, ({"key": str(k), "value": v and encode(v)} for k, v in table.rows))


def number_of(kind, value):
    if kind == "PROTOBUF":
        return message_class(PROTO).FromString(value[6:]).n
    return (from_avro(AVRO, value[5:]) if kind == "AVRO" else json.loads(value))["n"]


@pytest.mark.slow
def test_the_copy_is_what_the_model_chooses(double_world, link_seed):
    world, draw, flags = double_world, random.Random(link_seed), []
    world.environment["KCLONE_NATIVE"] = "0" if link_seed % 4 == 3 else ""
    tables = random_tables(draw, world.topic)
    for table in tables:
        produce(world, table)
        for name, parent in table.parents.items():
            flags += "--link", f"{table.name}:{name}={parent.name}:{draw.choice(['id', '@key'])}"
        flags += ["--subset", f"{table.name}={table.share}%"] * (table.share < 100)
        flags += ["--where", f"{table.name}:tier=gold"] * table.is_filtered
        (world.folder / table.name).write_text("\n".join(map(str, table.erased)))
        flags += ["--exclude-entities", f"{table.name}:id={world.folder / table.name}"] * bool(table.erased)

    result = world.run("tier hash", "--verify", *flags)

    assert result.code == 0, result.why
    for table, expected in zip(tables, model(tables).values(), strict=True):
        found = [
            (int(m.key()), number_of(table.kind, m.value()) if m.value() else -1) for m in world.target.read(table.name)
        ]
        assert sorted(found) == sorted((key, value["n"] if value else -1) for key, value in expected), table.name
