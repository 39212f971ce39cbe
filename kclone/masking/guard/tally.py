"""Adds up what the scanner sees, in bounded memory."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from kclone.masking.guard.patterns import VERSION, patterns_in, shape_around
from kclone.masking.guard.scanner import Hit, RecordAt, Sightings
from kclone.masking.guard.spots import Spots
from kclone.masking.guard.unwrap import Form
from kclone.model.guard import Where

_POSITIONS = 10
_MOST_FOUND_EACH, _MOST_FOUND = 10_000, 100_000
_MOST_SHAPES = 100_000
_SHORTEST_IN_TEXT, _SHORTEST_TELLING = 4, 6
_SHORTEST_IP = 9  # digits; a shorter one that stands without its dots is some other number
_LONGEST_CACHED = 300
_BURST_SPREAD = 4
_FORMS = list(Form)
MORE = ""  # in place of the letters of all the originals for which there was no room


@dataclass(repr=False)
class Counted:
    count: int = 0
    positions: list[RecordAt] = field(default_factory=list)
    values: set[int] = field(default_factory=set)  # the hashes of the first few different ones

    def add(self, at: RecordAt, value: str = "", count: int = 1) -> None:
        self.count += count
        if len(self.positions) < _POSITIONS and at not in self.positions:
            self.positions.append(at)
        if len(self.values) < _POSITIONS:
            self.values.add(hash(value))


@dataclass(repr=False)
class Found:
    """One original, in one spot."""

    is_detected: bool
    shape: str  # of the number that it stands in, if chance could have put it there
    origins: set[int] = field(default_factory=set)
    own: Counted = field(default_factory=Counted)  # in the records that it is an original of
    searched: Counted = field(default_factory=Counted)  # in any record
    whole: int = 0  # how often it is all of the value
    first_origin: int = 0
    ends: tuple[RecordAt, ...] = ()  # the lowest and the highest of the searched records

    def is_burst(self, records: int) -> bool:
        """Whether it crowds into a small part of that many records, as one failure and its retries do."""
        (partition, first), (other, last) = self.ends
        return partition == other and last - first < min(_BURST_SPREAD * self.searched.count, records / 2)


@dataclass(repr=False)
class Echo:
    """How often a spot repeats a short value of a masked field of the same record."""

    every: Counted = field(default_factory=Counted)
    short: Counted = field(default_factory=Counted)  # those of four characters or more
    telling: Counted = field(default_factory=Counted)  # names, and those of six or more
    control: int = 0  # how often it has that of the record before


class Tally:
    def __init__(self, spots: Spots) -> None:
        self._spots = spots
        self.found: dict[int, dict[str, Found]] = defaultdict(dict)  # by spot and letters
        self.echoes: dict[tuple[int, int], Echo] = defaultdict(Echo)  # by spot and origin
        self.patterns: dict[tuple[int, str, str], Counted] = defaultdict(Counted)  # by spot, kind and shape
        self.shapes: Counter[tuple[int, str]] = Counter()
        self.values: Counter[int] = Counter()  # by origin
        self.firsts: list[tuple[RecordAt, int]] = []  # the first few records that have a value at each spot
        self.seen: set[int] = set()  # those spots
        self.records: Counter[str] = Counter()  # by topic
        self._found_count = 0
        self._ignored: set[int] = set()
        self._patterns_in_short = functools.lru_cache(20_000)(patterns_in)

    def add(self, sightings: Sightings) -> None:
        for hit in sightings.hits:
            if hit[1] not in self._ignored:
                self._add_hit(hit)
        for at, spot, origin, letters, is_control in sightings.echoes:
            self._add_echo(at, self.echoes[spot, origin], origin, letters, is_control)
        for at, spot, text, form in sightings.suspects:
            find = self._patterns_in_short if len(text) < _LONGEST_CACHED else patterns_in
            for kind, shape in find(text, _FORMS[form]):
                self.patterns[spot, kind, shape].add(at, text if shape == VERSION else "")
        self.firsts += sightings.firsts
        self.seen.update(spot for _, spot in sightings.firsts)
        for spot, shape, count in sightings.shapes:
            if len(self.shapes) < _MOST_SHAPES or (spot, shape) in self.shapes:
                self.shapes[spot, shape] += count
        for origin, count in sightings.counts:
            self.values[origin] += count

    def _add_hit(self, hit: Hit) -> None:
        at, spot, origin, letters, is_detected, is_whole, is_own, text, count, last = hit
        if spot in self._spots.partly_masked and self._spots.origins[origin].where == self._spots.places[spot]:
            return  # the comparison finds a value that stayed as it was
        here = self.found[spot]
        if not (found := here.get(letters)):
            shape = shape_around(letters, text) if text else ""
            if is_detected and len(letters) < _SHORTEST_IP and letters.isdigit() and (is_own or shape.isdigit()):
                return
            if len(here) >= _MOST_FOUND_EACH or self._found_count >= _MOST_FOUND:
                if is_own:  # it may be a common value, and if not, the search of all records finds it
                    return
                letters, shape = MORE, ""
            found = here.setdefault(letters, Found(is_detected, shape, first_origin=origin))
            self._found_count += 1
        found.origins.add(origin)
        if origin == found.first_origin or letters == MORE:  # several fields may have had that value
            (found.own if is_own else found.searched).add(at, count=count)
            if not is_own:
                found.whole += count * is_whole
                found.ends = min(at, last, *found.ends), max(at, last, *found.ends)

    def _add_echo(self, at: RecordAt, echo: Echo, origin: int, letters: str, is_control: bool) -> None:
        if is_control:
            echo.control += len(letters) >= _SHORTEST_IN_TEXT
            return
        echo.every.add(at, letters)
        if len(letters) >= _SHORTEST_IN_TEXT:
            echo.short.add(at, letters)
            if len(letters) >= _SHORTEST_TELLING or self._spots.origins[origin].is_name:
                echo.telling.add(at, letters)

    def ignore(self, is_accepted: Callable[[Where], bool]) -> None:
        """Counts no more originals in those spots."""
        for spot in [spot for spot in self.found if is_accepted(self._spots.places[spot])]:
            self._found_count -= len(self.found.pop(spot))
            self._ignored.add(spot)

    def forget_searches(self, topic: str) -> None:
        """Before that topic is searched anew."""
        for spot, here in self.found.items():
            for found in here.values() if self._spots.places[spot][0] == topic else ():
                found.searched, found.whole, found.ends = Counted(), 0, ()
