"""A leak or a gap is not forgotten, and no file shows an earlier run's success."""

import json
import shutil

import pytest

from tests.safety.jobs import json_topic, open_risks
from tests.support.interrupting import fill
from tests.support.wire import to_json
from tests.support.world import eventually, finished, kclone, replacing

RULES, MENDED = "email hash; remark keep", "email hash; remark blank"


@pytest.fixture
def leaky(plain):
    """One record, which the sample lacks, repeats its email. Only verify can find that, since the guard is off."""
    plain.environment["KCLONE_GUARD"] = "off"
    people = ({"email": f"p{n}@example.org", "remark": f"p{n}@example.org" * (n == 150)} for n in range(300))
    plain.people = json_topic(plain, "people", people)
    return plain


def as_a_new_pod(world, rules, *flags):
    shutil.rmtree(world.folder / "state", ignore_errors=True)
    return world.run(rules, "--incremental", *flags)


@pytest.mark.in_memory
def test_a_leak_is_removed_and_the_same_rules_do_not_write_it_again(leaky):
    result = leaky.run(RULES, "--verify")
    assert (result.code, result.topic["target_state"]) == (3, "removed")
    for rules in (RULES, f"{RULES}; *:@header.* keep"):
        again = leaky.run(rules, "--allow-unused-rules")
        assert (again.code, open_risks(again)) == (3, ["leak"])
    assert leaky.target.read(leaky.people) == []
    assert leaky.run(MENDED).code == 0


@pytest.mark.in_memory
def test_nor_to_another_place_nor_after_a_verify_that_could_not_see_it(leaky):
    assert leaky.run(RULES, "--verify").code == 3
    assert leaky.run(RULES, "--verify", "--last", "10").code == 0
    assert open_risks(leaky.export(RULES)) == ["leak"]
    assert open_risks(leaky.run("email hash; remark scrub find=phone", "--prefix", "other.")) == ["leak"]
    scrubbed = "email hash; remark scrub", *replacing(leaky)
    assert leaky.run(*scrubbed, "--verify").code == 0
    assert leaky.run(*scrubbed).code == 0


@pytest.mark.in_memory
def test_what_append_leaves_is_in_every_report_until_it_is_replaced(leaky):
    report = leaky.folder / "run.json"
    assert leaky.run(RULES, "--verify", "--if-exists", "append").code == 3
    assert len(leaky.target.read(leaky.people)) == 300
    for flags in ((), ("--if-exists", "append", "--verify")):
        assert leaky.run(MENDED, "--report", report, *flags).code == 3
        assert "leak" in [item["code"] for item in json.loads(report.read_text())["preflight"]["findings"]]
    assert leaky.run(MENDED, *replacing(leaky)).code == 0
    assert leaky.run(MENDED, "--if-exists", "append").code == 0


@pytest.mark.parametrize("on_leak", ["keep", "remove"])
def test_a_leak_stays_with_the_position(leaky, on_leak):
    assert as_a_new_pod(leaky, RULES, "--verify", "--on-leak", on_leak).code == 3
    for flags in ((), ("--verify",)):
        assert as_a_new_pod(leaky, RULES, *flags).code == 3
    assert as_a_new_pod(leaky, MENDED, *replacing(leaky), "--verify").topic["copied"] == 300
    assert as_a_new_pod(leaky, MENDED).code == 0


def test_also_one_that_a_later_verify_finds(leaky):
    report = leaky.folder / "run.json"
    assert as_a_new_pod(leaky, RULES, "--report", report).code == 0
    assert leaky.command("verify", report, *leaky.flags(RULES)).code == 3
    assert open_risks(as_a_new_pod(leaky, RULES)) == ["leak"]
    accepted = as_a_new_pod(leaky, RULES, "--accept", f"leak:{leaky.people}:remark")
    assert (accepted.code, accepted.topic["copied"]) == (0, 0)


@pytest.mark.in_memory
def test_and_with_a_snapshot(leaky):
    report = leaky.folder / "export.json"
    assert leaky.export(RULES, "--report", report).code == 0
    assert leaky.command("verify", report, *leaky.flags(RULES)).code == 3
    restored = leaky.restore()
    assert (restored.code, open_risks(restored)) == (3, ["leak"])
    assert leaky.restore("--accept", f"leak:{leaky.people}:remark").code == 0


