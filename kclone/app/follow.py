"""`kclone run --follow`: one increment after another, each with its own preflight, until a signal comes."""

import contextlib
import copy
import dataclasses
import functools
import time

from kclone.app.jobs import connect
from kclone.app.preflight import load_job
from kclone.app.steps import planned_run
from kclone.clone.follow import Following, Lag
from kclone.clone.run import Clone
from kclone.clone.watcher import Stopped, Watcher
from kclone.config.job import Job
from kclone.errors import KcloneError
from kclone.model.counts import CopiedTopic
from kclone.model.ranges import Ranges
from kclone.model.report import Report
from kclone.model.wording import some_of
from kclone.report.files import write_unfinished


def follow_job(job: Job, report: Report, watcher: Watcher) -> None:
    """A signal is its usual end. Its verdict is then that of a run, unless it had not yet caught up with the source."""
    (options, secret), started = load_job(job), time.monotonic()
    earlier: list[CopiedTopic] = []  # of the increments that have ended
    held_back: dict[str, Ranges] = {}
    stops: list[set[tuple[str, int, int]]] = []  # where the last few increments held records back
    first_offsets: dict[tuple[str, int], int] = {}
    is_caught_up = False

    def on_look(lag: Lag) -> None:
        totals = _totals(earlier, report.topics)
        watcher.followed(sum(topic.copied for topic in totals), sum(lag.values()))
        if job.metrics:
            from kclone.report.metrics import write_metrics

            with contextlib.suppress(OSError):  # their age then raises the alert
                write_metrics(
                    job.metrics, dataclasses.replace(report, topics=totals, seconds=time.monotonic() - started), lag
                )

    try:
        while not watcher.signal:
            watcher.defers_signals = False
            with connect(job) as servers, planned_run(job, options, secret, servers, report, watcher, held_back) as run:
                if not run:
                    return
                clone = Clone(
                    run.plan, run.secret, run.state, run.file, servers, watcher, Following(options.topics, on_look)
                )
                with clone.carried_out(report, run.old_tasks, functools.partial(write_unfinished, job.report, None)):
                    earlier, report.topics = _totals(earlier, report.topics), []
            first_offsets = {
                (t.source, s.partition): s.start for t in run.state.planned for s in t.ranges
            } | first_offsets
            is_caught_up |= clone.is_caught_up
            held_back = clone.copy.tracker.held_back
            stops = [
                *stops[-2:],
                {(name, n, span[0]) for name, spans in held_back.items() for n, span in spans.items()},
            ]
            if len(stops) == 3 and set.intersection(*stops):
                what = f"some records of {some_of(held_back)} name a schema that preflight cannot match to their topic"
                raise KcloneError(what, "Copy past them with --incremental, then follow again.")
            _check_rejects(earlier, job.max_rejects)
    except Stopped:
        if report.topics or not is_caught_up:
            raise
    finally:
        report.topics = _totals(earlier, report.topics)
        _cover_all_increments(report, first_offsets)
    if not is_caught_up:
        raise Stopped(watcher.signal)
    report.conclude()


def _cover_all_increments(report: Report, first_offsets: dict[tuple[str, int], int]) -> None:
    """The report has the last increment's plan, and verify must find in it all that the counts cover."""
    planned = report.preflight.topics if report.preflight else []
    for index, topic in enumerate(planned):
        starts = {span: first_offsets.get((topic.source, span.partition), span.start) for span in topic.ranges}
        planned[index] = dataclasses.replace(
            topic, ranges=[dataclasses.replace(s, start=at) for s, at in starts.items()]
        )
    order = {topic.source: index for index, topic in enumerate(planned)}
    report.topics.sort(key=lambda topic: order.get(topic.source, len(order)))


def _check_rejects(topics: list[CopiedTopic], most: int | None) -> None:
    if most is not None and sum(topic.rejected for topic in topics) > most:
        raise KcloneError(f"more than {most:,} records were rejected", "Fix the cause, or raise --max-rejects.")


def _totals(earlier: list[CopiedTopic], latest: list[CopiedTopic]) -> list[CopiedTopic]:
    totals = {topic.source: copy.deepcopy(topic) for topic in earlier}
    for topic in latest:
        if total := totals.get(topic.source):
            total.add(topic)
            total.target_state, total.unchecked = (
                topic.target_state,
                list(dict.fromkeys(total.unchecked + topic.unchecked)),
            )
            starts = {span.partition: span.start for span in total.target_ranges}
            total.target_ranges = [
                dataclasses.replace(s, start=starts.get(s.partition, s.start)) for s in topic.target_ranges
            ]
        else:
            totals[topic.source] = topic
    return list(totals.values())
