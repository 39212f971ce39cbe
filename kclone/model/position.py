"""What --incremental keeps on the target for each topic. Later releases read it, so rename and remove nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from kclone.model.unsound import Unsound

POSITION_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Progress:
    """What one task has committed since its run began."""

    run: str
    offsets: Mapping[int, int] = field(default_factory=dict)  # by source partition, the next to read
    epochs: Mapping[int, int] = field(default_factory=dict)  # by source partition, the last record's leader epoch
    copied: int = 0
    missed: int = 0  # rejected, or deleted from the source first

    def plus(self, more: "Progress") -> Self:
        offsets = {n: max(at, self.offsets.get(n, 0)) for n, at in more.offsets.items()}
        return replace(
            self,
            offsets={**self.offsets, **offsets},
            epochs={**self.epochs, **more.epochs},
            copied=self.copied + more.copied,
            missed=self.missed + more.missed,
        )


@dataclass(frozen=True, kw_only=True)
class Position(Progress):
    """A run writes it when it starts and when it ends. In between, its tasks write their Progress."""

    version: int = POSITION_VERSION
    job_id: str
    tasks: int  # how many may have written a Progress; 0 once the run has ended
    is_transactional: bool
    fingerprints: Mapping[str, str]  # of all that must stay the same for the next run to carry on
    partitioning: Literal["keep", "hash"]
    unhashed_bytes: int
    source_partitions: int
    target_id: str
    target: Mapping[int, tuple[int, int]]  # where the copy started, and where the topic ended at this time
    read_at: float  # when the copy was last up to date, in seconds since 1970
    expires_at: float  # from when the target's retention may delete some of the copy
    schema_ids: Sequence[int]  # the latest few that were written
    holds_old: bool = False  # --tombstone-missing has yet to remove what was there before the copy
    repeated: int = 0  # by interrupted runs, and not yet reported
    missed_earlier: int = 0  # by the runs that have ended
    unsound: Unsound | None = None  # what verify found, if the copy has not been made anew since
