"""Keeps a run's state in a private file until the run has ended. The file holds the salt, but no secret or record."""

import contextlib
import glob
import os
from collections.abc import Iterator
from pathlib import Path

import filelock
import msgspec

from kclone.errors import KcloneError, UsageError
from kclone.io.choosing.verdicts import VerdictFile
from kclone.io.upgrades import upgrade_state
from kclone.model.state import STATE_VERSION, State


class StateFile:
    def __init__(self, folder: Path | None, job_id: str) -> None:
        folder = folder or Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "kclone"
        self.job_id, self.path = job_id, folder / f"{job_id}.json"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        lock = filelock.FileLock(self.path.with_suffix(".lock"), timeout=1, mode=0o600)
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise KcloneError("another run of this job is under way", "Let it end, or stop it.") from None
        except OSError as error:
            what = f"cannot keep the run's state in {self.path.parent}: {error.strerror}"
            raise UsageError(what, "Give --state-dir a folder that this user may write to.") from None
        try:
            yield
        finally:
            self.originals.unlink(missing_ok=True)
            lock.release()

    def load(self) -> State | None:
        try:
            content = self.path.read_bytes()
            if msgspec.json.decode(content)["version"] == STATE_VERSION:
                return upgrade_state(msgspec.json.decode(content, type=State))
            why = "is from a later kclone"
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            why = f"cannot be read: {error.strerror}"
        except (msgspec.DecodeError, KeyError, TypeError):
            why = "is damaged"
        raise UsageError(f"the state file {self.path} {why}", "Delete it to start again from the beginning.")

    def save(self, state: State) -> None:
        write_private(self.path, msgspec.json.encode(state))

    def verdicts(self, choice_id: str) -> VerdictFile:
        """It stays after the run, for `kclone verify`, which does not know the job's id."""
        found = self.path.parent.glob(f"*-{glob.escape(choice_id)}.chosen")
        return VerdictFile(next(found, self.path.with_name(f"{self.job_id}-{choice_id}.chosen")))

    @property
    def originals(self) -> Path:
        """The guard's file of fingerprints. It is of no use once the process that made it has ended."""
        return self.path.with_name(f"{self.job_id or 'job'}.originals")

    def forget_verdicts(self, but: str) -> None:
        for path in set(self.path.parent.glob(f"{self.job_id}-*.chosen")) - {self.verdicts(but).path}:
            path.unlink()

    def delete(self) -> None:
        self.path.unlink()


def write_private(path: Path, content: bytes) -> None:
    """A reader gets the old content or the new, and never a part of one."""
    draft = path.with_suffix(".new")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise KcloneError(f"cannot write {path}: {error.strerror}", "Check that folder's space, then resume.") from None
