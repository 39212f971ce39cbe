"""A job file: TOML with the flags' names, and a table under `topics` for each topic that has its own range."""

import contextlib
import functools
import re
import tomllib
from pathlib import Path
from typing import Any

from kclone.config.files import read_bytes, read_text
from kclone.config.scope import SCOPE_KEYS
from kclone.config.values import Flag, convert
from kclone.config.variables import expand
from kclone.errors import UsageError, did_you_mean

_OUTPUT = re.compile(r"(?im)^[ \t]*((?:report|metrics)[ \t]*=[ \t]*(?:\[[^\[\]]*\]|[^\r\n]*))")


def read_job_file(path: Path, flags: dict[str, Flag]) -> dict[str, Any]:
    """Job's arguments. Raises one UsageError that lists every mistake."""
    try:
        document = tomllib.loads(read_text(path, "job file"))
    except tomllib.TOMLDecodeError as error:
        hint = 'Text stands in straight quotes, as in since = "7d"; true and false are lower-case.'
        raise UsageError(f"{path} is not TOML: {error}", hint) from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply for a job file", "Check that it is the right file.") from None
    mistakes: list[str] = []
    tables = document.pop("topics", {})
    arguments = _arguments(document, flags, path, "", mistakes)
    if isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values()):
        arguments["topics"] = {
            name: _arguments(table, flags, path, f"topics.{name}.", mistakes) for name, table in tables.items()
        }
    else:
        mistakes.append(f'{path}: topics holds tables, as in [topics."orders"]; a list of names goes in topic')
    if mistakes:
        raise UsageError("\n".join(mistakes))
    return arguments


def outputs_in(path: Path, flags: dict[str, Flag]) -> dict[str, Any]:
    """Its `report` and `metrics`, as far as they can be read, even if the rest of the file cannot."""
    arguments: dict[str, Any] = {}
    with contextlib.suppress(UsageError):
        text = read_bytes(path, "job file").decode("utf-8-sig", "replace")
        for line in _OUTPUT.findall(text):
            with contextlib.suppress(tomllib.TOMLDecodeError):
                arguments |= _arguments(tomllib.loads(line), flags, path, "", [])
    return arguments


def _arguments(
    table: dict[str, Any], all_flags: dict[str, Flag], path: Path, within: str, mistakes: list[str]
) -> dict[str, Any]:
    arguments, flags = {}, {name: flag for name, flag in all_flags.items() if not within or name in SCOPE_KEYS}
    for key, value in table.items():
        name, where = key.lower().replace("-", "_"), f"{path}: {within}{key}"
        if name in arguments:
            mistakes.append(f"{where} is given twice; keep one")
        elif name in flags:
            # A client setting is expanded later, once it has been split into key and value.
            expanded = str if name == "setting" else functools.partial(expand, where=where, folder=path.parent)
            try:
                arguments[name] = convert(flags[name], value, where, expanded, path.parent)
            except UsageError as error:
                mistakes.append(f"{error.message}; {error.hint}".rstrip("; "))
        elif within and isinstance(value, dict):
            mistakes.append(f'{where} is not a key; quote a name that has dots, as in [topics."a.b"]')
        elif name in all_flags:
            mistakes.append(f"{where} is for the whole job; move it above the first [topics] table")
        else:
            known = [flag.replace("_", "-") for flag in flags]
            mistakes.append(f"{where} is not a key; {did_you_mean(key, known, 'see kclone run --help')}")
    return arguments
