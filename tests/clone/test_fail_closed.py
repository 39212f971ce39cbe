"""Bytes that kclone has not read reach the target only where no rule could apply to them."""

import codecs
import functools
import json
import tempfile

import pytest

from tests.support.masking import pseudonym
from tests.support.wire import frame, json_object, message_class, record, to_avro, to_json
from tests.support.world import USER

ANN = "ann@example.org"
PII = {"confluent:tags": ["PII"]}
SMALL_SAMPLE = ("--sample", "2")
TAGGED_LATER = {
    "AVRO": [record("Visit", condition="string"), record("RenamedVisit", condition=("string", PII))],
    "JSON": [json_object(condition="string"), json_object(condition={"type": "string", **PII})],
    "PROTOBUF": [
        'syntax = "proto3"; message Visit { string condition = 1; }',
        'syntax = "proto3"; import "confluent/meta.proto";'
        'message Visit { string state = 1 [(confluent.field_meta).tags = "PII"]; }',
    ],
}


@pytest.mark.parametrize("is_in_sample", [True, False])
@pytest.mark.parametrize("kind", TAGGED_LATER)
def test_a_tag_covers_its_field_in_every_version(double_world, kind, is_in_sample):
    world = double_world
    subject = f"{world.topic}-value" if is_in_sample else "Visit"
    old, _ = (world.source.register(subject, schema, kind) for schema in TAGGED_LATER[kind])

    def body(text):
        return {"AVRO": to_avro("string", text), "JSON": b'{"condition":"%b"}' % text.encode()}.get(
            kind, b"\0\n%c%b" % (len(text), text.encode())
        )

    other = frame(
        world.source.register(f"{world.topic}-Other", record("Other", condition="string", name=("string", PII))),
        b"\2a\0",
    )
    world.source.produce(world.topic, [other] * 3 + [frame(old, body("asthma"))] + [other] * 3)
    assert world.run("@tag.PII hash", *SMALL_SAMPLE, "--verify").code == 0
    values = world.target.values(world.topic)
    assert values[3][5:] == body(pseudonym("asthma"))
    assert values[0][5:7] == b"\2a"  # another subject's field of that name has no tag


def test_a_tag_covers_a_property_that_an_older_version_left_undeclared(double_world):
    world, tagged = double_world, TAGGED_LATER["JSON"][1]
    newer = json_object(
        condition=tagged["properties"]["condition"], visit=tagged, past={"additionalProperties": tagged}
    )
    old, _ = (world.source.register(f"{world.topic}-value", schema, "JSON") for schema in (json_object(), newer))

    def value(text):
        return {
            "condition": text,
            "visit": {"condition": text},
            "past": {"a": {"condition": text}},
            "car": {"condition": "new"},
        }

    world.source.produce(world.topic, [frame(old, to_json(value("asthma")))])
    assert world.run("@tag.PII hash", "--verify").code == 0
    assert json.loads(world.target.values(world.topic)[0][5:]) == value(pseudonym("asthma"))


@pytest.mark.parametrize("key", [bytes(8) + b"\7\6Ann", b"\3\0" + bytes(16) + b"\6Ann", b"\6Ann", b'{"who":"Ann"}'])
def test_keys_in_another_format_do_not_slip_past_their_subjects_tags(double_world, key):
    world = double_world
    world.source.register(f"{world.topic}-key", record("Key", who=("string", PII)))
    schema_id = world.users(0)
    world.source.produce(world.topic, [{"key": key, "value": world.user(schema_id, 0)}])
    refused = world.preflight("@tag.PII hash")
    assert (refused.code, "its key cannot be read" in refused.finding("sample-rejected")["message"]) == (3, True)
    accepted = "--accept", "framing-unread"
    assert world.preflight("@key keep; @tag.PII hash", "--allow-unused-rules", *accepted).code == 0


def test_text_after_a_two_byte_length_is_no_framed_key(double_world):
    world = double_world
    schema_id, keys = world.users(0), [b"\0\6user-%d" % n for n in range(9)]
    world.source.produce(world.topic, ({"key": key, "value": world.user(schema_id, 0)} for key in keys))
    result = world.run("email hash")
    assert (result.code, result.codes, [item.key() for item in world.target.read(world.topic)]) == (0, [], keys)


