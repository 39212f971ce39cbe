import json
import sqlite3
import threading
from importlib import resources

import pytest
from confluent_kafka import TopicPartition

from kclone.limits import MAX_REPORT_BYTES
from tests.support import person
from tests.support.person import PERSON, SOURCES
from tests.support.wire import frame, from_avro, message_class, record, to_avro, to_json
from tests.support.world import finished

pytestmark = pytest.mark.in_memory

CUSTOMER = record("Customer", id="long", email="string", city="string", note="string", tag="string")
RULES = "email hash; city redact; id permute; tag redact if=card"


def customer(number):
    return {
        "id": number + 1,
        "email": f"user{number}@example.org",
        "city": "San Francisco",
        "note": "Ships from San Francisco",
        "tag": "red",
    }


def fill(world, count=30, partitions=1, **settings):
    world.source.create(world.topic, partitions, **settings)
    schema_id = world.source.register(f"{world.topic}-value", CUSTOMER)
    records = ({"key": f"k{n % 40}", "value": frame(schema_id, to_avro(CUSTOMER, customer(n)))} for n in range(count))
    world.source.produce(world.topic, records)


def verified(world, rules=RULES, *flags):
    world.environment.pop("KCLONE_SECRET", None)
    result = world.command("verify", world.folder / "run.json", *world.flags(rules, *flags))
    assert "example.org" not in result.out + result.err
    return result


def problems(result):
    found = result.json["verification"]["problems"]
    return {(item["code"], item["path"]): [place["offset"] for place in item["positions"]] for item in found}


@pytest.mark.parametrize(
    ("rules", "flags"),
    [
        (RULES, ()),
        (RULES, ("--subset", "50%", "--since", "1h")),
        (RULES + "; @key hash", ()),
        pytest.param(RULES, ("--exactly-once", "--workers", "2", "--partitioning", "hash"), marks=pytest.mark.brokers),
        ("** blank; @key drop", ()),
        ("email hash into=email_id; email partial; note scrub", ("--unlisted", "mask")),
        (None, ("--no-masking",)),
        (None, ("--raw",)),
    ],
)
def test_clean_clones_pass(world, rules, flags):
    fill(world, 200, partitions=3)
    ran = world.run(rules, *flags, "--report", world.folder / "run.json")
    result = verified(world, rules, *flags)
    assert (result.code, problems(result)) == (0, {})
    assert result.json["verification"]["topics"][0]["compared"] == ran.topic["copied"] > 0


@pytest.mark.parametrize("kind", SOURCES)
def test_every_format_and_kind_of_action_passes(double_world, kind):
    world = double_world
    schema_id = world.source.register(f"{world.topic}-value", SOURCES[kind], kind)
    world.source.produce(world.topic, [frame(schema_id, b"\0" * (kind == "PROTOBUF") + person.encode(kind, PERSON))])
    rules = (
        "**.*email hash; @tag.PII mask; nick drop; born shift days=9; score noise percent=5; active blank; note scrub"
    )
    rules += "; payload.@json.iban partial; attrs.@key hash; items blank; tags fake kind=card if=card"
    rules += "; home.city hash into=c; home keep"
    assert problems(world.run(rules, "--verify")) == {}


@pytest.mark.brokers
def test_a_resumed_clone_with_repeats_passes(world):
    fill(world, 3000, partitions=2)
    process = world.start(RULES, "--max-rate", "1000")
    world.await_progress(process)
    (file,) = world.state_files
    earlier = file.read_text()
    world.await_progress(process, json.loads(earlier)["copied"][0]["copied"])
    process.kill()
    finished(process)
    file.write_text(earlier)
    result = world.run(RULES, "--resume", "--verify")
    assert (result.code, problems(result)) == (0, {})
    assert result.json["verification"]["topics"][0]["target_records"] > 3000


@pytest.mark.brokers
def test_it_says_when_the_source_has_lost_records(world):
    world.source.create(world.topic, retention_ms=-1)
    world.source.produce(world.topic, ({"value": to_json(customer(n)), "timestamp": n + 1} for n in range(1000)))
    world.run(RULES, "--report", world.folder / "run.json")
    for future in world.source.admin.delete_records([TopicPartition(world.topic, 0, 100)]).values():
        future.result()
    result = verified(world, RULES, "--verify-records", "100", "--format", "text")
    assert result.code == 0
    assert "1,000 records counted, all compared and searched" in result.out
    assert "the source has since lost 100" in result.out


def tamper(world, change):
    """Puts a changed copy in the place of the target topic. `change` gets the records, with decoded values."""
    assert world.run(RULES, "--report", world.folder / "run.json").code == 0
    records = [
        {
            "key": item.key(),
            "timestamp": item.timestamp()[1],
            **from_avro(CUSTOMER, item.value()[5:]),
            "schema": int.from_bytes(item.value()[1:5]),
        }
        for item in world.target.read(world.topic)
    ]
    change(records)
    world.target.delete(world.topic)
    envelope = ("key", "timestamp", "headers")
    rewritten = (
        {name: item[name] for name in envelope if name in item}
        | {"value": frame(item["schema"], to_avro(CUSTOMER, item))}
        for item in records
    )
    world.target.produce(world.topic, rewritten)


