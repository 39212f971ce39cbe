"""A run, from top to bottom."""

import datetime
import time
from typing import Protocol

from confluent_kafka import Producer

from kclone.clients import Clients
from kclone.clone.copy import TopicCopy
from kclone.clone.tally import new_tally
from kclone.errors import KcloneError, UsageError
from kclone.job import Job
from kclone.kafka.source import COPY_TUNING, Reader
from kclone.plan import Plan, TopicPlan
from kclone.planning.preflight import make_plan
from kclone.records.payloads import Translate, same_id
from kclone.records.rewriter import RecordRewriter
from kclone.records.translation import IdTranslator
from kclone.report.model import CopiedTopic, Failure, Preflight, Report


class Watcher(Protocol):
    def planned(self, result: Preflight) -> None: ...

    def progressed(self, topic: str, offsets_done: int, records_read: int) -> None: ...


def run_job(job: Job, clients: Clients, watcher: Watcher) -> Report:
    """Raises only UsageError; any other failure is in the report."""
    report = Report(started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"))
    started = time.monotonic()
    try:
        plan = make_plan(job, clients)
        report.preflight = plan.result
        watcher.planned(plan.result)
        if plan.result.ok:
            _carry_out(plan, clients, report, watcher)
            is_whole = not any(topic.rejected or topic.lost for topic in report.topics)
            report.status, report.exit_code = ("whole", 0) if is_whole else ("incomplete", 4)
        else:
            report.status, report.exit_code = "blocked", plan.result.exit_code
    except UsageError:
        raise
    except KcloneError as error:
        report.error = Failure(error.message, error.hint)
    report.seconds = round(time.monotonic() - started, 3)
    return report


def _carry_out(plan: Plan, clients: Clients, report: Report, watcher: Watcher) -> None:
    # 1. Schemas first: a conflict must stop the run before any topic is touched.
    if clients.copier:
        clients.copier.copy(item for topic in plan.topics for items in topic.registrations.values() for item in items)
    # 2. Topics.
    for topic in plan.topics:
        if not topic.destination.exists:
            clients.target.create_topic(topic.shown.target, topic.destination.partitions, topic.destination.settings)
    # 3. Records.
    report.topics = [new_tally(topic) for topic in plan.topics]
    largest_batch = min(topic.destination.largest_batch for topic in plan.topics)
    producer = clients.target.producer(largest_batch)
    with clients.source.reader(COPY_TUNING) as reader:
        for topic, tally in zip(plan.topics, report.topics, strict=True):
            _copy_topic(plan, topic, clients, reader, producer, tally, watcher)


def _copy_topic(
    plan: Plan,
    topic: TopicPlan,
    clients: Clients,
    reader: Reader,
    producer: Producer,
    tally: CopiedTopic,
    watcher: Watcher,
) -> None:
    shown = topic.shown
    translate: Translate = same_id
    if clients.source_registry and clients.copier:
        translate = IdTranslator(
            topic.layout,
            shown.target,
            topic.registrations,
            clients.source_registry,
            clients.copier,
            tally.schema_ids,
        )
    rewriter = RecordRewriter(
        topic.layout, plan.secret, clients.source_registry, translate, plan.job.keep_unknown_fields
    )
    clients.target.prepare(producer, shown.target)
    reading = reader.read(shown.source, {span.partition: (span.start, span.end) for span in shown.ranges})
    first = sum(span.start for span in shown.ranges)
    copy = TopicCopy(topic, rewriter, producer, clients.target.symptoms, tally)
    copy.run(reading, lambda: watcher.progressed(shown.source, sum(reading.positions.values()) - first, tally.read))
