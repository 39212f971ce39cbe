"""Leaves out the records that the user's filters do not want: by time, and by entity."""

import hashlib

from kclone.errors import Reason, Rejected
from kclone.maskers.declaration import utf8
from kclone.masking.records.fields import FieldReader
from kclone.masking.records.spec import MaskingSpec
from kclone.model.plan import TopicPlan
from kclone.model.records import UNREADABLE_HEADERS, Part, Record, StoredRecord


def share_threshold(percent: float) -> int | None:
    return int(percent / 100 * 2**64) if percent < 100 else None


def is_in_share(entity: bytes, threshold: int) -> bool:
    """The hash has no key, so that the choice is the same each night, with or without a secret."""
    return int.from_bytes(hashlib.blake2b(entity, digest_size=8, person=b"kclone subset").digest()) < threshold


def is_in_time(timestamp: int, topic: TopicPlan) -> bool:
    return not (topic.since and 0 <= timestamp < topic.since) and (topic.until is None or timestamp < topic.until)


class RecordFilter:
    """Judges each record alone. Links, conditions and erasure lists need a pass of their own."""

    def __init__(self, topic: TopicPlan, spec: MaskingSpec) -> None:
        self._topic, self._threshold = topic, share_threshold(topic.subset)
        self.is_active = not (topic.since is topic.until is self._threshold is None)
        self._reader, self._by_whole_key = FieldReader(spec, [topic.subset_by or "@key.**"]), not topic.subset_by

    def wants(self, stored: StoredRecord) -> bool:
        """Raises Rejected for a record whose entity cannot be read."""
        if not is_in_time(stored.timestamp, self._topic):
            return False
        if self._threshold is None:
            return True
        if stored.headers is UNREADABLE_HEADERS:
            raise Rejected(Reason.BAD_HEADER)
        if stored.value is None and Part.KEY not in self._reader.parts:
            return True  # a tombstone does not say whose it is, and deletes nothing if its record was left out
        entity = self._entity(stored.record)
        if entity is None:
            entity = f"{stored.partition}:{stored.offset}".encode()
        return is_in_share(entity, self._threshold)

    def _entity(self, record: Record) -> bytes | None:
        """An id is the same entity as a number or as text, bare or as the one field of a key."""
        try:
            found = self._reader.read(record)
        except Rejected:
            if not self._by_whole_key:
                raise
            return self._reader.key_body(record)  # a binary key is its own entity
        return utf8("\x1f".join(str(value) for _, value in found)) if found else None
