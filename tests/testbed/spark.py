"""A standalone Spark cluster on loopback, from the pyspark package."""

import contextlib
import os
import sys
from importlib import resources

import httpx

from tests.testbed.servers import Server, free_port

ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_DAEMON_MEMORY": "256m", "PYSPARK_PYTHON": sys.executable}


class SparkDaemon(Server):
    def __init__(self, folder, name, *arguments):
        super().__init__(folder)
        self.page = f"http://127.0.0.1:{free_port()}"
        home = resources.files("pyspark")
        variables = ENVIRONMENT | {"SPARK_HOME": home, "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
        self.command = [
            *("env", *(f"{key}={value}" for key, value in variables.items()), os.fspath(home / "bin/spark-class")),
            *(f"org.apache.spark.deploy.{name.lower()}.{name}", "--host", "127.0.0.1"),
            *("--webui-port", self.page.rpartition(":")[2], *arguments),
        ]

    def ready(self):
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{self.page}/json/").is_success
        return False


def spark_cluster(folder):
    """A master, whose address is the cluster's, and two workers of one core each."""
    port = free_port()
    master = SparkDaemon(folder / "master", "Master", "--port", str(port))
    master.address = f"spark://127.0.0.1:{port}"
    workers = [
        SparkDaemon(
            folder / name, "Worker", "--cores", "1", "--memory", "1g", "--work-dir", folder / name, master.address
        )
        for name in ("one", "two")
    ]
    for worker in workers:
        worker.address = worker.page
    return master, *workers
