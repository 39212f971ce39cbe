"""`kclone try` and `kclone pseudonym`."""

import json
import sys
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from kclone.cli.options import takes_job
from kclone.config.files import read_text
from kclone.config.job import Job
from kclone.errors import Rejected, UsageError


@takes_job(
    "topic",
    "rules",
    "schema",
    "secret_file",
    "unlisted",
    "strict",
    "accept",
    "allow_unused_rules",
    "verbose",
    also=("keep_unknown_fields",),
)
def try_rules(
    job: Job,
    expect: Annotated[Path | None, typer.Option(metavar="FILE", help="Exit with 3 unless the output is this.")] = None,
) -> None:
    """Mask JSON lines from stdin to stdout, with no server.

    It first makes those of preflight's checks that need none. With --schema FILE and no input, it checks the schema.
    """
    from kclone.app.offline import try_job
    from kclone.cli.terminal import write
    from kclone.report.differences import differences
    from kclone.report.lines import finding_lines, needs_attention

    expected = _expected(expect) if expect else None
    result = try_job(job, () if sys.stdin.isatty() else sys.stdin.buffer)
    for finding in (item for item in result.findings if job.verbose or needs_attention(item)):
        _say(*(line.plain for line in finding_lines(finding, finding.rule or "", str(job.rules))))
    if result.is_blocked:
        raise typer.Exit(3)
    masked = [line.decode(errors="replace") for line in result.lines if not isinstance(line, Rejected)]
    write("".join(f"{line}\n" for line in masked))
    for number, line in zip(result.numbers, result.lines, strict=True):
        if isinstance(line, Rejected):
            _say(f"line {number} is rejected: {line.message} [{line.reason.code}]")
    if expected is not None and (found := differences(expected, list(map(_parse, masked)))):
        has_secret = job.secret or job.secret_file
        _say(
            f"The output is not {expect}:", *found, *["With no secret, pseudonyms differ each time."] * (not has_secret)
        )
        raise typer.Exit(3)
    raise typer.Exit(4 if len(masked) < len(result.lines) else 0)


def _say(*lines: str) -> None:
    for line in lines:
        print("".join(character if character.isprintable() else "?" for character in line), file=sys.stderr)


def _parse(line: str) -> Any:
    return json.loads(line, parse_float=Decimal)


def _expected(path: Path) -> list[Any]:
    values = []
    for number, line in enumerate(read_text(path, "file of expected lines").split("\n"), 1):
        try:
            values += [_parse(line)] if line.strip() else []
        except (ValueError, RecursionError):
            raise UsageError(f"{path}:{number} is not JSON", "Give one value on each line.") from None
    return values


@takes_job("rules", "schema", "secret_file", topic="*")
def pseudonym(
    job: Job,
    field: Annotated[str, typer.Argument(metavar="TOPIC:PATH", help="A field, as a rule names it.")],
    values: Annotated[list[str], typer.Argument(metavar="VALUE...", help="Its originals.")],
    key: Annotated[str | None, typer.Option(metavar="TEXT", help="The record's key, for shift and noise.")] = None,
    per: Annotated[str | None, typer.Option(metavar="TEXT", help="The original of the rule's per= field.")] = None,
    country: Annotated[str | None, typer.Option(metavar="TEXT", help="The value of the rule's country= field.")] = None,
) -> None:
    """Print what each value becomes, one to a line. It needs the secret, and no server."""
    from kclone.app.offline import pseudonyms_of
    from kclone.cli.terminal import write
    from kclone.masking.checks.single_value import Given

    results, doubt = pseudonyms_of(job, field, values, Given(key, per, country))
    _say(*filter(None, [doubt]))
    write("".join(f"{result}\n" for result in results))
