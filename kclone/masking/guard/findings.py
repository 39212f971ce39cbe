"""Puts what the guard has found into words that name no value, with the lines that settle it."""

from collections.abc import Callable, Mapping

from kclone.masking.guard.guard import Guard, Printable
from kclone.masking.guard.settling import NO_RULE_CAN, fitting_action, rule_line
from kclone.masking.guard.verdicts import Sighted
from kclone.model.codes import Code
from kclone.model.findings import Finding, Findings, RecordOffset, Side
from kclone.model.guard import Where
from kclone.model.wording import some_of


def guard_findings(
    guard: Guard,
    printable: Printable,
    side: Side,
    is_wanted: Callable[[Code, Where, Sighted], bool] = lambda *_: True,
) -> list[Finding]:
    """One finding is enough for a field, so a leak hides its patterns."""
    findings = Findings()
    leaks = {
        where: sighted
        for where, sighted in guard.leaks(side == "target").items()
        if is_wanted(Code.LEAK, where, sighted)
    }
    for where, sighted in _merged(leaks, printable).items():
        origins = [guard.spots.origins[number] for number, _ in sighted.origins.most_common()]
        names = sorted({":".join(printable(origin.where)) for origin in origins})
        message = f"holds an original of {some_of(names)}"
        finding = _add(findings, Code.LEAK, where, message, sighted, "target" if sighted.is_searched else "source")
        finding.hint = "mask this field too" if side == "source" and finding.lines_to_add else finding.hint
        if finding.lines_to_add and sighted.is_whole and origins[0].action:  # so that the two still join
            finding.lines_to_add = rule_line(*where, origins[0].action)
    patterns = {
        where: sighted
        for where, sighted in guard.patterns().items()
        if where not in leaks and is_wanted(Code.PERSONAL_DATA, where, sighted)
    }
    for where, sighted in _merged(patterns, printable).items():
        add_personal_data(findings, where, sighted, side)
    return findings.all


def add_personal_data(findings: Findings, where: Where, sighted: Sighted, side: Side) -> Finding:
    message = f"is not masked, and holds what looks like personal data ({', '.join(sorted(sighted.kinds))})"
    finding = _add(findings, Code.PERSONAL_DATA, where, message, sighted, side)
    if finding.lines_to_add and where[1] and "*" not in where[1].rpartition(".")[2]:  # only a keep by name settles it
        finding.lines_to_keep = rule_line(*where, "keep")
    return finding


def _add(findings: Findings, code: Code, where: Where, message: str, sighted: Sighted, side: Side) -> Finding:
    (topic, path), positions = where, (RecordOffset(*at) for at in sighted.positions)
    finding = findings.about(topic).count(code, path, message, *positions, count=sighted.count, side=side)
    finding.lines_to_add = rule_line(topic, path, fitting_action(path))
    if not finding.lines_to_add:
        finding.hint = NO_RULE_CAN
    return finding


def _merged(sighted: Mapping[Where, Sighted], printable: Printable) -> dict[Where, Sighted]:
    """Paths that differ only in names that are data become one."""
    merged: dict[Where, Sighted] = {}
    for where, its in sighted.items():
        if (first := merged.setdefault(printable(where), its)) is not its:
            first.count, first.positions = first.count + its.count, sorted({*first.positions, *its.positions})[:10]
            first.origins, first.kinds = first.origins + its.origins, first.kinds | its.kinds
    return merged
