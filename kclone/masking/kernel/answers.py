"""How Python answers the kernel's questions."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from kclone.errors import Rejected, as_rejection

P = ParamSpec("P")
T = TypeVar("T")


def answer(method: Callable[P, T]) -> Callable[P, T | None]:
    """None leaves the record to Python. An error that is no fault of the record ends the batch."""

    @functools.wraps(method)
    def answering(*arguments: P.args, **keywords: P.kwargs) -> T | None:
        try:
            return method(*arguments, **keywords)
        except Exception as error:
            if isinstance(failure := as_rejection(error), Rejected):
                return None
            raise failure from None

    return answering
