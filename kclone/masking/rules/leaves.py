"""Takes a decoded value apart into its leaves, each with what the rules say of it. Nothing is edited."""

from __future__ import annotations

import contextlib
import functools
import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from enum import Enum, auto
from typing import Any, NamedTuple

from kclone.errors import Rejected
from kclone.limits import MAX_NAME_LENGTH
from kclone.maskers.coarsening import TRUNCATE
from kclone.maskers.declaration import CurrentRecord, Setting
from kclone.maskers.detectors import DETECTORS
from kclone.maskers.never import means_never
from kclone.maskers.perturbing import NOISE, SHIFT
from kclone.maskers.unavailable import is_unavailable
from kclone.masking.rules.cache import PlaceCache
from kclone.masking.rules.decoded import UNKNOWN, embedded_json, likeness
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import quote_name
from kclone.masking.rules.reading import when_decider
from kclone.masking.rules.rule import Rule
from kclone.model.fields import TEXT, Kind, Node, Packed

# Field names are printed, and an object's keys may be data: an email, an id. Only these pass for names.
LOOKS_LIKE_NAME = re.compile(r"(?!.*[0-9]{3})(?!(?:.*[0-9]){5})[@$_]*[^\W\d][\w .$-]{0,63}")
_NUMBER = Node(Kind.NUMBER, "number", 0)
_OBJECT, _LIST, _OTHER = Node(Kind.RECORD, "object"), Node(Kind.ARRAY, "array"), Node(Kind.OPAQUE, "value")
_LEAVE_NEVER = (SHIFT, TRUNCATE, NOISE)


class Outcome(Enum):
    NO_RULE = auto()  # no rule can change it
    CONDITION_FALSE = auto()  # a rule could, but not for this value
    REPLACED = auto()
    NAME = auto()  # of a map's entry or an undeclared property, and not masked


class Leaf(NamedTuple):
    position: str  # with indexes and entries' names, so it is data
    path: str  # safe to print
    value: Any
    outcome: Outcome
    rule: Rule | None = None
    blanks: tuple[Any, ...] = ()  # what blank, or an action that coarsens, leaves as it is
    is_reviewed: bool = False  # a rule keeps it by name
    is_excepted: bool = False  # it must stay: except= lists it, it means never, or it is Debezium's placeholder

    @property
    def is_unparsed(self) -> bool:
        """Whether it is a whole key, value or header."""
        return self.path in ("", "@key") or (self.path.startswith("@header.") and "@json" not in self.path)


class Untouched:
    """The members of one object that no rule can change. Verify seldom needs to take them apart.

    `written` is the same for a record and its copy, since the editors keep the order of members.
    """

    __slots__ = ("_members", "_read", "written")

    def __init__(self, position: str, members: dict[str, Any], read: Callable[[list[Leaf]], None]) -> None:
        self._members, self._read, self.written = members, read, f"{position}\1{members!r}"

    def leaves(self) -> list[Leaf]:
        leaves: list[Leaf] = []
        self._read(leaves)
        return leaves

    def may_hold(self, text: str) -> bool:
        """False only if no leaf is this text, or a number that is written so."""
        return repr(text)[1:-1] in self.written

    def scalars(self) -> set[str | bytes | int]:
        """Every name, text, integer and binary value, at any depth."""
        found: set[Any] = set(self._members)
        pending: list[Iterable[Any]] = [self._members.values()]
        for values in pending:
            for value in values:
                kind = type(value)
                if kind is str or kind is int:
                    found.add(value)
                elif kind is dict:
                    found.update(value)
                    pending.append(value.values())
                elif kind is list:
                    pending.append(value)
                elif isinstance(value, bytes):
                    found.add(value)
        return found


class ShallowLeaves(list[Leaf]):
    """Collects only the leaves that are near a rule, and keeps the rest whole."""

    def __init__(self) -> None:
        self.untouched: list[Untouched] = []


