"""For --groups: finds the records at which consumer groups had stopped on the source."""

from collections import defaultdict
from collections.abc import Iterator

from kclone.model.plan import GroupOffsets
from kclone.model.records import Batch


class GroupMarks:
    def __init__(self, groups: GroupOffsets) -> None:
        self._waiting: dict[int, list[tuple[int, str]]] = defaultdict(list)  # by partition, the lowest offset last
        for name, offsets in groups.items():
            for partition, offset in offsets.items():
                self._waiting[partition].append((offset, name))
        for waiting in self._waiting.values():
            waiting.sort(reverse=True)

    def split(self, batch: Batch) -> Iterator[tuple[Batch, int, list[str]]]:
        """Each piece comes with the next record's partition, and the groups for which that is the first one left."""
        start = 0
        lasts = dict(zip(batch.partitions, batch.offsets, strict=True)) if self._waiting else {}
        if any(self._is_due(*last) for last in lasts.items()):
            for index, (partition, offset) in enumerate(zip(batch.partitions, batch.offsets, strict=True)):
                groups = []
                while self._is_due(partition, offset):
                    groups.append(self._waiting[partition].pop()[1])
                if groups:
                    yield batch.between(start, index), partition, groups
                    start = index
        yield batch.between(start, len(batch)) if start else batch, 0, []

    def _is_due(self, partition: int, offset: int) -> bool:
        waiting = self._waiting.get(partition)
        return bool(waiting and waiting[-1][0] <= offset)
