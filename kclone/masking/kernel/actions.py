"""Says which of the kernel's actions does a rule's work on one type, if any does."""

from decimal import Decimal
from typing import Any

from kclone.maskers.coarsening import ROUND, TRUNCATE
from kclone.maskers.detectors import DETECTORS
from kclone.maskers.fake import FAKE, is_personal
from kclone.maskers.fakes.numbers import SCHEMES
from kclone.maskers.hashing import HASH, HMAC
from kclone.maskers.never import ODD_NUMBERS
from kclone.maskers.permute import PERMUTE, narrow_range
from kclone.maskers.perturbing import ISO_DATE, NOISE, SHIFT
from kclone.maskers.replacing import BLANK, REDACT
from kclone.maskers.scrub import SCRUB
from kclone.maskers.text import MASK, PARTIAL, ascii_replacements
from kclone.masking.kernel.table import Step, Table
from kclone.masking.rules.actions import drops
from kclone.masking.rules.rule import Rule
from kclone.model.fields import Kind, Node


def on_text(rule: Rule, node: Node, nullable: bool, table: Table) -> Step | None:
    masker, options = rule.masker, rule.options
    case = {"ignores_case": options.get("case") == "ignore"}
    if rule.only_reads:
        return "Read"
    if drops(rule, nullable):
        return "Null"
    if masker is BLANK or (rule.is_unlisted and options["mode"] == "mask"):
        return {"Constant": node.empty}
    if masker is REDACT:
        return {"Constant": options["with"]}
    if masker is HASH or masker is HMAC:
        return {"Hash": {"prefix": options.get("prefix", ""), "length": options.get("length", 64), **case}}
    if masker is MASK:
        return {"Mask": ascii_replacements(options)}
    if masker is PARTIAL:
        return {"Partial": {"first": options["first"], "last": options["last"]}}
    if masker is SCRUB:
        return {"Scrub": {"replacement": options["with"], "finders": _finders(rule, table)}}
    if masker.name == FAKE.name and options["kind"] not in SCHEMES:
        person = {"is_personal": is_personal(options), "has_owner": masker.reads_record_key}
        return {"Fake": {"kind": options["kind"], "longest": options["max"], **case, **person}}
    return _permute(rule, node) or _on_dates(rule, {"Text": whole(ISO_DATE.pattern)})


def on_number(rule: Rule, node: Node) -> Step | None:
    """`node` is the type that the action sees."""
    if node.kind in (Kind.DATE, Kind.TIMESTAMP):
        return _on_dates(rule, {"Number": {"per_day": node.per_day, "never": ODD_NUMBERS}})
    if node.kind not in (Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL) or node.logical:
        return None
    if rule.only_reads:
        return "Read" if node.kind is Kind.INTEGER else None
    if rule.masker is NOISE:
        return {"Amount": {"Noise": {"share": _decimal(rule.options["percent"], -2), "never": ODD_NUMBERS}}}
    if rule.masker is ROUND:
        return {"Amount": {"Round": {"step": _decimal(rule.options["step"])}}}
    return _permute(rule, node)


def whole(pattern: str) -> str:
    return f"^(?:{pattern})$"


def _permute(rule: Rule, node: Node) -> Step | None:
    if rule.masker is not PERMUTE:
        return None
    return {"Permute": {"is_hex": rule.options["alphabet"] == "hex", "narrow": narrow_range(rule.options, node)}}


def _on_dates(rule: Rule, form: Step) -> Step | None:
    change: Step
    if rule.masker is TRUNCATE:
        change = f"To{rule.options['to'].title()}"
    elif rule.masker is SHIFT:
        change = {"ShiftUpTo": rule.options["days"]} if rule.fixed_days is None else {"ShiftBy": rule.fixed_days}
    else:
        return None
    return {"Date": {"change": change, "form": form}}


def _decimal(number: Decimal, power_of_ten: int = 0) -> dict[str, int]:
    _, digits, exponent = number.as_tuple()
    return {"digits": int("".join(map(str, digits))), "exponent": int(exponent) + power_of_ten}


def _finders(rule: Rule, table: Table) -> dict[str, Any] | None:
    if rule.finds <= DETECTORS.keys():
        return None
    from kclone.maskers.finders import plain_text  # the finders' patterns are slow to compile

    words = table.entries(plain_text.word_flags, None)
    return {"suspect": plain_text.SUSPECT, "words": words, "finds_masked": "masked" in rule.finds}
