"""A bad night loses neither last night's snapshot nor the target's data."""

import json
import resource
import subprocess

import pytest

from tests.support.interrupting import fill
from tests.support.wire import to_json
from tests.support.world import KCLONE, replacing


def data_file(snapshot):
    return next(snapshot.rglob("*.parquet"))


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def edit_manifest(change):
    def damage(snapshot):
        manifest = json.loads((snapshot / "manifest.json").read_text())
        change(manifest)
        (snapshot / "manifest.json").write_text(json.dumps(manifest))

    return damage


def name_file(path):
    return edit_manifest(lambda manifest: manifest["topics"][0]["files"][0].update(path=path))


DAMAGE = [
    (lambda snapshot: data_file(snapshot).unlink(), ".parquet is missing"),
    (lambda snapshot: data_file(snapshot).write_bytes(data_file(snapshot).read_bytes()[:-1]), ".parquet has "),
    (lambda snapshot: flip_a_byte(data_file(snapshot)), ".parquet has been altered"),
    (lambda snapshot: (snapshot / "manifest.json").unlink(), "manifest.json is missing"),
    (lambda snapshot: (snapshot / "manifest.json").write_text('{"version": 1, '), "manifest.json is cut"),
    (edit_manifest(lambda manifest: manifest.update(version=2)), "from a later kclone"),
    (edit_manifest(lambda manifest: manifest["topics"][0].update(partitions=9)), "manifest.json has been altered"),
    (name_file("../rules.txt"), "not a data file in the snapshot's folder"),
    (name_file("/etc/hostname"), "not a data file in the snapshot's folder"),
]


def test_a_damaged_snapshot_is_named_and_leaves_the_target_untouched(world):
    world.users()
    assert world.export("email hash").code == 0
    world.target.produce(world.topic, [b"last night"])
    whole = {file: file.read_bytes() for file in world.snapshot.rglob("*") if file.is_file()}

    for damage, message in DAMAGE:
        damage(world.snapshot)
        result = world.restore(*replacing(world))
        assert (result.code, message in result.err) == (3, True), result.err
        for file, content in whole.items():
            file.write_bytes(content)
    assert world.target.values(world.topic) == [b"last night"]
    assert f"{world.topic}-value" not in world.target.get("subjects")

    manifest = world.snapshot / "manifest.json"
    manifest.write_bytes(b"\xef\xbb\xbf" + whole[manifest].replace(b"\n", b"\r\n"))
    assert world.restore(*replacing(world)).code == 0


def test_a_leak_never_becomes_a_snapshot_and_last_nights_stays(world):
    email = "ann.archer@example.org"
    world.source.produce(world.topic, [to_json({"email": email, "note": f"write to {email}"})])
    assert world.export("email hash", "--verify").code == 3
    assert [file for file in world.snapshot.rglob("*") if file.is_file()] == []

    assert world.export("email hash; note redact", "--verify").code == 0
    before = {file: file.read_bytes() for file in world.snapshot.rglob("*") if file.is_file()}
    result = world.export("email hash", "--verify", "--if-exists", "replace")
    assert (result.code, result.json["verification"]["problems"][0]["code"]) == (3, "leak")
    assert {file: file.read_bytes() for file in world.snapshot.rglob("*") if file.is_file()} == before


def test_a_full_disk_leaves_no_manifest_and_the_export_can_be_resumed(world):
    fill(world)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))  # room for the state file, and not for the data

    environment = world.environment | {"PYTHONDONTWRITEBYTECODE": "1"}  # or Python would leave cut files
    command = [KCLONE, "export", *world.export_flags("email hash")]
    ended = subprocess.run(command, env=environment, preexec_fn=limit_files, capture_output=True, text=True)
    assert (ended.returncode, "free space" in ended.stderr) == (1, True), ended.stderr
    assert not (world.snapshot / "manifest.json").exists()
    assert world.export("email hash", "--resume").code == 0
    assert world.restore("--verify").code == 0


@pytest.mark.parametrize("flags", [("--rules", "r.txt"), ("--since", "1d"), ("--incremental",)])
def test_a_restore_refuses_what_only_an_export_can_do(world, flags):
    assert world.restore(*flags).code == 2


def test_a_restore_never_writes_to_the_topics_that_it_came_from(world):
    world.users()
    assert world.export("email hash").code == 0
    world.target = world.source
    assert "error same-topic" in world.restore(*replacing(world)).codes
