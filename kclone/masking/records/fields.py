"""The run's field reader. It walks a record as an editor does, so it is fast, and runs in the kernel."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from kclone.errors import Rejected
from kclone.masking.records.batches import BatchMasker
from kclone.masking.records.decoding import RecordDecoder
from kclone.masking.records.masker import RecordMasker
from kclone.masking.records.payloads import Translate, same_id
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.actions import Observer
from kclone.masking.rules.parse import WHEN
from kclone.masking.rules.paths import parse_path
from kclone.masking.rules.reading import reading_rule
from kclone.masking.rules.rule import Rule
from kclone.model.records import Batch, Headers, Part

Engine = Callable[[RecordMasker, bytes], BatchMasker]


def _python(records: RecordMasker, secret: bytes) -> BatchMasker:
    return BatchMasker(records)


def reading_spec(
    spec: MaskingSpec, paths: Sequence[str], is_literal: bool = False, conditions: Sequence[str] = ()
) -> MaskingSpec:
    """A table that reads those paths in place of masking. So a path means exactly what it does in a rule."""
    rules = (
        dataclasses.replace(reading_rule(parse_path(path), n, is_literal), when=WHEN.parse(when) if when else None)
        for n, (path, when) in enumerate(itertools.zip_longest(paths, conditions), 1)
    )
    return dataclasses.replace(spec, rules=tuple(rules), unlisted="keep", keep_unknown_fields=False)


def id_text(value: Any) -> str:
    is_whole = isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value)
    return str(int(value) if is_whole else value)


class FieldReader:
    """A value is read as an action would get it. Where two paths match, the first gets the value.

    Literal paths come from a list of the topic's own fields. They follow no rename, and skip what cannot be read.
    """

    def __init__(
        self,
        spec: MaskingSpec,
        paths: Sequence[str],
        is_literal: bool = False,
        engine: Engine = _python,
        conditions: Sequence[str] = (),
    ) -> None:
        spec = reading_spec(spec, paths, is_literal, conditions)
        self._parts = {rule.path.part for rule in spec.rules}
        self._walker = engine(RecordMasker(spec, b"", observe=self._observe), b"")

    def _observe(self, rule: Rule, value: Any, _: Any) -> None:
        self._walker.found.append((self._walker.in_hand, rule.line, value))

    def read(self, batch: Batch) -> tuple[list[tuple[int, int, Any]], dict[int, Rejected]]:
        """Each value, after its record's index and its path's number from 1. Also the records that cannot be read."""
        nothing: list[bytes | None] = [None] * len(batch)
        keys = [*batch.keys] if Part.KEY in self._parts else nothing
        values = [*batch.values] if Part.VALUE in self._parts else nothing
        unreadable = self._walker.mask(dataclasses.replace(batch, keys=keys, values=values, headers=[*batch.headers]))
        self._walker.take_hits()
        found, self._walker.found = self._walker.found, []
        return found, unreadable


class _MaskerWithReader(RecordMasker):
    def __init__(self, spec: MaskingSpec, secret: bytes, translate: Translate, observe: Observer | None) -> None:
        super().__init__(spec, secret, translate, observe)
        self._reader = functools.cache(lambda path: FieldReader(spec, [path]))
        self._decoder, self._needs_record = RecordDecoder(spec, {}), True
        self._record: tuple[bytes | None, bytes | None, Headers | None] = None, None, None
        self._read, self._masked = functools.cache(self._read_field), functools.cache(self._masked_values)

    def begin(self, key: bytes | None, value: bytes | None, headers: Headers | None) -> None:
        self._record = key, value, headers
        self._read.cache_clear()
        self._masked.cache_clear()
        self.actions.record.read, self.actions.record.masked = self._read, self._masked
        super().begin(key, value, headers)

    def _read_field(self, path: str) -> str | None:
        key, value, headers = self._record
        found, unreadable = self._reader(path).read(Batch([0], [0], [0], [key], [value], [headers]))
        if unreadable:
            raise unreadable[0]
        return str(found[0][2]) if found else None

    def _masked_values(self) -> list[str]:
        leaves = self._decoder.decode(self._record).leaves
        named = (leaf for leaf in leaves if leaf.rule and not (leaf.rule.masker.free_text or leaf.rule.is_unlisted))
        return [str(leaf.value) for leaf in named if type(leaf.value) in (str, int, float, Decimal)]


def masker_for(
    spec: MaskingSpec, secret: bytes, translate: Translate = same_id, observe: Observer | None = None
) -> RecordMasker:
    """With a field reader, if some rule reads another field or looks for what the others mask."""
    needs_reader = any(rule.reads or "masked" in rule.finds for rule in spec.rules)
    return (_MaskerWithReader if needs_reader else RecordMasker)(spec, secret, translate, observe)
