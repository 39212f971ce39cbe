"""`kclone maskers`."""

from typing import Annotated

import typer


def maskers(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference page.")] = False,
) -> None:
    """List the actions, with their options and types."""
    from kclone.report.actions import actions_markdown, actions_text

    print(actions_markdown() if markdown else actions_text(), end="")
