"""`kclone scan`: the source's schemas and a sample -> a rules file."""

import dataclasses
from collections import defaultdict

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
from kclone.masking.checks.foreign_keys import suggest_links
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.proposals import propose
from kclone.masking.checks.schemas import check_schemas
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.interfaces import SchemaStore, Source
from kclone.model.options import Options
from kclone.model.report import Scan, ScannedField, ScannedTopic


def scan_job(job: Job) -> Scan:
    with connect_to_source(source_endpoint(job)) as (source, registry):
        return scan_source(options_of(job), source, registry)


def scan_source(options: Options, source: Source, registry: SchemaStore | None) -> Scan:
    masking, findings = dataclasses.replace(options.masking, unlisted="fail"), Findings()
    topics: dict[TopicProfile, ScannedTopic] = {}
    with source.reader(SAMPLE_TUNING, REQUEST_SECONDS) as reader:
        for topic in select_topics(options.topics, source.partition_counts, False, findings):
            ranges = resolve_ranges(source, reader, topic, options.topics.scope(topic), False, Findings())
            try:
                profile = profile_topic(
                    take_sample(reader, topic, ranges, options.checks.sample), registry, topic, masking
                )
            except NeedsSetting as asked:
                findings.about(topic).add(Code.FRAMING_AMBIGUOUS, asked.message, asked.hint)
                continue
            check_schemas(profile, False, findings.about(topic))
            topics[profile] = ScannedTopic(topic, profile.formats, len(profile.sample.stored))
    fields: dict[str, list[UnlistedField]] = defaultdict(list)
    for item in propose(list(topics)):
        fields[item.profile.spec.topic].append(item.field)
        topics[item.profile].fields.append(
            ScannedField(item.field.path, item.written_action, item.remark, item.needs_review, item.confidence)
        )
    return Scan(
        topics=list(topics.values()), findings=findings.all, adds_to=masking.rules_file, links=suggest_links(fields)
    )
