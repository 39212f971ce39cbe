"""What docs/architecture.md says of the plan, the sides and the fingerprint."""

import dataclasses
import re
import typing
from pathlib import Path

import pytest

import kclone
from kclone.config.job import FLAGS, Binds
from kclone.model.plan import Plan

SOURCE = Path(kclone.__file__).parent


def mutable_parts(kind, path):
    if dataclasses.is_dataclass(kind):
        yield from [] if kind.__dataclass_params__.frozen else [path]
        for name, hint in typing.get_type_hints(kind).items():
            yield from mutable_parts(hint, f"{path}.{name}")
    elif (typing.get_origin(kind) or kind) in (list, dict, set):
        yield path
    else:
        yield from (found for inner in typing.get_args(kind) for found in mutable_parts(inner, path))


def test_the_type_checker_refuses_any_change_to_the_plan():
    assert list(mutable_parts(Plan, "plan")) == []
    assert "report.topics" in mutable_parts(kclone.Report, "report")


@pytest.mark.parametrize("package", ["planning", "clone", "audit"])
def test_the_steps_never_ask_whether_a_side_is_a_snapshot(package):
    asks = re.compile(r"has_cluster|isinstance\([^)]*Snapshot|\.kind [!=]= .(export|restore)")
    assert [path.name for path in (SOURCE / package).rglob("*.py") if asks.search(path.read_text())] == []
    assert asks.search((SOURCE / "app/sides.py").read_text())


@pytest.mark.parametrize("mark", [Binds.RESUME, Binds.INCREMENTS])
def test_a_flags_mark_puts_it_in_the_fingerprint(mark):
    binding = kclone.Job(topic="t", partitioning="hash", if_exists="append").binding_flags()
    found = binding.for_resume if mark is Binds.RESUME else binding.for_increments
    marked = {"--" + name.replace("_", "-") for name, field in FLAGS.items() if mark in field.metadata["binds"]}
    assert {name for name in found if name.startswith("--")} == marked
    assert found["--partitioning"] == "hash"
    assert ("--if-exists" in found) == (mark is Binds.RESUME)
