"""What a record's copy must and must not hold. A hash stands for a leaf, so no value can be read from it."""

import functools
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from kclone.maskers.declaration import CurrentRecord, Mask, Setting
from kclone.maskers.permute import SMALL_TYPES, possible_results
from kclone.masking.pii.hashing import keyed_hash
from kclone.masking.rules.leaves import Leaf, Outcome
from kclone.masking.rules.rule import Rule
from kclone.model.fields import TEXT, Kind, Node

_NO_RULE = Outcome.NO_RULE  # looking up an enum's member is slow, and this is done for every field
CHANGEABLE = (Outcome.CONDITION_FALSE, Outcome.REPLACED)
_INTEGER = Node(Kind.INTEGER, "long", 0)
_INTEGERS = (_INTEGER, *(Node(Kind.INTEGER, "int", 0, bounds=bounds) for bounds in SMALL_TYPES))
_MADE_UP_SECRETS = (bytes(32), b"\1" * 32)


class Stays(StrEnum):
    """Whether a masked value may be the same in the copy."""

    NEVER = "Never"
    RIGHTLY = "Rightly"
    BY_CHANCE = "ByChance"  # but not most of the time


class Expectation(NamedTuple):
    required: list[int]
    forbidden: list[int]
    unlikely: list[int]


def leaf_hash(leaf: Leaf) -> int:
    return keyed_hash(f"{leaf.position}\1{leaf.value!r}")


def identity(leaves: list[Leaf]) -> int:
    """The same for a record and its copy, since it is made of all that masking leaves alone."""
    return keyed_hash(
        "\2".join(sorted(f"{leaf.position}\1{leaf.value!r}" for leaf in leaves if leaf.outcome is _NO_RULE))
    )


def expectation(leaves: list[Leaf]) -> Expectation:
    expected = Expectation([], [], [])
    for leaf in leaves:
        if leaf.outcome is Outcome.CONDITION_FALSE:
            expected.required.append(leaf_hash(leaf))
        elif leaf.rule and (stays := may_stay(leaf)) is not Stays.RIGHTLY:
            (expected.forbidden if stays is Stays.NEVER else expected.unlikely).append(leaf_hash(leaf))
    return expected


def altered_paths(original: list[Leaf], copy: list[Leaf]) -> list[str]:
    """Where the two differ although no rule says so."""
    before, after = ({leaf_hash(leaf): leaf for leaf in leaves} for leaves in (original, copy))
    lost = (
        leaf for it, leaf in before.items() if it not in after and leaf.outcome in (_NO_RULE, Outcome.CONDITION_FALSE)
    )
    gained = (leaf for it, leaf in after.items() if it not in before and leaf.outcome is _NO_RULE)
    paths = list(dict.fromkeys(leaf.path for leaf in (*lost, *gained)))
    return [path for path in paths if path.endswith("schema id")] or paths


def unchanged(original: list[Leaf], copy: list[Leaf]) -> Iterator[Leaf]:
    """The original's masked leaves that the copy has too."""
    present = {leaf_hash(leaf) for leaf in copy if leaf.outcome in CHANGEABLE}
    return (leaf for leaf in original if leaf.rule and leaf_hash(leaf) in present)


def may_stay(leaf: Leaf, secret: bytes | None = None) -> Stays:
    """With the run's secret, it can tell whether permute gives this very value back."""
    rule = leaf.rule
    if not rule or not _changes(rule, leaf):
        return Stays.RIGHTLY
    if not rule.masker.may_return_original:
        return Stays.NEVER
    # The entries of a map whose keys are masked have one position, so this may be another entry's result.
    if not rule.masker.keeps_digit_count or "@key" in leaf.path[1:] or "\0*" in leaf.position:
        return Stays.BY_CHANCE
    if secret and type(leaf.value) in (str, int):
        nodes = (TEXT,) if type(leaf.value) is str else _INTEGERS
        fitting = (node for node in nodes if node.allows(leaf.value))
        return Stays.RIGHTLY if any(_gives_back(rule, node, secret, leaf.value) for node in fitting) else Stays.NEVER
    return Stays.NEVER if type(leaf.value) in (str, int) and possible_results(leaf.value) >= 10**10 else Stays.BY_CHANCE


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
    node = TEXT if type(value) is str else _INTEGER
    return not all(_gives_back(rule, node, secret, value) for secret in _MADE_UP_SECRETS)


def _gives_back(rule: Rule, node: Node, secret: bytes, value: object) -> bool:
    try:
        return bool(_action(rule, node, secret)(value) == value)
    except Exception:
        return False


@functools.lru_cache(1000)
def _action(rule: Rule, node: Node, secret: bytes) -> Mask:
    return rule.masker.build(Setting(rule.options, node, secret, CurrentRecord()))
