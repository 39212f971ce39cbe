"""`kclone run --follow`: one increment after another, each with its own preflight, until a signal comes."""

import contextlib
from collections import deque

from kclone.app.jobs import connect, load_job
from kclone.app.reporting import Run
from kclone.app.run import run_once
from kclone.clone.follow import Following, Lag
from kclone.clone.watcher import Stopped, Watcher
from kclone.config.job import Job
from kclone.errors import KcloneError
from kclone.model.wording import some_of


def follow_job(job: Job, run: Run, watcher: Watcher) -> None:
    """A signal is its usual end. Its verdict is then that of a run, unless it had not yet caught up with the source."""

    def on_look(lag: Lag) -> None:
        report = run.report()
        watcher.followed(sum(topic.copied for topic in report.topics), sum(lag.values()))
        if job.metrics:
            from kclone.report.metrics import write_metrics

            with contextlib.suppress(OSError):  # their age then raises the alert
                write_metrics(job.metrics, report, lag)

    loaded = load_job(job)
    following = Following(loaded.options.topics, on_look)
    stops: deque[set[tuple[str, int, int]]] = deque(maxlen=3)  # where the last few increments held records back
    try:
        while not watcher.signal:
            watcher.defers_signals = False
            with connect(job) as servers:
                run_once(loaded, servers, run, watcher, following)
            if run.is_blocked or run.report().problems:
                return
            held_back = following.held_back
            stops.append({(name, n, start) for name, spans in held_back.items() for n, (start, _) in spans.items()})
            if len(stops) == stops.maxlen and set.intersection(*stops):
                what = f"some records of {some_of(held_back)} name a schema that preflight cannot match to their topic"
                raise KcloneError(what, "Copy past them with --incremental, then follow again.")
            if job.max_rejects is not None and sum(topic.rejected for topic in run.report().topics) > job.max_rejects:
                what = f"more than {job.max_rejects:,} records were rejected"
                raise KcloneError(what, "Fix the cause, or raise --max-rejects.")
    except Stopped:
        if run.report().resumable or not following.is_caught_up:  # in the middle of an increment
            raise
    if not following.is_caught_up:
        raise Stopped(watcher.signal)
