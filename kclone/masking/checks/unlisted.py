"""What becomes of each of a topic's fields, and which of them no rule covers."""

from collections.abc import Iterator
from dataclasses import replace

from kclone.maskers.replacing import HARMLESS
from kclone.masking.checks.coverage import Coverage
from kclone.masking.checks.debezium import BOTH_ROWS, OWN_FIELDS, POSITION_FIELDS, ROWS, without_payload
from kclone.masking.checks.describing import Describer
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.unlisted_field import UNNAMED, Segments, UnlistedField
from kclone.masking.formats.connect import BASE64_LABEL, JSON_LABEL
from kclone.masking.guard.unwrap import holds_binary
from kclone.masking.records.fields import FieldReader
from kclone.masking.records.spec import PREFIXES
from kclone.masking.rules.paths import LAYERS, parse_path, unquote
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.fields import Kind, Node
from kclone.model.records import Batch, Part
from kclone.model.report import FieldStatus, PlannedField


class Fields:
    """Every field of a topic, under these rules."""

    def __init__(self, profile: TopicProfile, rules: tuple[Rule, ...]) -> None:
        self._profile = profile
        coverage = Coverage(profile, replace(profile.spec, rules=rules, unlisted="fail"))
        if profile.spec.unlisted == "fail":  # a record of any other type is then refused, should one come
            coverage.trees = [tree for tree, root in zip(coverage.trees, profile.roots, strict=True) if root.is_in_use]
        self._places = list(_places(coverage))
        every_place = (place for tree in coverage.trees for place in tree.match.places)
        self._holding_json = {at.segments for at in every_place if any(map(_holds_json, at.node.alternatives))}

    def listed(self) -> list[PlannedField]:
        found: dict[str, PlannedField] = {}
        for segments, place in self._places:
            rules = list(dict.fromkeys(rule for rule, _ in place.applicable_rules()))
            if rules and (place.node.kind is not Kind.ANY or not rules[-1].is_unlisted):
                own = [rule for rule in rules if not rule.is_unlisted]
                is_open = len(own) < len(rules)
                masks = any(rule.masks and (rule.is_final or rule.part) for rule in own)
                path = ".".join(segments) or "(the value)"
                status: FieldStatus = "unreviewed" if is_open else "masked" if masks else "kept"
                listed = PlannedField(
                    path,
                    status,
                    [r.line for r in own],
                    "" if masks else _opaque_type(place, segments in self._holding_json),
                )
                if (other := found.get(path)) and place.state.depends_on_when:  # the least masked case counts
                    listed.lines = other.lines = sorted({*listed.lines, *other.lines})
                    is_open |= (listed.status, other.status) == ("kept", "masked")
                found[path] = listed if is_open else found.get(path, listed)
        return list(found.values())

    def unlisted(self) -> list[UnlistedField]:
        recursive = {node for _, place in self._places for node in place.recurring}
        by_pattern: dict[Segments, UnlistedField] = {}
        for segments, place in self._places:
            if any(rule.is_unlisted for rule, _ in place.applicable_rules()):
                if place.parent and place.parent.logical and place.outer:  # the two parts of one decimal
                    segments, place = segments[:-1], place.outer
                pattern, is_debeziums = self._merged(_at_any_depth(segments, place, recursive))
                by_pattern.setdefault(pattern, UnlistedField(pattern, is_debeziums=is_debeziums)).places.append(place)
        fields = list(by_pattern.values())
        collect_values(self._profile, [field for field in fields if not field.is_debeziums])
        Describer(self._profile).add_evidence(fields)
        return fields

    def inside_harmless(self) -> list[UnlistedField]:
        """The fields of an object at a path that scan judged by other values, as when a text has become an object."""
        inner = {
            place.segments: rule
            for segments, place in self._places
            for rule, _ in place.applicable_rules()
            if rule.masker is HARMLESS and rule is place.state.inherited
            if not (rule.path.ends_deep or rule.path.part is Part.HEADER or self._merged(segments)[1])
        }
        if not inner:
            return []
        others = Fields(self._profile, tuple(it for it in self._profile.spec.rules if it not in inner.values()))
        fields = [field for field in others.unlisted() if any(place.segments in inner for place in field.places)]
        Describer(self._profile).judge(fields)
        return [field for field in fields if not (field.harmless or field.is_debeziums)]

    def _merged(self, segments: Segments) -> tuple[Segments, bool]:
        """In Debezium's topics one rule serves several fields. Also says whether they are Debezium's own."""
        content, (start, rest) = self._profile.content, without_payload(segments)
        if not content or not rest or "@header" in rest:
            return segments, False
        is_key = start[:1] == ("@key",)
        if content != "change events":
            is_own = rest in (("serverName",), ("databaseName",)) if is_key else rest != ("ddl",)
            return (*start, "**") if is_own and not is_key else segments, is_own
        if is_key or (rest[0] in OWN_FIELDS and not POSITION_FIELDS.issuperset(rest[1:])):
            return segments, False
        if rest[0] in ROWS:
            return (*start, BOTH_ROWS, *rest[1:]), False
        return ((*start, f"{{{','.join(OWN_FIELDS)}}}"), True) if rest[0] in OWN_FIELDS else (segments, False)


