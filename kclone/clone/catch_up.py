"""Follows a compacted source topic past the end offsets that preflight took.

If a key is updated during the run, the cleaner may remove its old record before that is read. The new record is
past the end, so the key would be missing from the copy.
"""

import time
from dataclasses import replace

from kclone.clone.task import split
from kclone.errors import KcloneError
from kclone.model.interfaces import Source
from kclone.model.ranges import as_entries
from kclone.model.state import State

_MOST_PASSES = 20
# Transaction markers are gaps too, so a busy topic may never have a pass without one. A short pass is the last:
# to lose a key, the key would have to be updated twice, its segment closed, and the cleaner done, within that time.
_SHORT_SECONDS = 10
_SLOWEST_RATE = 1000


class CatchUp:
    def __init__(self, state: State, source: Source, workers: int, max_rate: int | None) -> None:
        self._state, self._source, self._workers = state, source, workers
        self._gaps: dict[str, int] = {}
        self._passes, self._started, self._offsets = 0, 0.0, 0
        # Starting the workers may itself take long, so a pass over few offsets counts as short too.
        self._few_offsets = _SHORT_SECONDS * min(max_rate or _SLOWEST_RATE, _SLOWEST_RATE)

    def add_work(self) -> bool:
        """Call it when all is copied. True if it has moved some ends, and given the state's tasks the new records."""
        if self._passes and (time.monotonic() - self._started < _SHORT_SECONDS or self._offsets < self._few_offsets):
            return False
        state, longer, added = self._state, list(self._state.planned), []
        self._passes, self._started = self._passes + 1, time.monotonic()
        for index, (planned, copied) in enumerate(zip(state.planned, state.copied, strict=True)):
            gaps = planned.offsets - copied.read
            if not planned.follows_compaction or gaps == self._gaps.get(planned.source, 0):
                continue  # every offset had its record, so the cleaner took none
            self._gaps[planned.source], spans = gaps, planned.spans
            ends = {n: max(spans[n][1], end) for n, (_, end) in self._source.bounds(planned.source, spans).items()}
            longer[index] = replace(planned, ranges=as_entries({n: (spans[n][0], end) for n, end in ends.items()}))
            added.append(replace(planned, ranges=as_entries({n: (spans[n][1], end) for n, end in ends.items()})))
        self._offsets = sum(topic.offsets for topic in added)
        if not self._offsets:
            return False
        if self._passes > _MOST_PASSES:
            what = "a compacted source topic grows as fast as it is copied, so keys may be missing from the copy"
            raise KcloneError(what, "Resume with more --workers, or with a higher --max-rate.")
        tasks = split(added, self._workers)
        state.planned, state.units[: len(tasks)] = longer, tasks
        return True
