"""The kernel and the Python editors give the same bytes, rejections and counts."""

import gc
import json
import random
import weakref

import pytest

from kclone.errors import KcloneError
from kclone.maskers.declaration import Masker
from kclone.masking.kernel import table
from kclone.masking.rules.paths import parse_path
from kclone.masking.rules.rule import Rule
from kclone.model.fields import Kind
from kclone.model.layout import PartLayout, Plain
from kclone.model.records import UNREADABLE_HEADERS
from tests.masking.kernel.everything import (
    NUMBER_ACTIONS,
    SCHEMAS,
    TEXT_ACTIONS,
    TEXTS,
    URLS,
    damaged,
    draw_rules,
    draw_value,
    encode,
)
from tests.support import wire
from tests.support.masking import SCHEMA_ID, BothEngines, pseudonym, rules_of, schema_of, spec_of

pytestmark = pytest.mark.usefixtures("kernel")
HEADERS = (
    *[None] * 12,
    *([("who", b"Ann"), ("trace", None)], [("apicurio.value.globalId", b"1")], UNREADABLE_HEADERS),
    [("__value_schema_id", SCHEMA_ID + b"\0")],
)
KEYS = (None, b"", b"\0\0\0\0\0\0\0\7", b"\xffz", b'{"a": "x", "n": 12}', b'{"a', b' {"a": 1}', *map(str.encode, TEXTS))
PLAIN_JSON = PartLayout(plain=Plain.JSON)


def engines_for(kind, rules, **options):
    layout = {"value": PLAIN_JSON} if kind == "PLAIN" else {}
    schema = schema_of(kind, SCHEMAS[kind]) if kind != "PLAIN" else schema_of("JSON", {})
    return BothEngines(spec_of(schema, rules_of(rules), **layout, **options))


def draw_key_layout(draw):
    plain = draw.choice([Plain.TEXT] * 5 + [Plain.LONG, Plain.LONG, Plain.JSON])
    return PartLayout(plain=plain, window_bytes=draw.choice([0, 0, 8]), is_binary=draw.random() < 0.5)


def payload_of(kind, draw):
    return (
        encode("JSON", draw_value(draw), draw) if kind == "PLAIN" else SCHEMA_ID + encode(kind, draw_value(draw), draw)
    )


@pytest.mark.parametrize("kind", [*SCHEMAS, "PLAIN"])
def test_they_agree_on_whole_and_damaged_records(kind, engine_seed):
    draw = random.Random(f"{kind} {engine_seed}")
    options = {"unlisted": draw.choice(["keep"] * 8 + ["mask", "fail"]), "keep_unknown_fields": draw.random() < 0.2}
    engines = engines_for(kind, draw_rules(draw), key=draw_key_layout(draw), **options)
    whole = [payload_of(kind, draw) for _ in range(20)]
    for values in (whole, [None, b""], [damaged(payload, draw) for payload in whole * 5]):
        engines([(draw.choice(KEYS), value, draw.choice(HEADERS)) for value in values])


@pytest.mark.parametrize("kind", [*SCHEMAS, "PLAIN"])
@pytest.mark.parametrize(
    "rules",
    [
        "list hash; inners.list hash; inner.n permute; b drop",
        "texts.a* hash; n permute; @header.* permute alphabet=hex",
        "a fake kind=name per=n country=b; list fake kind=email per=inner.small; n noise percent=5",
        'a hash when="flag=true"; inner.a redact when="../colour!=RED"; small round step=10 when="n>0"',
    ],
)
def test_the_kernel_takes_ordinary_records_itself(kind, rules):
    """Or the test above could pass with Python on both sides."""
    draw, engines = random.Random(1), engines_for(kind, rules)
    results = engines([(b"k", payload_of(kind, draw), [("trace", b"1")]) for _ in range(40)])
    copied = sum(isinstance(result, tuple) for result in results)
    assert copied >= 20
    assert engines.kernel.by_kernel >= 0.4 * copied


