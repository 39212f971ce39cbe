"""One record with the same fields in all three formats, and a decoder for each that gives the same dict."""

import copy
import json

import jsonschema
from google.protobuf import json_format

from tests.support import wire
from tests.support.masking import Masked, schema_of
from tests.support.wire import array, avro_map, json_object, record

PERSON = {
    "id": 4711,
    "name": "John.Doe123!",
    "email": "ann@example.org",
    "nick": "annie",
    "code": "00123456",
    "born": "1990-05-17",
    "score": 80.5,
    "active": True,
    "note": "Call +44 20 7946 0958 or write to ann@example.org today",
    "payload": '{"iban": "DE89370400440532013000", "amount": 1.10}',
    "tags": ["4111111111111111", "red"],
    "attrs": {"colour": "blue", "work_email": "ann@work.example"},
    "home": {"street": "1 High St", "city": "Leeds", "ssn": "536-90-4399"},
    "items": [{"sku": "A", "gift_note": "Love, Ann"}, {"sku": "B", "gift_note": "From Ann"}],
    "boss": {"email": "bob@example.org", "boss": {"email": "cy@example.org"}},
}
PII = {"confluent:tags": ["PII"]}
AVRO = record(
    "Person",
    id="long",
    name=("string", PII),
    email="string",
    nick=["null", "string"],
    code="string",
    born="string",
    score="double",
    active="boolean",
    note="string",
    payload="string",
    tags=array("string"),
    attrs=avro_map("string"),
    home=["null", record("Home", street="string", city="string", ssn=("string", PII))],
    items=array(record("Item", sku="string", gift_note="string")),
    boss=["null", record("Boss", email="string", boss=(["null", "Boss"], {"default": None}))],
)
JSON = json_object(
    id="integer",
    name={"type": "string", **PII},
    email="string",
    nick=["null", "string"],
    code="string",
    born="string",
    score="number",
    active="boolean",
    note="string",
    payload="string",
    tags={"type": "array", "items": {"type": "string"}},
    attrs={"type": "object", "additionalProperties": {"type": "string"}},
    home=json_object(street="string", city="string", ssn={"type": "string", **PII}) | {"type": ["object", "null"]},
    items={"type": "array", "items": json_object(sku="string", gift_note="string")},
    boss={"$ref": "#/definitions/boss"},
) | {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Person", "additionalProperties": False}
JSON["definitions"] = {"boss": json_object(email="string", boss={"$ref": "#/definitions/boss"})}
PROTOBUF = """syntax = "proto3";
import "confluent/meta.proto";
message Person {
  int64 id = 1; string name = 2 [(confluent.field_meta).tags = "PII"]; string email = 3; optional string nick = 4;
  string code = 5; string born = 6; double score = 7; bool active = 8; string note = 9; string payload = 10;
  repeated string tags = 11; map<string, string> attrs = 12; Home home = 13; repeated Item items = 14; Boss boss = 15;
}
message Home { string street = 1; string city = 2; string ssn = 3 [(confluent.field_meta).tags = "PII"]; }
message Item { string sku = 1; string gift_note = 2; }
message Boss { string email = 1; Boss boss = 2; }
"""
SOURCES = {"AVRO": AVRO, "JSON": JSON, "PROTOBUF": PROTOBUF}


def encode(kind, value):
    if kind == "PROTOBUF":
        return wire.message_class(PROTOBUF)(**value).SerializeToString()
    return wire.to_avro(AVRO, value) if kind == "AVRO" else wire.to_json(value)


def decode(kind, schema_text, body):
    """Null and absent come out alike, as absent."""
    if kind == "PROTOBUF":
        return from_message(wire.message_class(schema_text).FromString(body))
    if kind == "JSON":
        jsonschema.validate(json.loads(body), json.loads(schema_text))
    return without_nulls(json.loads(body) if kind == "JSON" else wire.from_avro(json.loads(schema_text), body))


def from_message(message):
    value = json_format.MessageToDict(message, True, preserving_proto_field_name=True)
    return value | {"id": int(value["id"])}


def without_nulls(value):
    if isinstance(value, dict):
        return {name: without_nulls(inner) for name, inner in value.items() if inner is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def masked(kind, rules, value=PERSON, **options):
    mask = Masked(schema_of(kind, SOURCES[kind]), rules, **options)
    return decode(kind, mask.target_schema.text, mask(encode(kind, value)))


def changed(changes):
    """PERSON with these dotted paths set."""
    person = copy.deepcopy(PERSON)
    for path, value in changes.items():
        *above, last = (int(step) if step.isdigit() else step for step in path.split("."))
        holder = person
        for step in above:
            holder = holder[step]
        holder[last] = value
    return without_nulls(person)
