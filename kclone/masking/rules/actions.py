"""Builds the functions that the table's rows name, from the rules and the secret."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from kclone.errors import KcloneError, Reason, Rejected
from kclone.maskers.declaration import CurrentRecord, Mask, Setting, Unfit, utf8
from kclone.maskers.replacing import DROP
from kclone.maskers.unavailable import AS_TEXTS
from kclone.masking.rules.matcher import fits
from kclone.masking.rules.parts import Parts
from kclone.masking.rules.rule import Rule, sibling_named
from kclone.masking.rules.table import Op, Row
from kclone.model.fields import TEXT, Node

CACHED_PLACES = 4096
UNKNOWN_FIELDS = 0  # counted among the hits when unknown Protobuf fields are removed
Observer = Callable[[Rule, Any, Any], None]  # told of each rule that applies, the original and the result


@dataclass(frozen=True)
class Edit:
    """`apply` returns the new value, or None for null. Unless it `reads`, it can be given None for the old."""

    apply: Mask
    reads: bool


class Actions:
    """One topic's actions in one process. Rules know no format, so `edit_inside` makes the editor for a layer."""

    def __init__(
        self,
        rules: Iterable[Rule],
        secret: bytes,
        edit_inside: Callable[["Actions", Row], Mask],
        keep_unknown_fields: bool = False,
        observe: Observer | None = None,
    ) -> None:
        self.rules = {rule.line: rule for rule in rules}
        self._secret, self._edit_inside, self._observe = secret, edit_inside, observe
        self.keep_unknown_fields = keep_unknown_fields
        self.hits: list[int] = []  # a rule's line for each value that it replaced
        self.record = CurrentRecord()
        self._action = functools.lru_cache(CACHED_PLACES)(self._build_action)

    def edit(self, row: Row) -> Edit | None:
        """None unless the row replaces or rejects."""
        if row.op is not Op.REPLACE:
            return Edit(_refuse, False) if row.op is Op.REJECT else None
        rules, node = [self.rules[line] for line in row.actions], row.node
        steps = [(rule, self._action(rule, node, row.nullable)) for rule in rules]
        if not row.layer and rules[0].is_final:
            # To let a value pass, even an action that ignores values must see it.
            may_pass = bool(rules[0].exceptions) or node.is_text
            return Edit(steps[0][1], rules[0].masker.reads_value or may_pass)
        edit_inside = self._edit_inside(self, row) if row.layer else None

        def apply(value: Any) -> Any:
            if value in AS_TEXTS:
                return value
            rule, mask = next((step for step in steps if step[0].holds_for(value)), (None, None))
            if edit_inside and not (rule and rule.condition):
                value = _checked(node, value, edit_inside(value))
            return mask(value) if mask else value

        return Edit(apply, True)

    def into(self, line: int) -> Callable[[str | None], str | None]:
        """From a field's text to that of the new field beside it."""
        rule, mask = self.rules[line], self._action(self.rules[line], TEXT, True)
        return lambda text: mask(text) if text is not None and rule.holds_for(text) else None

    def _build_action(self, rule: Rule, stored: Node, nullable: bool) -> Mask:
        if not rule.masks:
            return lambda value: value
        if not fits(rule, stored, nullable):
            return _refuse
        if rule.part:
            return _in_parts(self._on_value(rule, TEXT, False), rule.part, stored)
        return self._on_value(rule, stored, nullable)

    def _on_value(self, rule: Rule, stored: Node, nullable: bool) -> Mask:
        node, record = rule.view(stored), CurrentRecord() if rule.per or rule.reads else self.record
        gives_null = drops(rule, nullable)
        mask = (DROP if gives_null else rule.masker).build(Setting(rule.options, node, self._secret, record))
        if rule.siblings:
            mask = _over_siblings(mask, rule.siblings, self.record)
        if rule.reads:
            mask = _with_other_fields(mask, rule, self.record, record)
        hit, line, observe = self.hits.append, rule.line, self._observe
        constrained = bool(node.bounds or node.accepts)
        counts_unchanged, passing = not rule.masker.free_text, rule.excepted(node)

        def apply(value: Any) -> Any:
            if (type(value) is str and value in AS_TEXTS) or (passing and value in passing):
                return value
            try:
                result = mask(value)
            except (Rejected, KcloneError, MemoryError, OSError):  # the last three are no fault of the value
                raise
            except Unfit as unfit:
                where = f"{rule.path.text} {rule.masker.name} on line {line}"
                raise Rejected(Reason.WRONG_TYPE, f"{where} cannot take a value: {unfit}") from None
            except Exception as error:
                why = f"{rule.path.text} {rule.masker.name} on line {line} raised {type(error).__name__}"
                raise Rejected(Reason.WRONG_TYPE, f"{Reason.WRONG_TYPE.meaning} ({why})") from None
            if result is None:
                if not gives_null:
                    raise Rejected(Reason.INVALID_RESULT)
            elif constrained:
                _checked(node, value, result)
            if counts_unchanged or result != value:
                hit(line)
                if observe:
                    observe(rule, value, result)
            return result

        return _converting(apply, *node.converts) if node.converts else apply


