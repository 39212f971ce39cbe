"""What verify found in one topic of a copy. Later runs report it until it is mended or accepted.

Positions and the state folder store it, so rename and remove nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    code: str
    path: str


@dataclass(frozen=True)
class Unsound:
    problems: Sequence[Problem]
    rules_hash: str  # of the run's rules
    target_id: str  # Kafka's id of the target topic
    ends: Mapping[int, int]  # by partition, where the target topic then ended
    is_removed: bool  # the run emptied the topic, or published no snapshot
    scope: str = ""  # a hash of the run's range and filters; only the state folder has it
