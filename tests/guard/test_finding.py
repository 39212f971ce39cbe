"""What the guard finds in records that the sample lacks, and what it lets pass."""

import base64
import gzip
import itertools
import random

import pytest

from tests.guard.forms import FORMS
from tests.guard.plants import CARD, IBAN, PLACES, STRANGER, Format
from tests.safety.jobs import assert_blocked, json_topic
from tests.support import orders
from tests.support.wire import frame, record, to_avro, to_json
from tests.support.world import replacing

pytestmark = pytest.mark.in_memory
FIRST = 30  # the offset of the first plant, past the sample and the names that are also in titles


def hits(result):
    """By code and path, the offsets."""
    found = (item for item in result.findings if item["severity"] == "error")
    return {(item["code"], item["path"]): [place["offset"] for place in item["positions"]] for item in found}


def fill(world, name, count, plant):
    form, draw = Format(name, world.source, world.topic), random.Random(1)
    rows = [(orders.order(100 + number, draw), {}) for number in range(count)]
    plant(rows)
    world.source.produce(world.topic, (rest | {"value": form.value(order)} for order, rest in rows))
    return form


WHOSE = {
    "its own": (lambda rows, at: rows[at][0]["customer"]["name"], "leak"),
    "an earlier record's": (lambda rows, at: rows[at - 13][0]["customer"]["name"], "leak"),
    "a later record's": (lambda rows, at: rows[at + 13][0]["shipping"]["street"], "leak"),
    "a stranger's": (lambda _, at: (STRANGER, CARD, IBAN)[at % 3], "personal-data"),
}


@pytest.mark.parametrize("whose", WHOSE)
@pytest.mark.parametrize("name", Format.NAMES)
def test_in_every_format_place_and_form(double_world, each_engine, name, whose):
    (value_for, code), expected = WHOSE[whose], {}

    def plant(rows):
        for at, (place, hide) in enumerate(itertools.product(PLACES, FORMS.values()), FIRST):
            PLACES[place](*rows[at], hide(value_for(rows, at)))
            expected.setdefault(place, []).append(at)

    form = fill(double_world, name, 400, plant)
    result = double_world.run(form.rules)
    assert (result.code, double_world.topic in double_world.target.topics) == (3, False), result.why
    found, by_field = hits(result), [it for it in result.findings if it["code"] == "field-looks-personal"]
    for place, offsets in expected.items():
        # A key or a header that only these records have is judged whole, as preflight judges a field.
        if not any(place in finding["paths"] for finding in by_field):
            assert found.pop((code, form.path(place))) == offsets
    assert {code for code, _ in found} <= {"field-looks-personal"}
    for planted in (*(orders.name_of(100 + at) for at in range(400)), STRANGER, IBAN, "0343"):
        assert planted.lower() not in result.out.lower().replace(double_world.topic, "")


@pytest.mark.parametrize("name", Format.NAMES)
@pytest.mark.slow
def test_orders_that_only_look_personal_pass(double_world, each_engine, name):
    world, form = double_world, Format(name, double_world.source, double_world.topic)
    count = 6000 if each_engine == "native" else 1500
    world.source.produce(world.topic, map(form.wrap, orders.bodies(name, count)))
    result = world.run(form.rules, "--verify", "--sample", "200")
    assert result.code == 0, result.why
    assert (result.topic["guarded"], result.topic["read_back"]) == (count, "contents and order")
    assert result.json["preflight"]["guard"]["vocabulary"] == orders.DESIGNERS


def people(count=300, **more):
    draw = random.Random(2)
    made = (
        {"name": orders.name_of(100 + n), "id": draw.randrange(10**5, 10**6), "remark": "none"} for n in range(count)
    )
    return [person | {field: make(n, person) for field, make in more.items()} for n, person in enumerate(made)]


RULES = "*people:name hash; *people:id permute; *:remark keep"


def test_another_topics_original_and_the_lines_that_settle_it(world, each_engine):
    everyone = people()
    json_topic(world, "people", everyone)
    tickets = json_topic(
        world, "tickets", ({"remark": everyone[99]["name"].swapcase() * (n == 50)} for n in range(100))
    )
    blocked = world.run(RULES, "--format", "text")
    assert blocked.code == 3
    assert f"{tickets}:  remark holds an original of {world.topic}.people:name" in blocked.out
    assert "at source partition 0 offset 50" in blocked.out
    assert f"--accept leak:{tickets}:remark" in blocked.out
    accepted = world.run(RULES, "--accept", f"leak:{tickets}:remark", "--format", "text")
    assert (accepted.code, "all guarded; 1 risk accepted" in accepted.out) == (0, True)
    (line,) = (line.strip() for line in blocked.out.splitlines() if line.strip().startswith(f"{tickets}:remark "))
    assert world.run(f"{line}; {RULES}", *replacing(world)).code == 0
    assert everyone[99]["name"].lower() not in str(world.target.values(tickets)).lower()


