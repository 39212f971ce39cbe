"""What the sample shows of personal data that would be copied: originals of masked fields, and what detectors find."""

import contextlib
import functools
import secrets
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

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
from kclone.masking.guard.verdicts import Sighted
from kclone.masking.rules.leaves import Leaf
from kclone.masking.rules.paths import parse_path, spellings
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Finding, Findings
from kclone.model.guard import Where
from kclone.model.records import Batch, Part
from kclone.model.wording import some_of

_LOOK = LEARN | OWN | PATTERNS | KEEP
_LONGEST_ID = 200
_UNVOUCHED = "check that the --schema file has the producer's fields, in the producer's order"


class SampleLeaks(contextlib.ExitStack):
    """Across all topics, since the original of one topic's masked field may be unmasked in another."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: frozenset[Where] = frozenset()  # the fields and the schemas that the sample has
        self._exposed: dict[Where, set[str]] = defaultdict(set)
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
        topic, declared, masked = profile.spec.topic, profile.field_names, profile.masked_texts
        printable = functools.cache(lambda path: printable_path(path, declared, masked.__contains__))
        self._schemas.append(SchemaValues(profile, takes))
        self._unvouched |= {topic} if profile.spec.schemas.is_unvouched(Part.KEY, Part.VALUE) else set()
        pairs = dry_run.masked[:: profile.sample.stride]
        originals = Batch.of(stored for stored, _ in pairs)
        results = Batch.of(copy for _, copy in pairs)
        inspector, leftovers = Inspector(self.guard, profile.spec, {}, printable=printable), Leftovers(printable)
        reads_results = any(may_leave_text(rule) for rule, mine in takes.items() if mine)
        by_path: dict[str, list[Leaf]] = defaultdict(list)
        for index, in_kernel in enumerate(inspector.read_originals(_LOOK, originals, results)):
            original, result = profile.decoded(pairs[index][0]), None
            if reads_results:
                result = inspector.of_copies.decode(results.record(index))
                leftovers.add(original.leaves, result.leaves)
            if not in_kernel:
                inspector.scan_original(_LOOK, originals, index, original, result)
            for leaf in original.leaves:
                by_path[leaf.path].append(leaf)
        for path, leaves in by_path.items():
            self._joins.add(topic, printable(path), leaves, takes, dry_run.results)
            self._exposed[topic, printable(path)].update(_possible_ids(leaves))
        self.guard.tally.records[topic] += len(pairs)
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
            shared = self._joins.action_for(origins, self._exposed[topic, path])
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


def _possible_ids(leaves: list[Leaf]) -> Iterator[str]:
    """Of those that would be copied as they are."""
    values = {leaf.value for leaf in leaves if type(leaf.value) in (str, int) and not (leaf.rule or leaf.is_excepted)}
    return (text for text in map(str, values) if len(text) < _LONGEST_ID)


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
