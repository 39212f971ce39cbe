"""Verify's order of steps."""

import contextlib
import functools
import tempfile
from pathlib import Path

from kclone.audit.examiner import CopiedAs, Examiner
from kclone.audit.links_and_erasure import ChoiceCheck, GivenChoices
from kclone.audit.problems import LeakOrigins, printable_findings
from kclone.audit.topic import TopicCheck
from kclone.audit.workers import Examiners
from kclone.io.choosing.verdicts import VerdictFile, filter_for
from kclone.io.cores import usable_cores
from kclone.io.kafka.source import COPY_TUNING
from kclone.io.servers import ReadableSides
from kclone.masking.checks.settling import add_rule_lines
from kclone.masking.formats.inference import names_in, printable_path
from kclone.masking.pii.leaks import LeakFinder
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import CheckOptions, MaskingOptions
from kclone.model.report import Preflight, Report, Verification

_RECORDS_PER_WORKER = 25_000  # with fewer, a process costs more to start than it saves
_TIMEOUT_SECONDS = 300  # longer than a crashed run's transaction stays open


def verify_copy(
    report: Report,
    plan: Preflight,
    masking: MaskingOptions,
    options: CheckOptions,
    given: GivenChoices,
    chosen: VerdictFile,
    servers: ReadableSides,
    has_placed_keys: bool,
) -> Verification:
    """Judges the copy by the plan in its report."""
    problems, warnings, origins = Findings(), Findings(), LeakOrigins()
    may_repeat = report.attempts > 1 and not report.exactly_once
    with contextlib.ExitStack() as stack:
        if not chosen.path.exists():
            chosen = VerdictFile(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "chosen")
        links, erasures = ChoiceCheck(report, plan, masking, given, servers).run(chosen, problems)
        leaks = stack.enter_context(contextlib.closing(LeakFinder()))
        source, target = (
            stack.enter_context(side.reader(COPY_TUNING, _TIMEOUT_SECONDS)) for side in (servers.source, servers.target)
        )
        topics = {
            planned.source: CopiedAs(planned.target, planned.layout, copied.schema_ids_by_part)
            for planned, copied in zip(plan.topics, report.topics, strict=True)
        }
        workers = Examiners(_worker_count(report, options), topics, masking, servers)
        stack.callback(workers.close)
        checks, declared = {}, {}
        # Every topic's originals first, since one may have leaked into any other topic.
        for planned, copied in zip(plan.topics, report.topics, strict=True):
            check = TopicCheck(planned, copied, workers, servers, options.verify_records, may_repeat, problems, origins)
            checks[planned.source] = stack.enter_context(contextlib.closing(check))
            paths = (item.path for items in (planned.fields, planned.rules) for item in items)
            lists = (end for item in plan.choices.erasures for end in (item.end, *item.also_searched))
            ends = (path for end in (*(item.child for item in plan.choices.links), *lists) for path in end.paths)
            declared[planned.source] = names_in([*paths, *ends])
            check.read_source(
                source, leaks, filter_for(planned, workers.local.spec(planned.source), plan.choices, chosen.chunk)
            )
        workers.ask_all(Examiner.search_for, leaks.sieve)
        for topic, check in checks.items():
            check.read_target(target, leaks)
            check.reconcile(source, target)
            if has_placed_keys:
                check.check_placement(plan.partitioning == "keep", warnings.about(topic))
            if masking.rules_file:
                check.unmasked.report(warnings.about(topic))
            check.close()
        for origin, path, count, places in leaks.mirrors():
            origins.add(problems.about(origin[0]), path, [origin], *places, count=count, side="source")

        def is_original(topic: str, name: str) -> bool:
            digest, candidates = workers.ask_all(Examiner.look_up, name)
            return digest in checks[topic].masked_texts or bool(leaks.confirm(candidates))

        def printable(topic: str, path: str) -> str:
            return printable_path(path, declared[topic], functools.partial(is_original, topic))

        found, doubts = (printable_findings(findings, origins, printable) for findings in (problems, warnings))
    leaking = {(item.topic, item.path) for item in found if item.code == Code.LEAK.code}
    doubts = [item for item in doubts if item.code != Code.PERSONAL_DATA.code or (item.topic, item.path) not in leaking]
    for item in doubts:
        item.severity = item.severity if item.risk else "warning"
    every = [*found, *doubts]
    add_rule_lines(every)
    found = [item for item in every if options.blocks([item])]
    doubts = [item for item in every if not options.blocks([item])]
    if any(item.code in (Code.UNEXPECTED.code, Code.COUNT.code, Code.ALTERED.code) for item in found):
        erasures = [item for item in erasures if item.in_copy]  # such a record may be an erased one
    return Verification(
        not found, [check.result for check in checks.values()], leaks.originals, found, doubts, links, erasures
    )


def _worker_count(report: Report, options: CheckOptions) -> int:
    """More than the cores would only take memory: --workers may be meant for a run on Spark."""
    compared = sum(min(topic.copied, options.verify_records or topic.copied) for topic in report.topics)
    return min(options.workers or compared // _RECORDS_PER_WORKER, usable_cores())
