"""How long --follow takes to deliver a record at a steady rate, and whether its memory grows."""

import argparse
import collections
import itertools
import subprocess
import threading
import time
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition

from bench.harness import ENVIRONMENT, PARTITIONS, SOURCE, TARGET, empty_target, filled, kclone
from bench.workload import WORKLOADS
from tests.support.world import eventually

ORDERS, RATE, FIRST = WORKLOADS["avro"], 10_000, 1000


def produce(topic, seconds):
    values, producer = itertools.cycle(SOURCE.values(topic)), SOURCE.producer(topic, compression_type="lz4")
    started = time.monotonic()
    for number in range(RATE * seconds):
        if number % 100 == 0:
            producer.poll(0)
            time.sleep(max(0, started + number / RATE - time.monotonic()))
        producer.produce(topic, next(values), b"%d" % number)
    producer.flush()


def megabytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) // 1024


def follow(seconds, flags):
    """A record's delay is from its timestamp, which the producer sets, until a consumer of the target has it."""
    with filled(ORDERS, FIRST) as (topic, _), empty_target(topic):
        command = kclone("run", ORDERS.rules, "--topic", topic, "--follow", "--quiet", *flags)
        process, delays, memory = subprocess.Popen(command, env=ENVIRONMENT), collections.Counter(), []
        eventually(lambda: len(TARGET.read(topic)) == FIRST)
        consumer = Consumer(TARGET.settings | {"group.id": "bench", "enable.auto.commit": False})
        consumer.assign([TopicPartition(topic, n, TARGET.offsets(topic)[n][1]) for n in range(PARTITIONS)])
        threading.Thread(target=produce, args=(topic, seconds), daemon=True).start()
        while (count := delays.total()) < RATE * seconds:
            assert process.poll() is None
            messages, now = consumer.consume(2000, 0.02), time.time() * 1000
            delays.update(int(now - message.timestamp()[1]) // 10 * 10 + 10 for message in messages)
            memory += [megabytes(process)] * (count >= RATE * seconds * (len(memory) + 1) // 11)
        process.terminate()
        assert process.wait() == 0
    totals = list(zip(sorted(delays), itertools.accumulate(delays[delay] for delay in sorted(delays)), strict=True))
    half, most = (next(delay for delay, total in totals if total >= share * count) for share in (0.5, 0.99))
    print(f"{count:,} records: half within {half} ms, 99% within {most} ms, all within {max(delays)} ms; MB: {memory}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    arguments, more = parser.parse_known_args()
    follow(arguments.seconds, more)
