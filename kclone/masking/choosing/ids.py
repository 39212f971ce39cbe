"""Reads the ids at the ends of links out of whole batches, in the kernel where there is one."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any
from uuid import UUID

from kclone.errors import Reason, Rejected
from kclone.masking.choosing.decoded_fields import DecodedFields
from kclone.masking.kernel.batches import in_batches
from kclone.masking.records.fields import reading_spec
from kclone.masking.records.masker import RecordMasker
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.conditions import Moment
from kclone.masking.rules.paths import parse_path
from kclone.model.choices import SEPARATOR
from kclone.model.fields import UNAVAILABLE
from kclone.model.records import Batch, Part

Ids = dict[int, list[str]]  # by a record's index, for the records that have any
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


def id_text(value: Any) -> str:
    is_whole = isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value)
    return str(int(value) if is_whole else value)


def reading_path(path: str) -> str:
    return "@key.**" if path == WHOLE_KEY else path


class _PathReader:
    """For paths in one part, no two of which can match the same field."""

    def __init__(self, spec: MaskingSpec, paths: list[str]) -> None:
        self.paths, self._part = paths, parse_path(paths[0]).part
        records = RecordMasker(reading_spec(spec, list(map(reading_path, paths))), b"", observe=self._observe)
        self._masker = in_batches(records, b"")

    def _observe(self, rule: Any, value: Any, _: Any) -> None:
        self._masker.found.append((self._masker.in_hand, rule.line, id_text(value)))

    def read(self, batch: Batch) -> tuple[list[Ids], set[int]]:
        """For each path; and the records in which they cannot be read."""
        nothing: list[bytes | None] = [None] * len(batch)
        keys, values = (
            [*column] if self._part is part else nothing
            for part, column in ((Part.KEY, batch.keys), (Part.VALUE, batch.values))
        )
        self._masker.found = []
        unreadable = set(self._masker.mask(replace(batch, keys=keys, values=values, headers=[*batch.headers])))
        self._masker.take_hits()
        columns: list[Ids] = [{} for _ in self.paths]
        for index, line, text in self._masker.found:
            column = columns[line - 1]
            if index in column:
                column[index].append(text)
            elif index not in unreadable and text != UNAVAILABLE:
                column[index] = [text]
        return columns, unreadable


class _DecodingReader:
    """The same through the formats' own libraries, for verify. It shares no parsing with the run's."""

    def __init__(self, spec: MaskingSpec, paths: list[str]) -> None:
        self.paths, self._fields = paths, DecodedFields(spec)
        self._part = parse_path(paths[0]).part

    def read(self, batch: Batch) -> tuple[list[Ids], set[int]]:
        columns: list[Ids] = [{} for _ in self.paths]
        unreadable = set()
        for index in range(len(batch)):
            try:
                decoded = self._fields.decode(self._part, batch.record(index))
                found = [_as_ids(self._fields.read(reading_path(path), decoded)) for path in self.paths]
            except Rejected:
                unreadable.add(index)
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
    """An id is the same whether it is a number or text, bare or the one field of a key."""

    def __init__(self, spec: MaskingSpec, ends: Sequence[tuple[str, ...]], decodes: bool = False) -> None:
        self._ends = ends
        paths = dict.fromkeys(path for end in ends for path in end)
        befores = [before for before in map(before_of, paths) if before]
        self._op = befores[0].partition("before")[0] + "op" if befores else ""
        groups: dict[object, list[str]] = {}
        for path in dict.fromkeys([*paths, *befores, *filter(None, [self._op])]):
            is_simple = re.fullmatch(r"(@key\.)?\w+(\.\w+)*", path) and path not in befores
            groups.setdefault(parse_path(path).part if is_simple else path, []).append(path)
        self._readers = [(_DecodingReader if decodes else _PathReader)(spec, group) for group in groups.values()]

    def read(self, batch: Batch) -> tuple[list[Ids], list[set[int]], set[int]]:
        """For each end, its ids and the records in which it cannot be read; and the change events that delete a row."""
        found: dict[str, Ids] = {}
        failed: dict[str, set[int]] = {}
        for reader in self._readers:
            columns, unreadable = reader.read(batch)
            found.update(zip(reader.paths, columns, strict=True))
            failed.update(dict.fromkeys(reader.paths, unreadable))
        if WHOLE_KEY in found:
            keys = found[WHOLE_KEY]
            keys.update({index: [SEPARATOR.join(texts)] for index, texts in keys.items() if len(texts) > 1})
            keys.update({index: [binary_id(key)] for index in failed[WHOLE_KEY] if (key := batch.keys[index])})
            failed[WHOLE_KEY] = set()  # a binary key is its own id
        deletes = self._fall_back(found) if self._op else set()
        unread = [set().union(*(failed[path] for path in end)) for end in self._ends]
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


def _joined(columns: list[Ids], unreadable: set[int]) -> Ids:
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
            unreadable.add(index)
    return joined
