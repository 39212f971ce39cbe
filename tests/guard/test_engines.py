"""The kernel's guard and Python's see the same."""

import contextlib
import itertools
import json
import random

import pytest

from kclone.clone.copy import batch_masker
from kclone.masking.guard.guard import Guard
from kclone.masking.guard.inspector import Inspector
from kclone.masking.guard.patterns import patterns_in
from kclone.masking.guard.scanner import KEEP, LEARN, OWN, PATTERNS
from kclone.masking.guard.spots import EXPOSED, FLAG_BITS, NAME, UNPARSED, WATCHED
from kclone.masking.guard.unwrap import Form
from kclone.masking.guard.writes import WriteCheck
from kclone.masking.guard.written import WrittenSchemas
from kclone.model.records import Batch, StoredRecord
from tests.guard.forms import FORMS
from tests.maskers.test_outlines import PIECES
from tests.masking.kernel.everything import SCHEMAS, URLS, damaged, draw_rules
from tests.masking.kernel.test_engines import KEYS, ORDINARY, PLAIN_JSON, draw_key_layout, ordinary_payloads, payload_of
from tests.support.masking import SCHEMA_ID, SECRET, rules_of, schema_of, spec_of
from tests.support.wire import message_class

pytestmark = pytest.mark.usefixtures("kernel")
HEADERS = (None, None, [("who", b"ann@example.org"), ("trace", None)], [("json", b'{"a": "Ann Archer"}')])
ORIGINALS = ("Ann Archer", "Zoë Straße-Groß", "+44 20 7946 0958", "ann@example.org", "AB-12345678", "4711", "lee")
MORE_PIECES = (
    *("(415) 555-0123", "1-415-555-0123", "020 7946 0958", "8 (912) 345-67-89", "(030) 123 4567", "001 415 5550123"),
    *("536-22-1234", "4111 1111 1111 1111", "3782-822463-10005", "gb33 bukb 2020 1555 5555 55", "10.1.2.3", "2.14.0.3"),
    *("2001:db8::1", "1:2:3:4:5:6:7:8", "ann at example dot org", "ann[at]example.org", "móvil: 612345678", "%40", "x"),
    *("3f2a8c1e-5b7d-4e9f-a6c0-1d2e3f4a5b6c", "2026-12-31T06:28:18Z", "deadbeefdeadbeef", " ", ", ", "\n", "no12"),
    *(
        "&eacute;",
        "&#x27;",
        "&#999999;",
        "&amp",
        "\\xc3\\xa9",
        "Zoe\u0308",
        "東京都",
        "님",
        "Archer Ann",
        "02079460958",
    ),
)


@pytest.fixture
def guards(tmp_path, monkeypatch):
    """The kernel's, and Python's."""
    with contextlib.ExitStack() as stack:
        made = []
        for flag in "10":
            monkeypatch.setenv("KCLONE_NATIVE", flag)
            made.append(stack.enter_context(contextlib.closing(Guard(SECRET, tmp_path / flag))))
        monkeypatch.setenv("KCLONE_NATIVE", "1")
        yield made


def seen_by(guard):
    """All that it has counted, under names."""
    tally, places, origins = guard.tally, guard.spots.places, guard.spots.origins
    return {
        "found": {
            (places[spot], letters): (found.own.count, found.searched.count, found.whole)
            for spot, here in tally.found.items()
            for letters, found in here.items()
        },
        "echoes": {
            (places[spot], origins[at].where): (it.every.count, it.control) for (spot, at), it in tally.echoes.items()
        },
        "patterns": {(places[spot], *rest): it.count for (spot, *rest), it in tally.patterns.items()},
        "shapes": {(places[spot], shape): count for (spot, shape), count in tally.shapes.items()},
    }


def test_on_random_texts(guards, engine_seed):
    """So the kernel's quick test for patterns also passes all that the detectors find."""
    draw, (rule,) = random.Random(engine_seed), rules_of("name hash")
    pieces = (*PIECES, *MORE_PIECES, *ORIGINALS, *map(str.upper, ORIGINALS), "ARCHER", "zoe", "strasse")
    for number in range(400):
        text = draw.choice(("", " ")).join(draw.choices(pieces, k=draw.randint(1, 4)))
        text = draw.choice(list(FORMS.values()))(text) if draw.random() < 0.3 else text
        value = draw.randbytes(3) + text.encode() if draw.random() < 0.1 else text.encode()
        flags, own = EXPOSED | WATCHED | draw.choice((0, 0, UNPARSED)), draw.sample(range(len(ORIGINALS)), 2)
        for guard in guards:
            originals = [
                (guard.spots.origin(("t", f"o{n}"), rule) | NAME * (n < 2), ORIGINALS[n].encode()) for n in own
            ]
            spot = guard.spots.spot(("t", ascii(value))) << FLAG_BITS | flags
            guard.scanner.scan(LEARN | OWN | PATTERNS | KEEP, (0, number), originals, [(spot, value, number % 9 == 0)])
    for guard in guards:
        guard.collect()
        guard.scanner.spread()
        guard.scanner.seal({})
        guard.search_kept()
    native, python = map(seen_by, guards)
    assert all(python.values())
    for what in python:
        assert native[what] == python[what]