def test_plain_json_does_not_slip_past_its_subjects_tags(double_world):
    world = double_world
    world.source.register(f"{world.topic}-value", TAGGED_LATER["JSON"][1], "JSON")
    world.source.produce(world.topic, [to_json({"condition": "asthma"})])
    assert world.run("@tag.PII hash").codes == ["error sample-rejected"]


EVENT = """syntax = "proto3"; import "google/protobuf/any.proto";
message Event { string email = 1; google.protobuf.Any details = 2; }
message Contact { string email = 1; string city = 2; }"""


def events(world, *type_names):
    event, contact = (message_class(EVENT, name) for name in ("Event", "Contact"))
    schema_id = world.source.register(f"{world.topic}-value", EVENT, "PROTOBUF")
    packed = (
        {"type_url": f"example.com/{name}", "value": contact(email=ANN, city="Oslo").SerializeToString()}
        for name in type_names
    )
    world.source.produce(
        world.topic, (frame(schema_id, b"\0" + event(details=item).SerializeToString()) for item in packed)
    )
    return lambda: [
        contact.FromString(event.FromString(value[6:]).details.value) for value in world.target.values(world.topic)
    ]


@pytest.mark.parametrize("rule", ["**.email hash", "details.email hash", "/email$/ hash", "** hash if=email"])
def test_rules_reach_into_an_any(double_world, rule):
    arrived = events(double_world, "Contact")
    assert double_world.run(rule, "--verify").code == 0
    assert [(item.email, item.city) for item in arrived()] == [(pseudonym(ANN), "Oslo")]


def test_an_any_of_unknown_type_is_refused_until_a_rule_names_it(double_world):
    world = double_world
    arrived = events(world, *["Contact"] * 3, "Stranger", *["Contact"] * 3)
    for rules in ("**.email hash", "**.email hash; ** keep"):
        refused = world.preflight(rules)
        assert (refused.code, "(Event.details)" in refused.finding("sample-rejected")["message"]) == (3, True)
    assert world.preflight("**.email hash; details keep").code == world.preflight("email hash").code == 0
    assert world.preflight("details drop; **.email hash").code == 0
    assert world.run("**.email hash", *SMALL_SAMPLE).rejections == {"unknown-any": [3]}
    assert {item.email for item in arrived()} == {pseudonym(ANN)}


@pytest.mark.parametrize("rules", ["@tag.PII hash", "email hash", None])
@pytest.mark.parametrize(
    ("damage", "reason"),
    [(lambda key: frame(9999, key[5:]), "unknown-schema"), (lambda key: frame(9999, b"\4ab"), "unknown-schema")],
    ids=["long", "8 bytes"],
)
def test_a_key_with_an_unknown_id_never_passes(double_world, rules, damage, reason):
    world, tagged = double_world, record("Key", email=("string", PII))
    key, value = (
        frame(world.source.register(f"{world.topic}-{part}", tagged), to_avro("string", ANN))
        for part in ("key", "value")
    )
    world.source.produce(world.topic, ({"key": damage(key) if n == 3 else key, "value": value} for n in range(7)))
    result = world.run(rules, *SMALL_SAMPLE, *["--no-masking"] * (not rules))
    assert (result.code, result.rejections) == (4, {reason: [3]})


def test_a_tag_rule_rejects_an_unreadable_key_among_plain_ones(double_world):
    world, tagged = double_world, record("Key", email=("string", PII))
    value = frame(known := world.source.register(f"{world.topic}-value", tagged), to_avro("string", ANN))
    keys = ["a", "b", frame(9999, to_avro("string", ANN)), frame(known, to_avro("string", ANN) + b"more"), "c", "d"]
    world.source.produce(world.topic, ({"key": key, "value": value} for key in keys))
    result = world.run("@tag.PII hash", *SMALL_SAMPLE)
    assert result.rejections == {"unknown-schema": [2], "undecodable": [3]}


def test_a_rare_framed_key_gets_the_targets_id(double_world):
    world = double_world
    schema_id, key_id = world.users(3), world.source.register("elsewhere", "string")
    keys = [frame(key_id, to_avro("string", "rare one")), "3", "4", "5"]
    world.source.produce(world.topic, ({"key": key, "value": world.user(schema_id, 0)} for key in keys))
    assert world.run("email hash", *SMALL_SAMPLE, "--verify").code == 0
    assert world.target.read(world.topic)[3].key() == frame(*world.target.double.subjects["elsewhere"], keys[0][5:])


