"""Which source topics a job means, and what they are called on the target."""

import fnmatch
from collections import defaultdict
from collections.abc import Collection

from kclone.errors import did_you_mean
from kclone.model.codes import Code, Severity
from kclone.model.findings import Findings
from kclone.model.options import TOPIC_NAME, TopicOptions
from kclone.model.wording import some_of

# Kafka's, the registries', Connect's and MirrorMaker's. Connect's hold the passwords of its connectors.
_INTERNAL = ("_*", "*connect-configs", "*connect-offsets", "*connect-status", "*.internal", "kafkasql-journal")


def _matches(topic: str, patterns: Collection[str]) -> bool:
    return any(fnmatch.fnmatchcase(topic, pattern) for pattern in patterns)


def select_topics(
    options: TopicOptions, existing: Collection[str], same_cluster: bool, findings: Findings, is_snapshot: bool = False
) -> list[str]:
    ordinary = sorted(topic for topic in existing if is_snapshot or not _matches(topic, _INTERNAL))
    selected: dict[str, None] = {}
    for pattern in options.topic:
        found = [pattern] if pattern in existing else [topic for topic in ordinary if _matches(topic, [pattern])]
        if not found:
            what = "has no topic" if TOPIC_NAME.fullmatch(pattern) else "has no topic that matches"
            findings.add(
                Code.TOPIC_MISSING,
                f"the {'snapshot' if is_snapshot else 'source'} {what} {pattern}",
                did_you_mean(pattern, ordinary, f"its topics are {some_of(ordinary)}" * is_snapshot),
            )
        selected.update(dict.fromkeys(found))
    topics = [topic for topic in selected if not _matches(topic, options.exclude)]
    if selected and not topics:
        findings.add(Code.TOPIC_MISSING, "--exclude leaves no topic to copy", "narrow it")
    named = [
        *(pattern for pattern in options.scopes if pattern != "*"),
        *options.shares,
        *(pattern for pattern, _ in options.subset_by),
    ]
    named = list(dict.fromkeys(named))
    for code, flag, patterns in (
        (Code.EXCLUDE_UNUSED, "--exclude", options.exclude),
        (Code.RANGE_UNUSED, "a range or a subset", named),
    ):
        for pattern in patterns:
            if not any(_matches(topic, [pattern]) for topic in existing):
                hint = did_you_mean(pattern, topics)
                severity: Severity = "risk" if hint and code is Code.EXCLUDE_UNUSED else code.severity
                findings.add(code, f"{flag} names {pattern}, which matches no topic", hint, severity)
    for old in options.renamed.keys() - set(topics):
        findings.add(Code.RENAME_UNUSED, f"--rename names {old}, which is not selected", did_you_mean(old, topics))

    sources_of = defaultdict(list)
    for topic in topics:
        sources_of[options.target_name(topic)].append(topic)
    for target, sources in sources_of.items():
        about = findings.about(sources[0])
        if len(sources) > 1:
            about.add(Code.TARGET_SHARED, f"{' and '.join(sources)} would both go to {target}")
        if not TOPIC_NAME.fullmatch(target):
            about.add(Code.TARGET_NAME, f"{target} is too long for a topic name")
        if same_cluster and target in topics:
            about.add(Code.SAME_TOPIC, f"source and target are the same cluster, and {target} is a source topic")
    return topics
