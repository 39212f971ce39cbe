"""A field tree taken from sampled values, for whatever no schema describes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from kclone.maskers.unavailable import is_unavailable
from kclone.masking.formats.json.untyped import SCALARS
from kclone.masking.pii.values import is_personal_key
from kclone.masking.rules.decoded import embedded_json
from kclone.masking.rules.leaves import LOOKS_LIKE_NAME
from kclone.masking.rules.matcher import NO_MATCH, MatchState
from kclone.masking.rules.paths import QUOTED, unquote
from kclone.model.fields import NULL, TEXT, Field, Kind, Node, Packed

_SEGMENT = re.compile(rf"{QUOTED}|[^.]+")
_DEEPEST = 50
_MOST_FIELDS = 1000
_BYTES = Node(Kind.OPAQUE, "bytes", b"")
_SCALAR_OF = {
    str: SCALARS["string"],
    int: SCALARS["integer"],
    float: SCALARS["number"],
    Decimal: SCALARS["number"],
    bool: SCALARS["boolean"],
    bytes: _BYTES,
    Packed: _BYTES,
}


@dataclass(frozen=True)
class Names:
    """Tells field names, which kclone prints, from the keys of an object that are data."""

    declared: Collection[str] = ()  # by a schema or a rule, so never data
    masked: Collection[str] = ()  # texts that a rule masks somewhere in the sample


def printable_path(path: str, declared: Collection[str], is_masked: Callable[[str], object]) -> str:
    """With * in place of each undeclared name that is also a masked value."""

    def printable(segment: re.Match[str]) -> str:
        name = unquote(segment[0])
        return "*" if name not in declared and is_masked(name) else segment[0]

    return _SEGMENT.sub(printable, path)


def names_in(paths: Iterable[str]) -> set[str]:
    return {name for path in paths for name in names_on_path(path)}


def names_on_path(path: str) -> list[str]:
    return list(map(unquote, _SEGMENT.findall(path)))


def infer(values: list[Any], names: Names, state: MatchState = NO_MATCH, depth: int = 0) -> Node:
    """Always nullable, since nothing says otherwise. The match state tells where rules mask an object's keys."""
    by_type: dict[type, list[Any]] = defaultdict(list)
    for value in values:
        # Debezium's placeholder shows the column's type, and nothing of what it holds.
        by_type[type(value)].append(type(value)() if is_unavailable(value) else value)
    branches = list(dict.fromkeys(_SCALAR_OF[kind] for kind in by_type if kind in _SCALAR_OF and kind is not str))
    if depth < _DEEPEST:
        if str in by_type:
            inner = list(map(embedded_json, by_type[str]))
            embedded = infer(inner, names, state.embedded, depth + 1) if any(inner) else None
            branches.append(Node(Kind.STRING, "string", "", embedded=embedded))
        if list in by_type:
            items = infer([item for items in by_type[list] for item in items], names, state, depth + 1)
            branches.append(Node(Kind.ARRAY, "array", [], items=items))
        if dict in by_type:
            branches.append(_object(by_type[dict], names, state, depth + 1))
    if not branches:
        return Node(Kind.ANY, "any", branches=[NULL, *SCALARS.values()])
    return Node(Kind.UNION, " or ".join(branch.label for branch in branches), branches=[NULL, *branches])


def _object(objects: list[dict[str, Any]], names: Names, state: MatchState, depth: int) -> Node:
    by_name: dict[str, list[Any]] = defaultdict(list)
    for members in objects:
        for name, value in members.items():
            by_name[name].append(value)
    # One huge object is a map, and says nothing of the others.
    ordinary = [members for members in objects if len(members) <= _MOST_FIELDS]
    counts = Counter(name for members in ordinary for name in members)
    # Where most keys turn up once only, they are a map's keys, however much they look like names.
    singles = sum(count == 1 for count in counts.values())
    is_map = len(counts) > _MOST_FIELDS or (len(ordinary) >= 10 and singles > max(5, len(counts) / 2))
    masks_keys = any(rule.masks and not rule.is_unlisted for rule in state.map_keys.matched)

    def is_field(name: str) -> bool:
        if name in names.declared:
            return True
        is_masked = masks_keys or (name in names.masked and counts[name] < max(5, len(ordinary)))
        return (
            name in counts
            and not is_map
            and not is_masked
            and bool(LOOKS_LIKE_NAME.fullmatch(name))
            and not is_personal_key(name)
        )

    named = {name: values for name, values in by_name.items() if is_field(name)}
    rest = [value for name, values in by_name.items() if name not in named for value in values]
    fields = [Field(name, infer(values, names, state.entry(name), depth)) for name, values in named.items()]
    items = infer(rest, names, state.entry("\0"), depth) if rest else None
    return Node(Kind.RECORD, "object", {}, fields, items=items, keys=TEXT)
