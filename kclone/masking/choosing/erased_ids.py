"""An erasure list's ids, and whether a record's id is one of them or nearly so."""

import functools
import io
import re
import struct
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from uuid import UUID

from kclone.masking.choosing.ids import loosely
from kclone.model.choices import SEPARATOR, ErasureList
from kclone.model.fields import UUID_TEXT, Kind, Node

_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,100})(\.0*)?")
_LONG_HEX = re.compile(r"[0-9a-fA-F]{32,}")
_HEADER = re.compile(r"[^\W\d][^\d@]*")
_HEADER_WORD = re.compile(r"(?i)(id|key|e-?mail|number|no|user|customer|name|value|erased)s?$")
_PREFIXED = re.compile(r"[^\W\d]{1,12}0*([0-9]+)")
_EXPONENT = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+")
_PUNCTUATION = re.compile(r"[\W_]+")
_SPREADSHEET_DIGITS = 15  # it turns the later digits of a number into zeros
_LISTED_LINES = 100
_ENTRY = struct.Struct("<qI")  # a hash, and where its line starts

Shape = tuple[bool, ...]


def in_any_case(text: str) -> str:
    """Letter case does not tell two emails apart, nor two UUIDs, with or without their dashes."""
    if SEPARATOR in text:
        return SEPARATOR.join(map(in_any_case, text.split(SEPARATOR)))
    if len(text) < 32:
        return text.lower() if "@" in text else text
    if _LONG_HEX.fullmatch(text):
        return str(UUID(text)) if len(text) == 32 else text.lower()
    return text.lower() if "@" in text or UUID_TEXT.fullmatch(text) else text


def _bare(text: str) -> str:
    """Without all that a person or a spreadsheet may add or lose: case, accents, punctuation, leading zeros, a .0."""
    if not (text.isalnum() and text.isascii()):
        if SEPARATOR in text:
            return SEPARATOR.join(map(_bare, text.split(SEPARATOR)))
        number = _WHOLE_NUMBER.fullmatch(text)
        text = _PUNCTUATION.sub("", number[1] if number else unicodedata.normalize("NFKD", text))
    return text.casefold().lstrip("0")


def shape_of(text: str) -> Shape:
    is_hex = len(text) >= 32 and (UUID_TEXT.fullmatch(text) or _LONG_HEX.fullmatch(text))
    return "@" in text, bool(is_hex), "#" in text, " " in text, "+" in text and bool(_EXPONENT.fullmatch(text))


