"""A hit before a write, in each way of running."""

import importlib.util
import json

import pytest

from tests.conftest import lacking
from tests.guard.plants import CARD, STRANGER
from tests.support import orders
from tests.support.wire import to_json
from tests.support.world import eventually, finished, replacing
from tests.testbed.spark import ENVIRONMENT

RULES = "name hash; remark keep"
COUNT, PLANT, FEW = 2200, 2150, 10  # so few are in the first partition
HIDDEN = orders.name_of(7)


def fill(world, planted=HIDDEN, count=COUNT, first=0):
    """Its remarks are too many for the first pass to keep, so another record's name is found only before the write."""
    if not first:
        world.source.create(world.topic, 2)
    padding = "and so on " * 400
    values = (
        to_json({"name": orders.name_of(n), "remark": f"{n} {padding} {planted * (n == PLANT)}"})
        for n in range(first, first + count)
    )
    world.source.produce(world.topic, ({"value": value, "partition": int(n >= FEW)} for n, value in enumerate(values)))


def assert_halted(world, result, code="leak", offset=PLANT - FEW):
    assert (result.code, result.json["status"], result.json["resumable"]) == (3, "halted", True), result.why
    (finding,) = result.json["findings"]
    assert (finding["code"], finding["path"], finding["positions"]) == (
        code,
        "remark",
        [{"partition": 1, "offset": offset}],
    )
    assert "partial" in result.err
    assert f"--resume --accept {code}:{world.topic}:remark" in result.err
    assert HIDDEN not in result.out + result.err


@pytest.mark.parametrize(
    "flags",
    [
        pytest.param((), marks=pytest.mark.in_memory),
        ("--workers", "2"),
        ("--exactly-once", "--workers", "2"),
        ("--incremental",),
        ("--spark", "local[2]", "--workers", "2"),
    ],
    ids=str,
)
def test_the_record_is_not_written_and_the_run_goes_on_once_that_is_accepted(world, kernel, flags):
    if "--spark" in flags:
        if not importlib.util.find_spec("pyspark"):
            lacking("this test needs the spark extra: make spark")
        (world.folder / "spark-defaults.conf").write_text("spark.driver.host 127.0.0.1\nspark.ui.enabled false\n")
        world.environment |= ENVIRONMENT | {"SPARK_CONF_DIR": str(world.folder)}

    def run(*more):
        return (
            finished(world.start(RULES, *flags, *more), 180) if "--spark" in flags else world.run(RULES, *flags, *more)
        )

    fill(world)
    assert_halted(world, run())
    assert HIDDEN.encode() not in b"".join(world.target.values(world.topic))
    if "--incremental" in flags:  # so little is left that the first pass finds it
        assert run().finding("leak")["positions"] == [{"partition": 1, "offset": PLANT - FEW}]
    elif "--spark" not in flags:
        assert_halted(world, run("--resume"))
    result = run("--resume", "--accept", f"leak:{world.topic}:remark")
    assert result.code == 0, result.why
    assert [it["accepted"] for it in (*result.findings, *result.json["findings"]) if it["code"] == "leak"] == [True]
    numbers = sorted(int(json.loads(value)["remark"].split()[0]) for value in world.target.values(world.topic))
    assert numbers == list(range(COUNT))
    assert result.topic["read_back"] == "contents and order"
    assert not list(world.folder.glob("state/kclone/*.originals"))


@pytest.mark.in_memory
def test_preflight_says_what_only_the_run_can_search(world, kernel):
    fill(world)
    pending = world.preflight(RULES, "--guard", "full").finding("first-pass-pending")
    assert pending["message"].startswith(f"{world.topic}:remark: too much text")


def test_workers_without_the_kernel(world):
    world.environment["KCLONE_NATIVE"] = "0"
    fill(world)
    assert_halted(world, world.run(RULES, "--workers", "2"))


@pytest.mark.in_memory
def test_an_export_publishes_nothing(world, kernel):
    fill(world)
    assert_halted(world, world.export(RULES))
    assert not (world.snapshot / "manifest.json").exists()
    result = world.export("name hash; remark blank")
    assert (result.code, result.topic["guarded"], result.topic["read_back"]) == (0, COUNT, "contents and order")
    assert world.restore().json["snapshot"]["guard"] == "full"


@pytest.mark.in_memory
@pytest.mark.parametrize(
    ("planted", "code"), [(orders.name_of(3000), "leak"), (STRANGER, "personal-data"), (CARD, "personal-data")]
)
def test_a_stream_has_no_first_pass_and_says_what_it_gives_up(world, each_engine, planted, code):
    rows = [{"name": orders.name_of(n), "free": planted * (n == 3000)} for n in range(4100)]
    world.source.produce(world.topic, map(to_json, rows))
    result = world.run("name hash", "--guard", "stream")
    assert (result.code, [(it["code"], it["path"]) for it in result.json["findings"]]) == (3, [(code, "free")])
    assert planted.encode() not in b"".join(world.target.values(world.topic))
    text = world.run("name hash; free blank", "--guard", "stream", "--format", "text", *replacing(world)).out
    assert "not for all others" in text
    assert text.splitlines()[-1].endswith("all guarded as a stream.")


@pytest.mark.in_memory
def test_off_is_in_the_last_line(world):
    fill(world, count=20)
    assert world.run(RULES, "--guard", "off", "--format", "text").out.splitlines()[-1].endswith("; guard off.")


def test_follow_stops_at_a_record_that_arrives_later(world):
    world.source.produce(world.topic, (to_json({"name": orders.name_of(n), "free": ""}) for n in range(20)))
    process = world.start("name hash", "--follow")
    try:
        eventually(lambda: world.topic in world.target.topics and len(world.target.read(world.topic)) == 20)
        world.source.produce(world.topic, [to_json({"name": HIDDEN + "son", "free": f"for {HIDDEN}son"})])
    finally:
        result = finished(process, 60)
    assert (result.code, result.json["status"], len(world.target.read(world.topic))) == (3, "halted", 20)
    assert world.run("name hash", "--incremental").code == 3


def test_a_quiet_night_knows_what_is_common_in_the_topic_and_says_what_it_cannot_see(world):
    def night(numbers, free="Ships from San Francisco"):
        rows = (
            {"name": orders.name_of(n), "city": "San Francisco", "free": free, "serial": serial(n)} for n in numbers
        )
        world.source.produce(world.topic, map(to_json, rows))
        return world.run("name hash; city redact", "--incremental")

    def serial(number):
        return CARD.replace(" ", "") if number == 300 else str(4 * 10**15 + number * 7919)

    assert night(range(300)).code == 0
    quiet = night([300])
    assert (quiet.code, quiet.topic["guarded"]) == (0, 1), quiet.why
    assert "earlier runs" in quiet.json["preflight"]["guard"]["limits"][0]
    assert night([301], free=f"Ask {orders.name_of(150)}").code == 3
