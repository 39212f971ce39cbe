"""The run's side of checkpoints. All workers report here, and only this saves the state while they run."""

import shlex
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from kclone.clone.checkpoints import AskOriginals, AskVerdicts, Begin, Recover, Reply, Request
from kclone.errors import Halted, KcloneError
from kclone.io.choosing.verdicts import VerdictFile
from kclone.model.findings import Finding, Findings
from kclone.model.guard import Digest
from kclone.model.ranges import Ranges, count_offsets
from kclone.model.state import Checkpoint, CopyTask, Exported, State

_CHUNK_BYTES = 8 << 20


class ProgressTracker:
    """A CheckpointStore. `on_progress` takes what `Watcher.progressed` does."""

    def __init__(
        self,
        state: State,
        save: Callable[[State], None],
        max_rejects: int | None,
        is_stopped: Callable[[], bool],
        on_progress: Callable[[str, int, int, int, float | None], None],
        verdicts: VerdictFile | None = None,
        originals: Path | None = None,
    ) -> None:
        self._verdicts, self._originals = verdicts, originals
        self.findings = Findings()  # the guard's
        self._state, self._save, self._max_rejects = state, save, max_rejects
        self._is_stopped, self._on_progress = is_stopped, on_progress
        self._topics = {topic.source: topic for topic in state.copied}
        self._attempts: Counter[int] = Counter()
        self._lock = threading.Lock()
        self._done = self._read = 0
        self.failure: KcloneError | None = None
        self.held_back: dict[str, Ranges] = {}  # by topic; the run must be planned again, with these in the sample
        self.count_work()

    def count_work(self) -> None:
        """Call it again whenever the tasks get more to do."""
        ranges = (ranges for task in self._state.units for ranges in task.remaining.values())
        self._total = self._done + sum(map(count_offsets, ranges))

    def fail(self, error: KcloneError) -> None:
        """Every worker stops at its next checkpoint."""
        self.failure = self.failure or error

    @property
    def goes_on(self) -> bool:
        return not (self.failure or self.held_back or self._is_stopped())

    def __call__(self, request: Request) -> Reply:
        if isinstance(request, AskVerdicts):
            assert self._verdicts
            return Reply(0, CopyTask({}), True, self._verdicts.chunk(request.topic, request.partition, request.chunk))
        if isinstance(request, AskOriginals):
            assert self._originals
            with self._originals.open("rb") as file:
                file.seek(request.start)
                return Reply(0, CopyTask({}), True, file.read(_CHUNK_BYTES))
        with self._lock:
            task = self._state.units[request.task]
            if isinstance(request, Begin):
                self._attempts[request.task] += 1
            elif request.attempt != self._attempts[request.task]:
                raise KcloneError("another attempt has taken over this part of the run", "Let that one end.")
            elif isinstance(request, Recover):
                if task.in_doubt and request.was_committed:
                    self._commit(task, task.in_doubt)
                task.in_doubt = None
            elif request.is_committed:
                self._commit(task, request.checkpoint)
            else:
                task.in_doubt = request.checkpoint
                self._save(self._state)
            remaining = {topic: dict(ranges) for topic, ranges in task.remaining.items()}
            return Reply(self._attempts[request.task], CopyTask(remaining, task.in_doubt), self.goes_on)

    def _commit(self, task: CopyTask, checkpoint: Checkpoint) -> None:
        task.in_doubt = None
        for item in (checkpoint, *checkpoint.others):
            self._add(task, item)
        self._save(self._state)
        self._on_progress(checkpoint.counts.source, self._done, self._total, self._read, checkpoint.seconds_left)
        if self._max_rejects is not None and sum(item.rejected for item in self._state.copied) > self._max_rejects:
            what = f"more than {self._max_rejects:,} records were rejected"
            self.fail(KcloneError(what, "Fix the cause of the rejections, or raise --max-rejects."))

    def next_offsets(self, topic: str) -> dict[int, int]:
        """Of the partitions that have work left."""
        with self._lock:
            return {n: start for task in self._state.units for n, (start, _) in task.remaining.get(topic, {}).items()}

    def _add(self, task: CopyTask, checkpoint: Checkpoint) -> None:
        topic = checkpoint.counts.source
        before = task.remaining.get(topic, {})
        after = {n: (checkpoint.positions[n], end) for n, (_, end) in before.items() if checkpoint.positions[n] < end}
        if after:
            task.remaining[topic] = after
        else:
            task.remaining.pop(topic, None)
        self._topics[topic].add(checkpoint.counts)
        self._state.epochs[topic] = self._state.epochs.get(topic, {}) | checkpoint.epochs
        if checkpoint.digest:
            self._state.digests.setdefault(topic, Digest()).add(checkpoint.digest)
        for finding in checkpoint.findings:
            self._note(finding)
        if checkpoint.exported:
            exported = self._state.exported.setdefault(topic, Exported())
            exported.files += checkpoint.exported.files
            exported.schemas |= checkpoint.exported.schemas
        if checkpoint.held_back:
            self.held_back.setdefault(topic, {}).update(checkpoint.held_back)
        self._done += count_offsets(before) - count_offsets(after)
        self._read += checkpoint.counts.read

    def _note(self, finding: Finding) -> None:
        same = (
            (item.code, item.topic, item.path) == (finding.code, finding.topic, finding.path)
            for item in self.findings.all
        )
        if not any(same):
            self.findings.all.append(finding)
        if not finding.accepted:
            hint = "The copy is partial. Mend the rules and run again with --if-exists replace"
            flags = " ".join(f"--accept {shlex.quote(name)}" for name in finding.accept_names)
            hint += f", or carry on with --resume {flags}" if finding.risk else "."
            self.fail(Halted("the guard has refused to write a record, and has stopped the run", hint))
