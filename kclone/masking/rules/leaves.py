"""Takes a decoded value apart into its leaves, each with what the rules say of it. Nothing is edited."""

from __future__ import annotations

import contextlib
import functools
import math
import re
from decimal import Decimal
from enum import Enum, auto
from typing import Any, NamedTuple

from kclone.errors import Rejected
from kclone.limits import MAX_NAME_LENGTH
from kclone.maskers.coarsening import TRUNCATE
from kclone.maskers.declaration import CurrentRecord, Mask, Setting
from kclone.maskers.never import means_never
from kclone.maskers.perturbing import NOISE, SHIFT, WHOLE_NUMBER
from kclone.maskers.unavailable import is_unavailable
from kclone.masking.rules.cache import PlaceCache, cached_by_place
from kclone.masking.rules.decoded import UNKNOWN, likeness, parse_json
from kclone.masking.rules.layers import from_bytes, split_url, unpack
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import has_layer, quote_name
from kclone.masking.rules.reading import when_decider
from kclone.masking.rules.rule import Rule
from kclone.model.fields import TEXT, Kind, Node, Packed

# Field names are printed, and an object's keys may be data: an email, an id. Only these pass for names.
LOOKS_LIKE_NAME = re.compile(r"(?!.*[0-9]{3})(?!(?:.*[0-9]){5})[@$_]*[^\W\d][\w .$-]{0,63}")
TOP_NAMES = "@value.@key"  # the path of the names at the top of a value, which no rule can reach
_NUMBER = Node(Kind.NUMBER, "number", 0)
_OBJECT, _LIST, _OTHER = Node(Kind.RECORD, "object"), Node(Kind.ARRAY, "array"), Node(Kind.OPAQUE, "value")
_LEAVE_NEVER = (SHIFT, TRUNCATE, NOISE)
_SCALARS = frozenset((str, int, float, bool, bytes, Decimal))


class Outcome(Enum):
    NO_RULE = auto()  # no rule can change it
    CONDITION_FALSE = auto()  # a rule could, but not for this value
    REPLACED = auto()
    NAME = auto()  # of a map's entry or an undeclared property, and not masked
    REST = auto()  # what part= leaves of a text; a result may not match as its original did, so it is not compared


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
        return self.path in ("", "@key") or (self.path.startswith("@header.") and not has_layer(self.path))


