"""Follows a compacted source topic past the end offsets that preflight took.

If a key is updated during the run, the cleaner may remove its old record before that is read. The new record is
past the end, so the key would be missing from the copy.
"""

import time

from kclone.clone.task import split
from kclone.errors import KcloneError
from kclone.model.interfaces import Source
from kclone.model.ranges import count_offsets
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
        state, added = self._state, {}
        self._passes, self._started = self._passes + 1, time.monotonic()
        for planned, copied in zip(state.planned, state.copied, strict=True):
            topic, spans = planned.source, state.ranges[planned.source]
            gaps = count_offsets(spans) - copied.read
            if not planned.follows_compaction or gaps == self._gaps.get(topic, 0):
                continue  # every offset had its record, so the cleaner took none
            self._gaps[topic], bounds = gaps, self._source.bounds(topic, spans)
            added[topic] = {n: (spans[n][1], max(spans[n][1], end)) for n, (_, end) in bounds.items()}
        self._offsets = sum(map(count_offsets, added.values()))
        if not self._offsets:
            return False
        if self._passes > _MOST_PASSES:
            what = "a compacted source topic grows as fast as it is copied, so keys may be missing from the copy"
            raise KcloneError(what, "Resume with more --workers, or with a higher --max-rate.")
        for topic, spans in added.items():
            state.ranges[topic] = {n: (state.ranges[topic][n][0], end) for n, (_, end) in spans.items()}
        tasks = split(state.planned, added, self._workers)
        state.units[: len(tasks)] = tasks
        return True
