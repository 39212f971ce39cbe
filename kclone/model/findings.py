"""What preflight, the run and verify find. Reports store it, so rename and remove nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kclone.model.codes import Code, Severity

Side = Literal["source", "target"]
WHOLE_VALUE = "**"  # the path of a value that has no fields
_LISTED_POSITIONS = 10


@dataclass(frozen=True, order=True)
class RecordOffset:
    partition: int
    offset: int


class RuleLine(NamedTuple):
    """The rule that a finding is about."""

    number: int
    text: str
    path: str
    accepted: frozenset[str]  # the codes that its comment accepts


@dataclass(kw_only=True)
class Finding:
    severity: Literal["error", "warning", "note"] = "error"  # an error blocks, and under --strict so does a warning
    risk: bool = False  # it can be accepted; it is an error until then, and a warning after that
    code: str  # a code from the troubleshooting page
    message: str  # what was found
    hint: str = ""  # what to do
    topic: str | None = None  # the source topic that it is about
    line: int | None = None  # the line of the rule that it is about
    rule: str | None = None  # that rule
    schema_versions: tuple[str, ...] = ()  # the versions that it is about
    lines_to_add: tuple[str, ...] = ()  # rules that would mend it
    lines_to_keep: tuple[str, ...] = ()  # rules that would settle it by copying those fields as they are
    paths: tuple[str, ...] = ()  # the fields that it is about, as --accept names them
    accepted: bool = False  # by --accept or by a rule's comment; only a risk or a warning can be
    path: str = ""  # if it is about records: the field
    count: int = 0  # if it is about records: in how many records
    side: Side = "target"  # if it is about records: the cluster that the positions are on
    positions: list[RecordOffset] = field(default_factory=list)  # if it is about records: the first 10 records

    @property
    def level(self) -> Severity:
        return "risk" if self.risk else self.severity

    @property
    def accept_names(self) -> list[str]:
        """What --accept must be given to settle it."""
        # Verify finds the same originals again, under the code leak. Accepting that settles both.
        code = Code.LEAK.code if self.code == Code.VALUE_ELSEWHERE.code else self.code
        paths = [path or WHOLE_VALUE for path in self.paths] or [WHOLE_VALUE if code == Code.LEAK.code else ""]
        return [":".join(filter(None, (code, self.topic or ("*" if path else ""), path))) for path in paths]

    def accept(self) -> None:
        if self.level in ("risk", "warning"):
            self.severity, self.accepted = "warning", True


@dataclass
class Findings:
    """Collects findings. `about` gives a view of the same collection that adds a topic's name to each."""

    topic: str | None = None
    all: list[Finding] = field(default_factory=list)
    _counted: dict[object, Finding] = field(default_factory=dict)

    def about(self, topic: str | None) -> "Findings":
        return Findings(topic, self.all, self._counted)

    def add(
        self,
        code: Code,
        message: str = "",
        hint: str = "",
        severity: Severity | None = None,
        rule: RuleLine | None = None,
        versions: Iterable[str] = (),
        lines: Iterable[str] = (),
        paths: Iterable[str] = (),
        keep: Iterable[str] = (),
    ) -> Finding:
        """The code supplies whatever is not given of message, hint and severity."""
        severity = severity or code.severity
        finding = Finding(
            severity="error" if severity == "risk" else severity,
            risk=severity == "risk",
            code=code.code,
            message=message or code.meaning,
            hint=hint or ("" if severity == "note" else code.fix),
            topic=self.topic,
            schema_versions=tuple(versions),
            lines_to_add=tuple(lines),
            lines_to_keep=tuple(keep),
            paths=tuple(paths),
        )
        if rule:
            finding.line, finding.rule, finding.paths = rule.number, rule.text, finding.paths or (rule.path,)
            if code.code in rule.accepted:
                finding.accept()
        self.all.append(finding)
        return finding

    def count(
        self, code: Code, path: str, message: str, *positions: RecordOffset, count: int = 1, side: Side = "target"
    ) -> Finding:
        """For what many records have in common: one finding, with their number and the first few positions."""
        key = self.topic, code, path, message
        if key not in self._counted:
            new = self._counted[key] = self.add(code, message, paths=[path] if path else [])
            new.path, new.side = path, side
        finding = self._counted[key]
        finding.count += count
        if side == finding.side:
            finding.positions += positions[: _LISTED_POSITIONS - len(finding.positions)]
        return finding

    @property
    def errors(self) -> list[Finding]:
        """Those about this topic. A risk is not among them: the job can be done, so the other checks go on."""
        return [item for item in self.all if item.level == "error" and item.topic == self.topic]
