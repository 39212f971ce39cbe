"""Reads and writes a snapshot's manifest, and checks the files that it names."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Iterator
from typing import Any

import msgspec

from kclone.errors import KcloneError
from kclone.io.snapshot.folder import DATA_FILE, MANIFEST, SnapshotFolder
from kclone.limits import MAX_DATA_FILE_BYTES, MAX_REPORT_BYTES
from kclone.model.codes import Code
from kclone.model.options import TOPIC_NAME
from kclone.model.snapshot import SNAPSHOT_VERSION, Manifest
from kclone.model.state import DataFile


class SnapshotDamaged(KcloneError):
    exit_code = 3

    def __init__(self, folder: SnapshotFolder, name: str, what: str, hint: str = "") -> None:
        super().__init__(f"{folder.address}/{name} {what}", hint or f"{Code.SNAPSHOT_DAMAGED.fix.capitalize()}.")


@contextlib.contextmanager
def naming_damage(folder: SnapshotFolder, file: DataFile) -> Iterator[None]:
    try:
        yield
    except ValueError:
        what = f"{folder.address}/{file.path} is not one of kclone's data files"
        raise KcloneError(what, "Export a new snapshot.") from None
    except SnapshotDamaged as damage:  # its exit code would say that the target is untouched
        raise KcloneError(damage.message, damage.hint) from None


def _checksum(document: dict[str, Any]) -> str:
    """Of the content, so that a tool which changes the line ends or the indentation does no harm."""
    rest = {key: value for key, value in document.items() if key != "checksum"}
    return hashlib.sha256(msgspec.json.encode(rest, order="sorted")).hexdigest()


def write_manifest(folder: SnapshotFolder, manifest: Manifest) -> None:
    sealed = dataclasses.replace(manifest, checksum=_checksum(msgspec.json.decode(msgspec.json.encode(manifest))))
    folder.publish(msgspec.json.format(msgspec.json.encode(sealed), indent=2) + b"\n")


def read_manifest(folder: SnapshotFolder) -> Manifest:
    def damaged(what: str, hint: str = "") -> SnapshotDamaged:
        return SnapshotDamaged(folder, MANIFEST, what, hint)

    if (size := folder.size(MANIFEST)) is None:
        raise damaged(
            "is missing, so there is no snapshot", "Give its folder, unpacked, and check that the export ended well."
        )
    if size > MAX_REPORT_BYTES:
        raise damaged(f"is larger than {MAX_REPORT_BYTES >> 20} MiB")
    try:
        document = msgspec.json.decode(folder.read(MANIFEST).removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any])
        if isinstance(version := document.get("version"), int) and version > SNAPSHOT_VERSION:
            raise damaged(f"has the format version {version}, which is from a later kclone", "Upgrade kclone.")
        manifest = msgspec.convert(document, Manifest, str_keys=True)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        raise damaged("is cut, or is not a snapshot's manifest") from None
    for path in (file.path for topic in manifest.topics for file in topic.files):
        if not DATA_FILE.fullmatch(path):
            raise damaged(f"names {path[:300]!a}, which is not a data file in the snapshot's folder")
    if manifest.checksum != _checksum(document) or not _is_consistent(manifest):
        raise damaged("has been altered")
    return manifest


def _is_consistent(manifest: Manifest) -> bool:
    count = len(manifest.schemas)
    return all(
        0 <= item.schema < index for index, one in enumerate(manifest.schemas) for item in one.references
    ) and all(
        TOPIC_NAME.fullmatch(topic.name)
        and topic.records == sum(file.records for file in topic.files)
        and all(0 <= span.partition < topic.partitions for span in topic.ranges)
        and {part: len(known.versions) for part, known in topic.layout.items()}
        == {part: sum(0 <= index < count for index in indexes) for part, indexes in topic.schemas.items()}
        for topic in manifest.topics
    )


def read_data(folder: SnapshotFolder, file: DataFile) -> bytes:
    """It is checked each time that it is read, since it may change during a restore."""
    size = folder.size(file.path)
    if size is None:
        raise SnapshotDamaged(folder, file.path, "is missing")
    if size != file.size or size > MAX_DATA_FILE_BYTES:
        raise SnapshotDamaged(folder, file.path, f"has {size:,} bytes, and the export wrote {file.size:,}")
    content = folder.read(file.path)
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise SnapshotDamaged(folder, file.path, "has been altered: its checksum is not the manifest's")
    return content
