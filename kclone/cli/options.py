"""Makes a flag and a KCLONE_ variable of each field of Job, for the commands that take a job."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer.core import TyperCommand

from kclone.config.job import FLAGS, Job, flag_name
from kclone.errors import UsageError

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

    def on_mistake(self, error: UsageError) -> None:
        """Called if the flags and the job file make no job."""


def _parameter(name: str, kind: Any, help: str, metavar: str, *short: str, hidden: bool = False) -> inspect.Parameter:
    variable = f"KCLONE_{name.upper()}"
    option = typer.Option(
        *short, flag_name(name), envvar=variable, show_envvar=False, metavar=metavar or None, help=help, hidden=hidden
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


@functools.cache  # the commands share them
def _flag(field: dataclasses.Field[Any], hidden: bool) -> inspect.Parameter:
    facts, default = field.metadata, field.default
    kind: Any = {bool: bool, tuple: list[str]}.get(type(default), int if "least" in facts else str)
    kind = list[str] if facts.get("repeats") else kind
    described = facts["help"] + (f"  [default: {default}]" if default else "")
    metavar = facts["metavar"] or "|".join(facts.get("choices", ()))
    return _parameter(field.name, kind, described, metavar, *facts.get("short", ()), hidden=hidden)


def takes_job(
    *shown: str, also: tuple[str, ...] = (), unused: tuple[str, ...] | None = None, argument: str = "", **fixed: Any
) -> Callable[[Command], Command]:
    """Replaces a command's first parameter, a Job, with the flags that make one. One may be its `argument`.

    Its help lists the flags `shown`, or else all that it uses but those in `also`. It does not use the `unused` ones;
    by default, those that are named in neither. A variable or a job file may still hold them, so that one set serves
    every command. Typing one is a mistake.
    """
    fields = [field for name, field in FLAGS.items() if name != argument]
    ignored = set(FLAGS) - {*shown, *also} if unused is None else set(unused)
    listed = set(shown or FLAGS) - ignored - set(also)
    flags = [_flag(field, field.name not in listed) for field in fields]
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
        def with_flags(context: typer.Context, job: Path | None, **values: Any) -> None:
            given = {flag.name: value for flag in flags if (value := values.pop(flag.name)) is not None}
            try:
                _refuse_typed(context, [name for name in given if name in ignored and given[name] != ""])
                given = {name: value for name, value in given.items() if name not in ignored} | fixed
                given["secret"] = os.environ.get("KCLONE_SECRET")
                made = Job.from_file(job, **given) if job else Job(**given)
            except UsageError as error:
                cast(SectionedCommand, context.command).on_mistake(error)
                raise
            command(made, **values)

        context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
        parameters = [context, *(item.replace(kind=inspect.Parameter.KEYWORD_ONLY) for item in own), file_flag, *flags]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        with_flags.__doc__ = f"{inspect.getdoc(command)}\n\n{PRECEDENCE}"
        return with_flags

    return decorate


def _refuse_typed(context: typer.Context, names: list[str]) -> None:
    sources = {name: context.get_parameter_source(name) for name in names}
    if typed := [flag_name(name) for name, source in sources.items() if source and source.name == "COMMANDLINE"]:
        command = f"kclone {context.info_name}"
        raise UsageError(f"{command} does not use {', '.join(typed)}", f"Leave that out; see {command} --help.")
