"""Chooses how many workers a run uses."""

from kclone.io.cores import usable_cores
from kclone.masking.kernel.engine import engine
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.options import WriteOptions
from kclone.model.plan import TopicPlan, partition_costs, ranges_of

# Below this much work for each, a second process costs more to start than it saves.
_WORK_PER_WORKER = 150_000_000
_SPARK_TASKS = 64


def plan_workers(topics: list[TopicPlan], writing: WriteOptions, findings: Findings) -> int:
    if writing.speed:  # one order of time needs one writer
        return 1
    costs = partition_costs(topics, ranges_of(topics))
    total, most = sum(cost for cost, _, _ in costs), _SPARK_TASKS if writing.spark else usable_cores()
    workers = writing.workers or max(1, min(most, total // _WORK_PER_WORKER))
    if total > _WORK_PER_WORKER and engine() != "native":
        findings.add(Code.NO_KERNEL, hint=Code.NO_KERNEL.fix)
    if costs and costs[0][0] > 1.5 * total / workers:
        cost, topic, partition = costs[0]
        message = (
            f"partition {partition} holds {cost / total:.0%} of the data. One worker copies it, so {workers} workers "
            f"are at most {total / cost:.1f} times as fast as one"
        )
        findings.about(topic).add(Code.SKEW, message)
    return workers
