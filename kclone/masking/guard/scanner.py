"""Learns a record's originals and searches its other values. It reports what it sees, and judges nothing.

The kernel has a twin, `native/src/guard/scanner.rs`, with the same methods and the same numbers.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kclone.maskers.detectors import is_detected_whole
from kclone.masking.guard.letters import SHORTEST, Letters, is_distinctive
from kclone.masking.guard.patterns import shapes_in, without_uuids
from kclone.masking.guard.spots import EXPOSED, FLAG_BITS, FREE_TEXT, NAME, UNPARSED, WATCHED
from kclone.masking.guard.store import Store
from kclone.masking.guard.unwrap import Form, texts_in

# What to do with a record.
LEARN = 1  # fingerprint its distinctive originals
OWN = 2  # look for its own originals in its other values
PATTERNS = 4  # look at those with the detectors
KEEP = 8  # keep them in memory while there is room, to be searched once all originals are known
SEARCH = 16  # look in them for every original

_START = 4  # a shorter token is found only as a whole value
_FIRST_VALUES = 20
_MOST_NAMES = 200_000
_KEPT_BYTES, _KEPT_BYTES_EACH, _KEPT_OVERHEAD = 48 << 20, 8 << 20, 200
_LONGEST_BY_CHANCE = 13  # digits
_LONGEST_CACHED = 200

RecordAt = tuple[int, int]  # a partition and an offset


class Hit(NamedTuple):
    at: RecordAt
    spot: int
    origin: int
    letters: str
    is_detected: bool
    is_whole: bool  # the value has no other letters
    is_own: bool  # found by OWN, and not by SEARCH
    text: str  # that it stands in, if it is a number that chance could meet
    records: int
    last: RecordAt  # of those records


class Sightings(NamedTuple):
    hits: list[Hit]
    # A short original of the same record, or as a control one of the record before: spot, origin, letters, control.
    echoes: list[tuple[RecordAt, int, int, str, bool]]
    suspects: list[tuple[RecordAt, int, str, int]]  # a spot, a text that the detectors must see, and its Form
    free_texts: list[tuple[int, str]]  # a flagged origin, and a text whose detected parts are its originals
    firsts: list[tuple[RecordAt, int]]  # the first few records that have a value at each spot
    shapes: list[tuple[int, str, int]]  # a spot, the shape of a number, and how many such it has
    counts: list[tuple[int, int]]  # an origin, and how many values it has


class _Token(NamedTuple):
    letters: str
    origin: int
    is_distinctive: bool = False
    is_detected: bool = False
    is_control: bool = False


@dataclass
class _Spot:
    seen: int = 0
    kept: dict[bytes, tuple[int, bool, RecordAt]] = field(default_factory=dict)  # its flags, whether bytes, and where
    counts: Counter[bytes] = field(default_factory=Counter)
    lasts: dict[bytes, RecordAt] = field(default_factory=dict)
    kept_bytes: int = 0
    is_full: bool = False


class Scanner:
    def __init__(self, key: bytes, path: Path, is_sealed: bool) -> None:
        self._store = Store(key, path, is_sealed)
        self._spots: dict[int, _Spot] = defaultdict(_Spot)
        self._names: set[int] = set()
        self._own: dict[str, dict[tuple[str, int], _Token]] = {}  # by their first letters
        self._short: list[_Token] = []
        self._kept_bytes = 0
        # Many short values recur.
        self._texts_of_short = functools.lru_cache(10_000)(lambda value, form: list(_texts(value, form)))
        self._found_in_short = functools.lru_cache(10_000)(lambda *text: list(self._store.search(*text)))
        self._begin()

    def _begin(self) -> None:
        self._sightings = Sightings([], [], [], [], [], [], [])
        self._shapes, self._counts = Counter[tuple[int, str]](), Counter[int]()

    def take(self) -> Sightings:
        """What it has seen since the last call."""
        shapes = [(*place, count) for place, count in self._shapes.items()]
        sightings = self._sightings._replace(shapes=shapes, counts=list(self._counts.items()))
        self._begin()
        return sightings

    def scan(
        self, look: int, at: RecordAt, originals: list[tuple[int, bytes]], values: list[tuple[int, bytes, bool]]
    ) -> None:
        """One record. Each original comes with its flagged origin. Each value has its spot, and whether it is bytes."""
        if look & (LEARN | OWN):
            self._take_originals(look, originals)
        for flagged, value, is_bytes in values:
            if look & KEEP:
                self._keep(at, flagged, value, is_bytes)
            if flagged & EXPOSED:
                self._search(look, at, flagged, value, is_bytes, (1, at))

    def _take_originals(self, look: int, originals: list[tuple[int, bytes]]) -> None:
        tokens = []
        for flagged, value in originals:
            origin, text = flagged >> FLAG_BITS, value.decode(errors="replace")
            self._counts[origin] += 1
            if flagged & FREE_TEXT:
                if look & LEARN:
                    self._sightings.free_texts.append((flagged, text))
                continue
            if len(self._names) < _MOST_NAMES:
                self._names.add(hash(value))
            letters, is_detected = Letters(text), SHORTEST <= len(text) < 300 and is_detected_whole(text)
            token = _Token(letters.as_original, origin, is_distinctive(text, letters, is_detected), is_detected)
            is_international = is_detected and text.startswith("+")
            others = letters.other_forms(bool(flagged & NAME), is_international) if token.is_distinctive else []
            forms = [token, *(token._replace(letters=form) for form in others)]
            for form in forms if token.is_distinctive and look & LEARN else ():
                self._store.add(form.letters, origin, is_detected)
            if look & OWN and token.letters:
                words = letters.words[:8] if flagged & NAME and len(letters.words) > 1 else []
                tokens += [*forms, *(_Token(word, origin) for word in words if len(word) >= _START)]
        controls = [token._replace(is_control=True) for token in self._short]
        self._short, self._own = [token for token in tokens if not token.is_distinctive], {}
        for token in (*controls, *tokens):
            self._own.setdefault(token.letters[:_START], {})[token[:2]] = token

    def _keep(self, at: RecordAt, flagged: int, value: bytes, is_bytes: bool) -> None:
        spot, size = self._spots[flagged >> FLAG_BITS], len(value) + _KEPT_OVERHEAD
        if spot.seen < _FIRST_VALUES:
            spot.seen += 1
            self._sightings.firsts.append((at, flagged >> FLAG_BITS))
        if not flagged & EXPOSED or len(value) < SHORTEST or spot.is_full:
            return
        if value not in spot.kept:
            if spot.kept_bytes + size > _KEPT_BYTES_EACH or self._kept_bytes + size > _KEPT_BYTES:
                spot.is_full = True
                return
            spot.kept[value] = flagged, is_bytes, at
            spot.kept_bytes += size
            self._kept_bytes += size
        spot.counts[value] += 1
        spot.lasts[value] = at

    def _search(
        self, look: int, at: RecordAt, flagged: int, value: bytes, is_bytes: bool, seen: tuple[int, RecordAt]
    ) -> None:
        """`seen` says how many records have the value, and which is the last."""
        spot, sightings, is_short = flagged >> FLAG_BITS, self._sightings, len(value) < _LONGEST_CACHED
        outermost = Form.UNPARSED if is_bytes or (flagged & UNPARSED and b"@" in value) else Form.TEXT
        hits: dict[object, Hit] = {}  # another layer of the value may have it too
        echoes: dict[tuple[RecordAt, int, int, str, bool], None] = {}
        for text, form, letters, plain, shapes in (self._texts_of_short if is_short else _texts)(value, outermost):
            anywhere = form != Form.TEXT
            if look & PATTERNS and (len(text) >= SHORTEST or form == Form.TOO_DEEP):
                for shape in shapes:
                    self._shapes[spot, shape] += 1
                if flagged & WATCHED:
                    sightings.suspects.append((at, spot, plain, form))
            found = []
            for token in self._own_in(letters, anywhere) if look & OWN and self._own else ():
                if token.is_distinctive:
                    found.append((token.letters, token.origin, token.is_detected, True))
                else:
                    echoes[at, spot, token.origin, token.letters, token.is_control] = None
            if look & SEARCH:
                others = (self._found_in_short if is_short else self._store.search)(letters, anywhere)
                found += ((original, origin, is_detected, False) for original, origin, is_detected in others)
            for original, origin, is_detected, is_own in found:
                around = text if len(original) <= _LONGEST_BY_CHANCE and original.isdigit() and not is_own else ""
                hit = Hit(at, spot, origin, original, is_detected, original == letters.text, is_own, around, *seen)
                hits.setdefault((origin, original, is_own), hit)
        sightings.hits.extend(hits.values())
        sightings.echoes.extend(echoes)

    def _own_in(self, letters: Letters, anywhere: bool) -> Iterator[_Token]:
        text = letters.text
        for at in letters.starts(anywhere):
            if (alike := self._own.get(text[at : at + _START])) and (at == 0 or at + _START <= len(text)):
                for token in alike.values():
                    size = len(token.letters)
                    is_word = at in letters.edges and letters.may_end(at + size, size)
                    if (is_word or (anywhere and token.is_distinctive)) and text.startswith(token.letters, at):
                        yield token

    def spread(self) -> dict[int, tuple[int, int]]:
        """Once all is learnt. By origin, how many different originals it has, and how many in all."""
        return self._store.spread()

    def seal(self, limits: Mapping[int, int]) -> int:
        """An original that came more often than its origin's limit is common, and goes. Gives how many are left."""
        return self._store.seal(limits)

    def search_kept(self, spot: int) -> bool:
        """Searches the values that were kept of one spot, and forgets them. True if those were all that it had."""
        held = self._spots.pop(spot, _Spot())
        for value, (flagged, is_bytes, at) in held.kept.items():
            self._search(SEARCH, at, flagged, value, is_bytes, (held.counts[value], held.lasts[value]))
        return not held.is_full

    def origins_of(self, letters: str) -> list[int]:
        """Of an original with exactly these letters."""
        return [origin for _, origin, _ in self._store.look_up(letters)]

    def was_masked(self, name: bytes) -> bool:
        """For a text that could pass for a field's name."""
        return hash(name) in self._names

    def close(self) -> None:
        self._store.close()


def _texts(value: bytes, outermost: Form) -> Iterator[tuple[str, Form, Letters, str, list[str]]]:
    for text, form in texts_in(value, outermost):
        yield text, form, Letters(text), (plain := without_uuids(text)), list(shapes_in(plain))
