"""Converts a job's value to its field's type. Flags, variables, job files and Python all go through here."""

import dataclasses
import datetime
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from kclone.errors import UsageError, did_you_mean

Flag = dataclasses.Field[Any]


def convert(
    flag: Flag,
    value: Any,
    where: str,
    expand: Callable[[str], str] = str,
    folder: Path = Path(),
) -> Any:
    """`where` names the value in messages. A job file also gives its way to `expand` variables, and its `folder`."""
    facts = flag.metadata

    def text_of(item: Any) -> str:
        if isinstance(item, bool) or not isinstance(item, str | int | datetime.date | os.PathLike):
            raise UsageError(f"{where} must be text in quotes")
        return expand(str(os.fspath(item) if isinstance(item, os.PathLike) else item)).strip()

    def typed(text: str) -> Any:
        if "=FILE" in facts["metavar"] and text.partition("=")[2].strip():
            name, _, file = text.partition("=")
            return f"{name}={folder / Path(file.strip()).expanduser()}"
        if facts["metavar"] == "DIR|URL" and text and "://" not in text:
            return str(folder / Path(text).expanduser())
        return (folder / Path(text).expanduser() if text else None) if facts["metavar"] in ("FILE", "DIR") else text

    is_many = isinstance(value, Iterable) and not isinstance(value, str | dict)
    if value is None or (value == "" == flag.default):
        return flag.default
    if isinstance(value, float) and "least" in facts:
        value = math.ceil(value)
    if isinstance(flag.default, bool):
        if value not in (True, False):
            raise UsageError(f"{where} must be true or false, without quotes")
        return bool(value)
    if isinstance(flag.default, tuple):
        texts = map(text_of, value if is_many else [value])
        pieces = (piece.strip() for text in texts for piece in (text.split(",") if facts.get("commas") else [text]))
        return tuple(map(typed, dict.fromkeys(filter(None, pieces))))
    text = ",".join(map(text_of, value)) if is_many and facts.get("joins") else text_of(value)
    if "least" in facts:
        if not text.removeprefix("-").isdecimal():
            raise UsageError(f"{where} must be a whole number")
        if int(text) < facts["least"]:
            raise UsageError(f"{where} must be at least {facts['least']}")
        return int(text)
    if choices := facts.get("choices"):
        if text.lower() not in choices:
            raise UsageError(f"{where} must be one of {', '.join(choices)}", did_you_mean(text, choices))
        return text.lower()
    return typed(text)
