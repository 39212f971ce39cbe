"""`kclone try`, `kclone mask` and `kclone pseudonym`."""

import functools
import io
import json
import sys
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer

from kclone.cli.options import takes_job
from kclone.config.files import read_text
from kclone.config.job import Job
from kclone.errors import Rejected, UsageError
from kclone.model.findings import Finding
from kclone.model.wording import plural

_FOR_ROWS = ("topic", "rules", "schema", "secret_file", "unlisted", "strict", "accept", "allow_unused_rules", "verbose")
_LISTED_REJECTIONS = 20


@takes_job(*_FOR_ROWS, also=("keep_unknown_fields",))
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

    expected = _expected(expect) if expect else None
    result = try_job(job, () if sys.stdin.isatty() else sys.stdin.buffer)
    for finding in result.findings:
        _say_finding(job, finding)
    if result.is_blocked:
        raise typer.Exit(3)
    masked = [line.decode(errors="replace") for line in result.lines if not isinstance(line, Rejected)]
    write("".join(f"{line}\n" for line in masked))
    for number, line in zip(result.numbers, result.lines, strict=True):
        if isinstance(line, Rejected):
            _say_rejected(number, line)
    if expected is not None and (found := differences(expected, list(map(_parse, masked)))):
        has_secret = job.secret or job.secret_file
        _say(
            f"The output is not {expect}:", *found, *["With no secret, pseudonyms differ each time."] * (not has_secret)
        )
        raise typer.Exit(3)
    raise typer.Exit(4 if len(masked) < len(result.lines) else 0)


@takes_job(*_FOR_ROWS, also=("keep_unknown_fields",))
def mask(
    job: Job,
    at: Annotated[str, typer.Option(metavar="PATH", help="Where the rules have the row, such as after.")] = "",
    input_format: Annotated[
        Literal["jsonl", "csv"], typer.Option(case_sensitive=False, help="The output has the same.")
    ] = "jsonl",
    delimiter: Annotated[str, typer.Option(metavar="CHARACTER", help="What parts the cells of CSV.")] = ",",
) -> None:
    """Stream rows from stdin to stdout, with the pseudonyms that one topic gets.

    It makes a run's checks on each row before writing it. It needs the secret of the runs, and no server.
    """
    from kclone.app.mask import Blocked, RowFormat, RowMasking
    from kclone.cli.piping import pipe_out

    delimiter, rejected, chunks = "\t" if delimiter == r"\t" else delimiter, 0, 0
    if len(delimiter) != 1 or delimiter in '"\r\n' or (delimiter != "," and input_format != "csv"):
        raise UsageError("--delimiter takes one character, and needs --input-format csv")

    def on_rejection(number: int, rejection: Rejected) -> None:
        nonlocal rejected
        if (rejected := rejected + 1) <= _LISTED_REJECTIONS:
            _say_rejected(number, rejection)

    rows = RowFormat(at, input_format == "csv", delimiter)
    masking = RowMasking(job, rows, functools.partial(_say_finding, job), on_rejection)
    if not (job.secret or job.secret_file):
        _say("With no secret, these pseudonyms agree with no other run's. Give --secret-file, or set KCLONE_SECRET.")
    try:
        for chunks, chunk in enumerate(masking.masked(cast(io.BufferedIOBase, sys.stdin.buffer)), 1):  # noqa: B007
            if not pipe_out([chunk]):
                break
    except Blocked:
        _say("Stopped. The output is only the first part of the rows." if chunks else "Blocked. Nothing was written.")
        raise typer.Exit(3) from None
    if masking.empty_rows:
        _say(f"Skipped {plural(masking.empty_rows, 'row')} with nothing in any cell.")
    if rejected:
        _say(f"Incomplete: {plural(rejected, 'row')} could not be masked, and the output lacks them.")
        raise typer.Exit(4)


def _say_finding(job: Job, finding: Finding) -> None:
    from kclone.report.lines import finding_lines, needs_attention

    if job.verbose or needs_attention(finding):
        lines = finding_lines(finding, finding.rule or "", str(job.rules))
        _say(*(line.plain.replace("at source partition 0 offset", "on line", 1) for line in lines))


def _say_rejected(number: int, rejection: Rejected) -> None:
    _say(f"line {number} of the input is rejected: {rejection.message} [{rejection.reason.code}]")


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
