"""The costly part of verify: decodes batches of records, and gives back only hashes and paths."""

import functools
import marshal
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kclone.audit.fingerprints import expectation, identity, leaf_hash
from kclone.errors import Rejected
from kclone.io.servers import ReadableSides
from kclone.masking.pii.leaks import is_exposed
from kclone.masking.pii.originals import Originals, keyed_hash
from kclone.masking.pii.sieve import Sieve
from kclone.masking.pii.unmasked import is_watched, notes_on
from kclone.masking.records.decoding import Decoded, RecordDecoder
from kclone.masking.records.spec import MaskingSpec, spec_for
from kclone.masking.rules.leaves import Leaf, Outcome, Untouched
from kclone.model.findings import RecordOffset
from kclone.model.layout import Layout
from kclone.model.options import MaskingOptions
from kclone.model.records import Batch, Part

_SHORT = 100
_MOST_HARMLESS = 50_000
_CHANGEABLE = (Outcome.CONDITION_FALSE, Outcome.REPLACED)


class CopiedAs(NamedTuple):
    """What it takes to decode a topic and its copy."""

    target: str
    layout: Layout | None
    schema_ids: Mapping[Part, Mapping[int, int]]


@dataclass(repr=False)
class ExaminedOriginals:
    fingerprints: list[tuple[int, bytes] | None] = field(default_factory=list)  # identity and expectation
    originals: Originals = field(default_factory=Originals)
    masked_texts: set[int] = field(default_factory=set)  # the hashes of short masked values


@dataclass(repr=False)
class ExaminedCopies:
    # Each record's identity, whether it decodes, and by hash the leaves that masking could have changed. Each of those
    # has its path, and whether it is a made-up value that another record may have as its real one.
    fingerprints: list[tuple[int, bool, dict[int, tuple[str, bool]]]] = field(default_factory=list)
    # A leaf's path, the originals that it may hold, and whether it is masked whole.
    suspects: list[tuple[RecordOffset, str, list[int], bool]] = field(default_factory=list)
    notes: list[tuple[RecordOffset, str, frozenset[str]]] = field(default_factory=list)


class Examiner:
    def __init__(self, topics: Mapping[str, CopiedAs], masking: MaskingOptions, servers: ReadableSides) -> None:
        self._topics, self._masking, self._servers = topics, masking, servers
        self.spec = functools.cache(self._build_spec)
        self.decoder = functools.cache(self._build_decoder)
        self._sieve = Sieve((), 0)
        self._notes_on = functools.lru_cache(4)(notes_on)  # a value that is not harmless is looked at twice
        self._harmless: set[str | bytes | int] = set()  # short values with nothing to report, since many recur

    def _build_spec(self, topic: str) -> MaskingSpec:
        return spec_for(topic, self._topics[topic].layout, self._servers.source_registry, self._masking)

    def _build_decoder(self, topic: str, of_copies: bool) -> RecordDecoder:
        target, _, ids = self._topics[topic]
        return RecordDecoder(self.spec(topic), ids, (target, self._servers.target_registry) if of_copies else None)

    def originals(self, topic: str, batch: Batch) -> ExaminedOriginals:
        decoder, result = self.decoder(topic, False), ExaminedOriginals()
        for stored in batch:
            try:
                read = decoder.decode(stored.record, is_shallow=True)
            except Rejected:
                result.fingerprints.append(None)
                continue
            result.originals.learn(read.leaves, read.untouched, RecordOffset(stored.partition, stored.offset))
            result.fingerprints.append((identity(read), marshal.dumps(tuple(expectation(read.leaves)))))
            result.masked_texts.update(map(keyed_hash, read.masked_texts))
        return result

    def search_for(self, sieve: Sieve) -> None:
        self._sieve = sieve

    def look_up(self, name: str) -> tuple[int, list[int]]:
        """Its hash, and the originals that it may hold."""
        return keyed_hash(name), self._sieve.candidates(name)

    def copies(self, topic: str, batch: Batch) -> ExaminedCopies:
        decoder, result = self.decoder(topic, True), ExaminedCopies()
        is_unvouched = self.spec(topic).schemas.is_unvouched(Part.KEY, Part.VALUE)
        for stored in batch:
            try:
                read = decoder.decode(stored.record, is_shallow=True)
            except Rejected:
                read = Decoded(decodes=False)
            changeable = {
                leaf_hash(leaf): (leaf.path, _may_be_real(leaf)) for leaf in read.leaves if leaf.outcome in _CHANGEABLE
            }
            result.fingerprints.append((identity(read), read.decodes, changeable))
            opened = [leaf for part in read.untouched if not self._is_harmless(part) for leaf in part.leaves()]
            for leaf in (*read.leaves, *opened):
                if is_exposed(leaf) and leaf.value not in self._harmless:
                    self._search(leaf, RecordOffset(stored.partition, stored.offset), is_unvouched, result)
        return result

    def _is_harmless(self, part: Untouched) -> bool:
        if len(self._harmless) > _MOST_HARMLESS:
            self._harmless.clear()
        for value in part.scalars() - self._harmless:
            if self._sieve.candidates(value, is_unparsed=True) or (
                not isinstance(value, int) and self._notes_on(value)
            ):
                return False
            if isinstance(value, int) or len(value) < _SHORT:
                self._harmless.add(value)
        return True

    def _search(self, leaf: Leaf, place: RecordOffset, is_unvouched: bool, result: ExaminedCopies) -> None:
        if candidates := self._sieve.candidates(leaf.value, leaf.is_unparsed):
            result.suspects.append((place, leaf.path, candidates, bool(leaf.rule and not leaf.rule.masker.free_text)))
        if is_watched(leaf, is_unvouched) and (notes := self._notes_on(leaf.value)):
            result.notes.append((place, leaf.path, notes))


def _may_be_real(leaf: Leaf) -> bool:
    return bool(leaf.rule and leaf.rule.masker.lifelike and not leaf.rule.keeps_distinct)
