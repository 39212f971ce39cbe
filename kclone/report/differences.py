"""How the lines that `kclone try` printed differ from those expected."""

import itertools
from collections.abc import Iterator
from typing import Any

from kclone.masking.rules.decoded import encode_json

_MOST = 10
_WIDEST = 60
_ABSENT: Any = object()


def differences(expected: list[Any], found: list[Any]) -> list[str]:
    pairs = enumerate(itertools.zip_longest(expected, found, fillvalue=_ABSENT), 1)
    every = [f"record {number}: {text}" for number, pair in pairs for text in _between("", *pair)]
    return every[:_MOST] + [f"and {len(every) - _MOST:,} more"] * (len(every) > _MOST)


def _between(path: str, expected: Any, found: Any) -> Iterator[str]:
    if isinstance(expected, dict) and isinstance(found, dict):
        for name in expected | found:
            yield from _between(f"{path}.{name}".lstrip("."), expected.get(name, _ABSENT), found.get(name, _ABSENT))
    elif isinstance(expected, list) and isinstance(found, list):
        for index, pair in enumerate(itertools.zip_longest(expected, found, fillvalue=_ABSENT)):
            yield from _between(f"{path}[{index}]", *pair)
    elif expected != found or isinstance(expected, bool) != isinstance(found, bool):
        yield f"{path or 'the value'} is {_shown(found)}; expected {_shown(expected)}"


def _shown(value: Any) -> str:
    text = "absent" if value is _ABSENT else encode_json(value).decode()
    return text if len(text) <= _WIDEST else text[:_WIDEST] + "…"
