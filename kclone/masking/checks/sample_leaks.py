"""What the sample shows of personal data that would be copied: originals of masked fields, and what detectors find."""

import functools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from kclone.masking.checks.coverage import RuleMatch
from kclone.masking.checks.leftovers import Leftovers, may_leave_text
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.sample_joins import SampleJoins
from kclone.masking.checks.schema_values import SchemaValues
from kclone.masking.checks.settling import fitting_action, rule_line
from kclone.masking.formats.inference import printable_path
from kclone.masking.pii.leaks import LeakFinder, is_exposed
from kclone.masking.pii.originals import Originals, Where
from kclone.masking.pii.unmasked import UnmaskedData, is_watched, notes_on
from kclone.masking.records.decoding import RecordDecoder
from kclone.masking.rules.leaves import Leaf, Outcome
from kclone.masking.rules.paths import parse_path, spellings
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Findings, RecordOffset
from kclone.model.records import Part, Record, StoredRecord
from kclone.model.wording import some_of

_LONGEST_VALUE = 100_000
_NO_RULE_CAN = "no rule can mask that, so correct the producer or --exclude the topic"


@dataclass
class SampleLeaks:
    """Across all topics, since the original of one topic's masked field may be unmasked in another."""

    finder: LeakFinder = field(default_factory=LeakFinder)
    exposed: dict[Where, set[Any]] = field(default_factory=dict, repr=False)
    joins: SampleJoins = field(default_factory=SampleJoins, repr=False)
    schemas: list[SchemaValues] = field(default_factory=list, repr=False)
    detected: Findings = field(default_factory=Findings)

    def add(
        self,
        profile: TopicProfile,
        masked: list[tuple[StoredRecord, Record]],
        takes: dict[Rule, list[RuleMatch]],
        findings: Findings,
    ) -> None:
        """`masked` has the sampled records, each with its result."""
        reader, topic = RecordDecoder(profile.spec, {}), profile.spec.topic
        printable = functools.cache(
            lambda path: printable_path(path, profile.field_names, profile.masked_texts.__contains__)
        )

        def leaves_of(record: Record) -> list[Leaf]:
            return [leaf._replace(path=printable(leaf.path)) for leaf in reader.decode(record).leaves]

        self.schemas.append(SchemaValues(profile, takes))
        originals, unmasked, leftovers, notes = Originals(), UnmaskedData(), Leftovers(), functools.cache(notes_on)
        is_unvouched = profile.spec.schemas.is_unvouched(Part.KEY, Part.VALUE)
        reads_results = any(may_leave_text(rule) for rule, mine in takes.items() if mine)
        for stored, result in masked[:: profile.sample.stride]:
            originals.learn(leaves := leaves_of(stored.record))
            leftovers.add(leaves, results := leaves_of(result) if reads_results else [])
            for leaf in leaves:
                self.joins.add(topic, leaf, takes)
            scrubbed = (leaf for leaf in results if leaf.rule and leaf.rule.masker.free_text)
            for leaf in filter(is_exposed, (*(it for it in leaves if it.outcome is not Outcome.REPLACED), *scrubbed)):
                value = leaf.value if type(leaf.value) is int else leaf.value[:_LONGEST_VALUE]
                self.exposed.setdefault((topic, leaf.path), set()).add(value)
                if is_watched(leaf, is_unvouched):
                    unmasked.add(RecordOffset(stored.partition, stored.offset), leaf.path, notes(value))
        leftovers.report(profile, findings)
        self.finder.learn(topic, originals)
        known = len(self.detected.all)
        unmasked.report(self.detected.about(topic), "source")
        for item in self.detected.all[known:]:
            item.lines_to_add = rule_line(topic, item.path, fitting_action(item.path))
            if not item.lines_to_add:
                item.hint = _NO_RULE_CAN
            elif is_unvouched:
                item.hint = "check that the --schema file has the producer's fields, in the producer's order"
            elif item.path and "*" not in item.path.rpartition(".")[2]:  # only a keep by name settles it
                item.lines_to_keep = rule_line(topic, item.path, "keep")

    def report(self, findings: Findings) -> None:
        search = functools.lru_cache(10_000)(self.finder.search)
        found: dict[Where, Counter[Where]] = {
            place: Counter(origin for value in values for origin in search(value))
            for place, values in self.exposed.items()
        }
        for origin, path, count, _ in self.finder.mirrors():
            found.setdefault((origin[0], path), Counter())[origin] += count
        for schemas in self.schemas:
            schemas.report(self.finder, findings)
        self.finder.close()
        found = {place: origins for place, origins in found.items() if origins}
        actions = self.joins.report(found.keys(), findings)
        lines_so_far = (line.partition(" ") for item in findings.all for line in item.lines_to_add)
        proposed = {start: action for start, _, action in lines_so_far if not action.startswith(("keep", "scrub"))}
        for (topic, path), origins in found.items():
            names = [field if other == topic else f"{other}:{field}" for (other, field), _ in origins.most_common()]
            message = (
                f"{path or 'the value'} holds sampled values of the masked {some_of(names)}, which would be copied"
            )
            shared = self.joins.action_for(origins, self.exposed.get((topic, path), ()))
            actions[topic, path] = shared or proposed.get(f"{topic}:{path}") or fitting_action(path)
            lines = rule_line(topic, path, actions[topic, path])
            hint = "" if lines else _NO_RULE_CAN
            findings.about(topic).add(Code.VALUE_ELSEWHERE, message, hint, paths=[path], lines=lines)
        named = {
            (item.topic, spelling)
            for item in findings.all
            if item.code == Code.FIELD_LOOKS_PERSONAL.code
            for path in item.paths
            for spelling in spellings(parse_path(path))
        }
        findings.all += (item for item in self.detected.all if (item.topic, item.path) not in named | found.keys())
        _use_actions(actions, findings)


def _use_actions(actions: dict[Where, str], findings: Findings) -> None:
    """Gives a field one action, whichever finding's line is pasted. One that repeats a masked field gets its action."""
    lines = (line.partition(" ") for item in reversed(findings.all) for line in item.lines_to_add)
    by_start = {start: action for start, _, action in lines if action != "keep"}
    by_start |= {f"{topic}:{path}": action for (topic, path), action in actions.items()}
    for item in findings.all:
        starts = (line.partition(" ")[0] for line in item.lines_to_add)
        item.lines_to_add = tuple(
            f"{start} {by_start[start]}" if start in by_start else line
            for start, line in zip(starts, item.lines_to_add, strict=True)
        )
