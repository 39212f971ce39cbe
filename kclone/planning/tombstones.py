"""A tombstone repeats a key that the target holds. So that key must not be one that the rules now mask."""

from typing import TypeVar

from kclone.io.kafka.source import COPY_TUNING
from kclone.io.kafka.target import TargetCluster
from kclone.masking.checks.dry_run import DryRun
from kclone.masking.records.keys import key_identity
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.plan import TopicPlan
from kclone.model.records import DAY_MS

T = TypeVar("T")


def check_old_keys(plan: TopicPlan, dry_run: DryRun, target: TargetCluster, findings: Findings) -> None:
    """Under permute, a masked key may by chance be another original. A copy also has its original's time of day."""
    identity = key_identity(plan.layout)
    changed = [(stored, key) for stored, (key, _, _) in dry_run.masked if stored.key and key != stored.key]
    clear = {(identity(stored.key), stored.timestamp % DAY_MS) for stored, _ in changed if stored.key}
    masked = {(identity(key), stored.timestamp % DAY_MS) for stored, key in changed if key}
    if not clear:
        return
    clear_keys, masked_keys = ({key for key, _ in pairs} for pairs in (clear, masked))
    found, found_keys, has_old = set(), set(), False
    with target.reader(COPY_TUNING) as reader:
        for old in reader.remaining(
            plan.target, target.bounds(plan.target, range(target.partition_counts[plan.target]))
        ):
            has_old = True
            if old.key and ((key := identity(old.key)) in clear_keys or key in masked_keys):
                found_keys.add(key)
                found.add((key, old.timestamp % DAY_MS))
    if _are_clear(found, clear, masked) or _are_clear(found_keys, clear_keys, masked_keys):
        findings.add(Code.TOMBSTONES_UNMASKED)
    elif has_old and not found_keys:
        message = "no sampled key is on the target, masked or not, so kclone cannot tell that the old keys are masked"
        findings.add(Code.TOMBSTONES_UNMASKED, message, f"if they are not, {Code.TOMBSTONES_UNMASKED.fix}", "warning")


def _are_clear(found: set[T], clear: set[T], masked: set[T]) -> bool:
    return len(found & clear) > 2 * len(found & masked) or (found >= clear and not found >= masked)
