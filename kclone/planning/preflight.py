"""Step 1 of a run, which is preflight: plans each topic, then checks what concerns all of them."""

import contextlib
import dataclasses
import fnmatch
import secrets
import time
from collections import defaultdict

from kclone.errors import NeedsSetting, did_you_mean
from kclone.io.discovery.ranges import days_to_now
from kclone.io.kafka.cluster import REQUEST_SECONDS
from kclone.io.kafka.source import SAMPLE_TUNING
from kclone.io.servers import AnySides
from kclone.masking.checks.rules import UnusedRule
from kclone.masking.checks.sample_leaks import SampleLeaks
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.rule import Rule, hash_of
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.guard import Where
from kclone.model.interfaces import RecordSource
from kclone.model.options import MaskingOptions, Options, TopicOptions
from kclone.model.plan import Plan
from kclone.model.report import PlannedTopic, Preflight
from kclone.model.wording import plural
from kclone.planning import groups
from kclone.planning.choosing.order import following_parents, plan_choices, planned_links
from kclone.planning.context import Context
from kclone.planning.fingerprint import of_run
from kclone.planning.guard_summary import summary_of
from kclone.planning.hiding import without_data
from kclone.planning.resuming import check_resume
from kclone.planning.rule_use import check_use
from kclone.planning.source import SourcePlanner
from kclone.planning.target import PassInputs, TargetPlanner
from kclone.planning.tombstones import keeping_old_keys
from kclone.planning.topic import TopicPlanner, TopicResult
from kclone.planning.workers import plan_workers


@dataclasses.dataclass(frozen=True, repr=False)
class Draft:
    """A plan that the first pass has yet to complete."""

    plan: Plan
    inputs: PassInputs
    target: TargetPlanner
    summaries: list[PlannedTopic]
    fingerprint: dict[str, str]
    findings: Findings
    sampled: frozenset[Where]  # the fields and the schemas that the sample had

    @property
    def context(self) -> Context:
        return self.inputs.context

    @property
    def is_blocked(self) -> bool:
        return self.context.options.checks.blocks(self.findings.all)

    def result(self, plan: Plan) -> Preflight:
        """What to report, once the first pass has made that plan of it."""
        context, masking = self.context, plan.masking
        source, target = context.servers.source, context.servers.target
        return Preflight(
            ok=not self.is_blocked,
            source=source.address,
            target=target.address,
            source_cluster_id=source.id,
            target_cluster_id=target.id,
            rules_file=masking.rules_file,
            rules_hash=hash_of(rules_of(masking)),
            rules_file_sha256=masking.rules_file_sha256,
            stable_pseudonyms=bool(context.secret_digest),
            unlisted=masking.unlisted,
            partitioning=plan.writing.partitioning,
            days_to_now=masking.days_to_now,
            moved_by=masking.moved_by,
            is_restamped=masking.is_restamped,
            workers=plan.workers,
            topics=self.summaries,
            findings=self.findings.all,
            skipped=plan.skipped,
            choices=plan.choices,
            guard=summary_of(plan),
        ).covering(plan.ranges)


