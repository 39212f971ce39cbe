"""A schema in each format with every kind of field, seeded values and rules for it, and ways to damage a payload."""

import json
import re
from decimal import Decimal

from tests.support import wire
from tests.support.wire import array, avro_map, json_object, logical, record

TEXTS = (
    *("", "a", "ab", "abc", "Ann Archer", "ANN@Example.org", "0", "007", "-0", "+42", "-9223372036854775809", "1" * 25),
    *("Straße 5", "İstanbul", "名前", "😀 x", 'q"\\\n\t\x01\x7f', "x" * 130, "y" * 20_000, "***", "10.1.2.3", "::1"),
    *("__debezium_unavailable_value", "4111111111111111", '{"a": "b", "n": 5}', "2020-02-29", "Call +44 20 7946 0958"),
    *(
        "ALFKI",
        "3f2a8c1e-5b7d-4e9f-a6c0-1d2e3f4a5b6c",
        "DEADBEEF01",
        "aB3" * 13,
        "f" * 64,
        "z" * 55,
        "São 12",
        "-",
        "1-2",
    ),
    *(
        "1990-04-12T10:11:12.5+02:00",
        "2001-02-03Z",
        "9999-12-31",
        "2021-02-30",
        "1901-01-01 7",
        "2098-12-31[Europe/Rome]",
    ),
    *(
        "DE",
        "gb",
        "España",
        "pt_BR",
        "France",
        "IT",
        "NL",
        "/customers/4711?x=1",
        "id=77,k=AB",
        "378282246310005",
        "35",
    ),
    *("leave it at the door", "Ask for ann archer, or abc. Thanks", '[{"a": "x y", "n": 1.50}]', "RED"),
)
URLS = (
    *(
        "https://shop.test/a?x=ann%40example.org&y=1#top",
        "/p?y=Ann+Archer&z=&x=1",
        "http://h/?x&&x=2&y=%zz%e9&",
        "/?",
        "/#?x=1",
    ),
    *("/p?%78=a%20b&y+z=c=d", "/p?x=1&amp;y=2", "x=1&y=2", "ftp://h/?x=1", "/p?x=é", "/p?y=%C3%A9~._-*&x=a+b%2Bc"),
)
TEXTS += URLS
TEXT_ACTIONS = (
    *(
        "hash",
        "hash prefix=é_ length=7",
        "hash case=ignore",
        "hmac",
        "redact",
        'redact with=""',
        "drop",
        "blank",
        "keep",
    ),
    *("mask", "mask upper=keep other=é", "partial", "partial first=2 last=1", "permute", "hash except=a,0", "scrub"),
    *("digest algo=md5", "redact if=card", "fake kind=name case=ignore", "hash from=a,n", "hash into=more"),
    *(f"fake kind={kind}" for kind in ("email", "first_name", "last_name", "phone", "street", "city", "postcode")),
    *(f"fake kind={kind}" for kind in ("company", "ip", "iban", "card", "uuid", "test_card", "text", "region", "ssn")),
    *(
        "permute alphabet=hex",
        "permute within=int16",
        "scrub find=all",
        "scrub find=masked with=?",
        "fake kind=text max=9",
    ),
    *(
        f"fake kind={kind} per=n country=b"
        for kind in ("email", "name", "phone", "street", "postcode", "company", "iban")
    ),
    *(f"fake kind={kind} country=a" for kind in ("email", "first_name", "last_name", "city", "region", "iban")),
    *(
        "fake kind=name per=colour",
        "fake kind=city per=inner.n country=BR",
        "fake kind=name per=@key.a",
        "fake kind=name per=one",
        "fake kind=name per=wrapped",
        "fake kind=email per=boxed",
    ),
    *(f"fake kind=email max={most}" for most in (7, 15, 22, 25, 31)),
    *(
        "fake kind=postcode country=GB max=6",
        "fake kind=street max=11",
        "fake kind=phone max=11",
        "fake kind=city per=real",
    ),
    *("shift days=400", "shift days=9 per=b", "shift by=-3d unit=s", "truncate to=year", "truncate to=day unit=days"),
    *(
        'permute part="[0-9]+"',
        'hash part="^/c[a-z]+/|id=([0-9]+)|k=([A-Z]*)" except=77',
        'fake kind=name per=n part="\\w*"',
    ),
)
NUMBER_ACTIONS = (
    *("permute", "permute within=int16", "blank", "drop", "noise percent=10", "noise percent=9.75 per=a"),
    *("noise percent=100 per=value", "round step=10", "round step=0.25", "shift days=30 unit=ms per=small"),
    *("truncate to=month unit=s", "truncate to=year unit=days"),
)
CONDITIONS = (
    *(
        "flag=true",
        "colour!=RED",
        "a=ab,0,RED",
        "b=null",
        "n>0",
        "small<=0",
        "real>=1.5",
        "real!=0",
        "inner.flag=false",
    ),
    *("../flag=true", "../../colour=BLUE", "one=7", "list=a", "texts.ab=a", "when>1970-01-05", "a>5", "b!=null"),
    *("wrapped=a,0", "boxed<=0"),
)
TEXT_PATHS = (
    *("a", "b", "list", "texts.*", "texts.ab", "texts.a*", "texts.@key", "inner.a", "inners.a", "named.*.a", "**.a"),
    *("named.a.b", r"/(^|\.)b$/", "inner.inner.list", "b.@json.a", "wrapped", "by_number.*", "loose.**", "one"),
    *("@key", "@key.a", "@header.who", "a.@query.x", "list.@query.*"),
)
NUMBER_PATHS = ("n", "small", "numbers", "**.n", "inner.n", "unsigned", "signed", "fixed", "other", "real", "@key.n")
NUMBER_PATHS += ("money", "cents", "boxed", "single", "@key")
WHOLE_PATHS = (
    "inner",
    "inners",
    "list",
    "texts",
    "named",
    "flag",
    "colour",
    "raw",
    "when",
    "loose",
    "real",
    "inner.**",
)


