"""The rules file: `topic:path action [option=value ...] [# comment]`, one to a line."""

import dataclasses
import functools
import re
from typing import Any

from kclone.errors import UsageError, did_you_mean
from kclone.maskers.catalogue import maskers
from kclone.maskers.declaration import REQUIRED, Masker, Option, choice
from kclone.maskers.detectors import DETECTORS
from kclone.maskers.perturbing import SHIFT
from kclone.maskers.replacing import BLANK, DROP, HARMLESS, KEEP
from kclone.masking.rules.conditions import BadCondition, Condition, parse_condition
from kclone.masking.rules.parts import Parts
from kclone.masking.rules.paths import QUOTED, Step, parse_path, unquote
from kclone.masking.rules.rule import Rule
from kclone.model.fields import Kind
from kclone.model.records import Part

_TOPIC = re.compile(r"([^\s:]*+)\s*+:\s*+")
_PATH = re.compile(rf"/(?:[^\\/]|\\.)*+/(?!\S)|(?:{QUOTED}|\S)++")
_WORD = re.compile(rf"\s*+(?:#.*|([^\s=]++)(?:\s*+=(\s*+{QUOTED}(?!\S)|\s++[^\s=#]++(?!\S)|\S*+))?|(\S++))")
_UNLISTED = re.compile(r"(?i)unlisted\s+([^\s:#]+)\s*(?:#.*)?")
UNLISTED_MODES = ("keep", "fail", "mask")
_ACCEPT = re.compile(r"\[accept\s+([a-z-]+)\s*\]")


def _field_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError("must be a plain field name, such as email_hash")
    return text


def _condition(text: str) -> Condition:
    rest = re.sub(r"^\s*(\.\./)*", "", text)
    start = len(text) - len(rest)
    try:
        condition = parse_condition(rest)
    except BadCondition as error:
        raise ValueError(f"{error} (at character {start + error.at + 1} of {text})") from None
    if condition.path.part is not Part.VALUE or condition.path.by_tag:
        raise ValueError('takes a path from the field\'s own object, as in when="country=DE"')
    return dataclasses.replace(condition, levels_up=text[:start].count("../"))


IF = Option("if", f"only when the whole value is one: {', '.join(DETECTORS)}", None, choice(DETECTORS))
INTO = Option(
    "into", "put the result in this new sibling field; the original falls to the next rule", None, _field_name
)
WHEN = Option(
    "when",
    "only if this condition holds in the field's own object, or after ../ in the one around that",
    None,
    _condition,
)
PART = Option(
    "part",
    "mask only each match of this regex, or its first group; a text with none falls to the next rule",
    None,
    Parts.parse,
)
EXCEPT = Option(
    "except", "these exact values, with commas between them, pass unmasked", (), lambda text: tuple(text.split(","))
)


@functools.lru_cache(64)
def parse_rules(text: str, file_name: str) -> tuple[Rule, ...]:
    """Raises one UsageError that lists every mistake."""
    rules, mistakes = [], []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = line.lstrip("\ufeff").strip()
        if default := _UNLISTED.fullmatch(line):
            if (mode := default[1].lower()) not in UNLISTED_MODES:
                mistakes.append(f"{file_name}:{number}: write unlisted keep, unlisted fail or unlisted mask")
            elif mode != unlisted_in(text):
                mistakes.append(f"{file_name}:{number}: an earlier line says unlisted {unlisted_in(text)}; keep one")
        elif line and not line.startswith("#"):
            problems: list[str] = []
            if rule := _parse_line(line, number, problems):
                rules.append(rule)
            mistakes += [f"{file_name}:{number}: {problem}" for problem in problems]
    if mistakes:
        raise UsageError("\n".join(mistakes))
    return tuple(rules)


def unlisted_in(text: str) -> str | None:
    """The file's default for --unlisted."""
    lines = (_UNLISTED.fullmatch(line.lstrip("\ufeff").strip()) for line in re.split(r"\r\n?|\n", text))
    return next((line[1].lower() for line in lines if line), None)


def make_rule(path: str, action: str, line: int = 1) -> Rule:
    """A rule that kclone considers or proposes, for any topic."""
    return dataclasses.replace(parse_rules(f"*:field {action}", "")[0], path=parse_path(path), line=line)


