"""What has been learnt of a job's originals, and what has been found in its other values."""

import functools
import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from kclone.maskers.declaration import hmac_sha256
from kclone.maskers.detectors import detected_spans
from kclone.masking.formats.inference import names_on_path, printable_path
from kclone.masking.guard import scanner
from kclone.masking.guard.patterns import VERSION, patterns_in
from kclone.masking.guard.scanner import LEARN, SEARCH, Sightings
from kclone.masking.guard.spots import EXPOSED, FLAG_BITS, FREE_TEXT, Spots
from kclone.masking.guard.tally import Found, Tally
from kclone.masking.guard.unwrap import Form, texts_in
from kclone.masking.guard.verdicts import Judge, Sighted, commonness_limit
from kclone.masking.kernel.engine import engine
from kclone.masking.pii.values import is_personal_key
from kclone.masking.rules.leaves import TOP_NAMES
from kclone.masking.rules.paths import quote_name
from kclone.model.guard import KnownOrigin, Learnt, Where

FieldNames = Mapping[str, Collection[str]]  # by topic, those that a schema, a rule or the sample has
Printable = Callable[[Where], Where]  # hides the names in a path that are data

_MOST_SHAPES = 5000


def guard_key(secret: bytes, run_id: str) -> bytes:
    return hmac_sha256(secret)(b"\xfdguard " + run_id.encode())


