"""part=: the pieces of a text that a rule masks."""

import re
from dataclasses import dataclass
from typing import Any

from kclone.masking.rules.paths import compile_regex

_SYNTAX = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|(\((?:\?(?!P?<))?|[|)])", re.DOTALL)
# What Python's libraries and the kernel's regex library read in different ways, such as a class inside a class.
OTHER_DIALECT = re.compile(r"[^ -~]|&&|--|~~|\\[<>]|\\[bB]\{|\{[, ]|\{[0-9,]+ |\[\^?\]|\[(?:\\.|[^\]\\])*\[")


@dataclass(frozen=True)
class Parts:
    pattern: str
    regex: Any

    @classmethod
    def parse(cls, pattern: str) -> "Parts":
        if not pattern:
            raise ValueError('needs a regex, as in part="/customers/([0-9]+)"')
        regex = compile_regex(pattern)
        if _most_groups_at_once(pattern) > 1:
            raise ValueError(
                "has two groups that match together, and only the first would be masked; "
                'put a | between two parts, as in "a=([0-9]+)|b=([0-9]+)", or write (?:…) for a group that is no part'
            )
        return cls(pattern, regex)

    @property
    def suits_the_kernel(self) -> bool:
        return not OTHER_DIALECT.search(self.pattern)

    def split(self, text: str) -> list[str]:
        """Every second piece is a part. A part is the first group that matched, or with no groups the whole match."""
        try:
            data = text.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:  # JSON can hold half of a surrogate pair
            data = text.encode(errors="replace")
        groups, pieces, done = range(1, self.regex.groups + 1) or [0], list[bytes](), 0
        for match in self.regex.finditer(data):
            start, end = next((span for span in map(match.span, groups) if span[0] >= 0), (0, 0))
            if start < end:
                pieces += data[done:start], data[start:end]
                done = end
        return [piece.decode("utf-8", "surrogateescape") for piece in (*pieces, data[done:])]

    def are_in(self, text: str) -> bool:
        return len(self.split(text)) > 1


def _most_groups_at_once(pattern: str) -> int:
    """A group inside another does not count."""
    opened = [("", [0])]  # how each bracket was opened, and the groups in each of its alternatives
    for sign in filter(None, _SYNTAX.findall(pattern)):
        if sign == "|":
            opened[-1][1].append(0)
        elif sign != ")":
            opened.append((sign, [0]))
        else:
            opening, counts = opened.pop()
            opened[-1][1][-1] += 1 if opening == "(" else max(counts)
    return max(opened[0][1])