def draw_rules(draw):
    kinds = [(TEXT_PATHS, TEXT_ACTIONS)] * 4 + [(NUMBER_PATHS, NUMBER_ACTIONS)] * 2
    kinds += [(WHOLE_PATHS, ("drop", "blank", "keep")), (("when",), ("shift days=9", "truncate to=month"))]
    rules = [f"{draw.choice(paths)} {draw.choice(actions)}" for paths, actions in draw.sample(kinds, 3)]
    if draw.random() < 0.3 and "@" not in rules[0] and "into=" not in rules[0]:
        rules[0] += f' when="{draw.choice(CONDITIONS)}"'
    return ";".join(re.sub(r"(@\S+ hash) (from|into)=.*", r"\1", rule) for rule in rules)  # those need siblings


def draw_value(draw, depth=2):
    def text():
        return draw.choice(TEXTS) if draw.random() < 0.5 else str(draw.randrange(10 ** draw.randint(1, 20)))

    def number(bits=63):
        return draw.choice([1, -1]) * draw.choice([0, 2**bits - 1, *[draw.getrandbits(draw.randint(1, bits))] * 6])

    def several(make):
        return [make() for _ in range(draw.choice([0, 1, 1, 3]))]

    def inner():
        return draw_value(draw, depth - 1)

    return {
        "a": text(),
        "b": draw.choice([None, text()]),
        "n": number(),
        "small": number(31),
        "real": draw.choice([0.0, -0.0, 1.5, 1e300, 52000.0, 1e-7, round(draw.uniform(-200, 200), draw.randrange(17))]),
        "flag": draw.random() < 0.5,
        "colour": draw.choice(["RED", "BLUE"]),
        "list": several(text),
        "numbers": several(number),
        "texts": {name[:50]: text() for name in several(text)},
        "inner": inner() if depth and draw.random() < 0.6 else None,
        "inners": several(inner) if depth else [],
        "named": {draw.choice("abc"): inner()} if depth else {},
        "when": abs(number(31)),
        "one": draw.choice([text(), number()]),
    }


AVRO = record(
    "All",
    a="string",
    b=["null", "string"],
    n="long",
    small="int",
    real="double",
    flag="boolean",
    colour={"type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"]},
    list=array("string"),
    numbers=array("long"),
    texts=avro_map("string"),
    inner=["All", "null"],
    inners=array("All"),
    named=avro_map("All"),
    when=logical("long", "timestamp-millis"),
    one=["long", "string", "null"],
    raw=["bytes", {"type": "fixed", "name": "Four", "size": 4}, "null"],
    loose=array("null"),
    single="float",
    money=["null", logical("bytes", "decimal", precision=19, scale=2)],
    cents={"type": "fixed", "name": "Cents", "size": 5, "logicalType": "decimal", "precision": 11, "scale": 0},
)
JSON = json_object(
    a="string",
    b=["null", "string"],
    n="integer",
    small={"type": "integer", "minimum": -(2**31)},
    real="number",
    flag="boolean",
    colour={"enum": ["RED", "BLUE"]},
    list={"type": "array", "items": {"type": "string"}},
    numbers={"type": "array", "items": {"type": "integer"}},
    texts={"type": "object", "additionalProperties": {"type": "string"}},
    inner={"oneOf": [{"type": "null"}, {"$ref": "#"}]},
    inners={"type": "array", "items": {"$ref": "#"}},
    named={"type": "object", "additionalProperties": {"$ref": "#"}},
    one=["string", "integer"],
)
PROTOBUF = """syntax = "proto3";
import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
message All {
  string a = 1; optional string b = 2; int64 n = 3; int32 small = 4; double real = 5; bool flag = 6; Colour colour = 7;
  repeated string list = 8; repeated int64 numbers = 9; map<string, string> texts = 10; All inner = 40;
  repeated All inners = 11; map<string, All> named = 12; google.protobuf.Timestamp when = 13;
  oneof choice { string one = 14; int64 other = 2000; }
  bytes raw = 15; optional uint64 unsigned = 16; sint32 signed = 17; sfixed64 fixed = 18;
  google.protobuf.Struct loose = 19;
  google.protobuf.StringValue wrapped = 20; map<sint32, string> by_number = 21;
  google.protobuf.Int64Value boxed = 22; float single = 24; google.protobuf.DoubleValue money = 23;
}
enum Colour { RED = 0; BLUE = 1; }"""
SCHEMAS = {"AVRO": AVRO, "JSON": JSON, "PROTOBUF": PROTOBUF}


