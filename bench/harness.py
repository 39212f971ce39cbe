"""Fills topics on the testbed, times whole processes, and checks what they wrote."""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from kclone.io.kafka.source import COPY_TUNING, SourceCluster
from tests.support.usage import LAUNCHER
from tests.support.wire import frame
from tests.support.world import KCLONE, Side
from tests.testbed import jars

PARTITIONS = 6
TESTBED = dict(line.split("=", 1) for line in (jars.HOME / "env").read_text().split())
SOURCE, TARGET = (Side(TESTBED[f"KCLONE_{side}"], TESTBED[f"KCLONE_{side}_REGISTRY"]) for side in ("SOURCE", "TARGET"))
FOLDER = Path(tempfile.mkdtemp(dir=jars.HOME / "run"))
ENVIRONMENT = os.environ | TESTBED | {"KCLONE_SECRET": "a secret for the benchmark", "KCLONE_STATE_DIR": str(FOLDER)}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # with its child processes
    megabytes: float  # of its largest process


def measure(command, is_done=None, engine="native"):
    """`is_done` is for a contender that never ends by itself."""
    started = time.monotonic()
    with (FOLDER / "log").open("w") as log:
        launch = [sys.executable, "-IS", "-c", LAUNCHER, *command]
        environment = ENVIRONMENT | {"KCLONE_NATIVE": "1" if engine == "native" else "0"}
        process = subprocess.Popen(launch, env=environment, stdout=subprocess.PIPE, stderr=log)
        if is_done:
            while process.poll() is None and not is_done():
                time.sleep(0.1)
            process.terminate()
        status, *usage = json.loads(process.communicate()[0])
    if status and not (is_done and is_done()):
        sys.exit(f"{command[:4]} failed:\n{(FOLDER / 'log').read_text()[-3000:]}")
    return Cost(time.monotonic() - started, *usage)


def kclone(command, rules, *flags):
    file = FOLDER / f"{uuid.uuid4().hex}.txt"
    file.write_text("".join(f"*:{path} {action}\n" for path, action in rules.items()))
    # A workload has the few rules that the other contenders have, and its people are made up.
    masking = "--rules", file, "--accept", "field-looks-personal", "--accept", "value-elsewhere"
    # They check nothing either. `bench.guard` measures what the guard adds.
    return [KCLONE, command, *(masking if rules else ("--no-masking",)), "--guard", "off", *map(str, flags)]


@contextlib.contextmanager
def filled(workload, count):
    """Gives a new source topic, and its values' average size."""
    topic, size = f"bench-{uuid.uuid4().hex[:8]}", 0
    SOURCE.create(topic, PARTITIONS)
    schema_id = workload.kind and SOURCE.register(f"{topic}-value", workload.schema, workload.kind)
    key_schema, key_of = getattr(workload, "key_schema", None), getattr(workload, "key_of", b"%032x".__mod__)
    key_id = key_schema and SOURCE.register(f"{topic}-key", key_schema)
    producer = SOURCE.producer(topic, compression_type="lz4", linger_ms=100)
    for number, body in enumerate(workload.bodies(count)):
        value, key = frame(schema_id, body) if schema_id else body, key_of(number)
        producer.produce(topic, value, frame(key_id, key) if key_id else key)
        size += len(value)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    try:
        yield topic, size / count
    finally:
        SOURCE.admin.delete_topics([topic])[topic].result()


@contextlib.contextmanager
def empty_target(topic):
    TARGET.create(topic, PARTITIONS)
    try:
        yield
    finally:
        TARGET.admin.delete_topics([topic])[topic].result()
        TARGET.await_absence([topic])


def fingerprint(side, topic, workload, with_timestamps=True):
    """The count, and for each partition a hash of every key and timestamp and every 100th value, in order."""
    cluster, count = SourceCluster({"bootstrap.servers": side.address}), 0
    hashes = [hashlib.sha256() for _ in range(PARTITIONS)]
    with cluster.reader(COPY_TUNING) as reader:
        for batch in reader.read(topic, cluster.bounds(topic, range(PARTITIONS))):
            count += len(batch)
            for partition, offset, timestamp, key, value, _ in batch:
                canonical = b"" if offset % 100 else workload.canonical(value[5:])
                hashes[partition].update(b"%b%b%d" % (key, canonical, timestamp * with_timestamps))
    return count, *(partition.hexdigest() for partition in hashes)