@pytest.mark.in_memory
@pytest.mark.parametrize("by_comment", [False, True])
def test_a_leak_can_be_accepted_for_one_field(plain, by_comment):
    json_topic(plain, "customers", ({"city": f"Bad Neustadt {n}"} for n in range(9)))
    regions = json_topic(plain, "regions", [{"title": "Bad Neustadt 3"}])
    rules, page = f"*customers:city hash; {regions}:title keep", plain.folder / "run.html"
    assert plain.run(rules, "--verify").code == 3
    for too_wide in ("leak", f"leak:{regions}"):
        assert plain.run(rules, "--accept", too_wide).code == 2
    assert plain.run(rules, "--accept", f"leak:{regions}:other").code == 3
    accepting = [f"{rules} # [accept leak]"] if by_comment else [rules, "--accept", f"leak:{regions}:title"]
    result = plain.run(*accepting, "--verify", "--report", page)
    (leak,) = result.json["verification"]["warnings"]
    assert (result.code, leak["code"], leak["accepted"], leak["severity"]) == (0, "leak", True, "warning")
    assert "Accepted risk" in page.read_text()


def test_a_gap_gives_exit_4_until_it_is_mended_or_accepted(plain):
    rules, report = "day shift days=3", plain.folder / "run.json"
    topic = json_topic(plain, "days", ({"day": "no date" if n < 3 else "2026-01-01"} for n in range(10)))
    assert as_a_new_pod(plain, rules, "--report", report).code == 4
    assert plain.command("verify", report, *plain.flags(rules)).code == 4
    plain.source.produce(topic, [to_json({"day": "2026-01-02"})])
    night = as_a_new_pod(plain, rules, "--report", report)
    assert (night.code, night.topic["copied"], open_risks(night)) == (4, 1, ["incremental-gaps"])
    assert plain.command("verify", report, *plain.flags(rules)).code == 4
    assert as_a_new_pod(plain, rules, "--accept", "incremental-gaps").code == 0
    assert as_a_new_pod(plain, "day blank", *replacing(plain)).code == 0
    assert as_a_new_pod(plain, "day blank").code == 0


OUTPUTS = 'report = [\n  "run.json",\n  "run.html",\n]\nmetrics = "run.prom"\n'


def shows_success(folder):
    return {
        json.loads((folder / "run.json").read_text())["exit_code"] == 0,
        "Copied whole" in (folder / "run.html").read_text(),
        "kclone_exit_code 0" in (folder / "run.prom").read_text(),
    }


@pytest.mark.in_memory
@pytest.mark.parametrize(
    ("in_file", "typed"),
    [
        ("since = 7d", ()),
        ("sinse = '7d'", ()),
        ("", ("--sinse", "7d")),
        ("", ("--workers", "x")),
        ("", ("--last", "0")),
    ],
)
def test_a_mistake_in_tonights_job(plain, in_file, typed):
    plain.source.produce(plain.topic, [b"{}"])
    (job := plain.folder / "job.toml").write_text(OUTPUTS)
    flags = plain.flags(None, "--no-masking", "--job", job)
    assert plain.command("run", *flags).code == 0
    assert kclone("run", "--help", *flags).code == 0
    assert shows_success(plain.folder) == {True}
    job.write_text(f"{in_file}\n{OUTPUTS}")
    assert plain.command("run", *flags, *typed).code == 2
    assert shows_success(plain.folder) == {False}


def test_a_run_that_is_killed(plain):
    fill(plain, 600)
    (job := plain.folder / "job.toml").write_text(OUTPUTS)
    flags = "email hash", *replacing(plain), "--job", job
    assert plain.run(*flags).code == 0
    process = plain.start(*flags, "--max-rate", "100")
    eventually(lambda: plain.state_files)
    process.kill()
    finished(process)
    assert shows_success(plain.folder) == {False}
    assert "kclone_running 1" in (plain.folder / "run.prom").read_text()
