"""At a limit a value is masked, and just past it refused. The others are tried beside the code that they guard."""

import pytest

from kclone.limits import MAX_NAME_LENGTH, MAX_SCHEMA_NODES
from kclone.masking.formats.codecs import codec_for
from kclone.masking.formats.varint import write_long
from kclone.model.schemas import SchemaError
from tests.support import person, wire
from tests.support.masking import Masked, reason_of, schema_of


@pytest.mark.parametrize("kind", person.SOURCES)
def test_the_length_of_a_name_that_rules_must_match(kind):
    def body(length):
        return person.encode(kind, person.PERSON | {"attrs": {"x" * length: "secret"}})

    mask = Masked(schema_of(kind, person.SOURCES[kind]), "attrs.x* redact")
    assert b"secret" not in mask(body(MAX_NAME_LENGTH))
    assert reason_of(mask, body(MAX_NAME_LENGTH + 1)) == "over-limit"


def test_the_nesting_of_protobuf():
    def chain(levels):
        body = b"\x0a\x06secret"
        for _ in range(levels):
            body = b"\x12" + write_long(len(body) // 2 if len(body) % 2 == 0 else -(len(body) + 1) // 2) + body
        return body

    mask = Masked(schema_of("PROTOBUF", 'syntax = "proto3"; message A { string s = 1; A a = 2; }'), "**.s redact")
    assert b"secret" not in mask(chain(100))
    with pytest.raises(Exception, match="Error parsing"):
        mask(chain(101))


@pytest.mark.slow
def test_the_fields_of_a_json_schema():
    def schema(fields):
        return schema_of("JSON", wire.json_object(**{f"f{number}": "string" for number in range(fields)}))

    assert len(codec_for(schema(MAX_SCHEMA_NODES - 1)).root.alternatives[0].fields) == MAX_SCHEMA_NODES - 1
    with pytest.raises(SchemaError, match="more than 200,000 fields"):
        codec_for(schema(MAX_SCHEMA_NODES + 1))
