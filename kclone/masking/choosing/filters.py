"""Leaves out the records that the user's filters do not want: by time, and by entity."""

import contextlib
import hashlib
from collections.abc import Callable

from kclone.errors import Reason, Rejected
from kclone.maskers.declaration import utf8
from kclone.masking.choosing.ids import WHOLE_KEY, IdReader, Ids, binary_id
from kclone.masking.records.spec import MaskingSpec
from kclone.model.choices import IS_COPIED, SEPARATOR, Verdict
from kclone.model.plan import TopicPlan
from kclone.model.records import UNREADABLE_HEADERS, Batch, Part


def is_in_time(timestamp: int, topic: TopicPlan) -> bool:
    return not (topic.since and 0 <= timestamp < topic.since) and (topic.until is None or timestamp < topic.until)


class Share:
    """Decides --subset. The hash has no key, so that the choice is the same each night, with or without a secret."""

    def __init__(self, topic: TopicPlan, spec: MaskingSpec) -> None:
        self.end = (topic.subset_by or WHOLE_KEY,)
        self._threshold, self._keys = int(topic.subset / 100 * 2**64), spec.opener(Part.KEY)

    def outside(self, batch: Batch, entities: Ids) -> list[int]:
        """The indexes of the records that it leaves out."""
        outside = []
        for index, (key, value) in enumerate(zip(batch.keys, batch.values, strict=True)):
            if texts := entities.get(index):
                entity = utf8(SEPARATOR.join(texts))
                if key and len(entity) >= 2 * len(key) and texts[0] == binary_id(key):
                    with contextlib.suppress(Rejected):  # the copy rejects such a record, if it gets that far
                        entity = self._keys.body(self._keys.split(key)[0], batch.headers[index])
            elif value is None:
                continue  # a tombstone that does not say whose it is deletes nothing if its record was left out
            else:
                entity = f"{batch.partitions[index]}:{batch.offsets[index]}".encode()
            digest = hashlib.blake2b(entity, digest_size=8, person=b"kclone subset").digest()
            if int.from_bytes(digest) >= self._threshold:
                outside.append(index)
        return outside


class RecordFilter:
    """Says which of a topic's records are copied. If the first pass has chosen them, it has the `verdicts`."""

    def __init__(self, topic: TopicPlan, spec: MaskingSpec, verdicts: Callable[[Batch], list[int]] | None) -> None:
        self._topic, self._verdicts, self._share = topic, verdicts, Share(topic, spec)
        self._ids = IdReader(spec, [self._share.end]) if topic.subset < 100 and not verdicts else None
        self.entities = 0  # how many of the wanted records were the last of their key

    def judge(self, batch: Batch) -> tuple[Batch, dict[int, Rejected]]:
        """The wanted records, and by index those for which it cannot be decided."""
        if self._verdicts:
            verdicts = self._verdicts(batch)
            self.entities += verdicts.count(Verdict.LATEST)
            unsure = (
                [n for n, it in enumerate(verdicts) if it == Verdict.UNDECIDED] if Verdict.UNDECIDED in verdicts else []
            )
            return batch.only([*map(IS_COPIED.__getitem__, verdicts)]), dict.fromkeys(
                unsure, Rejected(Reason.UNDECIDED)
            )
        left_out, undecided = set[int](), {}
        if self._topic.since or self._topic.until is not None:
            left_out = {n for n, time in enumerate(batch.timestamps) if not is_in_time(time, self._topic)}
        if self._ids:
            (entities,), (unreadable,), _ = self._ids.read(batch)
            unreadable |= {
                n: Rejected(Reason.BAD_HEADER) for n, it in enumerate(batch.headers) if it is UNREADABLE_HEADERS
            }
            undecided = {index: why for index, why in sorted(unreadable.items()) if index not in left_out}
            left_out.update(undecided, self._share.outside(batch, entities))
        return batch.without(left_out) if left_out else batch, undecided
