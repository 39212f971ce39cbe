"""Reads the linked and filtered topics of one side into the store, and chooses from them."""

import dataclasses
import shlex
from collections.abc import Callable, Iterator, Mapping
from itertools import chain

from kclone.io.choosing.store import TopicFacts
from kclone.io.kafka.source import COPY_TUNING
from kclone.masking.checks.debezium import BOTH_ROWS
from kclone.masking.choosing.erased_ids import ErasedIds, Matches
from kclone.masking.choosing.facts import OUT_OF_RANGE, Criteria, FactReader
from kclone.masking.pii.hashing import keyed_hash
from kclone.masking.records.spec import MaskingSpec
from kclone.model.choices import Choices, End
from kclone.model.codes import Code
from kclone.model.findings import Findings, RecordOffset
from kclone.model.interfaces import RecordSource, Source
from kclone.model.plan import TopicPlan
from kclone.model.ranges import Ranges, as_entries
from kclone.model.records import Batch, Part
from kclone.model.wording import plural
from kclone.scratch import scratch_database


class Chooser:
    """If it `decodes`, it reads the ids with the formats' own libraries, as verify must."""

    def __init__(
        self, choices: Choices, criteria: Criteria, on_batch: Callable[[int], object] = int, decodes: bool = False
    ) -> None:
        self._choices, self._on_batch, self._database = choices, on_batch, scratch_database()
        self._where, self._decodes = criteria.where, decodes
        self.matches = list(map(Matches, criteria.erased))
        self.facts: dict[str, TopicFacts] = {}
        self.readers: dict[str, FactReader] = {}
        self._has_row_keys: set[str] = set()

    def close(self) -> None:
        self._database.close()

    def read(self, side: Source, name: str, plan: TopicPlan, spec: MaskingSpec, all_parents: bool = True) -> TopicPlan:
        """Gives the plan, whose ends may have moved with a compacted topic's.

        `name` is the topic's on that side. With `all_parents`, a parent topic is read outside its range too.
        """
        topic = plan.source
        reader = FactReader(plan, spec, self._choices, self._where.get(topic, []), self.matches, self._decodes)
        self.readers[topic] = reader
        facts = self.facts[topic] = TopicFacts(
            self._database, len(self.facts), reader.ends, topic in self._choices.compacted
        )
        if spec.layout[Part.VALUE].content == "change events":
            self._has_row_keys.add(topic)

        def take(records: RecordSource, ranges: Ranges, flag: int = 0) -> None:
            for batch in held_batches(side, records, name, ranges):
                found = reader.read(batch)
                found.flags = [flags | flag for flags in found.flags] if flag else found.flags
                facts.add(batch, found)
                self._on_batch(len(batch))

        spans = plan.spans
        with side.reader(COPY_TUNING) as records:
            take(records, spans)
            if plan.follows_compaction:  # the cleaner may have removed a record whose successor is past the end
                later = {n: (spans[n][1], max(end, spans[n][1])) for n, (_, end) in side.bounds(name, spans).items()}
                take(records, later)
                spans = {n: (spans[n][0], end) for n, (_, end) in later.items()}
            if all_parents and any(link.parent.topic == topic for link in self._choices.links):
                whole = side.bounds(name, range(side.partition_counts.get(name, 0)))
                take(records, {n: (first, spans.get(n, (end,))[0]) for n, (first, end) in whole.items()}, OUT_OF_RANGE)
                take(records, {n: (spans[n][1], end) for n, (_, end) in whole.items() if n in spans}, OUT_OF_RANGE)
        return dataclasses.replace(plan, ranges=as_entries(spans), follows_compaction=False)

    def read_source(
        self, source: Source, plans: Mapping[str, TopicPlan], specs: Mapping[str, MaskingSpec]
    ) -> dict[str, TopicPlan]:
        """Children first, so that every parent which they name is there by the time that its topic is read."""
        return {topic: self.read(source, topic, plans[topic], specs[topic]) for topic in reversed(list(specs))}

    def decide(self, topic: str) -> None:
        """Call it for parents first."""
        links = [
            it for it in self._choices.links if it.selects and it.child.topic == topic and it.parent.topic in self.facts
        ]
        for link in links:
            self.facts[topic].erase_children(link.child.paths, self.facts[link.parent.topic], link.parent.paths)
            if lists := self._lists_alike(link.parent):
                self.facts[topic].erase(link.child.paths, map(keyed_hash, chain(*(ids.spellings() for ids in lists))))
        parents = [(link.child.paths, self.left_out(link.parent)) for link in links]
        self.facts[topic].decide(parents, topic in self._has_row_keys)

    def _lists_alike(self, end: End) -> list[ErasedIds]:
        """Those for another field that has turned out to hold the same ids, as a key often does."""
        reader = self.readers[end.topic]
        alike = {paths for paths, other in reader.alike - reader.unlike if other == end.paths != paths}
        lists = zip(self._choices.erasures, self.matches, strict=True)
        return [found.ids for it, found in lists if it.end.topic == end.topic and it.end.paths in alike]

    def left_out(self, end: End) -> str:
        return self.facts[end.topic].ids_left_out(end.paths)

    def report_sightings(self, findings: Findings) -> list[int]:
        """The chosen records that have a listed id in another field. Gives their number for each erasure list."""
        counts = [0] * len(self._choices.erasures)
        for number, erasure in enumerate(self._choices.erasures):
            for end in erasure.also_searched:
                field = next(n for n, it in enumerate(self.readers[end.topic].searched) if it is end)
                if places := [RecordOffset(*place) for place in self.facts[end.topic].sighted_places(field)]:
                    counts[number] += len(places)
                    message = f"has an id of {erasure.file} in {plural(len(places), 'chosen record')}"
                    finding = findings.about(end.topic).count(
                        Code.ERASURE_UNLINKED, end.paths[0], message, *places[:10], count=len(places), side="source"
                    )
                    child = str(end).replace(BOTH_ROWS, "after")  # which falls back to `before`
                    flag = f"--link {shlex.quote(f'{child}={erasure.end}')}"
                    if end.topic == erasure.end.topic:  # such a link selects nothing
                        flag = f"--exclude-entities {shlex.quote(f'{child}={erasure.file}')}"
                    finding.hint = f"to leave those out, give {flag}"
        return counts


def held_batches(side: Source, records: RecordSource, topic: str, ranges: Ranges) -> Iterator[Batch]:
    held = side.bounds(topic, ranges, committed=False)
    clipped = {n: (max(first, ranges[n][0]), min(end, ranges[n][1])) for n, (first, end) in held.items()}
    return filter(None, records.read(topic, clipped))
