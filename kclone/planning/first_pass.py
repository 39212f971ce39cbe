"""Step 2 of a run: reads every record that a choice or a check depends on, before the target is touched."""

import secrets
from collections.abc import Callable
from dataclasses import replace

from kclone.io.state_file import StateFile
from kclone.masking.kernel.engine import engine
from kclone.model.codes import Code
from kclone.model.plan import Plan
from kclone.model.wording import plural, some_of
from kclone.planning.choosing.choice import ChoicePass
from kclone.planning.guarding.checking import GuardPass
from kclone.planning.guarding.unseen import needs_all_records
from kclone.planning.preflight import Draft
from kclone.planning.target import Chosen

_FEW_OFFSETS = 200_000  # a few seconds' worth
_PYTHON_SLOWER = 25  # for the guard, than the kernel
_SECONDS_IN_PYTHON = 0.0005  # of the guard, for each record


def first_pass(draft: Draft, file: StateFile, on_progress: Callable[[int, int], object], will_copy: bool) -> Plan:
    """Gives the final plan. The chosen offsets and the guard's fingerprints are kept beside the `file`.

    `on_progress` gets the records read so far, and about how many there are. If no copy will follow, only a small
    job is read, and for the guard only if some rule matches nothing in the sample. `--guard full` reads any job.
    """
    plan, inputs, findings, resumed, done = draft.plan, draft.inputs, draft.findings, draft.context.resumed, 0
    checks, offsets = plan.checks, sum(topic.offsets for topic in plan.topics)
    is_guarded = (
        checks.guard_mode != "off" and bool(plan.masking.rules_file) and not (resumed and resumed.is_reconciled)
    )
    to_guard = offsets if is_guarded and checks.guard_mode == "full" else 0
    has_more = any(topic.sampled < topic.offsets for topic in draft.summaries)
    doubts = [item for item in findings.all if needs_all_records(item)] if to_guard and has_more else []
    certain = [item for item in findings.all if item not in doubts]
    if any(item.level == "error" for item in certain):
        return plan
    choice, is_python = ChoicePass(plan, inputs), is_guarded and engine() == "python"
    to_choose = 0 if resumed else choice.offsets + draft.target.offsets_to_read(plan, inputs)
    if is_python and offsets:
        minutes = round(offsets * _SECONDS_IN_PYTHON / 60)
        took = f"about {plural(minutes, 'minute')}" if minutes else "under a minute"
        findings.add(Code.GUARD_SLOW, f"{Code.GUARD_SLOW.meaning}, which takes {took} of CPU for this job")
    # A job that is blocked anyway is read only if it is small, so that all its findings come at once.
    is_blocked = checks.blocks(certain) or any("sample" not in item.message for item in doubts)
    must_read = checks.guard == "full" or (will_copy and not is_blocked)
    is_small = to_guard * (_PYTHON_SLOWER if is_python else 1) <= _FEW_OFFSETS
    chooses = must_read or to_choose <= _FEW_OFFSETS
    guards = is_guarded and chooses and (must_read or (is_small and (will_copy or bool(doubts))))
    if not chooses or (is_guarded and has_more and not guards):
        findings.add(Code.FIRST_PASS_PENDING)

    def on_batch(records: int) -> None:
        nonlocal done
        done += records
        on_progress(done, max(to_choose + to_guard * guards, done + 1))

    if chooses and not resumed:
        if plan.choices.order:
            plan = replace(plan, choices=replace(plan.choices, id=secrets.token_hex(8)))
        verdicts = file.verdicts(plan.choices.id)
        plan = choice.run(plan, verdicts, on_batch, findings)
        plan = draft.target.finish_plan(plan, inputs, Chosen(verdicts, choice.spellings, on_batch), findings)
    has_choices = not plan.choices.order or file.verdicts(plan.choices.id).path.exists()
    plan = GuardPass(plan, draft, file, on_batch).run() if guards and has_choices else plan
    if plan.learnt and plan.learnt.partly_searched and not will_copy:
        fields = some_of(plan.learnt.partly_searched)
        message = f"{fields}: too much text to search for other records' originals now; the run does so as it copies"
        findings.add(Code.FIRST_PASS_PENDING, message, "")
    return plan
