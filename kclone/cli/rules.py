"""`kclone rules`."""

from pathlib import Path
from typing import Annotated

import typer


def rules(file: Annotated[Path, typer.Argument(metavar="FILE", help="A rules file.")]) -> None:
    """Check a rules file offline, and print it as parsed.

    What it prints is itself a rules file. Only preflight can tell whether the fields exist.
    """
    from kclone.config.inputs import read_rules
    from kclone.masking.records.spec import rules_of

    masking = read_rules(file)
    parsed = rules_of(masking)
    if masking.unlisted != "keep":
        print(f"unlisted {masking.unlisted}")
    rows = [(f"{rule.topic}:{rule.path.text}", rule.action, rule.line) for rule in parsed]
    path_width, action_width = (min(50, max(len(str(row[column])) for row in rows)) for column in (0, 1))
    for path, action, line in rows:
        print(f"{path:<{path_width}}  {action:<{action_width}}  # line {line}")
