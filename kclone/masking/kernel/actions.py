"""Says which of the kernel's actions does a row's work, if any does."""

from typing import Any

from kclone.maskers.fake import FAKE, is_personal
from kclone.maskers.fakes.values import VALUES
from kclone.maskers.hashing import HASH, HMAC
from kclone.maskers.permute import PERMUTE, narrow_range
from kclone.maskers.replacing import BLANK, DROP, REDACT
from kclone.maskers.text import MASK, PARTIAL, ascii_replacements
from kclone.maskers.unavailable import AS_TEXTS
from kclone.masking.rules.actions import Actions, drops
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.table import Op, Row
from kclone.model.fields import LONG_RANGE, Kind

_WIDEST = (LONG_RANGE[0], 2**64 - 1)


def describe_edit(actions: Actions, row: Row | None) -> dict[str, Any]:
    """With no action in it, Python masks every value."""
    edit: dict[str, Any] = {"line": 0, "action": None, "passes": [], "is_constant": False}
    if not row or row.op is not Op.REPLACE or row.layer or not (rule := actions.rules[row.actions[0]]).is_final:
        return edit
    node, in_python = row.node, actions.edit(row)
    if (rule.only_reads and not (node.logical or node.is_binary)) or (
        rule.view(node) is node and not (node.accepts or node.converts or rule.siblings)
    ):
        edit["action"] = _on_text(rule, row) if node.is_text else _on_integer(rule, row)
    is_constant = in_python and not in_python.reads and (rule.masker in (DROP, BLANK, REDACT) or rule.is_unlisted)
    return edit | {"line": rule.line, "passes": [*AS_TEXTS, *rule.exceptions], "is_constant": bool(is_constant)}


def _on_text(rule: Rule, row: Row) -> str | dict[str, Any] | None:
    masker, options = rule.masker, rule.options
    case = {"ignores_case": options.get("case") == "ignore"}
    if rule.only_reads:
        return "Read"
    if drops(rule, row.nullable):
        return "Null"
    if masker is BLANK or (rule.is_unlisted and options["mode"] == "mask"):
        return {"Constant": row.node.empty}
    if masker is REDACT:
        return {"Constant": options["with"]}
    if masker is HASH or masker is HMAC:
        return {"Hash": {"prefix": options.get("prefix", ""), "length": options.get("length", 64), **case}}
    if masker is MASK:
        return {"Mask": ascii_replacements(options)}
    if masker is PARTIAL:
        return {"Partial": {"first": options["first"], "last": options["last"]}}
    if (
        masker is FAKE
        and options["kind"] in VALUES.keys() - {"test_card"}
        and not (is_personal(options) or options["max"])
    ):
        return {"Fake": {"kind": options["kind"], **case}}
    return "PermuteDigits" if masker is PERMUTE and not options["within"] else None


def _on_integer(rule: Rule, row: Row) -> str | dict[str, Any] | None:
    node = row.node
    if rule.only_reads and node.kind is Kind.INTEGER:
        return "Read"
    if (
        rule.masker is not PERMUTE
        or node.kind is not Kind.INTEGER
        or rule.exceptions
        or narrow_range(rule.options, node)
    ):
        return None
    least, most = node.bounds or _WIDEST
    return {"PermuteInteger": {"least": least, "most": most}}
