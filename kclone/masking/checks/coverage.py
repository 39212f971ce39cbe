"""Matches rules against every version of a topic's schemas, and against the fields in its sample."""

from dataclasses import dataclass

from kclone.masking.checks.profile import TopicProfile
from kclone.masking.records.spec import PREFIXES, MaskingSpec
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import FieldLocation, SchemaMatch, match_schema
from kclone.model.fields import Node
from kclone.model.records import Part
from kclone.model.schemas import Version


@dataclass(frozen=True)
class MatchedSchema:
    part: Part
    match: SchemaMatch
    version: Version | None
    is_supplement: bool


@dataclass(frozen=True)
class RuleMatch:
    """A field that a rule applies to, and the types of it that the rule gets."""

    tree: MatchedSchema
    place: FieldLocation
    branches: list[Node]


class Coverage:
    def __init__(self, profile: TopicProfile, spec: MaskingSpec) -> None:
        self.profile, self.spec, self.has_sample = profile, spec, bool(profile.sample.stored)
        self.trees: list[MatchedSchema] = []
        for root in profile.roots:
            state = spec.start(root.part, tags=False)
            if root.codec and root.version and root.version.id:
                state = spec.start_of_schema(root.part, root.codec, root.version.id)
            matched = match_schema(root.node, state, PREFIXES[root.part])
            self.trees.append(MatchedSchema(root.part, matched, root.version, root.is_supplement))

    def takes(self, rule: Rule) -> list[RuleMatch]:
        takes = [
            RuleMatch(tree, place, branches)
            for tree in self.trees
            for place, branches in tree.match.taken.get(rule, {}).items()
        ]
        declared = [take for take in takes if not take.tree.is_supplement]
        return declared or ([] if any(not tree.is_supplement for tree, _ in self.named(rule)) else takes)

    def named(self, rule: Rule) -> list[tuple[MatchedSchema, FieldLocation]]:
        """The fields that its path names, even if an earlier rule hides it there."""
        return [(tree, place) for tree in self.trees for place in tree.match.matched.get(rule, ())]

    def is_overlooked(self, place: FieldLocation) -> bool:
        """Whether a field would be copied as it is, although no rule names it. A catch-all is no decision on it."""
        rules = [rule for rule, _ in place.applicable_rules()]
        if not place.is_leaf or (self.profile.spec.unlisted != "keep" and not any(rule.is_final for rule in rules)):
            return False
        return all(not rule.path.names_its_field and (not rule.masks or rule.strings_only) for rule in rules)