EMAIL = "user7@example.org"
FAULTS = {
    "none": ({}, {}),
    "clear value": ({"email": EMAIL}, {("unmasked", "email")}),
    "clear common value": ({"city": "San Francisco"}, {("unmasked", "city")}),
    "copy in the key": ({"key": EMAIL}, {("leak", "@key"), ("altered", "@key")}),
    "copy in a header": (
        {"headers": [("x", EMAIL)]},
        {("leak", "@header.x"), ("altered", "@header.x"), ("altered", "@header.@key")},
    ),
    "copy in free text": ({"note": f"Ask {EMAIL.upper()}, please"}, {("leak", "note"), ("altered", "note")}),
    "copy in a URL": ({"note": "/u?e=user7%40example.org"}, {("leak", "note"), ("altered", "note")}),
    "altered field": ({"note": "Ships tomorrow"}, {("altered", "note")}),
    "altered conditional field": ({"tag": "blue"}, {("altered", "tag")}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_faults(world, fault):
    fill(world)
    changes, wanted = FAULTS[fault]
    tamper(world, lambda records: records[7].update(changes))
    result = verified(world)
    assert (result.code, problems(result)) == (3 if wanted else 0, {problem: [7] for problem in wanted})


@pytest.mark.brokers
def test_workers_find_what_one_process_finds(world):
    def plant(records):
        for offset, (changes, _) in zip(range(7, 1700, 200), FAULTS.values(), strict=True):
            records[offset].update(changes)
        records.pop()

    fill(world, 1800)
    tamper(world, plant)
    alone, shared = (verified(world, RULES, "--workers", count) for count in ("1", "2"))
    assert {code for code, _ in problems(alone)} == {"leak", "altered", "unmasked", "missing", "count"}
    assert (shared.code, shared.json["verification"]) == (3, alone.json["verification"])


@pytest.mark.brokers
def test_a_worker_passes_on_a_registrys_refusal(double_world):
    world = double_world
    fill(world)
    world.run(RULES, "--report", world.folder / "run.json")
    world.target.double.fault = lambda _, path: (403, {}) if path.startswith("schemas/ids") else None
    result = verified(world, RULES, "--workers", "2", "--format", "text")
    assert result.code == 1
    assert "(HTTP 403)" in result.err


def test_what_an_earlier_keep_saves_from_a_drop_is_searched(world):
    emails = [f"user{number}@example.org" for number in range(5)]
    world.source.produce(world.topic, [to_json({"email": email, "old": {"copy": email}}) for email in emails])
    result = world.run("email hash; /old/ keep; * drop", "--verify")
    assert result.finding("value-elsewhere")["paths"] == ["old.copy"]
    assert set(problems(result)) == {("leak", "old.copy")}


def test_an_original_deep_in_what_no_rule_reaches(world):
    def user(number):
        other = f"user{number + 1}@example.org"
        return {
            "email": f"user{number}@example.org",
            "pin": 1000 + number,
            "a": {"b": [{"text": f"see {other}" if number == 3 else "", "codes": [1000 + number]}]},
            "by_name": {other if number == 5 else "nobody": 1},
        }

    world.source.produce(world.topic, [to_json(user(number)) for number in range(20)])
    found = problems(world.run("email hash; pin permute", "--verify"))
    assert found.pop(("leak", "a.b.codes"))[:3] == [0, 1, 2]
    assert found == {("leak", "a.b.text"): [3], ("leak", "by_name.@key"): [5]}


def test_a_missing_record(world):
    fill(world)
    tamper(world, lambda records: records.pop(7))
    assert problems(verified(world)) == {("count", ""): [], ("missing", ""): [7]}


def test_a_missing_tombstone_whose_record_is_still_there(world):
    world.source.create(world.topic, cleanup_policy="compact")
    world.source.produce(world.topic, [{"key": "a", "value": b"x"}, {"key": "b", "value": b"y"}, {"key": "a"}])
    report = world.run(None, "--raw").json
    report["topics"][0]["target_ranges"][0]["end"] = 2
    (world.folder / "run.json").write_text(json.dumps(report))
    assert problems(verified(world, None, "--raw")) == {("missing", ""): [2]}


def test_lookalike_records_with_fake_names_pass(world):
    names = json.loads(resources.files("kclone.maskers.fakes").joinpath("words.json").read_text())["first_names"]
    world.source.create(world.topic, 3, retention_ms=-1)
    values = (to_json({"n": names[number % len(names)]}) for number in range(4000))
    world.source.produce(
        world.topic, ({"key": str(n), "value": value, "timestamp": 1 + n // 20} for n, value in enumerate(values))
    )
    assert problems(world.run("@key hash; n fake kind=first_name", "--verify")) == {}


@pytest.mark.brokers
def test_verify_waits_for_a_transaction_that_another_producer_left_open(world):
    fill(world)
    world.target.create(world.topic)
    producer = world.target.producer(world.topic, transactional_id=world.topic)
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(world.topic, b"left open")
    producer.flush()
    threading.Timer(4, producer.abort_transaction).start()
    assert problems(world.run(RULES, "--if-exists", "append", "--verify")) == {}


def test_records_out_of_order(world):
    fill(world)
    tamper(world, lambda records: records.insert(7, records.pop(8)))
    assert problems(verified(world)) == {("out-of-order", ""): [8]}


def test_ids_that_were_not_permuted(world):
    fill(world)
    tamper(world, lambda records: [item.update(id=number + 1) for number, item in enumerate(records)])
    assert list(problems(verified(world))) == [("unmasked", "id")]


@pytest.mark.parametrize("exists", [False, True])
def test_a_wrong_schema_id(world, exists):
    fill(world)
    wrong = world.target.register(f"{world.topic}-other", CUSTOMER | {"name": "Lookalike"}) if exists else 999_999
    tamper(world, lambda records: records[7].update(schema=wrong))
    found = problems(verified(world))
    assert found[("altered", "the value's schema id") if exists else ("undecodable", "")] == [7]


def test_an_email_in_every_hiding_place(world):
    text = """syntax = "proto3"; import "google/protobuf/any.proto";
    message Event { string email = 1; map<string, int32> seen = 2; google.protobuf.Any extra = 3; Source source = 4; }
    message Source { string query = 1; string email = 2; int32 next = 6; }"""
    event, schema_id = message_class(text), world.source.register(f"{world.topic}-value", text, "PROTOBUF")
    packed = message_class(text, "Source")(email=EMAIL, next=1).SerializeToString()  # the next tag is the digit 0
    value = event(email=EMAIL, seen={EMAIL: 1}, extra={"value": packed}, source={"query": f"SET email='{EMAIL}'"})
    world.source.produce(
        world.topic,
        [{"key": EMAIL, "headers": [("who", EMAIL)], "value": frame(schema_id, b"\0" + value.SerializeToString())}],
    )
    world.source.produce(f"{world.topic}other", [to_json({"contact": EMAIL})])
    result = world.run(f"{world.topic}:email hash", "--verify")
    places = {"@key", "@header.who", "seen.@key", "extra", "source.query", "contact"}
    assert {item["message"].split()[0] for item in result.findings if item["code"] == "value-elsewhere"} == places
    assert (result.code, problems(result)) == (3, {("leak", place): [0] for place in places})
    assert EMAIL not in result.out


def test_a_short_id_that_the_key_repeats(world):
    world.users(20)
    result = world.run("id permute", "--verify")
    assert "@key holds sampled values of the masked id" in result.finding("value-elsewhere")["message"]
    assert list(problems(result)) == [("leak", "@key")]


def test_other_rules_or_an_unfinished_run_are_refused(world):
    fill(world)
    world.run(RULES, "--report", world.folder / "run.json")
    assert "not the rules" in verified(world, "email keep").err
    world.run(RULES, "--report", world.folder / "run.json")
    assert "did not finish" in world.command("verify", world.folder / "run.json", *world.flags(RULES)).err


def test_a_run_whose_own_check_failed_on_the_way_can_be_verified_later(double_world, monkeypatch):
    world = double_world
    fill(world)
    with monkeypatch.context() as patch:  # only verify opens a database once the topic is there
        connect = sqlite3.connect
        patch.setattr(
            sqlite3, "connect", lambda name: connect("/no/folder" if world.topic in world.target.topics else name)
        )
        assert world.run(RULES, "--verify", "--report", world.folder / "run.json").code == 1
    assert verified(world).code == 0


def test_a_report_past_the_limit_is_refused(world):
    with (world.folder / "run.json").open("wb") as report:
        report.truncate(MAX_REPORT_BYTES + 1)
    result = verified(world)
    assert (result.code, "256 MiB" in result.err) == (2, True)


def test_verify_reads_keys_as_the_run_did_whatever_a_new_sample_would_say(world):
    keys = [b"\0\0\1" + bytes([number]) for number in range(20)]
    keys.insert(10, b"no integer")
    world.source.produce(world.topic, ({"key": key, "value": b"{}"} for key in keys))
    ran = world.run("@key permute", "--sample", "4", "--report", world.folder / "run.json")
    assert (ran.json["preflight"]["topics"][0]["layout"]["key"]["plain"], ran.rejections) == (
        "int",
        {"wrong-type": [10]},
    )
    sampled = world.preflight("@key permute", "--sample", "100").topic["layout"]["key"]["plain"]
    result = verified(world, "@key permute", "--sample", "100")
    assert (sampled, result.code, result.json["preflight"]) == ("text", 4, ran.json["preflight"])
