"""Whether an interrupted run can be carried on."""

import time

from kclone.io.kafka import accounting
from kclone.io.registry.copier import Registration
from kclone.io.servers import Servers
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import THE_RANGE
from kclone.model.plan import Destination
from kclone.model.state import State
from kclone.planning.context import Context
from kclone.planning.fingerprint import changed_parts
from kclone.planning.target import TargetPlanner

_START_AGAIN = "start again without --resume"


def check_resume(context: Context, fingerprint: dict[str, str], target: TargetPlanner, findings: Findings) -> None:
    saved, writing, source = context.resumed, context.options.writing, context.servers.source
    if saved is None:
        if writing.if_exists == "append":
            message = "there is no interrupted run to resume, and starting again could append its records twice"
            findings.add(Code.RESUME_NOTHING, message, severity="error")
        else:
            findings.add(Code.RESUME_NOTHING, "there is no interrupted run to resume, so this one starts anew")
        return
    findings.add(Code.RESUMING, f"carrying on the run of {saved.started}, with its ranges and pseudonyms")
    for what in changed_parts(saved.fingerprints, fingerprint):
        if what == THE_RANGE and not fingerprint[what]:
            findings.add(Code.RESUME_RANGE)
        else:
            findings.add(Code.RESUME_CHANGED, f"{what} changed since the run was interrupted")
    for planned, copied in zip(saved.planned, saved.copied, strict=True):
        try:
            accounting.check_source(planned, source)
            left = (task.remaining.get(planned.source, {}) for task in saved.units)
            positions = {n: end for n, (_, end) in saved.ranges[planned.source].items()}
            positions |= {n: start for ranges in left for n, (start, _) in ranges.items()}
            for n in source.rewritten(planned.source, positions, saved.epochs.get(planned.source, {})):
                raise accounting.truncated(planned.source, n)
            target.check_interrupted(saved, copied, writing)
        except accounting.TopicChanged as change:
            findings.about(planned.source).add(Code.RESUME_CHANGED, change.message, _START_AGAIN)


def check_written(
    saved: State,
    topic: str,
    destination: Destination,
    registrations: list[Registration],
    servers: Servers,
    findings: Findings,
) -> None:
    """Whether what the interrupted run wrote is still there, and its schema ids are still in the target's registry."""
    if not saved.is_prepared or any(item.code == Code.RESUME_CHANGED.code for item in findings.all):
        return
    copied = next(copied for copied in saved.copied if copied.source == topic)
    bounds = accounting.target_bounds(saved, copied, servers.target)
    if accounting.offsets_deleted(copied, bounds) and time.time() < destination.expires_at:
        findings.add(Code.RESUME_CHANGED, accounting.emptied(copied).message, _START_AGAIN)
        return
    held: dict[int, set[int | None]] = {}
    for item in (item for item in registrations if item.source.id in copied.schema_ids and not item.schema.bare):
        stored = servers.copier and servers.copier.find(item.subject, item.schema)
        if stored or not item.schema.rule_set:  # if the target dropped a rule set, the schema cannot be looked up
            held.setdefault(item.source.id, set()).add(stored.id if stored else None)
    if any(copied.schema_ids[source_id] not in ids for source_id, ids in held.items()):
        message = "the target registry no longer has the schema ids that the interrupted run wrote"
        findings.add(Code.RESUME_CHANGED, message)
