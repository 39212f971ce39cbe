"""Checks links, conditions and erasure lists against a topic's schemas and its sample."""

from collections.abc import Callable, Iterable

from kclone.errors import UsageError
from kclone.maskers.detectors import detected_spans
from kclone.masking.checks.conditions import mismatch, single_types
from kclone.masking.checks.coverage import Coverage
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.rules import why_unused
from kclone.masking.checks.single_value import ValueMasker
from kclone.masking.checks.versions import check_choice_versions
from kclone.masking.choosing.erased_ids import ErasedIds, Matches
from kclone.masking.choosing.facts import UNDECIDED, Criteria, FactReader
from kclone.masking.choosing.ids import WHOLE_KEY, IdReader, before_of, reading_path
from kclone.masking.records.fields import reading_spec
from kclone.masking.rules.conditions import parse_condition
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.choices import HIDDEN, SEPARATOR, Choices, End, ErasureList, Link
from kclone.model.codes import Code
from kclone.model.fields import READABLE, Kind, Node
from kclone.model.findings import Findings
from kclone.model.plan import TopicPlan
from kclone.model.records import Batch
from kclone.model.wording import plural, some_of


def named_places(flag: str, path: str, profile: TopicProfile, findings: Findings) -> list[FieldLocation]:
    """The fields that a path names."""
    coverage = Coverage(profile, reading_spec(profile.spec, [reading_path(path)]))
    (rule,) = coverage.spec.rules
    named = [(tree, place) for tree, place in coverage.named(rule) if place.is_leaf or not rule.path.ends_deep]
    places = [place for tree, place in named if not tree.is_supplement] or [place for _, place in named]
    if not places and (why := why_unused(rule, coverage)).blocks:
        hint = why.hint.replace(" or give --allow-unused-rules", "")
        findings.add(Code.CHOICE_PATH, f"{flag} {profile.spec.topic}:{path}: {why.message}", hint)
    return places


def check_condition(text: str, profile: TopicProfile, findings: Findings) -> str:
    """Gives the condition as it may be printed."""
    condition = parse_condition(text)
    path = condition.path.text
    places = named_places("--where", path, profile, findings)
    check_choice_versions("--where", path, profile, findings)
    rules = [rule for its in rules_on(path, profile) for rule in its if described(rule) != "keep"]
    is_personal = any(detected_spans(literal.text) for literal in condition.literals)
    is_masked = not places or is_personal or any(not _passes_ids(rule) for rule in rules)
    is_hidden = is_masked and bool(profile.spec.all_rules and condition.literals)
    problem, hint = mismatch(condition, places, is_hidden)
    if problem:
        findings.add(Code.CHOICE_PATH, f"--where: {problem}", hint)
    return f"{path}{condition.operator}{HIDDEN}" if is_hidden else text


def id_types(flag: str, end: End, profile: TopicProfile, findings: Findings) -> list[list[Node]]:
    """For each of its paths. Where only a sample or nothing says, there are none."""
    types = []
    for path in end.paths:
        places = named_places(flag, path, profile, findings)
        if path != WHOLE_KEY:
            check_choice_versions(flag, path, profile, findings)
        nodes = single_types(place for place in places if place.node.kind is not Kind.ANY)
        if nodes and path != WHOLE_KEY and not any(node.kind in READABLE for node in nodes):
            message = f"{flag} {end.topic}:{path} is {nodes[0].label}, which cannot be an id"
            findings.add(Code.CHOICE_PATH, message, "name a text or number field")
        elif path == WHOLE_KEY and len(names := dict.fromkeys(at.path for at in places)) > 1 and flag != "--link":
            message = f"{flag} {end.topic}:@key has several fields"
            findings.add(Code.CHOICE_PATH, message, f"name one, or all with commas between them: {some_of(names)}")
        types.append([node for node in nodes if node.kind in READABLE])
    return types


def check_erasure(listed: ErasureList, end: End, profile: TopicProfile, findings: Findings) -> ErasedIds:
    types = id_types("--exclude-entities", end, profile, findings)
    ids = ErasedIds(listed, types)
    if ids.unfit_lines:
        labels = ", ".join(" or ".join(dict.fromkeys(node.label for node in nodes)) for nodes in types)
        lines = some_of(f"{listed.file}:{line}" for line in ids.unfit_lines)
        findings.add(Code.ERASURE_ID, f"{lines}: the id on that line cannot be a value of {end}, which is {labels}")
    for line in ids.header_lines:
        findings.add(Code.ERASURE_LIST, f"{listed.file}:{line} was taken for a header")
    if not ids.count and not ids.unfit_lines:
        findings.add(Code.ERASURE_LIST, f"{listed.file} has no ids", severity="risk")
    return ids