def test_keys_that_a_searching_rule_cannot_look_into(world):
    keys = [to_json({"email": ANN}), b"\1\2" + ANN.encode(), to_json({"email": ANN})[:-1], b"plain"]
    world.source.produce(world.topic, ({"key": key, "value": "{}"} for key in keys))
    result = world.run("@key.**.email hash")
    assert sorted(offset for offsets in result.rejections.values() for offset in offsets) == [1, 2]


def test_json_in_bytes_is_masked_like_json_in_text(double_world):
    world, schema = double_world, record("R", payload=["string", "bytes"])
    schema_id, inner = world.source.register(f"{world.topic}-value", schema), to_json({"email": ANN})
    world.source.produce(
        world.topic, (frame(schema_id, to_avro(schema, {"payload": p})) for p in (inner.decode(), inner))
    )
    assert world.run("payload.@json.email hash").code == 0
    assert [ANN.encode() in value for value in world.target.values(world.topic)] == [False, False]


@pytest.mark.parametrize("reply", [(400, {"message": "no"}), (200, {"rubbish": 1}), (200, [1]), (200, None)])
def test_a_fault_of_the_registry_fails_the_run_and_rejects_nothing(double_world, reply):
    world = double_world
    common, rare = world.users(3), world.source.register("elsewhere", USER | {"name": "Rare"})
    world.source.produce(world.topic, [world.user(rare, 3), *(world.user(common, n) for n in range(4, 7))])
    world.source.double.fault = lambda _, path: path == f"schemas/ids/{rare}" and reply
    early = world.run("email hash", *SMALL_SAMPLE)
    assert (early.code, world.topic in world.target.topics) == (1, False)
    assert "the source registry" in early.err
    failed = world.run("email hash", *SMALL_SAMPLE, "--guard", "off")
    assert (failed.code, failed.json["resumable"], failed.topic["rejected"]) == (1, True, 0)
    assert "the source registry" in failed.err
    world.source.double.fault = lambda *_: None
    assert world.run("email hash", *SMALL_SAMPLE, "--resume").code == 0
    assert {user["id"] for user in world.target.avro(world.topic)} == set(range(7))


def test_an_unusable_temporary_folder_fails_the_run_and_rejects_nothing(double_world, monkeypatch):
    world = double_world
    common = world.users(3)
    rare = world.source.register(
        "elsewhere", f'syntax = "proto3"; message {world.topic} {{ string email = 1; }}', "PROTOBUF"
    )
    world.source.produce(world.topic, [frame(rare, b"\0\n\1a"), *(world.user(common, n) for n in range(3))])
    with monkeypatch.context() as broken:
        gone = functools.partial(broken.setattr, tempfile, "tempdir", str(world.folder / "gone"))
        world.source.double.fault = lambda _, path: path == f"schemas/ids/{rare}" and gone()
        failed = world.run("email hash", *SMALL_SAMPLE, "--guard", "off")
        world.source.double.fault = lambda *_: None
        early = world.preflight("email hash", *SMALL_SAMPLE, "--if-exists", "append")
    assert early.code == 1
    assert (failed.code, failed.json["resumable"], failed.topic["rejected"]) == (1, True, 0)
    assert str(world.folder / "gone") in early.err
    assert "TMPDIR" in failed.err
    assert world.run("email hash", *SMALL_SAMPLE, "--resume").topic["copied"] == 7


def test_text_that_is_not_json_is_named_and_a_bom_is_kept(world):
    inner = json.dumps({"email": ANN})
    values = [
        codecs.BOM_UTF8 + to_json({"payload": inner}),
        to_json({"payload": "\ufeff" + inner}),
        to_json({"payload": ANN}),
    ]
    world.source.produce(world.topic, values)
    result = world.run("payload.@json.email hash", "--verify")
    (group,) = result.topic["rejections"]
    assert (result.code, group["reason"], group["message"]) == (4, "not-json", "payload holds text that is not JSON")
    first, second = world.target.values(world.topic)
    masked = f'{{"email":"{pseudonym(ANN)}"}}'
    assert (first[:3], json.loads(first), json.loads(second)) == (
        codecs.BOM_UTF8,
        {"payload": masked},
        {"payload": "\ufeff" + masked},
    )
