"""The command line. Commands import their work when they run, so that --help starts quickly."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer
from typer.core import TyperCommand

from kclone.cli import cat, demo, maskers, offline, preflight, rules, run, scan, verify
from kclone.cli.mistakes import ReportingCommand
from kclone.cli.options import Command, SectionedCommand
from kclone.clone.watcher import Stopped
from kclone.errors import printable

_GC_THRESHOLD = 50_000  # at Python's own, a tenth of the time goes to looking for cycles

_COMMANDS: list[tuple[Command, type[TyperCommand], str]] = [  # each with an example, which starts with its name
    (scan.scan, SectionedCommand, "scan --source-config prod.properties --topic users > rules.txt"),
    (preflight.preflight, SectionedCommand, "preflight --job nightly.toml --preview 3"),
    (run.run, ReportingCommand, "run --job nightly.toml --topic users --rules rules.txt"),
    (run.export, ReportingCommand, "export --job nightly.toml --to s3://masked/nightly"),
    (run.restore, ReportingCommand, "restore s3://masked/nightly --target-config test.properties"),
    (cat.cat, SectionedCommand, "cat s3://masked/nightly --topic users | head"),
    (verify.verify, SectionedCommand, "verify run.json --job nightly.toml --report run.html"),
    (offline.try_rules, SectionedCommand, "try --rules rules.txt --topic users < users.jsonl"),
    (offline.mask, SectionedCommand, "mask --job nightly.toml --topic users --input-format csv < users.csv"),
    (offline.pseudonym, SectionedCommand, "pseudonym --job nightly.toml customers:id 100234"),
    (rules.rules, TyperCommand, "rules rules.txt"),
    (maskers.maskers, TyperCommand, "maskers"),
    (demo.demo, TyperCommand, "demo --rules rules.example.txt"),
]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        from kclone.masking.kernel.engine import engine

        print(f"kclone {version('kclone')} (engine: {engine()})")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def command_line(asked: str = "") -> typer.Typer:
    """If one command is `asked` for, it has only that one, since Typer builds every flag of all that it has."""
    app = typer.Typer(
        help="Copy Kafka topics to a test cluster, and mask personal data on the way.",
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    named = [item for item in _COMMANDS if item[2].split()[0] == asked]
    for command, kind, example in named or _COMMANDS:  # after a \b, Typer leaves the lines as they are
        app.command(example.split()[0], cls=kind, epilog=f"\b\nExample:\n  kclone {example}")(command)
    return app


def main() -> None:
    """The one exit point."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # cron's locale may be plain ASCII
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(_GC_THRESHOLD)
    # httpx loads its own command line if it can, which takes longer than the rest of it.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    atexit.register(gc.freeze)  # or Python would search all that is loaded for cycles, only to exit
    try:
        command_line(*sys.argv[1:2])(prog_name="kclone")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Stopped as stopped:
        sys.exit(128 + stopped.signal)
    except Exception as error:
        failure = printable(error)
        print(f"kclone: {failure}", file=sys.stderr)
        sys.exit(failure.exit_code)