@pytest.mark.parametrize("spelt", ["4155550123", "415.555.0123", "(415) 555 01 23"])
def test_a_number_in_another_spacing(world, each_engine, spelt):
    rows = people(phone=lambda n, _: f"415-555-{n:04}", remark=lambda n, _: f"try {spelt}" * (n == 200))
    json_topic(world, "people", rows)
    assert hits(world.run(f"{RULES}; phone hash")) == {("leak", "remark"): [200]}


@pytest.mark.parametrize(
    ("field", "original", "spelt"),
    [
        ("name", "Renée Großmann", "Rene\u0301e Großmann"),
        ("name", "Renée Großmann", "RENEE GROSSMANN"),
        ("name", "Renée Großmann", "b'Ren\\xc3\\xa9e Gro\\xc3\\x9fmann'"),
        ("name", "Renée O'Großmann", "Ren&eacute;e O&#x27;Gro&szlig;mann"),
        ("name", "Thaddeus J. Pemberton", "Pemberton, Thaddeus J."),
        ("street", "東京都渋谷区神南1丁目2番3号", "お届け先は東京都渋谷区神南1丁目2番3号です"),
        ("phone", "+1 (415) 867-5309", "call 4158675309"),
        ("phone", "+44 20 7946 0958", "call 02079460958"),
    ],
)
def test_an_original_as_people_and_programs_respell_it(world, each_engine, field, original, spelt):
    rows = people(phone=lambda *_: "none", street=lambda *_: "none")
    rows[100][field], rows[200]["remark"] = original, spelt
    json_topic(world, "people", rows)
    assert hits(world.run(f"{RULES}; phone hash; street hash")) == {("leak", "remark"): [200]}


def test_the_name_of_someone_who_is_in_many_records(world, each_engine):
    rows = people(600, name=lambda n, _: orders.name_of(n % 20), remark=lambda n, _: orders.name_of(7) * (n == 300))
    json_topic(world, "people", rows)
    assert hits(world.run(RULES)) == {("leak", "remark"): [300]}


@pytest.mark.parametrize(("name", "code"), [("Ann Archer", 3), ("Guest Customer", 0), ("Not Provided", 0)])
@pytest.mark.parametrize("at", [32, 33], ids=["another's record", "its own"])
def test_a_name_that_most_records_have_unless_it_is_a_placeholder(world, each_engine, name, code, at):
    rows = people(60, name=lambda n, _: name if n % 4 else orders.name_of(n), remark=lambda n, _: name * (n == at))
    json_topic(world, "people", rows)
    assert world.run(RULES).code == code


@pytest.mark.parametrize(("offsets", "code"), [(range(300, 360), 3), (range(0, 600, 10), 0)])
def test_a_burst_of_retries_is_no_vocabulary(world, each_engine, offsets, code):
    json_topic(world, "people", people(600, remark=lambda n, _: f"on {orders.name_of(105)}" * (n in offsets)))
    result = world.run(RULES, "--format", "text")
    assert result.code == code
    assert (f"ordinary words, which many records have in {world.topic}.people:remark" in result.out) == (code == 0)


def test_the_detectors_watch_what_scan_has_not_masked(world):
    topic = json_topic(world, "people", people(status=lambda *_: "ok"))
    rules = world.scan().out
    json_topic(world, "people", people(status=lambda n, _: f"{STRANGER} {CARD}" if n == 150 else "ok"))
    rules = ";".join(line.partition("#")[0].strip() for line in rules.splitlines() if line.startswith(topic))
    assert (" keep" in rules, ":status harmless" in " ".join(rules.split())) == (False, True)
    finding = world.run(rules).finding("personal-data")
    assert (finding["count"], finding["lines_to_keep"]) == (1, [f"{topic}:status keep"])
    assert world.run(f"{topic}:status keep; {rules}").code == 0


@pytest.mark.parametrize("at", [0, 200], ids=["sampled", "rare"])
@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: [it]], ids=["object", "list"])
def test_harmless_does_not_cover_the_object_that_a_text_has_become(world, at, wrap):
    inner = wrap({"last_name": "Miller", "xq": "hunter2", "is_paid": True})
    topic = json_topic(world, "people", people(status=lambda n, _: inner if n == at else "ok"))
    rules = f"{RULES}; *:status harmless"
    finding = world.run(rules, "--sample", "10").finding("field-looks-personal")
    assert sorted(finding["paths"]) == ["status.last_name", "status.xq"]
    assert topic not in world.target.topics
    assert world.run("; ".join((*finding["lines_to_add"], rules))).code == 0
    assert not any(b"Miller" in value or b"hunter2" in value for value in world.target.values(topic))


