"""A snapshot's folder, through fsspec."""

import contextlib
import fcntl
import functools
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from kclone.errors import KcloneError, UsageError, require_extra

MANIFEST = "manifest.json"
DATA_FILE = re.compile(r"data/(?!\.\.?/)[A-Za-z0-9._-]{1,249}/[0-9]{20}-[0-9a-f]{8}\.parquet")


_LOCAL = re.compile(r"(?i)(?:file|local)://(?:localhost(?=/))?(.*)", re.DOTALL)
# fsspec opens these too, but they keep nothing, or keep it somewhere else than the URL says.
_NOT_STORES = re.compile(r"memory|zip|tar|libarchive|\w*cached?|dir|data|generic|reference|async_?wrapper")
_LEASE = "export.lock"


class SnapshotFolder:
    """If it `is_private`, only their owner can read the files that it writes on a disk."""

    def __init__(self, location: str, is_private: bool = False) -> None:
        # In Azure's usual address, what comes before the @ is a container.
        if "::" in location or re.match(r"[^/]*://[^?]*[@?]", re.sub(r"^(abfss?://)[a-z0-9$-]+@", r"\1", location)):
            hint = "Write it as s3://bucket/folder, and give any credentials as the store's own tools take them."
            raise UsageError("a snapshot's URL cannot hold credentials, a query or another URL", hint)
        if "://" in location and _NOT_STORES.fullmatch(scheme := location.partition("://")[0].lower()):
            raise UsageError(
                f"{scheme}:// cannot keep a snapshot", "Give a folder, or a URL such as s3://bucket/folder."
            )
        if (local := _LOCAL.fullmatch(location)) and not local[1].startswith(("/", "./", "../")):
            raise UsageError(f"{location} names another machine", "Write file:///folder, with three slashes.")
        self.is_local, self._is_private = bool(local) or "://" not in location, is_private
        self.address = str(Path(local[1] if local else location).absolute()) if self.is_local else location.rstrip("/")
        self.id = self.address

    @functools.cached_property
    def _store(self) -> tuple[Any, str]:
        import fsspec  # slow to load

        if self.address.startswith(("s3://", "s3a://")):
            require_extra("a snapshot in S3", "s3fs", "s3fs")
        try:
            # Other processes change the folder, so no listing is kept.
            store: tuple[Any, str] = fsspec.url_to_fs(self.address, use_listings_cache=False, skip_instance_cache=True)
        except (ImportError, ValueError):
            what = f"no library for {self.address.partition('://')[0]}:// is installed"
            raise UsageError(what, "Check the URL, or install that store's package for fsspec.") from None
        return store

    @contextlib.contextmanager
    def _at(self, verb: str, name: str) -> Iterator[tuple[Any, str]]:
        files, root = self._store
        try:
            yield files, f"{root}/{name}"
        except Exception as error:  # a store's own text may hold a key or a signed URL
            why = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else type(error).__name__
            hint = "free space and permissions" if self.is_local else "bucket, endpoint, credentials and permissions"
            raise KcloneError(f"cannot {verb} {self.address}/{name}: {why}", f"Check its {hint}.") from None

    def size(self, name: str) -> int | None:
        """None if there is no such file."""
        with self._at("read", name) as (files, path):
            try:
                found = files.info(path)
            except (FileNotFoundError, NotADirectoryError):
                return None
        return int(found["size"]) if found["type"] == "file" else None

    def read(self, name: str) -> bytes:
        with self._at("read", name) as (files, path):
            return bytes(files.cat_file(path))

    def write(self, name: str, content: bytes) -> None:
        with self._at("write", name) as (files, path):
            if not self.is_local:
                files.pipe_file(path, content)
                return
            self._make_folders(Path(path).parent)
            Path(path).unlink(missing_ok=True)
            with open(path, "xb", opener=functools.partial(os.open, mode=0o600 if self._is_private else 0o666)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # a checkpoint is about to count it as written
            _sync(Path(path).parent)

    def _make_folders(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folders(folder.parent)
            is_ours = folder.is_relative_to(self.address)
            folder.mkdir(0o700 if self._is_private and is_ours else 0o777, exist_ok=True)
            _sync(folder.parent)

    def publish(self, manifest: bytes) -> None:
        """A reader gets the old manifest or the new one, and never a part of one."""
        self.write(f"{MANIFEST}.new" if self.is_local else MANIFEST, manifest)
        if self.is_local:
            with self._at("write", MANIFEST) as (_, path):
                Path(f"{path}.new").replace(path)
                _sync(Path(path).parent)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """For a folder on a disk. The system releases the lock if the process dies."""
        with self._at("write", ""):
            self._make_folders(Path(self.address))
            descriptor = os.open(self.address, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise KcloneError(f"another export is writing to {self.address}", "Let it end.") from None
            yield
        finally:
            os.close(descriptor)

    def remove(self, name: str) -> None:
        with self._at("delete", name) as (files, path):
            files.rm_file(path)

    def data_files(self) -> dict[str, int]:
        """With their sizes. It leaves out whatever kclone would not have named so."""
        with self._at("list", "data") as (files, path):
            found = files.find(path, detail=True)
        sizes = {"data" + name.removeprefix(path): facts["size"] for name, facts in found.items()}
        return {name: size for name, size in sizes.items() if DATA_FILE.fullmatch(name)}

    def remove_data(self, but: Collection[str]) -> None:
        for name in self.data_files().keys() - set(but):
            self.remove(name)


def _sync(folder: Path) -> None:
    """A new name lasts through a power cut only once its folder is written."""
    with contextlib.suppress(PermissionError):  # a folder above the snapshot may not be readable
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class LeaseFile:
    """Where an export in an object store keeps its lock, since a store has no locks of its own."""

    timeout = 0.0

    def __init__(self, folder: SnapshotFolder) -> None:
        self._folder = folder

    def read(self, topics: list[str]) -> dict[str, tuple[int, str]]:
        content = self._folder.read(_LEASE) if self._folder.size(_LEASE) else b""
        found = re.fullmatch(rb"([0-9]{1,20}) (\w+)", content)
        return dict.fromkeys(topics, (int(found[1]), found[2].decode()) if found else (0, ""))

    def write(self, topics: list[str], offset: int, metadata: str) -> None:
        if metadata:
            self._folder.write(_LEASE, f"{offset} {metadata}".encode())
        else:
            self._folder.remove(_LEASE)

    def close(self) -> None:
        pass
