"""When a primary key changes, Debezium repeats the old and the new key in headers. They need the key's own rules."""

import contextlib

from kclone.errors import Rejected
from kclone.masking.checks.coverage import Coverage
from kclone.masking.checks.debezium import without_payload
from kclone.masking.records.clear_keys import WHOLE_HEADER, ClearKeys, Segments, header_path
from kclone.masking.records.key_headers import KEY_HEADERS
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.parse import make_rule
from kclone.masking.rules.paths import has_layer, unquote
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code, Severity
from kclone.model.fields import TEXT, Node
from kclone.model.findings import Findings
from kclone.model.records import Part


def key_fields(coverage: Coverage) -> dict[Segments, tuple[Node, Rule | None]]:
    """By its path in the key, each field's type, and the rule that masks it if any does."""
    fields: dict[Segments, tuple[Node, Rule | None]] = {}
    for tree in (tree for tree in coverage.trees if tree.part is Part.KEY):
        for place in tree.match.places:
            if not place.node.alternatives or (tree.is_supplement and not has_layer(place.path)):
                continue
            segments = without_payload(place.segments)[1]
            masking = [(node, rule) for rule, node in place.applicable_rules() if rule.masks and not rule.into]
            if masking:
                fields[segments] = masking[0]
            elif place.is_leaf:
                fields.setdefault(segments, (place.node.alternatives[0], None))

    def is_needed(path: Segments) -> bool:
        """A string of JSON is covered by the rules for the fields in it, unless it is masked whole."""
        is_opened = any(other[: len(path)] == path != other for other in fields)
        in_masked = any(rule and path[: len(other)] == other != path for other, (_, rule) in fields.items())
        return not in_masked and (bool(fields[path][1]) or not is_opened)

    return {path: found for path, found in fields.items() if is_needed(path)}


def missing_header_rules(coverage: Coverage, spec: MaskingSpec) -> dict[str, Rule | None]:
    """By a path in those headers that no rule of `spec` settles, the rule that it needs. None for a clear field."""
    if not coverage.profile.repeats_keys:
        return {}
    guard, missing = ClearKeys(spec), {}
    for segments, (node, rule) in key_fields(coverage).items():
        if all(_is_settled(guard, guard.header(name), segments, node) for name in KEY_HEADERS):
            continue
        if segments and not {"*", "@key"} & {*segments}:
            missing[header_path((*_envelope_in(guard.header(KEY_HEADERS[0]), segments), *segments))] = rule
        elif rule:
            missing[WHOLE_HEADER] = None
    for key, _, headers in coverage.profile.sample.records:
        with contextlib.suppress(Rejected, RecursionError):  # the dry run reports these
            missing |= guard.missing_rules(key, headers or [])
    return {WHOLE_HEADER: make_rule(WHOLE_HEADER, "drop")} if WHOLE_HEADER in missing else missing


def _envelope_in(header: MatchState, segments: Segments) -> Segments:
    """If the rules' paths go through the envelope's `payload`, so must the new ones."""
    names_payload = any("payload" in segment.names for _, _, segment in header.embedded.pending)
    return ("payload",) if names_payload and segments[:1] != ("payload",) else ()


def _is_settled(guard: ClearKeys, header: MatchState, segments: Segments, node: Node) -> bool:
    if guard.masks(header, TEXT):
        return True
    state = header.embedded
    for segment in (*_envelope_in(header, segments), *segments):
        if guard.masks(state, TEXT) if segment == "@json" else guard.masks(state):
            return True
        state = state.embedded if segment == "@json" else state.entry(unquote(segment))
    is_decimal = bool(node.logical and node.fields)
    return guard.settles(state, node) or (is_decimal and guard.settles(state.entry("value"), TEXT))


def check_key_headers(coverage: Coverage, findings: Findings) -> None:
    spec = coverage.profile.spec
    missing = missing_header_rules(coverage, spec).items()
    if lines := [f"{spec.topic}:{path} {rule.action}" for path, rule in missing if rule]:
        has_header_rules = any(rule.path.part is Part.HEADER for rule in spec.rules)
        hint = "give the headers the key's rules, above the other rules for headers" if has_header_rules else ""
        # A guess must not stop a clean job. If such a header does turn up, its record is rejected.
        severity: Severity = "risk" if coverage.profile.surely_repeats_keys else "warning"
        findings.add(Code.RULE_KEY_HEADER, hint=hint, severity=severity, lines=lines)
