"""Kafka clusters and Apicurio registries as Java processes."""

import base64
import contextlib
import socket
import subprocess
import time
import uuid
from pathlib import Path

import httpx
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from tests.testbed import jars

JAVA = ["java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true"]
START_SECONDS = 180


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def new_cluster_id():
    return base64.urlsafe_b64encode(b"k" + uuid.uuid4().bytes[1:]).decode().rstrip("=")


class Server:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def wait(self):
        deadline = time.monotonic() + START_SECONDS
        while not self.ready():
            if (log := self.log_if_dead()) is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server at {self.address} did not start:\n{(log or '')[-3000:]}")
            time.sleep(0.3)
        return self

    def log_if_dead(self):
        return None if self.process.poll() is None else (self.folder / "log").read_text()

    def stop(self):
        self.process.kill()
        self.process.wait()


class Broker(Server):
    """`cluster` is the id of the cluster to join and its controllers' ports by node. Without it the node is alone."""

    def __init__(self, folder, settings=None, node=1, cluster=None, classpath=None):
        super().__init__(folder)
        self.address = f"127.0.0.1:{free_port()}"
        self.cluster = cluster_id, controllers = cluster or (new_cluster_id(), {node: free_port()})
        properties = self.properties(node, controllers)
        properties["log.dirs"] = folder / "data"
        for key, value in (settings or {}).items():
            properties[key] = value(properties[key]) if callable(value) else value
        file = folder / "server.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        quiet = ["-Dlog4j2.level=WARN", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        java = [*JAVA, "-Xmx768m", *quiet, "-cp", classpath or jars.kafka_classpath()]
        storage = [*java, "-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format"]
        subprocess.run([*storage, "-t", cluster_id, "-c", file], check=True, stdout=subprocess.DEVNULL)
        self.command = [*java, "kafka.Kafka", file]

    def properties(self, node, controllers):
        """Kafka's defaults, except for what a small cluster on a small machine cannot run with."""
        own_controller = f",CONTROLLER://127.0.0.1:{controllers[node]}" if node in controllers else ""
        properties = {
            "process.roles": "broker,controller" if own_controller else "broker",
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{voter}@127.0.0.1:{port}" for voter, port in controllers.items()),
            "listeners": f"PLAINTEXT://{self.address}{own_controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.cleaner.dedupe.buffer.size": 8 << 20,
        }
        unreplicated = {
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
        }
        return properties | (unreplicated if len(controllers) < 3 else {})

    def restart(self):
        """Cleanly, as in a rolling upgrade."""
        self.process.terminate()
        self.process.wait()
        return self.start().wait()

    def ready(self):
        with contextlib.suppress(KafkaException):
            admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
            brokers = admin.list_topics(timeout=1).brokers.values()
            return self.address in {f"{broker.host}:{broker.port}" for broker in brokers}
        return False


def three_brokers(folder):
    """A cluster that can lose any one node, as a real one can."""
    cluster = new_cluster_id(), {node: free_port() for node in (1, 2, 3)}
    settings = {"default.replication.factor": 3, "min.insync.replicas": 2}
    return [Broker(folder / f"node{node}", settings, node, cluster) for node in cluster[1]]


def tiered_broker(folder):
    """Kafka 3.7, whose tiered storage gives up on a read when the consumer's fetch stops waiting."""
    settings = {
        "remote.log.storage.system.enable": "true",
        "remote.log.storage.manager.class.name": "SlowStorage",
        "remote.log.metadata.manager.listener.name": "PLAINTEXT",
        "rlmm.config.remote.log.metadata.topic.replication.factor": 1,
        "remote.log.manager.task.interval.ms": 1000,
        "log.retention.check.interval.ms": 1000,
        "log.initial.task.delay.ms": 1000,
    }
    return _with_plugin("SlowStorage", folder, settings, "3.7.2")


def serverless_broker(folder):
    """With the limits of MSK Serverless on topic configs."""
    settings = {f"{what}.policy.class.name": "ServerlessPolicy" for what in ("create.topic", "alter.config")}
    return _with_plugin("ServerlessPolicy", folder, settings)


def _with_plugin(name, folder, settings, version=None):
    classpath, source = jars.kafka_classpath(version), Path(__file__).with_name(f"{name}.java")
    subprocess.run(["javac", "-proc:none", "-cp", classpath, "-d", folder / "classes", source], check=True)
    return Broker(folder / "broker", settings, classpath=f"{classpath}:{folder / 'classes'}")


class Apicurio(Server):
    def __init__(self, folder):
        super().__init__(folder)
        port = free_port()
        self.address = f"http://127.0.0.1:{port}/apis/ccompat/v6"
        listen = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
        self.command = [*JAVA, "-Xmx512m", "-XX:TieredStopAtLevel=1", *listen, "-jar", jars.apicurio_jar()]

    def ready(self):
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{self.address}/subjects").is_success
        return False


@contextlib.contextmanager
def running(*servers):
    with contextlib.ExitStack() as stack:
        for server in servers:
            stack.callback(server.start().stop)
        for server in servers:
            server.wait()
        yield servers


def testbed_servers(folder):
    return {
        "KCLONE_SOURCE": Broker(folder / "source"),
        "KCLONE_SOURCE_REGISTRY": Apicurio(folder / "source-registry"),
        "KCLONE_TARGET": Broker(folder / "target"),
        "KCLONE_TARGET_REGISTRY": Apicurio(folder / "target-registry"),
    }