@pytest.mark.parametrize(
    "action", [action for action in TEXT_ACTIONS if "from=" not in action and "into" not in action]
)
def test_each_action_on_many_texts(action):
    draw, engines = random.Random(action), engines_for("PLAIN", f"a {action}")
    texts = [*TEXTS, *(str(draw.randrange(-(10**n), 10**n)) for n in range(1, 23) for _ in range(10))]
    first = engines([(None, wire.to_json({"a": text}), None) for text in texts])
    engines([result for result in first if isinstance(result, tuple)])  # for fake, some are their own first choice


@pytest.mark.parametrize("kind", [*SCHEMAS, "PLAIN"])
@pytest.mark.parametrize("action", NUMBER_ACTIONS)
def test_each_action_on_many_numbers(kind, action):
    draw, engines = random.Random(action), engines_for(kind, "; ".join(f"{path} {action}" for path in ("n", "numbers")))
    engines([(b"k%d" % n, payload_of(kind, draw), None) for n in range(40)])
    for path in ("real", "money", "cents", "boxed", "single", "when"):
        engines_for(kind, f"{path} {action}")([(b"k%d" % n, payload_of(kind, draw), None) for n in range(25)])


@pytest.mark.parametrize(
    "action", ["hash", "drop", "keep", 'redact with="a b/é"', "fake kind=name per=y", "shift days=9"]
)
@pytest.mark.parametrize("path", ["x", "*"])
def test_each_url(path, action):
    for rest in ("", 'a hash part="[?].*|/([ap])"', 'a redact part="x=[0-9]"; a keep', "a scrub"):
        engines = engines_for("PLAIN", f"a.@query.{path} {action}; {rest}")
        engines([(b"k", wire.to_json({"a": url}), None) for url in (*URLS, "")])


CONSTRAINTS = (
    *(
        {},
        {"minLength": 3},
        {"maxLength": 9},
        {"pattern": "^[0-9]{4}$"},
        {"pattern": r"^\+?\d+"},
        {"enum": ["1234", 7]},
    ),
    *({"pattern": "^(?!1)"}, {"minimum": 1000, "maximum": 5000}, {"exclusiveMinimum": 48.2}, {"multipleOf": 2}),
    *({"type": "integer"}, {"type": "string", "minLength": 1}, {"type": ["string", "null"]}, {"not": {"const": "***"}}),
)


def test_they_agree_under_json_schemas_constraints_and_choices(engine_seed):
    draw = random.Random(engine_seed)

    def branch():
        members = {name: draw.choice(CONSTRAINTS) for name in draw.sample("abc", draw.randint(1, 3))}
        more = [
            {},
            {},
            {"required": ["a"]},
            {"additionalProperties": False},
            {"additionalProperties": {"maxLength": 4}},
        ]
        return {"type": "object", "properties": members} | draw.choice(more)

    for _ in range(12):
        choice = {draw.choice(["oneOf", "anyOf"]): [branch(), branch()]}
        schema = {"type": "object", "properties": {"x": draw.choice([branch(), choice, choice])}}
        actions = (
            "permute",
            "redact",
            "hash",
            "drop",
            "fake kind=phone",
            "round step=1000",
            "noise percent=50",
            "keep",
        )
        rules = rules_of(";".join(f"x.{name} {draw.choice(actions)}" for name in "abc"))
        values = ("1234", "ab", "+14155550123", "Ann Archer", 1234, 4999, 7, 48.25, None)
        rows = [{"x": {name: draw.choice(values) for name in draw.sample("abc", 2)}} for _ in range(40)]
        BothEngines(spec_of(schema_of("JSON", schema), rules))(
            [(b"k", SCHEMA_ID + wire.to_json(it), None) for it in rows]
        )


def test_the_kernel_takes_simple_constraints_and_choices_itself():
    card = {"properties": {"kind": {"const": "card"}, "last4": {"type": "string", "pattern": "^[0-9]{4}$"}}}
    wallet = {"properties": {"kind": {"const": "wallet"}, "email": {"type": "string", "minLength": 3}}}
    lat = {"type": "number", "minimum": -90, "maximum": 90}
    schema = {"type": "object", "properties": {"lat": lat, "paid": {"type": "object", "oneOf": [card, wallet]}}}
    rules = rules_of("lat round step=0.1; paid.last4 permute; paid.email fake kind=email")
    engines = BothEngines(spec_of(schema_of("JSON", schema), rules))
    ways = {"kind": "card", "last4": "4242"}, {"kind": "wallet", "email": "ann@example.org"}
    engines([(b"k", SCHEMA_ID + wire.to_json({"lat": 48.25, "paid": way}), None) for way in ways])
    assert engines.kernel.take_engine_counts() == (2, {})


