"""Collects what verify finds, with a count and the first few places of each."""

from dataclasses import dataclass, field
from typing import Literal

from kclone.report.model import Position, Problem

_LISTED = 10


@dataclass
class Problems:
    topic: str = ""
    all: dict[tuple[str, str, str, str], Problem] = field(default_factory=dict)

    def about(self, topic: str) -> "Problems":
        return Problems(topic, self.all)

    def add(
        self,
        code: str,
        path: str,
        message: str,
        *places: Position,
        count: int = 1,
        side: Literal["source", "target"] = "target",
    ) -> None:
        problem = self.all.setdefault((self.topic, code, path, message), Problem(code, self.topic, path, message, side))
        problem.count += count
        problem.positions += places[: _LISTED - len(problem.positions)]

    def adopt(self, other: "Problems", unless_at_most: int) -> None:
        for item in other.all.values():
            if item.count > unless_at_most:
                self.add(item.code, item.path, item.message, *item.positions, count=item.count, side=item.side)
