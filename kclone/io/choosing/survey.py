"""Reads the linked and filtered topics of one side into the store, and chooses from them."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping

from kclone.io.choosing.store import TopicFacts, open_store
from kclone.io.kafka.source import COPY_TUNING
from kclone.masking.choosing.erasure import ErasedIds
from kclone.masking.choosing.facts import OUT_OF_RANGE, FactReader
from kclone.masking.pii.originals import keyed_hash
from kclone.masking.records.spec import MaskingSpec
from kclone.model.choices import Choices, End
from kclone.model.interfaces import RecordSource, Source
from kclone.model.plan import TopicPlan
from kclone.model.ranges import Ranges, as_entries
from kclone.model.records import Batch, Part


class Survey:
    """`erased` has the ids of each of the choices' erasure lists."""

    def __init__(self, choices: Choices, erased: list[ErasedIds], on_batch: Callable[[int], object] = int) -> None:
        self._choices, self._on_batch, self._database = choices, on_batch, open_store()
        self._erased = list(zip(choices.erasures, erased, strict=True))
        self.facts: dict[str, TopicFacts] = {}
        self._readers: dict[str, FactReader] = {}
        self._has_row_keys: set[str] = set()

    def close(self) -> None:
        self._database.close()

    def read(self, side: Source, name: str, plan: TopicPlan, spec: MaskingSpec, all_parents: bool = True) -> TopicPlan:
        """Gives the plan, whose ends may have moved with a compacted topic's.

        `name` is the topic's on that side. With `all_parents`, a parent topic is read outside its range too.
        """
        topic, lists = plan.source, [(erasure.end, ids) for erasure, ids in self._erased]
        reader = self._readers[topic] = FactReader(plan, spec, self._choices, lists)
        facts = self.facts[topic] = TopicFacts(
            self._database, len(self.facts), reader.ends, topic in self._choices.compacted
        )
        if spec.layout[Part.VALUE].content == "change events":
            self._has_row_keys.add(topic)

        def take(records: RecordSource, ranges: Ranges, flag: int = 0) -> None:
            for batch in _held(side, records, name, ranges):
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
            if lists := self._lists_alike(link.parent):
                self.facts[topic].erase(link.child.paths, (keyed_hash(text) for ids in lists for text in ids.forms))
        parents = [(link.child.paths, self.left_out(link.parent)) for link in links]
        self.facts[topic].decide(parents, topic in self._has_row_keys)

    def _lists_alike(self, end: End) -> list[ErasedIds]:
        """Those for another field that has turned out to hold the same ids, as a key often does."""
        reader = self._readers[end.topic]
        alike = {paths for paths, other in reader.alike - reader.unlike if other == end.paths != paths}
        return [ids for it, ids in self._erased if it.end.topic == end.topic and it.end.paths in alike]

    def left_out(self, end: End) -> str:
        return self.facts[end.topic].ids_left_out(end.paths)

    def matched(self) -> list[int]:
        """For each erasure list, how many of its ids were met."""
        return [len(self._readers[erasure.end.topic].matched[id(ids)]) for erasure, ids in self._erased]


def _held(side: Source, records: RecordSource, topic: str, ranges: Ranges) -> Iterator[Batch]:
    held = side.bounds(topic, ranges, committed=False)
    clipped = {n: (max(first, ranges[n][0]), min(end, ranges[n][1])) for n, (first, end) in held.items()}
    return filter(None, records.read(topic, clipped))
