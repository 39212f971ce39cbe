"""A rule's path.

path    = "/" regex "/" | "@timestamp" | "@header." name ["." layer ...] | "@tag." name ... | segment ("." segment)*
segment = (name | '"' quoted '"' | "{" name ("," name)+ "}" | "**" | "@key" | layer) ("[]" | "[*]")*
layer   = "@json" | "@base64" | "@gzip" | "@query"
"""

import fnmatch
import glob
import itertools
import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import re2

from kclone.errors import did_you_mean
from kclone.limits import MAX_PATH_SEGMENTS
from kclone.maskers.declaration import utf8
from kclone.model.records import Part

QUOTED = r'"(?:[^"\\]|\\.)*+"'
_NAME = rf'{QUOTED}|[^.,"{{}}\[\]]++'
_CHOICE = re.compile(rf"\{{(?:{_NAME})(?:,(?:{_NAME}))++\}}")
_SEGMENT = re.compile(rf'({QUOTED}|{_CHOICE.pattern}|[^."\[\]]*+)((?:\[[^\]]*+\])*+)(\.|$)')
_PLAIN_NAME = re.compile(r'[^\s."\[\]*@/#\\][^\s."\[\]*#\\]*')
_ESCAPE = re.compile(r'\\(?:(["\\])|u\{((?:10)?[0-9a-fA-F]{1,4}|[0-9a-fA-F]{5})\})')
LAYERS = ("@json", "@base64", "@gzip", "@query")  # the segments that lead into a text or into bytes
_MARKERS = ("@key", "@header", "@tag", *LAYERS)


class Step(Enum):
    NAME = auto()
    GLOB = auto()
    DEEP = auto()
    TAG = auto()
    MAP_KEYS = auto()
    LAYER = auto()


@dataclass(frozen=True)
class Segment:
    step: Step
    text: str = ""
    choices: tuple[str, ...] = ()  # of {a,b}

    @property
    def names(self) -> tuple[str, ...]:
        return (self.choices or (self.text,)) if self.step is Step.NAME else ()

    def matches(self, name: str) -> bool:
        if self.step is Step.GLOB:
            return fnmatch.fnmatchcase(name, "*".join(map(glob.escape, self.text.split("*"))))
        return name in self.names


@dataclass(frozen=True)
class Path:
    text: str
    part: Part
    segments: tuple[Segment, ...] = ()
    regex: Any = None

    @property
    def is_pattern(self) -> bool:
        return bool(self.regex) or any(part.step in (Step.GLOB, Step.DEEP) for part in self.segments)

    @property
    def by_tag(self) -> bool:
        return any(segment.step is Step.TAG for segment in self.segments)

    @property
    def ends_deep(self) -> bool:
        return bool(self.segments) and self.segments[-1].step is Step.DEEP

    @property
    def names_its_field(self) -> bool:
        return not self.regex and not (self.segments and self.segments[-1].step in (Step.GLOB, Step.DEEP))

    def regex_finds(self, dotted: str) -> bool:
        return bool(self.regex.search(utf8(dotted)))


def has_layer(path: str) -> bool:
    return any(segment in LAYERS for segment in path.split("."))


def spellings(path: Path) -> set[str]:
    """The path as written, and as findings write each field that it names: with no [] and no {a,b}."""
    found = [re.sub(r"\[\*?\]", "", path.text)]
    for choices in (segment.choices for segment in path.segments if segment.choices):
        found = [_CHOICE.sub(quote_name(name).replace("\\", r"\\"), text, 1) for text in found for name in choices][
            :1000
        ]
    return {path.text, *found}


def quote_name(name: str) -> str:
    """A field's name as a rule would write it."""
    return name if _PLAIN_NAME.fullmatch(name) and name.isprintable() and "{" not in name else quote(name)


def quote(text: str) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", text)
    return '"' + "".join(item if item.isprintable() else f"\\u{{{ord(item):x}}}" for item in escaped) + '"'


def unquote(text: str) -> str:
    return (
        _ESCAPE.sub(lambda escape: escape[1] or chr(int(escape[2], 16)), text[1:-1]) if text.startswith('"') else text
    )


