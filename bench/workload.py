"""The benchmark's records: a nested Avro order of about 450 bytes, from a fixed seed."""

import io
import json
import random

import fastavro


def _record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


SCHEMA = _record(
    "Order",
    order_id="string",
    created_at={"type": "long", "logicalType": "timestamp-millis"},
    status={"type": "enum", "name": "Status", "symbols": ["NEW", "PAID", "SHIPPED"]},
    customer=_record("Customer", id="long", name="string", email="string", phone=["null", "string"]),
    shipping=_record("Address", street="string", city="string", postcode="string", country="string"),
    items={"type": "array", "items": _record("Item", sku="string", title="string", quantity="int", price="double")},
    attributes={"type": "map", "values": "string"},
    total="double",
    note=["null", "string"],
)
RULES = "*:customer.email hash\n*:customer.name hash\n*:shipping.street redact\n"
_WORDS = "amber birch cedar delta ember fjord grove heath inlet juniper kelp larch maple north olive pine".split()  # noqa: SIM905


def orders(count):
    draw = random.Random(2026)

    def words(number):
        return " ".join(draw.choices(_WORDS, k=number))

    for number in range(count):
        customer = draw.randrange(10**7)
        yield {
            "order_id": f"{draw.getrandbits(128):032x}",
            "created_at": 1_790_000_000_000 + number * 37,
            "status": draw.choice(["NEW", "PAID", "SHIPPED"]),
            "customer": {
                "id": customer,
                "name": words(2).title(),
                "email": f"{words(2).replace(' ', '.')}{customer}@example.org",
                "phone": draw.choice([None, f"+1415555{draw.randrange(10**4):04}"]),
            },
            "shipping": {
                "street": f"{draw.randrange(999)} {words(2).title()} Street",
                "city": words(2).title(),
                "postcode": f"{draw.randrange(10**5):05}",
                "country": "US",
            },
            "items": [
                {
                    "sku": f"SKU-{draw.randrange(10**8):08}",
                    "title": words(7),
                    "quantity": draw.randint(1, 5),
                    "price": draw.randrange(10**4) / 100,
                }
                for _ in range(draw.randint(2, 4))
            ],
            "attributes": {"channel": words(1), "campaign": words(2), "session": f"{draw.getrandbits(96):024x}"},
            "total": draw.randrange(10**5) / 100,
            "note": draw.choice([None, words(11)]),
        }


def encoded(count):
    """Key and Avro body of each order."""
    parsed = fastavro.parse_schema(json.loads(json.dumps(SCHEMA)))
    for order in orders(count):
        stream = io.BytesIO()
        fastavro.schemaless_writer(stream, parsed, order)
        yield order["order_id"].encode(), stream.getvalue()
