"""What scan finds by structure, docs and values. Each test also runs its rules unedited, under --strict."""

import base64
import json

import pytest
from stdnum.nl import bsn

from tests.app.test_scan import accepted, actions
from tests.support.wire import array, avro_map, frame, json_object, logical, record, to_avro, to_json

pytestmark = pytest.mark.in_memory
NAMES = ["Mary Smith", "Bernd Schmidt", "Camille Lefèvre", "Sofía Ramírez", "Priya Nair", "Kenji Watanabe"]


def scanned(world, values, schema=None):
    schema_id = schema and world.source.register(f"{world.topic}-value", schema)
    world.source.produce(world.topic, (frame(schema_id, to_avro(schema, v)) if schema else to_json(v) for v in values))
    result = world.scan()
    accepted(world, result, "run", "--strict", "--verify")
    return result


def masked(result):
    return {path for path, action in actions(result).items() if action != "harmless"}


def test_a_keep_in_a_recursive_type_hides_no_masked_field(double_world):
    schema = record("Folder", name="string", owner=record("Who", name="string"), children=array("Folder"))
    inner = {"name": "taxes", "owner": {"name": "Zq Inner"}, "children": []}
    scanned(double_world, [{"name": "top", "owner": {"name": "Zq Outer"}, "children": [inner]}], schema)
    (copy,) = double_world.target.values(double_world.topic)
    assert b"Zq" not in copy


@pytest.mark.parametrize("schema", [None, record("Value", name="string", email="string", to="string", tier="string")])
def test_the_same_data_gets_the_same_rules_with_and_without_a_schema(double_world, schema):
    value = {"name": "Zq Xv", "email": "m@example.org", "to": "Bernd Schmidt, Hauptstr. 1", "tier": "gold"}
    assert actions(scanned(double_world, [value], schema)) == {
        "name": "fake kind=name per=email",
        "email": "fake kind=email per=email",
        "to": "fake kind=street per=email",
        "tier": "harmless",
    }


@pytest.mark.parametrize(
    ("kind", "schema"),
    [
        ("AVRO", record("R", f7=("string", {"doc": "The customer's date of birth"}), f8=("string", {"doc": "A size"}))),
        ("JSON", json_object(f7={"type": "string", "description": "Date of birth of the customer."}, f8="string")),
        (
            "PROTOBUF",
            'syntax = "proto3"; message R {\n// The customer\'s date of birth\nstring f7 = 1; string f8 = 2; }',
        ),
    ],
)
def test_docs_count_as_unsure_evidence(double_world, kind, schema):
    double_world.source.register(f"{double_world.topic}-value", schema, kind)
    double_world.source.create(double_world.topic)
    fields = json.loads(double_world.scan(None, "--format", "json").out)["topics"][0]["fields"]
    assert [(f["path"], f["confidence"], "its doc" in f["remark"]) for f in fields] == [
        ("f7", "low", True),
        ("f8", "low", False),
    ]


def test_generic_leaves_pairs_and_base64(world):
    value = {
        "phone": {"value": "x1", "type": "home"},
        "name": {"given": "Zq", "use": "official"},
        "gender": {"coding": [{"code": "F", "system": "s"}]},
        "attrs": [{"name": "passport", "value": "X1"}],
        "blob": base64.b64encode(b'{"email":"ann@example.org"}').decode(),
    }
    assert masked(scanned(world, [value])) == {
        "phone.value",
        "name.given",
        "gender.coding.code",
        "attrs.value",
        "blob.@base64.@json.email",
    }


def test_coordinates_and_birth_dates_are_coarsened(world):
    value = {"lat": 0.058213, "long": -0.12765, "stop": {"at": "52.52437, 13.41053"}, "lat_e7": 525243700}
    scanned(world, [value | {"born": "1990-04-12"}])
    assert json.loads(world.target.values(world.topic)[0]) == {
        **{"lat": 0.1, "long": -0.1, "stop": {"at": "52.50000, 13.40000"}, "lat_e7": 525000000},
        "born": "1990-01-01",
    }


def test_the_head_of_a_name_decides(world):
    value = {"ip_provider_speed": 5, "number_of_guests": 2, "server_address": "db:5432"}
    found = actions(scanned(world, [value | {"address": {"country_code": "DE", "line1": "1 Zq Road"}}]))
    assert [path for path, action in found.items() if action.startswith("fake")] == ["address.line1"]
    assert {found[path] for path in ("ip_provider_speed", "number_of_guests", "address.country_code")} == {"harmless"}


def test_values_are_evidence_whatever_the_name(double_world):
    ids = [text for text in map(str, range(123456700, 123456900)) if bsn.is_valid(text)]
    values = [
        {
            **{"a": name, "b": f"{n + 3} Maple Avenue", "c": -4000 + n * 2500, "d": ids[n], "e": "12345678Z"},
            **{"f": f"ghp_{n:036}", "g": 447400123456 + n * 10**7, "h": {name: 1}, "i": "Oak Table", "j": 20000 + n},
        }
        for n, name in enumerate(NAMES)
    ]
    dates = dict.fromkeys("cj", logical("int", "date"))
    schema = record("R", **dict.fromkeys("abdefi", "string"), **dates, g="long", h=avro_map("int"))
    result = scanned(double_world, values, schema)
    unknown = {line.split()[0].partition(":")[2] for line in result.out.splitlines() if "nothing shows" in line}
    assert masked(result) - unknown >= {*"abcdefg", "h.@key"}
    assert "j" in unknown
    assert not any(name in result.out for name in NAMES)


@pytest.mark.parametrize("key", ["Mary Smith", "ann@example.org"])
def test_property_names_are_evidence_and_are_not_printed(world, key):
    result = scanned(world, [{"scores": {key: 1}}])
    assert (key in result.out, key.encode() in world.target.values(world.topic)[0]) == (False, False)


def test_ordinary_words_are_neither_base64_nor_people(world):
    values = [
        {"a": word, "Bill Zip": "12345", "lat_e7": n * 525243700} for n, word in enumerate(["eyeliner", "eylülde1"])
    ]
    found = actions(scanned(world, values))
    assert (found["a"], found["lat_e7"], "postcode" in str(found)) == ("permute", "round step=1000000", True)


def test_a_tag_counts_though_the_name_does_not_fit_the_type(double_world):
    schema = record("R", email=("long", {"confluent:tags": ["PII"]}))
    assert masked(scanned(double_world, [{"email": 12345678}], schema)) == {"email"}


def test_a_format_that_only_blank_fits_still_passes_strict(double_world):
    schema = json_object(salary={"type": "string", "format": "uri"})
    double_world.source.register(f"{double_world.topic}-value", schema, "JSON")
    double_world.source.create(double_world.topic)
    accepted(double_world, result := double_world.scan(), "preflight", "--strict")
    assert actions(result) == {"salary": "blank"}


def test_both_halves_of_a_protobuf_sum_of_money_are_masked(double_world):
    schema = 'syntax = "proto3"; import "google/type/money.proto"; message Contract { google.type.Money salary = 1; }'
    double_world.source.register(f"{double_world.topic}-value", schema, "PROTOBUF")
    double_world.source.create(double_world.topic)
    assert {"salary.units", "salary.nanos"} <= masked(double_world.scan())