def draw_job(kind, draw):
    layout = {"value": PLAIN_JSON} if kind == "PLAIN" else {}
    schema = schema_of(kind, SCHEMAS[kind]) if kind != "PLAIN" else schema_of("JSON", {})
    key = draw_key_layout(draw)
    rules = draw_rules(draw)
    spec = spec_of(schema, rules_of(rules), key=key, unlisted=draw.choice(["keep"] * 8 + ["mask"]), **layout)
    values = [payload_of(kind, draw) for _ in range(20)]
    values += [None, *(damaged(value, draw) for value in values)]
    originals = Batch.of(
        StoredRecord(0, n, 10**12, draw.choice(KEYS), it, draw.choice(HEADERS)) for n, it in enumerate(values)
    )
    copies = originals.between(0, len(originals))
    rejections = batch_masker(spec, SECRET, written := WrittenSchemas(spec)).mask(copies)
    return rules, spec, written, originals.without(rejections), copies.without(rejections)


def faults(guard, spec, written, originals, copies):
    """By offset."""
    found, learnt = {}, guard.learnt(True, [], {})
    check = WriteCheck(guard, learnt, spec, written, SECRET)
    for index in range(len(originals)):
        findings, unreadable = check.check(originals.between(index, index + 1), copies.between(index, index + 1), False)
        if wrong := [(it.code, it.path) for it in findings if not it.risk] or list(unreadable):
            found[originals.offsets[index]] = wrong
    return found


def test_a_bare_version_is_judged_as_the_detectors_judge_it():
    for parts in itertools.product((0, 1, 9, 10, 19, 20, 29, 30, 99), repeat=4):
        text = ".".join(map(str, parts))
        assert patterns_in(text, Form.TEXT) == patterns_in(f"{text} ", Form.TEXT), text


def test_on_random_rules_and_records(guards, engine_seed):
    kind = [*SCHEMAS, "PLAIN"][engine_seed % 4]
    draw = random.Random(f"guard {kind} {engine_seed}")
    rules, spec, written, originals, copies = draw_job(kind, draw)
    whole = originals.only([offset < 20 for offset in originals.offsets])
    for guard in guards:
        Inspector(guard, spec, {}).scan(LEARN | OWN | PATTERNS | KEEP, whole)
        guard.seal()
    native, python = (seen_by(guard)["patterns"] for guard in guards)
    assert native.keys() >= python.keys(), rules

    for guard in guards:
        assert faults(guard, spec, written, originals, copies) == {}, rules
    for index, value in enumerate(copies.values):
        copies.values[index] = draw.choice((originals.values[index], value and damaged(value, draw)))
    native, python = (faults(guard, spec, written, originals, copies) for guard in guards)
    assert native == python, rules


@pytest.mark.parametrize("kind", [*SCHEMAS, "PLAIN"])
@pytest.mark.parametrize(
    "rules", ["**.list hash; inner.n permute; b drop", "texts.a* scrub; list blank", 'b drop when="a!=x"']
)
def test_the_kernel_clears_ordinary_records_itself(guards, kind, rules):
    """Or the test above could pass with Python on both sides."""
    draw, layout = random.Random(1), {"value": PLAIN_JSON} if kind == "PLAIN" else {}
    spec = spec_of(
        schema_of(kind, SCHEMAS[kind]) if kind != "PLAIN" else schema_of("JSON", {}), rules_of(rules), **layout
    )
    originals = Batch.of(StoredRecord(0, n, 1, b"k", payload_of(kind, draw), [("trace", b"1")]) for n in range(40))
    copies = originals.between(0, 40)
    rejections = batch_masker(spec, SECRET, written := WrittenSchemas(spec)).mask(copies)
    originals, copies, inspector = (
        originals.without(rejections),
        copies.without(rejections),
        written.inspector(guards[0]),
    )
    _, uncleared = inspector.read_copies(0, copies, inspector.read_originals(0, originals))
    assert len(copies) >= 10
    assert len(uncleared) <= 0.3 * len(copies)


def read_by_both(guards, spec, values, left_to_python=()):
    """They learn and find the same. The kernel clears the right copies, and none that is still its original."""
    originals = Batch.of(StoredRecord(0, n, 1, b"k", value, None) for n, value in enumerate(values))
    copies, written = originals.between(0, len(values)), WrittenSchemas(spec)
    assert not batch_masker(spec, SECRET, written).mask(copies)
    learnt = []
    for guard in guards:
        Inspector(guard, spec, {}).scan(LEARN | OWN | PATTERNS | KEEP, originals)
        guard.seal()
        guard.search_kept()
        learnt.append({guard.spots.origins[origin].where: count for origin, count in guard.tally.values.items()})
    assert learnt[0] == learnt[1] != {}
    assert seen_by(guards[0]) == seen_by(guards[1])
    inspector = written.inspector(guards[0], SECRET)
    expected = inspector.read_originals(0, originals)
    assert set(inspector.read_copies(0, copies, expected)[1]) <= set(left_to_python)
    changed = [n for n, value in enumerate(values) if copies.values[n] != value]
    assert set(inspector.read_copies(0, originals, expected)[1]) >= set(changed)
    return changed


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


