"""Lets one job file serve an export and its restore, although it names the topics as the source does."""

import dataclasses
from collections.abc import Iterable
from fnmatch import fnmatchcase

from kclone.config.job import Job
from kclone.io.snapshot.folder import SnapshotFolder
from kclone.io.snapshot.manifest import read_manifest
from kclone.model.options import TOPIC_CONFIG


def named_once(job: Job) -> Job:
    """A topic that the export has already given this job's --prefix or --rename keeps that name."""
    if not (job.prefix or job.rename):
        return job
    topics = read_manifest(SnapshotFolder(job.snapshot)).topics
    names = {t.source: t.name for t in topics if t.source != t.name == job.renamed.get(t.source, job.prefix + t.source)}

    def as_stored(patterns: Iterable[str]) -> list[str]:
        found = []
        for pattern in patterns:
            renamed = [name for source, name in names.items() if fnmatchcase(source, pattern)]
            is_needed = not renamed or any(fnmatchcase(topic.name, pattern) for topic in topics)
            found += [pattern, *renamed] if is_needed else renamed
        return found

    selected, excluded, configs = as_stored(job.topic), as_stored(job.exclude), []
    for item in filter(None, map(TOPIC_CONFIG.fullmatch, job.topic_config)):
        configs += [f"{name}:{item[2]}={item[3]}" for name in as_stored([item[1]])] if item[1] else [item[0]]
    unchanged = {
        name: name
        for name in names.values()
        if any(fnmatchcase(name, it) for it in selected) and not any(fnmatchcase(name, it) for it in excluded)
    }
    renames = unchanged | {old: new for old, new in job.renamed.items() if old not in names}
    rename = tuple(f"{old}={new}" for old, new in renames.items())
    return dataclasses.replace(
        job, topic=tuple(selected), exclude=tuple(excluded), rename=rename, topic_config=tuple(configs)
    )
