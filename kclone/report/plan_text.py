"""Preflight's result as text."""

import datetime
from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from kclone.model.codes import Code
from kclone.model.findings import Finding
from kclone.model.plan import TopicPlan
from kclone.model.report import PlannedTopic, Preflight
from kclone.model.wording import plural, some_of
from kclone.report.choice_text import choice_lines
from kclone.report.lines import Detail, finding_lines, heading, line, needs_attention, rule_names, verdict


def preflight_lines(result: Preflight, detail: Detail) -> Iterator[Text]:
    """The whole plan if verbose, and otherwise only its errors and warnings."""
    topics = result.topics if detail == "verbose" else []
    shown: set[str] = set()
    for topic in topics:
        yield from _topic_lines(topic, [item for item in result.findings if item.topic == topic.source], result, shown)
        yield Text()
    yield from (line(*item) for item in choice_lines(result.choices, None) if detail == "verbose")
    printed = {topic.source for topic in topics}
    # A misspelt path also makes its field unlisted, so the findings about rules come first.
    for finding in sorted(result.findings, key=lambda finding: not finding.line):
        if finding.topic not in printed and (
            detail == "verbose" or needs_attention(finding) or _is_worth_saying(finding, detail)
        ):
            about = finding.rule or (f"{finding.topic}:" if finding.topic else "")
            yield from finding_lines(finding, about, result.rules_file, shown)


def _is_worth_saying(note: Finding, detail: Detail) -> bool:
    return note.code == Code.GUARD_SLOW.code and detail != "quiet"


def preflight_verdict(result: Preflight) -> Text:
    open_levels = Counter(item.level for item in result.findings if not item.accepted)
    counts = ", ".join(plural(open_levels[level], level) for level in ("error", "risk", "warning"))
    if accepted := sum(item.accepted for item in result.findings):
        counts += f", {accepted} accepted"
    if result.ok:
        return verdict(f"Preflight passed: {counts}.", True)
    if open_levels["error"]:
        return verdict(f"Preflight failed: {counts}. Nothing was changed.", False)
    if open_levels["risk"]:
        return verdict(f"Preflight failed: {counts}. Nothing was changed. Mend each risk, or accept it.", False)
    advice = "Fix the warnings, or give --accept CODE."
    return verdict(f"Preflight failed under --strict: {counts}. Nothing was changed. {advice}", False)


def range_of(topic: TopicPlan) -> str:
    moments = ((word, at) for word, at in (("since", topic.since), ("until", topic.until)) if at is not None)
    times = (
        f"{word} {datetime.datetime.fromtimestamp(at // 1000, datetime.UTC):%Y-%m-%dT%H:%M:%SZ}, "
        for word, at in moments
    )
    return "".join(times) + some_of(f"p{span.partition} {span.start}:{span.end}" for span in topic.ranges)


def subset_of(topic: TopicPlan) -> str:
    return f"{topic.subset:g}% by {topic.subset_by or 'key'}"


def _topic_lines(topic: PlannedTopic, findings: list[Finding], result: Preflight, shown: set[str]) -> Iterator[Text]:
    facts = [plural(len(topic.ranges), "partition"), plural(topic.offsets, "offset"), *topic.formats]
    facts += ["placed by key hash"] if topic.partitioning == "hash" else []
    facts += ["the target is emptied first"] if topic.empties_target else []
    facts += ["only what is new"] if topic.continues else []
    yield heading(topic.source, topic.target, ", ".join(facts))
    if topic.is_ranged:
        yield line("range", range_of(topic))
    if topic.subset < 100:
        yield line("subset", subset_of(topic))
    for rule, name in zip(topic.rules, rule_names(topic.rules), strict=True):
        mine = [finding for finding in findings if finding.line == rule.line]
        if rule.fields and all(finding.level != "error" for finding in mine):
            is_kept = not rule.masks
            yield line(
                "ok", f"{name}  " + ("kept" if is_kept else f"matched {rule.matched:,} of {topic.sampled:,} sampled")
            )
            if rule.fields != [rule.path]:
                yield line("", f"applies to {some_of(rule.fields)}")
            yield from (line("", f"-> {value}") for value in rule.preview)
        for finding in mine:
            yield from finding_lines(finding, name, result.rules_file, shown)
    lines = {rule.line for rule in topic.rules}
    for finding in findings:
        if finding.line not in lines:
            yield from finding_lines(finding, finding.rule or "", result.rules_file, shown)
