"""part=: the pieces of a text that a rule masks."""

from dataclasses import dataclass
from typing import Any

from kclone.masking.rules.paths import compile_regex


@dataclass(frozen=True)
class Parts:
    pattern: str
    regex: Any

    @classmethod
    def parse(cls, pattern: str) -> "Parts":
        if not pattern:
            raise ValueError('needs a regex, as in part="/customers/([0-9]+)"')
        return cls(pattern, compile_regex(pattern))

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
