import base64
import tempfile

import pytest
from google.protobuf import json_format

from kclone.masking.formats.codecs import codec_for
from kclone.masking.rules.actions import UNKNOWN_FIELDS
from kclone.model.schemas import Schema, SchemaError
from tests.support.masking import Masked, pseudonym, reason_of, schema_of
from tests.support.wire import message_class

USER = """syntax = "proto3";
message User { Contact contact = 1; oneof rank { int32 level = 2; string title = 3; } string name = 4; }
message Contact { string email = 1; }"""
FIELD_99 = b"\x9a\x06\x03ann"


def mask(text, rules, references=None, **options):
    return Masked(schema_of("PROTOBUF", text, references), rules, **options)


def test_presence_is_kept_and_unknown_fields_are_removed_and_counted():
    masked, user = mask(USER, "contact.email hash"), message_class(USER)
    assert masked(user(level=0).SerializeToString() + FIELD_99) == user(level=0).SerializeToString() == b"\x10\0"
    assert masked.actions.hits == [UNKNOWN_FIELDS]


def test_unknown_fields_can_be_kept_unless_they_hide_a_masked_field():
    masked = mask(USER, "name hash", keep_unknown_fields=True)
    assert masked(FIELD_99) == FIELD_99
    name_as_fixed32 = b"\x25anna"
    assert reason_of(masked, name_as_fixed32) == "hidden-field"
    assert mask(USER, "name hash")(name_as_fixed32) == b""


def test_a_field_that_is_written_twice_leaves_no_first_copy():
    assert mask(USER, "name redact")(b"\x22\x03ann\x22\x03bob") == b"\x22\x03***"


def test_imports_that_registries_supply():
    text = """syntax = "proto3";
    import "common/address.proto"; import "google/protobuf/timestamp.proto"; import "google/type/money.proto";
    import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "confluent/types/decimal.proto";
    message Order { Address to = 1; google.protobuf.Timestamp at = 2; google.type.Money total = 3;
      confluent.type.Decimal tax = 4; }"""
    address = schema_of("PROTOBUF", 'syntax = "proto3"; message Address { string line = 1; }')
    assert mask(text, "to.line redact", {"common/address.proto": address})(b"\n\x05\n\x03abc") == b"\n\x05\n\x03***"


@pytest.mark.parametrize("name", ["../x.proto", "../../x.proto", "/x.proto"])
def test_a_references_name_is_never_a_path(name, tmp_path, monkeypatch):
    (tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "a" / "b"))
    inner = schema_of("PROTOBUF", 'syntax = "proto3"; message X { string line = 1; }')
    masked = mask(f'syntax = "proto3"; import "{name}"; message R {{ X x = 1; }}', "x.line redact", {name: inner})
    assert masked(b"\n\x05\n\x03abc") == b"\n\x05\n\x03***"
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


NESTED = """syntax = "proto3";
enum E { NONE = 0; }
message A { map<string, string> m = 1; message First { string a = 1; } message Second { string b = 1; } }
message B { string c = 1; }"""


@pytest.mark.parametrize(
    ("indexes", "name"), [(b"\0", "A"), (b"\2\0", "A"), (b"\2\2", "B"), (b"\4\0\0", "A.First"), (b"\4\0\4", "A.Second")]
)
def test_message_indexes(indexes, name):
    assert codec_for(Schema("PROTOBUF", NESTED)).locate(indexes, 0)[0].label == name


@pytest.mark.parametrize(
    ("indexes", "reason"),
    [
        (b"\4\0\2", "ambiguous-message-index"),  # Second to Java, First to Python
        (b"\2\4", "bad-message-index"),
        (b"\2\1", "bad-message-index"),
        (b"\1", "bad-message-index"),
        (b"\6\0", "bad-message-index"),
        (b"", "bad-message-index"),
    ],
)
def test_a_bad_index_is_never_guessed_at(indexes, reason):
    assert reason_of(codec_for(Schema("PROTOBUF", NESTED)).locate, indexes, 0) == reason


def test_map_entries_that_the_text_spells_out_are_counted():
    text = """syntax = "proto3"; message A { repeated MEntry m = 1;
      message MEntry { option map_entry = true; string key = 1; string value = 2; } message First { string a = 1; } }"""
    assert codec_for(Schema("PROTOBUF", text)).locate(b"\4\0\2", 0)[0].label == "A.First"
    assert mask(text, "m.k redact")(b"\n\x06\n\x01k\x12\x01v") == b"\n\x08\n\x01k\x12\x03***"


