"""Verify's order of steps."""

import contextlib
import secrets
import tempfile
from pathlib import Path

from kclone.audit.links_and_erasure import ChoiceCheck, GivenChoices
from kclone.audit.topic import TopicCheck
from kclone.io.choosing.verdicts import VerdictFile, filter_for
from kclone.io.kafka.source import COPY_TUNING
from kclone.io.servers import ReadableSides
from kclone.masking.formats.inference import names_in
from kclone.masking.guard.findings import guard_findings
from kclone.masking.guard.guard import Guard, Printable
from kclone.masking.guard.verdicts import Sighted
from kclone.masking.records.spec import spec_for
from kclone.model.codes import CODES, Code
from kclone.model.findings import Finding, Findings
from kclone.model.guard import Where
from kclone.model.options import CheckOptions, MaskingOptions
from kclone.model.report import Preflight, Report, Verification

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
    problems, warnings = Findings(), Findings()
    may_repeat = report.attempts > 1 and not report.exactly_once
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        chosen = chosen if chosen.path.exists() else VerdictFile(folder / "chosen")
        links, erasures = ChoiceCheck(report, plan, masking, given, servers).run(chosen, problems)
        guard = stack.enter_context(contextlib.closing(Guard(secrets.token_bytes(16), folder / "originals")))
        source, target = (
            stack.enter_context(side.reader(COPY_TUNING, _TIMEOUT_SECONDS)) for side in (servers.source, servers.target)
        )
        checks = {}
        # Every topic's originals first, since one may have leaked into any other topic.
        for planned, copied in zip(plan.topics, report.topics, strict=True):
            spec = spec_for(planned.source, planned.layout, servers.source_registry, masking)
            check = TopicCheck(planned, copied, spec, guard, servers, options.verify_records, may_repeat, problems)
            checks[planned.source] = stack.enter_context(contextlib.closing(check))
            check.read_source(source, filter_for(planned, spec, plan.choices, chosen.chunk))
        guard.seal()
        for topic, check in checks.items():
            check.read_target(target)
            check.pair_the_rest(source, target)
            check.reconcile(source, target)
            if has_placed_keys:
                check.check_placement(plan.partitioning == "keep", warnings.about(topic))
            check.close()
        unmasked = {(item.topic, item.path) for item in problems.all if item.code == Code.UNMASKED.code}

        def is_wanted(code: Code, where: Where, _: Sighted) -> bool:
            return bool(masking.rules_file and checks[where[0]].result.compared) and where not in unmasked

        printable = guard.printable(_field_names(plan))
        found, doubts = (_printable(findings, printable) for findings in (problems, warnings))
        found += guard_findings(guard, printable, "target", is_wanted)
    for item in doubts:
        item.severity = item.severity if item.risk else "warning"
    every = [*found, *doubts]
    found = [item for item in every if options.blocks([item])]
    doubts = [item for item in every if not options.blocks([item])]
    if any(item.code in (Code.UNEXPECTED.code, Code.COUNT.code, Code.ALTERED.code) for item in found):
        erasures = [item for item in erasures if item.in_copy]  # such a record may be an erased one
    return Verification(
        not found, [check.result for check in checks.values()], guard.originals, found, doubts, links, erasures
    )


def _field_names(plan: Preflight) -> dict[str, set[str]]:
    lists = (end for item in plan.choices.erasures for end in (item.end, *item.also_searched))
    ends = [path for end in (*(item.child for item in plan.choices.links), *lists) for path in end.paths]
    return {topic.source: names_in([*topic.paths, *ends]) for topic in plan.topics}


def _printable(found: Findings, printable: Printable) -> list[Finding]:
    final = Findings()
    for item in found.all:
        topic, path = printable((item.topic or "", item.path))
        kept = final.about(topic).count(
            CODES[item.code], path, item.message, *item.positions, count=item.count, side=item.side
        )
        kept.hint = item.hint
    return final.all
