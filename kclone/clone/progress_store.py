"""Keeps a run's progress where a later run finds it."""

import dataclasses
import secrets

from kclone.clone.copy import new_counts
from kclone.clone.task import split
from kclone.errors import KcloneError
from kclone.io.state_file import StateFile
from kclone.masking.records.spec import rules_of
from kclone.model.plan import Plan
from kclone.model.state import State


class ProgressStore:
    """In the state file, for --resume. `incremental.py` has the one that also keeps a position on the target."""

    def __init__(self, plan: Plan, state: State, file: StateFile, earlier_tasks: int) -> None:
        self.plan, self.state, self.earlier_tasks, self._file = plan, state, earlier_tasks, file
        self.verdicts, self.is_resumable = file.verdicts(plan.choices.id), False
        if plan.choices.order and not self.verdicts.path.exists():
            raise KcloneError("the interrupted run's chosen offsets are gone", "Start again without --resume.")
        file.forget_verdicts(but=plan.choices.id)

    def begin_attempt(self) -> None:
        self.state.attempts += 1
        self.save()
        self.is_resumable = True

    def take_over(self) -> None:
        """Once the target is locked, and before any topic is emptied."""

    def note_prepared(self) -> None:
        self.save()

    def save(self) -> None:
        self._file.save(self.state)

    def finish(self) -> None:
        """The copy has reached its end."""
        self.abandon()

    def abandon(self) -> None:
        """There is nothing left to resume."""
        self._file.delete()
        self.is_resumable = False


def new_state(
    plan: Plan, abandoned: State | None, started: str, salt: bytes | None, fingerprint: dict[str, str]
) -> State:
    counts = [new_counts(topic, rules_of(plan.masking)) for topic in plan.topics]
    for copied in (copied for copied in counts if copied.source in plan.listed):
        copied.missed_before = plan.listed[copied.source].missed
    return State(
        owner=abandoned.owner if abandoned else secrets.token_hex(8),  # so that it may take over that run's lock
        started=started,
        salt=salt,
        fingerprints=fingerprint,
        planned=plan.topics,
        copied=counts,
        ranges=plan.ranges,
        skipped=plan.skipped,
        units=split(plan.topics, plan.ranges, plan.workers),
        days_to_now=plan.masking.days_to_now,
        moved_by=plan.masking.moved_by,
        choices=plan.choices,
        entities=plan.entities,
    )


def resumed_state(plan: Plan, saved: State) -> State:
    counts = [new_counts(topic, rules_of(plan.masking)) for topic in plan.topics]
    for new, earlier in zip(counts, saved.copied, strict=True):  # the rules may be on other lines by now
        new.add(earlier)
        new.target_ranges, new.unchecked = earlier.target_ranges, earlier.unchecked if saved.is_reconciled else []
    return dataclasses.replace(saved, planned=plan.topics, copied=counts)
