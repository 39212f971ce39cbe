"""What planning asks of a target. As it stands here, the target takes every record, in the partition that it had."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from kclone.io.choosing.verdicts import VerdictFile
from kclone.io.registry.copier import Registration
from kclone.masking.checks.dry_run import DryRun
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.choosing.facts import Criteria
from kclone.model.counts import CopiedTopic
from kclone.model.findings import Findings
from kclone.model.interfaces import RecordSource
from kclone.model.options import WriteOptions
from kclone.model.plan import Destination, Plan, TopicPlan
from kclone.model.records import Batch, Part
from kclone.model.state import State
from kclone.model.topic_configs import TopicConfig
from kclone.model.unsound import Unsound
from kclone.planning.context import Context


@dataclass(frozen=True, repr=False)
class SampledTopic:
    context: Context
    reader: RecordSource
    configs: dict[str, TopicConfig] | None  # on the source
    profile: TopicProfile
    findings: Findings


class Placed(NamedTuple):
    plan: TopicPlan  # under --incremental, its ranges have shrunk to what is new
    destination: Destination
    unsound: Unsound | None = None  # what the stored position says of an earlier verify


@dataclass(frozen=True, repr=False)
class PassInputs:
    """What the first pass needs beside the plan."""

    context: Context
    criteria: Criteria
    profiles: Mapping[str, TopicProfile]  # of the topics that the choices name
    compacted: list[str]  # on the source


@dataclass(frozen=True, repr=False)
class Chosen:
    """What the first pass has found on the source."""

    file: VerdictFile
    spellings: list[set[str]]  # for each erasure list, the other forms that its ids have there
    on_batch: Callable[[int], object]


class TargetPlanner:
    def check_job(self, context: Context, findings: Findings) -> None:
        """Before any topic is planned."""

    def check_interrupted(self, saved: State, copied: CopiedTopic, writing: WriteOptions) -> None:
        """Raises TopicChanged if the topic is not as that run left it."""

    def place(self, plan: TopicPlan, topic: SampledTopic) -> Placed:
        return Placed(plan, Destination(topic.context.servers.source.partition_counts[plan.source], {}, exists=False))

    def holds(self, found: Unsound, name: str) -> bool:
        """Whether that topic still has the records which failed verify."""
        return False

    def fit(
        self,
        placed: Placed,
        topic: SampledTopic,
        dry_run: DryRun,
        registrations: dict[Part, list[Registration]],
    ) -> TopicPlan:
        """Checks that the target takes the masked sample and its schemas, and chooses the partitioning."""
        return placed.plan

    def count_refused(self, destination: Destination, masked: Batch) -> int:
        """How many of those records it would not take."""
        return 0

    def check_topics(self, plan: Plan, context: Context, findings: Findings) -> None:
        """What concerns all the planned topics."""

    def offsets_to_read(self, plan: Plan, inputs: PassInputs) -> int:
        """How many `finish_plan` will read."""
        return 0

    def finish_plan(self, plan: Plan, inputs: PassInputs, chosen: Chosen, findings: Findings) -> Plan:
        """The target's part of the first pass."""
        return plan

    def close(self) -> None:
        """Once the plan is drafted."""
