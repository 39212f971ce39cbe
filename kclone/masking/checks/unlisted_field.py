"""A field that no rule covers, with what the sample holds there."""

import re
from dataclasses import dataclass, field
from typing import Any

from kclone.masking.pii.evidence import Evidence
from kclone.masking.pii.harmless import Harmless
from kclone.masking.rules.paths import LAYERS, unquote
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.fields import Kind, Node

Segments = tuple[str, ...]
UNNAMED = ("*", "@key", "@header", *LAYERS)

_TYPE_WRAPPER = re.compile(
    r"[SNBML]|[SNB]S|BOOL|NULL|string|int|long|float|double|boolean|bytes"
    r"|(string|str|int|integer|long|float|double|number|bool|boolean|bytes|timestamp|null|array|list|map|struct)_?[Vv]alues?"
)


@dataclass(eq=False)
class UnlistedField:
    """Inside a recursive type, it has many locations."""

    segments: Segments
    places: list[FieldLocation] = field(default_factory=list)
    values: list[Any] = field(default_factory=list, repr=False)
    records: list[int] = field(default_factory=list)  # for each value, the sampled record that it is from
    evidence: Evidence | None = None
    is_debeziums: bool = False  # it is about the event or the database, and not about a row
    harmless: Harmless | None = None
    is_small_set: bool = False  # it has a few values that many records share, in a topic about people
    is_also_an_object: bool = False  # in another version or message, its path leads on to fields
    has_query: bool = False  # it is a URL whose parameters have rules of their own, and its values lack them
    # For the value of a pair such as {key, value}: the one key that this stands for, and the path to it for when=.
    pair_key: str = ""
    key_path: str = ""
    is_pair_key: bool = False
    is_entry: bool = False  # its last segment is one key of a map

    @property
    def name(self) -> str:
        return next(reversed(names_on(self.segments)), "")

    @property
    def path(self) -> str:
        return ".".join(self.segments) or "**"

    @property
    def condition(self) -> str:
        return f"{self.key_path}={self.pair_key}" if self.pair_key else ""

    @property
    def nodes(self) -> list[Node]:
        wholes = [node for place in self.places for node in place.node.alternatives if node.logical and node.fields]
        return wholes or [node for place in self.places for rule, node in place.applicable_rules() if rule.is_unlisted]

    @property
    def is_certain(self) -> bool:
        """Where a schema allows anything, only a record can show that something there is unlisted."""
        return any(place.node.kind is not Kind.ANY for place in self.places)

    @property
    def is_plain(self) -> bool:
        """Whether it is always a leaf, or always a map."""
        nodes = [node for place in self.places for node in place.node.alternatives]
        is_map, is_leaf = all(node.kind is Kind.MAP for node in nodes), not any(node.has_members for node in nodes)
        return self.is_certain and not self.is_also_an_object and (is_map or is_leaf)

    @property
    def is_inferred(self) -> bool:
        """Whether only the sample says what it is."""
        return all(place.node.is_inferred for place in self.places)

    @property
    def is_key(self) -> bool:
        """Or in one. A map's keys count."""
        return "@key" in self.segments

    @property
    def texts(self) -> list[str]:
        return [value for value in self.values if type(value) is str and value]


def names_on(path: Segments) -> list[str]:
    """Without the wrappers that say only a type: MongoDB's $oid, DynamoDB's S, OpenTelemetry's stringValue."""
    names = [unquote(item) for item in path if item not in (*UNNAMED, "**")]
    return [
        name for at, name in enumerate(names) if not (at and (name.startswith("$") or _TYPE_WRAPPER.fullmatch(name)))
    ]
