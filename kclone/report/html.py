"""The report as one page for an auditor. It loads nothing, and every text in it is escaped."""

import dataclasses

import jinja2

from kclone.model.report import Report, Verification
from kclone.model.wording import plural
from kclone.report.choice_text import choice_lines
from kclone.report.plan_text import range_of, subset_of
from kclone.report.run_text import after_leak, coverage_of, held_by, shortfalls


def to_html(report: Report) -> str:
    loader = jinja2.PackageLoader("kclone.report", "")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    helpers = (plural, coverage_of, held_by, range_of, subset_of, shortfalls)
    environment.filters |= {helper.__name__: helper for helper in helpers} | {"number": "{:,}".format}
    topics = report.preflight.topics if report.preflight else []
    return environment.get_template("report.html").render(
        report=report,
        plan=report.preflight,
        verdict=_verdict(report),
        verdicts={topic.source: _verdict(_narrowed(report, topic.source)) for topic in topics},
        choices=list(choice_lines(report.preflight.choices, report.verification)) if report.preflight else [],
        after_leak=after_leak(report),
        copied={topic.source: topic for topic in report.topics},
        verified={topic.source: topic for topic in (report.verification.topics if report.verification else [])},
    )


def _narrowed(report: Report, topic: str) -> Report:
    """The report as it would be if the run had only this topic."""
    assert report.preflight
    findings = [item for item in report.preflight.findings if item.topic == topic]
    alone = dataclasses.replace(report, topics=[item for item in report.topics if item.source == topic], findings=[])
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
        endings = {"blocked": "Blocked: nothing was copied", "stopped": "Stopped before the end"}
        return "bad", endings.get(report.status, "Failed")
    if any(topic.target_state == "removed" for topic in report.topics):
        return "bad", "Emptied, because another topic leaked"
    copied = "Copied whole" if report.status == "whole" else "Copied, with records left out"
    if risks := report.accepted_risks:
        copied += f", with {plural(len(risks), 'accepted risk')}"
    if not report.verification:
        return "doubt", f"{copied}; not verified"
    how = "a sample was verified" if any(topic.sampled for topic in report.verification.topics) else "verified"
    if any(not item.accepted for item in report.verification.warnings):
        return "doubt", f"{copied}; {how}, with warnings"
    return "good" if report.status == "whole" and not risks else "doubt", f"{copied}; {how}"
