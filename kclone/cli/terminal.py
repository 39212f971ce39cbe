"""Results on stdout; progress on stderr, as a bar on a terminal and as plain lines elsewhere."""

import contextlib
import datetime
import signal
import sys
import time
from collections.abc import Callable, Iterable
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.text import Text

from kclone.cli.piping import writing_out
from kclone.clone.watcher import Stopped, Watcher
from kclone.model.report import Preflight
from kclone.model.wording import plural
from kclone.report.lines import INDENT, Detail
from kclone.report.plan_text import preflight_lines, preflight_verdict

_LINE_SECONDS = 10
_FOLLOW_SECONDS = 60


@writing_out()
def write(text: str) -> None:
    print(text, end="", flush=True)


@writing_out()
def show(lines: Iterable[Text]) -> None:
    """On a terminal, long lines wrap under their text. Elsewhere they stay whole, for grep."""
    console = Console(highlight=False)
    for line in lines:
        line.plain = "".join(character if character.isprintable() else "?" for character in line.plain)
        if console.is_terminal and len(line) > console.width > 2 * INDENT:
            first, *rest = line[INDENT:].wrap(console, console.width - INDENT)
            line = Text("\n" + " " * INDENT).join([line[:INDENT] + first, *rest])
        console.print(line, soft_wrap=True)


class TerminalWatcher(Watcher):
    def __init__(self, detail: Detail, shows_plan: bool = True) -> None:
        self._detail, self._shows_plan = detail, shows_plan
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
        self._started = self._last_line = 0.0

    def __enter__(self) -> Self:
        self._handlers = {stop: signal.signal(stop, self._on_signal) for stop in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for stop, handler in self._handlers.items():
            signal.signal(stop, handler)
        if self._bar.live.is_started:
            self._bar.stop()

    def _on_signal(self, number: int, _: object) -> None:
        """A second signal does not wait."""
        is_second, self.signal = bool(self.signal), number
        if is_second or not self.defers_signals:
            raise Stopped(number)

    def planned(self, result: Preflight) -> None:
        if self._bar.live.is_started:  # the first pass's
            self._bar.stop()
        if self._shows_plan:
            show(preflight_lines(result, self._detail))
            if self._detail == "verbose" or not result.ok:
                show([preflight_verdict(result), *[Text()] * result.ok])
        self._started = time.monotonic()

    def first_pass(self) -> Callable[[int, int], None]:
        self._started = time.monotonic()
        return super().first_pass()

    def confirms(self, result: Preflight) -> bool:
        if not sys.stdin.isatty():
            return super().confirms(result)
        topics, cluster = plural(len(result.topics), "topic"), result.target_cluster_id
        print(f"This replaces {topics} on {result.target}, whose cluster id is {cluster}.", file=sys.stderr)
        print("Type that id to go on: ", end="", file=sys.stderr, flush=True)
        is_confirmed = sys.stdin.readline().strip() == cluster
        if not is_confirmed:
            print("Not confirmed. Nothing was changed.", file=sys.stderr)
        self._started = time.monotonic()
        return is_confirmed

    def progressed(
        self, topic: str, offsets_done: int, offsets: int, records_read: int, seconds_left: float | None = None
    ) -> None:
        now, is_done = time.monotonic(), offsets_done == offsets
        if not offsets_done or self._detail == "quiet":
            return
        by_pace = (now - self._started) * (offsets - offsets_done) / offsets_done
        left = datetime.timedelta(seconds=round(by_pace if seconds_left is None else seconds_left))
        pace = f"{records_read:,} read in all, {records_read / (now - self._started):,.0f}/s, {left} left"
        if self._console.is_terminal:
            self._bar.update(self._task, description=topic, completed=offsets_done, total=offsets, pace=pace)
            self._bar.start()
        elif now - max(self._last_line, self._started) > _LINE_SECONDS or (is_done and not self._last_line):
            self._last_line = now
            with contextlib.suppress(OSError):  # a log that has gone away is no reason to stop copying
                print(f"{topic}: {offsets_done / offsets:.0%}, {pace}", file=sys.stderr, flush=True)

    def followed(self, records_copied: int, lag: int) -> None:
        if self._detail != "quiet" and (not self._last_line or time.monotonic() - self._last_line > _FOLLOW_SECONDS):
            self._last_line = time.monotonic()
            with contextlib.suppress(OSError):
                print(
                    f"Following: {records_copied:,} copied, {plural(lag, 'offset')} behind", file=sys.stderr, flush=True
                )
