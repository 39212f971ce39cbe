"""Makes a flag and a KCLONE_ variable of each field of Job, for the commands that take a job."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from kclone.config.job import FLAGS, Job, flag_name

Command = Callable[..., None]
PRECEDENCE = "Flags beat variables (--source-registry is KCLONE_SOURCE_REGISTRY), which beat the job file."
SECTIONS = {  # by the field that starts each
    "source": "Connecting",
    "topic": "Topics",
    "rules": "Masking",
    "since": "Range",
    "resume": "Running",
    "sample": "Preflight",
    "verify": "Results",
}


class SectionedCommand(TyperCommand):
    """Typer has sections only in its boxed help, which is slow to start and cramped at 80 columns."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        title = "Options"
        for parameter in self.get_params(ctx):
            title = "Options" if parameter.name == "help" else SECTIONS.get(parameter.name or "", title)
            if row := parameter.get_help_record(ctx):
                sections.setdefault(title if parameter.param_type_name == "option" else "Arguments", []).append(row)
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def _parameter(name: str, kind: Any, help: str, metavar: str, *short: str, hidden: bool = False) -> inspect.Parameter:
    variable = f"KCLONE_{name.upper()}"
    option = typer.Option(
        *short, flag_name(name), envvar=variable, show_envvar=False, metavar=metavar or None, help=help, hidden=hidden
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def _flag(field: dataclasses.Field[Any], hidden: bool) -> inspect.Parameter:
    facts, default = field.metadata, field.default
    kind: Any = {bool: bool, tuple: list[str]}.get(type(default), int if "least" in facts else str)
    kind = list[str] if facts.get("repeats") else kind
    described = facts["help"] + (f"  [default: {default}]" if default else "")
    metavar = facts["metavar"] or "|".join(facts.get("choices", ()))
    return _parameter(field.name, kind, described, metavar, *facts.get("short", ()), hidden=hidden)


def takes_job(
    *shown: str, hidden: tuple[str, ...] = (), refused: tuple[str, ...] = (), argument: str = "", **fixed: Any
) -> Callable[[Command], Command]:
    """Replaces a command's first parameter, a Job, with the flags that make one.

    Its help lists the flags named, or all but the hidden. It takes the others too, so one set serves every command.
    Only a `refused` flag, which the user would expect to have an effect, is unknown to it. One may be its `argument`.
    """
    fields = [field for name, field in FLAGS.items() if name not in (*refused, argument)]
    flags = [_flag(field, field.name in hidden or bool(shown and field.name not in shown)) for field in fields]
    if argument:
        facts = FLAGS[argument].metadata
        positional = typer.Argument(
            envvar=f"KCLONE_{argument.upper()}", show_envvar=False, metavar=argument.upper(), help=facts["help"]
        )
        flags.insert(
            0,
            inspect.Parameter(
                argument, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, positional]
            ),
        )
    file_flag = _parameter("job", Path, "A TOML file that holds any of these flags.", "FILE")

    def decorate(command: Command) -> Command:
        _, *own = inspect.signature(command).parameters.values()

        @functools.wraps(command)
        def with_flags(job: Path | None, **values: Any) -> None:
            given = {flag.name: value for flag in flags if (value := values.pop(flag.name)) is not None}
            given["secret"] = os.environ.get("KCLONE_SECRET")
            given |= fixed
            command(Job.from_file(job, **given) if job else Job(**given), **values)

        parameters = [*(item.replace(kind=inspect.Parameter.KEYWORD_ONLY) for item in own), file_flag, *flags]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        with_flags.__doc__ = f"{inspect.getdoc(command)}\n\n{PRECEDENCE}"
        return with_flags

    return decorate
