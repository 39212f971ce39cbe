"""Pairs such as {key: "user.email", value: …}. The value is judged once for each key, as if that were its name.

The entries of a map are judged in the same way.
"""

import re
from collections import Counter
from dataclasses import replace

from kclone.masking.checks.describing import Describer
from kclone.masking.checks.unlisted import collect_values
from kclone.masking.checks.unlisted_field import UnlistedField, names_on
from kclone.masking.pii.evidence import Evidence
from kclone.masking.pii.names import IN_A_PERSONAL_FIELD
from kclone.masking.pii.values import is_personal_key
from kclone.masking.pii.words import terms_of
from kclone.masking.rules.leaves import LOOKS_LIKE_NAME
from kclone.masking.rules.paths import LAYERS, quote
from kclone.masking.scan.proposal import Proposal
from kclone.model.fields import Kind

_OPEN_KEYS = ("key", "name", "field", "attribute", "question")  # beside one of these, a value may be anything
_KEY_WORDS = (*_OPEN_KEYS, "label", "title", "system", "type", "kind")
_VALUE_WORDS = frozenset({"value", "val", "answer", "content", "data", "text", "response"})
_MOST_KEYS = 100
_NEEDS_NO_QUOTES = re.compile(r"(?!null$)[\w.-]+( [\w.-]+)*", re.IGNORECASE)


def by_key(proposals: list[Proposal]) -> list[Proposal]:
    """Adds a proposal for each key. The value's own is then for the keys that the sample lacks."""
    beside: dict[tuple[str, ...], list[UnlistedField]] = {}
    fields = {item: item.field for item in proposals if item.field.places and not item.is_settled}
    for field in fields.values():
        if terms_of(field.name)[-1:] and terms_of(field.name)[-1] in _KEY_WORDS:
            beside.setdefault(_stem(_nearest(field)), []).append(field)
    added = []
    for item, field in fields.items():
        if (
            not field.is_plain
            or all(node.empty is False for node in field.nodes)
            or not (key := _key_of(field, beside))
        ):
            continue
        levels_up = sum(segment not in LAYERS for segment in _nearest(field)[len(_nearest(key)) :])
        path = "../" * levels_up + key.segments[-1]
        cases = [replace(field, values=[], records=[], pair_key=name, key_path=path) for name in _names_in(key)]
        collect_values(item.profile, cases)
        cases = [case for case in cases if case.values]
        Describer(item.profile).add_evidence(cases)
        may_be_anything = any(node.kind is Kind.STRING for node in field.nodes) or field.name != _nearest(field)[-1]
        if (terms_of(key.name)[-1] in _OPEN_KEYS and may_be_anything) or any(case.evidence for case in cases):
            added += [Proposal(item.profile, case) for case in cases]
            field.evidence = Evidence("pair", f"the value of any {'other ' if cases else ''}key", is_sure=False)
            if cases:
                key.evidence, key.is_pair_key = None, True
    return proposals + added


def by_entry(proposals: list[Proposal]) -> list[Proposal]:
    """Adds a proposal for each key of a map. That of `MAP.*` is then for the keys that the sample lacks."""
    keys = {it.field.segments[:-1]: it.field for it in proposals if it.field.segments[1:][-1:] == ("@key",)}
    added = []
    for item, field in ((it, it.field) for it in proposals if it.field.segments[-1:] == ("*",) and it.field.is_plain):
        key = keys.get(field.segments[:-1])
        if not key or not key.harmless or "**" in field.segments or (field.evidence and "name" in field.evidence.why):
            continue
        entries = [_entry(field, name if name.isidentifier() else quote(name)) for name in _names_in(key)]
        collect_values(item.profile, entries)
        Describer(item.profile).add_evidence(entries := [entry for entry in entries if entry.values])
        if entries and (any(node.is_text for node in field.nodes) or any(entry.evidence for entry in entries)):
            added += [Proposal(item.profile, entry) for entry in entries]
            field.values, field.records = [], []
            field.evidence = Evidence("pair", "the value of any other key", is_sure=False)
    return proposals + added


def _entry(any_entry: UnlistedField, name: str) -> UnlistedField:
    places = [replace(place, segments=(*place.segments[:-1], name)) for place in any_entry.places]
    return UnlistedField((*any_entry.segments[:-1], name), places, is_entry=True)


def _nearest(field: UnlistedField) -> tuple[str, ...]:
    """In a recursive type, its own path is a pattern."""
    return min((place.segments for place in field.places), key=len)


def _stem(segments: tuple[str, ...]) -> tuple[str, ...]:
    """The same for `attr_name` and `attr_value`."""
    return *segments[:-1], *terms_of(segments[-1])[:-1]


def _key_of(value: UnlistedField, beside: dict[tuple[str, ...], list[UnlistedField]]) -> UnlistedField | None:
    segments = _nearest(value)
    while segments[1:] and names_on(segments) == names_on(segments[:-1]) and segments[-1] not in ("*", "@key"):
        segments = segments[:-1]  # a wrapper, such as stringValue
    is_value = segments and _VALUE_WORDS & {*terms_of(segments[-1])[-1:]}
    if not is_value or (value.evidence and value.evidence.why == IN_A_PERSONAL_FIELD):
        return None
    keys = [
        key
        for key in beside.get(_stem(segments), ())
        if key.segments[-1] != "*" and not (key.evidence and "sampled" in key.evidence.why and key.evidence.is_sure)
    ]
    return min(keys, key=lambda key: _KEY_WORDS.index(terms_of(key.name)[-1]), default=None)


def _names_in(key: UnlistedField) -> list[str]:
    """They will be printed, so none may be data."""
    counts = Counter(key.texts)
    names = [text for text in counts if LOOKS_LIKE_NAME.fullmatch(text) and not is_personal_key(text)]
    if len(names) < len(counts) or len(counts) > min(_MOST_KEYS, max(10, len(key.texts) / 2)):
        return []
    return [name for name in names if _NEEDS_NO_QUOTES.fullmatch(name)]