class Guard:
    """It learns, is sealed, and is then searched. With `learnt`, it goes on from another process's sealed file.

    It holds some values in memory. Its file has only hashes under the `key`, which is never stored.
    """

    def __init__(self, key: bytes, path: Path, learnt: Learnt | None = None) -> None:
        self._key, self._path, self._learnt = key[:16], path, learnt
        self.is_native = learnt.is_native if learnt else engine() == "native"
        self.spots = Spots((item.topic, item.path) for item in (learnt.origins if learnt else ()))
        self.tally = Tally(self.spots)
        self.originals = 0  # how many are searched for
        self._different: dict[int, int] = {}
        self._common_origins: set[int] = set()
        self._partly_kept: list[Where] = []
        self._harmless = frozenset(learnt.harmless if learnt else ())
        self._hidden_names = frozenset(learnt.hidden_names if learnt else ())
        self._digest = functools.lru_cache(10_000)(self._keyed)
        if learnt:
            self._different = {number: item.different for number, item in enumerate(learnt.origins, 1)}
            self._common_origins = {number for number, item in enumerate(learnt.origins, 1) if item.is_common}
            self.tally.shapes.update({(self.spots.spot(it[:2]), it[2]): it[3] for it in learnt.shapes})
        else:
            path.unlink(missing_ok=True)
            path.touch(0o600)
        self.scanner: Any = _scanner_class(self.is_native)(self._key, path, bool(learnt))

    def close(self) -> None:
        self.scanner.close()
        self._path.with_suffix(".spill").unlink(missing_ok=True)  # the kernel's, if it was never sealed

    def _keyed(self, text: str) -> str:
        return hashlib.blake2s(text.encode(errors="replace"), key=self._key, digest_size=10).hexdigest()

    def collect(self) -> None:
        """Call it after each batch."""
        sightings = Sightings(*self.scanner.take())
        for flagged, text in sightings.free_texts:
            spans = detected_spans(text, self.spots.origins[flagged >> FLAG_BITS].finds)
            if parts := [(flagged & ~FREE_TEXT, text[start:end].encode()) for start, end in spans]:
                self.scanner.scan(LEARN, (0, 0), parts, [])
        if sightings.free_texts:
            self.scanner.take()
        if self._harmless:
            sightings.hits[:] = (hit for hit in sightings.hits if self._digest(hit[3]) not in self._harmless)
        self.tally.add(sightings)

    def seal(self) -> None:
        spread = self.scanner.spread()
        limits = {number: commonness_limit(self.spots.origins[number], *counts) for number, counts in spread.items()}
        # A name is learnt in two orders.
        self._different = {n: different // (1 + self.spots.origins[n].is_name) for n, (different, _) in spread.items()}
        self._common_origins = {number for number, limit in limits.items() if not limit}
        self.originals = self.scanner.seal(limits)

    def search_kept(self) -> set[str]:
        """Searches the values that are in memory. Gives the topics that need a full search to tell their vocabulary."""
        unsure = set()
        for spot in sorted(self.tally.seen):
            is_complete = self.scanner.search_kept(spot)
            self.collect()
            if is_complete:
                continue
            self._partly_kept.append(self.spots.places[spot])
            if any(it.isalpha() and found.searched.count for it, found in self.tally.found.get(spot, {}).items()):
                unsure.add(self.spots.places[spot][0])
        return unsure

    def origins_in(self, text: str) -> set[Where]:
        """The masked fields whose originals it holds."""
        self.collect()
        self.scanner.scan(SEARCH, (0, 0), [], [(EXPOSED, text.encode(errors="replace"), False)])
        return {self.spots.origins[hit[2]].where for hit in Sightings(*self.scanner.take()).hits}

    def _is_harmless(self, letters: str, found: Found) -> bool:
        """A record's own original may be a common value."""
        if found.searched.count or found.is_detected:
            return False
        return found.origins <= self._common_origins if self._learnt else not self.scanner.origins_of(letters)

    @property
    def _judge(self) -> Judge:
        return Judge(self.tally, self.spots, self._different, self._is_harmless)

    def vocabulary(self) -> set[str]:
        """A worker sees too few records to tell, so it goes by what was learnt."""
        return set() if self._learnt else self._judge.vocabulary()

    def leaks(self, in_copies: bool = False) -> dict[Where, Sighted]:
        return {self.spots.places[spot]: it for spot, it in self._judge.leaks(self.vocabulary(), in_copies).items()}

    def patterns(self) -> dict[Where, Sighted]:
        return {self.spots.places[spot]: it for spot, it in self._judge.patterns().items()}

    def seen(self) -> frozenset[Where]:
        """The fields and the schemas that some record has."""
        return frozenset(self.spots.places[spot] for spot in self.tally.seen)

    def printable(self, declared: FieldNames) -> Printable:
        return functools.cache(lambda it: (it[0], printable_path(it[1], declared.get(it[0], ()), self._is_data)))

    def _is_data(self, name: str) -> bool:
        is_masked = self._was_masked(name) or self._digest(name) in self._hidden_names
        return is_masked or self._holds_data(name) or is_personal_key(name)

    def _holds_data(self, name: str) -> bool:
        texts = texts_in(name.encode(errors="replace"), Form.UNPARSED)
        return bool(self.origins_in(name)) or any(patterns_in(*text) for text in texts)

    def names_with_data(self, topic: str, paths: Collection[str]) -> dict[str, str]:
        """Preflight takes the name of a header or a property for a field's, unless it can see at once that it is data.

        Of those paths, this gives each start that ends in a name with a hit, and that start with * for the name.
        """
        places = (self.spots.places[spot] for spot in {*self.tally.found, *(it[0] for it in self.tally.patterns)})
        of_names = (path for its, path in places if its == topic and path.endswith(".@key"))
        owners = ["" if path == TOP_NAMES else path.removesuffix("@key") for path in of_names]
        inside = {
            (owner, names_on_path(path.removeprefix(owner))[0])
            for owner in owners
            for path in paths
            if path.startswith(owner) and path != owner
        }
        return {owner + quote_name(name): f"{owner}*" for owner, name in inside if self._holds_data(name)}

    def _was_masked(self, name: str) -> bool:
        return bool(self.scanner.was_masked(name.encode(errors="replace")))

    def learnt(self, is_complete: bool, settled: Iterable[tuple[str, str, str]], declared: FieldNames) -> Learnt:
        """For the workers."""
        vocabulary, sighted = self.vocabulary(), self._judge.patterns()
        every = (item for here in self.tally.found.values() for item in here.items())
        common = {letters for letters, found in every if self._is_harmless(letters, found)}
        names = {name for _, path in self.spots.places for name in names_on_path(path)}
        versions = [spot for spot, _, shape in self.tally.patterns if shape == VERSION and spot not in sighted]
        shapes = [*self._lookalikes().most_common(_MOST_SHAPES), *(((spot, VERSION), 1) for spot in versions)]
        printable = self.printable(declared)

        def named(places: Iterable[Where]) -> list[str]:
            return sorted({":".join(printable(where)) for where in list(places)})

        return Learnt(
            path=str(self._path),
            is_native=self.is_native,
            is_complete=is_complete,
            records=self.tally.records.total() if is_complete else 0,
            originals=self.originals,
            vocabulary=len(vocabulary),
            vocabulary_in=named(
                self.spots.places[it] for it, here in self.tally.found.items() if vocabulary & here.keys()
            ),
            partly_searched=named(self._partly_kept),
            origins=[
                KnownOrigin(*origin.where, self._different.get(number, 0), number in self._common_origins)
                for number, origin in enumerate(self.spots.origins)
                if number
            ],
            harmless=list(map(self._keyed, vocabulary | common)),
            hidden_names=[self._keyed(name) for name in names if self._was_masked(name)],
            shapes=[(*self.spots.places[spot], shape, count) for (spot, shape), count in shapes],
            settled=list(settled),
            field_names={topic: sorted(names) for topic, names in declared.items()},
        )

    def for_writing(self, declared: FieldNames) -> tuple["Guard", Learnt]:
        """Once it is sealed: a guard as a worker has it, and what that has been told."""
        learnt = self.learnt(False, (), declared)
        return Guard(self._key, self._path, learnt), learnt

    def _lookalikes(self) -> Counter[tuple[int, str]]:
        """By spot and shape, the numbers that no detector took."""
        taken: Counter[tuple[int, str]] = Counter()
        for (spot, _, shape), counted in self.tally.patterns.items():
            taken[spot, shape] += counted.count
        return self.tally.shapes - taken


def _scanner_class(is_native: bool) -> Any:
    if not is_native:
        return scanner.Scanner
    from kclone.masking.kernel import _native  # it loads only where the kernel was built

    return _native.Scanner
