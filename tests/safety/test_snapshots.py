"""An export gives up no good snapshot, and what it publishes can be restored."""

import json

import httpx
import pytest

from kclone.io.snapshot.folder import SnapshotFolder
from tests.safety.jobs import json_topic
from tests.support.interrupting import fill
from tests.support.world import finished

RULES = "day shift days=3"


def snapshot_id(world):
    return json.loads((world.snapshot / "manifest.json").read_text())["id"]


@pytest.mark.in_memory
def test_an_export_that_rejects_most_records_leaves_the_old_snapshot(plain):
    json_topic(plain, "days", [{"day": "2026-01-01"}] * 50)
    assert plain.export(RULES).code == 0
    old = snapshot_id(plain)
    json_topic(plain, "days", [{"day": "no date"}] * 900 + [{"day": "2026-01-01"}] * 50)
    result = plain.export(RULES, "--if-exists", "replace", "--sample", "10")
    assert (result.code, [item["code"] for item in result.json["findings"]]) == (3, ["replace-incomplete"])
    assert snapshot_id(plain) == old
    assert plain.restore().topic["copied"] == 50


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_of_two_exports_to_one_folder_one_is_refused(plain, place, request):
    if place == "s3":
        plain.environment |= request.getfixturevalue("moto")
        httpx.put(f"{plain.environment['AWS_ENDPOINT_URL']}/snapshots").raise_for_status()
    to = "--to", f"s3://snapshots/{plain.topic}" if place == "s3" else plain.snapshot
    fill(plain, 800)
    first = plain.spawn("export", *plain.export_flags("email hash", *to, "--max-rate", "100"))
    plain.await_progress(first, seconds=60)
    second = finished(plain.spawn("export", *plain.export_flags("email hash", *to, "--state-dir", plain.folder / "b")))
    assert second.code == 1
    assert "another " in second.err
    assert finished(first).code == 0
    assert finished(plain.spawn("restore", *plain.restore_flags(snapshot=to[1]))).topic["copied"] == 800


def test_large_records_after_many_small_ones(plain):
    plain.source.create(plain.topic, max_message_bytes=10 << 20)
    plain.source.produce(plain.topic, [b"x"] * 2000 + [bytes(960_000)] * 480, compression_type="zstd", batch_size=10**7)
    assert plain.export(None, "--raw").code == 0
    result = plain.restore()
    assert (result.code, result.topic["copied"]) == (0, 2480)


@pytest.mark.in_memory
@pytest.mark.parametrize("naming", ['prefix = "team-"', 'rename = ["TOPIC=team-TOPIC"]'])
@pytest.mark.parametrize("selection", ["TOPIC", "*TOPIC"])
def test_one_job_file_names_a_topic_once(plain, naming, selection):
    plain.source.produce(plain.topic, [b"{}"])
    settings = f'{naming}\ntopic = ["{selection}"]\ntopic-config = ["TOPIC:retention.ms=-1"]\nno-masking = true'
    (job := plain.folder / "job.toml").write_text(settings.replace("TOPIC", plain.topic))
    assert plain.export(None, "--job", job, "--topic", plain.topic).code == 0
    result = plain.restore("--job", job)
    assert result.code == 0, result.why
    assert [item["code"] for item in result.json["findings"]] == ["snapshot-settings"]
    assert [name for name in plain.target.topics if plain.topic in name] == [f"team-{plain.topic}"]
    assert plain.target.topic_settings(f"team-{plain.topic}")["retention.ms"] == "-1"


@pytest.mark.in_memory
def test_a_url_is_refused_or_right(plain):
    plain.source.produce(plain.topic, [b"{}"])
    for url in ("memory://x", "MEMORY://x", "zip://x", f"file://otherhost{plain.snapshot}"):
        assert plain.export(None, "--raw", "--to", url).code == 2
    assert plain.export(None, "--raw", "--to", f"file://localhost{plain.snapshot}").code == 0
    assert plain.restore().code == 0


def test_azures_usual_address_holds_no_credential():
    url = "abfss://box@account.dfs.core.windows.net/nightly"
    assert SnapshotFolder(url).address == url


@pytest.mark.in_memory
@pytest.mark.parametrize(
    ("flags", "is_private"), [((None, "--raw"), True), ((None, "--no-masking"), True), ((RULES,), False)]
)
def test_only_its_owner_can_read_a_snapshot_that_is_not_masked(plain, flags, is_private):
    json_topic(plain, "days", [{"day": "2026-01-01"}])
    assert plain.export(*flags).code == 0
    assert {not path.stat().st_mode & 0o077 for path in (plain.snapshot, *plain.snapshot.rglob("*"))} == {is_private}
