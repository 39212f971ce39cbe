"""Scan's rules, unedited, on the topics of the random jobs."""

import contextlib
from random import Random

from tests.app.test_scan import accepted
from tests.random_jobs import verdict
from tests.random_jobs.draw import clean_job
from tests.random_jobs.history import canaries
from tests.random_jobs.play import now
from tests.random_jobs.source import Source
from tests.random_jobs.target import Target


def test_scans_rules_pass_a_strict_verified_run(world, scan_seed):
    job = clean_job(Random(scan_seed), world.topic, now())
    job.prefix = ""
    with contextlib.closing(Source(world.source, job)) as source:
        for night in job.nights:
            source.write(night.records)
    world.accepted = []
    accepted(world, world.scan(), "run", "--strict", "--verify")
    assert list(verdict.target_leaks(canaries(job), Target(world.target, job).read())) == []
