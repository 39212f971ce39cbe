"""What kclone needs of each format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

from kclone.masking.rules.actions import Actions
from kclone.masking.rules.schema_match import Additions
from kclone.masking.rules.table import Row
from kclone.model.fields import Node
from kclone.model.schemas import Schema

# (payload, where its body starts, bytes to put first) -> those bytes and the masked body
Editor = Callable[[bytes, int, bytes], bytes]


class Misfit(ValueError):
    """A value in JSON does not fit the schema. The message quotes no value."""


class Codec(ABC):
    """One parsed schema. Its methods raise SchemaError for a bad schema, and anything for a bad value."""

    format_name: str
    schema: Schema
    root: Node
    notes: tuple[str, ...] = ()
    has_message_indexes = False
    is_bare_bytes = False  # the body is one bytes value, with no length before it
    names_its_fields = False  # in each record, so that it cannot be read under another schema by mistake
    needs_writers_schema = False  # a reader cannot skip a field that its own schema lacks
    kernel_walker: Literal["Avro", "Json", "Protobuf"] | None = None  # without one, Python masks its records
    has_paths = False  # whether its fields' paths have been noted

    @abstractmethod
    def __init__(self, schema: Schema) -> None:
        """Sets `schema` and `root`."""

    def roots(self, seen: Collection[str]) -> list[Node]:
        """The types that a record may be, given the names of those seen in a sample."""
        return [self.root]

    def types(self) -> list[Node]:
        """Enough nodes to reach every field that a record could have."""
        return [self.root]

    def record_names(self) -> list[str]:
        """What the record name strategies would call this schema's subject."""
        return [branch.label for branch in self.root.alternatives]

    def locate(self, framed: bytes, position: int, as_java: bool = False) -> tuple[Node, int]:
        """Reads whatever follows the schema id: which type the body is, and where that framing ends."""
        return self.root, position

    def indexes_of(self, name: str) -> bytes:
        """What follows the schema id for a record of that type."""
        return b""

    def indexes_in(self, other: "Codec") -> Mapping[str, bytes] | None:
        """By a type's name, the message indexes that name it in `other`; None if they are the same as here."""
        return None

    @abstractmethod
    def shape(self) -> object:
        """Equal for two schemas under which the same bytes mean the same, however their texts are laid out."""

    @abstractmethod
    def editor(self, row: Row, actions: Actions, additions: Additions) -> Editor:
        """A function that runs the table over a value, starting at the row of the value's type."""

    @abstractmethod
    def decode(self, root: Node, body: bytes) -> Any:
        """Dicts, lists and scalars. It uses the format's own library, so it can check the editor."""

    @abstractmethod
    def from_json(self, root: Node, text: bytes) -> bytes:
        """A body, from a value as `kclone try` reads it. Raises Misfit."""

    @abstractmethod
    def to_json(self, root: Node, body: bytes) -> bytes: ...

    @abstractmethod
    def extended(self, additions: Additions) -> Schema:
        """The schema with a nullable string for each into= field."""
