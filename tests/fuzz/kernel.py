"""Runs `cargo fuzz` on the kernel: `python -m tests.fuzz.kernel avro|json|protobuf [SECONDS]`.

It needs cargo-fuzz and a nightly Rust. A panic, an input that takes 5 seconds or an allocation of 64 MB is a finding.
"""

import json
import os
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from kclone.masking.kernel.masker import KernelMasker
from kclone.masking.records.fields import masker_for
from kclone.model.records import Batch, StoredRecord
from tests.masking.kernel.everything import SCHEMAS, draw_rules, draw_value, encode
from tests.support.masking import SCHEMA_ID, SECRET, rules_of, schema_of, spec_of

ROOT = Path(__file__).parents[2]
TABLES = 64


class Recorder(KernelMasker):
    """Keeps what the kernel is told, so that the fuzzer can tell it the same with no Python."""

    def __init__(self, spec):
        super().__init__(masker_for(spec, SECRET, lambda *_: (7, None)), SECRET)
        self.told = {"topic": self.topic.decode(), "steps": {}, "entries": defaultdict(list)}

    def route(self, part, payload):
        route = super().route(part, payload)
        self.told |= {"route": route.decode(), "head": json.loads(route)["head"]}
        return route

    def describe(self, place):
        if step := super().describe(place):
            self.told["steps"][place] = step.decode()
        return step

    def entry(self, owner, name):
        if (number := super().entry(owner, name)) is not None:
            self.told["entries"][owner].append(number)
        return number


def record_tables(kind, corpus):
    draw, tables = random.Random(kind), []
    while len(tables) < TABLES:
        recorder = Recorder(spec_of(schema_of(kind, SCHEMAS[kind]), rules_of(draw_rules(draw))))
        payloads = [SCHEMA_ID + encode(kind, draw_value(draw), draw) for _ in range(60)]
        recorder.mask(Batch.of(StoredRecord(0, 0, 1, b"key", payload, [("who", b"a")]) for payload in payloads))
        if recorder.by_kernel and recorder.told["steps"]:
            for number, payload in enumerate(payloads[:5]):
                seed = bytes([len(tables)]) + payload[len(recorder.told["head"]) :]
                (corpus / f"seed-{len(tables)}-{number}").write_bytes(seed)
            tables.append(recorder.told)
    return tables


def fuzz(name, seconds=600):
    folder = ROOT / ".testbed" / "fuzz-kernel" / name
    corpus, tables = folder / "corpus", folder / "tables.json"
    corpus.mkdir(parents=True, exist_ok=True)
    tables.write_text(json.dumps(record_tables(name.upper(), corpus)))
    limits = [f"-max_total_time={seconds}", "-timeout=5", "-malloc_limit_mb=64", "-max_len=16384"]
    command = ["cargo", "+nightly", "fuzz", "run", "mask", corpus, "--", *limits, f"-artifact_prefix={folder}/"]
    return subprocess.call(command, cwd=ROOT / "native", env=os.environ | {"KCLONE_TABLES": str(tables)})


if __name__ == "__main__":
    sys.exit(fuzz(*sys.argv[1:]))
