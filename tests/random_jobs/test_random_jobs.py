"""A few seeds of `python -m tests.random_jobs`, which between them have every format and every kind of night."""

import pytest

from tests.random_jobs.play import now, play
from tests.random_jobs.slips import draw_job


@pytest.mark.parametrize("seed", [2, 3, 7, 9, 11, 22, 32, 35])
def test_exit_0_means_that_the_target_equals_the_model(world, seed):
    job = draw_job(seed, world.topic, now())
    outcome = play(job, world)
    assert not outcome.faults, "\n".join([f"{job.slip or 'no slip'}, {job}", *outcome.faults, outcome.output])
