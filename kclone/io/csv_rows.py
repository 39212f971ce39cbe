"""CSV with a header, as JSON objects and back. As in Postgres, an empty cell is null and "" is empty text."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, cast

import msgspec

from kclone.errors import UsageError
from kclone.limits import MAX_RECORD_BYTES
from kclone.masking.pii.values import reads_as_data
from kclone.model.records import Batch

CellType = Literal["text", "number", "boolean"]

_EMPTY_TEXT = "\0"  # stands for "" while the csv module, which cannot tell it from an empty cell, reads the rows
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?").fullmatch
_BOOLEANS = {"t": b"true", "true": b"true", "f": b"false", "false": b"false"}
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODER = msgspec.json.Encoder()


class CsvRows:
    """`type_of` says by its name whether the rules need a column as a number or a boolean. All others are text.

    `named` are the columns that the rules name.
    """

    def __init__(self, delimiter: str, type_of: Callable[[str], CellType], named: Collection[str]) -> None:
        self._delimiter, self._type_of, self._named, self._lines_before = delimiter, type_of, named, 0
        self.empty_rows = 0
        self._needs_quotes = re.compile(rf'["\r\n{re.escape(delimiter)}]|^(?:\\\.)?\Z').search
        self._quoted_cell = re.compile(rf'(?<![^{re.escape(delimiter)}\r\n])"(?:[^"]++|"")*+"')
        self._header: list[str] = []
        self._is_header_written = False
        self._spellings: dict[tuple[int, bytes], str] = {}  # of each column's booleans
        csv.field_size_limit(MAX_RECORD_BYTES)

    def batches(self, chunks: Iterable[bytes]) -> Iterator[Batch]:
        """Each chunk ends with a row. A record's offset is the number of the line on which its row ends."""
        for chunk in chunks:
            numbers, rows = self._rows(chunk)
            if rows and not self._header:
                self._read_header(rows[0], rows[1:2])
                del numbers[0], rows[0]
            count = len(rows)
            yield Batch(
                [0] * count, numbers, [-1] * count, [None] * count, self._as_json(numbers, rows), [None] * count
            )

    def _rows(self, chunk: bytes) -> tuple[list[int], list[list[str]]]:
        try:
            text = chunk.decode("utf-8" if self._lines_before else "utf-8-sig")
        except UnicodeDecodeError:
            raise UsageError("the input is not UTF-8", "Save it as CSV in UTF-8.") from None
        if _EMPTY_TEXT in text:
            raise UsageError("the input has a zero byte, so it is not CSV in UTF-8", "Save it as that.")
        if '""' in text:
            text = self._quoted_cell.sub(lambda cell: _EMPTY_TEXT if cell[0] == '""' else cell[0], text)
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=self._delimiter, strict=True)
        numbers, rows, last_read = list[int](), list[list[str]](), self._lines_before
        width = len(self._header)
        try:
            for row in reader:
                last_read = self._lines_before + reader.line_num
                if width == 1 or (any(row) and (len(row) > 1 or row[0].strip())):
                    numbers.append(last_read)
                    rows.append(row or [""])  # with one column, a blank line is Postgres's null
                    width = width or len(row)
                else:
                    self.empty_rows += len(row) > 1
        except csv.Error:
            what = f"the row on line {last_read + 1} of the input has a quote that is not closed or doubled"
            raise UsageError(what, "If its cells are not parted by commas, give --delimiter.") from None
        self._lines_before += reader.line_num
        return numbers, rows

    def _read_header(self, row: list[str], after: list[list[str]]) -> None:
        names = [name.strip() for name in row]
        for separator in (it for it in _SEPARATORS if it != self._delimiter and it in row[0] and len(row) == 1):
            if not row[0].lower().startswith("sep=") and not (after and len(after[0]) > 1):
                shown = r"$'\t'" if separator == "\t" else f"'{separator}'"
                raise UsageError(
                    f"the input's cells are parted by {_SEPARATORS[separator]}", f"Give --delimiter {shown}."
                )
        if sum(map(bool, names)) == 1 and (len(row) > 1 or (after and len(after[0]) > 1)):
            raise UsageError("the input starts with a title, and not with its header", "Remove the lines above that.")
        if not all(names) or _EMPTY_TEXT in names or len(set(names)) < len(names):
            what = "the input's first row has an empty or a repeated name, so it is no header"
            raise UsageError(what, "Give each column a name of its own; in psql, write WITH (FORMAT csv, HEADER).")
        self._refuse_data(names)
        self._header, types = row, list(map(self._type_of, names))
        self._typed = [(at, kind) for at, kind in enumerate(types) if kind != "text"]
        fields: list[Any] = [(f"c{at}", str | None if it == "text" else msgspec.Raw) for at, it in enumerate(types)]
        renamed = {field: name for (field, _), name in zip(fields, names, strict=True)}
        self._row = msgspec.defstruct("Row", fields, rename=renamed, forbid_unknown_fields=True, gc=False)
        self._decode = msgspec.json.Decoder(self._row).decode_lines

    def _refuse_data(self, names: list[str]) -> None:
        """A header is copied as it is, and its names are printed. Only a name that a rule has shows that it is one."""
        named = {name.lower() for name in self._named}
        unnamed = [name for name in names if name.lower() not in named]
        is_data = any(map(reads_as_data, unnamed))
        if is_data or unnamed == names:
            why = "looks like data" if is_data else "has none of the rules' names"
            hint = "Put the columns' names on the first line; in psql, write WITH (FORMAT csv, HEADER)."
            hint += " If it is one, check --topic and --at, and name its columns in the rules."
            raise UsageError(f"the input's first row {why}, so it is no header", hint)

    def _as_json(self, numbers: list[int], rows: list[list[Any]]) -> list[bytes | None]:
        for number, row in zip(numbers, rows, strict=True):
            if len(row) != len(self._header):
                what = f"line {number} of the input has {len(row)} cells, and its header has {len(self._header)}"
                raise UsageError(what, "The header must be the first line. Quote a cell that has the delimiter in it.")
            for at, kind in self._typed:
                row[at] = self._as_typed(at, kind, row[at])
        lines = _ENCODER.encode_lines([self._row(*row) for row in rows])
        # No text can hold these, since a quote inside one has a backslash before it.
        lines = lines.replace(b'":""', b'":null').replace(b'":"\\u0000"', b'":""')
        return [*lines.split(b"\n")[:-1]]

    def _as_typed(self, at: int, kind: CellType, cell: str) -> str | msgspec.Raw:
        if kind == "boolean" and (word := _BOOLEANS.get(cell.lower())):
            self._spellings[at, word] = cell
            return msgspec.Raw(word)
        return msgspec.Raw(cell.encode()) if kind == "number" and _NUMBER(cell) else cell

    def written(self, batch: Batch, _: object) -> bytes:
        if not self._header:
            return b""
        rows: list[Any] = [*map(msgspec.structs.astuple, self._decode(b"\n".join(filter(None, batch.values))))]
        rows = [*map(self._untyped, rows)] if self._typed else rows
        rows = rows if self._is_header_written else [self._header, *rows]
        self._is_header_written = True
        return "".join(map(self._line, rows)).encode()

    def _line(self, row: Sequence[str | None]) -> str:
        line = self._delimiter.join([cell or "" for cell in row] if None in row else cast(Sequence[str], row))
        is_plain = not ('"' in line or "\n" in line or "\r" in line or "" in row or line == "\\.")
        if is_plain and line.count(self._delimiter) < len(row):
            return line + "\n"
        cells = ("" if it is None else _in_quotes(it) if self._needs_quotes(it) else it for it in row)
        return self._delimiter.join(cells) + "\n"

    def _untyped(self, row: tuple[Any, ...]) -> list[str | None]:
        cells = list(row)
        for at, _ in self._typed:
            written = bytes(row[at])
            is_plain = written[:1] not in b'"n'
            cells[at] = (
                self._spellings.get((at, written), written.decode()) if is_plain else msgspec.json.decode(written)
            )
        return cells


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
