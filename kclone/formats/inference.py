"""A field tree taken from sampled values, for whatever no schema describes."""

from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from kclone.fields import NULL, TEXT, Field, Kind, Node
from kclone.formats.json.untyped import SCALARS
from kclone.rules.leaves import LOOKS_LIKE_NAME, embedded_json

_DEEPEST = 50
_MOST_FIELDS = 1000
_SCALAR_OF = {
    str: SCALARS["string"],
    int: SCALARS["integer"],
    float: SCALARS["number"],
    Decimal: SCALARS["number"],
    bool: SCALARS["boolean"],
    bytes: Node(Kind.OPAQUE, "bytes", b""),
}


def infer(values: list[Any], declared: Collection[str] = (), depth: int = 0) -> Node:
    """Always nullable, since nothing says otherwise. A name that some schema has `declared` is never data."""
    by_type: dict[type, list[Any]] = defaultdict(list)
    for value in values:
        by_type[type(value)].append(value)
    branches = list(dict.fromkeys(_SCALAR_OF[kind] for kind in by_type if kind in _SCALAR_OF and kind is not str))
    if depth < _DEEPEST:
        if str in by_type:
            inner = list(map(embedded_json, by_type[str]))
            embedded = infer(inner, declared, depth + 1) if any(inner) else None
            branches.append(Node(Kind.STRING, "string", "", embedded=embedded))
        if list in by_type:
            items = infer([item for items in by_type[list] for item in items], declared, depth + 1)
            branches.append(Node(Kind.ARRAY, "array", [], items=items))
        if dict in by_type:
            branches.append(_object(by_type[dict], declared, depth + 1))
    if not branches:
        return Node(Kind.ANY, "any", branches=[NULL, *SCALARS.values()])
    return Node(Kind.UNION, " or ".join(branch.label for branch in branches), branches=[NULL, *branches])


def _object(objects: list[dict[str, Any]], declared: Collection[str], depth: int) -> Node:
    by_name: dict[str, list[Any]] = defaultdict(list)
    for members in objects:
        for name, value in members.items():
            by_name[name].append(value)
    # Where most keys turn up once only, they are a map's keys, however much they look like names.
    is_map = len(by_name) > _MOST_FIELDS or (
        len(objects) >= 10 and sum(len(values) == 1 for values in by_name.values()) > max(5, len(by_name) / 2)
    )
    named = {
        name: values
        for name, values in by_name.items()
        if name in declared or (not is_map and LOOKS_LIKE_NAME.fullmatch(name))
    }
    rest = [value for name, values in by_name.items() if name not in named for value in values]
    fields = [Field(name, infer(values, declared, depth)) for name, values in named.items()]
    return Node(Kind.RECORD, "object", {}, fields, items=infer(rest, declared, depth) if rest else None, keys=TEXT)
