"""Reads the copy back: compares its digest with that of what was written, and decodes a record of each schema."""

import contextlib
from collections.abc import Iterator, Mapping

from kclone.errors import Denied, Rejected
from kclone.io.digests import digest_of_stored
from kclone.io.kafka.source import COPY_TUNING
from kclone.io.servers import ReadableSides, as_on_the_wire
from kclone.masking.formats.framing import id_in_headers
from kclone.masking.records.decoding import RecordDecoder
from kclone.masking.records.spec import spec_for
from kclone.model.codes import Code
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Findings, RecordOffset
from kclone.model.guard import Digest
from kclone.model.interfaces import RecordSource
from kclone.model.plan import Destination, Plan, TopicPlan
from kclone.model.ranges import as_ranges
from kclone.model.records import Batch, Part, StoredRecord
from kclone.model.state import State
from kclone.model.topic_configs import overwrites_timestamps

_MOST_KINDS = 1000
_PARTS = (Part.KEY, Part.VALUE)


def read_back(
    plan: Plan, state: State, destinations: Mapping[str, Destination], servers: ReadableSides, findings: Findings
) -> None:
    """Notes in each topic's counts what it could check."""
    written = [pair for pair in zip(plan.topics, state.copied, strict=True) if pair[0].source in state.digests]
    if not written:
        return
    with as_on_the_wire(servers.target) as to_framed, servers.target.reader(COPY_TUNING) as reader:
        for topic, copied in written:
            destination, found, examples = destinations[topic.source], Digest(), _Examples()
            try:
                for batch in _batches(reader, copied, servers):
                    found.add(digest_of_stored(batch, not overwrites_timestamps(destination.configs)))
                    to_framed(copied.target, batch)
                    examples.add(batch)
            except Denied:
                copied.unchecked.append("the target's records: the target user may not read the topic")
                continue
            about, is_shared = findings.about(topic.source), plan.writing.if_exists == "append"
            if why := _why_incomparable(state.digests[topic.source], found, copied, destination, is_shared):
                copied.unchecked.append(f"the digest of the target's records: {why}")
            else:
                _compare(state.digests[topic.source], found, copied, about)
            if found.records == copied.copied or not is_shared:
                _decode(examples, plan, topic, copied, servers, about)


def _batches(reader: RecordSource, copied: CopiedTopic, servers: ReadableSides) -> Iterator[Batch]:
    ranges = as_ranges(copied.target_ranges)
    held = servers.target.bounds(copied.target, ranges, committed=False)
    return filter(
        None, reader.read(copied.target, {n: (max(start, held[n][0]), end) for n, (start, end) in ranges.items()})
    )


def _why_incomparable(
    written: Digest, found: Digest, copied: CopiedTopic, destination: Destination, is_shared: bool
) -> str:
    if written.records != copied.copied:
        return "an earlier attempt ran without the guard"
    if copied.repeated or (is_shared and found.records > written.records):
        return "the topic has more than the run's checkpoints counted"
    if found.records < written.records and destination.is_compacted:
        return "compaction has already removed some"
    if found.records < written.records and (copied.expired or destination.is_expiring):
        return "retention has already removed some"
    # A crash's repeats, or another producer's records, may be as many as compaction has removed.
    return (
        ""
        if found.contents == written.contents or not (destination.is_compacted and copied.unchecked)
        else "some have gone, and others have come"
    )


def _compare(written: Digest, found: Digest, copied: CopiedTopic, findings: Findings) -> None:
    if found.records != written.records:
        findings.add(Code.COUNT, f"the run wrote {written.records:,} records, and {found.records:,} are at its offsets")
    elif found.contents != written.contents:
        findings.add(Code.ALTERED, "the target's records are not those that the run wrote: their digests differ")
    elif written.has_places and found.places != written.places:
        findings.add(Code.OUT_OF_ORDER, "the target's records are not at the offsets that it acknowledged them at")
    else:
        copied.read_back = "contents and order" if written.has_places else "contents"


class _Examples(dict[object, StoredRecord]):
    """A record for each way in which a key or a value starts, which has a schema's id."""

    def add(self, batch: Batch) -> None:
        for part, column in zip(_PARTS, (batch.keys, batch.values), strict=True):
            kinds: dict[object, int] = {it[:5]: index for index, it in enumerate(column) if it and it[0] < 2}
            kinds.setdefault(None, 0)
            for index, headers in enumerate(batch.headers) if any(batch.headers) else ():
                with contextlib.suppress(Rejected):
                    kinds.setdefault(id_in_headers(headers, part), index)
            for kind, index in kinds.items():
                if (part, kind) not in self and len(self) < _MOST_KINDS * (1 + (part is Part.VALUE)):
                    self[part, kind] = next(iter(batch.between(index, index + 1)))


def _decode(
    examples: _Examples, plan: Plan, topic: TopicPlan, copied: CopiedTopic, servers: ReadableSides, findings: Findings
) -> None:
    """What no rule reaches is copied as it is, even if it is damaged. So there only the schema's id must be known."""
    spec, registry = (
        spec_for(topic.source, topic.layout, servers.source_registry, plan.masking),
        servers.target_registry,
    )
    decoder = RecordDecoder(spec, copied.schema_ids_by_part, (copied.target, registry))
    masked = [
        part
        for part in _PARTS
        if spec.start(part, tags=part is Part.VALUE).live and copied.schema_ids_by_part.get(part)
    ]
    for stored in {stored[:2]: stored for stored in examples.values()}.values():
        if not decoder.is_readable(stored.record, masked, is_strict=False):
            message = "does not decode with the target's registry and its format's own library"
            findings.count(Code.UNDECODABLE, "", message, RecordOffset(*stored[:2]))
    for part, ids in copied.schema_ids_by_part.items():
        if registry and not all(registry.id_of(it, f"{copied.target}-{part}") for it in ids.values()):
            findings.add(Code.UNDECODABLE, f"the target's registry does not know the schema of some {part}s")
