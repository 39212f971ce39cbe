"""The places in an Avro value."""

from kclone.masking.formats.avro.decoding import decoder_for
from kclone.masking.guard.kernel.places import Described, Object, Places, Site
from kclone.model.fields import Kind, Node

_SCALARS: dict[str, Described] = {
    **{"boolean": "Boolean", "int": {"Integer": 5}, "long": {"Integer": 10}, "bytes": "Bytes", "string": "String"},
    **{"float": {"Float": 4}, "double": {"Float": 8}},
}


class AvroPlaces:
    def __init__(self, places: Places) -> None:
        self._places = places

    def number(self, site: Site, node: Node, chosen: Object | None = None) -> int:
        return self._places.number(site, self._wire, node, chosen)

    def _wire(self, place: int, site: Site, node: Node, chosen: Object | None) -> Described:
        if node.kind not in (Kind.RECORD, Kind.MAP):
            return {"Avro": self._plain(site, node)}
        owner, items = chosen or Object(site, node), node.items
        if not chosen and owner.needs_choice():
            return self._places.choice(
                place,
                owner,
                decoder_for(node),
                lambda it: self.number(it.site, node, it._replace(container=node)),
            )
        if items:
            return {"Avro": {"Map": self._places.members(owner, lambda inner: self.number(inner, items))}}
        return {"Avro": {"Record": [self.number(owner.member(field.name)[0], field.node) for field in node.fields]}}

    def _plain(self, site: Site, node: Node) -> Described:
        if node.kind is Kind.NULL:
            return "Null"
        if node.kind is Kind.UNION:
            return {"Union": [self.number(site, branch) for branch in node.branches]}
        if node.items:
            return {"Array": self.number(site.items, node.items)}
        return _SCALARS.get(node.native.type) or {node.native.type.title(): node.native.size}  # an enum, or a fixed
