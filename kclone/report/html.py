"""The report as one page for an auditor. It loads nothing, and every text in it is escaped."""

import dataclasses
from collections.abc import Iterator

import jinja2
import msgspec

from kclone.model.report import Report, Verification
from kclone.model.wording import plural
from kclone.report.choice_text import choice_lines
from kclone.report.field_rows import field_rows, personal_rows
from kclone.report.outline import changes, outline_of
from kclone.report.plan_text import range_of, subset_of
from kclone.report.run_text import after_leak, coverage_of, held_by, shortfalls, vocabulary_of

_ENDINGS = {
    "blocked": "Blocked: nothing was copied",
    "halted": "Halted by the guard: the copy is partial",
    "stopped": "Stopped before the end",
}


def to_html(report: Report) -> str:
    loader = jinja2.PackageLoader("kclone.report", "")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    helpers = (plural, coverage_of, held_by, range_of, subset_of, shortfalls, field_rows)
    environment.filters |= {helper.__name__: helper for helper in helpers} | {"number": "{:,}".format}
    environment.tests["is_minor"] = lambda finding: finding.severity != "error" and not finding.risk
    topics = report.preflight.topics if report.preflight else []
    outline = outline_of(report)
    personal = {topic.source: rows for topic in topics if (rows := list(personal_rows(topic, report)))}
    return environment.get_template("report.html").render(
        report=report,
        plan=report.preflight,
        verdict=_verdict(report),
        verdicts={topic.source: _verdict(_narrowed(report, topic.source)) for topic in topics},
        choices=list(choice_lines(report.preflight.choices, report.verification)) if report.preflight else [],
        after_leak=after_leak(report),
        checked=list(_checked(report)),
        personal=personal,
        outline=msgspec.json.encode(outline).decode(),
        changes=list(changes(report.previous, outline))
        if report.previous and outline and report.copy_finished
        else None,
        copied={topic.source: topic for topic in report.topics},
        verified={topic.source: topic for topic in (report.verification.topics if report.verification else [])},
    )


def _narrowed(report: Report, topic: str) -> Report:
    """The report as it would be if the run had only this topic."""
    assert report.preflight
    findings = [item for item in report.preflight.findings if item.topic == topic]
    alone = dataclasses.replace(report, topics=[item for item in report.topics if item.source == topic])
    alone.findings = [item for item in report.findings if item.topic == topic]
    alone.preflight = dataclasses.replace(report.preflight, findings=findings, skipped=[])
    if found := report.verification:
        problems, warnings = (
            [item for item in items if item.topic == topic] for items in (found.problems, found.warnings)
        )
        covered = [item for item in found.topics if item.source == topic]
        alone.verification = Verification(not problems, covered, found.originals, problems, warnings)
    if report.status in ("whole", "incomplete", "unsound"):
        alone.conclude()
    return alone


def _verdict(report: Report) -> tuple[str, str]:
    """Its colour, as a CSS class, and its text."""
    if report.status == "unsound":
        is_emptied = all(topic.target_state == "removed" for topic in report.topics)
        return "bad", "Verification failed" + ("; no snapshot" if report.kind == "export" else "; emptied") * is_emptied
    if report.status not in ("whole", "incomplete"):
        return "bad", _ENDINGS.get(report.status, "Failed")
    if any(topic.target_state == "removed" for topic in report.topics):
        return "bad", "Emptied, because another topic leaked"
    copied = "Copied whole" if report.status == "whole" else "Copied, with records left out"
    if risks := report.accepted_risks:
        copied += f", with {plural(len(risks), 'accepted risk')}"
    colour = "good" if report.status == "whole" and not risks else "doubt"
    if report.verification:
        if any(not item.accepted for item in report.verification.warnings):
            return "doubt", f"{copied}; verified, with warnings"
        return colour, f"{copied}; verified"
    if report.kind == "restore" and report.snapshot and report.snapshot.rules_hash:
        is_guarded = report.snapshot.guard != "off"
        return (colour, f"{copied}; guarded when exported") if is_guarded else ("doubt", f"{copied}; not guarded")
    if not (report.preflight and report.preflight.rules_file):
        return "doubt", f"{copied}; not masked"
    if report.preflight.guard.mode == "off" or any(topic.guarded < topic.copied for topic in report.topics):
        return "doubt", f"{copied}; not guarded"
    return colour, f"{copied}; every record guarded"


def _checked(report: Report) -> Iterator[tuple[str, str]]:
    """Each check that was made, and each that was not, with its label."""
    if not report.preflight or not report.topics:
        return
    guard = report.preflight.guard
    guarded, copied = (sum(getattr(topic, count) for topic in report.topics) for count in ("guarded", "copied"))
    if guard.mode == "off":
        yield "Guard", "Off. Only a sample was checked before the copy."
    elif report.preflight.rules_file:
        text = (
            f"{guarded:,} of {plural(copied, 'copied record')} were compared with the source before they were written"
        )
        text += f", and searched for {plural(guard.originals, 'masked value')}"
        text += f". It {vocabulary_of(guard)}" * bool(guard.vocabulary)
        yield "Guard", ". ".join([text, *(limit[0].upper() + limit[1:] for limit in guard.limits)]) + "."
    if report.copy_finished and guard.mode != "off" and copied:
        equal = sum(topic.copied for topic in report.topics if topic.read_back)
        yield "Read back", f"{equal:,} of {copied:,} were shown by digest to be as they were written."
    if found := report.verification:
        compared = sum(topic.compared for topic in found.topics)
        yield "Verify", f"{compared:,} were checked again from both sides: {plural(len(found.problems), 'problem')}."
