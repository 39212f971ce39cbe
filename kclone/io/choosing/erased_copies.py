"""Searches a copy for the entities of the erasure lists, and for their children."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping

from kclone.io.choosing.chooser import Chooser
from kclone.io.discovery.layout import profile_topic
from kclone.io.discovery.sampling import take_sample
from kclone.io.kafka.source import SAMPLE_TUNING
from kclone.io.servers import ReadableSides
from kclone.io.snapshot.source import Snapshot
from kclone.masking.choosing.erased_ids import ErasedIds
from kclone.masking.choosing.facts import Criteria
from kclone.masking.records.spec import MaskingSpec
from kclone.model.choices import Choices
from kclone.model.options import MaskingOptions
from kclone.model.plan import TopicPlan
from kclone.model.ranges import Ranges, as_entries


def target_spec(name: str, ranges: Ranges, servers: ReadableSides) -> MaskingSpec:
    """From the target alone, whose records may be from earlier runs."""
    target = servers.target
    with target.reader(SAMPLE_TUNING) as reader:
        held = target.bounds(name, ranges)
        clipped = {n: (max(first, ranges[n][0]), min(end, ranges[n][1])) for n, (first, end) in held.items()}
        sample = take_sample(reader, name, clipped, 200)
    planned = target.topics[name].layout if isinstance(target, Snapshot) else None
    return profile_topic(sample, servers.target_registry, name, MaskingOptions(), planned).spec


@contextlib.contextmanager
def erased_copies(
    choices: Choices,
    ids: list[ErasedIds],
    held: Mapping[str, tuple[str, Ranges]],
    servers: ReadableSides,
    decodes: bool = False,
) -> Iterator[Chooser]:
    """The records that the chooser leaves out are the erased ones.

    `ids` are as the copy has them. `held` has, by source topic, the copy's name and the offsets to search.
    """
    erasures = [dataclasses.replace(erasure, also_searched=[]) for erasure in choices.erasures]
    only_lists = Choices(choices.links, erasures=erasures, compacted=choices.compacted)
    with contextlib.closing(Chooser(only_lists, Criteria(erased=ids), decodes=decodes)) as chooser:
        for topic in choices.parents_first(list(held)):
            name, ranges = held[topic]
            plan = TopicPlan(topic, name, as_entries(ranges))
            chooser.read(servers.target, name, plan, target_spec(name, ranges, servers), all_parents=False)
            chooser.decide(topic)
        yield chooser
