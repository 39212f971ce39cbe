"""A snapshot's folder, through fsspec."""

import contextlib
import functools
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from kclone.errors import KcloneError, UsageError, require_extra

MANIFEST = "manifest.json"
DATA_FILE = re.compile(r"data/(?!\.\.?/)[A-Za-z0-9._-]{1,249}/[0-9]{20}-[0-9a-f]{8}\.parquet")


class SnapshotFolder:
    def __init__(self, location: str) -> None:
        if "::" in location or re.match(r"[^/]*://[^?]*[@?]", location):
            hint = "Write it as s3://bucket/folder, and give any credentials as the store's own tools take them."
            raise UsageError("a snapshot's URL cannot hold credentials, a query or another URL", hint)
        self.is_local = "://" not in location or location.startswith("file://")
        self.address = str(Path(location.removeprefix("file://")).absolute()) if self.is_local else location.rstrip("/")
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
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with Path(path).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # a checkpoint is about to count it as written

    def publish(self, manifest: bytes) -> None:
        """A reader gets the old manifest or the new one, and never a part of one."""
        self.write(f"{MANIFEST}.new" if self.is_local else MANIFEST, manifest)
        if self.is_local:
            with self._at("write", MANIFEST) as (_, path):
                Path(f"{path}.new").replace(path)

    def data_files(self) -> dict[str, int]:
        """With their sizes. It leaves out whatever kclone would not have named so."""
        with self._at("list", "data") as (files, path):
            found = files.find(path, detail=True)
        sizes = {"data" + name.removeprefix(path): facts["size"] for name, facts in found.items()}
        return {name: size for name, size in sizes.items() if DATA_FILE.fullmatch(name)}

    def remove_data(self, but: Collection[str]) -> None:
        for name in self.data_files().keys() - set(but):
            with self._at("delete", name) as (files, path):
                files.rm_file(path)
