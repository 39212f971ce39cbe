"""Generated schemas and values. The expected result is built beside each value, with no help from kclone."""

import json
import random
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import wire
from tests.support.masking import Masked, pseudonym, schema_of

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)
SCALARS = {
    "string": st.text(max_size=80),
    "long": st.integers(-(2**63), 2**63 - 1),
    "double": st.floats(allow_nan=False, allow_infinity=False),
    "boolean": st.booleans(),
}


@dataclass
class Member:
    name: str
    kind: object  # a scalar's name, or a list of members
    shape: str
    is_masked: bool


def members(depth=0):
    kinds = st.sampled_from(["string", *SCALARS])
    kinds |= st.deferred(lambda: members(depth + 1)) if depth < 3 else st.nothing()
    one = st.tuples(kinds, st.sampled_from(["single", "optional", "array", "map"]), st.booleans())
    return st.lists(one, min_size=1, max_size=4).map(
        lambda drawn: [
            Member(f"f{n}", kind, shape, masked and kind == "string") for n, (kind, shape, masked) in enumerate(drawn)
        ]
    )


def values(fields):
    def of(member):
        item = values(member.kind) if isinstance(member.kind, list) else SCALARS[member.kind]
        return {
            "single": item,
            "optional": st.none() | item,
            "array": st.lists(item, max_size=3),
            "map": st.dictionaries(st.text(max_size=5), item, max_size=3),
        }[member.shape]

    return st.fixed_dictionaries({member.name: of(member) for member in fields})


def expected(fields, value):
    def item(member, inner):
        if inner is not None and isinstance(member.kind, list):
            return expected(member.kind, inner)
        return pseudonym(inner) if member.is_masked and inner is not None else inner

    def of(member, inner):
        if member.shape == "map":
            return {key: item(member, entry) for key, entry in inner.items()}
        return [item(member, entry) for entry in inner] if member.shape == "array" else item(member, inner)

    return {member.name: of(member, value[member.name]) for member in fields}


def paths(fields):
    for member in fields:
        path = member.name + (".*" if member.shape == "map" else "")
        if isinstance(member.kind, list):
            yield from (f"{path}.{inner}" for inner in paths(member.kind))
        elif member.is_masked:
            yield path


def avro_schema(fields, name="R"):
    shapes = {"optional": lambda kind: ["null", kind], "array": wire.array, "map": wire.avro_map}

    def of(member):
        kind = avro_schema(member.kind, name + member.name) if isinstance(member.kind, list) else member.kind
        return shapes[member.shape](kind) if member.shape in shapes else kind

    return wire.record(name, **{member.name: of(member) for member in fields})


def json_schema(fields):
    def of(member):
        names = {"long": "integer", "double": "number"}
        is_object = isinstance(member.kind, list)
        kind = json_schema(member.kind) if is_object else {"type": names.get(member.kind, member.kind)}
        return {
            "single": kind,
            "optional": {"oneOf": [{"type": "null"}, kind]},
            "array": {"type": "array", "items": kind},
            "map": {"type": "object", "additionalProperties": kind},
        }[member.shape]

    return wire.json_object(**{member.name: of(member) for member in fields})


def proto_schema(fields, name="R"):
    lines = []
    for number, member in enumerate(fields, 1):
        if isinstance(member.kind, list):
            kind = member.name.upper()
            lines.append(proto_schema(member.kind, kind))
        else:
            kind = {"long": "sint64", "boolean": "bool"}.get(member.kind, member.kind)
        typed = {"array": f"repeated {kind}", "map": f"map<string, {kind}>"}.get(member.shape, f"optional {kind}")
        lines.append(f"{typed} {member.name} = {number};")
    return ('syntax = "proto3";' if name == "R" else "") + f"message {name} {{ {' '.join(lines)} }}"


def case(kind, data):
    """The masking function, an encoder, a value, and that value masked."""
    fields = [Member("always", "string", "single", True), *data.draw(members())]
    schema = {"AVRO": avro_schema, "JSON": json_schema, "PROTOBUF": proto_schema}[kind](fields)
    encode = {
        "AVRO": lambda value: wire.to_avro(schema, value),
        "JSON": lambda value: json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False).encode(),
        "PROTOBUF": lambda value: wire.message_class(schema)(**value).SerializeToString(),
    }[kind]
    mask = Masked(schema_of(kind, schema), ";".join(f"{path} hash" for path in paths(fields)))
    value = data.draw(values(fields))
    return mask, schema, encode(value), encode(expected(fields, value))


@pytest.mark.parametrize("kind", ["AVRO", "JSON", "PROTOBUF"])
@SEEDED
@given(data=st.data())
@pytest.mark.slow
def test_named_fields_are_masked_and_all_else_is_unchanged(kind, data):
    mask, schema, body, wanted = case(kind, data)
    read = wire.message_class(schema).FromString if kind == "PROTOBUF" else bytes
    assert read(mask(body)) == read(wanted)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception:
        return None


@pytest.mark.parametrize("kind", ["AVRO", "JSON", "PROTOBUF"])
@SEEDED
@given(data=st.data())
@pytest.mark.slow
def test_a_damaged_value_is_rejected_unless_it_is_another_valid_one(kind, data):
    mask, _, body, _ = case(kind, data)
    draw = random.Random(len(body))
    cuts = [body[:size] for size in draw.sample(range(len(body)), min(len(body), 20))]
    if kind != "PROTOBUF":  # which has no end marker: cut between two fields, it is a valid shorter message
        assert [outcome(mask, damaged) for damaged in (*cuts, body + b"\1")] == [None] * (len(cuts) + 1)
    places = draw.choices(range(len(body)), k=20)
    for damaged in (*cuts, *(body[:at] + draw.randbytes(2) + body[at + 1 :] for at in places)):
        if result := outcome(mask, damaged):
            before, after = (mask.codec.decode(mask.root, payload) for payload in (damaged, result))
            assert before.get("always") is None or after["always"] != before["always"]
