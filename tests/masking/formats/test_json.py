import json

import pytest

from kclone.limits import MAX_DEPTH
from kclone.masking.rules.decoded import parse_json
from tests.support.masking import Masked, reason_of, schema_of
from tests.support.wire import json_object, to_json

EMAIL = json_object(email="string")


def mask(schema, rules, references=None):
    return Masked(schema_of("JSON", schema, references), rules)


@pytest.mark.parametrize(
    "other",
    [
        rb'"a":1.230,"b":0.12345678901234567890,"c":1e400,"id":23958446825181076828,"z":-0',
        rb'"s":"\u00e9\/\n","o":{ "k" : [1 , 2.0], "k": 3 }',
        rb'"half":"\ud83d"',
        b'"latin":"\xe9"',
    ],
)
def test_other_values_keep_their_text(other):
    assert mask(EMAIL, "email redact")(b'{%b,"email":"x"}' % other) == b'{%b,"email":"***"}' % other


def test_an_exponent_past_decimals_range_is_kept_and_can_be_verified():
    masked, body = mask(EMAIL, "email redact"), b'{"n":1e12840057206749528068,"email":"***"}'
    assert masked(body) == body
    assert masked.codec.decode(masked.root, body) == parse_json(body) == {"n": float("inf"), "email": "***"}


def test_a_broken_escape_does_not_pass_for_half_an_emoji():
    assert reason_of(mask(EMAIL, "email redact"), rb'{"s":"\uDE\udE00","email":"x"}') == "undecodable"


@pytest.mark.parametrize("body", [rb'{"email":"ann","email":"bob"}', rb'{"\u0065mail":"ann"}', b' {"email" : "ann"}\n'])
def test_a_name_cannot_hide_by_its_spelling(body):
    assert mask(EMAIL, "email redact")(body) == b'{"email":"***"}'


@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [json_object(id="integer"), EMAIL]},
        {"allOf": [json_object(id="integer"), EMAIL]},
        {"oneOf": [{"type": "null"}, EMAIL]},
        {"$ref": "#/$defs/user", "$defs": {"user": EMAIL}},
        {"$ref": "user.json"},
        {"if": {"required": ["id"]}, "then": EMAIL},
    ],
)
def test_properties_are_found_wherever_they_are_declared(schema):
    masked = mask(schema, "email redact", {"user.json": schema_of("JSON", EMAIL)})
    assert "email" in {field.name for branch in masked.root.alternatives for field in branch.fields}
    assert masked(b'{"email":"ann"}') == b'{"email":"***"}'


def test_a_ref_is_never_fetched(tmp_path, registry_double):
    (tmp_path / "user.json").write_text(json.dumps(json_object(on_disk="string")))
    schema = json_object(a={"$ref": f"{registry_double.address}/user"}, b={"$ref": (tmp_path / "user.json").as_uri()})
    masked = mask(schema | {"not": {"required": ["z"]}}, "a.email redact")
    assert masked(b'{"a":{"email":"ann"}}') == b'{"a":{"email":"***"}}'
    assert len(masked.codec.notes) == 2
    assert registry_double.requests == []


def test_a_dotted_name_and_a_nested_one_are_told_apart():
    schema, body = json_object(**{"a.b": "string", "a": json_object(b="string")}), b'{"a.b":"x","a":{"b":"y"}}'
    assert mask(schema, '"a.b" redact')(body) == b'{"a.b":"***","a":{"b":"y"}}'
    assert mask(schema, "a.b redact")(body) == b'{"a.b":"x","a":{"b":"***"}}'


def test_undeclared_properties_are_masked_too():
    assert mask(EMAIL, "**.ssn redact")(b'{"extra":[{"ssn":"1"}]}') == b'{"extra":[{"ssn":"***"}]}'


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (json_object(a={"type": "string", "pattern": "@"}), {"a": "a@b"}),
        (json_object(a={"type": "string", "minLength": 5}), {"a": "abcdef"}),
        (json_object(a={"type": "array", "items": {"type": "string"}, "uniqueItems": True}), {"a": ["x", "y"]}),
        ({"oneOf": [json_object(a={"const": "x"}), json_object(a={"const": "y"})]}, {"a": "x"}),
    ],
)
def test_a_record_that_masking_makes_invalid_is_rejected(schema, value):
    assert reason_of(mask(schema, "a redact"), to_json(value)) == "invalid-result"


def test_a_record_that_was_invalid_already_is_still_masked():
    assert mask(json_object(a={"type": "string", "pattern": "@"}), "a mask")(b'{"a":"a"}') == b'{"a":"x"}'


def test_a_pattern_cannot_stall_the_run():
    slow = json_object(a={"type": "string", "pattern": "^(x|xx|xxx)+y$"})
    assert reason_of(mask(slow, "a mask"), to_json({"a": "a" * 5000 + "!"})) == "invalid-result"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b'{"user":{"email":5}}', "wrong-type"),
        (b'{"user":{"email":{"x":"ann"}}}', "wrong-type"),
        (b'{"user":"{\\"email\\":\\"ann\\"}"}', "wrong-type"),
        (b'"ann@example.org"', "wrong-type"),
        (b'{"user":{"email":"ann"}} trailing', "undecodable"),
        (b'{"user":{"email":"ann"', "undecodable"),
    ],
)
def test_values_that_do_not_fit_are_rejected(body, reason):
    assert reason_of(mask(json_object(user=EMAIL), "user.email hash"), body) == reason


def test_nesting_limit():
    deep = mask({}, "**.email redact")
    assert deep(b"[" * MAX_DEPTH + b"]" * MAX_DEPTH) == b"[" * MAX_DEPTH + b"]" * MAX_DEPTH
    for depth in (MAX_DEPTH + 1, 1_000_000):
        assert reason_of(deep, b"[" * depth + b"]" * depth) == "over-limit"


def test_an_object_where_a_rule_expects_json_in_a_string():
    body = b'{"p":[{"email":"ann"}]}'
    assert reason_of(mask({}, "p.@json.email redact"), body) == "wrong-type"
    assert mask({}, "p.@json.email redact; p.email redact")(body) == b'{"p":[{"email":"***"}]}'
