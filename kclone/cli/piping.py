"""Standard output, for the commands that stream."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator

from kclone.errors import KcloneError


@contextlib.contextmanager
def writing_out() -> Iterator[None]:
    """Under cron, standard output is often a file."""
    try:
        yield
    except OSError as error:
        _forget_output()
        hint = "Check the file or pipe that it goes to."
        raise KcloneError(f"cannot write to standard output: {error.strerror}", hint) from None


def pipe_out(chunks: Iterable[bytes]) -> bool:
    """False if the reader has closed the pipe, as `head` does."""
    for chunk in chunks:
        with writing_out():
            try:
                sys.stdout.write(chunk.decode())
                sys.stdout.flush()
            except BrokenPipeError:
                _forget_output()
                return False
    return True


def _forget_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
