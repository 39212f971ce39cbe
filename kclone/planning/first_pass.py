"""Step 2 of a run: reads every record that a choice or a check depends on, before the target is touched."""

import secrets
from collections.abc import Callable
from dataclasses import replace

from kclone.io.state_file import StateFile
from kclone.masking.kernel.engine import engine
from kclone.model.codes import Code
from kclone.model.plan import Plan
from kclone.model.wording import plural
from kclone.planning.choosing.choice import ChoicePass
from kclone.planning.guarding.checking import GuardPass
from kclone.planning.preflight import Draft
from kclone.planning.target import Chosen

_FEW_OFFSETS = 200_000  # a few seconds' worth
_PYTHON_SLOWER = 25  # for the guard, than the kernel
_SECONDS_IN_PYTHON = 0.0005  # of the guard, for each record


def first_pass(draft: Draft, file: StateFile, on_progress: Callable[[int, int], object], will_copy: bool) -> Plan:
    """Gives the final plan. The chosen offsets and the guard's fingerprints are kept beside the `file`.

    `on_progress` gets the records read so far, and about how many there are. If no copy will follow, only a small
    job's choices are made, unless `--guard full` was given.
    """
    plan, inputs, findings, resumed, done = draft.plan, draft.inputs, draft.findings, draft.context.resumed, 0
    if any(item.level == "error" for item in findings.all):
        return plan
    checks, choice = plan.checks, ChoicePass(plan, inputs)
    is_guarded = (
        checks.guard_mode != "off" and bool(plan.masking.rules_file) and not (resumed and resumed.is_reconciled)
    )
    to_choose = 0 if resumed else choice.offsets + draft.target.offsets_to_read(plan, inputs)
    to_guard = sum(topic.offsets for topic in plan.topics) if is_guarded and checks.guard_mode == "full" else 0
    is_python = is_guarded and engine() == "python"
    if is_python and (minutes := sum(topic.offsets for topic in plan.topics) * _SECONDS_IN_PYTHON / 60):
        took = f"about {plural(round(minutes), 'minute')}" if minutes >= 1 else "under a minute"
        message = f"{Code.GUARD_SLOW.meaning}, some {_PYTHON_SLOWER} times more slowly: {took} of CPU for this job"
        findings.add(Code.GUARD_SLOW, message)
    is_asked_for = will_copy or checks.guard == "full"
    must_read = is_asked_for and not (draft.is_blocked and will_copy)
    chooses = must_read or to_choose <= _FEW_OFFSETS
    is_small = to_guard * (_PYTHON_SLOWER if is_python else 1) <= _FEW_OFFSETS
    guards = is_guarded and chooses and (must_read or (is_asked_for and is_small))
    if not chooses or (is_guarded and not guards and any(it.sampled < it.offsets for it in draft.summaries)):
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
    return GuardPass(plan, draft, file, on_batch).run() if guards and has_choices else plan
