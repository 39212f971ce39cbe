"""Turns a topic's range flags into offsets, which then stay fixed for the run."""

import itertools
import math
import time

from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource, Source
from kclone.model.options import TopicOptions
from kclone.model.ranges import Ranges, Scope
from kclone.model.records import DAY_MS

_TAIL = 100
_SHORTEST_WAIT_SECONDS, _QUIET_SECONDS = 2, 10
_BUSY_SECONDS = 150  # Connect and Flink often commit once a minute


def resolve_ranges(
    source: Source, reader: RecordSource, topic: str, scope: Scope, is_compacted: bool, findings: Findings
) -> Ranges:
    count = source.partition_counts[topic]
    partitions = [n for n in range(count) if scope.has_partition(n)]
    if scope.partitions and (highest := max(span[-1] for span in scope.partitions)) >= count:
        message = f"--partitions names {highest}, and the last partition is {count - 1}"
        findings.add(Code.RANGE_PARTITIONS, message, severity="warning" if partitions else "error")
    whole = source.bounds(topic, partitions)

    def first_at(moment: int | None) -> dict[int, int]:
        ends = {partition: end for partition, (_, end) in whole.items()}
        return {} if moment is None else ends | source.offsets_at(topic, partitions, moment)

    starts, ends, ranges = first_at(scope.since), first_at(scope.until), {}
    if scope.until is not None:
        # Timestamps need not rise with offsets, and one record from the future must not end its partition.
        rest = {n: (max(ends[n], scope.first_offset), min(last, scope.end_offset)) for n, (_, last) in whole.items()}
        for stored in itertools.chain.from_iterable(reader.read(topic, rest)):
            if (scope.since or 0) <= stored.timestamp < scope.until:
                ends[stored.partition] = stored.offset + 1
    for partition, (first, last) in whole.items():
        end = max(first, min(last, ends.get(partition, last), scope.end_offset))
        ranges[partition] = min(end, max(first, starts.get(partition, first), scope.first_offset)), end
    if scope.last:
        ranges = _last_records(reader, topic, ranges, scope)
    if is_compacted and ranges != whole:
        findings.add(Code.RANGE_CUTS_STATE, hint=f'copy it in full with [topics."{topic}"] in a job file')
    elif all(start == end for start, end in ranges.values()) and ranges != whole:
        findings.add(Code.RANGE_EMPTY, "the topic has records, but none is in the range")
    return ranges


def days_to_now(source: Source, reader: RecordSource, topics: list[str], choice: TopicOptions, now: float) -> int:
    """The whole days since the newest record in range, of all the topics."""
    newest = 0
    for topic in topics:
        scope = choice.scope(topic)
        ranges, until = resolve_ranges(source, reader, topic, scope, False, Findings()), scope.until or math.inf
        starts = {partition: end - _TAIL for partition, (_, end) in ranges.items()}
        for _ in range(2):  # the tails, and then all that follows any record which is newer still
            rest = {n: (max(start, ranges[n][0]), ranges[n][1]) for n, start in starts.items()}
            times = (time for batch in reader.read(topic, rest) for time in batch.timestamps if time < until)
            newest = max(newest, max(times, default=0))
            starts = source.offsets_at(topic, ranges, newest + 1)
    return max(0, int(now * 1000 - newest) // DAY_MS) if newest else 0


def check_transactions(source: Source, topic: str, scope: Scope, since: float, findings: Findings) -> None:
    """Waits for the transactions that are open now. Call it before resolving the ranges.

    A partition that keeps growing has a live producer, whose transaction is worth a longer wait. The waits count
    from `since`, so that those of many topics do not add up.
    """
    partitions = filter(scope.has_partition, range(source.partition_counts[topic]))
    if not (hidden := source.open_transactions(topic, partitions)):
        return
    written = source.bounds(topic, hidden, committed=False)
    latest, deadline = written, max(time.time() + _SHORTEST_WAIT_SECONDS, since + _QUIET_SECONDS)
    while True:
        stable = {n: end for n, (_, end) in source.bounds(topic, written).items()}
        stuck = [n for n, end in stable.items() if end < min(written[n][1], scope.end_offset)]
        if not stuck or time.time() > deadline:
            break
        time.sleep(0.1)
        before, latest = latest, source.bounds(topic, written, committed=False)
        if any(latest[n][1] > before[n][1] for n in stuck):
            deadline = max(deadline, min(time.time() + _QUIET_SECONDS, since + _BUSY_SECONDS))
    still_open = source.open_transactions(topic, stuck)
    for partition in sorted(still_open):
        message = (
            f"partition {partition} stops at the stable offset {stable[partition]}: a transaction is open there, and "
            f"hides {still_open[partition]:,} offsets"
        )
        findings.add(Code.OPEN_TRANSACTION, message)


def _last_records(reader: RecordSource, topic: str, ranges: Ranges, scope: Scope) -> Ranges:
    """Markers and compaction leave gaps, so records are counted: from the end, in windows that double."""
    starts = {partition: end for partition, (_, end) in ranges.items()}
    width = scope.last or 0
    needed, until = dict.fromkeys(ranges, width), math.inf if scope.until is None else scope.until
    while windows := {
        partition: (max(ranges[partition][0], start - width), start)
        for partition, start in starts.items()
        if needed[partition] and start > ranges[partition][0]
    }:
        runs: dict[int, list[list[int]]] = {partition: [] for partition in windows}  # of consecutive offsets
        for batch in reader.read(topic, windows):
            for stored in (stored for stored in batch if stored.timestamp < until):
                found, offset = runs[stored.partition], stored.offset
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