@pytest.mark.parametrize(("kind", "size"), [(Plain.INT, 4), (Plain.LONG, 8)])
def test_keys_that_are_numbers(kind, size):
    engines = engines_for("PLAIN", "@key permute; n noise percent=10", key=PartLayout(plain=kind, is_binary=True))
    numbers = [sign * (2**bits - step) for bits in range(1, 8 * size) for step in (1, 2) for sign in (1, -1)]
    engines([(number.to_bytes(size, signed=True), b'{"n":52000}', None) for number in numbers])
    assert engines.kernel.by_kernel == len(numbers)


# Scan proposes each of these.
ORDINARY = (
    ("AVRO", "money noise percent=10; cents round step=100; single round step=0.1"),
    ("PROTOBUF", "when truncate to=year; wrapped fake kind=email per=wrapped; boxed permute; money round step=0.1"),
    ("PROTOBUF", "a fake kind=name per=wrapped; single noise percent=5"),
    ("JSON", "a.@query.x fake kind=email; a harmless"),
    ("JSON", 'a.@query.x fake kind=email; a permute part="[?][^#]*|^https://|([^?/.]+)"; a harmless'),
)


def ordinary_payloads(kind):
    draw = random.Random(1)
    plain = {"a": URLS[0], "b": "ann@example.org", "flag": True, "real": 48.25, "small": 1234, "texts": {}}
    values = (draw_value(draw, 0) | plain | {"n": 52_000 + n, "when": 10**9 + n} for n in range(40))
    return [SCHEMA_ID + encode(kind, value, draw) for value in values]


@pytest.mark.parametrize(("kind", "rules"), ORDINARY)
def test_decimals_wrappers_timestamps_and_urls_stay_in_the_kernel(kind, rules):
    engines = engines_for(kind, rules)
    engines([(b"k", payload, None) for payload in ordinary_payloads(kind)])
    assert engines.kernel.take_engine_counts() == (40, {})


def test_the_rule_inside_a_text_is_blamed_and_not_the_one_for_unlisted_fields():
    engines = engines_for("PLAIN", "a.@base64 hash; a harmless", unlisted="fail")
    engines([(None, b'{"a":"QW5u"}', None)])
    assert engines.kernel.take_engine_counts() == (0, {1: 1})


def test_a_record_that_enters_python_is_counted_under_its_rule():
    engines = engines_for("PLAIN", "a hash; b digest algo=md5; c hash from=a")
    values = b'{"a":"x"}', b'{"a":"x","b":"y"}', b'{"b":"y"}', b'{"a":"x","c":"y"}', b'{"a":"x","a":"y"}'
    engines([(None, value, None) for value in values])
    assert engines.kernel.take_engine_counts() == (1, {2: 2, 3: 1, 0: 1})


@pytest.mark.parametrize("spacing", [(",", ":"), (", ", ": ")])
def test_they_agree_on_connects_envelope(spacing, engine_seed):
    draw = random.Random(engine_seed)
    limit = {"__debezium.source.column.length": "12"}
    fields = [{"field": "a", "type": "string", "parameters": limit}, {"field": "b", "type": "string", "optional": True}]
    fields += [{"field": "n", "type": "int64"}, {"field": "small", "type": "int32", "name": "io.debezium.time.Date"}]
    rules = f"payload.b {draw.choice(TEXT_ACTIONS)}; payload.a fake kind=name per=payload.n; payload.small shift days=9"
    rows = [
        {name: value[name] for name in ("a", "b", "n", "small")} for value in (draw_value(draw, 0) for _ in range(30))
    ]
    envelopes = [{"schema": {"type": "struct", "fields": fields}, "payload": row} for row in [*rows, None]]
    whole = [json.dumps(envelope, separators=spacing).encode() for envelope in envelopes]
    damaged_ends = [it[:-70] + damaged(it[-70:], draw) for it in whole * 3]
    engines_for("PLAIN", rules)([(b"k", value, None) for value in (*whole, *damaged_ends)])
    engines = engines_for("PLAIN", "payload.n permute; payload.b hash")
    engines([(b"k", value, None) for value in whole])
    assert engines.kernel.by_kernel == len(whole)


