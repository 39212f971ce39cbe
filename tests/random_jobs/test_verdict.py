"""The random jobs' own parts, with no server: the verdict can fail, and every slip can be drawn."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from tests.random_jobs import verdict
from tests.random_jobs.draw import clean_job
from tests.random_jobs.model import Model
from tests.random_jobs.slips import SLIPS, slipped_job
from tests.random_jobs.target import TargetTopic
from tests.random_jobs.values import canaries

NOW = 1_800_000_000_000


def plain_job(compacted, id_action):
    """The first job of one night whose customers are all copied."""
    random = Random(0)
    while True:
        job = clean_job(random, "t", NOW)
        topic = job.topics["customers"]
        is_simple = job.mode == "once" and not job.chooses and not topic.change_events and topic.growth_night is None
        if is_simple and topic.compacted == compacted and topic.field("id").action == id_action:
            return job


def faults_after(damage, compacted=False, id_action="hash"):
    """Builds the right target, and lets `damage` change its customers."""
    job = plain_job(compacted, id_action)
    model, permutation, target = Model(job), verdict.Permutation(), {}
    model.run(job.nights[0], set())
    permutation.results = {original: "9" + original[:0:-1] for original in canaries(job) if original.isdigit()}
    for role, topic in job.topics.items():
        copies = map(model.copy_of, model.target[role])
        filled = map(permutation.fill_in, copies)
        configs = {"cleanup.policy": "compact" if topic.compacted else "delete", "retention.ms": "-1"}
        target[role] = TargetTopic(configs, records=[(0, copy) for copy in filled])
    damage(target["customers"])
    return " ".join(verdict.differences(model, verdict.Permutation(), target, NOW))


def change_first(**changes):
    def damage(found):
        found.records[0] = 0, replace(found.records[0][1], **changes)

    return damage


def move_first(found):
    found.records[0] = 1, found.records[0][1]


def other_id_in_first(found):
    value = found.records[0][1].value
    value["id"] = type(value["id"])(str(value["id"])[:-2] + str(value["id"])[:2])


@pytest.mark.parametrize("id_action", ["hash", "permute"])
@pytest.mark.parametrize("compacted", [False, True])
def test_the_right_target_has_no_fault(compacted, id_action):
    assert faults_after(lambda _: None, compacted, id_action) == ""


# A job's first two records have the same key.
@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda found: found.records.clear(), "is missing"),
        (lambda found: found.records.pop(0), "which are not the model's"),
        (lambda found: found.records.append(found.records[0]), "which are not the model's"),
        (lambda found: found.records.reverse(), "another order"),
        (move_first, "spread over partitions"),
        (change_first(value=None), "in place of"),
        (change_first(headers=[("more", "x")]), "in place of"),
        (change_first(timestamp=NOW), "which the model leaves out"),
        (lambda found: found.configs.update({"cleanup.policy": "compact"}), "unlike the source"),
        (lambda found: found.configs.update({"retention.ms": "60000"}), "within an hour"),
    ],
)
def test_a_damaged_target_has_a_fault(damage, fault):
    assert fault in faults_after(damage)


def test_a_compacted_key_must_end_on_its_last_value():
    assert "does not end on its last value" in faults_after(lambda found: found.records.reverse(), compacted=True)


def test_permute_must_give_the_same_everywhere():
    assert "in place of" in faults_after(other_id_in_first, id_action="permute")


def test_a_canary_is_found_in_any_letter_case():
    job = plain_job(False, "hash")
    assert list(verdict.leaks(canaries(job), "the output", f"to {job.records()[0].row['email'].upper()}."))


@pytest.mark.parametrize("name", SLIPS)
def test_every_slip_finds_jobs_that_suit_it(name):
    for seed in range(3):
        job = slipped_job(Random(seed), name, "t", NOW)
        assert job.slip_night < len(job.nights)


def test_the_model_and_the_verdict_load_nothing_from_kclone():
    code = "import sys, tests.random_jobs.slips, tests.random_jobs.verdict; assert 'kclone' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=True)
