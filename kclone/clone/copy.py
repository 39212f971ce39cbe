"""The copy loop: read a batch, filter it, mask it, check it, write it, and now and then take a checkpoint."""

import functools
import gc
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from kclone.clone.checkpoints import Attempt
from kclone.clone.rate_limit import RateLimiter
from kclone.errors import KcloneError, Rejected
from kclone.io.registry.translation import Translator
from kclone.masking.choosing.filters import RecordFilter
from kclone.masking.guard.guard import Guard
from kclone.masking.guard.writes import WriteCheck
from kclone.masking.guard.written import WrittenSchemas
from kclone.masking.kernel.batches import in_batches
from kclone.masking.records.batches import BatchMasker
from kclone.masking.records.fields import masker_for
from kclone.masking.records.payloads import Translate, same_id
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.actions import UNKNOWN_FIELDS
from kclone.masking.rules.rule import Rule
from kclone.model.counts import CopiedTopic, RuleHits
from kclone.model.findings import Finding
from kclone.model.interfaces import ReadingPosition, RecordSink
from kclone.model.plan import Destination, Plan, TopicPlan
from kclone.model.ranges import Ranges
from kclone.model.records import Batch, Part
from kclone.model.schemas import Schema, SchemaId
from kclone.model.state import CHECKPOINT_RECORDS, Checkpoint

_GC_THRESHOLD = 500_000


def new_counts(topic: TopicPlan, rules: tuple[Rule, ...]) -> CopiedTopic:
    hits = [RuleHits(r.line, r.path.text, r.action) for r in rules if r.masks and r.selects(topic.source)]
    return CopiedTopic(topic.source, topic.target, rules=hits, target_state="untouched")


def batch_masker(spec: MaskingSpec, secret: bytes, translate: Translate = same_id) -> BatchMasker:
    return in_batches(masker_for(spec, secret, translate), secret)


class HeldBack(KcloneError):
    """The guard refuses these records. Or, under --follow, preflight has not seen their kind, and must run again."""


