"""Verifies links and erasure lists. It reads their fields on both sides, with a reader that the run does not use."""

import contextlib
import dataclasses
import functools
from collections import Counter
from collections.abc import Mapping

from kclone.errors import UsageError
from kclone.io.choosing.chooser import Chooser
from kclone.io.choosing.erased_copies import erased_copies, target_spec
from kclone.io.choosing.verdicts import VerdictFile, Verdicts
from kclone.io.discovery.layout import profile_topic
from kclone.io.discovery.sampling import take_sample
from kclone.io.kafka.source import SAMPLE_TUNING
from kclone.io.servers import ReadableSides
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.choosing.checks.erased_elsewhere import ids_in_copy
from kclone.masking.choosing.checks.fields import check_erasure
from kclone.masking.choosing.facts import Criteria
from kclone.masking.records.spec import spec_for
from kclone.model.choices import IS_COPIED, Choices, ErasureList, VerifiedErasure, VerifiedLink
from kclone.model.codes import Code
from kclone.model.findings import Findings, RecordOffset
from kclone.model.options import MaskingOptions
from kclone.model.plan import TopicPlan
from kclone.model.ranges import Ranges, as_ranges, count_offsets
from kclone.model.report import Preflight, Report
from kclone.model.wording import plural


@dataclasses.dataclass(frozen=True, repr=False)
class GivenChoices:
    """What a report leaves out."""

    where: dict[str, list[str]]
    lists: list[ErasureList]  # for each of the plan's erasures
    secret: bytes | None  # with it, erased ids are also found by their pseudonyms