def collect_values(profile: TopicProfile, fields: list[UnlistedField]) -> None:
    """Gives each one the sample's values at its path."""
    exact_first = sorted(fields, key=_order_of_reading)
    for part in Part:
        mine = [field for field in exact_first if parse_path(field.path).part is part]
        paths, conditions = [field.path for field in mine], [field.condition for field in mine]
        reader = FieldReader(profile.spec, paths, is_literal=True, conditions=conditions)
        stride = profile.sample.stride if part is Part.VALUE else 1
        for index, number, value in reader.read(Batch.of(profile.sample.stored[::stride] if mine else ()))[0]:
            if not isinstance(value, str) or not holds_binary(value):  # a binary key or header is no text
                mine[number - 1].values.append(value)
                mine[number - 1].records.append(index * stride)


def _order_of_reading(field: UnlistedField) -> tuple[int, int]:
    """A text's own path would hide those inside it, as a wildcard hides a name."""
    return -sum(map(LAYERS.__contains__, field.segments)), sum(segment in ("*", "**") for segment in field.segments)


def _holds_json(node: Node) -> bool:
    return node.is_text and node.layer == "@json" and node.embedded is not None


def _opaque_type(place: FieldLocation, holds_json: bool) -> str:
    """The field's type, if that can hold more than kclone can list: bytes, an Any, or JSON that has no schema."""
    if place.node.kind is Kind.ANY:
        return "untyped JSON"
    if any(map(place.state.looks_into, place.node.alternatives)):
        return ""
    if holds_json or any(node.label == JSON_LABEL for node in place.node.alternatives):
        return "JSON in a string"
    return next(
        (
            node.label
            for node in place.node.alternatives
            if is_opaque(node) and not (place.parent and place.parent.logical)
        ),
        "",
    )


def is_opaque(node: Node) -> bool:
    return isinstance(node.empty, bytes) or (node.label == BASE64_LABEL and not node.logical)


def _places(coverage: Coverage) -> Iterator[tuple[Segments, FieldLocation]]:
    declared: dict[Segments, list[FieldLocation]] = {}
    for tree in coverage.trees:
        for place in tree.match.places if not tree.is_supplement else ():
            declared.setdefault(place.segments, []).append(place)
            if place.segments != ("@header", "@key"):  # no rule can reach the names of headers
                yield place.segments, place
    for tree in coverage.trees:
        for place in tree.match.places if tree.is_supplement and tree.part is not Part.HEADER else ():
            if (segments := _beyond_the_schema(place.segments, declared)) is not None:
                yield segments, place


def _beyond_the_schema(sampled: Segments, declared: dict[Segments, list[FieldLocation]]) -> Segments | None:
    """The path of what only the sample shows, with * for a map's keys, which are data. None for anything else."""
    known: Segments = sampled[:1] if sampled[:1] == (PREFIXES[Part.KEY],) else ()
    while places := declared.get(known):
        applicable_rules = [
            (rule, node) for place in places for rule, node in place.applicable_rules() if rule.is_final
        ]
        is_any = any(place.node.kind is Kind.ANY for place in places)
        if any(not rule.is_unlisted and (is_any or node.kind is not Kind.STRING) for rule, node in applicable_rules):
            return None  # perhaps by a tag, which the sample's tree does not have
        rest, options = sampled[len(known) :], [option for place in places for option in place.node.alternatives]
        if is_any or rest[:1] == ("@query",):
            return known + rest
        if rest and rest[0] in LAYERS:
            return None if applicable_rules else known + rest
        if not rest:
            return None
        if (*known, rest[0]) in declared:
            known += rest[:1]
        elif any(option.kind is Kind.MAP for option in options) or (*known, "*") in declared:
            known += ("*",)
        else:
            is_declared = any(member.name == unquote(rest[0]) for option in options for member in option.fields)
            return None if is_declared or any(place.state.inherited for place in places) else known + rest
    return None


def _at_any_depth(segments: Segments, place: FieldLocation, recursive: set[Node]) -> Segments:
    """Inside a recursive type, a field has endlessly many paths, and one rule must cover them all."""
    entry = next((above for above in reversed(place.lineage[1:]) if recursive & {*above.node.alternatives}), None)
    if entry is None or len(entry.segments) >= len(segments):
        return segments
    start = len(entry.segments)
    last_name = max(
        (at for at in range(start, len(segments)) if segments[at] not in UNNAMED), default=len(segments) - 1
    )
    return (*segments[:start], "**", *segments[last_name:])
