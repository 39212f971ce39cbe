"""`restore --speed`: hands out a snapshot's records as they fall due."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

from kclone.model.interfaces import Replayable
from kclone.model.options import WriteOptions
from kclone.model.ranges import OffsetRange, Ranges
from kclone.model.records import Batch, StoredRecord

_MOST_AT_ONCE = 500
_TICK_SECONDS, _LONGEST_SLEEP = 0.005, 0.1  # it wakes that often for checkpoints and signals
_MOST_LAG = 0.5  # of a new timestamp behind the clock, where the replay cannot keep its pace


class TopicPosition:
    """How far one topic's records have been handed out."""

    def __init__(self, ranges: Ranges) -> None:
        self.positions = {partition: start for partition, (start, _) in ranges.items()}
        self.epochs: dict[int, int] = {}
        self.lost: list[OffsetRange] = []
        self.is_finished = False  # as long as any topic has records left


class Replay:
    """Its clock starts at the first record that is left, so a resumed replay goes on at once."""

    def __init__(self, source: Replayable, work: Mapping[str, Ranges], writing: WriteOptions, most: int | None) -> None:
        self._source, self._work, self._restamps = source, work, writing.from_now
        self._speed = math.inf if writing.speed.lower() == "max" else float(writing.speed.lower().removesuffix("x"))
        self._most, self._latest_stamp = min(_MOST_AT_ONCE, most or _MOST_AT_ONCE), 0
        self._newest = source.newest(work)
        self._ends_at: float | None = None
        self._epoch = time.time() - time.monotonic()
        self.topics = {topic: TopicPosition(ranges) for topic, ranges in work.items()}

    def seconds_left(self) -> float | None:
        return None if self._ends_at is None else max(0.0, self._ends_at - time.monotonic())

    def __iter__(self) -> Iterator[tuple[str, Batch]]:
        ready: list[tuple[str, StoredRecord]] = []
        for due, topic, stored in self._on_the_clock():
            if ready and (len(ready) >= self._most or due > time.monotonic()):
                yield from self._by_topic(ready)
                ready = []
            while (wait := due - time.monotonic()) > 0:
                time.sleep(min(max(wait, _TICK_SECONDS), _LONGEST_SLEEP))
                if wait > _LONGEST_SLEEP:
                    yield topic, Batch.of(())
            ready.append((topic, stored._replace(timestamp=self._stamp(due)) if self._restamps else stored))
        yield from self._by_topic(ready)
        for topic, ranges in self._work.items():
            self.topics[topic].positions.update((partition, end) for partition, (_, end) in ranges.items())

    def _on_the_clock(self) -> Iterator[tuple[float, str, StoredRecord]]:
        """Each record, after the time at which it is due here."""
        records = self._source.in_order_of_time(self._work)
        for first, topic, stored in records:
            if first > 0 and self._speed < math.inf:
                break
            yield time.monotonic(), topic, stored
        else:
            return
        started, per_second = time.monotonic(), 1000 * self._speed
        self._ends_at = started + (self._newest - first) / per_second
        for due, its_topic, its in itertools.chain([(first, topic, stored)], records):
            yield started + (due - first) / per_second, its_topic, its

    def _stamp(self, due: float) -> int:
        """The time at which it is due, so that the gaps between records stay exact."""
        sent = max(due, time.monotonic() - _MOST_LAG)
        self._latest_stamp = max(self._latest_stamp, round((self._epoch + sent) * 1000))
        return self._latest_stamp

    def _by_topic(self, records: list[tuple[str, StoredRecord]]) -> Iterator[tuple[str, Batch]]:
        by_topic = defaultdict(list)
        for topic, stored in records:
            by_topic[topic].append(stored)
        for topic, its in by_topic.items():
            self.topics[topic].positions.update((stored.partition, stored.offset + 1) for stored in its)
            yield topic, Batch.of(its)
