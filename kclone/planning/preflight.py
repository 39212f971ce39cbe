"""Preflight's order of steps. It plans each topic, then checks what concerns all of them."""

import contextlib
import dataclasses
import fnmatch
import secrets
import time
from collections import defaultdict

from kclone.errors import NeedsSetting, did_you_mean
from kclone.io.discovery.ranges import days_to_now
from kclone.io.discovery.topics import select_topics
from kclone.io.kafka.cluster import REQUEST_SECONDS
from kclone.io.kafka.positions import Positions
from kclone.io.kafka.source import SAMPLE_TUNING
from kclone.io.servers import AnySides, Servers, has_cluster
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.source import Snapshot
from kclone.io.state_file import StateFile
from kclone.masking.checks.rules import UnusedRule
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.rule import Rule, hash_of
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import Options, WriteOptions
from kclone.model.plan import Plan
from kclone.model.ranges import Ranges
from kclone.model.report import Preflight
from kclone.model.state import State
from kclone.model.wording import plural
from kclone.planning import groups
from kclone.planning.choices import following_parents, plan_choices, planned_links
from kclone.planning.destination import check_own_topics
from kclone.planning.earlier_problems import EarlierProblems
from kclone.planning.first_pass import PassInputs
from kclone.planning.incremental import Continuation
from kclone.planning.rule_use import check_use
from kclone.planning.snapshots import check_folder, check_origin, report_export_findings
from kclone.planning.tombstones import keeping_old_keys
from kclone.planning.topic import TopicPlanner, TopicResult
from kclone.planning.workers import plan_workers


@dataclasses.dataclass(frozen=True, repr=False)
class Secrets:
    key: bytes  # the user's secret, or this run's salt; it only masks the sample here
    digest: str  # a slow hash of the user's secret; empty without one


def make_plan(
    options: Options,
    servers: AnySides,
    file: StateFile,
    secret: Secrets,
    resumed: State | None,
    held_back: dict[str, Ranges],
    findings: Findings,
) -> tuple[Plan, PassInputs, Preflight]:
    """Gives the plan, what the first pass needs besides, and what to report.

    --follow has `held_back` some records, for the sample to include.
    """
    rules, checks, is_one_cluster = rules_of(options.masking), options.checks, servers.source.id == servers.target.id
    started, source, writing, choice = time.time(), servers.source, options.writing, options.topics
    _check_settings(servers, findings)
    if has_cluster(servers):
        _check_confirmation(writing, servers, findings)
    elif isinstance(servers.target, SnapshotFolder) and not resumed:
        check_folder(servers.target, writing.if_exists, findings)
    if resumed:  # it keeps its topics, whatever its globs would match now
        choice = dataclasses.replace(choice, topic=tuple(topic.source for topic in resumed.planned))
    names = select_topics(choice, source.partition_counts, is_one_cluster, findings, isinstance(source, Snapshot))
    links = planned_links(options.choices, names, findings)
    options = dataclasses.replace(options, topics=following_parents(options.topics, links))
    offsets = {} if resumed else source.group_offsets(writing.groups, names)  # first, so that none is past its range
    with source.reader(SAMPLE_TUNING, REQUEST_SECONDS) as reader, contextlib.ExitStack() as stack:
        if any(rule.shifts_to_now for rule in rules):
            days = resumed.days_to_now if resumed else days_to_now(source, reader, names, choice, started)
            options = dataclasses.replace(options, masking=dataclasses.replace(options.masking, days_to_now=days))
            findings.add(Code.SHIFT_TO_NOW, f"shift by=to-now moves values by {plural(days, 'day')}")
        continuation = None
        if writing.is_incremental and has_cluster(servers):
            positions = stack.enter_context(contextlib.closing(Positions(servers.target, source.id)))
            continuation = Continuation(options, servers, reader, positions, secret.digest)
        earlier = EarlierProblems(file.path.parent, options, servers)
        planner = TopicPlanner(
            options,
            servers,
            reader,
            secret.key,
            resumed,
            continuation,
            offsets,
            held_back,
            earlier,
            len(names) > 1,
            time.time(),
        )
        results = []
        for name in names:
            try:
                results.append(planner.plan(name, findings.about(name)))
            except NeedsSetting as asked:
                findings.about(name).add(Code.FRAMING_AMBIGUOUS, asked.message, asked.hint)
    is_whole = len(results) == len(names)
    _check_schema_files(servers, names, findings)
    planner.leaks.report(findings)
    skipped = resumed.skipped if resumed else _new_topics(names, options, findings)
    if isinstance(source, Snapshot):
        skipped = select_topics(options.topics, source.manifest.skipped, False, Findings())
    findings.all[:] = (item for item in findings.all if item.topic not in skipped)
    results = [result for result in results if result.plan.source not in skipped]
    names, topics = [result.plan.source for result in results], [result.plan for result in results]
    profiles = {result.plan.source: result.profile for result in results if result.profile}
    compacted = [result.plan.source for result in results if result.is_compacted]
    choices, criteria = plan_choices(
        options, links, dict(zip(names, topics, strict=True)), profiles, compacted, findings
    )
    choices = resumed.choices if resumed else choices
    if isinstance(source, Snapshot):
        report_export_findings(source, names, findings)
    if not resumed:
        _check_what_stays(results, writing, bool(rules) and not secret.digest, findings)
    groups.check_names(writing.groups, topics, findings)
    if has_cluster(servers):
        groups.check_idle(topics, servers.target, findings)
        if isinstance(source, Snapshot):
            check_origin(source, servers.target, topics, findings)
            is_one_cluster = source.manifest.source_cluster_id == servers.target.id
        if is_one_cluster and not resumed:
            existing = (item.plan for item in results if item.destination.exists and not item.destination.position)
            check_own_topics(servers.target, [topic for topic in existing if topic.target not in names], findings)
    unused: dict[Rule, dict[str, UnusedRule]] = defaultdict(dict)
    for result in results:
        for rule, why in result.unused.items():
            unused[rule][result.plan.source] = why
    if is_whole:
        check_use(rules, choice, names, unused, checks.allow_unused_rules, findings)
    workers = plan_workers(topics, options.writing, findings)

    for name in skipped:
        findings.about(name).add(Code.TOPIC_SKIPPED)
    if resumed:  # those about its range and its choices were found only by the first attempt
        found = {(item.code, item.topic) for item in findings.all}
        findings.all += (item for item in resumed.accepted if (item.code, item.topic) not in found)
    destinations = {result.plan.source: result.destination for result in results}
    if any(destination.keeps_old for destination in destinations.values()):  # the tombstones need a copy that ends
        writing = dataclasses.replace(writing, follow=False)
    unsampled = [result.plan.source for result in results if not result.summary.sampled]
    run_id = secrets.token_hex(8)
    plan = Plan(
        file.job_id, options.masking, writing, workers, topics, destinations, run_id, started, unsampled, choices
    )
    plan = keeping_old_keys(plan)
    return (
        plan,
        PassInputs(criteria, profiles, compacted),
        Preflight(
            ok=not checks.blocks(findings.all),
            source=servers.source.address,
            target=servers.target.address,
            source_cluster_id=servers.source.id,
            target_cluster_id=servers.target.id,
            rules_file=options.masking.rules_file,
            rules_hash=hash_of(rules),
            stable_pseudonyms=bool(secret.digest),
            unlisted=options.masking.unlisted,
            partitioning=options.writing.partitioning,
            days_to_now=options.masking.days_to_now,
            workers=workers,
            topics=[result.summary for result in results],
            findings=findings.all,
            skipped=skipped,
            choices=choices,
        ),
    )


