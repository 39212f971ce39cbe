"""Keeps --incremental's positions on the target, as the metadata of consumer groups' offsets.

Brokers take 4,096 characters with each offset, so a document is compressed, and spread over the topic's partitions.
"""

import base64
import hashlib
import textwrap
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import msgspec

from kclone.errors import KcloneError
from kclone.io.kafka.groups import Commits, ConsumerGroup
from kclone.io.kafka.target import TargetCluster
from kclone.limits import MAX_FILE_BYTES
from kclone.model.plan import task_name
from kclone.model.position import POSITION_VERSION, Position, Progress
from kclone.model.unsound import Unsound

D = TypeVar("D", Position, Progress)
SOURCE_PARTITIONS_EACH = 200  # what always fits in one of the target's partitions
_PIECE = 4000
_REQUEST_BYTES, _ENTRY_BYTES = 200_000, 100


def as_commits(topic: str, document: Progress | None, offset: int = 0) -> Commits:
    """The first piece says how many there are."""
    text = base64.b64encode(zlib.compress(msgspec.json.encode(document))).decode() if document else ""
    first, *rest = textwrap.wrap(text, _PIECE) or [""]
    return {(topic, n): (offset, piece) for n, piece in enumerate([first and f"{len(rest) + 1}:{first}", *rest])}


def read_document(group: ConsumerGroup, topic: str, kind: type[D]) -> D | None:
    count, _, first = group.read([topic])[topic][1].partition(":")
    if not count:
        return None
    try:
        rest = group.committed([(topic, n) for n in range(1, min(int(count), 10_000))])
        packed = base64.b64decode(first + "".join(piece for _, (_, piece) in sorted(rest.items())))
        content = zlib.decompressobj().decompress(packed, MAX_FILE_BYTES)
        if msgspec.json.decode(content, type=dict).get("version", 0) not in range(POSITION_VERSION + 1):
            raise KcloneError(f"the position of {topic} on the target is from a later kclone", "Upgrade kclone.")
        return msgspec.json.decode(content, type=kind)
    except (ValueError, zlib.error, msgspec.DecodeError):
        hint = f"Delete the group {group.name}, and run again with --if-exists replace."
        raise KcloneError(f"the position of {topic} on the target is damaged", hint) from None


class Positions:
    """By target topic, so a job keeps them when it gains or loses topics."""

    def __init__(self, target: TargetCluster, source_cluster_id: str, waits: bool = False) -> None:
        """If it `waits`, it does so for the open transactions of an interrupted run."""
        self._target, self._waits = target, waits
        self.name = f"kclone-{hashlib.sha256(source_cluster_id.encode()).hexdigest()[:16]}-position"
        self._group = target.group(self.name, target.timeout)
        self._task_groups: dict[str, ConsumerGroup] = {}

    def close(self) -> None:
        for group in (self._group, *self._task_groups.values()):
            group.close()

    def write(self, positions: Mapping[str, Position | None]) -> None:
        """A broker stores each request whole or not at all, and takes about 1 MB. No topic is split between two."""
        commits: Commits = {}
        size = 0
        for topic, at in positions.items():
            pieces = as_commits(topic, at)
            commits |= pieces
            size += sum(len(topic) + len(text) + _ENTRY_BYTES for _, text in pieces.values())
            if size > _REQUEST_BYTES:
                self._group.commit(commits)
                commits, size = {}, 0
        self._group.commit(commits)

    def mark(self, found: Mapping[str, Unsound]) -> None:
        stored = {topic: read_document(self._group, topic, Position) for topic in found}
        self.write({topic: replace(at, unsound=found[topic]) for topic, at in stored.items() if at})

    def read(self, topic: str) -> Position | None:
        """With all that the tasks of an interrupted run have committed."""
        position = read_document(self._group, topic, Position)
        for task in range(position.tasks if position else 0):
            assert position
            name = task_name(position.job_id, task)
            group = self._task_groups.setdefault(name, self._target.group(name, self._target.timeout, self._waits))
            progress = read_document(group, topic, Progress)
            if progress and progress.run == position.run:
                position = position.plus(progress)
        return position
