"""A tombstone repeats a key that the target holds. So that key must not be one that the rules now mask."""

import contextlib
import dataclasses
import re
import sqlite3
from collections.abc import Iterator

from kclone.io.choosing.keys import masked_keys
from kclone.io.kafka.source import COPY_TUNING
from kclone.io.servers import Servers
from kclone.masking.pii.hashing import HASH_KEY
from kclone.masking.records.keys import key_identity
from kclone.masking.records.spec import spec_for
from kclone.model.codes import Code, Severity
from kclone.model.findings import Findings
from kclone.model.plan import Plan, TopicPlan
from kclone.model.records import DAY_MS, Part
from kclone.model.wording import plural
from kclone.scratch import scratch_database

_TELLING_BYTES = 10  # a longer key is not another key's pseudonym by chance
_DIGEST = re.compile(rb"[0-9a-f]{8,}")
_HASHED = b"\0hashed"


def keeping_old_keys(plan: Plan) -> Plan:
    """The old records of a topic that gets tombstones stay until the copy is whole."""
    kept = {topic: dataclasses.replace(plan.destinations[topic], keeps_old=True) for topic in plan.choices.tombstoned}
    return dataclasses.replace(plan, destinations={**plan.destinations, **kept})


def may_repeat_old_keys(plan: Plan, topic: TopicPlan, secret: bytes, servers: Servers, findings: Findings) -> bool:
    """Compares every key on the target with every key on the source, clear and masked."""
    if not topic.keys.is_masked:
        return True
    with contextlib.closing(scratch_database()) as database:
        problem, severity = _judge(plan, topic, secret, servers, database)
    if problem and plan.writing.tombstone_missing:
        findings.add(Code.TOMBSTONES_UNMASKED, problem, severity=severity)
    elif problem:
        hint = "once that is accepted the run writes no tombstone, so delete the erased rows from the sinks by hand"
        findings.add(Code.TOMBSTONES_UNMASKED, f"erased keys need tombstones, but {problem}", hint, "risk")
    return not problem or plan.writing.tombstone_missing


def _judge(
    plan: Plan, topic: TopicPlan, secret: bytes, servers: Servers, database: sqlite3.Connection
) -> tuple[str, Severity]:
    source, target, salt = servers.source, servers.target, HASH_KEY.encode()
    spec, identity = (
        spec_for(topic.source, topic.layout, servers.source_registry, plan.masking),
        key_identity(topic.layout),
    )
    is_lifelike = any(rule.masker.lifelike for rule in spec.rules if rule.path.part is Part.KEY or rule.path.by_tag)
    shapes: set[bytes] = set()

    def source_rows() -> Iterator[tuple[int, int, int]]:
        whole = source.bounds(topic.source, range(source.partition_counts[topic.source]))
        for stored, key in masked_keys(source, whole, spec, secret):
            if len(shapes) < 2:
                shapes.add(_shape(identity(key)))
            if stored.key is not None:  # a copy has its original's time of day, even under shift
                yield hash(salt + identity(stored.key)), hash(salt + identity(key)), stored.timestamp % DAY_MS

    def old_rows() -> Iterator[tuple[int, int, bool, bool]]:
        with target.reader(COPY_TUNING) as reader:
            whole = target.bounds(topic.target, range(target.partition_counts[topic.target]))
            for old in reader.remaining(topic.target, whole):
                if old.key is not None:
                    key = identity(old.key)
                    is_telling = not is_lifelike or len(key) >= _TELLING_BYTES
                    yield hash(salt + key), old.timestamp % DAY_MS, is_telling, _shape(key) in shapes

    def count(condition: str) -> int:
        return int(database.execute(f"SELECT COUNT(DISTINCT key) FROM old WHERE {condition}").fetchone()[0])

    database.execute("CREATE TABLE source (clear, masked, time)")
    database.executemany("INSERT INTO source VALUES (?, ?, ?)", source_rows())
    database.execute("CREATE TABLE old (key, time, is_telling, is_shaped)")
    database.executemany("INSERT INTO old VALUES (?, ?, ?, ?)", old_rows())
    is_clear, is_masked = (
        "key IN (SELECT clear FROM source WHERE clear != masked)",
        "key IN (SELECT masked FROM source)",
    )
    same_record = "(key, time) IN (SELECT {}, time FROM source WHERE clear != masked)"
    # Under permute a short masked key may by chance be another original, so there the numbers decide.
    if (
        count(f"is_telling AND {is_clear} AND NOT {is_masked}")
        or count(same_record.format("clear")) > 2 * count(same_record.format("masked"))
        or count(is_clear) > 2 * count(is_masked)
    ):
        return "the target's old keys are not masked, and their tombstones would repeat them", "error"
    if len(shapes) == 1 and _HASHED in min(shapes) and not is_lifelike:
        unknown = count("NOT is_shaped")
    elif count(is_masked):
        unknown = 0
    else:
        unknown = count("TRUE")
    return (
        f"kclone cannot tell whether {plural(unknown, 'old key')} on the target got masked" if unknown else "",
        "risk",
    )


def _shape(key: bytes) -> bytes:
    """The same for all the keys that a hash gives."""
    return _DIGEST.sub(lambda digest: b"%s%d" % (_HASHED, len(digest[0])), key)
