"""Checks every record before the target is touched, and fingerprints the originals for the check before each write."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from kclone.io.choosing.verdicts import filter_for
from kclone.io.discovery.sampling import take_sample
from kclone.io.kafka.source import COPY_TUNING, SAMPLE_TUNING
from kclone.io.state_file import StateFile
from kclone.masking.checks.sample_leaks import looking_personal
from kclone.masking.formats.inference import names_in
from kclone.masking.guard.findings import guard_findings
from kclone.masking.guard.guard import Guard, guard_key
from kclone.masking.guard.verdicts import Sighted
from kclone.masking.records.spec import spec_for
from kclone.model.codes import Code
from kclone.model.findings import Finding
from kclone.model.guard import Where
from kclone.model.interfaces import RecordSource
from kclone.model.plan import Plan, TopicPlan
from kclone.model.records import Batch, StoredRecord, size_of
from kclone.planning.guarding.reading import TopicReading
from kclone.planning.guarding.rejections import check_rejections
from kclone.planning.guarding.unseen import check_unseen, needs_all_records
from kclone.planning.hiding import without_data
from kclone.planning.preflight import Draft

_SAMPLE = 2000  # of a topic that is not read whole
_MOST_EXAMPLES, _EXAMPLE_BYTES = 2000, 16 << 20


class GuardPass:
    """Under `--guard stream` it reads only a sample."""

    def __init__(self, plan: Plan, draft: Draft, file: StateFile, on_batch: Callable[[int], object]) -> None:
        self._plan, self._draft, self._file, self._on_batch = plan, draft, file, on_batch
        self._source, self._is_full = draft.context.servers.source, plan.checks.guard_mode == "full"
        self._spans = {topic.source: topic.spans for topic in plan.topics}

    def run(self) -> Plan:
        plan, draft = self._plan, self._draft
        key = guard_key(draft.context.secret, plan.run_id)
        with (
            contextlib.closing(Guard(key, self._file.originals)) as guard,
            self._source.reader(COPY_TUNING) as reader,
            self._source.reader(SAMPLE_TUNING) as sampler,
        ):
            readings = {topic.source: self._check(topic, guard, reader, sampler) for topic in plan.topics}
            guard.seal()
            unsure = guard.search_kept()
            for name in unsure if self._is_full else ():
                guard.tally.forget_searches(name)
                self._reading(next(it for it in plan.topics if it.source == name), guard).search(
                    self._read(name, reader)
                )
            used = {line for reading in readings.values() for line in reading.used_lines}
            draft.findings.all[:] = (it for it in draft.findings.all if not (needs_all_records(it) and it.line in used))
            draft.summaries[:] = (without_data(summary, guard, draft.findings) for summary in draft.summaries)
            declared = {summary.source: names_in(summary.paths) for summary in draft.summaries}
            settled = _settled(draft.findings.all)

            def is_new(code: Code, where: Where, sighted: Sighted) -> bool:
                is_in_range = any(self._is_in_range(where[0], *at) for at in sighted.positions)
                return is_in_range and settled.isdisjoint((*printable(where), it.code) for it in (code, Code.LEAK))

            printable = guard.printable(declared)
            draft.findings.all += guard_findings(guard, printable, "source", is_new)
            if self._is_full and not draft.context.resumed:
                check_rejections(readings, plan, draft.findings)
            return replace(plan, learnt=guard.learnt(self._is_full, _settled(draft.findings.all), declared))

    def _reading(self, topic: TopicPlan, guard: Guard) -> TopicReading:
        plan, context = self._plan, self._draft.context
        spec = spec_for(topic.source, topic.layout, context.servers.source_registry, plan.masking)
        wanted = filter_for(topic, spec, plan.choices, self._file.verdicts(plan.choices.id).chunk)
        return TopicReading(guard, spec, context.secret, wanted)

    def _read(self, topic: str, reader: RecordSource) -> Iterator[Batch]:
        for batch in filter(None, reader.read(topic, self._spans[topic])):
            yield batch
            self._on_batch(len(batch))

    def _is_in_range(self, topic: str, partition: int, offset: int) -> bool:
        start, end = self._spans[topic].get(partition, (0, 0))
        return start <= offset < end

    def _check(self, topic: TopicPlan, guard: Guard, reader: RecordSource, sampler: RecordSource) -> TopicReading:
        name, destination, reading = topic.source, self._plan.destinations[topic.source], self._reading(topic, guard)
        sample = Batch.of(())
        if destination.position or not self._is_full:
            ranges = self._source.bounds(name, topic.spans) if destination.position else topic.spans
            sample = Batch.of(take_sample(sampler, name, ranges, max(_SAMPLE, self._plan.checks.sample)).stored)
        inside = sample.only([self._is_in_range(name, *stored[:2]) for stored in sample])
        examples = _Examples(guard, self._draft.sampled, reading)
        batches = examples.noting(self._read(name, reader) if self._is_full else iter([inside]))
        reading.check(batches, functools.partial(self._draft.target.count_refused, destination))
        if len(inside) < len(sample):
            reading.learn_from(sample.besides(inside))
        if examples.records:
            reading.used_lines |= check_unseen(topic, examples.records, self._plan, self._draft, sampler)
        return reading


class _Examples:
    """Collects the first records that have a field or a schema which the sample lacked."""

    def __init__(self, guard: Guard, sampled: frozenset[Where], reading: TopicReading) -> None:
        self._guard, self._sampled, self._reading = guard, sampled, reading
        self.records: list[StoredRecord] = []
        self._bytes = 0

    def noting(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        tally, places = self._guard.tally, self._guard.spots.places
        for batch in batches:
            tally.firsts.clear()
            yield batch
            wanted = {at for at, spot in tally.firsts if places[spot] not in self._sampled}.union(
                self._reading.unlisted
            )
            for stored in (stored for stored in batch if stored[:2] in wanted) if wanted else ():
                if len(self.records) < _MOST_EXAMPLES and self._bytes < _EXAMPLE_BYTES:
                    self.records.append(stored)
                    self._bytes += size_of(stored.record)


def _settled(findings: list[Finding]) -> set[tuple[str, str, str]]:
    """The fields that have a finding already, each with the code that the guard would give it."""
    codes = {
        Code.VALUE_ELSEWHERE.code: Code.LEAK,
        Code.LEAK.code: Code.LEAK,
        Code.PERSONAL_DATA.code: Code.PERSONAL_DATA,
    }
    named = {
        (it.topic or "", path, codes[it.code].code) for it in findings if it.code in codes for path in it.paths or [""]
    }
    return named | {(*where, Code.PERSONAL_DATA.code) for where in looking_personal(findings)}
