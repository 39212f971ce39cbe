"""A tombstone repeats a key that the target holds. So that key must not be one that the rules now mask."""

from kclone.io.kafka.source import COPY_TUNING
from kclone.io.kafka.target import TargetCluster
from kclone.masking.checks.dry_run import DryRun
from kclone.masking.records.keys import key_identity
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.plan import TopicPlan
from kclone.model.records import DAY_MS


def check_old_keys(plan: TopicPlan, dry_run: DryRun, target: TargetCluster, findings: Findings) -> None:
    """A copy has its original's time of day. Under permute, a masked key may by chance be another original."""
    identity = key_identity(plan.layout)
    changed = [(stored, key) for stored, (key, _, _) in dry_run.masked if stored.key and key != stored.key]
    clear = {(identity(stored.key), stored.timestamp % DAY_MS) for stored, _ in changed if stored.key}
    masked = {(identity(key), stored.timestamp % DAY_MS) for stored, key in changed if key}
    if not clear:
        return
    either, partitions = clear | masked, range(target.partition_counts[plan.target])
    with target.reader(COPY_TUNING) as reader:
        held = reader.remaining(plan.target, target.bounds(plan.target, partitions))
        found = either.intersection((identity(old.key), old.timestamp % DAY_MS) for old in held if old.key)
    if len(found & clear) > 2 * len(found & masked) or (found and found >= clear and not found >= masked):
        findings.add(Code.TOMBSTONES_UNMASKED)
