"""Numbers the places in a topic's records, and says what the rules do at each. `places.rs` is the other side."""

import struct
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from kclone.maskers.unavailable import AS_TEXTS
from kclone.masking.guard.expectations import may_stay
from kclone.masking.guard.spots import TopicSpots, as_bytes
from kclone.masking.rules.decoded import parse_json
from kclone.masking.rules.leaves import Leaf, LeafReader, Outcome
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import parse_path
from kclone.masking.rules.reading import reading_rule
from kclone.masking.rules.rule import Rule
from kclone.model.fields import Node
from kclone.model.records import Part

Described = Any  # as JSON has it

_ROLES = {
    Outcome.NO_RULE: "Fixed",
    Outcome.CONDITION_FALSE: "Required",
    Outcome.REPLACED: "Replaced",
    Outcome.NAME: "Name",
    Outcome.REST: "Name",
}
_ROLE_NUMBERS = {it: ["Fixed", "Required", "Replaced", "Name"].index(role) for it, role in _ROLES.items()}
_KINDS = {str: 0, int: 1, bytes: 2}
_TEXT_PROBE = "probe"
_PROBES = (_TEXT_PROBE, 7919, b"\x08\x07", 0.7919)  # a text, an integer, bytes or a Timestamp, and anything else
_OTHER_NAME, _OTHER_FIELD = "\0", "zzprobe"
_MOST_PLACES, _MOST_NAMES = 30_000, 3000  # names that are data make ever more; past these, Python reads the record


class Site(NamedTuple):
    reader: LeafReader
    whole: Rule | None = None  # the rule that replaces an object or a list around it

    @property
    def items(self) -> "Site":
        return Site(self.reader.items, self.whole or self.reader.whole_list)


class Object(NamedTuple):
    """A site, once it is known which kind of object it holds, and for an entry of a map its key."""

    site: Site
    container: Node
    entry: str | None = None

    @property
    def whole(self) -> Rule | None:
        return self.site.whole or self.site.reader.whole.get(self.container)

    def member(self, name: str) -> tuple[Site, bool]:
        """Also says whether the schema declares it."""
        reader, is_declared = self.site.reader.members[self.container, name, self.entry]
        return Site(reader, self.whole), is_declared

    def needs_choice(self, is_ambiguous: bool = False) -> bool:
        """Whether the rules for its members depend on what it holds."""
        state = self.site.reader.state
        has_rules = bool(state.pending or state.regexes)
        return state.is_waiting or (has_rules and (is_ambiguous or self.container.is_map_entry))