def test_what_the_detectors_find_and_is_nobodys(world, each_engine):
    texts = ("img/logo@2x.png", "git@example.org:acme/app.git", "getty@tty1.service", "amqp://svc@rabbit.internal/vh")
    texts += ("127.0.0.1:5432", "build 20261001123045", f"https://example.org/?to={STRANGER}", f"{STRANGER}.png")
    json_topic(world, "people", people(result=lambda n, _: texts[n - 100] if 100 <= n < 108 else "ok"))
    assert hits(world.run(RULES)) == {("personal-data", "result"): [106, 107]}


def test_a_propertys_name_at_the_top_is_not_the_records_key(world, each_engine):
    rows = people()
    rows[200][STRANGER] = "bounced"
    topic = json_topic(world, "people", rows)
    result = world.run(RULES)
    assert hits(result) == {("personal-data", "@value.@key"): [200]}
    assert (result.finding("personal-data")["lines_to_add"], STRANGER in result.out) == ([], False)
    assert world.run(RULES, "--accept", f"personal-data:{topic}:@value.@key").code == 0


@pytest.mark.parametrize(
    "remark",
    [
        lambda person: f"Parcel for {person['name'].split()[1].upper()}",
        lambda person: f"/customers/{person['id']}/orders",
        lambda person: f"c{person['id']}",
    ],
)
def test_a_field_that_keeps_repeating_its_records_surname_or_id(world, each_engine, remark):
    json_topic(world, "people", people(remark=lambda n, person: remark(person) if 20 < n < 280 and n % 5 == 0 else ""))
    assert list(hits(world.run(RULES))) == [("leak", "remark")]


def test_small_ids_and_surnames_that_meet_by_chance_pass(world, each_engine):
    draw, surnames = random.Random(3), [orders.name_of(n).split()[1] for n in range(12)]
    rows = people(
        3000,
        id=lambda *_: draw.randrange(1000, 1020),
        name=lambda n, person: f"{person['name'].split()[0]} {draw.choice(surnames)}",
        remark=lambda *_: f"{draw.choice(surnames)} shelf {draw.randrange(1000, 1020)}",
    )
    json_topic(world, "people", rows)
    assert (result := world.run(RULES, "--verify")).code == 0, result.why


@pytest.mark.parametrize(("repeats", "code"), [(6, 0), (14, 3)])
def test_a_few_own_surnames_in_a_large_topic_may_be_luck(world, each_engine, repeats, code):
    rows = people(remark=lambda n, person: f"{person['name'].split()[1]} lamp" * (100 <= n < 100 + repeats))
    json_topic(world, "people", rows)
    assert world.run(RULES).code == code


def test_kept_numbers_that_meet_masked_ones_by_chance_pass(world, kernel):
    draw = random.Random(4)
    numbers = [draw.randrange(2 * 10**8, 6 * 10**8) for _ in range(40_000)]
    tickets = [draw.randrange(2 * 10**8, 6 * 10**8) for _ in numbers]
    assert set(numbers) & set(tickets)
    rows = (
        {"ssn": f"{it // 10**6}-{it // 10**4 % 100:02}-{it % 10**4:04}", "ticket": ticket}
        for it, ticket in zip(numbers, tickets, strict=True)
    )
    json_topic(world, "people", rows)
    assert (result := world.run("ssn hash")).code == 0, result.why


def test_a_name_that_is_in_many_of_its_own_records_is_no_vocabulary(world):
    rows = people(
        600,
        name=lambda n, it: "Ann Archer" if 100 < n < 106 else it["name"],
        remark=lambda n, _: "for Ann Archer" * (100 < n < 106),
    )
    json_topic(world, "people", rows)
    assert list(hits(world.run(RULES))) == [("leak", "remark")]


def test_nor_is_a_field_that_holds_the_names_of_a_few_busy_customers(world):
    json_topic(world, "people", everyone := people(1000))
    json_topic(world, "tickets", ({"remark": everyone[100 + n % 20]["name"]} for n in range(400)))
    assert_blocked(world, world.run(RULES), "leak")