def _parse_line(line: str, number: int, problems: list[str]) -> Rule | None:
    topic = _TOPIC.match(line)
    written_path = topic and topic[1] and _PATH.match(line, topic.end())
    if not topic or not written_path:
        problems.append("expected topic:field.path action, as in users:contact.email hash")
        return None
    if not re.fullmatch(r"[A-Za-z0-9._*?\[\]!-]+", topic[1]):
        problems.append(f"{topic[1]} is not a topic name or glob; write one topic to a line, or * for all")
    path = None
    try:
        path = parse_path(written_path[0])
    except ValueError as error:
        problems.append(str(error))

    words = [match.groups() for match in _WORD.finditer(line, written_path.end()) if match.lastindex]
    known = maskers()
    all_actions = f"the actions are {', '.join(known)}"
    if not words or words[0][1] is not None or words[0][2]:
        problems.append(f"the rule has no action; {all_actions}")
        return None
    masker = known.get(words[0][0].lower())
    if masker is None:
        problems.append(f"unknown action {words[0][0]}; {did_you_mean(words[0][0], known, all_actions)}")
        return None
    options = _parse_options(masker, words[1:], problems)
    if path is None or problems:
        return None
    comment = next((match[0] for match in _WORD.finditer(line, written_path.end()) if not match.lastindex), "")
    accepted = frozenset(_ACCEPT.findall(comment.lower()))
    shared = options.pop("if"), options.pop("into", None), accepted, options.pop("except"), options.pop("when")
    part = options.pop("part", None) if PART in _options_of(masker) else None
    if changes := masker.for_options(options):
        masker = dataclasses.replace(masker, **changes)
    rule = Rule(number, topic[1], path, masker, options, *shared, part)
    for written, option in rule.reads.items():
        try:
            parse_path(written)
        except ValueError as error:
            problems.append(f"{option}= {error}")
    if rule.part and rule.siblings:
        problems.append("from= ignores the field's own text, so it takes no part=")
    if rule.per == "value" and masker.shifts_dates:
        problems.append("shift takes per= with a field; per=value would not keep dates in order")
    if rule.exceptions and not rule.masks:
        problems.append(
            f"{masker.name} lets every value pass, so it takes no except=; put that on an action that masks"
        )
    names_field = path.regex or (path.segments and path.segments[-1].step not in (Step.MAP_KEYS, Step.LAYER))
    if (rule.into or rule.siblings) and not names_field:
        problems.append("from= and into= need a field inside an object")
    if rule.when and not (names_field and (path.part is not Part.HEADER or len(path.segments) > 1)):
        problems.append("when= needs a field inside an object")
    if masker is SHIFT and not (options["days"] or options["by"]):
        problems.append("shift needs days= (the most that it moves, either way), or by= (one amount for all)")
    elif masker is SHIFT and options["by"] and (options["days"] or rule.per):
        problems.append("shift takes by= alone, with no days= or per=")
    if path.part is Part.TIMESTAMP and ((rule.masks and rule.fixed_days is None) or rule.condition or rule.exceptions):
        problems.append("@timestamp takes only shift by=, or keep")
    return rule


def _options_of(masker: Masker) -> tuple[Option, ...]:
    makes_text = Kind.STRING in masker.takes and masker not in (KEEP, HARMLESS, DROP, BLANK)
    for_text = (INTO, PART) if makes_text else ()
    own = {option.name for option in masker.options}  # a plugin may have a part= of its own
    return (*masker.options, IF, WHEN, EXCEPT, *(it for it in for_text if it is INTO or it.name not in own))


def _parse_options(masker: Masker, words: list[tuple[str | Any, ...]], problems: list[str]) -> dict[str, Any]:
    declared = {option.name: option for option in _options_of(masker)}
    offer = f"{masker.name} takes {', '.join(f'{name}=' for name in declared)}"
    values: dict[str, Any] = {}
    for written_name, written, stray in words:
        name = (written_name or "").lower()
        if written is None:
            problems.append(f"unexpected {written_name or stray}; {offer}, and a value with spaces is quoted")
        elif name not in declared:
            problems.append(f"unknown option {written_name}=; {did_you_mean(name, declared, offer)}")
        elif name in values:
            problems.append(f"{name}= is given twice; keep one")
        else:
            values[name] = None
            try:
                values[name] = declared[name].parse(_unquoted(written.strip()))
            except ValueError as error:
                problems.append(f"{name}= {error}")
    for name, option in declared.items():
        if values.setdefault(name, option.default) is REQUIRED:
            problems.append(f"{masker.name} needs {name}= ({option.help})")
    return values


def _unquoted(written: str) -> str:
    if not written:
        raise ValueError('has no value; write "" for empty text')
    if written[0] in "\"'“”„‘’" and not re.fullmatch(QUOTED, written):
        raise ValueError('is quoted with straight double quotes at both ends, as in "some text"')
    return unquote(written)