class Siblings:
    """from= and into=, for the fields of one object in any format.

    An editor reads the fields in `names` as text before it changes anything. It gives them to `offer` before it edits
    a field whose state has siblings, and to `new_fields` to get the into= fields. `added` has the names that the
    target's schema allows there; None allows any.
    """

    def __init__(self, actions: Actions, rows: Mapping[str, Row], added: Collection[str] | None = None) -> None:
        self._record = actions.record
        self._new = [
            (str(actions.rules[line].into), name, actions.into(line))
            for name, row in rows.items()
            for line in row.into_actions
        ]
        self._is_allowed = added is None or all(new in added for new, _, _ in self._new)
        self.names = frozenset(name for _, name, _ in self._new).union(*(row.state.siblings for row in rows.values()))

    def offer(self, texts: Mapping[str, str | None]) -> None:
        self._record.siblings = texts

    def new_fields(self, texts: Mapping[str, str | None]) -> dict[str, str | None]:
        if not self._is_allowed:
            raise Rejected(Reason.INVALID_RESULT)
        self.offer(texts)
        return {new: mask(texts[name]) for new, name, mask in self._new}


def drops(rule: Rule, nullable: bool) -> bool:
    return rule.masker is DROP or (rule.is_unlisted and nullable and rule.options["mode"] == "mask")


def _in_parts(mask: Mask, parts: Parts, node: Node) -> Mask:
    def in_parts(text: str) -> Any:
        pieces = parts.split(text)
        pieces[1::2] = map(mask, pieces[1::2])
        return _checked(node, text, "".join(pieces))

    return in_parts


def _checked(node: Node, original: Any, result: Any) -> Any:
    """A value that its writer already made invalid is still masked and copied."""
    if not node.allows(result) and (original is None or node.allows(original)):
        raise Rejected(Reason.INVALID_RESULT)
    return result


def _converting(mask: Mask, read: Mask, write: Mask) -> Mask:
    """Between a stored value and what it stands for."""

    def converting(stored: Any) -> Any:
        if type(stored) is str and stored in AS_TEXTS:
            return stored
        value = None if stored is None else read(stored)
        result = mask(value)
        return None if result is None else stored if result == value else write(result)

    return converting


def _with_other_fields(mask: Mask, rule: Rule, record: CurrentRecord, seen: CurrentRecord) -> Mask:
    """The action sees a record whose key is the value of the per= field. If that is null, it sees the real key."""
    per, country = rule.per_path, rule.country_path

    def read(path: str) -> str | None:
        text = record.siblings.get(sibling_named(path) or "")
        return record.read(path) if text is None else text

    def with_other_fields(value: Any) -> Any:
        if per:
            seen.key = record.key if (text := read(per)) is None else utf8(text)
        if country:
            seen.country = ""
            with contextlib.suppress(Rejected):  # an enum can be read only as a sibling, and that one was null
                seen.country = read(country) or ""
        return mask(value)

    return with_other_fields


def _over_siblings(mask: Mask, names: tuple[str, ...], record: CurrentRecord) -> Mask:
    return lambda _: mask("\x1f".join(record.siblings[name] or "" for name in names))


def _refuse(_: Any) -> Any:
    raise Rejected(Reason.WRONG_TYPE)
