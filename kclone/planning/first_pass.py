"""Step 2 of a run: reads every record that a choice or a check depends on, before the target is touched."""

import secrets
from collections.abc import Callable
from dataclasses import replace

from kclone.io.state_file import StateFile
from kclone.model.codes import Code
from kclone.model.plan import Plan
from kclone.planning.choosing.choice import ChoicePass
from kclone.planning.preflight import Draft
from kclone.planning.target import Chosen

_FEW_OFFSETS = 200_000  # a few seconds' worth


def first_pass(draft: Draft, file: StateFile, on_progress: Callable[[int, int], object], will_copy: bool) -> Plan:
    """Gives the final plan. The chosen offsets are kept beside the `file`.

    `on_progress` gets the records read so far, and about how many there are. If no copy will follow, the pass is made
    only for a small job.
    """
    plan, inputs, findings, done = draft.plan, draft.inputs, draft.findings, 0
    if inputs.context.resumed or any(item.level == "error" for item in findings.all):
        return plan
    choice = ChoicePass(plan, inputs)
    offsets = choice.offsets + draft.target.offsets_to_read(plan, inputs)
    if offsets > _FEW_OFFSETS and (draft.is_blocked or not will_copy):
        findings.add(Code.FIRST_PASS_PENDING)
        return plan

    def on_batch(records: int) -> None:
        nonlocal done
        done += records
        on_progress(done, max(offsets, done + 1))

    if plan.choices.order:
        plan = replace(plan, choices=replace(plan.choices, id=secrets.token_hex(8)))
    verdicts = file.verdicts(plan.choices.id)
    plan = choice.run(plan, verdicts, on_batch, findings)
    return draft.target.finish_plan(plan, inputs, Chosen(verdicts, choice.spellings, on_batch), findings)
