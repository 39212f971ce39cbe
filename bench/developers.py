"""`kclone mask`, `kclone cat` and the punctuality of `restore --speed`."""

import argparse
import csv
import datetime
import json
import random
import shlex
import statistics
import subprocess
import sys
import threading
import time

from confluent_kafka import Consumer, TopicPartition

from bench.harness import ENVIRONMENT, FOLDER, PARTITIONS, SOURCE, TARGET, empty_target, filled, measure
from bench.lifelike import WORKLOADS, row
from tests.support.world import KCLONE

RULES = """t:id permute
t:name fake kind=name per=id
t:email fake kind=email per=id
t:phone fake kind=phone per=id
t:birth_date truncate to=year
t:{street,postcode,country,note,created_at} harmless
"""
# What a user would write in place of `kclone cat`. It keeps the files' order, and checks no checksum.
SCRIPT = """
import glob, io, json, sys
import fastavro, pyarrow.parquet
schema = fastavro.parse_schema(json.loads(json.load(open("manifest.json"))["schemas"][0]["text"]))
for path in sorted(glob.glob("data/*/*.parquet")):
    for batch in pyarrow.parquet.ParquetFile(path).iter_batches(1000):
        for record in batch.to_pylist():
            value = fastavro.schemaless_reader(io.BytesIO(record["value"][5:]), schema)
            sys.stdout.write(json.dumps(record | {"key": record["key"].decode(), "value": value}, default=str) + "\\n")
"""


def timed(title, script, count, rounds):
    """`script` writes a line for each of the records."""
    output = FOLDER / "output"
    costs = [measure(["/bin/bash", "-c", f"{script} > {output}"]) for _ in range(rounds)]
    with output.open("rb") as lines:
        assert sum(1 for _ in lines) in (count, count + 1)
    seconds, peak = statistics.median(it.seconds for it in costs), max(it.megabytes for it in costs)
    print(f"| {title} | {count:,} | {seconds:.1f} | {count / seconds:,.0f} | {peak:.0f} |", flush=True)


def table(count):
    draw = random.Random(2026)
    for number in range(count):
        cells = row(number, draw)
        born = datetime.date(1970, 1, 1) + datetime.timedelta(cells["birth_date"])
        yield cells | {
            "birth_date": str(born),
            "street": f"Dock {number % 40}",
            "note": None if number % 2 else "Ring twice",
        }


def mask(count, rounds):
    (FOLDER / "rows.txt").write_text(RULES)
    with (FOLDER / "rows.jsonl").open("w") as lines, (FOLDER / "rows.csv").open("w") as cells:
        writer = csv.DictWriter(cells, next(table(1)))
        writer.writeheader()
        for one in table(count):
            lines.write(json.dumps(one) + "\n")
            writer.writerow(one)
    for title, form in (("JSON lines", "jsonl"), ("CSV", "csv")):
        flags = f"--rules {FOLDER}/rows.txt --topic t --accept rule-guessable --input-format {form}"
        timed(f"`mask`, {title}", f"exec {KCLONE} mask {flags} < {FOLDER}/rows.{form}", count, rounds)


def export(topic):
    command = [KCLONE, "export", "--topic", topic, "--no-masking", "--to", FOLDER / topic, "--quiet"]
    subprocess.run(command, env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
    return FOLDER / topic


def cat(count, rounds):
    with filled(WORKLOADS["avro"], count) as (topic, _):
        snapshot = export(topic)
    timed("`cat`", f"exec {KCLONE} cat {snapshot}", count, rounds)
    timed("fastavro and `json`", f"cd {snapshot}; exec {sys.executable} -c {shlex.quote(SCRIPT)}", count, rounds)


def replay(seconds, per_second):
    """A record is late by the time from when it was due until a consumer of the target has it."""
    topic, count, delays = f"replay-{time.time_ns()}", seconds * per_second, []
    draw, start = random.Random(1), int(time.time() * 1000) - 10**8
    times = sorted(start + draw.randrange(seconds * 1000) for _ in range(count))
    SOURCE.create(topic, PARTITIONS)
    SOURCE.produce(
        topic, ({"value": str(at), "timestamp": at, "partition": n % PARTITIONS} for n, at in enumerate(times))
    )
    snapshot = export(topic)
    SOURCE.delete(topic)
    with empty_target(topic):
        consumer = Consumer({"bootstrap.servers": TARGET.address, "group.id": topic, "fetch.wait.max.ms": 5})
        consumer.assign([TopicPartition(topic, number, 0) for number in range(PARTITIONS)])
        replaying = threading.Thread(
            target=measure, args=[[KCLONE, "restore", snapshot, "--speed", "1x", "--from-now"]]
        )
        replaying.start()
        started = None  # by the replay's clock, the time of the snapshot's first record
        while len(delays) < count and (replaying.is_alive() or delays):
            for message in consumer.consume(1000, 0.002):
                since_first = int(message.value()) - times[0]
                started = min(started or time.time() * 1000, message.timestamp()[1] - since_first)
                delays.append(time.time() * 1000 - started - since_first)
        replaying.join()
        consumer.close()
    shares = statistics.quantiles(delays, n=100)
    print(f"\nOf {count:,} records replayed in {seconds} s, half arrived within {shares[49]:.0f} ms of their time,")
    print(f"99% within {shares[98]:.0f} ms, and all within {max(delays):.0f} ms.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("mask", "cat", "replay"), action="append")
    parser.add_argument("--records", type=int, default=200_000, help="and ten times as many")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| | Records | Seconds | Records/s | Peak MB |\n|---|---|---|---|---|")
    for part in (it for it in (mask, cat) if it.__name__ in (options.only or [it.__name__])):
        part(options.records, options.rounds)
        part(10 * options.records, 1)
    if "replay" in (options.only or ["replay"]):
        replay(60, 2000)
