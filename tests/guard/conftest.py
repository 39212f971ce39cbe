import pytest


@pytest.fixture
def world(world):
    """Its runs have no flag that a test does not give, and a small sample, so that plants are outside it."""
    world.accepted = []
    world.environment["KCLONE_SAMPLE"] = "10"
    return world
