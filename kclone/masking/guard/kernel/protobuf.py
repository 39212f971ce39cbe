"""The places in a Protobuf message."""

from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor

from kclone.masking.formats.protobuf.decoding import as_plain
from kclone.masking.formats.protobuf.tree import is_map
from kclone.masking.formats.protobuf.wellknown import ANY, WRAPPERS, boxed_node
from kclone.masking.guard.kernel.places import Described, Object, Places, Site

_SCALARS = {
    getattr(FieldDescriptor, f"TYPE_{name.upper()}"): {"enum": "Int32", "sint32": "Sint", "sint64": "Sint"}.get(name)
    or name.title()
    for names in (
        "int32 int64 uint32 uint64 sint32 sint64 enum bool",
        "fixed32 fixed64 sfixed32 sfixed64 float double string bytes",
    )
    for name in names.split()
}
_STRUCT = "google.protobuf.Struct"
# Paths go through these, so their fields have the place of the message itself.
_TRANSPARENT = WRAPPERS | {"google.protobuf.Value", "google.protobuf.ListValue"}


class ProtobufPlaces:
    def __init__(self, places: Places) -> None:
        self._places = places

    def message(self, site: Site, descriptor: Any, chosen: Object | None = None) -> int:
        return self._places.number(site, self._message, descriptor, chosen)

    def _message(self, place: int, site: Site, descriptor: Any, chosen: Object | None) -> Described:
        name, reader = descriptor.full_name, site.reader
        if boxed_node(name):
            is_opened = name == ANY and reader.state.searches_below and not (site.whole or reader.of_other)
            return "Declined" if is_opened else {"Protobuf": "Bytes"}
        if name in _TRANSPARENT:
            return _with_fields(
                [(field, self._shape(site, field)) for field in descriptor.fields if not field.enum_type]
            )
        owner = chosen or Object(site, reader.objects[0])
        if not chosen and owner.needs_choice():
            parse = message_factory.GetMessageClass(descriptor).FromString
            return self._places.choice(
                place,
                owner,
                lambda raw: as_plain(parse(raw)) or {},
                lambda it: self.message(it.site, descriptor, it),
            )
        if name == _STRUCT:
            return _with_fields([(descriptor.fields[0], self._map(owner, descriptor.fields[0]))])
        natives = (field.native for field in owner.container.fields)
        fields = {field.number: field for field in (*descriptor.fields, *natives) if field}.values()
        return _with_fields([(field, self._shape(owner.member(field.name)[0], field)) for field in fields])

    def _shape(self, site: Site, field: Any) -> Described:
        if is_map(field):
            owner = Object(site, site.reader.objects[0])
            return (
                {"Explicit": self._places.number(site, _declined)} if owner.needs_choice() else self._map(owner, field)
            )
        if field.is_repeated:
            return {"Repeated": self._value(site.items, field)}
        return {"Explicit" if field.has_presence else "Implicit": self._value(site, field)}

    def _map(self, owner: Object, field: Any) -> Described:
        key, value = field.message_type.fields
        return {"Map": [_SCALARS[key.type], self._places.members(owner, lambda site: self._value(site, value))]}

    def _value(self, site: Site, field: Any) -> int:
        if field.message_type:
            return self.message(site, field.message_type)
        return self._places.number(site, _scalar, _SCALARS[field.type])


def _with_fields(fields: list[tuple[Any, Described]]) -> Described:
    described = [{"number": field.number, "shape": shape} for field, shape in fields]
    return {"Message": sorted(described, key=lambda field: field["number"])}


def _scalar(place: int, site: Site, kind: str) -> Described:
    return {"Protobuf": kind}


def _declined(place: int, site: Site) -> Described:
    return "Declined"