def test_permute_at_every_edge_of_a_type_or_a_digit_count():
    edges = [*(2**bits for bits in (7, 15, 31, 32, 53, 63, 64)), *(10**digits for digits in range(21))]
    numbers = [sign * (edge + step) for edge in edges for step in range(-2, 3) for sign in (1, -1)]
    engines_for("PLAIN", "n permute")([(None, wire.to_json({"n": number}), None) for number in numbers])


def test_a_fake_name_is_never_the_original():
    engines = engines_for("PLAIN", "a fake kind=first_name")
    names = {result[1] for result in engines([(None, b'{"a":"%d"}' % n, None) for n in range(5000)])}
    again = engines([(None, name, None) for name in names])
    assert all(result[1] != name for name, result in zip(names, again, strict=True))


@pytest.mark.parametrize("depth", [30, 63, 64, 65, 99, 101, 199, 201, 100_000])
def test_they_agree_on_nesting(depth):
    avro = schema_of("AVRO", wire.record("L", next=["null", "L"], a="string"))
    BothEngines(spec_of(avro, rules_of("**.a hash")))(
        [(None, SCHEMA_ID + b"\2" * depth + b"\0\0" + bytes(depth), None)]
    )
    documents = (b"[" * depth + b'{"a":""}' + b"]" * depth, b'{"x":' * depth + b'{"a":""}' + b"}" * depth)
    for rules in ("**.a hash", "a hash", "x.@key hash; **.a hash"):
        engines_for("PLAIN", rules)([(None, document, None) for document in documents])
    body = b""
    for _ in range(min(depth, 1000)):
        size = [len(body)] if len(body) < 128 else [len(body) % 128 + 128, len(body) // 128]
        body = b"\xc2\2" + bytes(size) + body  # field 40
    engines_for("PROTOBUF", "**.a hash")([(None, SCHEMA_ID + b"\0" + body, None)])


@pytest.mark.parametrize("items", ["null", "long", wire.record("Empty")])
def test_a_count_that_the_input_only_claims_is_rejected(items):
    engines = BothEngines(
        spec_of(schema_of("AVRO", wire.record("R", a="string", b=wire.array(items))), rules_of("a hash"))
    )
    (result,) = engines([(None, SCHEMA_ID + b"\0" + wire.to_avro("long", 2**62) + b"\0", None)])
    assert isinstance(result, str)


def test_a_table_that_fills_up_starts_anew(monkeypatch):
    monkeypatch.setattr(table, "PLACES", 200)
    engines = engines_for("PLAIN", "/mail/ hash")
    for start in range(0, 300, 10):
        results = engines([(None, b'{"mail%d":"x"}' % n, None) for n in range(start, start + 10)])
        assert results[0][1] == b'{"mail%d":"%b"}' % (start, pseudonym("x").encode())
    assert 200 < engines.kernel.by_kernel < 300


def test_a_full_table_is_freed_with_the_collector_off(monkeypatch, request):
    monkeypatch.setattr(table, "PLACES", 200)
    engines = engines_for("PLAIN", "/mail/ hash")
    first = weakref.ref(engines.kernel._routes.table)
    request.addfinalizer(gc.enable)
    gc.disable()
    engines([(None, b'{"mail%d":"x"}' % n, None) for n in range(200)])
    assert first() is None


@pytest.mark.parametrize(("error", "raised"), [(MemoryError, KcloneError), (KeyboardInterrupt, KeyboardInterrupt)])
def test_a_plugins_fault_that_is_not_the_records_ends_the_batch(error, raised):
    def fail(text):
        raise error(text)

    rule = Rule(1, "t", parse_path("a"), Masker("boom", "", frozenset([Kind.STRING]), lambda _: fail), {})
    engines = BothEngines(spec_of(schema_of("JSON", {}), (rule,), value=PLAIN_JSON))
    engines.python = engines.kernel
    with pytest.raises(raised):
        engines([(None, b'{"a":"x"}', None)])
