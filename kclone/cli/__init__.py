"""The command line. Commands import their work when they run, so that --help starts quickly."""

import signal
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from kclone.cli import demo, maskers, preflight, rules, run
from kclone.errors import KcloneError

app = typer.Typer(
    help="Copy Kafka topics to a test cluster, and mask personal data on the way.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (preflight.preflight, run.run, rules.rules, maskers.maskers, demo.demo):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"kclone {version('kclone')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    """The one exit point. No exception's text is printed but kclone's own, since a library's may quote a record."""
    try:
        app(prog_name="kclone")
    except KcloneError as error:
        print(f"kclone: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[-4:]
        places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
        print(f"kclone: internal error: {type(error).__name__} at {places}\nPlease report it.", file=sys.stderr)
        sys.exit(1)
