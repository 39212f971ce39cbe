import importlib.util
import os
import signal
import subprocess
import sys

import pytest

from tests.conftest import lacking
from tests.support.interrupting import assert_each_once, children, fill
from tests.support.masking import SECRET
from tests.support.world import finished
from tests.testbed.servers import running
from tests.testbed.spark import ENVIRONMENT, spark_cluster


@pytest.fixture
def cluster(java, tmp_path):
    if not importlib.util.find_spec("pyspark") or sys.platform != "linux":
        lacking("this test needs Linux and the spark extra: make spark")
    with running(*spark_cluster(tmp_path / "spark")) as daemons:
        yield daemons


def test_spark_gives_the_same_records_though_an_executor_is_killed(world, cluster):
    master, *workers = cluster
    fill(world, 6000)
    spark = world.folder / "spark"
    settings = {"driver.host": "127.0.0.1", "executor.memory": "512m", "eventLog.enabled": "true"}
    settings |= {"eventLog.dir": spark.as_uri(), "eventLog.compress": "false"}
    (spark / "spark-defaults.conf").write_text("".join(f"spark.{key} {value}\n" for key, value in settings.items()))
    world.environment |= ENVIRONMENT | {"SPARK_CONF_DIR": str(spark)}
    login = ("-X", "source.sasl.password=credential-canary")

    process = world.start("email hash", "--spark", master.address, "--workers", "2", "--max-rate", "400", *login)
    try:
        world.await_progress(process, beyond=1000, seconds=120)
        for worker in workers:
            os.kill(children(worker.process)[0], signal.SIGKILL)
    finally:
        result = finished(process, 180)
    assert (result.code, result.topic["copied"], result.topic["rules"][0]["hits"]) == (0, 6000, 6000), result.err
    assert "Lost task" in result.err

    assert world.run("email hash", "--prefix", "local.").code == 0
    on_spark, local = (world.target.read(prefix + world.topic) for prefix in ("", "local."))
    assert [(m.partition(), m.value(), m.timestamp()) for m in on_spark] == [
        (m.partition(), m.value(), m.timestamp()) for m in local
    ]
    written = [file.read_bytes() for file in spark.rglob("*") if file.is_file()]
    assert any(b"SparkListenerEnvironmentUpdate" in content for content in written)
    assert not any(
        text in content for content in (*written, result.err.encode()) for text in (SECRET, b"canary", b"ann@")
    )


def test_without_the_extra_the_install_command_is_named(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    result = world.run("email hash", "--spark", "local")
    assert result.code == 2
    assert f"{sys.executable} -m pip install 'pyspark>=4.3,<5'" in result.err


def test_an_export_of_a_filtered_topic_on_spark(world, java):
    if not importlib.util.find_spec("pyspark"):
        lacking("this test needs the spark extra: make spark")
    fill(world, 40)
    (world.folder / "spark-defaults.conf").write_text("spark.driver.host 127.0.0.1\nspark.ui.enabled false\n")
    world.environment |= ENVIRONMENT | {"SPARK_CONF_DIR": str(world.folder)}
    flags = world.export_flags("email hash", "--spark", "local[2]", "--workers", "2", "--where", "*:n<20")
    assert (result := finished(world.spawn("export", *flags), 180)).code == 0, result.err
    assert world.restore().code == 0
    assert_each_once(world, 20)


OWN_CONTEXT = """
import pyspark, sys
from kclone.cli import main
spark = pyspark.SparkContext("local[2]", "the caller's")
try:
    main()
finally:
    print("still runs", spark.parallelize([1, 2]).sum(), file=sys.stderr)
"""


def test_an_active_context_is_used_and_left_running(world, java):
    if not importlib.util.find_spec("pyspark"):
        lacking("this test needs the spark extra: make spark")
    fill(world, 40)
    (world.folder / "spark-defaults.conf").write_text("spark.driver.host 127.0.0.1\nspark.ui.enabled false\n")
    environment = os.environ | world.environment | ENVIRONMENT | {"SPARK_CONF_DIR": str(world.folder)}
    command = [sys.executable, "-c", OWN_CONTEXT, "run", *world.flags("email hash", "--spark", "local", "--workers", 2)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)
    assert (result.returncode, "still runs 3" in result.stderr) == (0, True), result.stderr
    assert_each_once(world, 40)
