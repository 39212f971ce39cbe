"""Describes how the kernel replaces a value, and keeps Python's editors for the values that it cannot."""

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from kclone.maskers.fake import fixed_country
from kclone.maskers.fakes.people import FALLBACK, countries, country_code
from kclone.maskers.replacing import BLANK, DROP, REDACT
from kclone.maskers.unavailable import AS_TEXTS
from kclone.masking.formats.connect import JSON_LABEL
from kclone.masking.formats.json.untyped import UNTYPED
from kclone.masking.kernel.actions import on_number, on_text, whole
from kclone.masking.kernel.readings import Readings, reads_siblings
from kclone.masking.kernel.table import Step, Table
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.matcher import MatchState, fits
from kclone.masking.rules.parts import OTHER_DIALECT
from kclone.masking.rules.rule import Rule
from kclone.masking.rules.table import Op, Row, row_at
from kclone.model.fields import LONG_RANGE, TEXT, Kind, Node, TextForm

Edit = dict[str, Any]  # with no action in it, Python masks every value

_WIDEST = (LONG_RANGE[0], 2**64 - 1)


class InPython(NamedTuple):
    edit: Callable[[bytes], bytes | None]
    line: int  # of the rule that is to blame


def first_line(state: MatchState) -> int:
    """Of the rules that mask something here or below; or 0."""
    below = (*state.regexes, *(rule for rule, _, _ in state.pending))
    lines = ([it.line for it in rules if it.masks and not it.is_unlisted] for rules in (state.matched, below))
    return min(next(filter(None, lines), [rule.line for rule in state.matched if rule.is_unlisted] or [0]))


