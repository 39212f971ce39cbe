"""Parses --link, --where and --exclude-entities."""

import csv
import datetime
import hashlib
import heapq
import io
import re
from collections.abc import Iterator
from pathlib import Path

from kclone.config.files import as_text, read_bytes
from kclone.config.scope import parse_time
from kclone.errors import UsageError
from kclone.limits import MAX_LIST_BYTES
from kclone.masking.rules.conditions import BadCondition, parse_condition
from kclone.masking.rules.paths import QUOTED, parse_path
from kclone.model.choices import SEPARATOR, End, ErasureList, Link
from kclone.model.records import Part

_PATH = re.compile(rf"(?:{QUOTED}|\{{[^}}]*\}}|[^,])++")
_SIDES = re.compile(rf"((?:{QUOTED}|[^=])*+)=(.*)")
_PADDING = " \t\xa0\ufeff\u200b\u200e\u200f\u202f\x1a"
_PLAIN_ID = re.compile(r"[\w@.+-]{1,1000}\n")
_SORTED_BYTES = 2 << 20
_QUOTED_ID = re.compile(r"""=?"(.*)"|'(.*)'|“(.*)”|‘(.*)’|„(.*)“""")


def parse_link(text: str) -> Link:
    usage = f"--link {text} is not child:path=parent:path", "Write it as orders:customer_id=customers:id."
    if not (sides := _SIDES.fullmatch(text)):
        raise UsageError(*usage)
    link = Link(_end(sides[1], *usage), _end(sides[2], *usage))
    if len(link.child.paths) != len(link.parent.paths) and ("@key",) not in (link.child.paths, link.parent.paths):
        raise UsageError(f"--link {text} has more fields at one end than at the other", "List them in the same order.")
    return link


def _end(text: str, mistake: str, hint: str) -> End:
    topic, _, written = (part.strip() for part in text.partition(":"))
    paths = tuple(path.strip() for path in _PATH.findall(written))
    if not topic or not paths:
        raise UsageError(mistake, hint)
    for path in paths:
        try:
            if parse_path(path).part is Part.TIMESTAMP:
                raise ValueError("a timestamp is no id")
        except ValueError as error:
            raise UsageError(mistake, f"{path}: {error}") from None
    return End(topic, paths)


def parse_where(text: str, now: float) -> tuple[str, str]:
    """The topic, and the condition with any time as ISO 8601."""

    def as_iso(written: str) -> str:
        if re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T\S*)?$", written) or not re.match(r"-?[0-9]", written):
            return written
        return datetime.datetime.fromtimestamp(parse_time("where", written, now) / 1000, datetime.UTC).isoformat()

    topic, colon, written = text.partition(":")
    try:
        if not colon or not re.fullmatch(r"[A-Za-z0-9._*?\[\]!-]+", topic.strip()):
            raise BadCondition("expected the topic first, as in customers:country=DE", -len(topic) - 1)
        condition = parse_condition(written, as_iso)
        if condition.path.part is Part.TIMESTAMP:
            raise BadCondition("use --since and --until for the records' timestamps", 0)
    except BadCondition as error:
        pointer = " " * (len(topic) + 1 + error.at) + "^"
        # The rules are not known yet, so anything but a short code may be the value of a masked field.
        shown = re.sub(r"(?s)(?<=[=<>~]).*(?:\w{4}|[@.]).*", lambda it: re.sub(r"\w", "*", it[0]), text, count=1)
        raise UsageError(f"--where: {error}", f"  {shown}\n  {pointer}") from None
    return topic.strip(), condition.text


def parse_erasure(text: str) -> tuple[End, Path]:
    usage = "--exclude-entities takes topic:path=FILE", "Write it as customers:id=erased.txt."
    if not (sides := _SIDES.fullmatch(text)) or not sides[2].strip():
        raise UsageError(*usage)
    return _end(sides[1], *usage), Path(sides[2].strip())


def read_erasure_list(end: End, file: Path) -> ErasureList:
    """No message quotes a line."""
    content, cleaned = read_bytes(file, "erasure list", MAX_LIST_BYTES), io.BytesIO()
    as_text(content, file, "erasure list")
    is_plain = _PLAIN_ID.fullmatch if len(end.paths) == 1 else lambda _: None
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig"), 1):
        if not is_plain(line):
            cells = _cells(line.strip(f"{_PADDING}\n"))
            if cells is None or (cells and (len(cells) != len(end.paths) or not all(cells))):
                what = "one id" if len(end.paths) == 1 else f"{len(end.paths)} values with commas between them"
                hint = 'Keep only that on each line. Put an id that has a comma, a semicolon or a tab in "quotes".'
                raise UsageError(f"{file}:{number}: expected {what}", hint)
            line = SEPARATOR.join(cells) + "\n"
        cleaned.write(line.encode())
    return ErasureList(end, str(file), hashlib.sha256(content).hexdigest(), cleaned.getvalue())


def choices_hash(links: list[Link], where: list[str], erasures: list[ErasureList]) -> str:
    """Of the `repr` of all three, with each list's rows sorted. Positions store it, so that form must stay."""
    digest = hashlib.sha256(f"({links!r}, {where!r}, [".encode())
    for index, listed in enumerate(erasures):
        digest.update(f"{', ' if index else ''}({listed.end!r}, [".encode())
        for number, row in enumerate(_sorted_rows(listed.lines)):
            digest.update(f"{', ' if number else ''}{tuple(row.decode().split(chr(0)))!r}".encode())
        digest.update(b"])")
    digest.update(b"])")
    return digest.hexdigest()


def _sorted_rows(lines: bytes) -> Iterator[bytes]:
    """Sorted in pieces, since a Python object for each line would take many times the list's size."""
    file, pieces = io.BytesIO(lines.replace(SEPARATOR.encode(), b"\0")), []
    while piece := file.readlines(_SORTED_BYTES):
        pieces.append(io.BytesIO(b"\n".join(sorted(line[:-1] for line in piece)) + b"\n"))
    return filter(None, heapq.merge(*((line[:-1] for line in piece) for piece in pieces)))


def _cells(line: str) -> list[str] | None:
    """None if its quotes do not match."""
    delimiter = re.search(r"[,;\t]|$", re.sub(r'"[^"]*"', "", line))
    if line.count('"') % 2 or len(line) > csv.field_size_limit():
        return None
    cells = next(csv.reader([line], delimiter=(delimiter and delimiter[0]) or ",", skipinitialspace=True), [])
    cells = [_unquoted(cell.strip(_PADDING)) for cell in cells]
    while cells and not cells[-1]:  # a spreadsheet's empty columns
        cells.pop()
    return cells


def _unquoted(cell: str) -> str:
    quoted = _QUOTED_ID.fullmatch(cell)
    return quoted[quoted.lastindex or 0].strip(_PADDING) if quoted else cell
