"""Takes the originals of masked fields from source records, as hashes under a key that is never stored."""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from kclone.maskers.detectors import detected_spans, is_detected_whole
from kclone.masking.rules.leaves import Leaf, Outcome, Untouched

Where = tuple[str, str]  # topic and path
SHORTEST = 6
MOST_WORDS = 12
_LONG_START = 12
WORDS = re.compile(r"[^\W_]+")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_MIRRORED_VALUES = 10
_SHORTEST_IN_TEXT = 5  # a shorter id may be a counter that two fields share


class HashKey:
    """Processes that compare their hashes must share this, and PYTHONHASHSEED."""

    text: ClassVar[str] = secrets.token_hex(16)


def keyed_hash(text: str) -> int:
    return hash(HashKey.text + text)


def start_size(length: int) -> int:
    """How many of an original's first letters a search looks for. With more, there are fewer false starts."""
    return _LONG_START if length >= _LONG_START else SHORTEST


def _stands_in(value: str, text: str) -> bool:
    """As a word of its own, or as a number with no digit beside it."""
    joins, at = str.isdecimal if value.isdecimal() else str.isalnum, text.find(value)
    while at >= 0 and (joins(text[max(0, at - 1) : at]) or joins(text[at + len(value) : at + len(value) + 1])):
        at = text.find(value, at + 1)
    return at >= 0


@dataclass
class Mirror:
    """How often an unmasked field repeats a masked field of the same record."""

    count: int = 0
    first_places: dict[int, Any] = field(default_factory=dict)  # by the hash of each of the first few values

    def add(self, count: int, places: Iterable[tuple[int, Any]]) -> None:
        self.count += count
        for digest, place in places:
            if len(self.first_places) < _MIRRORED_VALUES:
                self.first_places.setdefault(digest, place)


class Originals:
    """Of some records of one topic, by the masked field's path."""

    def __init__(self) -> None:
        # Each is the hash of its letters, the hash of the first few, their number, and whether a detector knows it.
        self.distinctive: dict[str, list[tuple[int, int, int, bool]]] = defaultdict(list)
        self.counts: Counter[str] = Counter()
        self.mirrors: dict[tuple[str, str], Mirror] = defaultdict(Mirror)

    def learn(self, leaves: list[Leaf], untouched: Iterable[Untouched] = (), place: Any = None) -> None:
        """From one record."""
        short: dict[str, str] = {}
        for leaf in leaves:
            if leaf.rule and type(leaf.value) in (str, int) and not leaf.rule.masker.approximates:
                text = str(leaf.value)
                self.counts[leaf.path] += 1
                if leaf.rule.masker.free_text:
                    for start, end in detected_spans(text, leaf.rule.finds):
                        self._remember(text[start:end], leaf.path)
                elif not self._remember(text, leaf.path):
                    short[text] = leaf.path
        if not short:
            return
        others = [leaf for part in untouched if any(map(part.may_hold, short)) for leaf in part.leaves()]
        inside = [text for text in short if len(text) >= _SHORTEST_IN_TEXT]
        for leaf in (*leaves, *others):
            if type(leaf.value) in (str, int) and leaf.outcome is not Outcome.REPLACED:
                whole = str(leaf.value)
                for text in (
                    [whole] if whole in short else (it for it in inside if it in whole and _stands_in(it, whole))
                ):
                    self.mirrors[short[text], leaf.path].add(1, [(keyed_hash(text), place)])

    def _remember(self, text: str, path: str) -> bool:
        """Only a distinctive value is worth looking for."""
        words = WORDS.findall(text.casefold())[:MOST_WORDS]
        letters = "".join(words)  # without separators, so that a number is found however it is spaced
        if len(letters) < SHORTEST or _DATE.match(text):
            return False
        is_detected = len(text) < 300 and is_detected_whole(text)
        is_one_kind = letters.isdigit() or (len(words) == 1 and letters.isalpha())
        if not is_detected and len(letters) < (12 if is_one_kind else 8):
            return False
        start = letters[: start_size(len(letters))]
        self.distinctive[path].append((keyed_hash(letters), keyed_hash(start), len(letters), is_detected))
        return True
