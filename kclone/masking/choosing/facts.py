"""What one topic's records say about whether they are chosen. Ids leave here only as keyed hashes."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from kclone.errors import Rejected
from kclone.masking.choosing.erased_ids import ErasedIds, Matches
from kclone.masking.choosing.filters import Share, is_in_time
from kclone.masking.choosing.ids import WHOLE_KEY, IdReader, Ids, before_of, binary_id, loosely
from kclone.masking.choosing.where import Where
from kclone.masking.pii.hashing import HASH_KEY
from kclone.masking.records.keys import key_identities
from kclone.masking.records.spec import MaskingSpec
from kclone.model.choices import Choices, End
from kclone.model.plan import TopicPlan
from kclone.model.records import Batch

Paths = tuple[str, ...]
_EXAMPLES, _LONGEST_EXAMPLE = 100, 40
OUT_OF_RANGE, FAILS, UNDECIDED, ERASED, TOMBSTONE, DELETE = (1 << bit for bit in range(6))  # a record's flags


@dataclass(repr=False)
class Facts:
    """Of a batch, as columns."""

    flags: list[int]
    keys: list[int | None]
    ids: list[list[int | None]]  # for each end of a link, a record's first id
    more_ids: list[tuple[int, int, int]] = field(default_factory=list)  # a record's index, the end's, and the id
    loose_ids: set[tuple[int, int, int]] = field(default_factory=set)  # an end's index, an id, and its loose form
    sightings: list[tuple[int, int]] = field(default_factory=list)  # a record's index, and a searched field's


@dataclass(frozen=True, repr=False)
class Criteria:
    """What `Choices` leaves out, because it must not be stored or printed."""

    where: dict[str, list[str]] = field(default_factory=dict)  # by topic, the conditions with their values
    erased: list[ErasedIds] = field(default_factory=list)  # for each of the erasure lists


def ends_in(topic: str, choices: Choices) -> list[Paths]:
    ends = (end for link in choices.links for end in (link.child, link.parent))
    return list(dict.fromkeys(end.paths for end in ends if end.topic == topic))


def _other_mentions(topic: str, choices: Choices, lists: Sequence[tuple[End, Matches]]) -> list[tuple[Paths, Matches]]:
    """Where else a record may hold a listed id: as its parent's, and in a change event as the value before."""
    selecting = [link for link in choices.links if link.selects and link.child.topic == topic]
    as_parent = [(link.child.paths, ids) for end, ids in lists for link in selecting if link.parent == end]
    ends = [*as_parent, *((end.paths, ids) for end, ids in lists if end.topic == topic)]
    befores = ((tuple(before_of(path) or path for path in end), ids) for end, ids in ends if any(map(before_of, end)))
    return [*as_parent, *befores]


