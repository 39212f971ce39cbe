"""Chooses between keeping each record's partition and hashing its key."""

import contextlib
from collections.abc import Callable
from typing import Literal

from kclone.io.choosing.chooser import held_batches
from kclone.io.kafka.cluster import java_partition
from kclone.io.kafka.source import COPY_TUNING
from kclone.masking.checks.dry_run import DryRun
from kclone.masking.checks.profile import Sample
from kclone.masking.pii.hashing import HASH_KEY
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import Source
from kclone.model.plan import KeyFacts, Plan, TopicPlan
from kclone.model.wording import plural
from kclone.scratch import scratch_database


def choose_partitioning(
    asked: str,
    decided: Literal["keep", "hash"] | None,
    counts: tuple[int, int],
    keys: KeyFacts,
    changes_ids: bool,
    findings: Findings,
) -> Literal["keep", "hash"]:
    """`counts` are the source's and the target's partitions. A resumed run has already `decided`."""
    source_count, target_count = counts
    masks_key, as_java = keys.is_masked, keys.is_as_java
    keys_move = (masks_key or keys.is_changed or changes_ids) and keys.is_present and target_count > 1
    must_hash = masks_key or source_count != target_count or (keys_move and as_java)
    chosen = decided or ("hash" if asked == "hash" or (asked == "auto" and must_hash) else "keep")
    if chosen == "keep" and target_count < source_count:
        findings.add(
            Code.TARGET_PARTITIONS, f"the target topic has {target_count} partitions and the source has {source_count}"
        )
    elif keys_move and asked != "hash" and chosen == "keep":
        message = "the keys' bytes change but their partitions do not, so producers would put them elsewhere"
        findings.add(Code.KEY_PLACEMENT, message)
    elif keys_move and asked != "hash" and not as_java:
        message = "the copy partitions its keys with Java's murmur2, and the source uses another partitioner"
        findings.add(
            Code.KEY_PLACEMENT, message, "set partitioner=murmur2_random in the topic's producers on the target"
        )
    return chosen


def key_facts(is_masked: bool, sample: Sample, dry_run: DryRun, partitions: int, unhashed: int) -> KeyFacts:
    keyed = [(stored.key, stored.partition) for stored in sample.stored if stored.key]
    return KeyFacts(
        is_masked,
        is_changed=any(original.key != copy.key for original, copy in dry_run.masked),
        is_present=bool(keyed),
        is_as_java=all(java_partition(key, partitions, unhashed) == partition for key, partition in keyed),
    )


def unhashed_bytes(window_bytes: int, partitions: int, sample: Sample) -> int:
    """A windowed key is placed by its inner key, unless the sample shows that its producer hashes all of it."""

    def explains_sample(size: int) -> bool:
        return all(java_partition(item.key, partitions, size) == item.partition for item in sample.stored if item.key)

    return 0 if window_bytes and explains_sample(0) and not explains_sample(window_bytes) else window_bytes


def merges_partitions(topic: TopicPlan, plan: Plan, compacted: list[str]) -> bool:
    """Whether a key's last record counts, and records of several source partitions may go to one."""
    is_compacted = topic.source in compacted or plan.destinations[topic.source].is_compacted
    filled = sum(span.start < span.end for span in topic.ranges)
    return is_compacted and topic.partitioning == "hash" and filled > 1


def check_split_keys(topic: TopicPlan, source: Source, on_batch: Callable[[int], object], findings: Findings) -> None:
    """Adding partitions moves keys. Their old records stay where they were, and have no order with the new ones."""
    salt = HASH_KEY.encode()
    database = scratch_database("CREATE TABLE seen (key, partition)")
    with contextlib.closing(database), source.reader(COPY_TUNING) as reader:
        for batch in held_batches(source, reader, topic.source, topic.spans):
            places = {(hash(salt + key), n) for key, n in zip(batch.keys, batch.partitions, strict=True) if key}
            database.executemany("INSERT INTO seen VALUES (?, ?)", places)
            on_batch(len(batch))
        split = "SELECT key FROM seen GROUP BY key HAVING MIN(partition) < MAX(partition)"
        (count,) = database.execute(f"SELECT COUNT(*) FROM ({split})").fetchone()
    if count:
        message = (
            f"the source has {plural(count, 'key')} in more than one partition, as after partitions are added; "
            "the copy would merge their records in no fixed order, so a key could end on an old value"
        )
        findings.add(Code.KEY_SPLIT, message)
