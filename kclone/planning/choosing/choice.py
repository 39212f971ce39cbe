"""The first pass over the topics that a link, a condition or an erasure list names."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from kclone.io.choosing.chooser import Chooser
from kclone.io.choosing.verdicts import VerdictFile
from kclone.masking.choosing.checks.erased_elsewhere import missing_links
from kclone.masking.records.spec import spec_for
from kclone.model.choices import ChosenCount, Link
from kclone.model.findings import Findings
from kclone.model.plan import Plan
from kclone.planning.choosing.exact_counts import check_choices, check_unlinked
from kclone.planning.target import PassInputs


class ChoicePass:
    def __init__(self, plan: Plan, inputs: PassInputs) -> None:
        self._inputs, choices = inputs, plan.choices
        self._unlinked = missing_links(choices, inputs.profiles) if choices.erasures else []
        read = {end.topic for erasure in choices.erasures for end in erasure.also_searched}
        read |= {*choices.order, *(link.child.topic for link in self._unlinked)}
        if not plan.writing.is_incremental:  # a link that cuts nothing is checked too, but not on so few records
            read |= choices.linked
        self._topics = choices.parents_first([topic.source for topic in plan.topics if topic.source in read])
        self.offsets = sum(topic.offsets for topic in plan.topics if topic.source in read)
        self.spellings: list[set[str]] = []  # for each erasure list, the other forms that its ids have on the source

    def run(self, plan: Plan, file: VerdictFile, on_batch: Callable[[int], object], findings: Findings) -> Plan:
        """Writes the chosen offsets to the file, and gives the plan with the exact counts."""
        if not self._topics:
            return plan
        choices, criteria, servers = plan.choices, self._inputs.criteria, self._inputs.context.servers
        plans, entities = {topic.source: topic for topic in plan.topics}, {}
        specs = {it: spec_for(it, plans[it].layout, servers.source_registry, plan.masking) for it in self._topics}
        with_unlinked = replace(choices, links=[*choices.links, *self._unlinked])
        with contextlib.closing(Chooser(with_unlinked, criteria, on_batch)) as chooser:
            read = chooser.read_source(servers.source, plans, specs)
            plans |= {topic: read[topic] for topic in choices.order}
            for topic in self._topics:
                chooser.decide(topic)
                if topic in choices.order:
                    if plan.destinations[topic].position:
                        chooser.facts[topic].keep_tombstones()
                    entities[topic] = file.write(topic, chooser.facts[topic].verdicts())
            links = [_with_dangling(link, plan, chooser) for link in choices.links]
            counts = {
                topic: ChosenCount(facts.count_live(), facts.count_live(only_chosen=True))
                for topic, facts in chooser.facts.items()
            }
            check_choices(plan, chooser, self._inputs.profiles, findings)
            check_unlinked(self._unlinked, chooser, findings)
        if choices.erasures:
            file.write_digests([ids.listed.sha256 for ids in criteria.erased])
        self.spellings = [matches.spellings for matches in chooser.matches]
        erasures = [
            replace(it, matched=found.count) for it, found in zip(choices.erasures, chooser.matches, strict=True)
        ]
        choices = replace(choices, links=links, erasures=erasures, counts=counts)
        return replace(plan, topics=list(plans.values()), choices=choices, entities=entities)


def _with_dangling(link: Link, plan: Plan, chooser: Chooser) -> Link:
    if link.selects or not {link.child.topic, link.parent.topic} <= {*plan.choices.order}:
        return link
    child, gone = chooser.facts[link.child.topic], chooser.left_out(link.parent)
    return replace(link, dangling=child.count_naming(link.child.paths, gone, is_in=True, only_chosen=True))
