"""The Python interface."""

import subprocess
import sys

import pytest

import kclone
from tests.support.masking import SECRET, pseudonym


def test_from_python(world, capfd):
    world.users(100, partitions=2)
    (world.folder / "rules.txt").write_text("*:email hash\n*:{id,phone} keep")
    sides = {"source": world.source.address, "source_registry": world.source.registry}
    sides |= {"target": world.target.address, "target_registry": world.target.registry}
    job = kclone.Job(
        **sides, topic=[world.topic], rules=world.folder / "rules.txt", secret=SECRET, state_dir=world.folder, workers=2
    )
    assert kclone.preflight(job).ok
    assert world.topic not in world.target.topics
    report = kclone.run(job)
    assert (report.exit_code, report.topics[0].copied) == (0, 100)
    assert pseudonym("user0@example.org") in {user["email"] for user in world.target.avro(world.topic)}
    assert kclone.run(job).exit_code == 3
    with pytest.raises(kclone.UsageError):
        kclone.run(kclone.Job(**sides, topic=world.topic))
    assert capfd.readouterr() == ("", "")
    assert SECRET.decode() not in repr(job)


def test_importing_kclone_and_its_command_line_loads_no_heavy_library():
    code = "import sys, kclone.cli; print({'confluent_kafka', 'httpx', 'fastavro', 'rich'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
