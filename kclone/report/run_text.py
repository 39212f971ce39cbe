"""The results of a run and of verify as text."""

from collections.abc import Iterator

from rich.text import Text

from kclone.model.counts import CopiedTopic
from kclone.model.report import GuardSummary, Report, Verification, VerifiedTopic
from kclone.model.wording import all_of, plural, some_of
from kclone.report.choice_text import choice_lines
from kclone.report.lines import Detail, finding_lines, heading, line, needs_attention, places, rule_names, verdict

_SLOWING_RECORDS = 10_000  # fewer in Python cost under a second
_HOLDS = {
    "unknown": "may hold old records, a part of the copy, or nothing",
    "untouched": "is as it was before the run",
    "empty": "is EMPTY",
    "partial": "holds only a part of the copy",
    "copied": "holds the copy, which was not checked",
}


def report_lines(report: Report, detail: Detail) -> Iterator[Text]:
    if not report.topics or not report.preflight:
        return
    yield from _topics(report, detail)
    for finding in (item for item in report.findings if detail != "quiet" or needs_attention(item)):
        yield from finding_lines(finding, f"{finding.topic}:" if finding.topic else "")
    if report.verification and (detail != "quiet" or not report.verification.ok):
        yield _verify_verdict(report.verification)
    if report.kind == "export":
        folder = report.preflight.target
        yield Text(f"The snapshot is in {folder}." if report.snapshot else f"No new snapshot is in {folder}.")
    for topic in report.topics if not report.copy_finished and report.kind != "export" else ():
        yield Text(f"The target topic {topic.target} {held_by(topic)}.")
    yield from (line("note", f"guard: {limit}") for limit in report.preflight.guard.limits if detail != "quiet")
    if (guard := report.preflight.guard).vocabulary and detail != "quiet":
        yield line("note", f"guard: {vocabulary_of(guard)}")
    if skipped := report.preflight.skipped:
        yield Text(f"Skipped, for lack of rules: {some_of(skipped)}.")
    copied, rejected = (sum(getattr(topic, count) for topic in report.topics) for count in ("copied", "rejected"))
    status = "Failed verification" if report.status == "unsound" else report.status.capitalize()
    summary = f"{plural(copied, 'record')} copied, {rejected:,} rejected, in {report.seconds:.1f} s"
    remarks = [remark] if (remark := _guard_remark(report)) else []
    remarks += ["verified"] if report.verification and report.verification.ok else []
    remarks += [f"{plural(len(risks), 'risk')} accepted"] if (risks := report.accepted_risks) else []
    remarks += ["earlier runs left records out"] if report.preflight.has_gaps and not skipped else []
    yield verdict(f"{status}: {'; '.join([summary, *remarks])}.", report.status == "whole")
    yield from (verdict(leak, False) for leak in [after_leak(report)] if leak)


def vocabulary_of(guard: GuardSummary) -> str:
    words = plural(guard.vocabulary, "masked value")
    return f"took {words} for ordinary words, which many records have in {all_of(guard.vocabulary_in)}"


def _guard_remark(report: Report) -> str:
    assert report.preflight
    guarded, copied = (sum(getattr(topic, count) for topic in report.topics) for count in ("guarded", "copied"))
    if (mode := report.preflight.guard.mode) == "off":
        return "guard off"
    if not report.preflight.rules_file or not copied:
        return ""
    return ("all" if guarded == copied else f"only {guarded:,}") + " guarded" + " as a stream" * (mode == "stream")


def verification_lines(report: Report, detail: Detail) -> Iterator[Text]:
    assert report.verification
    yield from _topics(report, detail)
    yield _verify_verdict(report.verification)
    if report.status == "incomplete":
        yield verdict("Incomplete: the copy lacks records that this run, or an earlier one, left out.", False)
    yield from (verdict(leak, False) for leak in [after_leak(report)] if leak)


def _topics(report: Report, detail: Detail) -> Iterator[Text]:
    checked = report.verification or Verification(True, [], 0, [])
    is_published = report.copy_finished and not report.resumable
    coverage = {topic.source: f"; verify: {coverage_of(topic)}" for topic in checked.topics}
    for topic in report.topics:
        lines = list(_details(topic)) if detail == "verbose" else []
        lines += (line(label, text) for label, text in shortfalls(topic))
        is_slowed = topic.read - topic.filtered - topic.by_kernel >= _SLOWING_RECORDS and detail != "quiet"
        if report.engine == "native" and topic.read > topic.filtered and (is_slowed or detail == "verbose"):
            lines.append(line("note", _kernel_share(topic)))
        for group in topic.rejections:
            hint = f"; {group.hint}" if group.hint else ""
            lines.append(line("error", f"{group.count:,} rejected: {group.message}{hint} [{group.reason}]"))
            lines.append(line("", f"at {places(group.positions, group.count)}"))
        for finding in (*checked.problems, *checked.warnings):
            if finding.topic == topic.source and (detail == "verbose" or needs_attention(finding)):
                lines += finding_lines(finding, "")
        if lines or detail != "quiet":
            counts = f"read {topic.read:,}, copied {topic.copied:,}, rejected {topic.rejected:,}"
            counts += f", filtered out {topic.filtered:,}" if topic.filtered else ""
            counts += f", {plural(topic.tombstones, 'tombstone')} added" if topic.tombstones else ""
            counts += f", {plural(len(topic.groups), 'group')} set" if topic.groups and is_published else ""
            yield heading(topic.source, topic.target, counts + coverage.get(topic.source, ""))
            yield from [*lines, *[Text()] * (detail == "verbose")]
    if report.preflight and detail != "quiet":
        yield from (line(*item) for item in choice_lines(report.preflight.choices, report.verification))


