"""A position of --incremental, with the keys and the hash of the filters that commit 12aa89f wrote."""

import base64
import contextlib
import hashlib
import json
import zlib

from confluent_kafka import Consumer, TopicPartition

from tests.support.interrupting import assert_each_once, fill

NO_FILTERS = "1c796f77a466"


def test_the_next_night_carries_on_from_it(world):
    fill(world, 8)
    assert world.run("email hash", "--incremental").code == 0
    group = f"kclone-{hashlib.sha256(world.source.cluster_id.encode()).hexdigest()[:16]}-position"
    with contextlib.closing(Consumer(world.target.settings | {"group.id": group})) as consumer:
        (stored,) = consumer.committed([TopicPartition(world.topic, 0)], 10)
        position = json.loads(zlib.decompress(base64.b64decode(stored.metadata.removeprefix("1:"))))
        del position["epochs"], position["unsound"]
        position["fingerprints"]["the range or the filters"] = NO_FILTERS
        text = base64.b64encode(zlib.compress(json.dumps(position).encode())).decode()
        consumer.commit(offsets=[TopicPartition(world.topic, 0, 0, f"1:{text}")], asynchronous=False)
    fill(world, 4, first=8)
    night = world.run("email hash", "--incremental")
    assert (night.code, night.topic["copied"]) == (0, 4)
    assert_each_once(world, 12)
