"""A parsed Protobuf message as dicts, lists and scalars."""

import contextlib
from typing import Any

from google.protobuf import message_factory
from google.protobuf.message import DecodeError

from kclone.limits import MAX_ANY_DEPTH
from kclone.masking.formats.protobuf.tree import is_map
from kclone.masking.formats.protobuf.wellknown import ANY, WRAPPERS, boxed_node
from kclone.model.fields import Packed


def as_plain(value: Any, any_depth: int = 0) -> Any:
    """Under the names that paths use."""
    if not hasattr(value, "ListFields"):
        return value
    name = value.DESCRIPTOR.full_name
    if name in WRAPPERS:
        return value.value
    if name == ANY:
        return _unpacked(value, any_depth)
    if boxed_node(name):
        return value.SerializePartialToString()
    members: dict[str, Any] = {}
    for field, inner in value.ListFields():
        if is_map(field):
            members[field.name] = {str(key): as_plain(inner[key], any_depth) for key in sorted(inner)}
        elif field.is_repeated:
            members[field.name] = [as_plain(item, any_depth) for item in inner]
        else:
            members[field.name] = as_plain(inner, any_depth)
    if name in ("google.protobuf.Struct", "google.protobuf.ListValue", "google.protobuf.Value"):
        return next((inner for kind, inner in members.items() if kind != "null_value"), None)
    return members


def _unpacked(value: Any, any_depth: int) -> Packed:
    packed, name = Packed(value.SerializePartialToString()), value.type_url.rpartition("/")[2]
    with contextlib.suppress(KeyError, DecodeError):
        if any_depth < MAX_ANY_DEPTH:
            message = message_factory.GetMessageClass(value.DESCRIPTOR.file.pool.FindMessageTypeByName(name))
            packed.content, packed.type_name = as_plain(message.FromString(value.value), any_depth + 1), name
    return packed