def test_a_schema_that_is_stored_as_a_descriptor():
    user = message_class(USER)
    masked = mask(base64.b64encode(user.DESCRIPTOR.file.serialized_pb).decode(), "name hash into=id; name redact")
    target = codec_for(masked.target_schema)
    result = target.decode(target.root, masked(user(name="Ann").SerializeToString()))
    assert result == {"name": "***", "id": pseudonym("Ann")}


WELL_KNOWN = """syntax = "proto3";
import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto"; import "google/type/date.proto";
message R { google.protobuf.StringValue nick = 1; google.protobuf.Struct more = 2;
  google.protobuf.Timestamp at = 3; google.type.Date born = 4; map<int64, string> by_id = 5; }"""


@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        ("nick hash", {"nick": "ann"}, {"nick": pseudonym("ann")}),
        ("nick hash", {}, {}),
        ("nick drop", {"nick": "ann"}, {}),
        ("more.a.b redact", {"more": {"a": [{"b": "x", "c": 1}]}}, {"more": {"a": [{"b": "***", "c": 1}]}}),
        ("more.a drop", {"more": {"a": "x"}}, {"more": {"a": None}}),
        ("at blank", {"at": "2020-01-01T00:00:00.500Z"}, {"at": "1970-01-01T00:00:00Z"}),
        ("by_id.7 redact", {"byId": {"7": "x", "8": "y"}}, {"byId": {"7": "***", "8": "y"}}),
    ],
)
def test_well_known_types(rules, before, after):
    message = message_class(WELL_KNOWN)
    body = mask(WELL_KNOWN, rules)(json_format.ParseDict(before, message()).SerializeToString())
    assert json_format.MessageToDict(message.FromString(body)) == after


def test_shift_moves_timestamps_and_dates_alike():
    message = message_class(WELL_KNOWN)
    start = message(at={"seconds": 14 * 86_400 + 5, "nanos": 7}, born={"year": 1970, "month": 1, "day": 15})
    moved = message.FromString(mask(WELL_KNOWN, "at shift days=9; born shift days=9")(start.SerializeToString()))
    assert moved.born.day != 15
    assert (moved.at.seconds, moved.at.nanos) == ((moved.born.day - 1) * 86_400 + 5, 7)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((14 * 86_400 + 5, 7), (0, 0)),
        ((0, 7), (0, 0)),
        ((253_402_300_799, 999_999_999), (253_402_300_799, 999_999_999)),
    ],
)
def test_truncate_leaves_no_fraction_of_a_second_unless_the_time_means_never(before, after):
    message = message_class(WELL_KNOWN)
    start = message(at=dict(zip(("seconds", "nanos"), before, strict=True)))
    cut = message.FromString(mask(WELL_KNOWN, "at truncate to=year")(start.SerializeToString()))
    assert (cut.at.seconds, cut.at.nanos) == after


def test_proto2_groups_extensions_and_required_fields():
    text = """syntax = "proto2";
    message R { required string id = 1; optional group Home = 2 { optional string line = 3; } extensions 100 to 110; }
    extend R { optional string nick = 100; }"""
    message = message_class(text)
    nick = message.DESCRIPTOR.file.extensions_by_name["nick"]
    start = message(id="a", home={"line": "b"})
    start.Extensions[nick] = "c"
    result = message.FromString(mask(text, "** redact")(start.SerializeToString()))
    assert (result.id, result.home.line, result.Extensions[nick]) == ("***",) * 3
    assert reason_of(mask(text, "id drop"), start.SerializeToString()) == "wrong-type"


@pytest.mark.parametrize("text", ["message {", 'import "missing.proto"; message A {}', 'syntax = "proto3";'])
def test_bad_schemas(text, capfd):
    with pytest.raises(SchemaError) as refused:
        codec_for(Schema("PROTOBUF", text))
    assert tempfile.gettempdir() not in str(refused.value)
    assert capfd.readouterr().err == ""


def test_confluents_options_without_their_import_as_kafka_connect_writes_them():
    text = """syntax = "proto3"; message Value {
      int32 age = 1 [(confluent.field_meta) = { params: [{ key: "connect.type", value: "int16" }] }];
      string email = 2 [(confluent.field_meta) = { tags: ["PII"] }]; } // the end"""
    assert mask(text, "@tag.PII redact")(b"\x08\x07\x12\x03ann") == b"\x08\x07\x12\x03***"
    with pytest.raises(SchemaError, match=r"line 2.*confluent\.no_such"):
        mask(text.replace("field_meta", "no_such"), "email redact")
