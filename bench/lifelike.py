"""The records of the default run's benchmark. Each has a person of its own."""

import functools
import io
import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from urllib.parse import urlencode

import fastavro

from tests.support import connect, orders
from tests.support.wire import logical, record, to_avro

_COUNTRIES = ("US", "US", "GB", "DE", "FR", "ES", "IT", "NL", "BR", "PL")
# Two notes in ten have something personal in them.
_NOTES = (
    *(
        "Leave it at the back door",
        "Please ring twice",
        "No signature needed, thanks",
        "Gift, so no invoice in the box",
    ),
    *("Gate code is {code}", "Deliver after 6pm on weekdays", "Second floor, on the left", "Bitte nicht klingeln"),
    *("Ask for {name} at the desk", "Call {phone} if nobody is in"),
)
_COLUMNS = {
    **{
        "id": "int64",
        "name": "string",
        "email": "string",
        "phone": "string?",
        "street": "string",
        "postcode": "string",
    },
    **{"country": "string", "birth_date": connect.DATE, "note": "string?", "created_at": connect.MICROS},
}
_SOURCE = {"version": "3.1.3.Final", "connector": "postgresql", "name": "shop", "db": "shop", "table": "customers"}


@dataclass(frozen=True)
class Lifelike:
    title: str
    kind: str | None  # None has no schema
    schema: object
    bodies: Callable
    # What the workload with `scrub` puts above scan's rules.
    more_rules: tuple = ()
    key_schema: object = None
    key_of: Callable = field(default=lambda number: b"%d" % (100_000 + number))


def row(number, draw):
    head = orders.head_of(number, draw)
    person, phone = head["customer"], f"+1 415 {draw.randrange(200, 1000)} {draw.randrange(10**4):04}"
    note = draw.choice(_NOTES).format(code=draw.randrange(1000, 10**4), name=person["name"], phone=phone)
    more = {"id": 100_000 + number, "country": draw.choice(_COUNTRIES), "note": note if number % 2 else None}
    times = {"birth_date": draw.randrange(-9000, 12_000), "created_at": head["created_at"] * 1000}
    return person | head["shipping"] | more | times


def order_bodies(kind, count):
    """Their items repeat after 50,000, which makes them quick to draw."""
    draw = random.Random(2026)
    tails = [orders.encode(kind, orders.tail_of(draw), 8) for _ in range(min(count, 50_000))]
    for number in range(count):
        head, person = orders.head_of(number, draw), row(number, draw)
        head["shipping"]["country"], head["note"] = person["country"], person["note"]
        yield orders.encode(kind, head, 0, 8) + tails[number % len(tails)]


def _avro_column(kind):
    if kind.startswith("io."):
        return {"type": "int" if kind == connect.DATE else "long", "connect.name": kind}
    return {"int64": "long", "string?": ["null", "string"]}.get(kind, kind)


def _connect_column(kind):
    if kind.startswith("io."):
        return connect.typed("int32" if kind == connect.DATE else "int64", kind)
    return connect.typed(kind.rstrip("?"), optional=kind.endswith("?"))


_AVRO_EVENT = record(
    "Envelope",
    before=["null", record("Value", **{name: _avro_column(kind) for name, kind in _COLUMNS.items()})],
    after=["null", "Value"],
    source=record("Source", **dict.fromkeys(_SOURCE, "string"), ts_ms="long", txId="long", lsn="long"),
    op="string",
    ts_ms="long",
)
_ROW = connect.struct("Value", True, **{name: _connect_column(kind) for name, kind in _COLUMNS.items()})
_POSITION = dict.fromkeys(("ts_ms", "txId", "lsn"), "int64")
_CONNECT_EVENT = connect.struct(
    "Envelope",
    before=_ROW,
    after=_ROW,
    source=connect.struct(**dict.fromkeys(_SOURCE, "string"), **_POSITION),
    op="string",
    ts_ms="int64",
)


def _events(count):
    """One in four is an update, which has the row twice."""
    draw = random.Random(2026)
    for number in range(count):
        after, time = row(number, draw), 1_790_000_000_000 + number * 37
        source = _SOURCE | {"ts_ms": time, "txId": 700 + number, "lsn": 24_000_000 + number * 312}
        before = None if number % 4 else after | {"note": None}
        yield {"before": before, "after": after, "source": source, "op": "u" if before else "c", "ts_ms": time}


def _avro_events(count):
    schema = fastavro.parse_schema(_AVRO_EVENT)
    for event in _events(count):
        fastavro.schemaless_writer(stream := io.BytesIO(), schema, event)
        yield stream.getvalue()


_ACCOUNT = record(
    "Account",
    **{"customer_id": "long", "name": "string", "email": "string", "birth_date": logical("int", "date")},
    **{"balance": logical("bytes", "decimal", precision=12, scale=2), "page_url": "string"},
)


def _accounts(count):
    draw, schema = random.Random(2026), fastavro.parse_schema(_ACCOUNT)
    for number in range(count):
        person, balance = row(number, draw), Decimal(draw.randrange(500_000)).scaleb(-2)
        url = f"https://shop.example.com/help?{urlencode({'email': person['email'], 'lang': 'en'})}"
        account = person | {"customer_id": person["id"], "balance": balance, "page_url": url}
        fastavro.schemaless_writer(stream := io.BytesIO(), schema, account)
        yield stream.getvalue()


def _compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def _json_events(start, count):
    return (b"%b%b}" % (start, _compact(event)) for event in _events(count))


def _more_rules(note, email, place):
    return f"{note} scrub find=all", f'{email} hash when="{place}country=DE,FR"', f"{email} fake kind=email per=id"


_ENVELOPE = b'{"schema":%b,"payload":' % _compact(_CONNECT_EVENT)
# As long as the envelope. Its schema is one text here, which scan's rules must leave alone.
_PLAIN = b'{"schema":"%b","content":' % _compact(_CONNECT_EVENT).replace(b'"', b"'")[2:]
WORKLOADS = {
    **{
        kind.lower(): Lifelike(
            f"{title} orders",
            kind,
            orders.SCHEMAS[kind],
            functools.partial(order_bodies, kind),
            _more_rules("note", "customer.email", "../shipping."),
        )
        for kind, title in (("AVRO", "Avro"), ("JSON", "JSON Schema"), ("PROTOBUF", "Protobuf"))
    },
    "debezium": Lifelike(
        "Debezium's Avro",
        "AVRO",
        _AVRO_EVENT,
        _avro_events,
        _more_rules("{before,after}.note", "{before,after}.email", ""),
        record("Key", id="long"),
        lambda number: to_avro("long", 100_000 + number),
    ),
    "accounts": Lifelike(
        "Avro with a decimal, a URL and a long key",
        "AVRO",
        _ACCOUNT,
        _accounts,
        key_of=lambda number: (100_000 + number).to_bytes(8),
    ),
    "envelope": Lifelike("Connect's envelope", None, None, functools.partial(_json_events, _ENVELOPE)),
    "plain": Lifelike("Plain JSON of that size", None, None, functools.partial(_json_events, _PLAIN)),
}
