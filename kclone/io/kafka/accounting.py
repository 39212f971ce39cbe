"""Whether a run's topics are still the ones that it began with, and the target holds what it wrote.

Preflight asks this before a resume, and every run asks it at its end.
"""

from kclone.errors import KcloneError
from kclone.io.kafka.cluster import Cluster
from kclone.model.counts import CopiedTopic
from kclone.model.interfaces import Source
from kclone.model.plan import TopicPlan
from kclone.model.ranges import Ranges
from kclone.model.state import State

_START_AGAIN = "Make sure that nothing else changes the topic, then run again with --if-exists replace."


class TopicChanged(KcloneError):
    """A topic changed under the run, so the copy cannot be completed by resuming."""

    def __init__(self, message: str, hint: str = _START_AGAIN) -> None:
        super().__init__(message, hint)


def check_source(planned: TopicPlan, source: Source) -> None:
    _check_identity(source, planned.source, planned.source_id)


def target_bounds(state: State, copied: CopiedTopic, target: Cluster) -> Ranges:
    """By partition, the target topic's first offset and its end. Raises TopicChanged if it is another topic by now."""
    count = _check_identity(target, copied.target, state.target_ids.get(copied.target, ""))
    if count != len(copied.target_ranges):
        raise TopicChanged(
            f"the target topic {copied.target} went from {len(copied.target_ranges)} partitions to {count}"
        )
    return target.bounds(copied.target, range(count), committed=False)


def _check_identity(cluster: Cluster | Source, topic: str, expected_id: str) -> int:
    """Gives its number of partitions."""
    found = cluster.identity(topic)
    if found is None:
        raise TopicChanged(f"the {cluster.side} topic {topic} was deleted after the run began")
    if expected_id and found[0] != expected_id:
        raise TopicChanged(f"the {cluster.side} topic {topic} was deleted and created again after the run began")
    return found[1]


def offsets_written(copied: CopiedTopic, bounds: Ranges) -> int:
    """By anyone, since the run began."""
    written = sum(bounds[span.partition][1] - span.start for span in copied.target_ranges)
    if written < copied.copied:
        raise TopicChanged(
            f"the run wrote {copied.copied:,} records to {copied.target}, and it has grown by {written:,}"
        )
    return written


def offsets_deleted(copied: CopiedTopic, bounds: Ranges) -> int:
    return sum(max(0, bounds[span.partition][0] - span.start) for span in copied.target_ranges)


def emptied(copied: CopiedTopic) -> TopicChanged:
    return TopicChanged(f"records that the run wrote to {copied.target} have been deleted from it")


def foreign_records(copied: CopiedTopic, count: int) -> TopicChanged:
    return TopicChanged(f"the target topic {copied.target} holds {count:,} records that this run did not write")


def truncated(topic: str, partition: int) -> TopicChanged:
    what = f"the source topic {topic} was truncated or created anew in partition {partition}, after the run had read it"
    return TopicChanged(what, "Run again with --if-exists replace.")
