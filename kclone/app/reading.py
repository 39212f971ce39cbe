"""`kclone cat` and `kclone.records`: a snapshot's records, decoded, with no server."""

import fnmatch
import json
from collections.abc import Iterator, Sequence
from decimal import Decimal

from kclone.errors import UsageError, did_you_mean
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.manifest import read_manifest
from kclone.io.snapshot.printing import RecordPrinter
from kclone.io.snapshot.schemas import SnapshotSchemas
from kclone.io.snapshot.source import Snapshot
from kclone.model.decoded_record import DecodedRecord
from kclone.model.ranges import as_ranges
from kclone.model.wording import some_of


def snapshot_lines(location: str, patterns: Sequence[str], excluded: Sequence[str] = ()) -> Iterator[bytes]:
    """The manifest and the topics' names are checked at once. Each data file is checked when it is reached."""
    folder = SnapshotFolder(location)
    snapshot = Snapshot(folder, read_manifest(folder))
    topics, schemas = snapshot.topics, SnapshotSchemas(snapshot.manifest)
    for pattern in (it for it in patterns if it != "*" and not fnmatch.filter(topics, it)):
        hint = did_you_mean(pattern, topics, f"It has {some_of(topics)}.")
        raise UsageError(f"the snapshot has no topic that matches {pattern}", hint)
    names = [name for name in topics if _matches(name, patterns) and not _matches(name, excluded)]
    line_of = {name: RecordPrinter(name, topics[name].layout, schemas).line for name in names}
    records = snapshot.in_order_of_time({name: as_ranges(topics[name].ranges) for name in names})
    return (line_of[topic](stored) for _, topic, stored in records)


def as_record(line: bytes) -> DecodedRecord:
    return DecodedRecord(**json.loads(line, parse_float=_number))


def _number(text: str) -> float | Decimal:
    number = float(text)
    return number if repr(number) == text or Decimal(repr(number)) == Decimal(text) else Decimal(text)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