def draft_plan(context: Context, source: SourcePlanner, target: TargetPlanner, resumes: bool) -> Draft:
    options, servers, resumed, findings = context.options, context.servers, context.resumed, Findings()
    started, choice, writing, its_fingerprint = time.time(), options.topics, options.writing, of_run(context)
    if resumes:
        check_resume(context, its_fingerprint, target, findings)
    _check_settings(servers, findings)
    target.check_job(context, findings)
    if resumed:  # it keeps its topics, whatever its globs would match now
        choice = dataclasses.replace(choice, topic=tuple(topic.source for topic in resumed.planned))
    names = source.select(choice, findings)
    links = planned_links(options.choices, names, findings)
    # First, so that no group's offset is past its range.
    offsets = {} if resumed else servers.source.group_offsets(writing.groups, names)
    with (
        servers.source.reader(SAMPLE_TUNING, REQUEST_SECONDS) as reader,
        contextlib.closing(target),
        SampleLeaks() as leaks,
    ):
        masking = _with_days_to_now(context, reader, names, started, findings)
        if writing.from_now:
            moved_by = resumed.moved_by if resumed else source.milliseconds_to(started, names)
            masking = dataclasses.replace(masking, moved_by=moved_by, is_restamped=bool(writing.speed))
        options = dataclasses.replace(options, topics=following_parents(options.topics, links), masking=masking)
        context = dataclasses.replace(context, options=options)
        results = _plan_topics(
            TopicPlanner(context, source, target, reader, offsets, len(names) > 1, leaks), names, findings
        )
    is_whole = len(results) == len(names)
    _check_schema_files(servers, names, findings)
    skipped = resumed.skipped if resumed else source.skipped(names, options, findings)
    findings.all[:] = (item for item in findings.all if item.topic not in skipped)
    results = [result for result in results if result.plan.source not in skipped]
    topics = [result.plan for result in results]
    profiles = {result.plan.source: result.profile for result in results if result.profile}
    compacted = [result.plan.source for result in results if result.is_compacted]
    choices, criteria = plan_choices(options, links, topics, profiles, compacted, findings)
    # The tombstones for old records need a copy that ends.
    follows = writing.follow and not any(result.destination.keeps_old for result in results)
    plan = Plan(
        job_id=context.file.job_id,
        masking=masking,
        writing=dataclasses.replace(writing, follow=follows),
        checks=options.checks,
        workers=plan_workers(topics, writing, findings),
        topics=topics,
        destinations={result.plan.source: result.destination for result in results},
        run_id=secrets.token_hex(8),
        made_at=started,
        choices=resumed.choices if resumed else choices,
        skipped=skipped,
        unsampled=[result.plan.source for result in results if not result.summary.sampled],
        listed=source.listed,
        entities=resumed.entities if resumed else {},
    )
    source.check_topics(topics, findings)
    groups.check_names(writing.groups, topics, findings)
    target.check_topics(plan, context, findings)
    if is_whole:
        _check_rule_use(results, choice, options, findings)
    for name in skipped:
        findings.about(name).add(Code.TOPIC_SKIPPED)
    if resumed:  # those about its range and its choices were found only by the first attempt
        found = {(item.code, item.topic) for item in findings.all}
        findings.all += (item for item in resumed.accepted if (item.code, item.topic) not in found)
    inputs, summaries = PassInputs(context, criteria, profiles, compacted), [result.summary for result in results]
    return Draft(keeping_old_keys(plan), inputs, target, summaries, its_fingerprint, findings, leaks.seen)


def _with_days_to_now(
    context: Context, reader: RecordSource, names: list[str], now: float, findings: Findings
) -> MaskingOptions:
    options, resumed = context.options, context.resumed
    if not any(rule.shifts_to_now for rule in rules_of(options.masking)):
        return options.masking
    days = resumed.days_to_now if resumed else days_to_now(context.servers.source, reader, names, options.topics, now)
    if days:
        findings.add(Code.SHIFT_TO_NOW, f"shift by=to-now moves values by {plural(days, 'day')}")
    else:
        message = "shift by=to-now moves nothing, because some topic of this job has a record from the last day"
        findings.add(
            Code.SHIFT_TO_NOW,
            message,
            "copy the old topics in a job of their own, or give by= a number of days",
            "warning",
        )
    return dataclasses.replace(options.masking, days_to_now=days)


def _plan_topics(planner: TopicPlanner, names: list[str], findings: Findings) -> list[TopicResult]:
    results = []
    for name in names:
        try:
            results.append(planner.plan(name, findings.about(name)))
        except NeedsSetting as asked:
            findings.about(name).add(Code.FRAMING_AMBIGUOUS, asked.message, asked.hint)
    saw_all = all(result.summary.sampled >= result.plan.offsets and not result.summary.continues for result in results)
    planner.leaks.report(findings, is_final=saw_all or planner.context.options.checks.guard_mode == "off")
    if planner.leaks:
        return [it._replace(summary=without_data(it.summary, planner.leaks.guard, findings)) for it in results]
    return results


def _check_rule_use(results: list[TopicResult], choice: TopicOptions, options: Options, findings: Findings) -> None:
    unused: dict[Rule, dict[str, UnusedRule]] = defaultdict(dict)
    for result in results:
        for rule, why in result.unused.items():
            unused[rule][result.plan.source] = why
    names = [result.plan.source for result in results]
    check_use(rules_of(options.masking), choice, names, unused, options.checks.allow_unused_rules, findings)


def _check_schema_files(servers: AnySides, topics: list[str], findings: Findings) -> None:
    for pattern in dict.fromkeys(file.topic for file in servers.endpoints[0].schema_files):
        if not fnmatch.filter(servers.source.partition_counts, pattern):
            findings.add(
                Code.RANGE_UNUSED, f"--schema names {pattern}, which matches no topic", did_you_mean(pattern, topics)
            )


def _check_settings(servers: AnySides, findings: Findings) -> None:
    for side, endpoint in zip(("source", "target"), servers.endpoints, strict=True):
        if endpoint.ignored:
            message = f"these {side} settings are ignored, since only Java has them or kclone sets them itself"
            findings.add(Code.SETTINGS_IGNORED, f"{message}: {', '.join(endpoint.ignored)}")
