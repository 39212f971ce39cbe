"""Reads the values at some paths out of a record's bytes. Subsets, scan and per= use it."""

import dataclasses
import functools
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from kclone.errors import Rejected
from kclone.masking.formats.windows import split_window
from kclone.masking.records.decoding import RecordDecoder
from kclone.masking.records.masker import RecordMasker
from kclone.masking.records.payloads import Translate, same_id
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.actions import Observer
from kclone.masking.rules.paths import parse_path
from kclone.masking.rules.reading import reading_rule
from kclone.model.records import Headers, Part, Record


def reading_spec(spec: MaskingSpec, paths: Sequence[str], is_literal: bool = False) -> MaskingSpec:
    """A table that reads those paths in place of masking. So a path means exactly what it does in a rule."""
    rules = (reading_rule(parse_path(path), n, is_literal) for n, path in enumerate(paths, 1))
    return dataclasses.replace(spec, rules=tuple(rules), unlisted="keep", keep_unknown_fields=False)


class FieldReader:
    """A value is read as an action would get it. Where two paths match, the first gets the value.

    Literal paths come from a list of the topic's own fields. They follow no rename, and skip what cannot be read.
    """

    def __init__(self, spec: MaskingSpec, paths: Sequence[str], is_literal: bool = False) -> None:
        spec = reading_spec(spec, paths, is_literal)
        self.parts, self._is_literal = {rule.path.part for rule in spec.rules}, is_literal
        self._window_bytes = spec.layout[Part.KEY].window_bytes
        self._found: list[tuple[int, Any]] = []
        self._masker = RecordMasker(
            spec, b"", observe=lambda rule, value, _: self._found.append((rule.line - 1, value))
        )

    def read(self, record: Record) -> list[tuple[int, Any]]:
        """Each value in the record's own order, with the index of its path. Raises Rejected if one is unreadable."""
        key, value, headers = record
        self._found = []
        self._masker.actions.hits.clear()
        try:
            self._masker.mask(
                key if Part.KEY in self.parts else None, value if Part.VALUE in self.parts else None, headers
            )
        except Rejected:
            if not self._is_literal:
                raise
        return self._found

    def key_body(self, record: Record) -> bytes | None:
        """The key's bytes without its schema id and its window."""
        inner = record[0] and split_window(record[0], self._window_bytes)[0]
        return inner and self._masker.parts[Part.KEY].body(inner, record[2])


class _MaskerWithReader(RecordMasker):
    def __init__(self, spec: MaskingSpec, secret: bytes, translate: Translate, observe: Observer | None) -> None:
        super().__init__(spec, secret, translate, observe)
        self._reader = functools.cache(lambda path: FieldReader(spec, [path]))
        self._decoder, self._needs_record = RecordDecoder(spec, {}), True

    def begin(self, key: bytes | None, value: bytes | None, headers: Headers | None) -> None:
        def read(path: str) -> str | None:
            return next((str(found) for _, found in self._reader(path).read((key, value, headers))), None)

        @functools.cache
        def masked() -> list[str]:
            leaves = self._decoder.decode((key, value, headers)).leaves
            named = (leaf for leaf in leaves if leaf.rule and not (leaf.rule.masker.free_text or leaf.rule.is_unlisted))
            return [str(leaf.value) for leaf in named if type(leaf.value) in (str, int, float, Decimal)]

        self.actions.record.read, self.actions.record.masked = functools.cache(read), masked
        super().begin(key, value, headers)


def masker_for(
    spec: MaskingSpec, secret: bytes, translate: Translate = same_id, observe: Observer | None = None
) -> RecordMasker:
    """With a field reader, if some rule has a per= field or looks for what the others mask."""
    needs_reader = any(rule.per_path or "masked" in rule.finds for rule in spec.rules)
    return (_MaskerWithReader if needs_reader else RecordMasker)(spec, secret, translate, observe)
