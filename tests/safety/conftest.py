import pytest


@pytest.fixture
def plain(double_world):
    """A world whose runs have no flag that a test does not give."""
    double_world.accepted = []
    return double_world
