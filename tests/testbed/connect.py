"""Postgres, Kafka Connect with Debezium, and a Kafka Streams application."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import httpx

from tests.testbed import jars
from tests.testbed.servers import JAVA, Server, free_port

QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"


def postgres_programs():
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.port, self._programs = free_port(), postgres_programs()
        self.address, self._data = f"127.0.0.1:{self.port}", tempfile.mkdtemp(prefix="kclone-postgres-")
        as_user = []
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(self._data, "nobody")
            as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        initdb = [self._programs / "initdb", "-D", self._data, "-U", "shop", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*as_user, *initdb], check=True, capture_output=True, cwd="/")
        settings = ("listen_addresses=127.0.0.1", "unix_socket_directories=", "wal_level=logical", f"port={self.port}")
        self.command = [*as_user, self._programs / "postgres", "-D", self._data, *(f"--{item}" for item in settings)]

    def sql(self, database, statements):
        """The rows that the statements select, as lists of texts."""
        command = [
            self._programs / "psql",
            "-XqAt",
            "-v",
            "ON_ERROR_STOP=1",
            f"postgresql://shop@{self.address}/{database}",
        ]
        ended = subprocess.run(command, input=statements, capture_output=True, text=True)
        assert not ended.returncode, ended.stderr
        return [line.split("|") for line in ended.stdout.splitlines()]

    def ready(self):
        with contextlib.suppress(AssertionError):
            return self.sql("postgres", "SELECT 1")
        return False

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self._data)


def compiled(folder):
    """The classpath of Connect, with this folder's Java classes."""
    sources = (
        Path(__file__).with_name(f"{it}.java") for it in ("FramedAvroConverter", "ShopApplication", "WindowedJoin")
    )
    subprocess.run(
        ["javac", "-proc:none", "-nowarn", "-cp", jars.connect_classpath(), "-d", folder, *sources], check=True
    )
    return f"{jars.connect_classpath()}:{folder}"


class Connect(Server):
    def __init__(self, folder, brokers, classpath):
        super().__init__(folder)
        self.address = f"http://127.0.0.1:{free_port()}"
        settings = {
            "bootstrap.servers": brokers,
            "listeners": self.address,
            "plugin.discovery": "only_scan",
            "offset.storage.file.filename": folder / "offsets",
            "offset.flush.interval.ms": 1000,
            **dict.fromkeys(("key.converter", "value.converter"), "org.apache.kafka.connect.json.JsonConverter"),
        }
        (folder / "connect.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        main = "org.apache.kafka.connect.cli.ConnectStandalone"
        self.command = [*JAVA, "-Xmx1g", QUIET, "-cp", classpath, main, folder / "connect.properties"]

    def ready(self):
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{self.address}/connectors").is_success
        return False

    def add(self, name, settings):
        reply = httpx.put(f"{self.address}/connectors/{name}/config", json=settings, timeout=120)
        assert reply.is_success, reply.text

    def failures(self):
        connectors = httpx.get(f"{self.address}/connectors", params={"expand": "status"}, timeout=60).json().values()
        return [task["trace"] for connector in connectors for task in connector["status"]["tasks"] if "trace" in task]


def run_shop_application(side, classpath, folder, prefixes):
    """By prefix: the records that Connect's converters read, and the payments that Streams joined to a payer."""
    command = [*JAVA, QUIET, "-cp", classpath, "ShopApplication", side.address, side.registry, folder, *prefixes]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert not ended.returncode, ended.stderr[-5000:]
    return {prefix: (int(read), int(rows)) for prefix, read, rows in map(str.split, ended.stdout.splitlines())}


@contextlib.contextmanager
def windowed_join(side, classpath, folder, prefixes):
    command = [*JAVA, QUIET, "-cp", classpath, "WindowedJoin", side.address, folder, *prefixes]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "running\n"
        yield
