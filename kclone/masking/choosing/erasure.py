"""An erasure list's ids, in the form in which records have them."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from uuid import UUID

from kclone.masking.choosing.ids import SEPARATOR
from kclone.model.choices import ErasureList
from kclone.model.fields import UUID_TEXT, Kind, Node

_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,100})(\.0*)?")
_LONG_HEX = re.compile(r"[0-9a-fA-F]{32,}")
_HEADER = re.compile(r"[^\W\d][^\d@]*")
_HEADER_WORD = re.compile(r"(?i)(id|key|e-?mail|number|no|user|customer|name|value|erased)s?$")


def in_any_case(text: str) -> str:
    """Letter case does not tell two emails apart, nor two UUIDs, with or without their dashes."""
    if SEPARATOR in text:
        return SEPARATOR.join(map(in_any_case, text.split(SEPARATOR)))
    if _LONG_HEX.fullmatch(text):
        return str(UUID(text)) if len(text) == 32 else text.lower()
    return text.lower() if "@" in text or UUID_TEXT.fullmatch(text) else text


@dataclass(repr=False)
class ErasedIds:
    lines: dict[str, int] = field(default_factory=dict)  # by each form of an id, the first line that has it
    unfit: list[int] = field(default_factory=list)  # lines
    header: int = 0  # its line
    as_written: list[str] = field(default_factory=list)  # those that have capital letters

    @property
    def forms(self) -> list[str]:
        return [*self.lines, *self.as_written, *(text.upper() for text in self.lines if UUID_TEXT.fullmatch(text))]

    @property
    def count(self) -> int:
        return len(set(self.lines.values()) - {self.header})


def erased_ids(listed: ErasureList, types: list[list[Node]]) -> ErasedIds:
    """`types` has those of each of the end's paths; none if they are not known."""
    found = ErasedIds()
    for line, cells in listed.rows.items():
        forms = [_forms(cell, nodes) for cell, nodes in zip(cells, types, strict=True)]
        is_first = not (found.lines or found.unfit or found.header)
        if is_first and all(map(_HEADER.fullmatch, cells)) and (not all(forms) or _names_column(cells, listed)):
            found.header = line  # if it could be an id, it is still looked for
        elif not all(forms):
            found.unfit.append(line)
        if all(forms):
            written, numbers = (in_any_case(SEPARATOR.join(item[at] for item in forms)) for at in (0, -1))
            found.lines.setdefault(numbers, found.lines.setdefault(written, line))
            found.as_written += {SEPARATOR.join(item[0] for item in forms)} - {written}
    return found


def unlike_lines(ids: ErasedIds, sampled: set[str]) -> list[int]:
    """Those whose id has a remark or a second id beside it, or is of another kind than all the sampled ones."""
    shapes = set(map(_shape, map(in_any_case, sampled)))
    fitting = {line for text, line in ids.lines.items() if _shape(text) in shapes}
    return sorted(set(ids.lines.values()) - fitting - {ids.header}) if sampled else []


def _shape(text: str) -> tuple[bool, ...]:
    is_hex = UUID_TEXT.fullmatch(text) or _LONG_HEX.fullmatch(text)
    return "@" in text, bool(is_hex), "#" in text, " " in text


def _names_column(cells: tuple[str, ...], listed: ErasureList) -> bool:
    names = (path.rpartition(".")[2].lower() for path in listed.end.paths)
    return all(_HEADER_WORD.search(cell) or cell.lower() == name for cell, name in zip(cells, names, strict=True))


def _forms(text: str, nodes: list[Node]) -> list[str]:
    """As text first, and as a number last. A spreadsheet may write 7 as 007 or 7.0."""
    number = _WHOLE_NUMBER.fullmatch(text)
    as_text = not nodes or any(node.kind is Kind.STRING and node.allows(text) for node in nodes)
    numeric = (node for node in nodes if node.kind is not Kind.STRING)
    as_number = number and (not nodes or any(node.allows(Decimal(number[1])) for node in numeric))
    return [text] * as_text + ([str(int(number[1]))] if number and as_number else [])
