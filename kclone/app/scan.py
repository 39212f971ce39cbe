"""`kclone scan`: the source's schemas and a sample -> a rules file."""

import dataclasses
from collections.abc import Iterator

from kclone.app.jobs import options_of, source_endpoint
from kclone.config.job import Job
from kclone.errors import NeedsSetting
from kclone.io.discovery.layout import profile_topic
from kclone.io.discovery.ranges import resolve_ranges
from kclone.io.discovery.sampling import take_sample
from kclone.io.discovery.topics import select_topics
from kclone.io.kafka.cluster import REQUEST_SECONDS
from kclone.io.kafka.source import SAMPLE_TUNING
from kclone.io.servers import connect_to_source
from kclone.masking.checks.profile import Sample, TopicProfile
from kclone.masking.checks.schemas import check_schemas
from kclone.masking.kernel.batches import in_batches
from kclone.masking.preflight.mending import as_masked, mend
from kclone.masking.records.fields import masker_for
from kclone.masking.scan.proposal import HARMLESS, Proposal
from kclone.masking.scan.proposing import Proposals
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource, SchemaStore, Source
from kclone.model.options import Options
from kclone.model.ranges import Ranges
from kclone.model.records import UNREADABLE_HEADERS, StoredRecord
from kclone.model.report import Scan, ScannedField, ScannedTopic

_TRIED_RECORDS = 200_000  # of each topic
_MOST_ODD_RECORDS, _ROUNDS = 50, 3
_ACCEPTS = {
    Code.RULE_GUESSABLE.code: "short values can be guessed",
    Code.SCHEMA_HOLDS_VALUE.code: "the schema's examples of it are copied",
    Code.RULE_BREAKS_FORMAT.code: "no action keeps its format",
}


def scan_job(job: Job) -> Scan:
    with connect_to_source(source_endpoint(job)) as (source, registry):
        return scan_source(options_of(job), source, registry)


def scan_source(options: Options, source: Source, registry: SchemaStore | None) -> Scan:
    masking, findings = dataclasses.replace(options.masking, unlisted="fail"), Findings()
    profiles: dict[str, TopicProfile] = {}
    ranges: dict[str, Ranges] = {}
    with source.reader(SAMPLE_TUNING, REQUEST_SECONDS) as reader:
        for topic in select_topics(options.topics, source.partition_counts, False, findings):
            ranges[topic] = resolve_ranges(source, reader, topic, options.topics.scope(topic), False, Findings())
            try:
                sample = take_sample(reader, topic, ranges[topic], options.checks.sample)
                profiles[topic] = profile_topic(sample, registry, topic, masking)
            except NeedsSetting as asked:
                findings.about(topic).add(Code.FRAMING_AMBIGUOUS, asked.message, asked.hint)
                continue
            check_schemas(profiles[topic], False, findings.about(topic))
        proposals, unsure = Proposals([*profiles.values()]), list(profiles)
        # The rules are tried on many more records. Those that they do not fit join the sample.
        for _ in range(_ROUNDS):
            most = None if masking.rules_file else _TRIED_RECORDS
            odd = {it: _rejected(reader, profiles[it], proposals, ranges[it], most) for it in unsure}
            if not (unsure := [topic for topic in unsure if odd[topic]]):
                break
            for topic in unsure:
                sample = Sample(profiles[topic].sample.stored + odd[topic])
                profiles[topic] = profile_topic(sample, registry, topic, masking)
            proposals = Proposals([*profiles.values()])
    unsettled = [] if any(it.level == "error" for it in findings.all) else mend(proposals, [*profiles.values()])
    topics = [
        ScannedTopic(topic, profile.formats, len(profile.sample.stored), [*_fields(proposals.of(profile))])
        for topic, profile in profiles.items()
    ]
    for scanned in topics:
        found = (it for it in unsettled if it.topic == scanned.source and it.code != Code.FIELD_UNLISTED.code)
        scanned.unsettled = [f"{finding.code}: {finding.message}" for finding in found]
    return Scan(topics=topics, findings=findings.all, adds_to=masking.rules_file, links=list(map(str, proposals.links)))


def _rejected(
    reader: RecordSource, profile: TopicProfile, proposals: Proposals, ranges: Ranges, most: int | None
) -> list[StoredRecord]:
    """A few of the records that the proposed rules reject, and that the sample lacks."""
    items, sampled = proposals.of(profile), {stored[:2] for stored in profile.sample.stored}
    if len(sampled) >= sum(end - start for start, end in ranges.values()) or not all(item.action for item in items):
        return []
    spec, odd = as_masked(profile, items)[0].spec, list[StoredRecord]()
    masker, each = in_batches(masker_for(spec, bytes(32)), bytes(32)), most and most // len(ranges) + 1
    newest = {n: (max(start, end - each) if each else start, end) for n, (start, end) in ranges.items() if start < end}
    for batch in reader.read(spec.topic, newest):
        rejections = masker.mask(batch.between(0, len(batch)))
        masker.take_hits()
        rejected = (stored for index, stored in enumerate(batch) if index in rejections) if rejections else ()
        odd += (it for it in rejected if it[:2] not in sampled and it.headers is not UNREADABLE_HEADERS)
        if len(odd) >= _MOST_ODD_RECORDS:
            break
    return odd[:_MOST_ODD_RECORDS]


def _fields(items: list[Proposal]) -> Iterator[ScannedField]:
    for item in items:
        accepted = (f"{_ACCEPTS[code]} [accept {code}]" for code in sorted(item.accepts) if item.masks)
        for_others = "it has only such harmless words" if item.otherwise == HARMLESS else "in any other form"
        for line, remark in zip(item.lines(), ("; ".join((item.remark, *accepted)), for_others), strict=False):
            yield ScannedField(line.path, line.action, remark, item.needs_review, item.confidence)
