"""Makes verify's findings safe to print, and says where each leak came from."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from kclone.masking.pii.originals import Where
from kclone.model.codes import CODES, Code
from kclone.model.findings import Finding, Findings, RecordOffset, Side
from kclone.model.wording import some_of


class LeakOrigins:
    """One finding for each leaking field, however many masked fields have that value."""

    def __init__(self) -> None:
        self.by_place: dict[Where, set[Where]] = defaultdict(set)

    def add(
        self,
        findings: Findings,
        path: str,
        origins: Iterable[Where],
        *places: RecordOffset,
        count: int = 1,
        side: Side = "target",
    ) -> None:
        findings.count(Code.LEAK, path, "", *places, count=count, side=side)
        self.by_place[findings.topic or "", path].update(origins)


def adopt(findings: Findings, candidates: Findings, unless_at_most: int = 0) -> None:
    for item in candidates.all:
        if item.count > unless_at_most:
            findings.count(CODES[item.code], item.path, item.message, *item.positions, count=item.count, side=item.side)


def printable_findings(found: Findings, leaks: LeakOrigins, printable: Callable[[str, str], str]) -> list[Finding]:
    """`printable` takes a topic and a path, and hides the names in it that are masked values."""
    origins: dict[Where, set[str]] = defaultdict(set)
    for (topic, path), fields in leaks.by_place.items():
        origins[topic, printable(topic, path)].update(f"{other}:{printable(other, field)}" for other, field in fields)
    unmasked = {(item.topic, item.path) for item in found.all if item.code == Code.UNMASKED.code}
    final = Findings()
    for item in found.all:
        code, topic = CODES[item.code], item.topic or ""
        path, message = printable(topic, item.path), item.message
        if code is Code.LEAK:
            if (topic, item.path) in unmasked:
                continue
            message = f"holds an original of {some_of(sorted(origins[topic, path]))}"
        kept = final.about(topic).count(code, path, message, *item.positions, count=item.count, side=item.side)
        kept.hint = item.hint
    return final.all
