"""Finds the foreign keys between topics, from the names of fields and the values that they share."""

import itertools
from typing import NamedTuple

from kclone.masking.checks.debezium import BOTH_ROWS, without_payload
from kclone.masking.checks.id_names import ID_WORDS, word_stem
from kclone.masking.checks.unlisted_field import UnlistedField, names_on
from kclone.masking.pii.words import words_of
from kclone.masking.scan.proposal import Proposal
from kclone.model.fields import Kind

_LONG_ID = 16  # two fields share no value this long by chance
_OWN_KIND = frozenset(
    {"parent", "manager", "mgr", "supervisor", "boss", "reports", "mentor", "referrer", "referred", "previous", "reply"}
)


class Link(NamedTuple):
    child: Proposal
    parent: Proposal

    def __str__(self) -> str:
        """As --link takes it."""
        return "=".join(f"{end.topic}:{end.field.path.replace(BOTH_ROWS, 'after')}" for end in self)


def find_links(by_topic: list[list[Proposal]]) -> list[Link]:
    parents = [own for items in by_topic if (own := own_id(items))]
    by_word: dict[str, list[Proposal]] = {}
    for parent in parents:
        for word in {_entity(parent), *map(word_stem, words_of(parent.field.name)[-2:-1])}:
            by_word.setdefault(word[:4], []).append(parent)
    by_value = {text: parent for parent in parents for text in _ids(parent.field) if len(text) >= 5}
    links = []
    for items in by_topic:
        own = next((parent for parent in parents if parent in items), None)
        for item in filter(_may_refer, items):
            words = map(word_stem, _words(item.field))
            near = [
                *(it for word in words for it in by_word.get(word[:4], ())),
                *filter(None, map(by_value.get, _ids(item.field))),
                *filter(None, [own]),
            ]
            scores = {parent: _score(item, parent, item is own) for parent in dict.fromkeys(near) if parent is not item}
            best = sorted(
                (it for it in scores if scores[it]), key=lambda it: (scores[it], _nearness(item, it)), reverse=True
            )
            if best and not (
                best[1:] and (scores[best[0]], _nearness(item, best[0])) == (scores[best[1]], _nearness(item, best[1]))
            ):
                links.append(Link(item, best[0]))
    return links


def own_id(items: list[Proposal]) -> Proposal | None:
    """The one field that identifies a topic's records. A table whose key has several columns has none."""
    keys = [item for item in items if item.field.segments[:1] == ("@key",) and "@key" not in item.field.segments[1:]]
    columns = [item for item in items if _is_column(item.field) and _may_refer(item)]
    if len(keys) == 1 and (named := [it for it in columns if it.field.name == keys[0].field.name]):
        return named[0]
    for item in columns if len(keys) < 2 else ():
        *stem, last = words_of(item.field.name) or [""]
        if last in ID_WORDS and (not stem or word_stem(stem[-1]) == _entity(item)):
            return item
    return (
        keys[0]
        if len(keys) == 1 and _ids(keys[0].field) and not any(mirrors(keys[0].field, it.field) for it in columns)
        else None
    )


def mirrors(field: UnlistedField, other: UnlistedField) -> bool:
    """Whether it repeats that field of the same record."""
    theirs, read = set(zip(other.records, map(str, other.values), strict=True)), set(other.records)
    own = {pair for pair in zip(field.records, map(str, field.values), strict=True) if pair[0] in read}
    return len(own & theirs) >= 0.9 * len(own) and len({text for _, text in own & theirs}) >= 3


def _is_column(field: UnlistedField) -> bool:
    start, rest = without_payload(field.segments)
    return start[:1] != ("@key",) and len(rest) == 1 + (rest[:1] == (BOTH_ROWS,))


def _may_refer(item: Proposal) -> bool:
    field = item.field
    kinds = {(node.logical or node).kind for node in field.nodes}
    is_reachable = not (
        field.path.startswith("@") or "*" in field.path or field.is_key or field.pair_key or item.is_settled
    )
    return is_reachable and bool(kinds) and kinds <= {Kind.STRING, Kind.INTEGER, Kind.DECIMAL}