class ChoiceCheck:
    def __init__(
        self, report: Report, plan: Preflight, masking: MaskingOptions, given: GivenChoices, servers: ReadableSides
    ) -> None:
        self._choices, self._servers, self._secret = plan.choices, servers, given.secret
        self._plans = {topic.source: dataclasses.replace(topic, follows_compaction=False) for topic in plan.topics}
        self._copied = {topic.source: topic for topic in report.topics}
        self._profiles = [_profile(self._plans[it.end.topic], masking, servers) for it in plan.choices.erasures]
        self._criteria = Criteria(given.where)
        for erasure, listed, profile in zip(plan.choices.erasures, given.lists, self._profiles, strict=True):
            self._criteria.erased.append(ids := check_erasure(listed, listed.end, profile, Findings()))
            if not erasure.sha256 and ids.count != erasure.ids:
                raise changed_list(erasure.file)

    def run(self, file: VerdictFile, problems: Findings) -> tuple[list[VerifiedLink], list[VerifiedErasure]]:
        """If the run's file of chosen offsets is gone, it is written again from the source as it is now."""
        choices = self._choices
        if choices.order and not file.path.exists():
            with self._source(set(choices.order), decodes=False) as chooser:
                for topic in choices.order:
                    if self._plans[topic].continues:
                        chooser.facts[topic].keep_tombstones()
                    file.write(topic, chooser.facts[topic].verdicts())
        searched = {end.topic for erasure in choices.erasures for end in erasure.also_searched}
        with self._source({*choices.order, *choices.linked, *searched}, decodes=True) as source:
            return self._links(source, problems), self._erasures(source, file, problems)

    def _source(self, topics: set[str], decodes: bool) -> contextlib.closing[Chooser]:
        choices, registry = self._choices, self._servers.source_registry
        ordered = choices.parents_first([topic for topic in self._plans if topic in topics])
        specs = {topic: spec_for(topic, self._plans[topic].layout, registry, MaskingOptions()) for topic in ordered}
        chooser = Chooser(choices, self._criteria, decodes=decodes)
        chooser.read_source(self._servers.source, self._plans, specs)
        for topic in ordered:
            chooser.decide(topic)
        return contextlib.closing(chooser)

    def _links(self, source: Chooser, problems: Findings) -> list[VerifiedLink]:
        choices, servers, links = self._choices, self._servers, []
        is_increment = any(item.continues for item in self._plans.values())  # its parents may be from earlier nights
        only_links = Choices(choices.links, compacted=choices.compacted)
        with contextlib.closing(Chooser(only_links, Criteria(), decodes=True)) as target:
            for copied in (self._copied[topic] for topic in choices.linked):
                whole = TopicPlan(copied.source, copied.target, copied.target_ranges)
                spec = target_spec(copied.target, self._whole(copied.source) if is_increment else whole.spans, servers)
                target.read(servers.target, copied.target, whole, spec, is_increment)
            for link in choices.links:
                child, parent, end = link.child.topic, link.parent.topic, link.child.paths
                had, has = (side.facts[parent].all_ids(link.parent.paths) for side in (source, target))
                before, explained = (source.facts[child].count_naming(end, had, False, it) for it in (False, True))
                after = target.facts[child].count_naming(end, has, is_in=False, only_chosen=False)
                explained += self._copied[child].repeated if explained else 0
                links.append(VerifiedLink(str(link), before, after, made := max(0, after - explained)))
                if made and link.selects:
                    message = f"names a {link.parent} that the copy lacks, in {plural(made, 'record')}"
                    problems.about(child).count(Code.ORPHANS, ",".join(end), message, count=made)
        return links

    def _whole(self, topic: str) -> Ranges:
        name, target = self._copied[topic].target, self._servers.target
        return target.bounds(name, range(len(self._copied[topic].target_ranges)))

    def _erasures(self, source: Chooser, file: VerdictFile, problems: Findings) -> list[VerifiedErasure]:
        """A list is left out of the result if the target holds records that could not be searched for its ids."""
        choices = self._choices
        topics = choices.with_descendants(erasure.end.topic for erasure in choices.erasures)
        # An increment's earlier records were verified on their own nights.
        held = {
            topic: as_ranges(self._copied[topic].target_ranges) if self._plans[topic].continues else self._whole(topic)
            for topic in topics
        }
        own, earlier, unsearched = self._search_target(source, held)
        for topic in choices.parents_first(sorted(topics)):
            verdicts = Verdicts(functools.partial(file.chunk, topic))
            copied = sum(IS_COPIED[verdicts.on(*place)] for place in source.facts[topic].erased_places())
            own[topic], path = max(own[topic], copied), choices.erased_field(topic)
            if own[topic]:
                message = f"names an erased entity in {plural(own[topic], 'copied record')}"
                problems.about(topic).count(Code.ERASED, path, message, count=own[topic])
            if places := earlier.get(topic):
                message = f"names an erased entity in {plural(len(places), 'record')} that this run did not write"
                problems.about(topic).count(Code.ERASURE_ON_TARGET, path, message, *places[:10], count=len(places))
        results = []
        for erasure, count in zip(choices.erasures, source.report_sightings(problems), strict=True):
            its_topics = choices.with_descendants([erasure.end.topic])
            count += sum(own[topic] + len(earlier.get(topic, ())) for topic in its_topics)
            if count or its_topics.isdisjoint(unsearched):
                results.append(VerifiedErasure(str(erasure.end), count))
        return results

    def _search_target(
        self, source: Chooser, held: Mapping[str, Ranges]
    ) -> tuple[Counter[str], dict[str, list[RecordOffset]], set[str]]:
        """The erased records that the run wrote, those that it did not, and the topics that are not all searched.

        The run's own records are searched in any case: each must be the copy of a chosen source record.
        """
        lists = zip(self._choices.erasures, source.matches, self._profiles, strict=True)
        copied = [
            ids_in_copy(found.ids, it.end, found.spellings, profile, self._secret) for it, found, profile in lists
        ]
        own, earlier, unsearched = Counter[str](), {}, set()
        if not copied or None in copied:
            for topic, ranges in held.items():
                written = count_offsets(as_ranges(self._copied[topic].target_ranges)) + self._copied[topic].tombstones
                unsearched |= {topic} if count_offsets(ranges) > written else set()
            return own, {}, unsearched
        named = {topic: (self._copied[topic].target, ranges) for topic, ranges in held.items()}
        with erased_copies(self._choices, [*filter(None, copied)], named, self._servers, decodes=True) as target:
            for topic, facts in target.facts.items():
                places = list(facts.left_out_places())
                earlier[topic] = [RecordOffset(*place) for place in places if not self._is_own(topic, *place)]
                own[topic] = len(places) - len(earlier[topic])
                if not all(self._is_own(topic, *place) for place in facts.undecided_places()):
                    unsearched.add(topic)
        return own, earlier, unsearched

    def _is_own(self, topic: str, partition: int, offset: int) -> bool:
        return any(
            it.partition == partition and it.start <= offset < it.end for it in self._copied[topic].target_ranges
        )


def changed_list(file: str) -> UsageError:
    return UsageError(f"{file} has changed since the run", "Give --exclude-entities with the list as it was.")


def _profile(topic: TopicPlan, masking: MaskingOptions, servers: ReadableSides) -> TopicProfile:
    with servers.source.reader(SAMPLE_TUNING) as reader:
        sample = take_sample(reader, topic.source, servers.source.bounds(topic.source, topic.spans), 200)
    return profile_topic(sample, servers.source_registry, topic.source, masking, topic.layout)