class ErasedIds:
    """A list may have millions of ids, so they stay in its text. An index of packed hashes says where.

    An id is known by where its line starts. `types` has those of each of the end's paths; none if they are not known.
    """

    def __init__(self, listed: ErasureList, types: list[list[Node]]) -> None:
        self.listed, self._types = listed, types
        self._buckets = [bytearray() for _ in range(listed.lines.count(b"\n") // 64 + 1)]
        self._by_shape: dict[Shape, list[int]] = defaultdict(list)
        self._forms_at = functools.lru_cache(4096)(self._read_forms)
        self.count, self._unfit, self._header = 0, list[int](), list[int]()
        for start, row in self._rows():
            forms, cells = self._forms(row), row.split(SEPARATOR)
            is_first = not (self.count or self._unfit or self._header)
            if is_first and all(map(_HEADER.fullmatch, cells)) and (not forms or _names_column(cells, listed)):
                self._header.append(start)  # if it could be an id, it is still looked for
            elif not forms and len(self._unfit) < _LISTED_LINES:
                self._unfit.append(start)
            if forms and self._add(start, row, forms) and start not in self._header:
                self.count += 1
                if len(alike := self._by_shape[shape_of(row)]) < _LISTED_LINES:
                    alike.append(start)

    @property
    def unfit_lines(self) -> list[int]:
        return self.line_numbers(self._unfit)

    @property
    def header_lines(self) -> list[int]:
        return self.line_numbers(self._header)

    def line_numbers(self, starts: Iterable[int]) -> list[int]:
        return [self.listed.lines.count(b"\n", 0, start) + 1 for start in sorted(starts)[:_LISTED_LINES]]

    def spellings(self) -> Iterator[str]:
        """Every id, in each form in which a record is likely to have it."""
        for _, row in self._rows():
            forms = self._forms(row)
            yield from {row, *forms, *(text.upper() for text in forms if UUID_TEXT.fullmatch(text))} if forms else ()

    def unlike(self, shapes: set[Shape]) -> list[int]:
        """The ids that have a remark or a second id beside them, or are of another kind than all those shapes."""
        return [start for shape, starts in self._by_shape.items() if shape not in shapes for start in starts]

    def find(self, text: str) -> tuple[list[int], list[int]]:
        """The ids that are this one; and if there is none, the ids that nearly are."""
        bare = _bare(text)
        near = self._starts(bare)
        if near and (same := [start for start in near if in_any_case(text) in self._forms_at(start)]):
            return same, []
        if bare.isdecimal():
            near += self._starts(f"\0{bare}")
            if len(bare) > _SPREADSHEET_DIGITS:
                near += self._starts(bare[:_SPREADSHEET_DIGITS].ljust(len(bare), "0"))
        elif prefixed := _PREFIXED.fullmatch(bare):
            near += self._starts(prefixed[1])
        return [], [start for start in near if start not in self._header]

    def is_close(self, start: int, text: str) -> bool:
        """Whether that id differs from this one in no more than letter case, leading zeros and spaces."""
        return any(loosely(form) == loosely(text) for form in self._forms_at(start))

    def _rows(self) -> Iterator[tuple[int, str]]:
        start = 0
        for line in io.BytesIO(self.listed.lines):
            if len(line) > 1:
                yield start, line[:-1].decode()
            start += len(line)

    def _read_forms(self, start: int) -> tuple[str, ...]:
        lines = self.listed.lines
        return self._forms(lines[start : lines.index(b"\n", start)].decode())

    def _forms(self, row: str) -> tuple[str, ...]:
        """As text, and as numbers. Empty if it cannot be an id of these types."""
        forms = [_cell_forms(cell, nodes) for cell, nodes in zip(row.split(SEPARATOR), self._types, strict=False)]
        if len(forms) == 1:
            return tuple(map(in_any_case, forms[0]))
        return tuple(in_any_case(SEPARATOR.join(item[at] for item in forms)) for at in (0, -1)) if all(forms) else ()

    def _add(self, start: int, row: str, forms: tuple[str, ...]) -> bool:
        """False if an earlier line has that id."""
        bare = _bare(row)
        earlier = [self._forms_at(other) for other in self._starts(bare)]
        if not any(set(forms) <= set(others) for others in earlier):
            self._index(bare, start)
        if (prefixed := _PREFIXED.fullmatch(bare)) and not self._starts(digits := f"\0{prefixed[1]}"):
            self._index(digits, start)
        return not any(forms[-1] in others for others in earlier)

    def _index(self, key: str, start: int) -> None:
        digest = hash(key)
        self._buckets[digest % len(self._buckets)] += _ENTRY.pack(digest, start)

    def _starts(self, key: str) -> list[int]:
        digest = hash(key)
        bucket = self._buckets[digest % len(self._buckets)]
        if digest.to_bytes(8, "little", signed=True) not in bucket:
            return []
        return [start for other, start in _ENTRY.iter_unpack(bucket) if other == digest]


class Matches:
    """What the records of one pass have shown of one list."""

    def __init__(self, ids: ErasedIds) -> None:
        self.ids, self._shapes = ids, set[Shape]()
        self._matched = bytearray(len(ids.listed.lines) // 8 + 1)  # a bit for each place in the list
        self._close: set[int] = set()
        self._similar: set[int] = set()
        self.spellings: set[str] = set()  # of the matches that the list spells otherwise

    def has(self, text: str, is_own_field: bool = True) -> bool:
        same, near = self.ids.find(text)
        if is_own_field:
            self._shapes.add(shape_of(text))
            for start in same:
                self._matched[start >> 3] |= 1 << (start & 7)
        if same and text != in_any_case(text):
            self.spellings.add(text)
        for start in near:
            (self._close if self.ids.is_close(start, text) else self._similar).add(start)
        return bool(same)

    @property
    def count(self) -> int:
        return min(self.ids.count, int.from_bytes(self._matched).bit_count())

    @property
    def near_lines(self) -> list[int]:
        """A looser likeness counts only for an id that no record has as it is written."""
        unmatched = (start for start in self._similar if not self._matched[start >> 3] >> (start & 7) & 1)
        return self.ids.line_numbers(self._close.union(unmatched))

    @property
    def unlike_lines(self) -> list[int]:
        return self.ids.line_numbers(self.ids.unlike(self._shapes)) if self._shapes else []


def _names_column(cells: list[str], listed: ErasureList) -> bool:
    names = (path.rpartition(".")[2].lower() for path in listed.end.paths)
    return all(_HEADER_WORD.search(cell) or cell.lower() == name for cell, name in zip(cells, names, strict=False))


def _cell_forms(text: str, nodes: list[Node]) -> list[str]:
    """As text first, and as a number last. A spreadsheet may write 7 as 007 or 7.0."""
    forms = [text] if not nodes or any(node.kind is Kind.STRING and node.allows(text) for node in nodes) else []
    if number := _WHOLE_NUMBER.fullmatch(text):
        numeric = (node for node in nodes if node.kind is not Kind.STRING)
        if not nodes or any(node.allows(Decimal(number[1])) for node in numeric):
            forms.append(str(int(number[1])))
    return forms
