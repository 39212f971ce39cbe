"""Small helpers for messages."""

from collections.abc import Iterable

LISTED = 8


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(items: Iterable[str]) -> str:
    """The first few distinct items, and how many more there are."""
    items = list(dict.fromkeys(items))
    return ", ".join(items[:LISTED]) + (f" and {len(items) - LISTED:,} more" if len(items) > LISTED else "")


def all_of(items: Iterable[str]) -> str:
    """For the fields of a finding that blocks: the user must settle each, so none is left out."""
    return ", ".join(dict.fromkeys(items))
