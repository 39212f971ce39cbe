"""Verifies links and erasure lists, by reading their fields on both sides."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping

from kclone.io.choosing.survey import Survey
from kclone.io.choosing.verdicts import VerdictFile, Verdicts
from kclone.io.discovery.layout import profile_topic
from kclone.io.discovery.sampling import take_sample
from kclone.io.kafka.source import SAMPLE_TUNING
from kclone.io.servers import ReadableSides
from kclone.io.snapshot.source import Snapshot
from kclone.masking.checks.choices import check_erasure
from kclone.masking.choosing.erasure import ErasedIds
from kclone.masking.records.spec import MaskingSpec, spec_for
from kclone.model.choices import IS_COPIED, Choices, ErasureList, VerifiedErasure, VerifiedLink
from kclone.model.codes import Code
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Findings
from kclone.model.layout import PlannedVersion
from kclone.model.options import MaskingOptions
from kclone.model.plan import TopicPlan
from kclone.model.report import Preflight, Report
from kclone.model.wording import plural


def verify_choices(
    report: Report,
    plan: Preflight,
    lists: list[ErasureList],
    file: VerdictFile,
    servers: ReadableSides,
    problems: Findings,
) -> tuple[list[VerifiedLink], list[VerifiedErasure]]:
    """If the run's file of chosen offsets is gone, it is written again from the source as it is now."""
    choices, plans = plan.choices, {topic.source: _fixed(topic) for topic in plan.topics}
    linked = {end.topic for link in choices.links for end in (link.child, link.parent)}
    topics = choices.parents_first([topic for topic in plans if topic in linked or topic in choices.order])
    specs = {topic: spec_for(topic, plans[topic].layout, servers.source_registry, MaskingOptions()) for topic in topics}
    erased = [_ids(listed, plans[it.end.topic], servers) for it, listed in zip(choices.erasures, lists, strict=True)]
    is_gone, links, erasures = not file.path.exists(), [], []
    with (
        contextlib.closing(Survey(choices, erased)) as source,
        contextlib.closing(Survey(Choices(choices.links, compacted=choices.compacted), [])) as target,
    ):
        source.read_source(servers.source, plans, specs)
        for topic in topics:
            source.decide(topic)
            if is_gone and topic in choices.order:
                if next(item.continues for item in plan.topics if item.source == topic):
                    source.facts[topic].keep_tombstones()
                file.write(topic, source.facts[topic].verdicts())
        for copied in (copied for copied in report.topics if copied.source in linked):
            whole = TopicPlan(copied.source, copied.target, copied.target_ranges)
            is_increment = any(item.continues for item in plan.topics)  # its parents may be from earlier nights
            target.read(servers.target, copied.target, whole, _target_spec(copied, specs, servers), is_increment)
        for link in choices.links:
            child, parent, end = link.child.topic, link.parent.topic, link.child.paths
            had, has = (side.facts[parent].all_ids(link.parent.paths) for side in (source, target))
            before, explained = (source.facts[child].count_naming(end, had, False, chosen) for chosen in (False, True))
            after = target.facts[child].count_naming(end, has, is_in=False, only_chosen=False)
            explained += sum(copied.repeated for copied in report.topics if copied.source == child) * bool(explained)
            links.append(VerifiedLink(str(link), before, after, made := max(0, after - explained)))
            if made and link.selects:
                message = f"names a {link.parent} that the copy lacks, in {plural(made, 'record')}"
                problems.about(child).count(Code.ORPHANS, ",".join(end), message, count=made)
        for erasure in choices.erasures:
            verdicts = Verdicts(functools.partial(file.chunk, erasure.end.topic))
            count = sum(IS_COPIED[verdicts.on(*place)] for place in source.facts[erasure.end.topic].erased_places())
            erasures.append(VerifiedErasure(str(erasure.end), count))
            if count:
                message = f"has an id of {erasure.file} in {plural(count, 'copied record')}"
                problems.about(erasure.end.topic).count(Code.ERASED, ",".join(erasure.end.paths), message, count=count)
    return links, erasures


def _fixed(topic: TopicPlan) -> TopicPlan:
    return dataclasses.replace(topic, follows_compaction=False)


def _ids(listed: ErasureList, topic: TopicPlan, servers: ReadableSides) -> ErasedIds:
    with servers.source.reader(SAMPLE_TUNING) as reader:
        sample = take_sample(reader, topic.source, servers.source.bounds(topic.source, topic.spans), 200)
    profile = profile_topic(sample, servers.source_registry, topic.source, MaskingOptions(), topic.layout)
    return check_erasure(listed, listed.end, profile, Findings())


def _target_spec(copied: CopiedTopic, specs: Mapping[str, MaskingSpec], servers: ReadableSides) -> MaskingSpec:
    if isinstance(servers.target, Snapshot):
        layout = servers.target.topics[copied.target].layout
    else:
        layout = {}
        for part, known in specs[copied.source].layout.items():
            ids = filter(None, (copied.target_ids()[part].get(item.id) for item in known.versions))
            versions = tuple(PlannedVersion(f"{copied.target}-{part}", 0, schema_id) for schema_id in ids)
            layout[part] = dataclasses.replace(known, versions=versions)
    return spec_for(copied.target, layout, servers.target_registry, MaskingOptions())