def check_link(link: Link, child: TopicProfile, parent: TopicProfile, findings: Findings) -> None:
    ends, before = ((link.child, child), (link.parent, parent)), len(findings.errors)
    for end, profile in ends:
        id_types("--link", end, profile, findings)
    if len(findings.errors) > before:
        return
    ours, theirs = ([{_action(rules) for rules in rules_on(path, at)} for path in end.paths] for end, at in ends)
    pairs = zip(ours, theirs, strict=True) if len(ours) == len(theirs) else [(set().union(*ours), set().union(*theirs))]
    for one, other in pairs:
        if not one or not other:
            continue
        is_spelled_apart = len(one | other) > 1
        if len(one) == len(other) == 1 and is_spelled_apart:
            ids = sampled_ids(link.child, child) | sampled_ids(link.parent, parent)
            is_spelled_apart = ends_agree(link, child, parent, ids) is not True
        if is_spelled_apart or any(action.endswith(_VARIES) for action in one | other):
            gets = [" or ".join(sorted(actions)) for actions in (one, other)]
            findings.add(Code.LINK_MASKED, f"{link.child} gets {gets[0]}, and {link.parent} gets {gets[1]}")
            return


def ends_agree(link: Link, child: TopicProfile, parent: TopicProfile, ids: Iterable[str]) -> bool | None:
    """Whether both ends give those ids the same results. None if that cannot be told."""
    ours, theirs = (id_masker(end, at, bytes(32)) for end, at in ((link.child, child), (link.parent, parent)))
    if not ours or not theirs or len(link.child.paths) != len(link.parent.paths):
        return None
    results = [(ours(text), theirs(text)) for text in ids]
    compared = [one == other for one, other in results if one is not None and other is not None]
    return all(compared) if compared else None


def id_masker(end: End, profile: TopicProfile, secret: bytes | None) -> Callable[[str], str | None] | None:
    """From an id to what the copy has in its place. None unless each id gets one result, which is its own."""
    masks: list[Callable[[str], str | None]] = []
    for path in end.paths:
        rules = {rule for its in rules_on(path, profile) for rule in its if described(rule) != "keep" and not rule.into}
        if all(map(_passes_ids, rules)):
            masks.append(str)
            continue
        if not secret or not all(rule.keeps_distinct for rule in rules if not _passes_ids(rule)):
            return None
        leaves = {place.path for place in named_places("", path, profile, Findings())}
        try:
            masks.append(ValueMasker(profile, leaves.pop() if len(leaves) == 1 else path, secret))
        except UsageError:
            return None

    def mask(text: str) -> str | None:
        results = [one(part) for one, part in zip(masks, text.split(SEPARATOR, len(masks) - 1), strict=False)]
        return None if None in results else SEPARATOR.join(map(str, results))

    return mask


_VARIES = " (which differs from record to record)"


def rules_on(path: str, profile: TopicProfile) -> list[list[Rule]]:
    """For each field that the path names, the rules that apply to it."""
    masked, paths = Coverage(profile, profile.spec), filter(None, (path, before_of(path)))
    names = {place.segments for one in paths for place in named_places("", one, profile, Findings())}
    places = [(tree, at) for tree in masked.trees for at in tree.match.places if at.segments in names and at.is_leaf]
    declared = [place for tree, place in places if not tree.is_supplement] or [place for _, place in places]
    hidden = {at for tree in masked.trees for rule, ats in tree.match.taken.items() if rule.masks for at in ats}
    wholes = (at for at in hidden if any(name[: len(at.segments)] == at.segments for name in names))
    return [[rule for rule, _ in place.applicable_rules()] for place in declared or wholes]


def described(rule: Rule) -> str:
    if rule.is_unlisted:
        return "--unlisted mask" if rule.options["mode"] == "mask" else "keep"
    by_record = rule.masker.reads_record_key and rule.per != "value" and rule.fixed_days is None
    return rule.action + _VARIES * bool(by_record or rule.reads or rule.siblings or rule.when) if rule.masks else "keep"


def _action(rules: list[Rule]) -> str:
    actions = [*dict.fromkeys(described(rule) for rule in rules if not rule.into and not _passes_ids(rule))]
    return ", then ".join(actions) or "keep"


def _passes_ids(rule: Rule) -> bool:
    """A catch-all such as `** scrub` looks only at text, and seldom changes an id. Verify counts any orphans."""
    return rule.strings_only and rule.path.is_pattern


def sampled_ids(end: End, profile: TopicProfile) -> set[str]:
    (ids,), _, _ = IdReader(profile.spec, [end.paths]).read(Batch.of(profile.sample.stored))
    return {text for texts in ids.values() for text in texts}


def check_decidable(
    plan: TopicPlan, profile: TopicProfile, choices: Choices, criteria: Criteria, findings: Findings
) -> None:
    conditions, matches = criteria.where.get(plan.source, []), list(map(Matches, criteria.erased))
    flags = FactReader(plan, profile.spec, choices, conditions, matches).read(Batch.of(profile.sample.stored)).flags
    if count := sum(bool(flag & UNDECIDED) for flag in flags):
        message = f"a filter or link cannot be decided for {count:,} of {plural(len(flags), 'sampled record')}"
        findings.add(Code.CHOICE_UNDECIDED, message, severity="error" if 2 * count > len(flags) else "warning")
