"""Finds the schema versions in which a field may have another name, so that whatever names it would miss it."""

from collections import defaultdict
from collections.abc import Callable

from kclone.masking.checks.coverage import Coverage
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.records.fields import reading_spec
from kclone.masking.rules.paths import parse_path
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.schema_match import FieldLocation
from kclone.model.codes import Code
from kclone.model.fields import Kind
from kclone.model.findings import Findings
from kclone.model.schemas import Version, version_labels
from kclone.model.wording import all_of

Candidates = dict[str, list[Version]]  # by the path of a field that may be the named one, the versions that have it


def check_versions(rule: Rule, coverage: Coverage, findings: Findings) -> None:
    topic = coverage.spec.topic
    if found := _other_names(rule, coverage, lambda _, other: coverage.is_overlooked(other)):
        message = f"some versions lack the field, and have {all_of(found)}, which is not masked"
        lines, keep = ([f"{topic}:{path} {action}" for path in found] for action in (rule.action, "keep"))
        findings.add(
            Code.RULE_VERSION_UNCOVERED, message, rule=rule.source, versions=_labels(found), lines=lines, keep=keep
        )
    # Where its field is missing, a condition does not hold and per= falls back to the key.
    options = [*rule.reads.items(), *([(rule.when.path.text, "when")] if rule.when else [])]
    for path, option in options:
        end = -1 - rule.levels_up if option == "when" else -1
        beside = {".".join((*place.segments[:end], path)) for _, place in coverage.named(rule)}
        for whole_path in sorted(beside if option == "when" else beside | {path}):
            if found := _renamed(whole_path, coverage.profile):
                message = f"some versions lack the field of {option}=, and have {all_of(found)}"
                hint = f"if it has that name there, add a rule whose {option}= names it"
                findings.add(Code.RULE_VERSION_UNCOVERED, message, hint, rule=rule.source, versions=_labels(found))


def check_choice_versions(flag: str, path: str, profile: TopicProfile, findings: Findings) -> None:
    if found := _renamed(path, profile):
        message = f"{flag} names {path}, and some versions lack it and have {all_of(found)}"
        findings.add(Code.CHOICE_VERSION_UNCOVERED, message, versions=_labels(found), paths=[path])


def _renamed(path: str, profile: TopicProfile) -> Candidates:
    """For a field that is only read. A field that could not hold its values is no candidate."""

    def is_alike(named: FieldLocation, other: FieldLocation) -> bool:
        kinds, others = ({node.kind for node in place.node.alternatives} for place in (named, other))
        return other.is_leaf and bool(kinds & others or Kind.STRING in kinds | others)

    try:
        parse_path(path)
    except ValueError:  # a field beside one that a pattern matched
        return {}
    coverage = Coverage(profile, reading_spec(profile.spec, [path]))
    return _other_names(coverage.spec.rules[0], coverage, is_alike)


def _other_names(rule: Rule, coverage: Coverage, counts: Callable[[FieldLocation, FieldLocation], bool]) -> Candidates:
    """A version that only lacks the field hides nothing. One that has another field in its place may."""
    places: dict[Version, dict[str, FieldLocation]] = defaultdict(dict)
    named: dict[Version, dict[str, FieldLocation]] = defaultdict(dict)
    for tree in coverage.trees:
        if tree.version and not tree.is_supplement:
            places[tree.version] |= {place.path: place for place in tree.match.places}
            named[tree.version] |= {place.path: place for place in tree.match.matched.get(rule, ())}
    found: Candidates = defaultdict(list)
    for path, place in {path: place for its in named.values() for path, place in its.items()}.items():
        having = [version for version in places if path in named[version]]
        subjects = {version.subject for version in having}
        lacking = [version for version in places if version.subject in subjects and path not in named[version]]
        known = {other for version in having for other in places[version]} if lacking else set()
        for version in lacking:
            if named[version].keys() <= known:  # or else the rule has followed the field to its other name
                for other in places[version].values():
                    if other.path not in known and counts(place, other):
                        found[other.path].append(version)
    return found


def _labels(found: Candidates) -> list[str]:
    return version_labels(version for versions in found.values() for version in versions)