def _entity(item: Proposal) -> str:
    """What its topic is named after."""
    words = [word for word in words_of(item.topic.rpartition(".")[2]) if word.isalpha() and word not in _NO_ENTITY]
    return word_stem(words[-1]) if words else ""


_NO_ENTITY = frozenset(
    {
        "v",
        "event",
        "events",
        "topic",
        "cdc",
        "raw",
        "stream",
        "changelog",
        "created",
        "updated",
        "avro",
        "json",
        "proto",
    }
)


def _words(field: UnlistedField) -> list[str]:
    """`customer.id` counts as `customer_id`."""
    *outer, name = [it for it in names_on(field.segments) if it not in (BOTH_ROWS, "payload")] or [""]
    return [*(words_of(outer[-1]) if outer and len(words_of(name)) == 1 else ()), *words_of(name)]


def _ids(field: UnlistedField) -> set[str]:
    return {str(value) for value in field.values if type(value) in (str, int) and value not in ("", 0)}


def _nearness(child: Proposal, parent: Proposal) -> tuple[bool, int]:
    """Of two tables of one name, the one in the child's own schema. `orders` is nearer than `old_orders`."""
    ours, theirs = child.topic.rpartition("."), parent.topic.rpartition(".")
    return ours[0] == theirs[0], -len(words_of(theirs[2]))


def _score(child: Proposal, parent: Proposal, is_own_id: bool) -> int:
    """How surely it refers to that parent. With 0, it does not."""
    words, ours, theirs = _words(child.field), _ids(child.field), _ids(parent.field)
    *stem, last = words or [""]
    entity, shared = _entity(parent), ours & theirs
    if not _may_be_same_ids(ours, theirs):
        return 0
    if child.topic == parent.topic:
        is_named = not _OWN_KIND.isdisjoint(words) and (last in (*ID_WORDS, "to", "by") or not stem)
        is_of_another = len(stem) > 1 and word_stem(stem[-1]) != entity and stem[-1] not in _OWN_KIND
        return 1 if is_named and not is_of_another and not mirrors(child.field, parent.field) else 0
    parent_words = words_of(parent.field.name)
    is_same_word = last.removesuffix("s") in parent_words[-1:] or (parent.field.path == "@key" and last in ID_WORDS)
    if stem and is_same_word and word_stem(stem[-1]) == entity and not (is_own_id and _entity(child) == entity):
        return 4
    if is_own_id:
        return 0
    if parent_words[1:] and words[-len(parent_words) :] == parent_words:
        return 3
    is_telling = len(shared) >= 3 and all(len(text) >= _LONG_ID for text in shared)
    is_within = len(shared) >= max(10, 0.9 * len(ours)) and all(len(text) >= 5 for text in shared)
    if is_telling or (is_within and last in ID_WORDS and not child.field.harmless):
        return 2
    # Such as `ship_via` or `cust_no`.
    is_short_for = (
        len(words[0]) >= 4 and entity.startswith(words[0]) and last in (*ID_WORDS, "via", "by", "to")
        if stem
        else word_stem(last) == entity
    )
    return 1 if is_short_for and len(shared) >= 2 and ours <= theirs else 0


def _may_be_same_ids(ours: set[str], theirs: set[str]) -> bool:
    """The samples of two large topics may share no id."""
    if not ours or not theirs or ours & theirs:
        return True
    if {*map(_punctuation, ours)}.isdisjoint(map(_punctuation, theirs)):
        return False
    return {text.isdecimal() for text in ours} == {text.isdecimal() for text in theirs} and any(
        len(one) == len(other) for one in {min(ours, key=len), max(ours, key=len)} for other in theirs
    )


def _punctuation(text: str) -> str:
    return "".join(itertools.filterfalse(str.isalnum, text))
