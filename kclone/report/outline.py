"""What a report keeps of the one that it replaces, and what has changed since."""

import contextlib
import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from kclone.limits import MAX_REPORT_BYTES
from kclone.model.findings import Finding
from kclone.model.report import Outline, PlannedField, PlannedTopic, Report
from kclone.model.wording import some_of

_IN_PAGE = re.compile(rb'<meta name="kclone-outline" content="([^"]*)">')
_KEPT = {"kept": "kept", "unreviewed": "no rule"}


def treatment(field: PlannedField, topic: PlannedTopic) -> str:
    actions = [rule.action for rule in topic.rules if rule.line in field.lines]
    if all(action == "keep" for action in actions):
        return _KEPT.get(field.status, field.status)
    return ", then ".join([*actions, *["no rule"] * (field.status == "unreviewed")])


def risk_names(risk: Finding) -> list[str]:
    return [":".join(filter(None, (risk.code, risk.topic, path))) for path in risk.paths or [""]]


def outline_of(report: Report) -> Outline | None:
    """A run that has copied nothing, or has not ended, passes on the outline that it got."""
    if not (plan := report.preflight) or not report.copy_finished:
        return report.previous
    fields = {topic.source: {field.path: treatment(field, topic) for field in topic.fields} for topic in plan.topics}
    accepted = sorted({name for risk in report.accepted_risks for name in risk_names(risk)})
    return Outline(report.started, report.status, plan.guard.mode, report.secret_id, plan.rules_hash, fields, accepted)


def previous_outline(reports: Iterable[Path]) -> Outline | None:
    """From the first of those files that is a report. A page has its outline in its head."""
    for path in reports:
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
            if not path.is_file() or path.stat().st_size > MAX_REPORT_BYTES:
                continue
            if path.suffix.lower() == ".json":
                found = outline_of(msgspec.json.decode(path.read_bytes(), type=Report))
            else:
                in_page = _IN_PAGE.search(path.read_bytes())
                found = (
                    msgspec.json.decode(html.unescape(in_page[1].decode()), type=Outline | None) if in_page else None
                )
            if found:
                return found
    return None


def changes(before: Outline, now: Outline) -> Iterator[str]:
    if before.rules_hash != now.rules_hash:
        yield "The rules have changed."
    if before.secret_id and before.secret_id != now.secret_id:
        yield "The secret has changed, and with it every pseudonym."
    if before.guard != now.guard:
        yield f"The guard was {before.guard}, and is now {now.guard}."
    yield from _differences("New topics", "Topics that are no longer copied", before.fields, now.fields)
    yield from _differences("Newly accepted", "No longer accepted", before.accepted, now.accepted)
    for topic, fields in now.fields.items():
        earlier = before.fields.get(topic, fields)
        for path, done in fields.items():
            if path not in earlier:
                yield f"{topic}:{path} is new: {done}."
            elif earlier[path] != done:
                yield f"{topic}:{path} was {earlier[path]}, and is now {done}."
        if gone := [path for path in earlier if path not in fields]:
            yield f"{topic} no longer has {some_of(gone)}."


def _differences(added: str, removed: str, before: Iterable[str], now: Iterable[str]) -> Iterator[str]:
    for title, names in ((added, set(now).difference(before)), (removed, set(before).difference(now))):
        if names:
            yield f"{title}: {', '.join(sorted(names))}."
