"""Stops a record whose key is masked, and whose header from Debezium would carry that key as it was."""

import functools
from collections.abc import Collection, Iterator
from typing import Any

from kclone.errors import Reason, Rejected
from kclone.masking.formats.connect import is_variable_scale
from kclone.masking.records.decoding import RecordDecoder
from kclone.masking.records.key_headers import ANY_KEY_HEADER, KEY_HEADERS, typed_key
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.decoded import embedded_json, parse_json
from kclone.masking.rules.leaves import Leaf, Outcome
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.paths import quote_name
from kclone.masking.rules.rule import Rule
from kclone.model.fields import TEXT, Kind, Node
from kclone.model.records import Headers, Part

Segments = tuple[str, ...]
WHOLE_HEADER = f"@header.{ANY_KEY_HEADER}"
_OBJECT = Node(Kind.RECORD, "object")
_DECIMAL = Node(Kind.RECORD, "decimal", logical=Node(Kind.DECIMAL, "decimal"))
_NUMBER = Node(Kind.INTEGER, "number")


def header_path(segments: Segments) -> str:
    return ".".join((WHOLE_HEADER, "@json", *segments))


class ClearKeys:
    """A part of such a header may pass if a rule masks it or keeps it by name, or if the key has it unmasked too."""

    def __init__(self, spec: MaskingSpec) -> None:
        self._spec = spec
        self._key_rules = [rule for rule in spec.rules if rule.masks and rule.path.part is Part.KEY]
        self.is_possible = spec.start(Part.KEY).live and not any(rule.only_reads for rule in spec.rules)
        self.header = functools.cache(spec.start(Part.HEADER).entry)

    @functools.cached_property
    def _decoder(self) -> RecordDecoder:
        return RecordDecoder(self._spec, {})

    def check(self, key: bytes | None, headers: Headers) -> None:
        for path, rule in self.missing_rules(key, headers).items():
            line = f"{self._spec.topic}:{path} {rule.action if rule else 'drop'}"
            raise Rejected(Reason.KEY_HEADER, f"{Reason.KEY_HEADER.meaning} (add the rule {line})")

    def missing_rules(self, key: bytes | None, headers: Headers) -> dict[str, Rule | None]:
        """By a path that needs a rule, the key's own rule. For a header that is unlike the key, the whole and None."""
        repeated = [(name, content) for name, content in headers if name in KEY_HEADERS and content]
        if not repeated or not self.is_possible:
            return {}
        fields = self._fields_of(key, headers)
        is_masked = any(leaf.outcome is not Outcome.NO_RULE for leaf in fields.values())
        if not is_masked and not self._key_rules:
            return {}
        clear = {segments for segments, leaf in fields.items() if leaf.outcome is Outcome.NO_RULE}
        missing: dict[str, Rule | None] = {}
        for name, content in repeated:
            for start, segments in self._unruled(self.header(name), content):
                if segments and segments not in fields:  # the key may have a decimal as its two parts
                    segments = (*segments, "value")
                # A header that is no JSON object cannot be compared with the key, so all of the key must be clear.
                if (segments in clear) if segments else (clear and not is_masked):
                    continue
                leaf = fields.get(segments) if segments else None
                if not leaf or not leaf.rule or leaf.rule.is_unlisted or "*" in leaf.path:  # the name may be data
                    return {WHOLE_HEADER: None}
                missing[header_path((*start, *segments))] = leaf.rule
        return missing

    def _fields_of(self, key: bytes | None, headers: Headers) -> dict[Segments, Leaf]:
        """A masked leaf comes after any other at its path, and so replaces it."""
        leaves = self._decoder.key_leaves(key, headers)
        in_envelope = all(leaf.position.split("\0")[1:2] == ["payload"] for leaf in leaves)
        fields = {}
        for leaf in sorted(leaves, key=lambda leaf: leaf.outcome is not Outcome.NO_RULE):
            names = leaf.position.split("\0")[2 if in_envelope else 1 :]
            fields[tuple(segment for name in names for segment in _segments_of(name))] = leaf
        return fields

    def _unruled(self, header: MatchState, content: bytes) -> Iterator[tuple[Segments, Segments]]:
        """The parts that no rule settles: each one's path in the key, after what a rule writes before that."""
        if self.masks(header, TEXT):
            return
        typed = typed_key(content, header)
        key = parse_json((typed.text if typed else content).decode("utf-8-sig", "surrogateescape"))
        if type(key) is not dict:
            yield (), ()
            return
        state, start = (typed.state, typed.segments) if typed else (header.embedded, ())
        yield from ((start, segments) for segments in self._unruled_in(state, key, ()))

    def _unruled_in(self, state: MatchState, value: Any, path: Segments) -> Iterator[Segments]:
        if type(value) is list:
            yield from (found for item in value for found in self._unruled_in(state, item, path))
        elif is_variable_scale(value):
            digits = state.entry("value")
            if not (self.settles(state, _DECIMAL) or self.settles(digits, TEXT)):
                yield path
        elif type(value) is dict:
            if not self.masks(state):
                for name, inner in value.items():
                    yield from self._unruled_in(state.entry(name), inner, (*path, quote_name(name)))
        elif value is not None and not self.settles(state, TEXT if type(value) is str else _NUMBER):
            inner = embedded_json(value) if type(value) is str and state.embedded.partial_matches else None
            yield from [path] if inner is None else self._unruled_in(state.embedded, inner, (*path, "@json"))

    def settles(self, state: MatchState, node: Node) -> bool:
        return state.is_kept_by_name or self.masks(state, node)

    def masks(self, state: MatchState, node: Node = _OBJECT) -> bool:
        """A rule that lets some values pass, such as scrub, counts only if it is also what the key gets."""
        rules = (rule for rule in state.applicable_rules(node, True) if rule.masks and not rule.into)
        return any(_masks_every_value(rule) or rule.action in self._key_actions for rule in rules)

    @functools.cached_property
    def _key_actions(self) -> Collection[str]:
        return {rule.action for rule in self._spec.rules if rule.path.part is Part.KEY or rule.path.by_tag}


def _masks_every_value(rule: Rule) -> bool:
    return not (rule.strings_only or rule.when or rule.exceptions)


def _segments_of(name: str) -> Segments:
    """In a leaf's position, an @ after a name stands for `@json`, and a list's index has no segment."""
    bare = name.rstrip("@")
    return quote_name(bare.partition("[")[0]), *["@json"] * (len(name) - len(bare))
