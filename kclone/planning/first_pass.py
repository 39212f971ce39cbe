"""The first pass: reads every record that a choice or a check depends on, before the target is touched."""

import contextlib
import dataclasses
import secrets
from collections.abc import Callable, Mapping

from kclone.io.choosing.survey import Survey
from kclone.io.choosing.verdicts import VerdictFile
from kclone.io.servers import AnySides, has_cluster
from kclone.masking.checks.erasure import ids_in_copy, missing_links
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.choosing.facts import Criteria
from kclone.masking.records.spec import spec_for
from kclone.model.findings import Findings
from kclone.model.plan import Plan
from kclone.model.ranges import count_offsets
from kclone.planning.exact_counts import check_choices, check_unlinked
from kclone.planning.old_records import search_old_records, topics_to_search
from kclone.planning.placement import check_split_keys, merges_partitions
from kclone.planning.tombstones import check_old_keys, keeping_old_keys


@dataclasses.dataclass(frozen=True, repr=False)
class PassInputs:
    criteria: Criteria
    profiles: Mapping[str, TopicProfile]  # of the topics that the choices name
    compacted: list[str]  # on the source


class FirstPass:
    """`on_progress` gets the records read so far, and about how many there are."""

    def __init__(
        self, plan: Plan, inputs: PassInputs, servers: AnySides, on_progress: Callable[[int, int], object]
    ) -> None:
        self.plan, self._inputs, self._servers, self._on_progress = plan, inputs, servers, on_progress
        self.entities: dict[str, int] = {}  # by topic, how many live keys were chosen
        choices, self._done = plan.choices, 0
        searched = {end.topic for erasure in choices.erasures for end in erasure.also_searched}
        self._unlinked = missing_links(choices, inputs.profiles) if choices.erasures else []
        searched |= {link.child.topic for link in self._unlinked}
        # A link that cuts nothing is still checked, but not on the few records of one increment.
        surveyed = {*choices.order, *searched, *(() if plan.writing.is_incremental else choices.linked)}
        self._surveyed = choices.parents_first([topic.source for topic in plan.topics if topic.source in surveyed])
        self._merging = [
            t for t in plan.topics if has_cluster(servers) and merges_partitions(t, plan, inputs.compacted)
        ]
        self._replaced = [t for t in plan.topics if (it := plan.destinations[t.source]).keeps_old and it.to_empty]
        self.size = sum(t.offsets for t in plan.topics if t.source in surveyed)
        self.size += sum(topic.offsets for topic in (*self._merging, *self._replaced))
        if has_cluster(servers):
            self.size += sum(count_offsets(ranges) for _, ranges in topics_to_search(plan, servers).values())

    def run(self, secret: bytes, is_stable: bool, verdicts: Callable[[str], VerdictFile], findings: Findings) -> None:
        """Fills in the plan. `verdicts` gives the file for an id. `is_stable`: earlier runs had this secret too."""
        servers, choices = self._servers, self.plan.choices
        if choices.order:
            choices.id = secrets.token_hex(8)
        spellings = self._choose(verdicts(choices.id), findings) if self._surveyed else []
        if not has_cluster(servers):
            return
        for topic in self._merging:
            check_split_keys(topic, servers.source, self._on_batch, findings.about(topic.source))
        if topics_to_search(self.plan, servers):
            lists = zip(choices.erasures, self._inputs.criteria.erased, spellings, strict=True)
            profiles, key = self._inputs.profiles, secret if is_stable else None
            copied = [ids_in_copy(ids, it.end, more, profiles[it.end.topic], key) for it, ids, more in lists]
            search_old_records(self.plan, copied, servers, verdicts(choices.id), findings)
        for topic in self.plan.topics:
            if topic.source in (*(item.source for item in self._replaced), *choices.tombstoned):
                check_old_keys(self.plan, topic, secret, servers, findings.about(topic.source))
        self.plan = keeping_old_keys(self.plan)

    def _on_batch(self, records: int) -> None:
        self._done += records
        self._on_progress(self._done, max(self.size, self._done + 1))

    def _choose(self, file: VerdictFile, findings: Findings) -> list[set[str]]:
        """Gives, for each erasure list, the other spellings that its ids have on the source."""
        plan, choices, criteria = self.plan, self.plan.choices, self._inputs.criteria
        plans, registry = {topic.source: topic for topic in plan.topics}, self._servers.source_registry
        specs = {topic: spec_for(topic, plans[topic].layout, registry, plan.masking) for topic in self._surveyed}
        with_unlinked = dataclasses.replace(choices, links=[*choices.links, *self._unlinked])
        with contextlib.closing(Survey(with_unlinked, criteria, self._on_batch)) as survey:
            read = survey.read_source(self._servers.source, plans, specs)
            plans |= {topic: read[topic] for topic in choices.order}
            for topic in self._surveyed:
                survey.decide(topic)
                if topic in choices.order:
                    if plan.destinations[topic].position:
                        survey.facts[topic].keep_tombstones()
                    self.entities[topic] = file.write(topic, survey.facts[topic].verdicts())
            for link in choices.links:
                if not link.selects and {link.child.topic, link.parent.topic} <= {*choices.order}:
                    child, gone = survey.facts[link.child.topic], survey.left_out(link.parent)
                    link.dangling = child.count_naming(link.child.paths, gone, is_in=True, only_chosen=True)
            for erasure, matches in zip(choices.erasures, survey.matches, strict=True):
                erasure.matched = matches.count
            check_choices(plan, survey, self._inputs.profiles, findings)
            check_unlinked(self._unlinked, survey, findings)
        if choices.erasures:
            file.write_digests([ids.listed.sha256 for ids in criteria.erased])
        self.plan = dataclasses.replace(plan, topics=list(plans.values()))
        return [matches.spellings for matches in survey.matches]
