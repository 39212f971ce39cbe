"""Compares the target with the model. Each function yields the faults that it finds, as sentences."""

import json
import math
from collections import defaultdict

from tests.random_jobs.job import HOUR
from tests.random_jobs.model import Copy, Permuted


class Permutation:
    """What `permute` gave for each id where it was first seen. It must give the same everywhere, on every night."""

    def __init__(self):
        self.results = {}

    def learn(self, expected, found):
        if isinstance(expected, Permuted) and str(found).isdigit() and str(found) != expected.original:
            self.results.setdefault(expected.original, str(found))
        elif isinstance(expected, dict) and isinstance(found, dict):
            for name, value in expected.items():
                self.learn(value, found.get(name))

    def fill_in(self, expected):
        if isinstance(expected, Copy):
            headers = [(name, self.fill_in(value)) for name, value in expected.headers]
            return Copy(self.fill_in(expected.key), self.fill_in(expected.value), headers, expected.timestamp)
        if isinstance(expected, dict):
            return {name: self.fill_in(value) for name, value in expected.items()}
        if not isinstance(expected, Permuted):
            return expected
        if (result := self.results.get(expected.original)) is None:
            return str(expected)
        return result if expected.is_text else int(result)

    def faults(self):
        if len(set(self.results.values())) < len(self.results):
            yield "permute gave two ids the same result"
        if any(len(original) != len(result) for original, result in self.results.items()):
            yield "permute changed the number of digits"


def leaks(canaries, place, text):
    text = text.lower()
    if found := sorted(canary for canary in canaries if canary in text):
        yield f"{place} holds {len(found)} canaries, such as {found[0]!r}"


def target_leaks(canaries, target):
    for role, found in target.items():
        # The bytes show what a deserializer skips, and the decoded records show numbers as text.
        yield from leaks(canaries, role, b"\n".join(found.raw).decode("latin-1") + repr(found.records))


def share_faults(model):
    """Fails if chance would give so few, or so many, less than once in 100,000 jobs."""
    count, taken, chance = len(model.in_share), sum(model.in_share.values()), model.job.share / 100
    odds = [math.comb(count, number) * chance**number * (1 - chance) ** (count - number) for number in range(count + 1)]
    if min(sum(odds[: taken + 1]), sum(odds[taken:])) < 1e-5:
        yield f"a share of {model.job.share}% took {taken} of {count} customers"


def differences(model, permutation, target, now, without_rejects=False):
    for role, topic in model.job.topics.items():
        records = [record for record in model.target[role] if not (without_rejects and record.garbage)]
        faults = list(topic_faults(model, permutation, topic, records, target[role], now))
        if faults:
            yield f"{role}: {faults[0]}" + (f" (and {len(faults) - 1} more)" if faults[1:] else "")
    yield from permutation.faults()
    if model.job.share:
        yield from share_faults(model)


def text_of(key):
    return json.dumps(key, sort_keys=True)


def topic_faults(model, permutation, topic, records, found, now):
    yield from config_faults(topic, found, now)
    by_timestamp = {copy.timestamp: copy for _, copy in found.records}
    expected, held = defaultdict(list), defaultdict(list)
    for record in records:
        copy = model.copy_of(record)
        if twin := by_timestamp.get(copy.timestamp):
            permutation.learn(copy.key, twin.key)
            permutation.learn(copy.value, twin.value)
            permutation.learn(dict(copy.headers), dict(twin.headers))
        copy = permutation.fill_in(copy)
        expected[text_of(copy.key)].append((record.partitions, copy))
    for partition, copy in found.records:
        held[text_of(copy.key)].append((partition, copy))

    for row_id, record in model.may_have_tombstone[topic.role].items():
        key = text_of(permutation.fill_in(model.copy_of(record).key))
        values = [copy.value for _, copy in held.pop(key, [])]
        if any(value is not None for value in values):
            yield f"the erased key {key} still has a value"
        elif not values and row_id in model.needs_tombstone[topic.role]:
            yield f"the erased key {key} has no tombstone"
    for key in sorted(expected.keys() | held.keys()):
        if fault := key_fault(topic, key, expected[key], held[key]):
            yield f"key {key} {fault}"


def config_faults(topic, found, now):
    """The broker's cleaner runs long after the test has looked, so this asks what it would remove."""
    if not found.records:
        return
    policy, retention = found.configs["cleanup.policy"], int(found.configs["retention.ms"])
    if ("compact" in policy) != topic.compacted:
        yield f"the target has cleanup.policy={policy}, unlike the source"
    oldest = min(copy.timestamp for _, copy in found.records)
    if "delete" in policy and retention >= 0 and oldest + retention < now + HOUR:
        yield f"retention.ms={retention} lets the target delete the copy within an hour"


def key_fault(topic, key, expected, held):
    """Each expected copy comes with the source's partition count at the time, and each held one with its partition."""
    wanted, copies = [copy for _, copy in expected], [copy for _, copy in held]
    for copy in copies:
        if copy not in wanted:
            twin = next((other for other in wanted if other.timestamp == copy.timestamp), None)
            return f"has {copy} in place of {twin}" if twin else f"has {copy}, which the model leaves out"
    if not copies and topic.compacted and wanted[-1].value is None:
        return None  # once the source's cleaner has taken a deleted key's values, no condition can choose it
    if not copies:
        return f"is missing, with {wanted[-1]}"
    if topic.compacted:
        # The cleaner works on each partition alone.
        if any(copy != wanted[-1] for copy in dict(held).values()):
            return f"does not end on its last value, {wanted[-1]}"
        return None
    if sorted(copy.timestamp for copy in copies) != sorted(copy.timestamp for copy in wanted):
        return f"has {len(copies)} records, which are not the model's {len(wanted)}"
    if key == text_of(None):
        return None
    # Once partitions are added, the source itself has no order between a key's older and newer records.
    for count in {count for count, _ in expected}:
        in_order = [copy for partitions, copy in expected if partitions == count]
        if [copy for copy in copies if copy in in_order] != in_order:
            return "has its records in another order"
        if len({partition for partition, copy in held if copy in in_order}) > 1:
            return "is spread over partitions, so it has no order"
    return None
