"""A worker's side of the guard."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from kclone.errors import KcloneError
from kclone.masking.guard.guard import Guard, guard_key
from kclone.masking.kernel.engine import HOW_TO_BUILD, engine
from kclone.model.plan import Plan


@contextlib.contextmanager
def guard_of_worker(plan: Plan, secret: bytes, fetch: Callable[[int], bytes]) -> Iterator[Guard | None]:
    """On Spark it may be on another machine, so it first fetches the file of fingerprints, chunk by chunk."""
    if not (learnt := plan.learnt):
        yield None
        return
    if learnt.is_native and engine() != "native":
        raise KcloneError("the run has the native kernel, and one of its workers has none", HOW_TO_BUILD)
    with contextlib.ExitStack() as stack:
        path = Path(learnt.path)
        if plan.writing.spark:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "originals"
            with path.open("wb") as file:
                while chunk := fetch(file.tell()):
                    file.write(chunk)
        yield stack.enter_context(contextlib.closing(Guard(guard_key(secret, plan.run_id), path, learnt)))
