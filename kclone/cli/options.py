"""Makes a flag and a KCLONE_ variable of each field of Job, for the commands that take a job."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

import typer

from kclone.job import Job, flag_name


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatOption = Annotated[
    Format,
    typer.Option(
        "--format",
        envvar="KCLONE_FORMAT",
        show_envvar=False,
        case_sensitive=False,
        help="How to print the result.",
    ),
]


def _parameter(field: dataclasses.Field[Any]) -> inspect.Parameter:
    facts, default = field.metadata, field.default
    kind: Any = {bool: bool, tuple: list[str]}.get(type(default), int if "least" in facts else str)
    option = typer.Option(
        flag_name(field.name),
        envvar=f"KCLONE_{field.name.upper()}",
        show_envvar=False,
        metavar=facts["metavar"] or "|".join(facts.get("choices", ())) or None,
        help=facts["help"] + (f"  [default: {default}]" if default else ""),
    )
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def takes_job(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces the command's first parameter, a Job, with the flags that make one."""
    flags = [_parameter(field) for field in dataclasses.fields(Job) if field.metadata]
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def with_flags(**values: Any) -> None:
        given = {flag.name: value for flag in flags if (value := values.pop(flag.name)) is not None}
        command(Job(**given, secret=os.environ.get("KCLONE_SECRET")), **values)

    parameters = [*flags, *(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own)]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
