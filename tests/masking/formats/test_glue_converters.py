"""The schemas that Glue's converters for Kafka Connect register."""

import json

from tests.support.connect import DATE, VARIABLE, unscaled
from tests.support.masking import Masked, schema_of
from tests.support.wire import json_object, message_class, to_json

WITH_DECIMAL = """syntax = "proto3";
import "additionalTypes/decimal.proto";
import "metadata/metadata.proto";
message R {
  string email = 1;
  additionalTypes.Decimal pay = 2 [(metadata.metadata_key) = "connect.decimal.scale", (metadata.metadata_value) = "2"];
}"""
SAME_BYTES = """syntax = "proto3";
message R { string email = 1; Pay pay = 2; }
message Pay { int64 units = 1; int32 fraction = 2; uint32 precision = 3; int32 scale = 4; }"""


def test_json_schema_names_a_logical_type_in_connect_name():
    born = {"oneOf": [{"type": "null"}, {"type": "integer", "connect.type": "int32", "connect.name": DATE}]}
    pay = json_object(scale="integer", value={"type": "string", "connect.type": "bytes"}) | {"connect.name": VARIABLE}
    mask = Masked(schema_of("JSON", json_object(born=born, pay=pay)), "born truncate to=year; pay round step=100")
    masked = json.loads(mask(to_json({"born": 400, "pay": {"scale": 0, "value": unscaled(5234)}})))
    assert masked == {"born": 365, "pay": {"scale": 0, "value": unscaled(5200)}}


def test_protobuf_imports_its_own_files_with_no_reference():
    message = message_class(SAME_BYTES, "R")
    mask = Masked(schema_of("PROTOBUF", WITH_DECIMAL), "email redact; pay.units round step=100; pay.fraction blank")
    original = message(email="ann@example.org", pay={"units": 5234, "fraction": 5, "precision": 6, "scale": 2})
    masked = message.FromString(mask(original.SerializeToString()))
    assert masked == message(email="***", pay={"units": 5200, "precision": 6, "scale": 2})


def test_a_reference_of_the_same_name_comes_first():
    own = schema_of("PROTOBUF", 'syntax = "proto3"; package metadata; message Author { string email = 1; }')
    text = 'syntax = "proto3"; import "metadata/metadata.proto"; message R { metadata.Author by = 1; }'
    mask = Masked(schema_of("PROTOBUF", text, {"metadata/metadata.proto": own}), "by.email redact with=x")
    assert mask(b"\n\5\n\3Ann") == b"\n\3\n\1x"
