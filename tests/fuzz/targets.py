"""Each target is a function that raises only on a fault, and the inputs to start from."""

import contextlib
import json
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from kclone.errors import Rejected, UsageError
from kclone.masking.formats import framing
from kclone.masking.formats.codecs import codec_for
from kclone.masking.formats.varint import write_long
from kclone.masking.framings.apicurio import ApicurioFraming, ApicurioSettings
from kclone.masking.framings.bare import BareFraming
from kclone.masking.framings.glue import GlueFraming
from kclone.masking.framings.reframer import Codecs
from kclone.masking.rules.parse import parse_rules
from kclone.model.records import Part
from kclone.model.schemas import Bare, SchemaFile
from tests.support import person, wire
from tests.support.masking import Masked, schema_of
from tests.support.wire import array, avro_map, logical, record

REFUSALS = (Rejected, ValueError, IndexError, RecursionError, struct.error)  # each rejects its record


def rules(data):
    """A file is refused with a message, or prints as one that means the same."""
    try:
        parsed = parse_rules(data.decode(errors="replace"), "rules.txt")
    except UsageError:
        return
    again = parse_rules("\n".join(rule.text for rule in parsed), "printed")
    assert [_meaning(rule) for rule in again] == [_meaning(rule) for rule in parsed]


def _meaning(rule):
    return rule.topic, rule.path.text, rule.path.segments, rule.masker, rule.options, rule.condition, rule.into


_NESTED = "message A { map<string, B> m = 1; message B { message C {} } message D {} } message E { A a = 1; }"
_PROTOBUF = codec_for(schema_of("PROTOBUF", f'syntax = "proto3"; {_NESTED}'))


def frames(data):
    """An id is written back as it was read, and message indexes name a message or are refused."""
    assert framing.why_unreadable(data).code
    if found := framing.read_id(data):
        assert framing.write_id(found[0]) == data[: found[1]]
        with contextlib.suppress(Rejected):
            root, end = _PROTOBUF.locate(data, found[1])
            assert root.native.name in "ABCDE"
            assert found[1] < end <= len(data)


class _Vendor:
    """A Glue and an Apicurio registry with the same two schemas."""

    is_v3, side = False, "source"
    schemas = (schema_of("AVRO", record("R", a="string")), schema_of("PROTOBUF", f'syntax = "proto3"; {_NESTED}'))

    def schema(self, schema_id, subject):
        return self.schemas[schema_id - 1]

    def subjects_of(self, schema_id, subject):
        return [subject] * (schema_id == 1)

    def id_named(self, kind, number, subject):
        return number if number in (1, 2) else None

    def id_at(self, subject, group, artifact, version, content_hash):
        return {"1": 1, "2": 2}.get(version)

    def id_of_version(self, version):
        return self.id_named("", version.int, "")

    def version_of(self, schema_id):
        return UUID(int=schema_id)

    def number_of(self, kind, schema_id):
        return schema_id


_CODECS = Codecs(_Vendor(), "t-key")
_FILES = [
    SchemaFile("t", Part.KEY, n, replace(_Vendor.schemas[0], bare=Bare(header=header)))
    for n, header in ((1, b"\xc3\1" + bytes(8)), (2, b""))
]
_FRAMINGS = [
    *(GlueFraming(_CODECS, _Vendor(), compresses) for compresses in (False, True)),
    *(ApicurioFraming(_CODECS, Part.KEY, _Vendor(), ApicurioSettings("globalId", it)) for it in (False, True)),
    BareFraming(_FILES),
]
_HEADER_NAMES = [f"apicurio.key.{name}" for name in ("globalId", "encoding", "version", "msgType")]


def vendors(data):
    """No payload or header raises, and what is read comes back the same when it is written and read again."""
    payload, *values = data.split(b"|")
    for own in _FRAMINGS:
        if content := own.unframe(payload, list(zip(_HEADER_NAMES, values, strict=False))):
            # A key under another subject's schema counts as framed only if its body decodes.
            assert own.unframe(*own.frame(content, [])) in (content, None if content.schema_id == 2 else content)


