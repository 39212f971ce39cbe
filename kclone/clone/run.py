"""A run, from top to bottom."""

import contextlib
import datetime
import secrets
import time
from collections.abc import Callable

from kclone.audit.verify import verify
from kclone.clients import Clients, connect
from kclone.clone.claim import claimed
from kclone.clone.ledger import Ledger
from kclone.clone.local import run_locally
from kclone.clone.spark import run_on_spark
from kclone.clone.tally import carried_over, new_tally
from kclone.clone.unit import Order
from kclone.clone.watcher import Stopped, Watcher
from kclone.errors import KcloneError, UsageError, printable
from kclone.inputs import Inputs, load_inputs
from kclone.job import Job
from kclone.plan import Plan
from kclone.planning.preflight import make_plan
from kclone.planning.resuming import fingerprints
from kclone.planning.units import split
from kclone.report.files import check_writable, write_outputs
from kclone.report.model import Failure, PlannedRange, Report
from kclone.state import State, StateFile

Connect = Callable[[Job], contextlib.AbstractContextManager[Clients]]


def run_job(job: Job, watcher: Watcher, connect: Connect = connect) -> Report:
    """Every failure is in the report. A UsageError is also raised, once the report is written."""
    check_writable(job)
    report = Report(started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"))
    started = time.monotonic()
    try:
        inputs = load_inputs(job)
        with connect(job) as clients:
            file = StateFile(job, clients.make_contact())
            with file.locked():
                plan = make_plan(job, clients, inputs)
                report.preflight = plan.result
                watcher.planned(plan.result)
                if plan.result.ok and _is_confirmed(plan, watcher):
                    _carry_out(plan, _starting_state(plan, inputs, file, report), file, clients, report, watcher)
                    if job.verify:
                        verify(job, inputs.rules, clients, report)
                else:
                    report.status, report.exit_code = "blocked", 3
    except Stopped as stopped:
        report.status, report.exit_code = "stopped", 128 + stopped.signal
    except Exception as error:
        failure = printable(error)
        report.status, report.exit_code = "failed", failure.exit_code
        report.error = Failure(failure.message, failure.hint)
        if isinstance(failure, UsageError):
            raise
    finally:
        report.seconds = round(time.monotonic() - started, 3)
        write_outputs(job, report)
    return report


def _is_confirmed(plan: Plan, watcher: Watcher) -> bool:
    """A wrong --confirm-target has already failed preflight."""
    return plan.job.if_exists != "replace" or bool(plan.job.confirm_target) or watcher.confirms(plan.result)


def _starting_state(plan: Plan, inputs: Inputs, file: StateFile, report: Report) -> State:
    planned, fresh = [topic.shown for topic in plan.topics], [new_tally(topic) for topic in plan.topics]
    if state := plan.resumed:
        state.copied = list(map(carried_over, state.copied, fresh))
        return state
    abandoned = file.load()
    return State(
        owner=abandoned.owner if abandoned else secrets.token_hex(8),
        started=report.started,
        salt=None if inputs.secret else plan.secret,
        fingerprints=fingerprints(plan.job, inputs),
        planned=planned,
        copied=fresh,
        units=split(planned, plan.result.workers),
    )


def _carry_out(plan: Plan, state: State, file: StateFile, clients: Clients, report: Report, watcher: Watcher) -> None:
    job, target = plan.job, clients.target
    ledger = Ledger(state, file, job.max_rejects, lambda: bool(watcher.signal), watcher.progressed)
    # 1. Schemas first: a conflict must stop the run before any topic is touched.
    if clients.copier:
        clients.copier.copy(item for topic in plan.topics for items in topic.registrations.values() for item in items)
    # 2. From here on the run can be resumed, and a signal waits for the next checkpoint.
    watcher.defers_signals = True
    state.attempts += 1
    file.save(state)
    report.topics, report.attempts, report.resumable = state.copied, state.attempts, True
    report.exactly_once = job.is_transactional
    # 3. Topics.
    for topic in plan.topics:
        if not topic.destination.exists:
            shape = topic.shown.target, topic.destination.partitions, topic.destination.settings
            target.create_topic(*shape, may_exist=job.if_exists == "replace")
    names = [topic.shown.target for topic in plan.topics]
    with claimed(target, names, state.owner, ledger.fail) if job.if_exists == "replace" else contextlib.nullcontext():
        if not state.is_prepared:
            _prepare_topics(plan, state, clients)
            file.save(state)
        # 4. Records.
        units = [number for number, unit in enumerate(state.units) if unit.remaining]
        order = Order(plan, clients.endpoints, file.job_id, max(1, min(plan.result.workers, len(units))))
        if job.spark and units:
            run_on_spark(order, units, ledger)
        else:
            run_locally(order, units, ledger, clients)
        if ledger.failure:
            raise ledger.failure
    if ledger.failure:  # the claim's last check can fail too
        raise ledger.failure
    if any(unit.remaining for unit in state.units):
        raise Stopped(watcher.signal) if watcher.signal else KcloneError("the workers ended with work left")
    # 5. The books are closed.
    for copied in state.copied:
        ends = target.bounds(copied.target, (span.partition for span in copied.target_ranges), committed=False)
        copied.target_ranges = [PlannedRange(s.partition, s.start, ends[s.partition][1]) for s in copied.target_ranges]
    if job.is_transactional:
        target.delete_groups([order.name_of(unit) for unit in range(len(state.units))])
    file.delete()
    watcher.defers_signals = report.resumable = False
    report.conclude()


def _prepare_topics(plan: Plan, state: State, clients: Clients) -> None:
    for topic, copied in zip(plan.topics, state.copied, strict=True):
        name, destination = topic.shown.target, topic.destination
        if plan.job.if_exists == "replace":
            clients.target.replace_topic(name, destination.partitions, destination.changes)
        bounds = clients.target.bounds(name, range(destination.partitions), committed=False)
        copied.target_ranges = [PlannedRange(partition, end, end) for partition, (_, end) in bounds.items()]
    state.is_prepared = True
