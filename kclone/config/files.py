"""Reads the files that a job names."""

from pathlib import Path

from kclone.errors import UsageError
from kclone.limits import MAX_FILE_BYTES


def read_bytes(path: Path, what: str, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise UsageError(
            f"cannot read the {what} {path}: {error.strerror}", "Check its path and permissions."
        ) from None
    if len(content) > limit:
        raise UsageError(f"the {what} {path} is larger than {limit >> 20} MiB", "Check that it is the right file.")
    return content


def read_text(path: Path, what: str) -> str:
    return as_text(read_bytes(path, what), path, what)


def as_text(content: bytes, path: Path, what: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"the {what} {path} is not UTF-8 text", "Save it as UTF-8.")
    return text
