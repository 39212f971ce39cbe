"""Searches what the target already holds for the entities of the erasure lists.

Under append they would stay in the copy. Under replace a sink may still hold their rows, so they need tombstones.
"""

from kclone.io.choosing.erased_copies import erased_copies
from kclone.io.choosing.verdicts import old_records_of
from kclone.io.servers import Servers
from kclone.masking.choosing.checks.erased_elsewhere import ids_in_copy
from kclone.model.choices import OldKeys, Verdict
from kclone.model.codes import Code
from kclone.model.findings import Findings, RecordOffset
from kclone.model.plan import Plan, TopicPlan
from kclone.model.ranges import Ranges, count_offsets
from kclone.model.records import Part
from kclone.model.wording import plural
from kclone.planning.target import Chosen, PassInputs


def topics_to_search(plan: Plan, servers: Servers) -> dict[str, tuple[str, Ranges]]:
    """By source topic, the target topic and what it holds. An increment's own earlier records had the same lists."""
    affected = plan.choices.with_descendants(erasure.end.topic for erasure in plan.choices.erasures)
    topics = [topic for topic in plan.topics if topic.source in affected]
    if plan.writing.if_exists != "append" and not any(_feeds_a_sink(plan, topic) for topic in topics):
        return {}
    found = {}
    for topic in topics:
        destination = plan.destinations[topic.source]
        if destination.exists and not destination.position:
            held = servers.target.bounds(topic.target, range(servers.target.partition_counts[topic.target]))
            if count_offsets(held):
                found[topic.source] = topic.target, held
    return found


def _feeds_a_sink(plan: Plan, topic: TopicPlan) -> bool:
    """Whether a tombstone means anything to its readers."""
    is_events = topic.layout is not None and topic.layout[Part.VALUE].content == "change events"
    return plan.destinations[topic.source].is_compacted or is_events


def search_old_records(
    plan: Plan, inputs: PassInputs, chosen: Chosen, servers: Servers, findings: Findings
) -> dict[str, OldKeys]:
    """Gives the topics that need tombstones."""
    held, choices, appends = topics_to_search(plan, servers), plan.choices, plan.writing.if_exists == "append"
    if not held:
        return {}
    secret = inputs.context.secret if inputs.context.secret_digest else None  # earlier runs had another salt
    lists = [
        ids_in_copy(ids, erasure.end, spellings, inputs.profiles[erasure.end.topic], secret)
        for erasure, ids, spellings in zip(choices.erasures, inputs.criteria.erased, chosen.spellings, strict=True)
    ]
    sinks = [topic.source for topic in plan.topics if topic.source in held and _feeds_a_sink(plan, topic)]
    known = [ids for ids in lists if ids]
    if len(known) < len(lists):
        for topic in held if appends else ():
            why = "that needs the secret, and a field that is kept or has a one-to-one action"
            message = f"the records of earlier runs in {held[topic][0]} cannot be searched for erased ids: {why}"
            findings.about(topic).add(Code.ERASURE_ON_TARGET, message)
        return {} if appends else dict.fromkeys(sinks, "missing")
    tombstoned: dict[str, OldKeys] = {}
    with erased_copies(choices, known, held, servers) as chooser:
        for topic, facts in chooser.facts.items():
            erased = list(facts.left_out_places())
            if appends:
                path, about = choices.erased_field(topic), findings.about(topic)
                _report(path, erased, "names an erased entity", about)
                _report(path, list(facts.undecided_places()), "cannot be searched for erased ids", about)
            elif topic in sinks and (erased or facts.has_tombstones):  # the tombstones of earlier nights must last
                tombstoned[topic] = "erased"
                chosen.file.write(old_records_of(topic), ((*place, Verdict.CHOSEN) for place in erased))
    return tombstoned


def _report(path: str, places: list[tuple[int, int]], what: str, findings: Findings) -> None:
    if places:
        message = f"{what} in {plural(len(places), 'record')} that an earlier run left on the target"
        positions = (RecordOffset(*place) for place in places[:10])
        findings.count(Code.ERASURE_ON_TARGET, path, message, *positions, count=len(places))