def test_gzip_in_bytes_and_what_is_past_the_limits(double_world, each_engine):
    world, schema = double_world, record("R", name="string", blob="bytes", bomb="bytes", deep="bytes")
    schema_id, deep = world.source.register(f"{world.topic}-value", schema), b"harmless"
    for _ in range(5):
        deep = gzip.compress(deep)
    plants = {
        "blob": b"\7\0" + gzip.compress(base64.b64encode(orders.name_of(3).encode()))[:-8],
        "bomb": gzip.compress(bytes(65 << 20), 1),
        "deep": deep,
    }
    rows = (
        {"name": orders.name_of(n)} | (plants if n == 20 else dict.fromkeys(plants, gzip.compress(b"fine")))
        for n in range(40)
    )
    world.source.produce(world.topic, (frame(schema_id, to_avro(schema, row)) for row in rows))
    found = hits(world.run("name hash"))
    assert found == {("leak", "blob"): [20], ("personal-data", "bomb"): [20], ("personal-data", "deep"): [20]}


def test_what_scrub_leaves(world, each_engine):
    json_topic(world, "people", people(remark=lambda n, it: f"{it['name']}, {STRANGER}" if n == 100 else STRANGER))
    assert hits(world.run("name hash; id permute; remark scrub")) == {("leak", "remark"): [100]}


def test_a_record_that_is_left_out_cannot_leak_but_its_originals_can(world, each_engine):
    json_topic(
        world,
        "people",
        people(remark=lambda n, it: {100: STRANGER, 101: orders.name_of(200)}.get(n, ""), n=lambda n, _: n),
    )
    assert hits(world.run(RULES, "--where", "*:n!=100")) == {("leak", "remark"): [101]}
    assert world.run(RULES, "--where", "*:n!=100,101").code == 0


@pytest.mark.parametrize("late", ["field", "header", "schema"])
def test_what_looks_personal_and_is_not_in_the_sample(double_world, each_engine, late):
    world, other = double_world, record("Rare", name="string", date_of_birth="string")
    schema_id = world.source.register("Usual", usual := record("Usual", name="string"))
    rare = {
        "field": {"value": to_json({"name": "x", "date_of_birth": "1 May"})},
        "header": {"value": to_json({"name": "x"}), "headers": [("date_of_birth", "1 May")]},
        "schema": {
            "value": frame(
                world.source.register("Rare", other), to_avro(other, {"name": "x", "date_of_birth": "1 May"})
            )
        },
    }[late]
    value = frame(schema_id, to_avro(usual, {"name": "x"})) if late == "schema" else to_json({"name": "x"})
    world.source.produce(world.topic, (rare if n == 50 else value for n in range(100)))
    assert world.preflight("name hash").code == 0
    assert world.preflight("name hash", "--guard", "full").code == 3
    assert_blocked(world, result := world.run("name hash"), "field-looks-personal")
    lines = result.finding("field-looks-personal")["lines_to_add"]
    assert world.preflight("; ".join(["name hash", *lines])).code == 0
    assert (mended := world.run("; ".join(["name hash", *lines]))).code == 0, mended.why
    assert "1 May" not in str(world.target.contents(world.topic))


def test_replace_keeps_the_old_copy_if_most_records_would_be_rejected(world):
    topic = json_topic(world, "days", [{"day": "2026-01-01"}] * 20)
    assert world.run("day shift days=3").code == 0
    json_topic(world, "days", [{"day": "no date"}] * 100 + [{"day": "2026-01-01"}] * 20)
    result = world.run("day shift days=3", *replacing(world))
    assert "100 of 140 records would not arrive" in result.finding("replace-incomplete")["message"]
    assert (result.code, len(world.target.read(topic))) == (3, 20)
    assert world.run("day shift days=3", "--if-exists", "append").code == 4


@pytest.mark.parametrize("at", [1, 100])
def test_a_name_in_a_path_that_is_data_is_not_printed(world, each_engine, at):
    more = {"zebedee": STRANGER, orders.name_of(103).upper(): 1}
    json_topic(
        world,
        "people",
        people(nick=lambda n, _: "zebedee" if n == at else "z", more=lambda n, _: more if n == at else {}),
    )
    result = world.run(f"{RULES}; nick hash")
    assert (result.code, "more.*" in result.out) == (3, True)
    assert "zebedee" not in result.out
    assert orders.name_of(103).upper() not in result.out


def test_a_rule_for_a_field_that_no_record_has_is_still_refused(world):
    json_topic(world, "people", people())
    assert world.run(f"{RULES}; birthday blank").finding("rule-unmatched")["severity"] == "error"


def test_without_the_kernel_a_note_says_how_slow_it_is(world, each_engine):
    json_topic(world, "people", people())
    assert ("guard-slow" in world.run(RULES, "--format", "text").out) == (each_engine == "python")
