"""snapshot-1/ is as the first release with snapshots wrote it. Never write it again: every release must restore it."""

from pathlib import Path

import pytest

from tests.clone.test_formats import MASKED, read
from tests.support.masking import pseudonym
from tests.support.person import SOURCES


@pytest.mark.in_memory
@pytest.mark.slow
def test_it_is_restored_whole(double_world):
    world, target, stem = double_world, double_world.target, f"{double_world.topic}kept."
    result = world.restore("--prefix", world.topic, "--verify", snapshot=Path(__file__).with_name("snapshot-1"))
    assert result.code == 0, result.why
    for kind in SOURCES:
        records = target.read(stem + kind)
        values = [read(target, stem + kind, kind, item) for item in records if item.value()]
        assert (len(records), values) == (22, [MASKED | {"note": "***"}] * 21)
        assert len({read(target, stem + kind, kind, item, "key")["id"] for item in records}) == 20
        headers = [("by", pseudonym("ann").encode()), ("none", None)]
        assert sum((item.headers() or [])[:2] == headers for item in records) == 20
    assert target.avro(f"{stem}AVRO.cards") == [{"contact": {"email": pseudonym("ann@example.org")}}]
    assert [len(target.read(stem + name)) for name in ("empty", "plain")] == [0, 2]