_new_leaf = functools.partial(tuple.__new__, Leaf)  # several times as fast as calling the class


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
        is_rest: bool = False,
    ) -> None:
        self._node, self.state, self.path, self.added = node, state, path, added
        self._hides_names = hides_names  # in an object that a rule replaces whole, undeclared names are masked too
        self._is_reviewed = state.is_reviewed
        options = node.alternatives
        self.objects = [option for option in options if option.kind in (Kind.RECORD, Kind.MAP)] or [_OBJECT]
        self._list = next((option for option in options if option.kind is Kind.ARRAY), _LIST)
        kinds = {option.kind for option in options}
        is_enum = Kind.OPAQUE in kinds and Kind.STRING not in kinds  # whose symbols decode as text
        self.of_text, self.of_other = self._rules(_OTHER if is_enum else TEXT), self._rules(_OTHER)
        self._blanks = (*((option.logical or option).empty for option in options), *["s0"] * is_enum)
        self._unmasked = Outcome.REST if is_rest else Outcome.CONDITION_FALSE if is_loose else Outcome.NO_RULE
        self.has_parts = any(rule.part for rule in self.of_text)
        self.is_untouched = not (state.live or is_loose or is_rest or added)
        # Most leaves are scalars that no rule reaches. This is all of such a leaf after its value.
        self._plain = (
            (Outcome.NO_RULE, None, (), self._is_reviewed, False) if self.is_untouched and not state.layer else ()
        )
        self.whole = {container: next(iter(self._rules(container)), None) for container in (*self.objects, self._list)}
        self._options, self._has_logical = options, any(option.logical for option in options)
        self.members = PlaceCache(self._build_member)
        self._shared = PlaceCache(self._build_reader)
        self._deciders = cached_by_place(lambda container, for_absent: when_decider(container, state, for_absent))

    def _rules(self, node: Node) -> list[Rule]:
        rules = [rule for rule in self.state.applicable_rules(node, self._node.nullable) if not rule.into]
        return rules if self.state.live and any(rule.masks for rule in rules) else []

    def _reader(self, node: Node | None, state: MatchState, segment: str, is_loose: bool = False) -> LeafReader:
        return self._shared[node or UNKNOWN, state, ".".join(filter(None, (self.path, segment))), is_loose]

    def _build_reader(self, key: tuple[Node, MatchState, str, bool]) -> LeafReader:
        node, state, path, is_loose = key
        is_loose |= self._unmasked is Outcome.CONDITION_FALSE or state.depends_on_when
        hides_names = self._hides_names or any(self.whole.values())
        is_rest = self._unmasked is Outcome.REST or (
            self.has_parts and state is self.state.inside.get(self.state.layer)
        )
        return LeafReader(node, state, path, self.added, is_loose, hides_names, is_rest)

    def _build_member(self, key: tuple[Node, str, str | None]) -> tuple[LeafReader, bool]:
        """Also says whether the schema declares it."""
        container, name, entry = key
        masks_names = bool(self.keys.of_text)
        if field := next((field for field in container.fields if field.name == name), None):
            inner = self.state.field(field, entry)
            is_loose = name in self.added or (entry is not None and masks_names)
            return self._reader(field.node, inner, quote_name(name), is_loose), True
        is_hidden = masks_names or self._hides_names or self.whole[container]
        is_name = (
            container.kind is Kind.RECORD and not (container.items or is_hidden) and LOOKS_LIKE_NAME.fullmatch(name)
        )
        inner = self.state.entry(name[:MAX_NAME_LENGTH])
        segment = quote_name(name) if is_name else "*"
        return self._reader(container.items, inner, segment, name in self.added or masks_names), False

    @functools.cached_property
    def keys(self) -> LeafReader:
        return self._reader(TEXT, self.state.map_keys, "@key" if self.path else TOP_NAMES)

    @functools.cached_property
    def items(self) -> LeafReader:
        return self._reader(self._list.items, self.state, "")

    @functools.cached_property
    def embedded(self) -> LeafReader | None:
        layer = self.state.layer
        return self._reader(UNKNOWN, self.state.inside[layer], layer) if layer else None

    def flatten(self, value: Any, position: str, out: list[Leaf], whole: Rule | None = None) -> None:
        """`whole` is the rule that replaces an object or list around this value."""
        kind = type(value)
        if value is None or (not value and kind in (dict, list)):
            if not whole and not self.state.live and self._unmasked is Outcome.NO_RULE:  # masking may leave either
                out.append(Leaf(position, self.path, value, Outcome.NO_RULE))
        elif (whole or not self.is_untouched) and is_unavailable(value):
            if not whole:  # or else it goes with the object around it
                out.append(Leaf(position, self.path, value, Outcome.CONDITION_FALSE, is_excepted=True))
        elif kind is dict and not (self.objects[0].logical and self.whole[self.objects[0]] and not whole):
            self._flatten_object(value, position, out, whole)
        elif kind is list:
            for index, item in enumerate(value):
                self.items.flatten(item, f"{position}[{index}]", out, whole or self.whole_list)
        elif kind is Packed:
            self._flatten_packed(value, position, out, whole)
        else:
            rules = self.of_text if kind is str else self.of_other
            whole = whole or (self.whole[self.objects[0]] if kind is dict else None)
            rule = whole or (next((rule for rule in rules if rule.holds_for(value)), None) if rules else None)
            if rule and rule.masks and not rule.part:
                self._flatten_masked(value, position, out, rule)
                return
            if self.embedded and kind in (str, bytes):
                value = self._flatten_inside(self.embedded, value, position, out)
            if value is not None and rule and rule.part:
                self.flatten_parts(rule.part.split(value), position, out, rule)
            elif value is not None:
                out.append(self.unmasked_leaf(position, value, bool(rules)))

    def unmasked_leaf(self, position: str, value: Any, has_rules: bool) -> Leaf:
        outcome = Outcome.CONDITION_FALSE if has_rules and self._unmasked is Outcome.NO_RULE else self._unmasked
        return Leaf(position, self.path, value, outcome, None, (), self._is_reviewed)

    def _flatten_inside(self, reader: LeafReader, value: str | bytes, position: str, out: list[Leaf]) -> Any:
        """Gives what is left: the value itself if it cannot be opened, and of a URL all but its query."""
        layer, text = self.state.layer, from_bytes(value) if isinstance(value, bytes) else value
        inner = unpack(layer, text) if text.strip() else None
        if inner is None and layer == "@json" and reader.of_other and _is_bare_json(text):
            inner = parse_json(text)
        elif inner is None:
            return value
        reader.flatten(inner, f"{position}@", out)
        return "".join(split_url(text)[::2]) if layer == "@query" else None

    def flatten_parts(self, pieces: list[str], position: str, out: list[Leaf], rule: Rule) -> None:
        out.append(
            Leaf(f"{position}[rest]", self.path, "\n".join(pieces[::2]), Outcome.REST, None, (), self._is_reviewed)
        )
        for index, part in enumerate(pieces[1::2]):
            self._flatten_masked(part, f"{position}[{index}]", out, rule)

    def _flatten_masked(self, value: Any, position: str, out: list[Leaf], rule: Rule) -> None:
        nodes = [rule.view(option) for option in self._options] if self._has_logical or rule.exceptions else ()
        for read, _ in filter(None, (node.converts for node in nodes)):
            with contextlib.suppress(ValueError, TypeError, KeyError, ArithmeticError, AttributeError):
                value = read(value)
                break
        if isinstance(value, dict):
            value = repr(value)
        types = (*nodes, _NUMBER) if self._node is UNKNOWN and type(value) is not bool else nodes
        is_listed = any(value in rule.excepted(node) for node in types if rule.exceptions)
        if is_listed or (rule.masker in _LEAVE_NEVER and self._means_never(value, rule)):
            out.append(Leaf(position, self.path, value, Outcome.CONDITION_FALSE, is_excepted=True))
        else:
            out.append(Leaf(position, self.path, value, Outcome.REPLACED, rule, self._own_results(value, rule)))

    def _means_never(self, value: Any, rule: Rule) -> bool:
        if rule.unit and type(value) is str and WHOLE_NUMBER.fullmatch(value):
            value = int(value)
        for node in map(rule.view, (*self._options, _NUMBER)) if rule.unit else self._options:
            with contextlib.suppress(ValueError):
                is_encoded = type(value) is bytes and node.kind in (Kind.DATE, Kind.TIMESTAMP)  # Protobuf's own types
                if means_never(node.reads(value) if is_encoded and node.reads else value, node):
                    return True
        return False

    def _own_results(self, value: Any, rule: Rule) -> tuple[Any, ...]:
        if not rule.masker.coarsens:
            return self._blanks
        for node in (TEXT,) if isinstance(value, str) else map(rule.view, (*self._options, _NUMBER)):
            with contextlib.suppress(ValueError, TypeError, ArithmeticError):
                read = value
                if isinstance(value, bytes) and node.kind is Kind.DECIMAL:  # the decoder leaves it encoded
                    read = Decimal(f"{int.from_bytes(value, signed=True)}e{node.empty.as_tuple().exponent}")
                result = _coarsening(rule, node)(read)
                if result == read or (type(read) is float and math.isclose(result, read, rel_tol=1e-7)):  # 32 bits
                    return (value,)
        return ()

    def _flatten_packed(self, packed: Packed, position: str, out: list[Leaf], whole: Rule | None) -> None:
        """An Any is opened where the editor opens it."""
        if whole or self.of_other or not packed.type_name or not self.state.searches_below:
            self.flatten(bytes(packed), position, out, whole)
            return
        out.append(Leaf(f"{position} type", self.path, packed.type_name, self._unmasked, is_reviewed=True))
        types = next((option.packs for option in self._node.alternatives if option.packs), {})
        self._reader(types.get(packed.type_name), self.state, "").flatten(packed.content, position, out)

    @property
    def whole_list(self) -> Rule | None:
        return self.whole[self._list]

    def container_of(self, members: dict[str, Any]) -> Node:
        return self.objects[0] if len(self.objects) == 1 else max(self.objects, key=lambda it: likeness(it, members))

    def for_object(self, members: dict[str, Any], for_absent: bool = False) -> tuple[LeafReader, Node, str | None]:
        """The reader of that object once its conditions are decided, its type, and for a map's entry its key.

        If they cannot be decided, the reader is this one.
        """
        container, reader = self.container_of(members), self
        if self.state.is_waiting:
            with contextlib.suppress(Rejected):  # in a copy, the condition's field may be masked
                reader = self._shared[self._node, self._deciders(container, for_absent)(members), self.path, False]
        return reader, container, str(members.get("key", ""))[:MAX_NAME_LENGTH] if container.is_map_entry else None

    def name_leaf(self, position: str, name: Any) -> Leaf:
        """For the reader of an object's `keys`."""
        return _new_leaf((position, self.path, name, Outcome.NAME, None, (), self._is_reviewed, False))

    def _flatten_object(self, members: dict[str, Any], position: str, out: list[Leaf], whole: Rule | None) -> None:
        owner, container, entry = self.for_object(members)
        whole, keys = whole or self.whole[container] or owner.whole[container], owner.keys
        for name, value in members.items():
            reader, is_declared = owner.members[container, name, entry]
            if not is_declared and keys.of_text:
                keys.flatten(name, f"{position}\0", out, whole)
                name = "*"
            elif not is_declared and not whole:
                out.append(keys.name_leaf(position, name))
            if reader._plain and not whole and type(value) in _SCALARS:
                out.append(_new_leaf((f"{position}\0{name}", reader.path, value, *reader._plain)))
            else:
                reader.flatten(value, f"{position}\0{name}", out, whole)


@functools.lru_cache(1000)
def _coarsening(rule: Rule, node: Node) -> Mask:
    return rule.masker.build(Setting(rule.options, node, b"", CurrentRecord()))


def _is_bare_json(text: str) -> bool:
    """A number, a boolean or null. It is read as text, unless a rule masks it as JSON."""
    return text.strip() == "null" or parse_json(text) is not None
