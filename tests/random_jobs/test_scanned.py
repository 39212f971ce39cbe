"""Scan's rules, unedited, on the topics of the random jobs."""

import contextlib
from random import Random

from tests.app.test_scan import accepted
from tests.random_jobs import verdict
from tests.random_jobs.draw import clean_job
from tests.random_jobs.play import now
from tests.random_jobs.source import Source
from tests.random_jobs.target import Target
from tests.random_jobs.values import canaries


def test_scans_rules_pass_a_strict_verified_run(world, scan_seed):
    job = clean_job(Random(scan_seed), world.topic, now())
    job.prefix = ""
    with contextlib.closing(Source(world.source, job)) as source:
        source.write(job.nights[0].records)
    target = Target(world.target, job)
    world.accepted = []
    accepted(world, world.scan(), "run", "--strict", "--verify", "--accept", "key-placement")
    for topic in job.topics.values():
        for item in topic.fields:
            # An order's or a payment's own id names no person.
            role = topic.parent if item.kind == "parent" else topic.role
            if item.kind in ("id", "parent") and role != "customers":
                item.action = "keep"
    assert list(verdict.target_leaks(canaries(job), target.read())) == []
