"""Matches all of a topic's rules at once, one path segment at a time.

A MatchState says which rules can still match at one place in a value. Equal states behave alike from there on, so
a recursive type has only finitely many. `table.py` turns a state into what the editors do there.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from kclone.errors import Reason, Rejected
from kclone.limits import MAX_NAME_LENGTH
from kclone.maskers.replacing import BLANK, DROP, KEEP
from kclone.masking.rules.paths import LAYERS, Segment, Step
from kclone.masking.rules.rule import Rule, sibling_named
from kclone.model.fields import READABLE, Field, Kind, Node
from kclone.model.records import Part

PartialMatch = tuple[Rule, int]  # a rule, and how many of its segments have matched
Renames = Mapping[str, frozenset[str]]  # a field's identity -> every name that it has had


@dataclass(frozen=True, eq=False)
class FieldHistory:
    """What all the versions of one subject say of its fields."""

    renames: tuple[Renames, ...] = ()  # by the subject, and by all the topic's subjects
    tags: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by a field's identity, and by its path
    parents: frozenset[str] = frozenset()  # in JSON Schema, the paths that lead to a tagged field


@dataclass(frozen=True)
class MatchState:
    partial_matches: frozenset[PartialMatch] = frozenset()
    regexes: tuple[Rule, ...] = ()
    dotted: tuple[str, ...] = ()  # the path so far, under its present and former names; kept only for regexes
    inherited: Rule | None = None  # a keep or blank on an enclosing object
    history: FieldHistory | None = None
    paths: frozenset[str] = frozenset()  # those of the history's parents that this place is at
    met: frozenset[Rule] = frozenset()  # the when= rules that hold in the object that this place is a member of
    is_undecided: bool = False  # nobody has looked at that object, so `met` has every when= rule
    decided: frozenset[Rule] | None = None  # for an object: those that hold for its own members
    noted: frozenset[Rule] = frozenset()  # for an object: the rules whose when="../…" holds in it
    outer: tuple[frozenset[Rule], ...] = ()  # what was noted of each object around this place, nearest first

    @classmethod
    def at_root(cls, rules: Sequence[Rule], part: Part, tags: bool = True) -> MatchState:
        """A tag rule applies to keys and values that have a schema. `tags` says whether this one has."""
        mine = [
            rule
            for rule in rules
            if rule.is_unlisted or (tags and part is not Part.HEADER if rule.path.by_tag else rule.path.part is part)
        ]
        partial_matches = _closure((rule, 0) for rule in mine if not rule.path.regex)
        return cls(partial_matches, tuple(rule for rule in mine if rule.path.regex))

    @cached_property
    def matched(self) -> tuple[Rule, ...]:
        """The rules whose path ends here, and whose when= holds, in file order."""
        rules = {rule for rule in self._ending_here if not rule.when or rule in self.met}
        return tuple(sorted(rules.union(filter(None, [self.inherited])), key=lambda rule: rule.line))

    @cached_property
    def depends_on_when(self) -> bool:
        return any(rule.when for rule in self._ending_here)

    @cached_property
    def member_rules(self) -> frozenset[Rule]:
        """The rules that may end at a member of an object here."""
        steps = ((rule, done + 1) for rule, done, _ in self.pending)
        return frozenset((*(rule for rule, done in _closure(steps) if done == len(rule.path.segments)), *self.regexes))

    @cached_property
    def conditions(self) -> frozenset[Rule]:
        """Those of them that have a when=."""
        has_some = any(rule.when for rule in (*self.regexes, *(rule for rule, _ in self.partial_matches)))
        return frozenset(rule for rule in self.member_rules if rule.when) if has_some else frozenset()

    @cached_property
    def far_conditions(self) -> frozenset[Rule]:
        """The rules whose when="../…" may start at an object here."""
        ahead = ((rule, rule.path.segments[done:]) for rule, done, _ in self.pending if rule.levels_up)
        far = (rule for rule, segments in ahead if _may_end_after(segments, rule.levels_up + 1))
        return frozenset((*far, *(rule for rule in self.regexes if rule.levels_up)))

    @cached_property
    def is_waiting(self) -> bool:
        """Whether an object here must be looked at, and its conditions `given`, before its members are masked."""
        return self.decided is None and bool(self.conditions or self.far_conditions)

    def given(self, holding: frozenset[Rule], noted: frozenset[Rule] = frozenset()) -> MatchState:
        return replace(self, decided=holding, noted=noted)

    def held_above(self, rule: Rule) -> bool:
        """For an object, and a rule whose condition starts further out."""
        return any(rule in noted for noted in self.outer[rule.levels_up - 1 : rule.levels_up])

    @cached_property
    def _ending_here(self) -> set[Rule]:
        rules = {rule for rule, done in self.partial_matches if done == len(rule.path.segments)}
        # The first dotted path has the present names. The others have former ones.
        rules.update(
            rule
            for rule in self.regexes
            if any(map(rule.path.regex_finds, self.dotted[: None if rule.follows_renames else 1]))
        )
        return rules

    @cached_property
    def siblings(self) -> frozenset[str]:
        """The fields beside this one that from=, per= or country= reads here."""
        return frozenset(
            name for rule in self.matched for name in (*rule.siblings, *map(sibling_named, rule.reads)) if name
        )

    @cached_property
    def _covering(self) -> Rule | None:
        """The keep or blank that applies to everything below. Later rules cannot match there."""
        for rule in self.matched:
            if rule.when and rule.path.ends_deep:  # each field below has a condition of its own
                continue
            if rule.is_final and (not rule.masks or (rule.masker is BLANK and not rule.path.ends_deep)):
                return rule
        return None

    def _reaches_below(self, rule: Rule) -> bool:
        return self._covering is None or rule.line < self._covering.line

    @cached_property
    def pending(self) -> tuple[tuple[Rule, int, Segment], ...]:
        """Each rule that can still match below, with its next segment."""
        end = self._covering.line if self._covering else math.inf
        return tuple(
            (rule, done, rule.path.segments[done])
            for rule, done in self.partial_matches
            if rule.line < end and done < len(rule.path.segments)
        )

    @cached_property
    def live(self) -> bool:
        """Whether anything here or below might be masked."""
        candidates = [*self.matched, *self.regexes, *(rule for rule, _, _ in self.pending)]
        return any(rule.masks and (self._reaches_below(rule) or rule is self._covering) for rule in candidates)

    @cached_property
    def entry_names(self) -> frozenset[str] | None:
        """The only undeclared names under which anything might be masked; None if any name might be."""
        steps = {segment.step for rule, _, segment in self.pending if rule.masks}
        if self.regexes or steps & {Step.GLOB, Step.DEEP} or (self._covering and self._covering.masks):
            return None
        return frozenset(name for _, _, segment in self.pending for name in segment.names)

    @cached_property
    def treats_entries_alike(self) -> bool:
        by_name = (segment.step in (Step.NAME, Step.GLOB) and segment != _ANY_NAME for _, _, segment in self.pending)
        return not self.regexes and not any(by_name)

    @cached_property
    def telling_names(self) -> frozenset[str] | None:
        """The entries that have other names are all treated alike. None if any name might be treated otherwise."""
        _, by_name, others = self._branches
        has_patterns = any(segment.step is Step.GLOB and segment != _ANY_NAME for _, _, segment in others)
        return None if self.regexes or self.paths or has_patterns else frozenset(by_name)

    @cached_property
    def searches_below(self) -> bool:
        """Whether a rule might mask something inside a value here, whatever its fields turn out to be."""
        below = (*filter(self._reaches_below, self.regexes), *(rule for rule, _, _ in self.pending))
        return any(rule.masks and not rule.is_unlisted for rule in below)

    @cached_property
    def is_kept_by_name(self) -> bool:
        """Whether a rule copies this very field. One on a wildcard or on an enclosing object says nothing of it."""
        last = next((rule for rule in self.matched if rule.is_final), None)
        return bool(last and not last.masks and last is not self.inherited and last.path.names_its_field)

    @cached_property
    def is_reviewed(self) -> bool:
        """Whether a person has kept it by name. `harmless` is only scan's opinion."""
        return self.is_kept_by_name and next(rule for rule in self.matched if rule.is_final).masker is KEEP

    def field(self, field: Field, entry: str | None = None) -> MatchState:
        """Steps into a declared field. If its record stands for a map's entry, `entry` is that entry's key."""
        if field.is_metadata:
            return NO_MATCH
        former, tags = field.aliases, field.tags
        if history := self.history:
            former = former.union(*(names.get(known, ()) for names in history.renames for known in field.identities))
            tags = tags.union(*(history.tags.get(known, ()) for known in (*field.identities, *field.paths)))
        inner = self._step(field.name, former - {field.name}, tags)
        if entry is None:
            return inner
        as_map = self.map_keys if field.name == "key" else self.entry(entry)
        return replace(
            inner,
            partial_matches=inner.partial_matches | as_map.partial_matches,
            dotted=(*inner.dotted, *as_map.dotted),
        )

    def entry(self, name: str) -> MatchState:
        """Steps into a map entry, a header or an undeclared property."""
        if len(name) > MAX_NAME_LENGTH:
            raise Rejected(Reason.OVER_LIMIT)
        return self._step(name, frozenset(), frozenset())

    @cached_property
    def map_keys(self) -> MatchState:
        past = ((rule, done + 1) for rule, done, segment in self.pending if segment.step is Step.MAP_KEYS)
        return MatchState(_closure(past))

    @cached_property
    def inside(self) -> Mapping[str, MatchState]:
        """By layer, the step into what this text holds. A rule for the whole text hides the rules after it."""
        last = next((rule for rule in self.matched if rule.is_final), None)
        # Once a rule looks inside, --unlisted applies to the fields there.
        unlisted = _closure([(last, 0)] if last and last.is_unlisted else [])
        by_layer: dict[str, list[PartialMatch]] = defaultdict(list)
        for rule, done, segment in self.pending:
            if segment.step is Step.LAYER and (not last or rule.line < last.line):
                by_layer[segment.text].append((rule, done + 1))
        states = {layer: MatchState(_closure(found) | unlisted, outer=self.outer) for layer, found in by_layer.items()}
        return dict.fromkeys(LAYERS, NO_MATCH) | states

    @property
    def embedded(self) -> MatchState:
        return self.inside["@json"]

    @cached_property
    def layer(self) -> str:
        """The layer under which something may be masked, if there is one."""
        return next((layer for layer, inner in self.inside.items() if inner.live), "")

    def layer_of(self, node: Node) -> str:
        """Few bytes are JSON, so only a rule that names them takes them for that."""
        is_packed = node.is_bytes and (self.layer != "@json" or self.expects_only_text)
        return self.layer if node.is_text or is_packed else ""

    def looks_into(self, node: Node) -> bool:
        """Whether rules reach all that such a value holds. A URL has more than its query."""
        is_opened = node.kind is Kind.STRING or bool(self.layer_of(node))
        return is_opened and any(inner.partial_matches for layer, inner in self.inside.items() if layer != "@query")

    @cached_property
    def expects_only_text(self) -> bool:
        """Whether a rule names this place as a text with something in it, and none names it as an object."""
        named = [
            (rule, step)
            for rule, done, step in self.pending
            if not done or rule.path.segments[done - 1].step is Step.NAME
        ]
        as_text = [rule for rule, segment in named if segment.step is Step.LAYER]
        return any(rule.masks for rule in as_text) and all(rule in as_text or rule.is_unlisted for rule, _ in named)

    @cached_property
    def _knows_map(self) -> bool:
        """Whether some rule was written with a map here in mind. If none was, even its keys are unlisted."""
        if any(rule.is_final and not rule.is_unlisted for rule in self.entry("\0").matched):
            return True
        paths = ((rule.path.segments, done) for rule, done, segment in self.pending if segment.step is not Step.DEEP)
        return any(
            segments[done].step is Step.MAP_KEYS
            or {Step.NAME, Step.TAG} & {segment.step for segment in segments[:done]}
            for segments, done in paths
            if done == 0 or segments[done - 1].step is not Step.DEEP
        )

    @cached_property
    def _branches(
        self,
    ) -> tuple[frozenset[PartialMatch], dict[str, list[PartialMatch]], list[tuple[Rule, int, Segment]]]:
        """The partial matches that any name continues, those that one name continues, and the rest.

        A rules file may have a line for each of thousands of fields, so a step must not try them all.
        """
        by_name = defaultdict(list)
        for rule, done, segment in self.pending:
            for name in segment.names:
                by_name[name].append((rule, done + 1))
        deep = _closure((rule, done) for rule, done, segment in self.pending if segment.step is Step.DEEP)
        return deep, by_name, [item for item in self.pending if item[2].step in (Step.GLOB, Step.TAG)]

    def _step(self, name: str, former_names: frozenset[str], tags: frozenset[str]) -> MatchState:
        if not (self.pending or self.regexes or self._covering):  # as for most of a large schema
            return NO_MATCH
        deep, by_name, others = self._branches
        paths: frozenset[str] = frozenset()
        if self.history and self.paths:  # an open object may hold a property that only another version declares
            paths = frozenset(f"{path}.{last}" for path in self.paths for last in (name, "*"))
            tags, paths = tags.union(*(self.history.tags.get(path, ()) for path in paths)), paths & self.history.parents
        partial_matches = [
            *by_name.get(name, ()),
            *(item for old in former_names for item in by_name.get(old, ()) if item[0].follows_renames),
        ]
        for rule, done, segment in others:
            is_tagged = segment.step is Step.TAG and segment.text in tags
            if is_tagged or segment.matches(name) or (rule.follows_renames and any(map(segment.matches, former_names))):
                partial_matches.append((rule, done + 1))
        regexes = tuple(filter(self._reaches_below, self.regexes))
        dotted: tuple[str, ...] = ()
        if regexes:
            names = [name, *sorted(former_names)]
            dotted = tuple(f"{above}.{last}" for above in self.dotted[:4] for last in names) or tuple(names)
        met = self.conditions if self.decided is None else self.decided
        outer = (self.noted, *self.outer)[: self._levels_up]
        matches = deep | _closure(partial_matches)
        return MatchState(
            matches, regexes, dotted, self._covering, self.history, paths, met, self.is_waiting, outer=outer
        )

    @cached_property
    def _levels_up(self) -> int:
        return max((rule.levels_up for rule in (*self.regexes, *(rule for rule, _, _ in self.pending))), default=0)

    def applicable_rules(self, node: Node, nullable: bool) -> list[Rule]:
        """The rules that apply to a present value of this type, in order. Only the last can be final.

        For an object or list there is one only if it is replaced whole, or if a rule names it by mistake.
        """
        is_container = node.kind in (Kind.RECORD, Kind.MAP, Kind.ARRAY)
        rules = []
        for rule in self.matched:
            if (rule.strings_only and not node.is_text) or (rule.is_literal and not fits(rule, node, nullable)):
                continue
            if rule.is_unlisted and self.looks_into(node):
                continue
            if is_container and self._means_members(rule, node):
                continue
            rules.append(rule)
            if rule.is_final:
                break
        if not is_container or not rules:
            return rules
        last = rules[-1].masker
        if node.kind is Kind.ARRAY:
            return rules[-1:] if last is BLANK or (last is DROP and nullable) else []
        return [] if not rules[-1].masks or (last is BLANK and node.kind is Kind.RECORD) else rules[-1:]

    def _means_members(self, rule: Rule, container: Node) -> bool:
        if rule.is_unlisted:
            return container.kind is not Kind.MAP or self._knows_map
        if rule.exceptions and rule.masks:
            return not container.logical
        if rule.path.regex and rule.masker not in (DROP, BLANK):
            # An unanchored regex applies to every field of an object whose name it finds.
            return any(rule.path.regex_finds(f"{dotted}.\0") for dotted in self.dotted) and container.has_members
        return rule.path.ends_deep and rule.masks and container.has_members


_ANY_NAME = Segment(Step.GLOB, "*")
NO_MATCH = MatchState()


def _may_end_after(segments: Sequence[Segment], names: int) -> bool:
    steps = [segment.step for segment in segments if segment.step is not Step.LAYER]
    return len(steps) - steps.count(Step.DEEP) <= names if Step.DEEP in steps else len(steps) == names


def _closure(partial_matches: Iterable[PartialMatch]) -> frozenset[PartialMatch]:
    return frozenset(partial for rule, done in partial_matches for partial in _skipping_deep(rule, done))


def _skipping_deep(rule: Rule, done: int) -> Iterator[PartialMatch]:
    """`**` may match no segment at all."""
    yield rule, done
    segments = rule.path.segments
    while done < len(segments) and segments[done].step is Step.DEEP:
        done += 1
        yield rule, done


def fits(rule: Rule, node: Node, nullable: bool) -> bool:
    node = rule.view(node)
    if rule.exceptions and node.kind not in READABLE:
        return False
    if node.is_unknown and rule.masker.takes <= READABLE and not (rule.strings_only or rule.only_reads):
        return False  # nothing says which results would be valid
    return nullable if rule.masker is DROP else node.kind in rule.masker.takes
