"""Reads the ids at the ends of links out of whole batches, in the kernel where there is one."""

import functools
import re
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from kclone.errors import Reason, Rejected
from kclone.masking.kernel.batches import in_batches
from kclone.masking.records.decoded_fields import DecodedFields
from kclone.masking.records.fields import FieldReader, id_text
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.conditions import Moment
from kclone.masking.rules.paths import parse_path
from kclone.model.choices import SEPARATOR
from kclone.model.fields import UNAVAILABLE
from kclone.model.records import Batch

Ids = dict[int, list[str]]  # by a record's index, for the records that have any
Unreadable = dict[int, Rejected]  # likewise
WHOLE_KEY = "@key"
_AFTER = re.compile(r"((?:payload\.)?)after(\..+)")


def before_of(path: str) -> str | None:
    """In a change event, the path that stands in for one under `after` when the row is deleted."""
    return match[1] + "before" + match[2] if (match := _AFTER.fullmatch(path)) else None


def loosely(text: str) -> str:
    """The same for two ids that differ only in letter case, leading zeros, or spaces round them."""
    if SEPARATOR in text:
        return SEPARATOR.join(map(loosely, text.split(SEPARATOR)))
    return text.strip().casefold().lstrip("0") or "0"


def binary_id(key: bytes) -> str:
    return str(UUID(bytes=key)) if len(key) == 16 else key.hex()


def reading_path(path: str) -> str:
    return "@key.**" if path == WHOLE_KEY else path


def _read(reader: FieldReader, count: int, batch: Batch) -> tuple[list[Ids], Unreadable]:
    """For each of the reader's paths."""
    found, unreadable = reader.read(batch)
    columns: list[Ids] = [{} for _ in range(count)]
    for index, number, value in found:
        column, text = columns[number - 1], value if type(value) is str else id_text(value)
        if index in column:
            column[index].append(text)
        elif index not in unreadable and text != UNAVAILABLE:
            column[index] = [text]
    return columns, unreadable


def _decode(fields: DecodedFields, paths: list[str], batch: Batch) -> tuple[list[Ids], Unreadable]:
    columns: list[Ids] = [{} for _ in paths]
    part, unreadable = parse_path(paths[0]).part, {}
    for index in range(len(batch)):
        try:
            decoded = fields.decode(part, batch.record(index))
            found = [_as_ids(fields.read(path, part, decoded)) for path in paths]
        except Rejected as rejection:
            unreadable[index] = rejection
            continue
        for column, texts in zip(columns, found, strict=True):
            if texts:
                column[index] = texts
    return columns, unreadable


def _as_ids(values: list[Any]) -> list[str]:
    if any(isinstance(value, bytes | dict) for value in values):
        raise Rejected(Reason.UNDECIDED)
    return [id_text(value.stored if isinstance(value, Moment) else value) for value in values if value is not None]


class IdReader:
    """An id is the same whether it is a number or text, bare or the one field of a key.

    If it `decodes`, it uses the checks' field reader, and not the run's.
    """

    def __init__(self, spec: MaskingSpec, ends: Sequence[tuple[str, ...]], decodes: bool = False) -> None:
        self._ends = ends
        paths = dict.fromkeys(path for end in ends for path in end)
        befores = [before for before in map(before_of, paths) if before]
        self._op = befores[0].partition("before")[0] + "op" if befores else ""
        groups: dict[object, list[str]] = {}
        for path in dict.fromkeys([*paths, *befores, *filter(None, [self._op])]):
            is_simple = re.fullmatch(r"(@key\.)?\w+(\.\w+)*", path) and path not in befores
            groups.setdefault(parse_path(path).part if is_simple else path, []).append(path)
        self._readers = []
        for group in groups.values():  # of paths in one part, no two of which can match the same field
            named = [*map(reading_path, group)]
            if decodes:
                self._readers.append((group, functools.partial(_decode, DecodedFields(spec), named)))
            else:
                reader = FieldReader(spec, named, engine=in_batches)
                self._readers.append((group, functools.partial(_read, reader, len(group))))

    def read(self, batch: Batch) -> tuple[list[Ids], list[Unreadable], set[int]]:
        """For each end, its ids and the records in which it cannot be read; and the change events that delete a row."""
        found: dict[str, Ids] = {}
        failed: dict[str, Unreadable] = {}
        for paths, read in self._readers:
            columns, unreadable = read(batch)
            found.update(zip(paths, columns, strict=True))
            failed.update(dict.fromkeys(paths, unreadable))
        if WHOLE_KEY in found:
            keys = found[WHOLE_KEY]
            keys.update({index: [SEPARATOR.join(texts)] for index, texts in keys.items() if len(texts) > 1})
            keys.update({index: [binary_id(key)] for index in failed[WHOLE_KEY] if (key := batch.keys[index])})
            failed[WHOLE_KEY] = {}  # a binary key is its own id
        deletes = self._fall_back(found) if self._op else set()
        unread = [{index: why for path in end for index, why in failed[path].items()} for end in self._ends]
        return (
            [_joined([found[path] for path in end], bad) for end, bad in zip(self._ends, unread, strict=True)],
            unread,
            deletes,
        )

    def _fall_back(self, found: dict[str, Ids]) -> set[int]:
        ops, pairs = found[self._op], [(found[path], found[other]) for path in found if (other := before_of(path))]
        deletes = {index for index, op in ops.items() if op == ["d"]}
        with_no_op = {index for _, before in pairs for index in before.keys() - ops.keys()}
        deletes |= with_no_op.difference(*(after for after, _ in pairs))
        for after, before in pairs:
            after.update({index: before[index] for index in deletes & before.keys()})
        return deletes


def _joined(columns: list[Ids], unreadable: Unreadable) -> Ids:
    """The parts of a composite id may be in the elements of a list, or beside that list. A null part makes it null."""
    if len(columns) == 1:
        return columns[0]
    joined = {}
    for index in set(columns[0]).intersection(*columns[1:]):
        count = max(len(column[index]) for column in columns)
        parts = [column[index] * count if len(column[index]) == 1 else column[index] for column in columns]
        if all(len(part) == count for part in parts):
            joined[index] = [*map(SEPARATOR.join, zip(*parts, strict=True))]
        else:
            unreadable[index] = Rejected(Reason.UNDECIDED)
    return joined