def parse_path(text: str) -> Path:
    """Raises ValueError, saying what is wrong and how to write it."""
    if text.startswith("/"):
        return Path(text, Part.VALUE, regex=_compile(text))
    words = _split(text)
    head, rest = words[0], words[1:]
    _check_layers(words)
    if head in ("@header", "@tag") and (not rest or rest[0] in _MARKERS):
        raise ValueError(f"{head} needs a name, as in {head}.NAME")
    if head == "@header":
        # Header names often hold dots, and a header has no fields unless a layer says so.
        end = next((at for at, word in enumerate(rest) if word in LAYERS), len(rest))
        if choosing := [at for at, word in enumerate(rest[:end]) if _CHOICE.fullmatch(word)]:
            parts = (_segment(word).names if at in choosing else [unquote(word)] for at, word in enumerate(rest[:end]))
            names = tuple(map(".".join, itertools.islice(itertools.product(*parts), MAX_PATH_SEGMENTS + 1)))
            if len(names) > MAX_PATH_SEGMENTS or any("*" in word for word in rest[:end]):
                raise ValueError(f"a header's name has either a * or up to {MAX_PATH_SEGMENTS} choices")
            return Path(text, Part.HEADER, (Segment(Step.NAME, names[0], names), *map(_segment, rest[end:])))
        is_glob = any("*" in word and not word.startswith('"') for word in rest[:end])
        name = Segment(Step.GLOB if is_glob else Step.NAME, ".".join(map(unquote, rest[:end])))
        return Path(text, Part.HEADER, (name, *map(_segment, rest[end:])))
    if head == "@tag":
        if "*" in rest[0] or _CHOICE.fullmatch(rest[0]):
            raise ValueError("a tag is named in full; write one rule for each tag")
        tag = Segment(Step.TAG, unquote(rest[0]))
        return Path(text, Part.VALUE, (Segment(Step.DEEP), tag, *map(_segment, rest[1:])))
    if words == ["@timestamp"]:
        return Path(text, Part.TIMESTAMP)
    if head == "@key":
        return Path(text, Part.KEY, tuple(map(_segment, rest)))
    return Path(text, Part.VALUE, tuple(map(_segment, words)))


def _check_layers(words: list[str]) -> None:
    if words.count("@gzip") > 1:
        raise ValueError("a path has at most one @gzip; mask the inner packed value whole")
    for word, following in zip(words, (*words[1:], None), strict=True):
        if word in ("@base64", "@gzip") and following not in (*LAYERS, None):
            raise ValueError(f"{word} gives bytes, which have no fields; put @json or @query after it")
        if word == "@query" and following in (*LAYERS, None):
            raise ValueError("@query needs a parameter's name, as in @query.tel or @query.*")


def _compile(text: str) -> Any:
    if len(text) < 3 or not text.endswith("/"):
        raise ValueError("a regex stands between two slashes, as in /ssn$/; for any letter case, /(?i)ssn$/")
    return compile_regex(text[1:-1])


def compile_regex(pattern: str) -> Any:
    """For UTF-8 bytes."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(), options)
    except re2.error as error:
        detail = error.args[0].decode(errors="replace")
        raise ValueError(f"bad regex ({detail}); use RE2 syntax: no look-around or back-references") from None


def _split(text: str) -> list[str]:
    words, position, separator = [], 0, "."
    while separator:
        match = _SEGMENT.match(text, position)
        if not match:
            raise ValueError('unbalanced quote or bracket; quote a whole name, as in a."b.c"')
        word, brackets, separator = match.groups()
        if brackets.replace("[]", "").replace("[*]", ""):
            raise ValueError("an index would leave the other elements clear; write name[] or just name")
        if word:
            words.append(word)
        elif not (brackets and separator and position == 0):
            raise ValueError("the path has an empty segment; write it as field.subfield")
        if len(words) > MAX_PATH_SEGMENTS:
            raise ValueError(f"a path has at most {MAX_PATH_SEGMENTS} segments; use ** for any depth")
        position = match.end()
    return words


def _segment(word: str) -> Segment:
    if word.startswith('"'):
        return Segment(Step.NAME, unquote(word))
    if _CHOICE.fullmatch(word):
        names = re.findall(_NAME, word[1:-1])
        if any(name[0] == "@" or ("*" in name and name[0] != '"') for name in names):
            raise ValueError(f"{word} may hold only names; write a rule of its own for each pattern")
        return Segment(Step.NAME, word, tuple(map(unquote, names)))
    if word.count("{") != word.count("}") or re.search(r"\{.*,.*\}", word):
        raise ValueError("write {a,b} as a whole segment, with no spaces or dots in it; quote a name that has braces")
    if step := {"**": Step.DEEP, "@key": Step.MAP_KEYS}.get(word):
        return Segment(step)
    if word in LAYERS:
        return Segment(Step.LAYER, word)
    if word in _MARKERS:
        raise ValueError(f"{word} can only start a path")
    if word.startswith("@"):
        raise ValueError(
            f"unknown {word}; "
            + did_you_mean(word, {*_MARKERS, "@timestamp"} - {word}, f'quote a field of that name: "{word}"')
        )
    if "**" in word:
        raise ValueError(f"** stands alone between dots; within a name use one *, as in {word.replace('**', '*')}")
    return Segment(Step.GLOB if "*" in word else Step.NAME, word)
