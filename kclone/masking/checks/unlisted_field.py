"""A field that no rule covers, with what the sample holds there."""

from dataclasses import dataclass, field
from typing import Any

from kclone.masking.pii.evidence import Evidence
from kclone.masking.rules.paths import LAYERS, unquote
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.fields import Kind, Node

Segments = tuple[str, ...]
UNNAMED = ("*", "@key", "@header", *LAYERS)


@dataclass(eq=False)
class UnlistedField:
    """Inside a recursive type, it has many locations."""

    segments: Segments
    places: list[FieldLocation] = field(default_factory=list)
    values: list[Any] = field(default_factory=list, repr=False)
    records: list[int] = field(default_factory=list)  # for each value, the sampled record that it is from
    evidence: Evidence | None = None
    is_debeziums: bool = False  # it is about the event or the database, and not about a row

    @property
    def name(self) -> str:
        return next(reversed(names_on(self.segments)), "")

    @property
    def path(self) -> str:
        return ".".join(self.segments) or "**"

    @property
    def nodes(self) -> list[Node]:
        wholes = [node for place in self.places for node in place.node.alternatives if node.logical and node.fields]
        return wholes or [node for place in self.places for rule, node in place.applicable_rules() if rule.is_unlisted]

    @property
    def is_certain(self) -> bool:
        """Where a schema allows anything, only a record can show that something there is unlisted."""
        return any(place.node.kind is not Kind.ANY for place in self.places)


def names_on(path: Segments) -> list[str]:
    """MongoDB's JSON wraps a value in a name such as $oid, which says only its type."""
    return [unquote(item) for item in path if item not in (*UNNAMED, "**") and not item.startswith("$")]
