"""The pass that chooses the records of linked and filtered topics. It comes before the target is touched."""

import contextlib
import dataclasses
import secrets

from kclone.clone.watcher import Watcher
from kclone.io.choosing.survey import Survey
from kclone.io.servers import AnySides
from kclone.io.state_file import StateFile
from kclone.masking.choosing.erasure import ErasedIds
from kclone.masking.records.spec import spec_for
from kclone.model.plan import Plan


def choose(
    plan: Plan, erased: list[ErasedIds], servers: AnySides, file: StateFile, watcher: Watcher
) -> tuple[Plan, dict[str, int]]:
    """Fills in the plan's choices. Gives the plan with its final ranges, and how many live keys each topic keeps."""
    choices, plans = plan.choices, {topic.source: topic for topic in plan.topics}
    file.forget_verdicts()
    if not choices.order:
        return plan, {}
    choices.id, total, done = secrets.token_hex(8), sum(plans[topic].offsets for topic in choices.order), 0

    def on_batch(records: int) -> None:
        nonlocal done
        done += records
        watcher.progressed("choosing", done, max(total, done + 1), done)

    specs = {t: spec_for(t, plans[t].layout, servers.source_registry, plan.masking) for t in choices.order}
    with contextlib.closing(Survey(choices, erased, on_batch)) as survey:
        plans |= survey.read_source(servers.source, plans, specs)
        entities = {}
        for topic in choices.order:
            survey.decide(topic)
            if plan.destinations[topic].position:
                survey.facts[topic].keep_tombstones()
            entities[topic] = file.verdicts(choices.id).write(topic, survey.facts[topic].verdicts())
        for link in choices.links:
            if not link.selects and {link.child.topic, link.parent.topic} <= specs.keys():
                child, gone = survey.facts[link.child.topic], survey.left_out(link.parent)
                link.dangling = child.count_naming(link.child.paths, gone, is_in=True, only_chosen=True)
        for erasure, matched in zip(choices.erasures, survey.matched(), strict=True):
            erasure.matched = matched
    watcher.restart_clock()
    return dataclasses.replace(plan, topics=list(plans.values())), entities
