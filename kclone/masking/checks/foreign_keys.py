"""Finds the foreign keys between topics, from the names of fields and the values that they share."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kclone.masking.checks.debezium import BOTH_ROWS, ROWS, without_payload
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.pii.words import words_of

_ID_WORDS = ("id", "ids", "uid", "uuid", "key", "no", "number", "ref")
_WRAPPERS = ("@key", "@json", "@header", "payload", *ROWS, BOTH_ROWS)
_SAYS_NOTHING = re.compile(r".{1,2}|[0-9]+|events?|topic|cdc|raw|stream|changelog|created|updated|avro|json|proto")
_LONG_ID = 16  # two fields share no value this long by chance


def suggest_links(by_topic: Mapping[str, list[UnlistedField]]) -> list[str]:
    """Each as --link takes it."""
    parents = [(topic, field) for topic, fields in by_topic.items() for field in _own_ids(topic, fields)]
    links = []
    for topic, fields in by_topic.items():
        own = [field for other, field in parents if other == topic]
        for field in fields:
            words = words_of(field.name)
            if field.path.startswith("@") or "*" in field.path or (field in own and len(words) < 2):
                continue
            others = [(other, parent) for other, parent in parents if other != topic]
            by_name = (it for it in others if _names(field, *it) and not _are_unlike(field, it[1]))
            by_value = (it for it in others if words[-1:] and words[-1] in _ID_WORDS and _share_values(field, it[1]))
            if found := next(by_name, None) or (None if field in own else next(by_value, None)):
                links.append(f"{topic}:{_as_end(field)}={found[0]}:{_as_end(found[1])}")
    return links


class IdName(NamedTuple):
    """What a field's name says of the ids in it."""

    entity: str  # "customer" for `customer_id`, `customer.id` and the `id` of `customers`
    word: str  # such as "id" or "number"
    is_own: bool  # it is the topic's own id

    def refers_like(self, other: "IdName") -> bool:
        """For fields of two topics. Two own ids say nothing, since their topics may only end alike."""
        if self.entity != other.entity or (self.is_own and other.is_own):
            return False
        return self.word == other.word or any(name.is_own and name.word == "key" for name in (self, other))


def id_name(topic: str, path: str) -> IdName | None:
    """None if it is not named like an id."""
    names = [name for name in path.split(".") if name not in _WRAPPERS]
    *stem, last = [word for name in names[-2:] for word in words_of(name)] or ["key" if path == "@key" else ""]
    if last not in _ID_WORDS:
        return None
    owner = stem or [word for word in words_of(topic) if not _SAYS_NOTHING.fullmatch(word)] or [topic]
    return IdName(word_stem(owner[-1]), last.removesuffix("s"), not stem)


def word_stem(noun: str) -> str:
    """The same for its singular and its plural."""
    return re.sub(r"(ies|y|(?<=[sxh])es|(?<!s)s)$", "", noun)


def _as_end(field: UnlistedField) -> str:
    return field.path.replace(BOTH_ROWS, "after")


def _own_ids(topic: str, fields: list[UnlistedField]) -> Iterator[UnlistedField]:
    """The fields that could be a record's own id. The key comes last."""
    for field in fields:
        start, rest = without_payload(field.segments)
        *stem, last = words_of(field.name) or [""]
        is_top = len(rest) == 1 + (rest[:1] == (BOTH_ROWS,)) and start[:1] != ("@key",)
        if is_top and last in _ID_WORDS and (not stem or _is_named_after(topic, stem)):
            yield field
    yield from (field for field in fields if field.path == "@key")


def _is_named_after(topic: str, stem: list[str]) -> bool:
    name = stem[-1]
    return not {name, f"{name}s", f"{name}es", f"{name[:-1]}ies"}.isdisjoint(words_of(topic.rpartition(".")[2])[-2:])


def _names(field: UnlistedField, topic: str, parent: UnlistedField) -> bool:
    """As `customer_id` or `customer.id` names the `id` of `customers`."""
    *stem, last = [word for name in field.segments[-2:] if name != BOTH_ROWS for word in words_of(name)] or [""]
    is_same_id = last.removesuffix("s") in words_of(parent.name)[-1:] or (parent.path == "@key" and last in _ID_WORDS)
    return bool(stem) and is_same_id and _is_named_after(topic, stem)


def _texts(field: UnlistedField) -> set[str]:
    return {str(value) for value in field.values if type(value) in (str, int)}


def _are_unlike(one: UnlistedField, other: UnlistedField) -> bool:
    return {text.isdecimal() for text in _texts(one)} ^ {text.isdecimal() for text in _texts(other)} == {True, False}


def _share_values(field: UnlistedField, parent: UnlistedField) -> bool:
    named, shared = _texts(field), _texts(field) & _texts(parent)
    is_telling = len(shared) >= 3 and all(len(text) >= _LONG_ID for text in shared)
    return is_telling or (len(shared) >= max(10, 0.9 * len(named)) and all(len(text) >= 5 for text in shared))
