"""Results on stdout; progress on stderr, as a bar on a terminal and as plain lines elsewhere."""

import datetime
import sys
import time
from collections.abc import Iterable
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.text import Text

from kclone.report.model import Preflight
from kclone.report.text import INDENT, preflight_lines

_LINE_SECONDS = 10


def show(lines: Iterable[Text]) -> None:
    """On a terminal, long lines wrap under their text. Elsewhere they stay whole, for grep."""
    console = Console(highlight=False)
    for line in lines:
        line.plain = "".join(character if character.isprintable() else "?" for character in line.plain)
        if console.is_terminal and len(line) > console.width > 2 * INDENT:
            first, *rest = line[INDENT:].wrap(console, console.width - INDENT)
            line = Text("\n" + " " * INDENT).join([line[:INDENT] + first, *rest])
        console.print(line, soft_wrap=True)


class TerminalWatcher:
    def __init__(self, shows_plan: bool) -> None:
        self._shows_plan = shows_plan
        self._console = Console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[pace]}"),
            console=self._console,
            transient=True,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("", pace="")
        self._done: dict[str, tuple[int, int]] = {}
        self._total = 0
        self._started = self._last_line = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def planned(self, result: Preflight) -> None:
        if self._shows_plan:
            show([*preflight_lines(result), *([Text()] if result.ok else [])])
        self._total = sum(topic.offsets for topic in result.topics)
        self._started = time.monotonic()
        if result.ok and self._console.is_terminal:
            self._bar.start()

    def progressed(self, topic: str, offsets_done: int, records_read: int) -> None:
        self._done[topic] = offsets_done, records_read
        done, read = map(sum, zip(*self._done.values(), strict=True))
        now = time.monotonic()
        if not done:
            return
        left = datetime.timedelta(seconds=round((now - self._started) * (self._total - done) / done))
        pace = f"{read:,} read, {read / (now - self._started):,.0f}/s, {left} left"
        if self._console.is_terminal:
            self._bar.update(self._task, description=topic, completed=done, total=self._total, pace=pace)
        elif now - max(self._last_line, self._started) > _LINE_SECONDS or (done == self._total and not self._last_line):
            self._last_line = now
            print(f"{topic}: {done / self._total:.0%}, {pace}", file=sys.stderr, flush=True)
