"""Limits, reports and metrics."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families


def metrics(path):
    families = text_string_to_metric_families(path.read_text())
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_the_report_and_the_metrics(world):
    schema_id = world.users()
    world.source.produce(world.topic, [b"bad"])
    outputs = ("--report", world.folder / "run.json", "--metrics", world.folder / "run.prom")
    result = world.run('email hash; *:"a\\"}b" keep', *outputs, "--allow-unused-rules")
    report = json.loads((world.folder / "run.json").read_text())
    assert report == result.json
    planned = report["preflight"]
    assert (planned["source_cluster_id"], planned["target_cluster_id"]) == (
        world.source.cluster_id,
        world.target.cluster_id,
    )
    assert planned["topics"][0]["ranges"] == [{"partition": 0, "start": 0, "end": 4}]
    assert result.topic["target_ranges"] == [{"partition": 0, "start": 0, "end": 3}]
    assert result.topic["schema_ids"] == {
        str(schema_id): world.target.get(f"subjects/{world.topic}-value/versions/1")["id"]
    }
    assert len(planned["rules_hash"]) == 64
    found = metrics(world.folder / "run.prom")
    assert (found["kclone_exit_code",], found["kclone_records", "copied", world.topic]) == (4, 3)
    assert found["kclone_rejected_records", "not-framed", world.topic] == 1
    assert found["kclone_rule_hits", "1", "email", world.topic] == 3


@pytest.mark.parametrize(("rules", "status", "code"), [("email hsah", "failed", 2), ("emial hash", "blocked", 3)])
def test_they_are_written_on_failure_too(world, rules, status, code):
    world.users()
    assert world.run(rules, "--report", world.folder / "run.json", "--metrics", world.folder / "run.prom").code == code
    assert json.loads((world.folder / "run.json").read_text())["status"] == status
    assert metrics(world.folder / "run.prom")["kclone_exit_code",] == code


def test_a_report_that_cannot_be_written_is_refused_before_the_run(world):
    world.users()
    assert world.run("email hash", "--report", world.folder / "nowhere/run.json").code == 2
    assert world.topic not in world.target.topics


def test_max_rejects_stops_a_run(world):
    world.users(1)
    world.source.produce(world.topic, [b"bad"] * 5000)
    result = world.run("email hash", "--max-rejects", "10")
    assert (result.code, result.json["resumable"]) == (1, True)
    assert 10 < result.topic["rejected"] < 1000
    assert world.run("email hash", "--max-rejects", "5000", "--resume").topic["rejected"] == 5000


@pytest.mark.parametrize("workers", ["1", "2"])
def test_max_rate_holds_for_the_run_as_a_whole(world, workers):
    world.users(800, partitions=2)
    world.target.create(world.topic, 2, message_timestamp_type="LogAppendTime")
    flags = "--max-rate", "200", "--workers", workers, "--accept", "target-timestamps"
    assert world.run("email hash", *flags).topic["timestamps_changed"] == 800
    arrivals = [message.timestamp()[1] for message in world.target.read(world.topic)]
    assert max(arrivals) - min(arrivals) > 2500  # four seconds, less the time to connect


def test_workers_give_the_same_records_and_counts_as_one(world):
    for name, count in (("a", 3000), ("b", 10), ("c", 0)):
        world.users(count, world.topic + name, partitions=3)
    rules = "/^email$/ hash; id permute; @key permute"
    results = [world.run(rules, "--prefix", workers, "--workers", workers) for workers in "13"]
    for one, three in zip(*(result.json["topics"] for result in results), strict=True):
        assert three | {"target": one["target"]} == one
        same = [
            sorted((m.partition(), m.key(), m.value()) for m in world.target.read(item["target"]))
            for item in (one, three)
        ]
        assert same[0] == same[1]


def test_a_closed_log_does_not_stop_or_hang_the_copy(world):
    world.users(10, partitions=2)
    process = world.start("email hash", "--workers", "2")
    process.stderr.close()
    assert json.loads(process.stdout.read())["status"] == "whole"
    process.wait(30)
