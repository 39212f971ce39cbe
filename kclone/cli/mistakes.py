"""Replaces the reports and the metrics of a run that a mistake in its flags or its job file keeps from starting."""

import argparse
import contextlib
import os
from pathlib import Path
from typing import Any

from kclone.cli.options import SectionedCommand
from kclone.config.job import FLAGS
from kclone.config.jobfile import outputs_in
from kclone.config.values import convert
from kclone.errors import UsageError


class ReportingCommand(SectionedCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._arguments = list(args)
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if getattr(error, "exit_code", 0):  # not --help
                self.on_mistake(UsageError("the command line has a mistake", "See what kclone printed."))
            raise

    def on_mistake(self, error: UsageError) -> None:
        from kclone.app.reporting import report_mistake

        outputs = _outputs(self._arguments)
        reports = tuple(path for path in outputs.get("report", ()) if path.suffix.lower() in (".json", ".html"))
        kind: Any = self.name
        report_mistake(kind, error, reports, outputs.get("metrics"))


def _outputs(arguments: list[str]) -> dict[str, Any]:
    """From the flags, the variables and the job file, in their usual order. All else on the line is skipped."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("job", "metrics", "report"):
        parser.add_argument(f"--{name}", nargs="?", action="append", default=[])
    typed = {name: list(filter(None, values)) for name, values in vars(parser.parse_known_args(arguments)[0]).items()}
    given = {name: values or os.environ.get(f"KCLONE_{name.upper()}", "").split() for name, values in typed.items()}
    outputs = outputs_in(Path(given["job"][-1]), FLAGS) if given["job"] else {}
    with contextlib.suppress(UsageError):
        outputs |= {"report": convert(FLAGS["report"], given["report"], "")} if given["report"] else {}
        outputs |= {"metrics": convert(FLAGS["metrics"], given["metrics"][-1], "")} if given["metrics"] else {}
    return outputs