class Edits:
    def __init__(self, table: Table, actions: Actions, place_of_json: Callable[[Row], int]) -> None:
        self.table, self.actions, self._place_of_json = table, actions, place_of_json
        self.readings = Readings(table, actions.rules.values())
        self.in_python: dict[int, InPython] = {}  # by place

    def at(self, place: int, row: Row | None, in_python: Callable[[bytes], bytes | None]) -> Edit:
        edit = self.describe(row)
        self.in_python[place] = InPython(in_python, edit["line"])
        return edit

    def describe(self, row: Row | None) -> Edit:
        if not row:
            return {"line": 0}
        state = row.state
        below = (*state.regexes, *(rule for rule, _, _ in state.pending)) if row.op is Op.DESCEND else ()
        edit = {"line": first_line(state), "needs_siblings": any(map(reads_siblings, (*state.matched, *below)))}
        if row.op is not Op.REPLACE:
            return edit
        rules, in_python = [self.actions.rules[line] for line in row.actions], self.actions.edit(row)
        if row.layer:
            return edit | self._in_layer(row, rules)
        is_fixed = rules[0].masker in (DROP, BLANK, REDACT) or rules[0].is_unlisted
        edit["is_constant"] = bool(is_fixed and in_python and not in_python.reads)
        return edit | self._first_that_holds(rules, row.node, row.nullable)

    def _in_layer(self, row: Row, rules: list[Rule]) -> Edit:
        form = {} if row.node.label == JSON_LABEL else _form(row.node)
        if not row.node.is_text or form is None or any(rule.condition for rule in rules):
            return {}
        masking = [rule for rule in rules if rule.masks]
        action: Edit | None = None
        if row.layer == "@json" and not masking:
            action = {"Json": self._place_of_json(row.inside(UNTYPED))}
        elif row.layer == "@query" and (parameters := self._query(row.inside(UNTYPED.native["object"]))):
            rest = self._first_that_holds(rules, row.node, row.nullable)
            if "action" in rest and (not masking or (masking == rules[:1] and rules[0].part)):
                action = {"Query": {"parameters": parameters, "rest": rest}}
        return {"action": action, "passes": [*AS_TEXTS], **form}

    def _query(self, parameters: Row) -> Edit | None:
        """Python takes one that has conditions or masked names, or whose rules read other parameters."""
        state = parameters.state
        if (
            parameters.decider(is_open=True)
            or parameters.keys().replaces
            or any(map(reads_siblings, state.member_rules))
        ):
            return None
        return self.table.entries(
            lambda name: self.table.place(self._parameter, state.entry(name)), state.telling_names
        )

    def _parameter(self, place: int, state: MatchState) -> Step:
        row = row_at(state, TEXT, True)
        return {"Edit": self.describe(row)} if self.actions.edit(row) else "Copy"

    def _first_that_holds(self, rules: list[Rule], node: Node, nullable: bool) -> Edit:
        if not rules or not (rules[0].masks or rules[0].condition or rules[0].part):
            return {"action": "Keep"}
        rule = rules[0]
        if rule.condition or rule.siblings or not rule.masks or not fits(rule, node, nullable):
            return {}
        if not rule.part:
            return self._of_rule(rule, node, nullable)
        if not node.is_text or (form := _form(node)) is None or not rule.part.suits_the_kernel:
            return {}
        parts = {"regex": rule.part.pattern, "of_part": self._of_rule(rule, TEXT, False)}
        parts["otherwise"] = self._first_that_holds(rules[1:], node, nullable)
        return {"action": {"Parts": parts}, "passes": [*AS_TEXTS], **form}

    def _of_rule(self, rule: Rule, stored: Node, nullable: bool) -> Edit:
        node = rule.view(stored)
        edit: Edit = {"line": rule.line, "has_originals": not (rule.masker.free_text or rule.is_unlisted)}
        if node.converts or node.is_binary or (rule.only_reads and stored.logical):
            return edit
        if node.is_text:
            action, form = on_text(rule, node, nullable, self.table), _form(node)
            if form is None and action not in ("Null", "Read"):
                return edit
            edit |= {"action": action, "passes": [*AS_TEXTS, *rule.exceptions], **(form or {})}
        elif node.kind is Kind.DECIMAL:
            if not (node.accepts or rule.exceptions or rule.only_reads):
                edit |= {"action": on_number(rule, node), "bounds": node.bounds and _unscaled(node.bounds, node)}
        elif not ((node.accepts and not node.suffices) or rule.exceptions or _is_narrow(node)):
            edit["between"] = node.suffices and node.suffices.between
            is_integer = not isinstance(node.empty, float) and node.kind is not Kind.NUMBER
            edit |= {"action": on_number(rule, node), "bounds": (node.bounds or _WIDEST) if is_integer else None}
        return edit | {"per": self._per(rule), "country": self._country(rule)}

    def _per(self, rule: Rule) -> Any:
        if rule.per_path:
            return {"Field": self.readings.path(rule.per_path)}
        return "Key" if rule.masker.reads_record_key and not rule.per else None

    def _country(self, rule: Rule) -> Any:
        if rule.country_path:
            return {"Field": [self.readings.path(rule.country_path), self.table.entries(_country_number, None)]}
        return {"Fixed": _country_number(fixed_country(rule.options))} if "country" in rule.options else None


def _is_narrow(node: Node) -> bool:
    """The kernel's results are far inside even a 32-bit float's range."""
    return node.kind is Kind.NUMBER and bool(node.bounds and node.bounds[1] < 1e38)


def _unscaled(bounds: tuple[Decimal, Decimal], node: Node) -> tuple[int, int]:
    """As far as the kernel's integers go."""
    most = min(int(Fraction(bounds[1]) * 10 ** -Fraction(node.empty.as_tuple().exponent)), 10**38)
    return -most, most


def _country_number(written: str) -> int:
    return sorted(countries()).index(country_code(written) or FALLBACK)


def _form(node: Node) -> Edit | None:
    """What the kernel must check of a result. None if only Python can check it."""
    if limits := node.suffices:
        is_portable = not any(map(OTHER_DIALECT.search, limits.patterns))
        return (
            {"shortest": limits.shortest, "longest": limits.longest, "patterns": limits.patterns}
            if is_portable
            else None
        )
    if not isinstance(form := node.accepts or TextForm(), TextForm):
        return None
    return {"longest": form.longest, "patterns": [whole(form.pattern.pattern)] if form.pattern else []}
