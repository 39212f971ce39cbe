"""Runs preflight's checks on the proposed rules, and mends what they find."""

import secrets
from collections.abc import Collection, Iterator
from dataclasses import replace

from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.sample_leaks import SampleLeaks
from kclone.masking.pii.evidence import Evidence
from kclone.masking.pii.vocabulary import FIRMS
from kclone.masking.pii.words import terms_of
from kclone.masking.preflight.topic import check_masking
from kclone.masking.rules.paths import parse_path, spellings
from kclone.masking.scan.covering import with_rules
from kclone.masking.scan.groups import share_evidence
from kclone.masking.scan.proposal import Proposal
from kclone.masking.scan.proposing import Proposals
from kclone.model.codes import Code
from kclone.model.findings import Finding, Findings
from kclone.model.options import MaskingOptions, is_among

_ROUNDS = 5
# By the code of a finding about a field that is copied: the evidence that it gives.
_SHOWS = {
    Code.VALUE_ELSEWHERE.code: "it holds values of masked fields",
    Code.PERSONAL_DATA.code: "the detectors find personal data in it",
    Code.RULE_BREAKS_JOIN.code: "it shares values with a masked field",
    Code.RULE_TWIN_CLEAR.code: "it is masked under another path",
    Code.RULE_VERSION_UNCOVERED.code: "it may be a masked field under another name",
}
_FAULTS_OF_AN_ACTION = {
    code.code
    for code in (
        *(Code.RULE_TYPE, Code.RULE_TYPE_PARTIAL, Code.RULE_NOT_NULLABLE, Code.RULE_RESULT_INVALID),
        *(Code.RULE_BREAKS_FORMAT, Code.RULE_LOGICAL_TYPE, Code.RULE_MERGES_KEYS, Code.RULE_MERGES_ENTRIES),
        *(Code.RULE_CHANGES_NOTHING, Code.RULE_REVERSIBLE, Code.RULE_PER),
    )
}


def mend(proposals: Proposals, profiles: list[TopicProfile]) -> list[Finding]:
    """Gives the findings that no change of a rule could settle."""
    for _ in range(_ROUNDS):
        lines, findings = _check(proposals, profiles)
        left = [finding for finding in findings if not _mended(finding, lines[finding.topic or ""], proposals)]
        if len(left) == len(findings):
            break
        for group in proposals.groups:
            share_evidence(group)
        proposals.choose()
    return [finding for finding in left if finding.level != "note"]


def as_masked(profile: TopicProfile, items: list[Proposal]) -> tuple[TopicProfile, dict[int, Proposal]]:
    """The topic under those rules, and by its line the proposal that each rule is from."""
    lines = [line for item in items if item.action for line in item.lines()]
    rules = with_rules(profile, [line[:2] for line in lines])
    own, added = rules[: len(rules) - len(lines)], rules[len(rules) - len(lines) :]
    added = tuple(
        replace(rule, accepted=frozenset(line.proposal.accepts)) for rule, line in zip(added, lines, strict=True)
    )
    by_line = {rule.line: line.proposal for rule, line in zip(added, lines, strict=True)}
    return TopicProfile(replace(profile.spec, rules=own + added), profile.sample, profile.found), by_line


def _check(proposals: Proposals, profiles: list[TopicProfile]) -> tuple[dict[str, dict[int, Proposal]], list[Finding]]:
    findings, lines, secret = Findings(), {"": dict[int, Proposal]()}, secrets.token_bytes(32)
    with SampleLeaks() as leaks:
        for profile in profiles:
            topic = profile.spec.topic
            masked, lines[topic] = as_masked(profile, proposals.of(profile))
            options = MaskingOptions("scan", unlisted="fail")
            checked = check_masking(masked, options, None, secret, True, leaks, findings.about(topic))
            unused = (rule for rule, why in checked.unused.items() if why.code is not Code.RULE_UNCHECKED)
            proposals.unused.update(
                it for rule in unused if rule.line in lines[topic] for it in _each(lines[topic][rule.line])
            )
        leaks.report(findings, is_final=True)
    for finding in findings.all:
        accepting = [it for it in lines[finding.topic or ""].values() if finding.code in it.accepts]
        if finding.paths and all(any(_is_about(it, [path]) for it in accepting) for path in finding.paths):
            finding.accept()
    return lines, [finding for finding in findings.all if not finding.accepted]


def _mended(finding: Finding, lines: dict[int, Proposal], proposals: Proposals) -> bool:
    ruled = [*_each(lines[finding.line])] if finding.line in lines else []
    if finding.code == Code.RULE_GUESSABLE.code and ruled:
        for item in ruled:
            item.accepts.add(finding.code)
        return True
    if finding.code == Code.SCHEMA_HOLDS_VALUE.code:
        quoted = [it for it in lines.values() if _is_about(it, finding.paths) and finding.code not in it.accepts]
        # Where scan only doubts a field, nothing says that its examples are personal.
        only_unknown = [it for it in quoted if not (it.field.evidence and it.field.evidence.is_sure)]
        for item in only_unknown:
            item.accepts.add(finding.code)
        return bool(only_unknown)
    if finding.code in _SHOWS and (copied := [*_copied(finding, lines)]):
        for item in copied:
            if item.part:
                item.refused.add("part")
            is_prose = any(" " in text for text in item.field.texts)
            kind = "text" if is_prose and finding.code != Code.RULE_BREAKS_JOIN.code else "unknown"
            kind = "company" if FIRMS.intersection(terms_of(item.field.name)) and is_prose else kind
            item.field.harmless, item.field.evidence = (
                None,
                item.field.evidence or Evidence(kind, _SHOWS[finding.code], is_sure=False),
            )
        return True
    is_about_a_person = finding.code == Code.RULE_BREAKS_JOIN.code and any(
        " per=" in it.action or " country=" in it.action for it in ruled
    )
    fresh = [item for item in ruled if item.masks and not item.is_settled and item.action not in item.refused]
    if (finding.code in _FAULTS_OF_AN_ACTION or is_about_a_person) and fresh:
        for item in fresh:
            item.refused.add("part" if item.part else item.action)
        return True
    return finding.code == Code.RULE_BREAKS_JOIN.code and _joined(finding, ruled, proposals)


def _each(item: Proposal) -> list[Proposal]:
    return item.stands_for or [item]


def _is_about(item: Proposal, paths: Collection[str]) -> bool:
    field = item.field
    own = spellings(parse_path(field.path)) | {place.path for place in field.places}
    own |= {".".join((*field.segments[:-1], "*"))} if field.is_entry else set()  # as findings write a map's keys
    return any(is_among(path, own) for path in paths)


def _copied(finding: Finding, lines: dict[int, Proposal]) -> Iterator[Proposal]:
    """The fields that it is about, and that are copied in whole or in part."""
    paths = (
        {line.partition(":")[2].rpartition(" keep")[0] for line in finding.lines_to_keep}
        if finding.line
        else finding.paths
    )
    for item in dict.fromkeys(lines.values()):
        is_copied = not item.is_settled and (item.field.harmless or item.part)
        if is_copied and _is_about(item, paths):
            yield from _each(item)


def _joined(finding: Finding, ruled: list[Proposal], proposals: Proposals) -> bool:
    """Puts two masked fields that share values into one group."""
    groups = [
        group
        for group in proposals.groups
        if any(
            item in ruled
            or any(f" {item.topic}:{path}," in finding.message for path in spellings(parse_path(item.field.path)))
            for item in group
        )
    ]
    for group in groups[1:]:
        groups[0] += group
        proposals.groups.remove(group)
    return len(groups) > 1
