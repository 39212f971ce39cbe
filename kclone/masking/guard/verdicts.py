"""Tells a leak from a coincidence. "What counts as a hit" in docs/guard.md explains each of these rules."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from kclone.maskers.detectors import NAMES_A_VERSION
from kclone.maskers.finders.words import any_of
from kclone.masking.guard.patterns import VERSION
from kclone.masking.guard.scanner import RecordAt
from kclone.masking.guard.spots import Origin, Spots
from kclone.masking.guard.tally import MORE, Counted, Echo, Found, Tally

_SEVERAL = 5
_FEW_VALUES = 1000
_NO_RUN_OF_LUCK = 12  # a fair coin falls the same way so often once in 4,096 tries
_UNEVENNESS = 30  # real numbers crowd into a part of their range, so they meet more often than random ones
# What systems put in place of a name, such as "Guest Customer". A name's letters come with no spaces.
_NOBODY = any_of("""guest customer client user visitor shopper member account checkout anonymous unknown unnamed deleted
removed redacted erased former default system admin administrator service bot test demo sample dummy placeholder noname
name notprovided notavailable notapplicable notspecified notset notgiven walkin cashsale online web gast kunde benutzer
unbekannt anonym invite inconnu anonyme utilisateur invitado cliente usuario desconocido anonimo""")
_PLACEHOLDER = re.compile(f"{_NOBODY}++")


def commonness_limit(origin: Origin, different: int, total: int) -> int:
    """An original that comes more often than this, as a city does, identifies nobody. With 0, none of them does.

    A name still identifies a person who comes often.
    """
    if origin.is_name:
        return total
    if total > 20 * different and (different < _FEW_VALUES or origin.is_place):
        return 0
    return max(_SEVERAL, total // 100)


@dataclass(repr=False)
class Sighted:
    """All that is wrong with one spot."""

    origins: Counter[int] = field(default_factory=Counter)
    kinds: set[str] = field(default_factory=set)
    count: int = 0
    positions: list[RecordAt] = field(default_factory=list)
    is_whole: bool = False  # some value is an original and nothing else
    is_searched: bool = False  # its positions come from a search for all originals
    may_be_vocabulary: bool = True  # more records could show that it is

    def add(self, counted: Counted) -> None:
        self.count += counted.count - len({*self.positions} & {*counted.positions})  # a record may have several hits
        self.positions = sorted({*self.positions, *counted.positions})[:10]


@dataclass(frozen=True, repr=False)
class Judge:
    tally: Tally
    spots: Spots
    different: Mapping[int, int]  # by origin, how many different originals it has
    is_harmless: Callable[[str, Found], bool]  # from the letters: whether it is known to be common, or vocabulary

    def vocabulary(self) -> set[str]:
        """The originals that the kept text of many other records has too, as a product's title has a name."""
        others: Counter[str] = Counter()
        threshold: dict[str, int] = {}
        plausible = []
        for spot, here in self.tally.found.items():
            records = self.tally.records[self.spots.places[spot][0]]
            words = {it: its for it, its in here.items() if self._may_be_word(it, its) and not its.is_burst(records)}
            if not self._repeats_a_field(words, records):
                plausible.append(words)
                for letters, found in words.items():
                    others[letters] += max(0, found.searched.count - found.own.count)
                    threshold[letters] = max(threshold.get(letters, 0), min(50, max(_SEVERAL, records // 50)))
        sure = {letters for letters, count in others.items() if count >= threshold[letters]}
        # A field that has some has rarer ones too.
        return sure | {it for words in plausible if not sure.isdisjoint(words) for it in words if others[it] >= 3}

    def _may_be_word(self, letters: str, found: Found) -> bool:
        return letters.isalpha() and not found.is_detected and bool(found.searched.count)

    def _repeats_a_field(self, words: Mapping[str, Found], records: int) -> bool:
        by_origin = Counter(found.first_origin for found in words.values())
        is_its_value = len(words) >= 3 and 2 * sum(found.whole for found in words.values()) >= records
        return is_its_value or any(5 * count > self.different.get(origin, 0) for origin, count in by_origin.items())

    def leaks(self, vocabulary: set[str], in_copies: bool) -> dict[int, Sighted]:
        """By spot. With `in_copies`, the search for all originals was on the target, so its offsets differ."""
        sighted: dict[int, Sighted] = defaultdict(Sighted)
        for spot, here in self.tally.found.items():
            real = list(self._real(spot, {it: found for it, found in here.items() if it not in vocabulary}))
            is_searched = in_copies and any(found.searched.count for _, found in real)
            for letters, found in real:
                its = sighted[spot]
                its.add(found.searched if is_searched or found.searched.count > found.own.count else found.own)
                its.is_searched = is_searched
                its.origins.update(found.origins)
                its.is_whole |= bool(found.whole)
                its.may_be_vocabulary &= self._may_be_word(letters, found)
            is_mostly_own = 2 * sum(bool(found.own.count) for _, found in real) > len(real)
            if real and (is_mostly_own or self._repeats_a_field(here, self.tally.records[self.spots.places[spot][0]])):
                sighted[spot].may_be_vocabulary = False
        leaking = set(sighted)
        for (spot, origin), echo in self.tally.echoes.items():
            if counted := self._telling(echo, origin):
                sighted[spot].origins[origin] += 1
                sighted[spot].may_be_vocabulary = False
                sighted[spot].is_whole = True
                if spot not in leaking and counted.count > sighted[spot].count:
                    sighted[spot].count, sighted[spot].positions = counted.count, counted.positions
        return sighted

    def _real(self, spot: int, here: Mapping[str, Found]) -> Iterator[tuple[str, Found]]:
        by_shape: Counter[tuple[int, str]] = Counter()
        owned: Counter[int] = Counter()
        for found in here.values():
            by_shape[found.first_origin, found.shape] += 1
            owned[found.first_origin] += found.own.count > found.searched.count / 2
        for letters, found in here.items():
            origin = self.spots.origins[found.first_origin]
            if origin.is_name and _PLACEHOLDER.fullmatch(letters):
                continue
            if found.shape and not found.own.count:
                chance = self.different.get(found.first_origin, 0) * _UNEVENNESS / 10 ** len(letters)
                expected = self.tally.shapes[spot, found.shape] * chance
                if expected >= 0.03 and by_shape[found.first_origin, found.shape] <= 2 + expected:
                    continue
            # However common an id is, a field must not keep repeating its own record's.
            is_repeated_id = origin.action and not origin.is_place and owned[found.first_origin] >= _SEVERAL
            is_seen = found.own.count or found.searched.count
            if is_seen and (letters == MORE or is_repeated_id or not self.is_harmless(letters, found)):
                yield letters, found

    def _telling(self, echo: Echo, origin: int) -> Counted | None:
        """The hits that are too many for chance, if there are such."""
        values, known = self.tally.values[origin], self.spots.origins[origin]
        if echo.every.count >= 0.9 * values and len(echo.every.values) >= _SEVERAL:
            return echo.every
        if not (known.is_name or (known.action and not known.is_place)):
            return None
        by_chance = 3 * echo.control + 4 * math.sqrt(echo.control) + _SEVERAL - 1
        # Two counters may run together for a while, so the shorter ids must be a fair share.
        for counted, least in ((echo.short, values / 10), (echo.telling, 3 * echo.control + _NO_RUN_OF_LUCK - 1)):
            if len(counted.values) >= _SEVERAL and counted.count > max(by_chance, least):
                return counted
        return None

    def patterns(self) -> dict[int, Sighted]:
        """By spot."""
        sighted: dict[int, Sighted] = defaultdict(Sighted)
        for (spot, kind, shape), counted in self.tally.patterns.items():
            if not self._is_chance(spot, kind, shape, counted):
                sighted[spot].add(counted)
                sighted[spot].kinds.add(kind)
        return sighted

    def _is_chance(self, spot: int, kind: str, shape: str, counted: Counted) -> bool:
        """One in ten long numbers passes for a card, and a version of four parts for an IP address."""
        if kind == "ip" and NAMES_A_VERSION.search(self.spots.places[spot][1].rpartition(".")[2]):
            return True
        if shape == VERSION:
            real = self.tally.patterns.get((spot, kind, ""), Counted())
            return (len(counted.values) >= _SEVERAL and real.count < counted.count) or self._has_versions(spot)
        others = self.tally.shapes[spot, shape] - counted.count if shape else 0
        return others > 0 and counted.count <= others / 5 + math.sqrt(others)

    def _has_versions(self, spot: int) -> bool:
        """As far as an earlier pass has shown."""
        return (spot, VERSION) in self.tally.shapes
