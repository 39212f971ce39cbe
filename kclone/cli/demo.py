"""`kclone demo`."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from kclone.errors import KcloneError


def demo(
    rules: Annotated[Path | None, typer.Option(metavar="FILE", help="Try your own rules on the shop.")] = None,
) -> None:
    """Clone and mask a sample shop.

    Its two clusters are embedded, so it needs no Docker, Java or network.
    """
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from kclone.app.commands import run_job
    from kclone.app.jobs import options_of
    from kclone.app.scan import scan_source
    from kclone.cli.terminal import TerminalWatcher, show
    from kclone.demo import shop, story
    from kclone.report.rules_file import rules_file_lines
    from kclone.report.run_text import report_lines

    print("A shop with customers in Avro, orders in Protobuf and payments in JSON Schema.\n")
    with story.stage(rules or Path(str(shop.FILES / "rules.txt")), verifies=not rules) as stage:
        print("1. kclone scan suggests a rule for every field. Those that mask:\n")
        found = scan_source(
            options_of(dataclasses.replace(stage.job, rules=None)), stage.servers.source, stage.servers.source_registry
        )
        print(*(line for line in rules_file_lines(found) if line[:1] not in "#" and " harmless" not in line), sep="\n")
        command = f"kclone run, with {rules}" if rules else "kclone run --verify, with the rules of rules.example.txt"
        print(f"\n2. {command}. The guard checks every record before it is written.\n")
        with TerminalWatcher("verbose") as watcher:
            report = run_job(stage.job, watcher, lambda _: contextlib.nullcontext(stage.servers))
        show(report_lines(report, "verbose"))
        if report.error:
            raise KcloneError(report.error.message, report.error.hint)
        if report.topics:
            table = Table("field", "source", "target", box=None, pad_edge=False)
            for topic in shop.TOPICS:
                for path, before, after in stage.before_and_after(topic):
                    table.add_row(
                        Text(f"{topic}:{path}"),
                        Text(before),
                        Text(after, "dim" if after == before else "bold green"),
                    )
            print("\n3. One customer, read back from each side with that side's registry:\n")
            Console().print(table)
    raise typer.Exit(report.exit_code)