def _completed(value, more):
    inner = {"inner": value["inner"] and _completed(value["inner"], more)}
    inners = {"inners": [_completed(item, more) for item in value["inners"]]}
    named = {"named": {name: _completed(item, more) for name, item in value["named"].items()}}
    return value | inner | inners | named | more(value)


def _for_avro(value):
    return {
        **{"raw": value["a"].encode()[:5], "loose": [None] * (value["n"] == 1)},
        **{"money": Decimal(value["n"]).scaleb(-2) if value["flag"] else None, "cents": Decimal(value["small"] * 46)},
        "single": value["small"] / 7,
    }


def _for_protobuf(value):
    is_text, small = isinstance(value["one"], str), value["small"]
    return {
        **{"one": value["one"] if is_text else None, "other": None if is_text else value["one"]},
        **{
            "when": {"seconds": value["when"], "nanos": abs(small) % 3},
            "raw": value["a"].encode()[:3],
            "unsigned": abs(value["n"]) * 2,
        },
        **{"signed": small, "fixed": small, "loose": {"a": value["a"], "n": [1, None]} if value["flag"] else None},
        "single": small / 7,
        "wrapped": None if value["b"] is None else {"value": value["b"]},
        **{"boxed": {"value": value["n"]} if value["flag"] else None, "money": {"value": value["real"]}},
        "by_number": {small: "a", 3: "b", -3: "c"} if small % 31 == 5 else {},
    }


def _in_sized_blocks(texts):
    """As Go's Avro libraries write a list."""
    items = [wire.to_avro("string", text) for text in texts]
    return b"".join(wire.to_avro("long", -1) + wire.to_avro("long", len(item)) + item for item in items) + b"\0"


def encode(kind, value, draw):
    """In one of the ways in which different writers would."""
    if kind == "JSON":
        spacing = draw.choice([{"separators": (",", ":")}, {}, {"indent": 1}])
        value = value | {"loose": {"a": value["a"], "n": [value["n"] * 7**9, None, 1e-7]}}
        return json.dumps(value, ensure_ascii=draw.random() < 0.5, **spacing).encode()
    if kind == "AVRO":
        value = _completed(value, _for_avro)
        body, usual = wire.to_avro(AVRO, value), wire.to_avro(array("string"), value["list"])
        return body.replace(usual, _in_sized_blocks(value["list"]), 1) if len(usual) > 9 and value["flag"] else body
    message, members = wire.message_class(PROTOBUF), _completed(value, _for_protobuf)
    if draw.random() < 0.5:
        return b"\0" + message(**members).SerializeToString()
    fields = [message(**{name: inner}).SerializeToString() for name, inner in members.items()]
    return b"\0" + b"".join(draw.sample(fields, len(fields)))


def damaged(payload, draw):
    at = min(draw.randrange(len(payload)), draw.randrange(len(payload)), draw.choice([40, 200, len(payload)]))
    odd = draw.choice(
        [b"\0", b"\x80\0", b"\xff" * 9 + b"\1", b"\\ud83d", b'"a":1,', b"\x08\0", b"-0", b".0", b" ", b"\xff"]
    )
    changes = (
        b"",
        draw.randbytes(1),
        bytes([payload[at] ^ 1]),
        bytes([payload[at] | 128, 0]),
        odd + payload[at : at + 1],
    )
    wholes = (payload[:at], payload + odd, payload + payload[6:])
    return draw.choice([*wholes, *(payload[:at] + change + payload[at + 1 :] for change in changes * 2)])
