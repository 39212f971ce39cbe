"""The command line. Commands import their work when they run, so that --help starts quickly."""

import io
import signal
import sys
from typing import Annotated

import typer

from kclone.cli import demo, maskers, offline, preflight, rules, run, scan, verify
from kclone.cli.mistakes import ReportingCommand
from kclone.cli.options import SectionedCommand
from kclone.clone.watcher import Stopped
from kclone.errors import printable

app = typer.Typer(
    help="Copy Kafka topics to a test cluster, and mask personal data on the way.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (scan.scan, preflight.preflight):
    app.command(cls=SectionedCommand)(command)
for command in (run.run, run.export, run.restore):
    app.command(cls=ReportingCommand)(command)
app.command(cls=SectionedCommand)(verify.verify)
app.command("try", cls=SectionedCommand)(offline.try_rules)
app.command(cls=SectionedCommand)(offline.pseudonym)
for command in (rules.rules, maskers.maskers, demo.demo):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        from kclone.masking.kernel.engine import engine

        print(f"kclone {version('kclone')} (engine: {engine()})")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    """The one exit point."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # cron's locale may be plain ASCII
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="kclone")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Stopped as stopped:
        sys.exit(128 + stopped.signal)
    except Exception as error:
        failure = printable(error)
        print(f"kclone: {failure}", file=sys.stderr)
        sys.exit(failure.exit_code)
