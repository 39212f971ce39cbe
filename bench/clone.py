"""kclone beside the Confluent script, on the testbed: whole processes, interleaved, with their output checked."""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from bench import workload
from kclone.formats.framing import write_id
from kclone.kafka.source import COPY_TUNING, Source

PARTITIONS = 6
TESTBED = dict(line.split("=", 1) for line in Path(".testbed/env").read_text().split())
ADMINS = {side: AdminClient({"bootstrap.servers": TESTBED[f"KCLONE_{side.upper()}"]}) for side in ("source", "target")}


def fill(topic, count):
    ADMINS["source"].create_topics([NewTopic(topic, PARTITIONS)])[topic].result()
    registry = SchemaRegistryClient({"url": TESTBED["KCLONE_SOURCE_REGISTRY"]})
    prefix = write_id(registry.register_schema(f"{topic}-value", Schema(json.dumps(workload.SCHEMA), "AVRO")))
    producer = Producer({"bootstrap.servers": TESTBED["KCLONE_SOURCE"], "compression.type": "lz4", "linger.ms": 100})
    size = 0
    for number, (key, body) in enumerate(workload.encoded(count)):
        producer.produce(topic, prefix + body, key)
        size += len(prefix + body)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    return size / count


def fingerprint(topic):
    """The count, and for each partition a hash of its keys, values and timestamps in order."""
    cluster, count = Source({"bootstrap.servers": TESTBED["KCLONE_TARGET"]}), 0
    hashes = [hashlib.sha256() for _ in range(PARTITIONS)]
    with cluster.reader(COPY_TUNING) as reader:
        for batch in reader.read(topic, cluster.bounds(topic, range(PARTITIONS))):
            count += len(batch)
            for record in batch:
                hashes[record.partition()].update(b"%b%b%d" % (record.key(), record.value(), record.timestamp()[1]))
    return count, tuple(partition.hexdigest() for partition in hashes)


def measure(command):
    """Seconds on the clock, CPU seconds and peak megabytes."""
    started = time.monotonic()
    environment = os.environ | TESTBED | {"KCLONE_SECRET": "a secret for the benchmark"}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    topic = f"bench-{uuid.uuid4().hex[:8]}"
    print(f"{options.records:,} records of {fill(topic, options.records):.0f} bytes on average", flush=True)
    with tempfile.NamedTemporaryFile("w") as rules:
        print(workload.RULES, file=rules, flush=True)
        kclone = [Path(sys.executable).with_name("kclone"), "run", "--rules", rules.name, "--topic", topic]
        contenders = {
            "kclone": lambda target: [*kclone, "--rename", f"{topic}={target}"],
            "Confluent script": lambda target: [sys.executable, "-m", "bench.confluent_script", topic, target],
        }
        results, outputs = {name: [] for name in contenders}, set()
        for _ in range(options.rounds):
            for name, command in contenders.items():
                target = f"{topic}-{uuid.uuid4().hex[:8]}"
                ADMINS["target"].create_topics([NewTopic(target, PARTITIONS)])[target].result()
                results[name].append(measure(command(target)))
                outputs.add(fingerprint(target))
                ADMINS["target"].delete_topics([target])[target].result()
    ADMINS["source"].delete_topics([topic])[topic].result()
    if len(outputs) != 1 or outputs.pop()[0] != options.records:
        sys.exit("the contenders did not all write the same records")

    print("\n| | Seconds: median (range) | Records/s | CPU µs per record | Peak MB |\n|---|---|---|---|---|")
    medians = {}
    for name, runs in results.items():
        seconds, cpu, memory = zip(*runs, strict=True)
        median = medians[name] = statistics.median(seconds)
        cells = (
            f"{median:.1f} ({min(seconds):.1f} to {max(seconds):.1f})",
            f"{options.records / median:,.0f}",
            f"{statistics.median(cpu) / options.records * 1e6:.1f}",
            f"{max(memory):.0f}",
        )
        print(f"| {name} | {' | '.join(cells)} |")
    print(
        f"\nkclone is {medians['Confluent script'] / medians['kclone']:.1f} times as fast; every output was the same."
    )


if __name__ == "__main__":
    main()