class TopicCopy:
    def __init__(
        self,
        plan: Plan,
        topic: TopicPlan,
        destination: Destination,
        spec: MaskingSpec,
        secret: bytes,
        translator: Translator | None,
        sink: RecordSink,
        wanted: RecordFilter,
        guard: Guard | None,
    ) -> None:
        self._plan, self._topic, self._spec, self._translator, self._sink = plan, topic, spec, translator, sink
        self._filter = wanted
        written = WrittenSchemas(spec, self._translate if translator else same_id)
        self._masker = batch_masker(spec, secret, written)
        self._check = WriteCheck(guard, plan.learnt, spec, written, secret) if guard and plan.learnt else None
        self._findings: list[Finding] = []
        is_complete = plan.learnt and plan.learnt.is_complete
        self._seen_before = {n: end for n, (_, end) in topic.spans.items()} if is_complete else {}  # by the first pass
        self.counts = new_counts(topic, spec.rules)  # since the last checkpoint
        self._hits: Counter[int] = Counter()
        self.held_back: Ranges = {}
        self._open = functools.partial(sink.open, topic, destination)
        self._open()

    def _translate(self, part: Part, schema_id: int, named: SchemaId) -> tuple[SchemaId, Schema | None]:
        assert self._translator
        if self._plan.writing.follow and schema_id not in self._spec.layout[part].schema_ids:
            raise HeldBack("")
        return self._translator(part, schema_id, named)

    def copy(self, batch: Batch) -> None:
        """It holds the whole batch back if the guard finds something in it, or under --follow if preflight must."""
        if not batch:
            return
        counts, entities = self.counts, self._filter.entities
        wanted, undecided = self._filter.judge(batch)
        try:
            if self._plan.writing.follow and self._topic.source in self._plan.unsampled:
                raise HeldBack("")
            originals = wanted.between(0, len(wanted)) if self._check else wanted
            rejections = self._masker.mask(wanted)
            rejections |= self._guard(originals, wanted, rejections)
        except HeldBack:
            self._masker.take_hits()
            self._masker.take_engine_counts()
            self._filter.entities = entities
            for partition, offset in zip(batch.partitions, batch.offsets, strict=True):
                self.held_back[partition] = self.held_back.get(partition, (offset,))[0], offset + 1
            return
        self._hits += self._masker.take_hits()  # now, since the next batch's may be thrown away
        by_kernel, in_python = self._masker.take_engine_counts()
        counts.by_kernel += by_kernel
        for rule in counts.rules if in_python else ():
            rule.in_python += in_python[rule.line]
        if self._plan.writing.follow or self._plan.writing.speed:  # the topics take turns
            self._open()
        counts.read += len(batch)
        counts.filtered += len(batch) - len(wanted) - len(undecided)
        for index, rejection in undecided.items():
            counts.reject(rejection, batch.partitions[index], batch.offsets[index])
        self._sink.write(counts.reject_from(wanted, rejections), counts)

    def _guard(self, originals: Batch, copies: Batch, rejected: Mapping[int, Rejected]) -> dict[int, Rejected]:
        """Gives, by index, the records that it cannot check."""
        if not self._check or len(rejected) == len(copies):
            return {}
        indexes: Sequence[int] = range(len(copies))
        if rejected:
            indexes = [index for index in indexes if index not in rejected]
            originals, copies = originals.without(rejected), copies.without(rejected)
        last = dict(zip(copies.partitions, copies.offsets, strict=True))
        is_new = any(offset >= self._seen_before.get(partition, 0) for partition, offset in last.items())
        found, unreadable = self._check.check(originals, copies, is_new)
        self._findings += found
        if self._plan.checks.blocks(found):
            raise HeldBack("")
        return {indexes[index]: rejection for index, rejection in unreadable.items()}

    def checkpoint(self, batches: ReadingPosition) -> Checkpoint:
        """A record is counted as copied only here. Call it once the sink has flushed."""
        counts, self.counts = self.counts, new_counts(self._topic, self._spec.rules)
        counts.copied = counts.read - counts.filtered - counts.rejected
        counts.guarded = counts.copied if self._check else 0
        for (part, source_id), target_id in self._translator.ids.items() if self._translator else ():
            counts.schema_ids[source_id] = counts.schema_ids_by_part.setdefault(part, {})[source_id] = target_id
        counts.entities, self._filter.entities = self._filter.entities, 0
        counts.lost, batches.lost = batches.lost, []
        hits, self._hits, parts = self._hits + self._masker.take_hits(), Counter(), self._masker.records.parts
        for rule in counts.rules:
            rule.hits = hits[rule.line]
        counts.unknown_fields_removed = hits[UNKNOWN_FIELDS]
        counts.unlisted_hits = sum(hits[rule.line] for rule in self._spec.all_rules if rule.is_unlisted)
        counts.unlisted_fields = sorted(path for part in parts.values() for path in part.unlisted)
        positions = batches.positions | {partition: start for partition, (start, _) in self.held_back.items()}
        checkpoint = Checkpoint(positions, counts, epochs=dict(batches.epochs), held_back=self.held_back)
        checkpoint.digest = self._sink.take_digest(counts.target)
        checkpoint.findings, self._findings = self._findings, []
        return checkpoint


class CopyLoop:
    def __init__(self, sink: RecordSink, attempt: Attempt, limiter: RateLimiter, max_rejects: int | None) -> None:
        self._sink, self._attempt, self._limiter, self._max_rejects = sink, attempt, limiter, max_rejects

    def run(
        self,
        copies: Mapping[str, TopicCopy],
        sources: Mapping[str, ReadingPosition],
        arrivals: Iterable[tuple[str, Batch]],
        seconds_left: Callable[[], float | None] = lambda: None,
    ) -> bool:
        """False if it was told to stop. There is one topic, except under --follow and --speed."""
        due, thresholds = time.monotonic() + self._sink.checkpoint_seconds, gc.get_threshold()
        saved = {name: dict(source.positions) for name, source in sources.items()}

        def checkpoint() -> bool:
            self._sink.flush()
            moved = [name for name, source in sources.items() if source.positions != saved[name]] or [
                next(iter(copies))
            ]
            saved.update((name, dict(sources[name].positions)) for name in moved)
            first, *others = (copies[name].checkpoint(sources[name]) for name in moved)
            first.others, first.seconds_left = others, seconds_left()
            return self._attempt.commit(first)

        try:
            # Records in flight hold no cycles, and the collector would spend much of the run looking for some.
            gc.set_threshold(_GC_THRESHOLD)
            for name, batch in arrivals:
                self._limiter.wait(len(batch))
                copy = copies[name]
                copy.copy(batch)
                is_going_wrong = self._max_rejects is not None and copy.counts.rejected > self._max_rejects
                if is_going_wrong or copy.held_back or copy.counts.read >= CHECKPOINT_RECORDS or time.monotonic() > due:
                    if not checkpoint():
                        return False
                    if sources[name].is_finished:
                        return True
                    due = time.monotonic() + self._sink.checkpoint_seconds
            return checkpoint()
        finally:
            gc.set_threshold(*thresholds)
