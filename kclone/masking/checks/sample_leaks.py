"""What the sample shows of personal data that would be copied: originals of masked fields, and what detectors find."""

import contextlib
import functools
import secrets
import tempfile
from pathlib import Path
from typing import Any

from kclone.masking.checks.coverage import RuleMatch
from kclone.masking.checks.dry_run import DryRun
from kclone.masking.checks.leftovers import Leftovers, may_leave_text
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.sample_joins import SampleJoins
from kclone.masking.checks.schema_values import SchemaValues
from kclone.masking.formats.inference import printable_path
from kclone.masking.guard.findings import add_personal_data
from kclone.masking.guard.guard import Guard
from kclone.masking.guard.inspector import Inspector
from kclone.masking.guard.scanner import KEEP, LEARN, OWN, PATTERNS
from kclone.masking.guard.settling import NO_RULE_CAN, fitting_action, rule_line
from kclone.masking.guard.spots import is_exposed
from kclone.masking.guard.verdicts import Sighted
from kclone.masking.records.decoding import Decoded
from kclone.masking.rules.leaves import Outcome
from kclone.masking.rules.paths import parse_path, spellings
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Finding, Findings
from kclone.model.guard import Where
from kclone.model.records import Part
from kclone.model.wording import some_of

_LONGEST_ID = 200
_UNVOUCHED = "check that the --schema file has the producer's fields, in the producer's order"


class SampleLeaks(contextlib.ExitStack):
    """Across all topics, since the original of one topic's masked field may be unmasked in another."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: frozenset[Where] = frozenset()  # the fields and the schemas that the sample has
        self._exposed: dict[Where, set[Any]] = {}
        self._joins, self._unvouched = SampleJoins(), set[str]()
        self._schemas: list[SchemaValues] = []

    def __bool__(self) -> bool:
        """Whether it has been given some topic."""
        return bool(self._schemas)

    @functools.cached_property
    def guard(self) -> Guard:
        path = Path(self.enter_context(tempfile.TemporaryDirectory())) / "originals"
        return self.enter_context(contextlib.closing(Guard(secrets.token_bytes(16), path)))

    def add(
        self,
        profile: TopicProfile,
        dry_run: DryRun,
        takes: dict[Rule, list[RuleMatch]],
        findings: Findings,
    ) -> None:
        inspector, topic, leftovers = Inspector(self.guard, profile.spec, {}), profile.spec.topic, Leftovers()
        printable = functools.cache(
            lambda path: printable_path(path, profile.field_names, profile.masked_texts.__contains__)
        )

        def shown(record: Decoded) -> Decoded:
            leaves = [
                it if printable(it.path) == it.path else it._replace(path=printable(it.path)) for it in record.leaves
            ]
            return Decoded(leaves, schemas=record.schemas)

        self._schemas.append(SchemaValues(profile, takes))
        self._unvouched |= {topic} if profile.spec.schemas.is_unvouched(Part.KEY, Part.VALUE) else set()
        reads_results = any(may_leave_text(rule) for rule, mine in takes.items() if mine)
        for stored, record in dry_run.masked[:: profile.sample.stride]:
            original = shown(profile.decoded(stored))
            result = shown(inspector.of_copies.decode(record)) if reads_results else Decoded()
            inspector.scan_leaves(LEARN | OWN | PATTERNS | KEEP, stored[:2], original, result)
            self.guard.tally.records[topic] += 1
            leftovers.add(original.leaves, result.leaves)
            for leaf in original.leaves:
                self._joins.add(topic, leaf, takes, dry_run.results)
                if leaf.outcome is not Outcome.REPLACED and is_exposed(leaf) and len(str(leaf.value)) < _LONGEST_ID:
                    self._exposed.setdefault((topic, leaf.path), set()).add(leaf.value)
        self.guard.collect()
        leftovers.report(profile, findings)

    def report(self, findings: Findings, is_final: bool) -> None:
        """Unless it `is_final`, it leaves to the first pass what more records could show to be vocabulary."""
        if not self:
            return
        guard = self.guard
        guard.seal()
        guard.search_kept()
        self.seen = guard.seen()
        found = {
            place: sighted for place, sighted in guard.leaks().items() if is_final or not sighted.may_be_vocabulary
        }
        for schemas in self._schemas:
            schemas.report(guard, findings)
        actions = self._joins.report(found.keys(), findings)
        lines_so_far = (line.partition(" ") for item in findings.all for line in item.lines_to_add)
        proposed = {start: action for start, _, action in lines_so_far if not action.startswith(("harmless", "scrub"))}
        for (topic, path), sighted in found.items():
            origins = [guard.spots.origins[number].where for number, _ in sighted.origins.most_common()]
            names = [field if other == topic else f"{other}:{field}" for other, field in origins]
            message = (
                f"{path or 'the value'} holds sampled values of the masked {some_of(names)}, which would be copied"
            )
            shared = self._joins.action_for(origins, self._exposed.get((topic, path), ()))
            actions[topic, path] = shared or proposed.get(f"{topic}:{path}") or fitting_action(path)
            lines = rule_line(topic, path, actions[topic, path])
            hint = "" if lines else NO_RULE_CAN
            findings.about(topic).add(Code.VALUE_ELSEWHERE, message, hint, paths=[path], lines=lines)
        reported = looking_personal(findings.all) | found.keys()
        for place, sighted in guard.patterns().items():
            if place not in reported:
                self._report_pattern(place, sighted, findings)
        _use_actions(actions, findings)

    def _report_pattern(self, place: Where, sighted: Sighted, findings: Findings) -> None:
        finding = add_personal_data(findings, place, sighted, "source")
        if finding.lines_to_add and place[0] in self._unvouched:
            finding.hint, finding.lines_to_keep = _UNVOUCHED, ()


def looking_personal(findings: list[Finding]) -> set[Where]:
    """The fields that those findings say look personal, under each of their spellings."""
    named = (
        (item.topic or "", path)
        for item in findings
        if item.code == Code.FIELD_LOOKS_PERSONAL.code
        for path in item.paths
    )
    return {(topic, spelling) for topic, path in named for spelling in spellings(parse_path(path))}


def _use_actions(actions: dict[Where, str], findings: Findings) -> None:
    """Gives a field one action, whichever finding's line is pasted. One that repeats a masked field gets its action."""
    lines = (line.partition(" ") for item in reversed(findings.all) for line in item.lines_to_add)
    by_start = {start: action for start, _, action in lines if action != "harmless"}
    by_start |= {f"{topic}:{path}": action for (topic, path), action in actions.items()}
    for item in findings.all:
        starts = (line.partition(" ")[0] for line in item.lines_to_add)
        item.lines_to_add = tuple(
            f"{start} {by_start[start]}" if start in by_start else line
            for start, line in zip(starts, item.lines_to_add, strict=True)
        )
