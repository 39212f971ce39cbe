"""Keeps what verify found in the state folder, since the next run overwrites the report."""

import hashlib
from pathlib import Path

import msgspec

from kclone.errors import UsageError
from kclone.io.state_file import write_private
from kclone.model.findings import Side
from kclone.model.unsound import Unsound


class UnsoundFiles:
    """One for each topic of one side, whichever job it was in.

    A target's says that the data may still be there. A source's says that the rules let it through.
    """

    def __init__(self, folder: Path, side: Side, cluster_id: str) -> None:
        self._folder, self._side = folder, (side, cluster_id)

    def _path(self, topic: str) -> Path:
        return self._folder / f"{hashlib.sha256(repr((*self._side, topic)).encode()).hexdigest()[:16]}.unsound"

    def read(self, topic: str) -> Unsound | None:
        path = self._path(topic)
        try:
            return msgspec.json.decode(path.read_bytes(), type=Unsound)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except msgspec.DecodeError:
            hint = "Delete it, and run with --if-exists replace and --verify."
            raise UsageError(f"{path} is damaged; it said what verify had found in {topic}", hint) from None

    def write(self, topic: str, found: Unsound | None) -> None:
        if found:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private(self._path(topic), msgspec.json.encode(found))
        else:
            self._path(topic).unlink(missing_ok=True)
