"""What preflight and the first pass are given."""

from collections.abc import Mapping
from dataclasses import dataclass

from kclone.io.servers import AnySides
from kclone.io.state_file import StateFile
from kclone.model.options import Options
from kclone.model.ranges import Ranges
from kclone.model.state import State


@dataclass(frozen=True, repr=False)
class Context:
    options: Options
    servers: AnySides
    file: StateFile
    secret: bytes  # the user's, or this run's salt
    secret_digest: str  # a slow hash of the user's secret; empty without one
    resumed: State | None
    held_back: Mapping[str, Ranges]  # by topic, records that --follow has not copied, and that must be in the sample
