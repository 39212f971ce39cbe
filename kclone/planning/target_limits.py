"""Puts masked records through the target topic's limits, so that replace empties nothing that it cannot refill."""

import itertools
from collections import Counter

import cramjam

from kclone.errors import Reason
from kclone.masking.checks.dry_run import DryRun
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import WriteOptions
from kclone.model.plan import Destination
from kclone.model.records import Batch, Record, size_of
from kclone.model.topic_configs import accepted_timestamps, overwrites_timestamps

_BATCH_OVERHEAD = 68  # of a batch with one record, at the least


def check_target_limits(
    destination: Destination, compression: str, writing: WriteOptions, sampled: int, dry_run: DryRun, findings: Findings
) -> None:
    masked = Batch.of(copy for _, copy in dry_run.masked)
    refused = refusals(destination, compression, masked)
    arriving = len(dry_run.masked) - refused.total()
    for reason, count in refused.items():
        message = f"the target topic would refuse {count:,} of {sampled:,} sampled records: {reason.meaning}"
        findings.add(Code.TARGET_REFUSES, message, reason.fix, "warning" if arriving else "error")
    lost = sampled - arriving
    would_stop = writing.max_rejects is not None and lost > writing.max_rejects
    if destination.to_empty and (would_stop or lost > arriving) and not findings.errors:
        message = f"replace would empty the target topic, and {lost:,} of {sampled:,} sampled records would not arrive"
        findings.add(Code.REPLACE_INCOMPLETE, message + ", which is more than --max-rejects" * would_stop)


def refusals(destination: Destination, compression: str, masked: Batch) -> Counter[Reason]:
    earliest, latest = accepted_timestamps(destination.configs)
    times = [] if overwrites_timestamps(destination.configs) else masked.timestamps
    refused: Counter[Reason] = Counter()
    is_in_time = not times or (earliest <= min(times) and max(times) <= latest)
    lacks_keys = destination.is_compacted and None in masked.keys
    largest = max(map(len, filter(None, itertools.chain(masked.keys, masked.values))), default=0)
    is_small = largest < destination.largest_batch // 4 and not any(masked.headers)
    for stored in () if is_in_time and is_small and not lacks_keys else masked:
        if lacks_keys and stored.key is None:
            refused[Reason.NULL_KEY] += 1
        elif not is_in_time and stored.timestamp > 0 and not earliest <= stored.timestamp <= latest:
            refused[Reason.BAD_TIMESTAMP] += 1
        elif _is_too_large(stored.record, destination, compression):
            refused[Reason.TOO_LARGE] += 1
    return refused


def _is_too_large(record: Record, destination: Destination, compression: str) -> bool:
    """A broker measures a batch as it arrives, and again if the topic has a compression of its own."""
    room = destination.largest_batch - _BATCH_OVERHEAD
    if size_of(record) <= room:
        return False
    key, value, headers = record
    data = b"".join([key or b"", value or b"", *(name.encode() + (content or b"") for name, content in headers or ())])
    codecs = {compression, destination.configs.get("compression.type", compression)} - {"producer"}
    return any(not hasattr(cramjam, codec) or len(getattr(cramjam, codec).compress(data)) > room for codec in codecs)
