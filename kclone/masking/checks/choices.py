"""Checks links, conditions and erasure lists against a topic's schemas and its sample."""

from kclone.masking.checks.conditions import mismatch, single_types
from kclone.masking.checks.coverage import Coverage
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.rules import why_unused
from kclone.masking.choosing.erasure import ErasedIds, erased_ids, unlike_lines
from kclone.masking.choosing.facts import FAILS, UNDECIDED, FactReader
from kclone.masking.choosing.ids import WHOLE_KEY, IdReader, before_of, reading_path
from kclone.masking.records.fields import reading_spec
from kclone.masking.rules.conditions import parse_condition
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.choices import Choices, End, ErasureList, Link
from kclone.model.codes import Code
from kclone.model.fields import READABLE, Kind, Node
from kclone.model.findings import Findings
from kclone.model.plan import TopicPlan
from kclone.model.records import Batch
from kclone.model.wording import plural, some_of


def _places(flag: str, path: str, profile: TopicProfile, findings: Findings) -> list[FieldLocation]:
    """The fields that a path names."""
    coverage = Coverage(profile, reading_spec(profile.spec, [reading_path(path)]))
    (rule,) = coverage.spec.rules
    named = [(tree, place) for tree, place in coverage.named(rule) if place.is_leaf or not rule.path.ends_deep]
    places = [place for tree, place in named if not tree.is_supplement] or [place for _, place in named]
    if not places and (why := why_unused(rule, coverage)).blocks:
        hint = why.hint.replace(" or give --allow-unused-rules", "")
        findings.add(Code.CHOICE_PATH, f"{flag} {profile.spec.topic}:{path}: {why.message}", hint)
    return places


def check_condition(text: str, profile: TopicProfile, findings: Findings) -> None:
    condition = parse_condition(text)
    problem, hint = mismatch(condition, _places("--where", condition.path.text, profile, findings))
    if problem:
        findings.add(Code.CHOICE_PATH, f"--where: {problem}", hint)


def id_types(flag: str, end: End, profile: TopicProfile, findings: Findings) -> list[list[Node]]:
    """For each of its paths. Where only a sample or nothing says, there are none."""
    types = []
    for path in end.paths:
        places = _places(flag, path, profile, findings)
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
    ids = erased_ids(listed, types)
    if ids.unfit:
        labels = ", ".join(" or ".join(dict.fromkeys(node.label for node in nodes)) for nodes in types)
        lines = some_of(f"{listed.file}:{line}" for line in ids.unfit)
        findings.add(Code.ERASURE_ID, f"{lines}: the id on that line cannot be a value of {end}, which is {labels}")
    if ids.header:
        findings.add(Code.ERASURE_LIST, f"{listed.file}:{ids.header} was taken for a header")
    if not ids.count and not ids.unfit:
        findings.add(Code.ERASURE_LIST, f"{listed.file} has no ids", severity="warning")
    if not findings.errors and (unlike := unlike_lines(ids, _sampled_ids(end, profile))):
        lines = some_of(f"{listed.file}:{line}" for line in unlike)
        findings.add(Code.ERASURE_UNLIKE, f"{lines}: the id on that line looks unlike every sampled {end}")
    return ids


def check_link(
    link: Link, child: TopicProfile, parent: TopicProfile, has_all_parents: bool, findings: Findings
) -> None:
    ends, before = ((link.child, child), (link.parent, parent)), len(findings.all)
    for end, profile in ends:
        id_types("--link", end, profile, findings)
    if len(findings.all) > before:
        return
    ours, theirs = (_masking(end, profile) for end, profile in ends)
    pairs = zip(ours, theirs, strict=True) if len(ours) == len(theirs) else [(set().union(*ours), set().union(*theirs))]
    for one, other in pairs:
        if one and other and (len(one | other) > 1 or any(action.endswith(_VARIES) for action in one)):
            gets = [" or ".join(sorted(actions)) for actions in (one, other)]
            findings.add(Code.LINK_MASKED, f"{link.child} gets {gets[0]}, and {link.parent} gets {gets[1]}")
            return
    named, held = (_sampled_ids(end, profile) for end, profile in ends)
    if has_all_parents and named and held and not named & held:
        findings.add(Code.LINK_UNMATCHED, f"no sampled {link.child} is among the ids of {link.parent}")


_VARIES = " (which differs from record to record)"


def _masking(end: End, profile: TopicProfile) -> list[set[str]]:
    """For each path, what becomes of its values."""
    masked, found = Coverage(profile, profile.spec), []
    for path in end.paths:
        paths = filter(None, (path, before_of(path)))
        names = {place.segments for one in paths for place in _places("", one, profile, Findings())}
        places = [
            (tree, at) for tree in masked.trees for at in tree.match.places if at.segments in names and at.is_leaf
        ]
        declared = [place for tree, place in places if not tree.is_supplement] or [place for _, place in places]
        hidden = {at for tree in masked.trees for rule, ats in tree.match.taken.items() if rule.masks for at in ats}
        wholes = (at for at in hidden if any(name[: len(at.segments)] == at.segments for name in names))
        found.append({_action([rule for rule, _ in place.applicable_rules()]) for place in declared or wholes})
    return found


def _action(rules: list[Rule]) -> str:
    def described(rule: Rule) -> str:
        if rule.is_unlisted:
            return "--unlisted mask" if rule.options["mode"] == "mask" else "keep"
        by_record = rule.masker.reads_record_key and rule.per != "value" and rule.fixed_days is None
        return rule.action + _VARIES * bool(by_record or rule.siblings or rule.when) if rule.masks else "keep"

    actions = [*dict.fromkeys(described(rule) for rule in rules if not rule.into and not _passes_ids(rule))]
    return ", then ".join(actions) or "keep"


def _passes_ids(rule: Rule) -> bool:
    """A catch-all such as `** scrub` looks only at text, and seldom changes an id. Verify counts any orphans."""
    return rule.strings_only and rule.path.is_pattern


def _sampled_ids(end: End, profile: TopicProfile) -> set[str]:
    (ids,), _, _ = IdReader(profile.spec, [end.paths]).read(Batch.of(profile.sample.stored))
    return {text for texts in ids.values() for text in texts}


def check_decidable(plan: TopicPlan, profile: TopicProfile, choices: Choices, findings: Findings) -> None:
    erased = [(item.end, ErasedIds()) for item in choices.erasures]
    flags = FactReader(plan, profile.spec, choices, erased).read(Batch.of(profile.sample.stored)).flags
    if count := sum(bool(flag & UNDECIDED) for flag in flags):
        message = f"a filter or link cannot be decided for {count:,} of {plural(len(flags), 'sampled record')}"
        findings.add(Code.CHOICE_UNDECIDED, message, severity="error" if 2 * count > len(flags) else "warning")
    elif plan.source in choices.where and 0 < plan.offsets <= len(flags) and all(flag & FAILS for flag in flags):
        findings.add(Code.CHOICE_EMPTY)
