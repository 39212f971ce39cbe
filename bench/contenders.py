"""Who takes part in each workload. A contender is a function of the two topics and the number of records."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

from bench.harness import ENVIRONMENT, FOLDER, SOURCE, TARGET, kclone, measure
from bench.workload import WORKLOADS
from tests.testbed import jars
from tests.testbed.servers import free_port

UNMASKED = ("kclone, no rules", "kclone, no rules, no kernel", "Bare Python loop", "MirrorMaker 2")


@functools.cache
def _java():
    here = Path(__file__).parent
    libraries = f"{jars.fetched('bench', 'copy-dependencies', pom=here / 'pom.xml')}/*"
    subprocess.run(["javac", "-cp", libraries, "-d", FOLDER, here / "Mask.java"], check=True)
    return ["java", "-Djava.net.preferIPv4Stack=true", "-cp", f"{libraries}:{FOLDER}"]


def _mirror_maker(source, target, count):
    """In Connect's standalone mode. Its default policy names the copy `<alias>.<topic>`."""
    converter = "org.apache.kafka.connect.converters.ByteArrayConverter"
    worker = {
        "bootstrap.servers": TARGET.address,
        "listeners": f"http://127.0.0.1:{free_port()}",
        "offset.storage.file.filename": FOLDER / f"{target}.offsets",
        "plugin.discovery": "service_load",
        **{f"{part}.converter": converter for part in ("key", "value")},
        **{"producer.linger.ms": 20, "producer.compression.type": "lz4", "producer.batch.size": 943_629},
    }
    connector = {
        "name": "mirror",
        "connector.class": "org.apache.kafka.connect.mirror.MirrorSourceConnector",
        "topics": source,
        **{"source.cluster.alias": target.partition(".")[0], "source.cluster.bootstrap.servers": SOURCE.address},
        **{"target.cluster.alias": "target", "target.cluster.bootstrap.servers": TARGET.address},
        **{"consumer.fetch.max.bytes": 8 << 20, "consumer.fetch.max.wait.ms": 20, "replication.factor": 1},
        **{f"{task}.enabled": "false" for task in ("sync.topic.acls", "sync.topic.configs", "emit.offset-syncs")},
    }
    files = [FOLDER / "worker.properties", FOLDER / "connector.properties"]
    for file, settings in zip(files, (worker, connector), strict=True):
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    command = [*_java(), "org.apache.kafka.connect.cli.ConnectStandalone", *files]
    return measure(command, lambda: sum(end for _, end in TARGET.offsets(target)) >= count)


@functools.cache
def _bento_program():
    """The first build takes a few minutes."""
    folder = jars.HOME / "bento"
    if not (folder / "bento").exists():
        shutil.copytree(Path(__file__).parent / "bento", folder, dirs_exist_ok=True)
        (folder / "go.mod").write_text("module bento\nrequire github.com/warpstreamlabs/bento v1.20.0\n")
        subprocess.run(["go", "build", "-mod=mod", "."], cwd=folder, check=True)
    return folder / "bento"


def _bento(workload, source, target, count):
    """One thread and one batch in flight, so that it keeps each partition's order as the others do."""
    actions = {"redact": '"***"', "hash": 'this.{}.hash("hmac_sha256", "{}").encode("hex").slice(0, 16)'}
    secret, batching = ENVIRONMENT["KCLONE_SECRET"], {"count": 2000, "period": "20ms"}
    mutation = "\n".join(f"root.{path} = {actions[it].format(path, secret)}" for path, it in workload.rules.items())
    reading = {"seed_brokers": [SOURCE.address], "topics": [source], "consumer_group": target, "batching": batching}
    writing = {"seed_brokers": [TARGET.address], "topic": target, "key": "${! @kafka_key }", "compression": "lz4"}
    writing |= {"partitioner": "manual", "partition": "${! @kafka_partition }", "max_in_flight": 1}
    processors = [
        {"schema_registry_decode": {"url": SOURCE.registry}},
        {"mutation": mutation},
        {"schema_registry_encode": {"url": TARGET.registry, "subject": f"{target}-value"}},
    ]
    settings = {
        "http": {"enabled": False},
        "input": {"kafka_franz": reading | {"checkpoint_limit": 100_000}},
        "pipeline": {"threads": 1, "processors": processors},
        "output": {"kafka_franz": writing},
    }
    TARGET.register(f"{target}-value", workload.schema)
    (file := FOLDER / "bento.yaml").write_text(json.dumps(settings))
    return measure([_bento_program(), "-c", file], lambda: sum(end for _, end in TARGET.offsets(target)) >= count)


def contenders(name, with_scripts):
    """The scripts are so slow that they are measured apart, on fewer records."""
    workload = WORKLOADS[name]

    def ours(rules, workers=1, engine="native"):
        return lambda source, target, _: measure(
            kclone("run", rules, "--topic", source, "--rename", f"{source}={target}", "--workers", workers),
            engine=engine,
        )

    def script(style):
        return lambda source, target, _: measure([sys.executable, "-m", "bench.script", style, name, source, target])

    def java(source, target, _):
        rules = (f"{path}={action}" for path, action in workload.rules.items())
        return measure([*_java(), "Mask", source, target, workload.schema_text, *rules])

    found = {"kclone": ours(workload.rules)}
    if with_scripts:
        others = {"AVRO": {"fastavro script": "fastavro"}, "JSON": {"Confluent, no validation": "unvalidated"}}
        styles = {"Confluent script": "confluent"} | others.get(workload.kind, {})
        return found | {who: script(style) for who, style in styles.items()}
    found["kclone, no kernel"] = ours(workload.rules, engine="python")
    if name == "heavy":
        return found | {"kclone, 2 workers": ours(workload.rules, 2)}
    if workload.kind == "AVRO":
        found["Java program"] = java
    if name == "avro":
        found["Bento"] = functools.partial(_bento, workload)
        unmasked = ours({}), ours({}, engine="python"), script("bare"), _mirror_maker
        return found | dict(zip(UNMASKED, unmasked, strict=True))
    return found | {"Bare Python loop": script("bare")}
