"""A record as hashes. They are enough to recognise and check its masked copy, and no value can be read from them."""

import functools
from typing import NamedTuple

from kclone.maskers.declaration import CurrentRecord, Mask, Setting
from kclone.masking.pii.originals import keyed_hash
from kclone.masking.records.decoding import Decoded
from kclone.masking.rules.leaves import Leaf, Outcome
from kclone.masking.rules.rule import Rule
from kclone.model.fields import TEXT, Kind, Node

_NO_RULE = Outcome.NO_RULE  # looking up an enum's member is slow, and this is done for every field
_INTEGER = Node(Kind.INTEGER, "long", 0)


class Expectation(NamedTuple):
    """What a source record's copy must and must not hold. Each entry is the hash of a position with its value."""

    required: list[int]
    forbidden: list[int]
    unlikely: list[int]  # the action may by chance give the original back, but not most of the time


def leaf_hash(leaf: Leaf) -> int:
    return keyed_hash(f"{leaf.position}\1{leaf.value!r}")


def identity(record: Decoded) -> int:
    """The same for a record and its copy, since it is made of all that masking leaves alone."""
    fixed = [f"{leaf.position}\1{leaf.value!r}" for leaf in record.leaves if leaf.outcome is _NO_RULE]
    fixed += [part.written for part in record.untouched]
    return keyed_hash("\2".join(sorted(fixed)))


def expectation(leaves: list[Leaf]) -> Expectation:
    expected = Expectation([], [], [])
    for leaf in leaves:
        if leaf.outcome is Outcome.CONDITION_FALSE:
            expected.required.append(leaf_hash(leaf))
        elif leaf.rule and _changes(leaf.rule, leaf):
            masker = leaf.rule.masker
            is_long_id = masker.keeps_digit_count and len(str(leaf.value)) >= 10 and "@key" not in leaf.path[1:]
            by_chance = masker.may_return_original and not is_long_id
            (expected.unlikely if by_chance else expected.forbidden).append(leaf_hash(leaf))
    return expected


def _changes(rule: Rule, leaf: Leaf) -> bool:
    """Some values are their own result: empty text under blank, text with nothing to scrub, zero under noise."""
    value = leaf.value
    if not value or rule.fixed_days == 0 or (isinstance(value, bytes) and not value.strip(b"\0\2")):
        return False
    if rule.exceptions and isinstance(value, bytes):  # a date or decimal that the decoder leaves encoded
        return False
    if rule.masker.gives_empty or rule.masker.coarsens:
        return value not in leaf.blanks
    if rule.masker.always_changes or type(value) not in (str, int):
        return True
    try:
        return any(mask(value) != value for mask in _stand_ins(rule, type(value) is str))
    except Exception:
        return True


@functools.lru_cache(1000)
def _stand_ins(rule: Rule, is_text: bool) -> list[Mask]:
    """The action under made-up secrets, since verify has no need of the real one."""
    node = TEXT if is_text else _INTEGER
    return [rule.masker.build(Setting(rule.options, node, bytes([seed]) * 32, CurrentRecord())) for seed in range(2)]
