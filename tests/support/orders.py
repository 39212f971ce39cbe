"""Orders with distinct, lifelike people, and with kept fields that could pass for personal data and are not."""

import functools
import io
import itertools
import json
import random

import fastavro

from kclone.maskers.finders.words import name_lists
from tests.support.wire import array, avro_map, json_object, logical, message_class, record

AVRO = record(
    "Order",
    order_id="string",
    created_at=logical("long", "timestamp-millis"),
    customer=record("Customer", id="long", name="string", email="string", phone=["null", "string"]),
    shipping=record("Address", street="string", postcode="string", country="string"),
    serial="string",
    checksum="string",
    client="string",
    note=["null", "string"],
    items=array(record("Item", sku="string", title="string", quantity="int", price="double")),
    attributes=avro_map("string"),
    total="double",
)
JSON = json_object(
    order_id="string",
    created_at="integer",
    customer=json_object(id="integer", name="string", email="string", phone=["null", "string"]),
    shipping=json_object(street="string", postcode="string", country="string"),
    **{"serial": "string", "checksum": "string", "client": "string", "note": ["null", "string"]},
    items={"type": "array", "items": json_object(sku="string", title="string", quantity="integer", price="number")},
    attributes={"type": "object", "additionalProperties": {"type": "string"}},
    total="number",
)
PROTOBUF = """syntax = "proto3";
message Order {
  string order_id = 1; int64 created_at = 2; Customer customer = 3; Address shipping = 4; string serial = 5;
  string checksum = 6; string client = 7; optional string note = 8; repeated Item items = 9;
  map<string, string> attributes = 10; double total = 11;
}
message Customer { int64 id = 1; string name = 2; string email = 3; optional string phone = 4; }
message Address { string street = 1; string postcode = 2; string country = 3; }
message Item { string sku = 1; string title = 2; int32 quantity = 3; double price = 4; }"""
SCHEMAS = {"AVRO": AVRO, "JSON": JSON, "PROTOBUF": PROTOBUF}
RULES = {
    "customer.id": "permute",
    "customer.name": "fake kind=name",
    "customer.email": "fake kind=email",
    "customer.phone": "fake kind=phone",
    "shipping.street": "fake kind=street",
    "shipping.postcode": "fake kind=postcode",
    # A keep on a pattern is no review, so the detectors watch these fields.
    "*e": "keep",
}
DESIGNERS = 20  # the first customers, whose names also stand in product titles
_WORDS = "amber birch cedar delta ember fjord grove heath inlet juniper kelp larch maple north olive pine".split()  # noqa: SIM905
_THINGS = ("lamp", "rug", "kettle", "curtains", "chair", "mug", "blanket", "shelf")
_CHANNELS = ("web", "app", "store", "phone")


@functools.cache
def _names():
    lists = name_lists()
    unusual = lists.also_words | lists.also_english | {*_WORDS, *_THINGS}
    return [
        [it.title() for it in sorted(names - unusual) if it.isascii() and len(it) > 3]
        for names in (lists.first, lists.last)
    ]


def name_of(number):
    first, last = _names()
    mixed = number * 2_654_435_761 % (len(first) * len(last))
    return f"{first[mixed % len(first)]} {last[mixed // len(first)]}"


@functools.cache
def _catalogue():
    draw = random.Random(7)
    titles = [f"{' '.join(draw.choices(_WORDS, k=4))} {draw.choice(_THINGS)}" for _ in range(5000)]
    titles += (f"{name_of(number)} {thing}" for number in range(DESIGNERS) for thing in _THINGS * 6)
    return [
        {"sku": f"SKU-{draw.randrange(10**8):08}", "title": it, "price": draw.randrange(10**4) / 100} for it in titles
    ]


def head_of(number, draw):
    """The fields that differ in every order."""
    name, below = name_of(number), draw.randrange
    return {
        "order_id": f"{draw.getrandbits(128):032x}",
        "created_at": 1_790_000_000_000 + number * 37,
        "customer": {
            "id": 100_000 + below(10**7),
            "name": name,
            "email": f"{name.lower().replace(' ', '.')}{number}@example.org",
            "phone": f"+1 {below(201, 990)} {below(200, 1000)} {below(10**4):04}" if number % 2 else None,
        },
        "shipping": {
            "street": f"{below(1, 999)} {name_of(~number).split()[1]} Street",
            "postcode": f"{below(10**5):05}",
            "country": "US",
        },
        "serial": str(below(10**15, 10**16)),
        "checksum": f"{draw.getrandbits(96):024x}",
        "client": f"{below(1, 9)}.{below(20)}.{below(9)}.{below(99)}",
        "note": f"Leave at {draw.choice(_WORDS)} gate, parcel {below(10**9)}" if number % 3 else None,
    }


def tail_of(draw):
    items = [draw.choice(_catalogue()) | {"quantity": draw.randint(1, 5)} for _ in range(draw.randint(2, 4))]
    attributes = {"channel": draw.choice(_CHANNELS), "campaign": " ".join(draw.choices(_WORDS, k=2))}
    return {
        "items": items,
        "attributes": attributes,
        "total": round(sum(it["price"] * it["quantity"] for it in items), 2),
    }


def order(number, draw):
    return head_of(number, draw) | tail_of(draw)


@functools.cache
def _avro_schema(start, end):
    return fastavro.parse_schema(AVRO | {"fields": AVRO["fields"][start:end]})


def encode(kind, value, start=0, end=None):
    """After the schema's id. `start` and `end` choose some of the fields."""
    if kind == "PROTOBUF":
        return b"\0" * (not start) + message_class(PROTOBUF)(**value).SerializeToString()
    if kind != "AVRO":
        text = json.dumps(value, separators=(",", ":"))
        return (f",{text[1:]}" if start else text[:-1] if end else text).encode()
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, _avro_schema(start, end), value)
    return stream.getvalue()


def bodies(kind, count):
    """Each has a person of its own. Their items repeat after 50,000, which makes them quick to draw."""
    draw = random.Random(2026)
    tails = itertools.cycle([encode(kind, tail_of(draw), 8) for _ in range(min(count, 50_000))])
    return (encode(kind, head_of(number, draw), 0, 8) + next(tails) for number in range(count))


def decode(kind, body):
    if kind == "PROTOBUF":
        return _as_dict(message_class(PROTOBUF).FromString(body[1:]))
    return fastavro.schemaless_reader(io.BytesIO(body), _avro_schema(0, None)) if kind == "AVRO" else json.loads(body)


def _as_dict(message):
    def plain(field, value):
        if not field.message_type:
            return value
        return (
            dict(value)
            if field.name == "attributes"
            else [*map(_as_dict, value)]
            if field.is_repeated
            else _as_dict(value)
        )

    return {field.name: plain(field, value) for field, value in message.ListFields()}