class LeafReader:
    """Reads the leaves below one place. `added` names the into= fields, which only a target's records have.

    A place is loose if a record and its copy cannot be matched up there: an added field, an entry whose name is
    masked, or a field under when=.
    """

    def __init__(
        self,
        node: Node,
        state: MatchState,
        path: str,
        added: frozenset[str],
        is_loose: bool = False,
        hides_names: bool = False,
    ) -> None:
        self._node, self._state, self._path, self._added = node, state, path, added
        self._hides_names = hides_names  # in an object that a rule replaces whole, undeclared names are masked too
        self._is_reviewed = state.is_kept_by_name
        options = node.alternatives
        self._objects = [option for option in options if option.kind in (Kind.RECORD, Kind.MAP)] or [_OBJECT]
        self._list = next((option for option in options if option.kind is Kind.ARRAY), _LIST)
        kinds = {option.kind for option in options}
        is_enum = Kind.OPAQUE in kinds and Kind.STRING not in kinds  # whose symbols decode as text
        self._of_text, self._of_other = self._rules(_OTHER if is_enum else TEXT), self._rules(_OTHER)
        self._blanks = (*((option.logical or option).empty for option in options), *["s0"] * is_enum)
        self._unmasked = Outcome.CONDITION_FALSE if is_loose else Outcome.NO_RULE
        self._is_untouched = not (state.live or is_loose or added)
        self._whole = {
            container: next(iter(self._rules(container)), None) for container in (*self._objects, self._list)
        }
        self._options, self._has_logical = options, any(option.logical for option in options)
        self._members = PlaceCache(self._build_member)
        self._shared = PlaceCache(self._build_reader)
        self._deciders = PlaceCache(functools.partial(when_decider, state=state))

    def _rules(self, node: Node) -> list[Rule]:
        rules = [rule for rule in self._state.applicable_rules(node, self._node.nullable) if not rule.into]
        return rules if self._state.live and any(rule.masks for rule in rules) else []

    def _reader(self, node: Node | None, state: MatchState, segment: str, is_loose: bool = False) -> LeafReader:
        return self._shared[node or UNKNOWN, state, ".".join(filter(None, (self._path, segment))), is_loose]

    def _build_reader(self, key: tuple[Node, MatchState, str, bool]) -> LeafReader:
        node, state, path, is_loose = key
        is_loose |= self._unmasked is Outcome.CONDITION_FALSE or state.depends_on_when
        hides_names = self._hides_names or any(self._whole.values())
        return LeafReader(node, state, path, self._added, is_loose, hides_names)

    def _build_member(self, key: tuple[Node, str, str | None]) -> tuple[LeafReader, bool]:
        """Also says whether the schema declares it."""
        container, name, entry = key
        masks_names = bool(self._keys._of_text)
        if field := next((field for field in container.fields if field.name == name), None):
            inner = self._state.field(field, entry)
            is_loose = name in self._added or (entry is not None and masks_names)
            return self._reader(field.node, inner, quote_name(name), is_loose), True
        is_hidden = masks_names or self._hides_names or self._whole[container]
        is_name = (
            container.kind is Kind.RECORD and not (container.items or is_hidden) and LOOKS_LIKE_NAME.fullmatch(name)
        )
        inner = self._state.entry(name[:MAX_NAME_LENGTH])
        segment = quote_name(name) if is_name else "*"
        return self._reader(container.items, inner, segment, name in self._added or masks_names), False

    @functools.cached_property
    def _keys(self) -> LeafReader:
        return self._reader(TEXT, self._state.map_keys, "@key")

    @functools.cached_property
    def _items(self) -> LeafReader:
        return self._reader(self._list.items, self._state, "")

    @functools.cached_property
    def _embedded(self) -> LeafReader | None:
        return self._reader(UNKNOWN, self._state.embedded, "@json") if self._state.embedded.live else None

    def flatten(self, value: Any, position: str, out: list[Leaf], whole: Rule | None = None) -> None:
        """`whole` is the rule that replaces an object or list around this value."""
        kind = type(value)
        if value is None or (not value and kind in (dict, list)):
            if not whole and not self._state.live and self._unmasked is Outcome.NO_RULE:  # masking may leave either
                out.append(Leaf(position, self._path, value, Outcome.NO_RULE))
        elif (whole or not self._is_untouched) and is_unavailable(value):
            if not whole:  # or else it goes with the object around it
                out.append(Leaf(position, self._path, value, Outcome.CONDITION_FALSE, is_excepted=True))
        elif kind is dict and not (self._objects[0].logical and self._whole[self._objects[0]] and not whole):
            self._flatten_object(value, position, out, whole)
        elif kind is list:
            for index, item in enumerate(value):
                self._items.flatten(item, f"{position}[{index}]", out, whole or self._whole[self._list])
        elif kind is Packed:
            self._flatten_packed(value, position, out, whole)
        else:
            rules = self._of_text if kind is str else self._of_other
            whole = whole or (self._whole[self._objects[0]] if kind is dict else None)
            rule = whole or (
                rules and next((r for r in rules if not r.condition or DETECTORS[r.condition].is_whole(value)), None)
            )
            if rule and rule.masks:
                self._flatten_masked(value, position, out, rule)
            elif kind is str and self._embedded and (inner := embedded_json(value)) is not None:
                self._embedded.flatten(inner, f"{position}@", out)
            else:
                outcome = Outcome.CONDITION_FALSE if rules else self._unmasked
                out.append(Leaf(position, self._path, value, outcome, None, (), self._is_reviewed))

    def _flatten_masked(self, value: Any, position: str, out: list[Leaf], rule: Rule) -> None:
        nodes = [rule.view(option) for option in self._options] if self._has_logical or rule.exceptions else ()
        for read, _ in filter(None, (node.converts for node in nodes)):
            with contextlib.suppress(ValueError, TypeError, KeyError, ArithmeticError):
                value = read(value)
                break
        if isinstance(value, dict):
            value = repr(value)
        types = (*nodes, _NUMBER) if self._node is UNKNOWN and type(value) is not bool else nodes
        is_listed = any(value in rule.excepted(node) for node in types if rule.exceptions)
        if is_listed or (rule.masker in _LEAVE_NEVER and self._means_never(value)):
            out.append(Leaf(position, self._path, value, Outcome.CONDITION_FALSE, is_excepted=True))
        else:
            out.append(Leaf(position, self._path, value, Outcome.REPLACED, rule, self._own_results(value, rule)))

    def _means_never(self, value: Any) -> bool:
        for node in self._options:
            with contextlib.suppress(ValueError):
                is_encoded = type(value) is bytes and node.kind in (Kind.DATE, Kind.TIMESTAMP)  # Protobuf's own types
                if means_never(node.reads(value) if is_encoded and node.reads else value, node):
                    return True
        return False

    def _own_results(self, value: Any, rule: Rule) -> tuple[Any, ...]:
        if not rule.masker.coarsens:
            return self._blanks
        for node in (TEXT,) if isinstance(value, str) else (*map(rule.view, self._options), _NUMBER):
            with contextlib.suppress(ValueError, TypeError, ArithmeticError):
                read = value
                if isinstance(value, bytes) and node.kind is Kind.DECIMAL:  # the decoder leaves it encoded
                    read = Decimal(f"{int.from_bytes(value, signed=True)}e{node.empty.as_tuple().exponent}")
                result = rule.masker.build(Setting(rule.options, node, b"", CurrentRecord()))(read)
                if result == read or (type(read) is float and math.isclose(result, read, rel_tol=1e-7)):  # 32 bits
                    return (value,)
        return ()

    def _flatten_packed(self, packed: Packed, position: str, out: list[Leaf], whole: Rule | None) -> None:
        """An Any is opened where the editor opens it."""
        if whole or self._of_other or not packed.type_name or not self._state.searches_below:
            self.flatten(bytes(packed), position, out, whole)
            return
        out.append(Leaf(f"{position} type", self._path, packed.type_name, self._unmasked, is_reviewed=True))
        types = next((option.packs for option in self._node.alternatives if option.packs), {})
        self._reader(types.get(packed.type_name), self._state, "").flatten(packed.content, position, out)

    def _flatten_object(self, members: dict[str, Any], position: str, out: list[Leaf], whole: Rule | None) -> None:
        container = self._objects[0]
        if len(self._objects) > 1:
            container = max(self._objects, key=lambda option: likeness(option, members))
        whole = whole or self._whole[container]
        if self._state.is_waiting:
            with contextlib.suppress(Rejected):  # in a copy, the condition's field may be masked
                decided = self._deciders[container](members)
                return self._shared[self._node, decided, self._path, False]._flatten_object(
                    members, position, out, whole
                )
        entry = str(members.get("key", ""))[:MAX_NAME_LENGTH] if container.is_map_entry else None
        if type(out) is ShallowLeaves and not (whole or entry is not None or len(self._objects) > 1):
            members = self._set_aside(container, members, position, out)
        for name, value in members.items():
            reader, is_declared = self._members[container, name, entry]
            if not is_declared and self._keys._of_text:
                self._keys.flatten(name, f"{position}\0", out, whole)
                name = "*"
            elif not is_declared and not whole:
                out.append(Leaf(position, self._keys._path, name, Outcome.NAME, None, (), self._keys._is_reviewed))
            reader.flatten(value, f"{position}\0{name}", out, whole)
        return None

    def _set_aside(self, container: Node, members: dict[str, Any], position: str, out: ShallowLeaves) -> dict[str, Any]:
        """Gives the members that a rule might change."""
        readers, touched, rest = self._members, {}, {}
        for name, value in members.items():
            if readers[container, name, None][0]._is_untouched:
                rest[name] = value
            else:
                touched[name] = value
        if rest:
            out.untouched.append(Untouched(position, rest, lambda to: self._flatten_object(rest, position, to, None)))
        return touched
