"""The form of a line of output. Lines are Text objects, so a topic or field name is never read as markup."""

import itertools
import shlex
from collections.abc import Iterator, Sequence
from typing import Literal

from rich.text import Text

from kclone.model.counts import RuleHits
from kclone.model.findings import Finding, RecordOffset
from kclone.model.report import PlannedRule
from kclone.model.wording import LISTED

Detail = Literal["quiet", "normal", "verbose"]
INDENT = 9
_STYLES = {"ok": "green", "error": "bold red", "risk": "bold red", "warn": "yellow", "accept": "dim", "note": "dim"}


def line(label: str, text: str = "") -> Text:
    return Text.assemble("  ", (f"{label:<7}", _STYLES.get(label, "")), text)


def heading(source: str, target: str, facts: str) -> Text:
    return Text.assemble((f"{source} -> {target}", "bold"), "   ", facts)


def verdict(text: str, is_good: bool) -> Text:
    return Text(text, "bold green" if is_good else "bold red")


def rule_names(rules: Sequence[PlannedRule | RuleHits]) -> list[str]:
    """Path and action, in columns."""
    path_width = min(32, max((len(rule.path) for rule in rules), default=0))
    action_width = min(20, max((len(rule.action) for rule in rules), default=0))
    return [f"{rule.path:<{path_width}}  {rule.action:<{action_width}}" for rule in rules]


def finding_lines(
    finding: Finding, about: str, rules_file: str | None = None, shown: set[str] | None = None
) -> Iterator[Text]:
    """`shown` has the lines to paste that earlier findings have printed, which are not printed again."""
    subject = finding.path or ("a record" if finding.positions else "")
    versions = f" ({', '.join(finding.schema_versions)})" if finding.schema_versions else ""
    text = f"{about}  " * bool(about) + f"{subject} {finding.message}{versions}".lstrip()
    label = "accept" if finding.accepted else finding.level.replace("warning", "warn")
    origin = f"{rules_file}:{finding.line} " if finding.line else ""
    yield line(label, text + (f"; {finding.hint}" if finding.hint and not finding.accepted else "")).append(
        f"  {origin}[{finding.code}]", "dim"
    )
    if finding.positions:
        yield line("", f"at {finding.side} {places(finding.positions, finding.count)}")
    if not finding.risk:
        yield from (line("", rule) for rule in finding.lines_to_add)
    elif not finding.accepted:
        yield from _ways_to_settle(finding, set() if shown is None else shown)


def _ways_to_settle(risk: Finding, shown: set[str]) -> Iterator[Text]:
    """Each heading is a comment, so that it can be pasted into the rules file with its lines."""
    ways = {
        "# To mask, add to the rules (above any other rule for the field):": risk.lines_to_add,
        "# Or, to copy as it is, add:": risk.lines_to_keep,
        "# If you have checked it and it is harmless, give:": () if risk.lines_to_keep else _accept_flags(risk),
    }
    for title, lines in ways.items():
        if new := [text for text in lines if text not in shown]:
            shown.update(new)
            yield line("", title)
            yield from (line("", text) for text in new)


def _accept_flags(risk: Finding) -> list[str]:
    return [f"--accept {shlex.quote(name)}" for name in risk.accept_names]


def places(positions: list[RecordOffset], count: int) -> str:
    listed = positions[:LISTED]
    groups = itertools.groupby(listed, lambda place: place.partition)
    text = "; ".join(f"partition {n} offset {', '.join(str(place.offset) for place in group)}" for n, group in groups)
    return text + (f" and {count - len(listed):,} more" if count > len(listed) else "")


def needs_attention(finding: Finding) -> bool:
    """A risk does even when it is accepted."""
    return finding.severity != "note" and (finding.risk or not finding.accepted)
