"""Ways to hide personal data in one order."""

import json

from tests.support import orders
from tests.support.wire import frame

CARD, IBAN, STRANGER = "4539 1488 0343 6467", "GB33BUKB20201555555555", "zelda.quimby@elsewhere.example"
# By its path, how a place gets a text. Each changes a pair of an order and the other arguments of produce().
PLACES = {
    "note": lambda order, _, text: order.update(note=text),
    "items.title": lambda order, _, text: order["items"].append(order["items"][0] | {"title": text}),
    "attributes.campaign": lambda order, _, text: order["attributes"].update(campaign=text),
    "attributes.@key": lambda order, _, text: order["attributes"].update({f"#{text}": "x"}),
    "@key": lambda _, rest, text: rest.update(key=text),
    "@header.trace": lambda _, rest, text: rest.update(headers=[("trace", text)]),
    "@header.@key": lambda _, rest, text: rest.update(headers=[(text, "x")]),
}
_CONNECT_TYPES = {"long": "int64", "int": "int32"}


def connect_schema(avro):
    if isinstance(avro, list):
        return connect_schema(avro[1]) | {"optional": True}
    match avro:
        case {"type": "record"}:
            return {
                "type": "struct",
                "fields": [connect_schema(it["type"]) | {"field": it["name"]} for it in avro["fields"]],
            }
        case {"type": "array"}:
            return {"type": "array", "items": connect_schema(avro["items"])}
        case {"type": "map"}:
            return {"type": "map", "keys": {"type": "string"}, "values": connect_schema(avro["values"])}
    name = avro["type"] if isinstance(avro, dict) else avro
    return {"type": _CONNECT_TYPES.get(name, name)}


class Format:
    """AVRO, JSON or PROTOBUF with a registry; plain JSON; or Connect's envelope."""

    NAMES = (*orders.SCHEMAS, "plain", "envelope")

    def __init__(self, name, side, topic):
        self.name, self.prefix = name, "payload." * (name == "envelope")
        self._id = name in orders.SCHEMAS and side.register(f"{topic}-value", orders.SCHEMAS[name], name)
        self._schema = json.dumps(connect_schema(orders.AVRO)).encode()
        self.rules = "; ".join(f"{self.prefix}{path} {action}" for path, action in orders.RULES.items())

    def wrap(self, body):
        if self.name == "envelope":
            return b'{"schema":%b,"payload":%b}' % (self._schema, body)
        return frame(self._id, body) if self._id else body

    def value(self, order):
        return self.wrap(orders.encode(self.name, order))

    def path(self, place):
        """As a finding has it. The name of a map's entry is data."""
        place = place.replace("campaign", "campaign" if self.name == "plain" else "*")
        return place if place.startswith("@") else self.prefix + place
