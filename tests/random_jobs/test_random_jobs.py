"""A few seeds of `python -m tests.random_jobs`, which between them have every format and every kind of night."""

import pytest

from tests.random_jobs.play import now, play
from tests.random_jobs.slips import draw_job


@pytest.mark.parametrize(("seed", "slip"), [*((seed, "") for seed in (2, 3, 7, 9, 11, 22, 32, 35)), (1, "rare leak")])
def test_exit_0_means_that_the_target_equals_the_model(world, seed, slip):
    job = draw_job(seed, world.topic, now(), slip)
    outcome = play(job, world)
    assert not outcome.faults, "\n".join([f"{job.slip or 'no slip'}, {job}", *outcome.faults, outcome.output])
