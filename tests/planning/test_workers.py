"""How the work is shared out."""

from types import SimpleNamespace

import pytest

from kclone.clone.task import split
from kclone.io.cores import usable_cores
from kclone.model.findings import Findings
from kclone.model.ranges import OffsetRange
from kclone.model.report import PlannedTopic
from kclone.planning.workers import plan_workers

pytestmark = pytest.mark.in_memory


def test_skew_is_reported(world):
    world.users(10)
    assert "at most 1.0 times" in world.preflight("email hash", "--workers", "4").finding("skew")["message"]
    assert world.preflight("email hash").json["workers"] == 1


def test_units_are_balanced_by_size():
    def topic(name, record_bytes, *counts):
        return PlannedTopic(
            name, name, [OffsetRange(n, 0, count) for n, count in enumerate(counts)], record_bytes=record_bytes
        )

    topics = [topic("small", 0, 50, 50, 0), topic("large", 9000, 10, 10)]
    units = split(topics, {item.source: item.spans for item in topics}, 3)
    assert [unit.remaining for unit in units] == [
        {"large": {1: (0, 10)}},
        {"large": {0: (0, 10)}},
        {"small": {0: (0, 50), 1: (0, 50)}},
    ]


def test_a_containers_quota_bounds_the_cores(tmp_path):
    unbounded = usable_cores(tmp_path)
    for quota, cores in (("max 100000", unbounded), ("50000 100000", 1)):
        (tmp_path / "cpu.max").write_text(quota)
        assert usable_cores(tmp_path) == cores


def test_a_large_job_without_the_kernel_is_noted(monkeypatch):
    def codes(records):
        findings, topic = Findings(), PlannedTopic("t", "t", [OffsetRange(0, 0, records)], record_bytes=500)
        plan_workers([topic], SimpleNamespace(spark="", workers=1, speed=""), findings)
        return [item.code for item in findings.all]

    monkeypatch.setenv("KCLONE_NATIVE", "0")
    assert (codes(1000), codes(10**7)) == ([], ["no-kernel"])