def _check_what_stays(results: list[TopicResult], writing: WriteOptions, is_salted: bool, findings: Findings) -> None:
    """What the target holds now, beside what this run would add or put in its place."""
    filled = [result for result in results if result.destination.holds_records]
    for plan in (result.plan for result in filled if result.destination.is_compacted):
        if writing.if_exists == "append" and is_salted and plan.keys.is_masked and plan.keys.is_changed:
            findings.about(plan.source).add(Code.APPEND_NEW_SALT)
    if not any(result.plan.offsets or result.destination.position for result in results):
        emptied = {result.plan.source for result in filled if result.destination.to_empty}
        for item in findings.all:
            if item.code == Code.RANGE_EMPTY.code and item.topic in emptied:
                item.severity, item.risk = "error", True


def _new_topics(names: list[str], options: Options, findings: Findings) -> list[str]:
    """Those that only a glob selects, and that --unlisted mask cannot copy. They must not hold up the others."""
    named = {*options.topics.topic, *(rule.topic for rule in rules_of(options.masking))}
    blocked = {item.topic for item in findings.all if (item.code, item.severity) == (Code.FIELD_UNLISTED.code, "error")}
    new = [name for name in names if name in blocked and name not in named and options.masking.unlisted == "mask"]
    return new if len(new) < len(names) else []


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


def _check_confirmation(writing: WriteOptions, servers: Servers, findings: Findings) -> None:
    if not writing.confirm_target and writing.if_exists == "replace":
        message = f"replace must be confirmed with the target's cluster id, {servers.target.id}"
        findings.add(Code.TARGET_UNCONFIRMED, message, severity="note")
    elif writing.confirm_target == servers.source.id != servers.target.id:
        findings.add(Code.TARGET_UNCONFIRMED, "--confirm-target is the source's id", "source and target look swapped")
    elif writing.confirm_target not in ("", servers.target.id):
        hint = f"check that {servers.target.address} is the test cluster"
        findings.add(Code.TARGET_UNCONFIRMED, "--confirm-target is not the target's id", hint)
