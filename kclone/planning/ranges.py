"""Turns a topic's scope into offsets, and freezes them."""

from confluent_kafka.admin import OffsetSpec

from kclone.kafka.source import Reader
from kclone.planning.findings import Findings
from kclone.scope import Scope

Spans = dict[int, tuple[int, int]]


def freeze_ranges(reader: Reader, topic: str, scope: Scope, is_compacted: bool, findings: Findings) -> Spans:
    source = reader.cluster
    count = source.partition_counts[topic]
    partitions = [n for n in range(count) if not scope.partitions or any(n in span for span in scope.partitions)]
    if scope.partitions and (highest := max(span[-1] for span in scope.partitions)) >= count:
        message = f"--partitions names {highest}, and the last partition is {count - 1}"
        findings.add("warning" if partitions else "error", "range-partitions", message)
    # Asked first, so that records which arrive between the two requests do not pass for a transaction.
    written = source.offsets([(topic, n) for n in partitions], OffsetSpec.latest(), committed=False)
    whole = source.bounds(topic, partitions)
    for partition, (_, end) in whole.items():
        if end < written[topic, partition]:
            message = f"partition {partition} stops at the stable offset {end}: a transaction is open there"
            findings.add("note", "open-transaction", message)

    def first_at(moment: int | None) -> dict[int, int]:
        places = [(topic, partition) for partition in partitions if moment is not None]
        found = source.offsets(places, OffsetSpec.for_timestamp(moment or 0))
        return {partition: offset if offset >= 0 else whole[partition][1] for (_, partition), offset in found.items()}

    starts, ends, ranges = first_at(scope.since), first_at(scope.until), {}
    for partition, (first, last) in whole.items():
        end = max(first, min(last, ends.get(partition, last), scope.end_offset))
        ranges[partition] = min(end, max(first, starts.get(partition, first), scope.first_offset)), end
    if scope.last:
        ranges = _last_records(reader, topic, ranges, scope.last)
    if is_compacted and ranges != whole:
        message = "the topic is compacted, and the range leaves out part of its state"
        findings.add("warning", "range-cuts-state", message, f'copy it in full with [topics."{topic}"] in a job file')
    elif all(start == end for start, end in ranges.values()) and ranges != whole:
        findings.add("warning", "range-empty", "the topic has records, and none is in the range")
    return ranges


def _last_records(reader: Reader, topic: str, ranges: Spans, count: int) -> Spans:
    """Markers and compaction leave gaps, so records are counted: from the end, in windows that double."""
    starts = {partition: end for partition, (_, end) in ranges.items()}
    needed, width = dict.fromkeys(ranges, count), count
    while windows := {
        partition: (max(ranges[partition][0], start - width), start)
        for partition, start in starts.items()
        if needed[partition] and start > ranges[partition][0]
    }:
        runs: dict[int, list[list[int]]] = {partition: [] for partition in windows}  # of consecutive offsets
        for batch in reader.read(topic, windows):
            for message in batch:
                found, offset = runs[message.partition()], message.offset()
                if found and found[-1][1] == offset:
                    found[-1][1] += 1
                else:
                    found.append([offset, offset + 1])
        for partition, found in runs.items():
            starts[partition] = windows[partition][0]
            while found and needed[partition]:
                first, end = found.pop()
                taken = min(needed[partition], end - first)
                needed[partition] -= taken
                starts[partition] = starts[partition] if needed[partition] else end - taken
        width *= 2
    return {partition: (starts[partition], end) for partition, (_, end) in ranges.items()}