@pytest.mark.parametrize(("kind", "rules"), ORDINARY)
def test_the_kernel_reads_decimals_wrappers_timestamps_and_urls(guards, kind, rules):
    spec = spec_of(schema_of(kind, SCHEMAS[kind]), rules_of(f"{rules}; b hash"))
    assert len(read_by_both(guards, spec, ordinary_payloads(kind))) == 40


@pytest.mark.parametrize(
    "rule",
    ["a.@query.x hash", "a.@query.* hash", 'a hash part="x=([^&]+)"', 'a.@query.x hash; a hash part="[?].*|/([ap])"'],
)
def test_the_kernel_reads_what_is_inside_a_text(guards, rule):
    spec = spec_of(schema_of("JSON", {}), rules_of(rule), value=PLAIN_JSON)
    values = [compact({"a": url, "b": "to ann@example.org"}) for url in URLS]
    is_odd = ["?x&" in url or not url.isascii() for url in URLS]
    assert len(read_by_both(guards, spec, values, itertools.compress(itertools.count(), is_odd))) >= 5


def test_a_part_that_stays_is_found_beside_one_that_only_python_can_read(guards):
    spec = spec_of(schema_of("JSON", {}), rules_of('a hash part="=([^,]+)"'), value=PLAIN_JSON)
    originals, copies = (
        Batch.of([StoredRecord(0, 0, 1, None, compact({"a": text}), None)]) for text in ("x=Ann,y=Bea", "x=Ann,y=Zoë")
    )
    for guard in guards:
        guard.seal()
        assert faults(guard, spec, WrittenSchemas(spec), originals, copies) == {0: [("unmasked", "a")]}


@pytest.mark.parametrize("rules", ["attrs.email hash", 'name hash when="attrs.email=a@b.org"; attrs.email hash'])
def test_the_kernel_reads_a_map_that_is_written_as_a_list_of_entries(guards, rules):
    schema = """syntax = "proto3"; message R { string name = 1; repeated AttrsEntry attrs = 2;
    message AttrsEntry { string key = 1; string value = 2; } }"""
    rows = [
        {"name": "Ann Archer", "attrs": [{"key": key, "value": value}]}
        for key in ("colour", "email")
        for value in ("x@y.org", "a@b.org")
    ]
    spec = spec_of(schema_of("PROTOBUF", schema), rules_of(rules))
    values = [SCHEMA_ID + b"\0" + message_class(schema)(**row).SerializeToString() for row in rows]
    # A copy whose condition is masked is for Python to judge.
    assert read_by_both(guards, spec, values, left_to_python=[3] * ("when" in rules)) == [2, 3]


def test_a_condition_is_remembered_for_a_member_that_the_first_record_lacks(guards):
    spec = spec_of(schema_of("JSON", {}), rules_of('name hash when="kind=person"'), value=PLAIN_JSON)
    kinds = ("person", "firm", None, [], ["firm", "person"])
    rows = [{"kind": kind} | more for more in ({}, {"name": "Ann Archer"}, {"name": "Bea Baker"}) for kind in kinds]
    assert read_by_both(guards, spec, list(map(compact, rows))) == [5, 9, 10, 14]


@pytest.mark.parametrize("key", [b"10.1.2.3", b"415-555-0123"])
def test_a_key_that_only_starts_like_a_json_number_is_searched(guards, key):
    spec = spec_of(schema_of("JSON", {}), rules_of("a hash"), key=PLAIN_JSON, value=PLAIN_JSON)
    for guard in guards:
        Inspector(guard, spec, {}).scan(PATTERNS, Batch.of([StoredRecord(0, 0, 1, key, b"{}", None)]))
        assert [where for where, *_ in seen_by(guard)["patterns"]] == [("t", "@key")]


def test_a_bare_number_that_is_masked_as_json_is_no_fault(guards):
    spec = spec_of(schema_of("JSON", {}), rules_of("b.@json.a hash"), unlisted="mask", value=PLAIN_JSON)
    originals = Batch.of([StoredRecord(0, 0, 1, None, b'{"b":"6180120167048"}', None)])
    batch_masker(spec, SECRET, written := WrittenSchemas(spec)).mask(copies := originals.between(0, 1))
    assert copies.values == [b'{"b":"null"}']
    for guard in guards:
        guard.seal()
        assert faults(guard, spec, written, originals, copies) == {}


def test_a_copy_with_a_field_numbered_0_does_not_decode(guards):
    spec = spec_of(schema_of("PROTOBUF", SCHEMAS["PROTOBUF"]), rules_of("b hash"))
    originals = Batch.of([StoredRecord(0, 0, 1, None, b"\0\0\0\0\1\0\n\1x", None)])
    batch_masker(spec, SECRET, written := WrittenSchemas(spec)).mask(copies := originals.between(0, 1))
    copies.values[0] += b"\0\0"
    for guard in guards:
        guard.seal()
        assert faults(guard, spec, written, originals, copies) == {0: [("undecodable", "")]}