_ODD = record(
    "Odd",
    email="string",
    nothing=array(array("null")),
    flags=avro_map(["null", "boolean", "float", {"type": "enum", "name": "E", "symbols": ["A", "B"]}]),
    price=logical("bytes", "decimal", precision=6, scale=2),
    day=logical("int", "date"),
    code={"type": "fixed", "name": "F", "size": 3},
    others=array(["Odd", "bytes"]),
)
_ODD_VALUE = {"email": "a", "nothing": [[None]], "flags": {"x": 1.0, "y": "A"}, "price": b"\1", "day": 3}
_ODD_VALUE |= {"code": b"abc", "others": []}
_PERSON_RULES = (
    "email hash; id permute; nick drop; attrs.@key hash; attrs.colour redact; items.gift_note blank; "
    "boss.**.email redact; payload.@json.iban mask; score noise percent=5; born shift days=3; tags redact if=card"
)
_ODD_RULES = "email hash; **.email redact; flags.@key hash; price noise percent=5; day shift days=2; code blank"


def _editing(kind, cases):
    masks = [(Masked(schema_of(kind, schema), text), Masked(schema_of(kind, schema), "")) for schema, text in cases]

    def target(data):
        """What is accepted, the independent decoder reads before and after, with only the named fields changed."""
        for mask, copy in masks:
            mask.actions.hits.clear()
            try:
                result = mask(data)
            except REFUSALS:
                continue
            before, after = (mask.codec.decode(mask.root, body) for body in (data, result))
            assert copy(data) == data or kind == "JSON"
            if isinstance(before, dict):
                assert not before.get("email") or after["email"] != before["email"]
                assert all(repr(before.get(name)) == repr(after.get(name)) for name in ("name", "home", "nothing"))

    return target


_SIZED_BLOCK = b"\2a" + write_long(-1) + write_long(2) + b"\2\0\0\0\2\1\6abc\0"
TARGETS = {
    "rules": (
        rules,
        [
            (Path(__file__).parents[2] / "rules.example.txt").read_bytes(),
            *(f"t:{rule.strip()}".encode() for rule in _PERSON_RULES.split(";")),
            b'*:/(^|\\.)ssn$/ mask upper=keep\nt:@header.a.b."c\\u{41}"[*] hash from=a,b into=c # d\nt:@tag.P keep',
            b't:a.email hash when="kind!=a,null"\nt:born shift by=90d when="at>=2026-01-01"',
            b"t:@timestamp shift by=to-now",
        ],
    ),
    "frames": (frames, [b"\0\0\0\0\7\0", b"\0\0\0\0\7\6\0\2\0", b"\1" + bytes(16) + b"\2\2", b"\3\0" + bytes(16)]),
    "vendors": (
        vendors,
        [
            b"\3\0" + (1).to_bytes(16) + b"\2a",
            b"\3\5" + (2).to_bytes(16) + zlib.compress(b"\1\n\0"),
            b"\0" + (2).to_bytes(8) + b"\3\n\1E\n\0",
            b"\0" + (1).to_bytes(4) + b"\2a",
            b'{"a": "b"}|' + (1).to_bytes(8) + b"|JSON",
            b"\n\0|||2|a.Outer$E",
            b"\xc3\1" + bytes(8) + b"\2a",
        ],
    ),
    "avro": (
        _editing("AVRO", [(person.AVRO, _PERSON_RULES), (_ODD, _ODD_RULES)]),
        [
            person.encode("AVRO", person.PERSON),
            wire.to_avro(_ODD, _ODD_VALUE | {"others": [_ODD_VALUE, b"x"]}),
            _SIZED_BLOCK,
        ],
    ),
    "json": (
        _editing("JSON", [(person.JSON, _PERSON_RULES)]),
        [json.dumps(person.PERSON).encode(), b'{"em\\u0061il": "a", "email": "b", "boss": {"boss": {"email": ""}}}'],
    ),
}
