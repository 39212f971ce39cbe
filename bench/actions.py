"""What each action costs per value, and how long the detectors take on hostile text. Needs no servers."""

import statistics
import time

from kclone.clone.copy import batch_masker
from kclone.masking.formats.layers import edit_inside
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.matcher import MatchState
from kclone.masking.rules.parse import parse_rules
from kclone.masking.rules.table import row_at
from kclone.model.fields import LONG_RANGE, TEXT, Kind, Node
from kclone.model.records import Batch, Part, StoredRecord
from tests.support.masking import SCHEMA_ID, SECRET, rules_of, schema_of, spec_of
from tests.support.wire import logical, record, to_avro

COUNT = 20_000
LONG = Node(Kind.INTEGER, "long", 0, bounds=LONG_RANGE)
TIMESTAMP = Node(Kind.TIMESTAMP, "timestamp", 0, bounds=LONG_RANGE, per_day=86_400_000)
AVRO_TYPES = {TEXT: ["null", "string"], LONG: "long", TIMESTAMP: logical("long", "timestamp-millis")}
EMAILS = [f"ann.archer{number}@example.org" for number in range(COUNT)]
NOTES = [f"Order {n} is late. Please call +1 415 555 0123 or write to ann{n}@example.org today." for n in range(COUNT)]
PLAIN_NOTES = [
    f"Order {n} is late. Please leave the parcel with the neighbour, or at the back door." for n in range(COUNT)
]
IDS = [10**8 + number * 7919 for number in range(COUNT)]
ON_EMAILS = ("drop", "blank", "redact", "hash", "hmac", "digest algo=sha256", "mask", "partial", "redact if=card")
CASES = [
    *((action, TEXT, EMAILS, "email") for action in ON_EMAILS),
    *((f"fake kind={kind}", TEXT, EMAILS, "email") for kind in ("email", "name", "card", "iban", "uuid")),
    ("permute", LONG, IDS, "9-digit long"),
    ("shift days=30", TIMESTAMP, IDS, "timestamp"),
    ("noise percent=10", LONG, IDS, "9-digit long"),
    ("truncate to=year", TIMESTAMP, IDS, "timestamp"),
    ("round step=1000", LONG, IDS, "9-digit long"),
    ("scrub", TEXT, PLAIN_NOTES, "85 characters, no finding"),
    ("scrub", TEXT, NOTES, "85 characters, two findings"),
    ("scrub find=all", TEXT, NOTES, "85 characters, two findings"),
]
HOSTILE = (
    "a",
    "1",
    "a@",
    "a.",
    "4111 ",
    "+1 415 555 0123 ",
    "+99 1 ",
    "DE89 3704 ",
    "1:",
    "1.1.1.1 ",
    "020 ",
    ":",
    "::1",
    "Ann ",
    "1 Rue ",
    "Am Weg 1 ",
    "dob 1.",
    "A1 ",
)


def seconds(action, node, values):
    rules = parse_rules(f"t:** {action}", "bench")
    apply = Actions(rules, bytes(32), edit_inside).edit(row_at(MatchState.at_root(rules, Part.VALUE), node, True)).apply
    runs = []
    for _ in range(3):
        started = time.perf_counter()
        for value in values:
            apply(value)
        runs.append(time.perf_counter() - started)
    return statistics.median(runs)


def kernel_seconds(action, node, values):
    """Of a record with this one field, so it includes the record's framing."""
    schema = record("R", field=AVRO_TYPES[node])
    masker = batch_masker(spec_of(schema_of("AVRO", schema), rules_of(f"field {action}")), SECRET, lambda *_: (7, None))
    payloads = [SCHEMA_ID + to_avro(schema, {"field": value}) for value in values]
    runs = []
    for _ in range(3):
        batch = Batch.of(StoredRecord(0, 0, 1, None, payload, None) for payload in payloads)
        started = time.perf_counter()
        assert not masker.mask(batch)
        runs.append(time.perf_counter() - started)
    assert masker.by_kernel or masker.in_python
    return statistics.median(runs)


if __name__ == "__main__":
    print("| Action | Value | In Python, µs | A whole record in the kernel, µs |\n|---|---|---|---|")
    for action, node, values, what in CASES:
        costs = (f"{timed(action, node, values) / COUNT * 1e6:.1f}" for timed in (seconds, kernel_seconds))
        print(f"| `{action}` | {what} | {' | '.join(costs)} |")
    for action in ("scrub", "scrub find=all"):
        for size in (10_000, 100_000):
            worst = max((seconds(action, TEXT, [unit * (size // len(unit)) + " 1"]), unit) for unit in HOSTILE)
            print(f"{action}, slowest of {len(HOSTILE)} hostile texts of {size:,}: {worst[0]:.3f} s ({worst[1]!r})")
