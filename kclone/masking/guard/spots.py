"""Numbers the fields, since the kernel takes only numbers. An origin is a masked field; a spot is any field.

A flagged number has these bits below it. `native/src/guard/scanner.rs` has the same.
"""

import functools
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from kclone.masking.formats.inference import names_on_path, printable_path
from kclone.masking.pii.names import Surroundings, meaning_of
from kclone.masking.pii.words import terms_of
from kclone.masking.rules.leaves import Leaf, Outcome
from kclone.masking.rules.paths import LAYERS
from kclone.masking.rules.rule import Rule
from kclone.model.guard import Where

EXPOSED = 1  # an original could be here
WATCHED = 2  # the detectors look at it too
UNPARSED = 4  # a whole key, value or header
FREE_TEXT = 8  # its rule replaces only parts of it
BY_CHANCE = 16  # its rule may give the original back
NAME = 32  # of a person, so each of its words counts
FLAG_BITS = 8

_MOST_ORIGINS = 2**15
_MOST_PATHS = 5000  # of one topic; past that, the names in a path are surely data
_NAMES = ("name", "first_name", "last_name")
_PLACES = ("city", "postcode", "street", "place", "region")


@dataclass(frozen=True)
class Origin:
    where: Where
    finds: Collection[str] = ()  # for free text, what its rule looks for
    action: str = ""  # if that keeps values distinct, as an id's does
    is_name: bool = False
    is_place: bool = False


class Spots:
    """Of all the topics. No field has the number 0."""

    def __init__(self, known: Iterable[Where] = ()) -> None:
        self.origins = [Origin(("", "")), *map(Origin, known)]
        self.places: list[Where] = [("", "")]
        self.partly_masked: set[int] = set()  # a result there may well equal another original of that field
        self._origins = {origin.where: number for number, origin in enumerate(self.origins)}
        self._spots: dict[Where, int] = {}

    def spot(self, where: Where) -> int:
        if where not in self._spots:
            self._spots[where] = len(self.places)
            self.places.append(where)
        return self._spots[where]

    def origin(self, where: Where, rule: Rule) -> int:
        """Flagged."""
        number = self._origins.setdefault(where, min(len(self.origins), _MOST_ORIGINS - 1))
        kind = str(rule.options.get("kind", "")) or _kind_of(*where)
        earlier = self.origins[number].finds if number < len(self.origins) else ()
        finds = rule.finds if rule.masker.free_text else earlier
        is_simple = rule.keeps_distinct and not (rule.condition or rule.into or rule.when)
        origin = Origin(where, finds, rule.action_on_parts if is_simple else "", kind in _NAMES, kind in _PLACES)
        self.origins[number : number + 1] = [origin]
        return number << FLAG_BITS | (FREE_TEXT if rule.masker.free_text else 0) | (NAME if origin.is_name else 0)


@functools.lru_cache(1000)
def _kind_of(topic: str, path: str) -> str:
    *holders, name = [topic, *(it for it in names_on_path(path) if not it.startswith(("@", "*")))]
    meaning = meaning_of(name, Surroundings(holders[-1:]))
    return meaning.kind if meaning else "name" if terms_of(name) == ("name",) else ""


class TopicSpots:
    """`is_unvouched` is for a topic under a schema file, whose fields may not be what their names say."""

    def __init__(self, spots: Spots, topic: str, is_unvouched: bool, printable: Callable[[str], str]) -> None:
        self._spots, self._topic, self._is_unvouched, self._printable = spots, topic, is_unvouched, printable
        self._known: dict[object, tuple[int, int]] = {}
        self._paths: set[str] = set()

    def of(self, leaf: Leaf) -> tuple[int, int]:
        """Its flagged origin and its flagged spot. Either may be 0."""
        key = leaf.path, type(leaf.value), leaf.rule, leaf.is_reviewed, leaf.is_excepted
        if not (numbers := self._known.get(key)):
            if len(self._known) > 4 * _MOST_PATHS:
                self._known.clear()
            numbers = self._known[key] = self._number(leaf)
        return numbers

    def of_schema(self, name: str) -> int:
        """A spot that only shows that some record has this schema."""
        return self._spots.spot((self._topic, name)) << FLAG_BITS

    def _number(self, leaf: Leaf) -> tuple[int, int]:
        rule, kind, path = leaf.rule, type(leaf.value), self._printable(leaf.path)
        if leaf.value is None or kind in (tuple, list, dict):
            return 0, 0
        if len(self._paths) < _MOST_PATHS:
            self._paths.add(path)
        elif path not in self._paths:
            path = printable_path(path, ("@key", "@header", *LAYERS), lambda _: True)
        where = self._topic, path
        spot, masker = self._spots.spot(where), rule and rule.masker
        is_learnt = rule and kind in (str, int) and not rule.masker.approximates
        if masker and not (masker.free_text or masker.always_changes):
            self._spots.partly_masked.add(spot)
        flags = BY_CHANCE if masker and masker.may_return_original else 0
        flags |= FREE_TEXT if masker and masker.free_text else 0
        flags |= self._search_flags(leaf) if is_exposed(leaf) else 0
        return self._spots.origin(where, rule) if rule and is_learnt else 0, spot << FLAG_BITS | flags

    def _search_flags(self, leaf: Leaf) -> int:
        """The detectors leave alone a field that is masked whole, or kept by name."""
        is_reviewed = leaf.is_reviewed and not (self._is_unvouched and not leaf.path.startswith("@header"))
        is_masked = leaf.outcome is Outcome.REPLACED and leaf.rule and not leaf.rule.masker.free_text
        is_watched = not (is_masked or is_reviewed or type(leaf.value) is int)
        return EXPOSED | (WATCHED if is_watched else 0) | (UNPARSED if leaf.is_unparsed else 0)


def is_exposed(leaf: Leaf) -> bool:
    """Whether an original could be in such a leaf of a copy. A made-up value may be somebody else's real one."""
    masker = leaf.rule and leaf.rule.masker
    is_made_up = masker and (masker.lifelike or masker.approximates or not masker.reads_value)
    return type(leaf.value) in (str, bytes, int) and not (leaf.is_excepted or is_made_up)


def as_bytes(value: object) -> bytes:
    """As the scanner takes it."""
    if isinstance(value, bytes):
        return bytes(value)
    try:
        return str(value).encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # JSON can hold half of a surrogate pair
        return str(value).encode(errors="replace")