class FactReader:
    """`matches` has an entry for each of the choices' erasure lists. If it `decodes`, it reads ids as verify does."""

    def __init__(
        self,
        plan: TopicPlan,
        spec: MaskingSpec,
        choices: Choices,
        conditions: list[str],
        matches: Sequence[Matches],
        decodes: bool = False,
    ) -> None:
        pairs = list(zip(choices.erasures, matches, strict=True))
        lists = [(erasure.end, found) for erasure, found in pairs]
        searched = [(end, found.ids) for it, found in pairs for end in it.also_searched if end.topic == plan.source]
        self.searched = [end for end, _ in searched]
        self._searched_for = [ids for _, ids in searched]
        self._searcher = IdReader(spec, [end.paths for end in self.searched], decodes)
        erased: dict[Paths, list[Matches]] = {}
        for end, ids in lists:
            if end.topic == plan.source:
                erased.setdefault(end.paths, []).append(ids)
        self._mentions = _other_mentions(plan.source, choices, lists)
        self._plan, self._erased, self._share = plan, erased, Share(plan, spec)
        self.ends = ends_in(plan.source, choices)
        self._naming = {link.child.paths for link in choices.links if link.selects and link.child.topic == plan.source}
        as_parent = [link.parent.paths for link in choices.links if link.parent.topic == plan.source]
        self._entities = [self._share.end, *as_parent[:1]] if plan.subset < 100 else []
        self._read = list(
            dict.fromkeys(
                [
                    *self.ends,
                    *self._entities,
                    *erased,
                    *[(WHOLE_KEY,)] * bool(erased),
                    *(end for end, _ in self._mentions),
                ]
            )
        )
        self._ids, self._identities = IdReader(spec, self._read, decodes), key_identities(spec.layout)
        self.where = Where(spec, conditions) if conditions else None
        self.examples: dict[Paths, dict[int, set[str]]] = {end: {} for end in self.ends}  # a few ids of each length
        # The ends that differ from an erasure list's field in some record. The others hold the list's ids too.
        self.unlike: set[tuple[Paths, Paths]] = set()
        self.alike: set[tuple[Paths, Paths]] = set()

    def read(self, batch: Batch) -> Facts:
        columns, unreadable, deletes = self._ids.read(batch)
        ids, flags, salt = dict(zip(self._read, columns, strict=True)), [0] * len(batch), HASH_KEY

        def mark(flag: int, indexes: Iterable[int]) -> None:
            for index in indexes:
                flags[index] |= flag

        if None in batch.values:
            mark(TOMBSTONE, [index for index, value in enumerate(batch.values) if value is None])
        if self._plan.since or self._plan.until is not None:
            mark(OUT_OF_RANGE, [n for n, time in enumerate(batch.timestamps) if not is_in_time(time, self._plan)])
        for end, indexes in zip(self._read, unreadable, strict=True):
            if end in self._naming or end in self._erased or end in self._entities[:1]:
                mark(UNDECIDED, indexes)
        mark(DELETE, deletes)
        if self._entities:
            mark(FAILS, self._share.outside(batch, ids[self._entities[-1]] | ids[self._entities[0]]))
        mark(ERASED, self._erased_records(batch, ids))
        for index in range(len(batch)) if self.where else ():
            flags[index] |= self._judge(batch, index)
        key_salt = salt.encode()
        facts = Facts(
            flags, [None if key is None else hash(key_salt + key) for key in self._identities(batch.keys)], []
        )
        for number, column in enumerate(map(ids.__getitem__, self.ends)):
            facts.ids.append([texts and hash(salt + texts[0]) for texts in map(column.get, range(len(batch)))])  # type: ignore[misc]
            if sum(map(len, column.values())) > len(column):
                facts.more_ids += ((n, number, hash(salt + text)) for n, texts in column.items() for text in texts[1:])
            distinct = set(itertools.chain.from_iterable(column.values()))
            self._keep_examples(self.ends[number], distinct)
            changed = ((text, loose) for text in distinct if (loose := loosely(text)) != text)
            facts.loose_ids.update((number, hash(salt + text), hash(salt + loose)) for text, loose in changed)
        for number, (column, listed) in enumerate(zip(self._searcher.read(batch)[0], self._searched_for, strict=True)):
            facts.sightings += ((n, number) for n, texts in column.items() if any(_is_in(it, listed) for it in texts))
        return facts

    def _keep_examples(self, end: Paths, texts: set[str]) -> None:
        for length in set(map(len, texts)):
            if len(kept := self.examples[end].setdefault(min(length, _LONGEST_EXAMPLE), set())) < _EXAMPLES:
                kept.update(itertools.islice((text for text in texts if len(text) == length), _EXAMPLES))

    def _judge(self, batch: Batch, index: int) -> int:
        assert self.where
        try:
            is_met, is_delete = self.where.holds(batch.record(index))
        except Rejected:
            return UNDECIDED
        return FAILS * (not is_met) | DELETE * (is_delete and batch.values[index] is not None)

    def _erased_records(self, batch: Batch, ids: dict[Paths, Ids]) -> set[int]:
        found: set[int] = set()
        for end, lists in self._erased.items():
            for other in dict.fromkeys([*self.ends, (WHOLE_KEY,)]):
                for index in ids[end].keys() & ids[other].keys():
                    (self.alike if ids[end][index] == ids[other][index] else self.unlike).add((end, other))
            by_key = {} if (end, (WHOLE_KEY,)) in self.unlike else ids[WHOLE_KEY,]
            tombstones = {index: texts for index, texts in by_key.items() if batch.values[index] is None}
            candidates = tombstones | ids[end]
            if end == (WHOLE_KEY,):  # the bytes of a UUID may by chance be text
                uuids = ((index, key) for index, key in enumerate(batch.keys) if key and len(key) == 16)
                candidates |= {index: [*candidates.get(index, ()), binary_id(key)] for index, key in uuids}
            for matches in lists:
                found.update(n for n, texts in candidates.items() if [*filter(matches.has, texts)])
        for end, matches in self._mentions:
            found.update(n for n, texts in ids[end].items() if [text for text in texts if matches.has(text, False)])
        return found


def _is_in(text: str, listed: ErasedIds) -> bool:
    same, near = listed.find(text)
    return bool(same) or any(listed.is_close(start, text) for start in near)