class Places:
    def __init__(self, spots: TopicSpots, secret: bytes | None) -> None:
        self._spots, self._secret = spots, secret
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._keys: list[tuple[Any, ...]] = []
        self._objects: list[tuple[Object, Callable[[Site], int]]] = []
        self._choices: dict[int, Callable[[bytes], tuple[int, bool]]] = {}
        self._names = 0

    def number(self, site: Site, wire: Callable[..., Described], *more: Any) -> int:
        """`wire` is called with the place's number, the site and `more`, once a record gets there."""
        if (key := (site, wire, *more)) not in self._numbers:
            if len(self._keys) >= _MOST_PLACES:
                raise OverflowError
            self._numbers[key] = len(self._keys)
            self._keys.append(key)
        return self._numbers[key]

    def describe(self, place: int) -> Described:
        site, wire, *more = self._keys[place]
        reader, is_name = site.reader, wire is _name
        state, rules = reader.state, [*reader.of_text, *reader.of_other, *filter(None, [site.whole])]
        is_near_a_rule = site.whole or not reader.is_untouched
        parts = None if is_name else self._parts(site)
        exceptions = [text for rule in rules for text in rule.exceptions]
        return {
            "wire": wire(place, site, *more),
            "treatments": [self.treatment(reader.name_leaf("", it) if is_name else _leaf(site, it)) for it in _PROBES],
            "keeps_nothing": bool(_leaves(site, None)),
            "asks_patterns": not is_name and any(rule.condition for rule in rules),
            "asks_texts": [*AS_TEXTS, *exceptions] if is_near_a_rule and not is_name else [],
            "asks_others": bool(exceptions),
            "embedded": self.json(Site(reader.embedded)) if reader.embedded and not is_name else None,
            "is_telling": any(
                rule.only_reads for rule in (*state.matched, *state.regexes, *(it[0] for it in state.pending))
            ),
            "is_split": not is_name and (reader.has_parts or state.layer not in ("", "@json")),
            "has_query": state.layer == "@query" and bool(parts or not reader.has_parts),
            "parts": parts,
        }

    def _parts(self, site: Site) -> Described:
        """If the first rule masks the parts of a text, and nothing else happens to it but to its query."""
        reader, rule = site.reader, next(iter(site.reader.of_text), None)
        if not (rule and rule.masks and rule.part and rule.part.suits_the_kernel):
            return None
        if (
            site.whole
            or reader.state.layer not in ("", "@query")
            or rule.condition
            or rule.exceptions
            or rule.masker.approximates
        ):
            return None
        leaves: list[Leaf] = []
        reader.flatten_parts(["", _TEXT_PROBE, ""], "", leaves, rule)
        rest, part = map(self.treatment, leaves)
        # A part that has stayed as it was is judged at a place where the rule takes whole texts.
        judged_at = self.json(Site(reader, replace(rule, part=None)))
        is_last = not any(other.masks for other in reader.of_text[1:])
        unmatched = self.treatment(reader.unmasked_leaf("", _TEXT_PROBE, True)) if is_last else None
        return {"regex": rule.part.pattern, "rest": rest, "part": part, "place": judged_at, "unmatched": unmatched}

    def treatment(self, leaf: Leaf | None) -> Described:
        if not leaf:  # Debezium's placeholder; if it has gone, Python knows whether it went with an object around it
            return {"role": "Required", "origin": 0, "spot": 0}
        origin, spot = self._spots.of(leaf)
        return {"role": _ROLES[leaf.outcome], "origin": origin, "spot": spot}

    def treat(self, place: int, kind: int, value: bytes) -> Described:
        leaves = _leaves(self._keys[place][0], _decoded(kind, value))
        return None if any(leaf.position for leaf in leaves) else self.treatment(next(iter(leaves), None))

    def split(self, place: int, kind: int, value: bytes) -> list[tuple[bytes, int, int, int, int, bytes]]:
        """The leaves in one value: position, role, origin, spot, kind and bytes. `Inner` in `places.rs` has these."""
        return [
            (
                as_bytes(leaf.position),
                _ROLE_NUMBERS[leaf.outcome],
                *self._spots.of(leaf),
                _KINDS.get(type(leaf.value), 3),
                as_bytes(leaf.value),
            )
            for leaf in _leaves(self._keys[place][0], _decoded(kind, value))
        ]

    def stays(self, place: int, kind: int, value: bytes) -> Described:
        leaves = _leaves(self._keys[place][0], _decoded(kind, value))
        if any(leaf.position for leaf in leaves):
            return None
        return may_stay(leaves[0], self._secret) if leaves else "Rightly"

    def members(self, owner: Object, place_of: Callable[[Site], int]) -> Described:
        """Of a map or a JSON object. `place_of` gives the place of an entry's value."""
        self._objects.append((owner, place_of))
        number, reader = len(self._objects) - 1, owner.site.reader
        telling = reader.state.telling_names
        return {
            "owner": number,
            "telling": [*(telling or ()), *reader.added, *(field.name for field in owner.container.fields)],
            "others": None if telling is None else self.member(number, _OTHER_NAME.encode()),
            "has_paths": owner.member(_OTHER_FIELD)[0].reader.path != owner.member(_OTHER_NAME)[0].reader.path,
        }

    def member(self, number: int, name: bytes) -> Described:
        if self._names >= _MOST_NAMES:
            raise OverflowError
        owner, place_of = self._objects[number]
        (site, is_declared), keys = owner.member(name.decode("utf-8", "surrogateescape")), owner.site.reader.keys
        is_masked, name_place = bool(not is_declared and keys.of_text), None
        if is_masked:
            name_place = self.json(Site(keys, owner.whole))
        elif not is_declared and not owner.whole:
            name_place = self.number(Site(keys), _name)
        self._names += 1
        return {"place": place_of(site), "name": name_place, "is_name_masked": is_masked}

    def choice(
        self,
        place: int,
        owner: Object,
        decode: Callable[[bytes], Any],
        place_of: Callable[[Object], int],
    ) -> Described:
        """For an object that `needs_choice`. It is first read at a place that reaches only the fields that decide."""
        site, state = owner.site, owner.site.reader.state
        paths = [rule.when.path for rule in (*state.conditions, *state.far_conditions) if rule.when]
        paths += [parse_path("key")] if owner.container.is_map_entry else []
        deciding = replace(MatchState.at_root([*map(reading_rule, paths)], Part.VALUE), history=state.history)

        def choose(encoded: bytes) -> tuple[int, bool]:
            """Also says whether that holds for every object in which those paths have the same values."""
            reader, container, entry = site.reader.for_object(members := decode(encoded), for_absent=True)
            is_decided = not reader.state.is_waiting
            if not is_decided:
                reader = site.reader.for_object(members)[0]
            whole = site.whole or site.reader.whole[site.reader.container_of(members)]
            telling = reader.state.telling_names
            if entry is not None and telling is not None and entry not in telling:
                entry = _OTHER_NAME
            return place_of(Object(Site(reader, whole), container, entry)), is_decided and len(site.reader.objects) == 1

        self._choices[place] = choose
        return {
            "Choice": place_of(Object(Site(LeafReader(owner.container, deciding, "", frozenset())), owner.container))
        }

    def choose(self, place: int, encoded: bytes) -> tuple[int, bool]:
        return self._choices[place](encoded)

    def json(self, site: Site) -> int:
        return self.number(site, self._json_value)

    def json_object(self, site: Site) -> int:
        return self.number(site, self._json_object)

    def _json_value(self, place: int, site: Site) -> Described:
        return {"Json": {"object": self.json_object(site), "items": self.json(site.items)}}

    def _json_object(self, place: int, site: Site, chosen: Object | None = None) -> Described:
        owner = chosen or Object(site, site.reader.objects[0])
        if chosen or not owner.needs_choice(is_ambiguous=len(site.reader.objects) > 1):
            return {"Object": self.members(owner, self.json)}
        return self.choice(place, owner, _parse, lambda it: self.number(it.site, self._json_object, it))


def _name(place: int, site: Site) -> Described:
    """The wire of an entry's name that no rule masks. Only its treatments are used."""
    return "Declined"


def _leaves(site: Site, value: Any) -> list[Leaf]:
    leaves: list[Leaf] = []
    site.reader.flatten(value, "", leaves, site.whole)
    return leaves


def _leaf(site: Site, value: Any) -> Leaf:
    return _leaves(site, value)[-1]


def _parse(text: bytes) -> Any:
    if (value := parse_json(text.decode("utf-8", "surrogateescape"))) is None:
        raise ValueError
    return value


def _decoded(kind: int, value: bytes) -> Any:
    """As the formats' libraries give it. `Kind` in `leaves.rs` has these numbers."""
    match kind:
        case 0:
            return value.decode("utf-8", "surrogateescape")
        case 1 | 3:
            return _parse(value)
        case 4:
            return struct.unpack("<f" if len(value) == 4 else "<d", value)[0]
        case 5:
            return f"s{int(value)}"
    return value
