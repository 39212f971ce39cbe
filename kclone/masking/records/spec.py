"""All that decides how one topic's records are masked, except for the secret."""

import functools
from dataclasses import dataclass, replace

from kclone.maskers.perturbing import DAYS_TO_NOW
from kclone.maskers.replacing import DROP
from kclone.masking.formats.codec import Codec
from kclone.masking.formats.codecs import codec_for
from kclone.masking.formats.tags import note_paths
from kclone.masking.records.opening import PayloadOpener
from kclone.masking.records.schemas import TopicSchemas
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.parse import parse_rules
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import Additions, match_schema
from kclone.masking.rules.unlisted import unlisted_rule
from kclone.model.fields import Kind, Node
from kclone.model.interfaces import SchemaStore
from kclone.model.layout import Layout, Plain
from kclone.model.options import MaskingOptions
from kclone.model.records import DAY_MS, Part
from kclone.model.schemas import Schema, Version

PREFIXES = {Part.KEY: "@key", Part.VALUE: "", Part.HEADER: "@header"}


@dataclass(frozen=True, eq=False)
class MaskingSpec:
    layout: Layout
    schemas: TopicSchemas
    rules: tuple[Rule, ...] = ()  # those for this topic
    unlisted: str = "keep"
    keep_unknown_fields: bool = False
    moved_by: int = 0  # by --from-now, in milliseconds
    is_restamped: bool = False  # by a replay

    @property
    def topic(self) -> str:
        return self.schemas.topic

    @functools.cached_property
    def all_rules(self) -> tuple[Rule, ...]:
        last = max((rule.line for rule in self.rules), default=0)
        return self.rules if self.unlisted == "keep" else (*self.rules, unlisted_rule(self.unlisted, last + 1))

    @functools.cached_property
    def timestamp_rule(self) -> Rule | None:
        return next((rule for rule in self.rules if rule.path.part is Part.TIMESTAMP), None)

    @property
    def timestamp_shift(self) -> int:
        """In milliseconds."""
        return ((self.timestamp_rule and self.timestamp_rule.fixed_days) or 0) * DAY_MS + self.moved_by

    def start(self, part: Part, tags: bool = True) -> MatchState:
        return MatchState.at_root(self.all_rules, part, tags)

    @functools.cached_property
    def envelope_parts(self) -> set[Part]:
        """Where Connect's envelope is read as a schema: unless a rule masks `schema`, or takes the whole."""
        parts = set()
        for part, known in self.layout.items():
            state = self.start(part, tags=False)
            masks_schema = any(r.masks and not done and "schema" in step.names for r, done, step in state.pending)
            drops = any(rule.masker is DROP and not rule.path.ends_deep for rule in state.matched)
            if known.plain in (Plain.JSON, Plain.TEXT) and not (masks_schema or drops or state.layer):
                parts.add(part)
        return parts

    def opener(self, part: Part) -> PayloadOpener:
        return PayloadOpener(self.schemas.store, self.topic, part, self.layout[part], part in self.envelope_parts)

    def start_of_schema(self, part: Part, codec: Codec, schema_id: int) -> MatchState:
        """For the records of one schema, whose fields also have the names and tags of its other versions."""
        history = self.schemas.history(part, schema_id)
        if history.tags:
            note_paths(codec)
        return replace(self.start(part), history=history, paths=frozenset("$" if history.parents else ""))

    def unlisted_paths(self, part: Part, root: Node, state: MatchState) -> list[str]:
        taken = match_schema(root, state, PREFIXES[part]).taken if self.unlisted != "keep" else {}
        places = (place for rule in taken if rule.is_unlisted for place in taken[rule])
        return [place.path for place in places if place.node.kind is not Kind.ANY]

    def additions(self, part: Part, codec: Codec, schema_id: int) -> Additions:
        added: Additions = {}
        if any(rule.into for rule in self.rules):
            state = self.start_of_schema(part, codec, schema_id)
            for root in codec.roots(self.layout[part].type_names):
                for record, names in match_schema(root, state).additions.items():
                    added[record] = list(dict.fromkeys([*added.get(record, ()), *names]))
        return added

    def target_schema(self, part: Part, version: Version) -> Schema:
        """The source's schema, with any into= fields."""
        if not any(rule.into for rule in self.rules):
            return version.schema
        codec = codec_for(version.schema)
        additions = self.additions(part, codec, version.id)
        return codec.extended(additions) if additions else version.schema


def rules_of(options: MaskingOptions) -> tuple[Rule, ...]:
    return parse_rules(options.rules_text, options.rules_file or "")


def spec_for(topic: str, layout: Layout | None, store: SchemaStore | None, options: MaskingOptions) -> MaskingSpec:
    assert layout, "preflight plans a layout for every topic"
    rules = tuple(
        replace(rule, options={**rule.options, DAYS_TO_NOW: options.days_to_now}) if rule.shifts_to_now else rule
        for rule in rules_of(options)
        if rule.selects(topic)
    )
    schemas = TopicSchemas(topic, layout, store)
    of_times = options.moved_by, options.is_restamped
    return MaskingSpec(layout, schemas, rules, options.unlisted, options.keep_unknown_fields, *of_times)
