"""What --incremental keeps on the target for each topic. Later releases read it, so rename and remove nothing."""

from dataclasses import dataclass, field
from typing import Literal

from kclone.model.ranges import Ranges
from kclone.model.unsound import Unsound

POSITION_VERSION = 1


@dataclass(kw_only=True)
class Progress:
    """What one task has committed since its run began."""

    run: str
    offsets: dict[int, int] = field(default_factory=dict)  # by source partition, the next to read
    epochs: dict[int, int] = field(default_factory=dict)  # by source partition, the leader epoch of the last record
    copied: int = 0
    missed: int = 0  # rejected, or deleted from the source first


@dataclass(kw_only=True)
class Position(Progress):
    """A run writes it when it starts and when it ends. In between, its tasks write their Progress."""

    version: int = POSITION_VERSION
    job_id: str
    tasks: int  # how many may have written a Progress; 0 once the run has ended
    is_transactional: bool
    fingerprints: dict[str, str]  # of all that must stay the same for the next run to carry on
    partitioning: Literal["keep", "hash"]
    unhashed_bytes: int
    source_partitions: int
    target_id: str
    target: Ranges  # where the copy started, and where the topic ended when this was written
    read_at: float  # when the copy was last up to date, in seconds since 1970
    expires_at: float  # from when the target's retention may delete some of the copy
    schema_ids: list[int]  # the latest few that were written
    holds_old: bool = False  # --tombstone-missing has yet to remove what was there before the copy
    repeated: int = 0  # by interrupted runs, and not yet reported
    missed_earlier: int = 0  # by the runs that have ended
    unsound: Unsound | None = None  # what verify found, if the copy has not been made anew since
