"""A field tree taken from sampled values, for whatever no schema describes."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from kclone.maskers.unavailable import is_unavailable
from kclone.masking.formats.json.untyped import SCALARS
from kclone.masking.pii.values import is_personal_key
from kclone.masking.rules.decoded import embedded_json, may_be_json
from kclone.masking.rules.layers import from_bytes, unpack
from kclone.masking.rules.leaves import LOOKS_LIKE_NAME
from kclone.masking.rules.matcher import NO_MATCH, MatchState
from kclone.masking.rules.paths import QUOTED, unquote
from kclone.model.fields import NULL, TEXT, Field, Kind, Node, Packed

_SEGMENT = re.compile(rf"{QUOTED}|[^.]+")
# The base64 is that of JSON or of gzip.
_STARTS = {"@gzip": re.compile("\x1f\udc8b").match, "@base64": re.compile(r"ey[A-Za-z0-9]|ew[ok0]|W3s|WyJ|H4sI").match}
_HAS_QUERY = re.compile(r"(?:\w++://|/)[^\s?#]*+\?[^\s=]++=\S*+|[\w.%-]++=[^\s&]*+(?:&[\w.%-]++=[^\s&]*+)++").fullmatch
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
        by_type[type(value)].append(value)
    for kind in by_type.keys() & (str, bytes, list, dict):
        # Debezium's placeholder shows the column's type, and nothing of what it holds.
        by_type[kind] = [*itertools.filterfalse(is_unavailable, by_type[kind])] or [kind()]
    branches = list(
        dict.fromkeys(_SCALAR_OF[kind] for kind in by_type if kind in _SCALAR_OF and kind not in (str, bytes))
    )
    if depth < _DEEPEST:
        for kind, plain in ((str, TEXT), (bytes, _BYTES)):
            if kind in by_type:
                branches.append(_with_layer(replace(plain), by_type[kind], names, state, depth + 1))
        if list in by_type:
            items = infer([item for items in by_type[list] for item in items], names, state, depth + 1)
            branches.append(Node(Kind.ARRAY, "array", [], items=items))
        if dict in by_type:
            branches.append(_object(by_type[dict], names, state, depth + 1))
    if not branches:
        return Node(Kind.ANY, "any", branches=[NULL, *SCALARS.values()])
    return Node(
        Kind.UNION, " or ".join(branch.label for branch in branches), branches=[NULL, *branches], is_inferred=True
    )


def _with_layer(node: Node, values: list[Any], names: Names, state: MatchState, depth: int) -> Node:
    """The layer is the one that a rule names, or else the one that the values show."""
    texts = [from_bytes(value) if isinstance(value, bytes) else value for value in values if value]
    named = next((layer for layer, inner in state.inside.items() if inner.partial_matches), None)
    node.layer = named or layer_shown_by(texts) or "@json"
    inner = [unpack(node.layer, text) for text in (filter(may_be_json, texts) if node.layer == "@json" else texts)]
    node.embedded = infer(inner, names, state.inside[node.layer], depth) if any(inner) else None
    if node.embedded and node.layer == "@query":  # other records may have other parameters
        node.embedded.alternatives[0].items = node.embedded.alternatives[0].items or TEXT
    return node


def layer_shown_by(texts: list[str]) -> str | None:
    """Other than @json. All must be packed alike, while one URL with a query is enough."""
    for layer, starts in _STARTS.items():
        if texts and all(starts(text) and unpack(layer, text) for text in texts):
            return layer
    return (
        "@query"
        if any(_HAS_QUERY(text) for text in texts if "=" in text) and not any(map(embedded_json, texts))
        else None
    )


def _object(objects: list[dict[str, Any]], names: Names, state: MatchState, depth: int) -> Node:
    by_name: dict[str, list[Any]] = defaultdict(list)
    for members in objects:
        for name, value in members.items():
            by_name[name].append(value)
    # One huge object is a map, and says nothing of the others.
    ordinary = [members for members in objects if len(members) <= _MOST_FIELDS]
    counts = Counter(itertools.chain.from_iterable(ordinary))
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