def _details(topic: CopiedTopic) -> Iterator[Text]:
    for rule, name in zip(topic.rules, rule_names(topic.rules), strict=True):
        yield line("", f"{name}  {plural(rule.hits, 'hit')}")
    if topic.unknown_fields_removed:
        yield line(
            "note", f"unknown Protobuf fields were removed from {plural(topic.unknown_fields_removed, 'record')}"
        )


def _kernel_share(topic: CopiedTopic) -> str:
    masked = topic.read - topic.filtered
    slowest = sorted((rule for rule in topic.rules if rule.in_python), key=lambda rule: -rule.in_python)[:3]
    causes = ", ".join(f"{rule.in_python:,} for line {rule.line} ({rule.path} {rule.action})" for rule in slowest)
    share = f"the kernel masked {topic.by_kernel * 100 // masked}% of the records alone"
    if topic.by_kernel == masked:
        return share
    return f"{share}; the others took the slower way through Python{': ' if causes else ''}{causes}"


def shortfalls(topic: CopiedTopic) -> Iterator[tuple[str, str]]:
    """Each way, other than rejections, in which the copy is not exactly what was asked for. With its label."""
    for gap in topic.lost:
        where = f"partition {gap.partition} offsets {gap.start} to {gap.end - 1}"
        yield "error", f"{where} were deleted from the source before they were read; copy a shorter or newer range"
    if topic.missed_before:
        by = "the snapshot's export, or the interrupted run before this one"
        yield "error", f"{plural(topic.missed_before, 'record')} had been left out by {by}; see that run's report"
    if topic.superseded:
        yield (
            "error",
            f"compaction took the last value of {plural(topic.superseded, 'chosen key')} during the run; run again",
        )
    if topic.expired:
        yield (
            "error",
            f"{plural(topic.expired, 'offset')} left the target during the run; raise the target topic's retention",
        )
    if topic.repeated:
        yield (
            "warn",
            f"{plural(topic.repeated, 'record')} arrived twice, since the run was resumed; use --exactly-once",
        )
    yield from (("note", f"not checked: {what}") for what in topic.unchecked)
    if topic.unlisted_hits or topic.unlisted_fields:
        fate = (
            f"{plural(topic.unlisted_hits, 'unlisted value')} nulled or blanked" if topic.unlisted_hits else "unlisted"
        )
        yield "note", f"{fate}: {some_of(topic.unlisted_fields) or 'headers or undeclared properties'}"
    if topic.timestamps_changed:
        yield "note", f"{plural(topic.timestamps_changed, 'timestamp')} could not be kept"


def _verify_verdict(verification: Verification) -> Text:
    warnings = sum(not item.accepted for item in verification.warnings)
    searched = f"{plural(warnings, 'warning')}, " if warnings else ""
    searched += f"{plural(verification.originals, 'original value')} searched for"
    if verification.ok:
        return verdict(f"Verified: no problem, {searched}.", True)
    return verdict(f"Verification failed: {plural(len(verification.problems), 'problem')}, {searched}.", False)


def after_leak(report: Report) -> str:
    if not report.verification or not report.verification.clear_data:
        return ""
    if report.kind == "export" and not report.snapshot:
        return "The export held clear data, so its files were deleted. Add rules for that, then export again."
    if any(topic.target_state != "removed" for topic in report.topics):
        targets = {topic.source: topic.target for topic in report.topics}
        fields = (f"{targets[item.topic or '']}:{item.path or '**'}" for item in report.verification.clear_data)
        place = (
            f"in the snapshot {report.snapshot.location}"
            if report.snapshot and report.kind == "export"
            else "on the target"
        )
        return f"Clear data is {place}, in {all_of(fields)}. Add rules for that, then replace the copy."
    return f"Clear data reached the target, so these topics were emptied: {some_of(t.target for t in report.topics)}."


def held_by(topic: CopiedTopic) -> str:
    return _HOLDS.get(topic.target_state, "")


def coverage_of(topic: VerifiedTopic) -> str:
    compared = f"a sample of {topic.compared:,}" if topic.sampled else "all"
    lost = f"; the source has since lost {topic.source_lost:,}, whose copies were only searched"
    return f"{plural(topic.target_records, 'record')} counted, {compared} compared and searched" + lost * bool(
        topic.source_lost
    )
